"""`run --bpf`. Its programs are loaded only in the virtual machine, where every job here runs in one boot."""

import os
import pathlib
import shlex
import shutil

import pytest

from support.expectations import check_expectations
from support.harness import (
    BUILD, LEAKTRAIL, ROOT, build, execute, judge, leaktrail, line_in, line_of, need, need_program, record,
)
from support.machine import Machine

HERE = pathlib.Path(__file__).parent
LEAKS, CASES, RAW, SERVER = (
    HERE / name for name in ("static_leaks.c", "static_cases.c", "raw_calls.c", "server.go")
)

GO_BUILDS = {
    "static": ("0", ["-ldflags=-s -w"]),  # stripped, so that only Go's own table is there
    "dynamic": ("1", []),
}


def build_go(directory, name):
    cgo, flags = GO_BUILDS[name]
    output = directory / f"go-{name}"
    variables = {"CGO_ENABLED": cgo, "GOCACHE": directory.parent / "go-cache", "GOTOOLCHAIN": "local"}
    done = execute("go", "build", *flags, "-o", output, SERVER, env=variables, timeout=300)
    assert done.returncode == 0, done.stderr
    return output


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    need("bpf: built in" in leaktrail("--version").stdout, "libbpf or clang was missing at build time")
    need_program("go")
    machine = Machine(tmp_path_factory.mktemp("machine"))
    leaks, cases, raw = (
        build(source, "-fomit-frame-pointer", *flags, output=machine.directory / source.stem)
        for source, flags in [(LEAKS, ["-static"]), (CASES, ["-static-pie"]), (RAW, [])]
    )
    static, dynamic = (build_go(machine.directory, name) for name in GO_BUILDS)
    several = {
        "correct": [cases, "correct"],
        "crash": [cases, "crash"],
        "go correct": [static],
        "go static": [static, "leak"],
        "go dynamic": [dynamic, "leak"],
    }
    script = [shlex.join(map(str, ["env", f"LEAKTRAIL_TEST={name}", *words])) for name, words in several.items()]

    def add(name, *command, before=()):
        machine.add(name, *before, LEAKTRAIL, "run", "--bpf", "-o", name, "--", *command, watched=False)

    add("static", leaks)
    add("raw", raw, cases, "log")
    add("several", "sh", "-c", "; ".join(script))
    machine.script.append(f"mkfifo /tmp/go /tmp/done; {shlex.quote(str(cases))} outside /tmp/go /tmp/done &")
    machine.script.append("echo 2 >/proc/sys/kernel/perf_event_paranoid")
    least = ["unshare", "--pid", "--fork", "--mount-proc", "setpriv", "--bounding-set", "-all,+bpf,+perfmon"]
    add("inside", cases, "inside", "/tmp/go", "/tmp/done", before=least)
    add("flood", cases, "flood", before=["env", "LEAKTRAIL_BPF_BUFFER=1"])
    add("unprivileged", "echo", "it ran", before=["setpriv", "--bounding-set", "-bpf,-sys_admin"])
    machine.boot()
    return machine


def test_a_static_programs_leaks_have_their_lines_without_frame_pointers(machine):
    assert machine.status("static") == 23, machine.output("static")
    report = machine.report("static")
    check_expectations(report, LEAKS)
    details = {finding["site"]: finding["detail"] for finding in report.findings}
    assert details["open_log < main"] == "/etc/passwd, opened by SYS_openat"
    assert details["ask_driver < main"].endswith("opened by SYS_ioctl")
    assert details["bind_socket < main"] == "UDP socket at 127.0.0.1:4321, opened by SYS_socket"
    assert details["unmap_half < main"] == "/memfd:half, mapped by SYS_mmap"
    assert "its heap, its private anonymous mappings and every kind but fd and mapping" in machine.output("static")


def test_without_the_option_a_static_program_is_not_judged_and_the_remedy_names_it():
    (obstacle,) = record(build(LEAKS, "-static")).data["unjudged"]
    assert "is statically linked" in obstacle["cause"] and "--bpf" in obstacle["remedy"]


def test_what_both_sides_see_is_one_finding_and_a_raw_call_gains_its_stack(machine):
    assert machine.status("raw") == 23, machine.output("raw")
    report = machine.report("raw")
    (child,) = [finding for finding in report.failing if finding["test"] == "child"]
    assert line_in(child["stack"], CASES) == line_of(CASES, "left open") and report.data["unwatched"] == []
    report.data["findings"].remove(child)
    check_expectations(report, RAW)
    assert "syslog" in str(report.data["suppressed"])

    alone = record(machine.directory / RAW.stem, machine.directory / CASES.stem)
    (stackless,) = [finding for finding in alone.failing if finding["test"] == "raw"]
    assert (stackless["kind"], stackless["count"], stackless["stack"]) == ("fd", 1, [])


