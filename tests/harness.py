"""Builds test programs, runs leaktrail, and checks findings against what a source file says it expects.

A source states a finding in a comment on the line that acquires the resource:

    expect: PROBLEM KIND [count=N] [bytes=N] [test=END_OF_NAME] [by=END_OF_NAME] [note] [nostack]

The test is the one most recently named above, unless `test=` says otherwise ("-" for none). `by=` is the test
that released it. Every finding that fails must be stated.
"""

import concurrent.futures
import dataclasses
import json
import os
import pathlib
import re
import resource
import shutil
import signal
import socket
import subprocess
import sys
import time

import pytest

TESTS = pathlib.Path(__file__).resolve().parent
ROOT = TESTS.parent
BUILD = pathlib.Path(os.environ.get("LEAKTRAIL_BUILD", ROOT / "build"))
LEAKTRAIL = BUILD / "bin/leaktrail"
LIBRARY = BUILD / "lib/libleaktrail.so"
PYTHON = sys.executable
PYTEST = [PYTHON, "-m", "pytest", "-q", "-p", "no:cacheprovider"]

SANITIZED = BUILD.name == "sanitized"
MEMORY_CAP = None if SANITIZED else 8 << 30


class Target:
    """The processor that test programs are built for. test_aarch64.py puts another in this one's place."""

    def compile(self, compiler):
        return [compiler]

    def launch(self, command, env):
        return command, env


TARGET = Target()


def need(available, reason):
    """Skips for lack of something that tools/bootstrap installs. CI may not skip."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{reason}; tools/bootstrap test installs it")


def need_program(name):
    need(shutil.which(name), f"{name} is missing")


def need_family(name):
    families = leaktrail("--version").stdout.splitlines()[1].split()
    need(name in families, f"the {name} headers were missing at build time")


def execute(*command, env=None, input="", timeout=120, memory_cap=MEMORY_CAP, limits=(), **options):
    """A sanitizer's shadow memory counts against the cap, so its programs must do without one."""
    limits = [*limits, (resource.RLIMIT_CORE, 0)] + [(resource.RLIMIT_DATA, memory_cap)] * bool(memory_cap)

    def set_limits():
        for which, value in limits:
            resource.setrlimit(which, (value, value))

    command, env = TARGET.launch(command, env or {})
    with subprocess.Popen(
        [os.fspath(word) for word in command],
        env={**os.environ, **{name: os.fspath(value) for name, value in env.items()}},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="surrogateescape",
        preexec_fn=set_limits,
        start_new_session=True,
        **options,
    ) as process:
        try:
            output = process.communicate(input, timeout)
        except BaseException:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    return subprocess.CompletedProcess(command, process.returncode, *output)


def leaktrail(*arguments, **options):
    return execute(LEAKTRAIL, *arguments, **options)


def preloaded(*command, directory="dumps", env=None, **options):
    return execute(*command, env={"LD_PRELOAD": LIBRARY, "LEAKTRAIL_DIR": directory, **(env or {})}, **options)


def build(source, *flags, output=None, compiler=None):
    """`source` is a path, or a name in tests/programs."""
    source = TESTS / "programs" / source
    output = pathlib.Path(output or source.stem).resolve()
    compiler = compiler or ("g++" if source.suffix == ".cc" else "gcc")
    common = ["-g", "-O2", "-D_GNU_SOURCE", "-pthread", f"-I{ROOT}", f"-I{TESTS / 'programs'}"]
    done = execute(*TARGET.compile(compiler), *common, source, *flags, "-o", output)
    assert done.returncode == 0, done.stderr
    return output


def build_text(text, *flags, name="program.c", **options):
    source = pathlib.Path(name).resolve()
    source.parent.mkdir(parents=True, exist_ok=True)
    source.write_text('#include "support.h"\n' + text)
    return build(source, *flags, **{"output": source.with_suffix(""), **options})


