# Turns the output of `leaktrail COMMAND --help` into a subsection of the man page.

# Escapes what roff would change or obey, and sets `code` in bold.
function roff(text,    at, letter, result) {
    for (at = 1; at <= length(text); at++) {
        letter = substr(text, at, 1)
        result = result (letter == "`" ? (in_code ? "\\fR" : "\\fB") : letter in escapes ? escapes[letter] : letter)
        if (letter == "`")
            in_code = !in_code
    }
    return "\\&" result
}

function set_mode(wanted) {
    if (mode == wanted)
        return
    if (mode == "example")
        print ".EE\n.RE"
    if (wanted == "text")
        print ".PP"
    if (wanted == "example")
        print ".PP\n.RS 4\n.EX"
    mode = wanted
}

BEGIN {
    escapes["\\"] = "\\e"
    escapes["-"] = "\\-"
    escapes["'"] = "\\(aq"
    escapes["^"] = "\\(ha"
    escapes["~"] = "\\(ti"
    print ".SS " command
}

NR == 1 {
    sub(/^Usage: /, "")
    print roff("`" $0 "`")
    next
}

/^$/ {
    set_mode("")
    next
}

/^Options:$/ {
    set_mode("options")
    next
}

mode == "options" && match($0, /^  (-[a-zA-Z], )?--[a-z-]+( [A-Z][A-Z:=]+)?/) {
    print ".TP\n" roff("`" substr($0, 3, RLENGTH - 2) "`")
    $0 = substr($0, RLENGTH + 1)
}

mode != "options" {
    set_mode(/^  / ? "example" : "text")
}

{
    sub(/^ +/, "")
    if ($0 != "")
        print roff($0)
}