def findings_of(machine, test):
    report = machine.report("several")
    assert report.data["unjudged"] == report.data["unwatched"] == [] and test in report.tests, machine.output("several")
    return [finding for finding in report.findings if finding["test"] == test]


@pytest.mark.parametrize("test", ["correct", "go correct"])
def test_a_correct_program_is_clean_whatever_its_runtime_keeps(machine, test):
    assert findings_of(machine, test) == []
    assert machine.report("several").tests[test]["acquired"]["fd"] > 5


@pytest.mark.parametrize("name", GO_BUILDS)
def test_a_go_programs_leak_has_its_line(machine, name):
    (finding,) = findings_of(machine, f"go {name}")
    assert (finding["problem"], finding["kind"], finding["count"], finding["fails"]) == ("leak", "fd", 1, True)
    assert line_in(finding["stack"], SERVER) == line_of(SERVER, "// the leak")
    assert finding["site"].startswith("main.forget")


def test_a_static_programs_crash_is_a_finding(machine):
    (finding,) = findings_of(machine, "crash")
    assert finding["problem"] == "crash" and finding["fails"] and "SIGABRT" in finding["detail"]


def test_a_process_outside_the_tree_is_not_recorded(machine):
    """The outsider forks, calls exec and leaks between the two times that it meets the command. This run is also
    in a pid namespace, as in a container, and has only the two capabilities."""
    assert machine.status("inside") == 0, machine.output("inside")
    machine.report("inside").assert_clean(warnings=["every kind but fd and mapping were not judged"])
    dumps = [path.read_bytes() for path in (machine.directory / "inside").iterdir()]
    assert len(dumps) == 2 and not any(b"memfd" in dump for dump in dumps)


def test_dropped_events_mean_could_not_judge(machine):
    assert machine.status("flood") == 125, machine.output("flood")
    report = machine.report("flood")
    assert report.status == 2 and "the kernel dropped" in report.data["unjudged"][0]["cause"]
    assert "LEAKTRAIL_BPF_BUFFER" in report.data["unjudged"][0]["remedy"] and report.findings == []


def test_without_privileges_the_command_runs_and_the_report_says_what_is_needed(machine):
    output = machine.output("unprivileged")
    assert machine.status("unprivileged") == 125 and output.startswith("it ran\n"), output
    assert "needs root, or CAP_BPF and CAP_PERFMON" in machine.report("unprivileged").data["unjudged"][0]["cause"]


def test_the_kernels_findings_take_part_in_everything(machine, tmp_path):
    dumps = machine.directory / "static"
    assert leaktrail("baseline", dumps, "-o", "accepted").returncode == 0
    assert judge("diff", dumps, "--baseline", "accepted").status == 0
    assert leaktrail("pack", dumps, "-o", "run.ltpack").returncode == 0
    check_expectations(judge("report", "run.ltpack"), LEAKS)
    (tmp_path / "hidden").write_text("fd:open_log\nfd:^UDP socket\n")
    assert len(judge("report", dumps, "--suppressions", "hidden").failing) == len(machine.report("static").failing) - 2
    (process,) = judge("postmortem", dumps).data["processes"]
    assert process["end"] == "exited with status 0" and "open_log < main" in [held["site"] for held in process["held"]]
    for name in "text", "junit", "sarif", "markdown", "html":
        assert "open_log" in leaktrail("report", dumps, "--format", name, "--all").stdout


def test_a_build_without_libbpf_says_what_is_missing(tmp_path):
    shutil.copytree(BUILD / "obj", tmp_path / "build/obj")
    command = tmp_path / "build/bin/leaktrail"
    done = execute("make", "-s", "-C", ROOT, f"BUILD={tmp_path / 'build'}", "CLANG=false", command, timeout=600)
    assert done.returncode == 0, done.stderr
    os.symlink(BUILD / "lib", tmp_path / "build/lib")
    assert "bpf: not built in" in execute(command, "--version").stdout and b"libbpf.so" not in command.read_bytes()
    for options, variables in (["--bpf"], {}), ([], {"LEAKTRAIL_BPF": "1"}):
        done = execute(command, "run", "-o", "dumps", *options, "--", "true", env=variables)
        assert done.returncode == 125 and "built without it" in done.stderr and "libbpf-dev" in done.stderr
