# shellcheck shell=bash
# Completion for leaktrail, loaded by bash-completion. Commands, options and choices come from leaktrail itself.

# Adds those of the words in $2 that complete $cur, each with $1 after it.
_leaktrail_offer() {
    mapfile -t COMPREPLY < <(compgen -S "$1" -W "$2" -- "$cur")
}

# The same for the last item of a list, which may have a minus sign.
_leaktrail_offer_item() {
    local before=${cur%"${cur##*,}"}
    [[ ${cur#"$before"} == -* ]] && before+=-
    mapfile -t COMPREPLY < <(compgen -P "$before" -W "$1" -- "${cur#"$before"}")
}

# What an option lists when it refuses a value.
_leaktrail_choices() {
    "$program" report "$1" '?' 2>&1 | sed -n 's/,//g; s/ \(and\|or\) / /; s/.*choose from //p'
}

# $1 is the value's name in the help.
_leaktrail_value() {
    case $1 in
    DIR) _filedir -d ;;
    FILE) _filedir ;;
    PID) _pids ;;
    WHEN) _leaktrail_offer '' 'auto always never' ;;
    FORMAT) _leaktrail_offer '' "$(_leaktrail_choices --format)" ;;
    PROBLEMS) _leaktrail_offer_item "$(_leaktrail_choices --fail-on)" ;;
    LIST) _leaktrail_offer_item "$("$program" --version | sed -n 's/,//g; s/^kinds: //p')" ;;
    FORMAT:FILE)
        if [[ $cur == *:* ]]; then
            cur=${cur#*:}
            _filedir
        else
            _leaktrail_offer : "$(_leaktrail_choices --format)"
            compopt -o nospace
        fi
        ;;
    esac
}

# Fills `values` from a command's help: each option, with its value's name or nothing.
_leaktrail_read_options() {
    local line pattern='^  ((-[a-zA-Z]), )?(--[a-z-]+)( ([A-Z][A-Z:=]+))?'
    while IFS= read -r line; do
        [[ $line =~ $pattern ]] || continue
        values[${BASH_REMATCH[3]}]=${BASH_REMATCH[5]}
        [[ ${BASH_REMATCH[2]} ]] && values[${BASH_REMATCH[2]}]=${BASH_REMATCH[5]}
    done < <("$program" "$1" --help 2>/dev/null)
}

# Completes the command to run, which starts at words[$1]. COMP_WORDS is also split at = and :.
_leaktrail_command() {
    local before offset=0 joined=
    printf -v before %s "${words[@]:0:$1}"
    while ((${#joined} < ${#before})); do joined+=${COMP_WORDS[offset++]}; done
    _command_offset "$offset"
}

_leaktrail() {
    # shellcheck disable=SC2034 # _init_completion sets them all
    local cur prev words cword program=${1/#\~\//$HOME/} at options_ended=
    local -A values=()
    _init_completion -n =: || return

    if ((cword == 1)); then
        _leaktrail_offer '' "--help --version $("$program" --help 2>/dev/null |
            sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\) .*/\1/p')"
        return
    fi
    _leaktrail_read_options "${words[1]}"
    for ((at = 2; at < cword; at++)); do
        if [[ ${words[at]} == -- ]]; then
            options_ended=1
            ((at++))
            break
        elif [[ ${words[at]} != -* ]]; then
            [[ ${words[1]} == run ]] && options_ended=1 && break
        elif [[ ${values[${words[at]}]-} ]] && ((++at == cword)); then
            _leaktrail_value "${values[$prev]}"
            return
        fi
    done

    if [[ ! $options_ended && $cur == --*=* ]]; then
        prev=${cur%%=*} cur=${cur#*=}
        _leaktrail_value "${values[$prev]-}"
    elif [[ ! $options_ended && $cur == -* ]]; then
        _leaktrail_offer '' "${!values[*]}"
    elif [[ ${words[1]} == run ]]; then
        _leaktrail_command "$at"
    else
        _filedir '@(ltdump|ltpack)'
    fi
}

complete -F _leaktrail leaktrail