@dataclasses.dataclass
class Report:
    status: int
    data: dict
    process: subprocess.CompletedProcess = None  # of `leaktrail run`

    @property
    def verdict(self):
        return self.data["verdict"]

    @property
    def findings(self):
        return self.data["findings"]

    @property
    def failing(self):
        return [finding for finding in self.findings if finding["fails"]]

    @property
    def tests(self):
        return {test["name"]: test for test in self.data["tests"]}

    def brief(self, findings=None):
        findings = self.failing if findings is None else findings
        return sorted(((f["problem"], f["kind"], f["test"], f["count"]) for f in findings), key=repr)

    def assert_clean(self):
        assert (self.failing, self.data["unjudged"]) == ([], [])
        assert (self.status, self.verdict) == (0, "clean")
        assert self.process is None or self.process.returncode == 0, self.process.stdout + self.process.stderr


def judge(command, *arguments):
    done = leaktrail(command, "--format", "json", *arguments)
    assert done.stdout, done.stderr
    return Report(done.returncode, json.loads(done.stdout))


def record(*command, directory="dumps", run_options=(), options=(), **keywords):
    """Runs the command under leaktrail, into an empty directory, and reports on it."""
    shutil.rmtree(directory, ignore_errors=True)
    process = leaktrail("run", "-o", directory, *run_options, *options, "--", *command, **keywords)
    report = judge("report", directory, *options)
    report.process = process
    return report


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return str(probe.getsockname()[1])


def run_pair(server, client, port, watched):
    """Returns the server's report and the client's; or if they are not watched, their processes."""

    def run(command, directory):
        return record(*command, directory=directory, timeout=30) if watched else execute(*command, timeout=30)

    def listening():
        return re.search(
            rf":{int(port):04X} 0+:0000 0A",
            "".join(path.read_text() for path in pathlib.Path("/proc/net").glob("tcp*")),
        )

    with concurrent.futures.ThreadPoolExecutor() as pool:
        serving = pool.submit(run, server, "server")
        while not listening() and not serving.done():
            time.sleep(0.02)
        answered = run(client, "client")
        return serving.result(), answered


def line_in(stack, source):
    return next((frame["line"] for frame in stack if frame["file"].endswith("/" + source.name)), None)


def line_of(source, text):
    (number,) = [n for n, line in enumerate(source.read_text().splitlines(), 1) if text in line]
    return number


def roles(finding):
    return [related["role"] for related in finding["related"]]


def shape(output):
    """A program's output without leaktrail's report, and without figures. Its threads' lines may be in any order."""
    lines = re.sub(r"(0x[0-9a-f]+|[\d.]+|inf)", "N", output.split("leaktrail: ")[0]).splitlines()
    return sorted(" ".join(line.split()) for line in lines)


def expectations(source):
    test, first = None, 1
    for number, line in enumerate(source.read_text().splitlines(), 1):
        if named := re.search(r'(?:TEST|test_begin)\("([^"]+)"|def (test_\w+)', line):
            test = named[1] or named[2]
        for words in re.findall(r"expect: ([^;*]+)", line):
            problem, kind, *rest = words.split()
            settings = dict((word.split("=", 1) + [True])[:2] for word in rest)
            lines = range(first, number + 1)
            yield {"lines": lines, "problem": problem, "kind": kind, "test": test, "count": 1, **settings}
        if source.suffix == ".py" or not line.endswith((",", "(", "=")):  # else the C statement goes on
            first = number + 1


def _same_test(name, wanted):
    if wanted in (None, "-"):
        return name is None
    return name is not None and re.search(rf"(^|[:.]){re.escape(wanted)}( \[\w+ fixture\])?$", name)


def _meets(finding, expected, source):
    return (
        (finding["problem"], finding["kind"]) == (expected["problem"], expected["kind"])
        and _same_test(finding["test"], expected["test"])
        and finding["fails"] != ("note" in expected)
        and finding["count"] == int(expected["count"])
        and finding["bytes"] == int(expected.get("bytes", finding["bytes"]))
        and ("by" not in expected or _same_test(finding["related"][0]["test"], expected["by"]))
        and (not finding["stack"] if "nostack" in expected else line_in(finding["stack"], source) in expected["lines"])
    )


def check_expectations(report, source):
    assert report.data["unjudged"] == []
    left, missing = list(report.findings), []
    for expected in expectations(source):
        match = next((finding for finding in left if _meets(finding, expected, source)), None)
        if match:
            left.remove(match)
        else:
            missing.append(expected)
    surplus = [(f["problem"], f["kind"], f["test"], f["count"], f["bytes"], f["site"]) for f in left if f["fails"]]
    assert not missing and not surplus, f"missing: {missing}\nnot expected: {surplus}"
