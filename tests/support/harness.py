"""Builds test programs, runs leaktrail, and reads its reports."""

import dataclasses
import json
import os
import pathlib
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import threading

import pytest

TESTS = pathlib.Path(__file__).resolve().parents[1]
ROOT = TESTS.parent
SHARED = TESTS / "support/c"  # headers, and programs that tests in several folders use
BUILD = pathlib.Path(os.environ.get("LEAKTRAIL_BUILD", ROOT / "build"))
LEAKTRAIL = BUILD / "bin/leaktrail"
LIBRARY = BUILD / "lib/libleaktrail.so"
PYTHON = sys.executable
PYTEST = [PYTHON, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
SANITIZED = BUILD.name == "sanitized"
BROKEN_INVARIANT = "leaktrail: assertion"
GLIBC = tuple(map(int, os.confstr("CS_GNU_LIBC_VERSION").split()[1].split(".")[:2]))
# conda's compiler gives no build id, sets an RPATH, and has glibc's headers under a directory of its own.
SYSROOT = subprocess.run(["gcc", "-print-sysroot"], capture_output=True, text=True).stdout.strip()
AS_A_DISTRIBUTION = [f"-fdebug-prefix-map={os.path.normpath(SYSROOT)}=", "-Wl,--build-id,--enable-new-dtags"]
SH_IS_BASH = os.path.realpath("/bin/sh").endswith("/bash")
RUNS_LONG = "LEAKTRAIL_TEST_LONG" in os.environ
long = pytest.mark.skipif(not RUNS_LONG, reason="on request: set LEAKTRAIL_TEST_LONG")
MEMORY_CAP = None if SANITIZED else 8 << 30


class Target:
    """The processor that test programs are built for. aarch64.py has the others."""

    signing = []  # the flags that make a program sign its return addresses

    def compile(self, compiler):
        return [compiler]

    def launch(self, command, env):
        return command, env


TARGET = Target()
PROGRAM_DIRECTORY = None  # conftest.py sets it
_built = {}
_starting = threading.Lock()

resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))


def need(available, reason):
    """Skips for lack of something that tools/bootstrap installs. CI may not skip."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{reason}; tools/bootstrap test installs it")


def need_program(name):
    need(shutil.which(name), f"{name} is missing")


def need_family(name):
    families = leaktrail("--version").stdout.splitlines()[1].split()
    need(name in families, f"the {name} headers were missing at build time")


def assert_no_broken_invariant(output):
    """A debug build says so on stderr. The process may be a child whose status nobody looks at."""
    assert BROKEN_INVARIANT not in output, output


def start(command, memory_cap, limits, **options):
    """The child inherits the cap. Setting it in the child would take a fork of this large process, which is slow."""

    def set_limits():
        for which, value in limits:
            resource.setrlimit(which, (value, value))

    with _starting:
        before = resource.getrlimit(resource.RLIMIT_DATA)
        resource.setrlimit(resource.RLIMIT_DATA, (memory_cap or before[0], before[1]))
        try:
            return subprocess.Popen(command, preexec_fn=set_limits if limits else None, **options)
        finally:
            resource.setrlimit(resource.RLIMIT_DATA, before)


def execute(*command, env=None, input="", timeout=120, memory_cap=MEMORY_CAP, limits=(), **options):
    """A sanitizer's shadow memory counts against the cap, so its programs must do without one."""
    command, env = TARGET.launch(command, env or {})
    with start(
        [os.fspath(word) for word in command],
        memory_cap,
        limits,
        env={**os.environ, **{name: os.fspath(value) for name, value in env.items()}},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="surrogateescape",
        start_new_session=True,
        **options,
    ) as process:
        try:
            output = process.communicate(input, timeout)
        except BaseException:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    assert_no_broken_invariant("".join(output))
    return subprocess.CompletedProcess(command, process.returncode, *output)


def leaktrail(*arguments, **options):
    return execute(LEAKTRAIL, *arguments, **options)


def preloaded(*command, directory="dumps", env=None, **options):
    return execute(*command, env={"LD_PRELOAD": LIBRARY, "LEAKTRAIL_DIR": directory, **(env or {})}, **options)


def build(source, *flags, output=None, compiler=None):
    """Compiles a program, into the current directory unless `output` says otherwise."""
    source = pathlib.Path(source).resolve()
    output = pathlib.Path(output or source.stem).resolve()
    compiler = compiler or ("g++" if source.suffix == ".cc" else "gcc")
    common = ["-g", "-O2", "-D_GNU_SOURCE", "-pthread", f"-I{ROOT}", f"-I{SHARED}", *AS_A_DISTRIBUTION * bool(SYSROOT)]
    done = execute(*TARGET.compile(compiler), *common, source, *flags, "-ldl", "-lrt", "-lutil", "-o", output)
    assert done.returncode == 0, done.stderr
    return output


