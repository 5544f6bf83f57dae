"""The command line: statuses, options and help."""

import pytest

from support.harness import LEAKTRAIL, execute, leaktrail, preloaded, record
from support.programs import MIXED_FAILING, failing_functions, steps


def test_statuses():
    assert leaktrail("run", "--", *steps("leak")).returncode == 23
    assert leaktrail("run", *steps("leak", "exit=7")).returncode == 7
    assert leaktrail("run", "--", "./absent").returncode == 127
    assert leaktrail("run", "--", "/dev/null").returncode == 126
    assert [preloaded(*steps("leak", f"exit={status}")).returncode for status in "07"] == [0, 7]
    assert leaktrail("report", "dumps").returncode == 1


@pytest.mark.parametrize(
    "options, expected",
    [
        ([], MIXED_FAILING),
        (["--kinds", "fd,ibv_*"], MIXED_FAILING - {"leak heap parse_header"}),
        (["--kinds=-fd"], {"leak heap parse_header"}),
        (["--kinds=-heap,-fd"], set()),
        (["--fail-on", "leak"], MIXED_FAILING - {"late-release fd main"}),
        (["--fail-on=-leak"], {"late-release fd main"}),
        (["--fail-on", "retained"], MIXED_FAILING | {"retained heap main"}),
        (["--fail-on", "unwatched"], MIXED_FAILING),
        (["--strict"], MIXED_FAILING | {"retained heap main"}),
    ],
)
def test_selection(mixed, options, expected):
    report = record(mixed, **{"run_options" if "kinds" in "".join(options) else "options": options})
    assert (failing_functions(report), report.process.returncode) == (expected, 23 if expected else 0)


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        ("", 2, "Usage:"),
        ("reprot", 2, "'reprot' is no command"),
        ("run", 125, "no command to run"),
        ("run --kinds fds -- true", 125, "the kinds are fd, heap"),
        ("run --kinds=-* -- true", 125, "selects no kind"),
        ("run --test", 125, "--test needs a value"),
        ("report", 2, "name a dump"),
        ("report x --format xml", 2, "'xml' is no format"),
        ("report x --fail-on leaks", 2, "'leaks' is no problem"),
        ("report x --baseline y", 2, "unknown option --baseline"),
        ("report x -o y", 2, "unknown option -o"),
        ("report x --write json", 2, "is not FORMAT:FILE"),
        ("report x --write xml:y", 2, "'xml' is no format"),
        ("report x --write json:y --write text:./y", 2, "names ./y twice"),
        ("report x --color yes", 2, "not auto, always or never"),
        ("report x --kind fds", 2, "the kinds are fd, heap"),
        ("report x --source-root absent", 2, "as the source root"),
        ("report x --print-suppressions --format json", 2, "either --format or"),
        ("diff x", 2, "--baseline FILE is missing"),
        ("baseline x", 2, "-o FILE is missing"),
    ],
)
def test_bad_arguments(arguments, status, message):
    done = leaktrail(*arguments.split())
    assert (done.returncode, done.stdout) == (status, "") and message in done.stderr


@pytest.mark.parametrize("command", ["run", "report", "baseline", "diff"])
def test_help(command):
    done = leaktrail(command, "--help")
    assert done.returncode == 0 and f"  {command} " in leaktrail("--help").stdout
    assert all(part in done.stdout for part in (f"Usage: leaktrail {command}", "--strict", "--fail-on", "Exit status"))


def test_output_that_cannot_be_written_is_not_a_pass():
    preloaded("true")
    assert execute("sh", "-c", '"$0" report dumps >/dev/full', LEAKTRAIL).returncode == 2


def test_a_newer_option_takes_no_abbreviation_from_an_older_one():
    assert leaktrail("run", "-o", "dumps", "--fail", "crash", "--r=1", "--repeat=2", *steps("leak")).returncode == 0
    assert leaktrail("report", "dumps", "--project", "libnone", "--pr").stdout.startswith("# leaktrail suppressions")
    assert "unknown option --proj" in leaktrail("report", "dumps", "--proj", "libnone").stderr