def built(source, *flags, name=None, compiler=None):
    """Compiles a program once for all tests. So none may change it, and no flag may name a test's own file."""
    key = (source, flags, name, *TARGET.compile(compiler or "gcc"))
    if key not in _built:
        directory = pathlib.Path(tempfile.mkdtemp(dir=PROGRAM_DIRECTORY))
        _built[key] = build(source, *flags, output=directory / (name or source.stem), compiler=compiler)
    return _built[key]


def built_library(source, *flags, name=None):
    return built(source, "-shared", "-fPIC", *flags, name=name or f"{source.stem}.so")


def build_copy(source, *flags, name="program.c", above="", **options):
    """For a test that needs the source in its own directory, as a project's is. The program lies beside the copy."""
    copied = write(name, above + source.read_text())
    return build(copied, *flags, **{"output": copied.with_suffix(""), **options})


def case(source, name, *arguments, flags=()):
    """The command for one case of a file that includes cases.h."""
    return [built(source, *flags), name, *map(str, arguments)]


def is_the_shells_habit(finding):
    """bash closes the ends of a pipe twice, which is a true note. On Enterprise Linux it is also /bin/sh."""
    in_bash = SH_IS_BASH and os.path.basename(finding.get("program") or "") == "bash"
    return in_bash and (finding["problem"], finding["fails"]) == ("double-release", False)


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
        return [finding for finding in self.data["findings"] if not is_the_shells_habit(finding)]

    @property
    def failing(self):
        return [finding for finding in self.findings if finding["fails"]]

    @property
    def tests(self):
        return {test["name"]: test for test in self.data["tests"]}

    def brief(self, findings=None):
        findings = self.failing if findings is None else findings
        return sorted(((f["problem"], f["kind"], f["test"], f["count"]) for f in findings), key=repr)

    def assert_remarks(self, warnings=(), unwatched=()):
        """The report has just these warnings and unwatched processes. Each is given as a part of its cause."""
        for sort, wanted in ("warnings", warnings), ("unwatched", unwatched):
            causes = [remark["cause"] for remark in self.data[sort]]
            for part in wanted:
                found = [cause for cause in causes if part in cause]
                assert found, f"none of the {sort} has {part!r}: {causes}"
                causes.remove(found[0])
            assert causes == [], f"{sort} that were not expected"

    def assert_clean(self, notes=(), warnings=(), unwatched=(), inside=(), excused=()):
        """`notes` names the problems that may appear as notes, besides `retained` and what a baseline accepts.
        `inside` names the installed libraries that may have notes of their own, and `excused` the rules that may."""
        assert (self.failing, self.data["unjudged"]) == ([], [])
        assert (self.status, self.verdict) == (0, "clean")
        assert self.process is None or self.process.returncode == 0, self.process.stdout + self.process.stderr
        unaccepted = [finding for finding in self.findings if finding.get("status") not in ("known", "moved", "fixed")]
        unaccepted = [finding for finding in unaccepted if not finding.get("inside", "").startswith(tuple(inside))]
        unaccepted = [finding for finding in unaccepted if finding.get("excused", {}).get("rule") not in excused]
        assert [finding for finding in unaccepted if finding["problem"] not in ("retained", *notes)] == []
        self.assert_remarks(warnings, unwatched)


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


def line_in(stack, source):
    return next((frame["line"] for frame in stack if frame["file"].endswith("/" + source.name)), None)


def lines_of_each_stack(finding, source):
    """The line of the acquisition, and then that of each related place."""
    return [line_in(place["stack"], source) for place in (finding, *finding["related"])]


def line_of(source, text):
    (number,) = [n for n, line in enumerate(source.read_text().splitlines(), 1) if text in line]
    return number


def roles(finding):
    return [related["role"] for related in finding["related"]]


def copy(source, name=None):
    """Copies a file into the current directory, which is the project's root as far as a report can tell."""
    path = pathlib.Path(name or source.name).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    return pathlib.Path(shutil.copy(source, path))


def write(name, text):
    path = pathlib.Path(name).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def functions(finding):
    """The names in its stack, of the frames that have a source file."""
    return [frame["function"] for frame in finding["stack"] if frame["file"]]
