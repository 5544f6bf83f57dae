"""The CUDA driver's objects. A test that takes `driver` runs on driver.c, and on a GPU if there is one."""

import functools
import json
import os
import pathlib
import re
import shutil

import pytest

from support import toolkit
from support.expectations import check_expectations
from support.harness import BUILD, PYTEST, PYTHON, build, execute, judge, leaktrail, line_in, line_of, record

HERE = pathlib.Path(__file__).parent
PER_THREAD = "-DCUDA_API_PER_THREAD_DEFAULT_STREAM"
DRIVERS_OWN = "expect-inside: libcuda.so\n"
REAL_DRIVER_KEEPS = "".join(f"expect-notes: retained {kind} any;" for kind in ("heap", "mapping", "fd", "thread"))
INCIDENT = HERE / "retained_handle.c"


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    """In `plain`, the driver calls itself and answers look-ups through its own symbols. In `private`, it exports
    next to nothing, so that no answer is the address of a hooked symbol."""
    toolkit.need_cuda()
    root = tmp_path_factory.mktemp("cuda")
    defined = set(re.findall(r"(?:CUresult |DROPS\(|ALIAS\()(cu\w+)", (HERE / "driver.c").read_text()))
    entries = sorted((*variant, symbol) for symbol, variant in toolkit.variants().items() if symbol in defined)
    (root / "entries.inc").write_text("".join('{"%s", %d, %d, (void *)%s},\n' % entry for entry in entries))
    (root / "private.map").write_text("{ global: cuInit; cu*Get*; cuStreamIsCapturing; local: *; };")
    code = build(HERE / "driver.c", "-c", "-O0", "-fPIC", f"-I{root}", *toolkit.FLAGS, output=root / "driver.o")
    for name, flags in {"plain": [], "private": [f"-Wl,-Bsymbolic,--version-script={root}/private.map"]}.items():
        (root / name).mkdir()
        build(code, "-shared", "-Wl,-soname,libcuda.so.1", *flags, output=root / name / "libcuda.so.1")
    return root


@pytest.fixture
def stand_in(stand_ins, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(stand_ins / "plain"))


@functools.cache
def lack_of_gpu():
    probe = "import ctypes, sys; sys.exit(ctypes.CDLL('libcuda.so.1').cuInit(0))"
    done = execute(PYTHON, "-c", probe, memory_cap=None)
    return done.returncode and "no GPU: " + (done.stderr.splitlines() or [f"cuInit gave {done.returncode}"])[-1]


@pytest.fixture(params=["stand-in", "gpu"])
def driver(request):
    if request.param == "stand-in":
        request.getfixturevalue("stand_in")
    elif lack_of_gpu():
        pytest.skip(lack_of_gpu())
    return request.param


@pytest.fixture(scope="module")
def program(stand_ins):
    """The stand-in has the real driver's soname, so a program that is linked with it runs on either."""

    @functools.cache
    def made(source, *flags):
        source, linked = HERE / source, [] if "-DLOADED" in flags else [stand_ins / "plain/libcuda.so.1"]
        output = stand_ins / f"{source.stem}-{made.cache_info().misses}"
        return build(source, "-O0", *flags, *linked, *toolkit.FLAGS, output=output)

    return made


def run(*command, **options):
    """A real driver reserves more address space than the cap allows."""
    return record(*command, memory_cap=None, **options)


def on_the_stand_in(options):
    path = options.get("env", {}).get("LD_LIBRARY_PATH", os.environ.get("LD_LIBRARY_PATH", ""))
    return pathlib.Path(path, "../entries.inc").exists()


def check(executable, source, **options):
    report = run(executable, **options)
    assert report.process.returncode == 23, report.process.stderr
    check_expectations(report, HERE / source, also=DRIVERS_OWN + REAL_DRIVER_KEEPS * (not on_the_stand_in(options)))
    return report


def only(report, test, kind):
    (finding,) = [finding for finding in report.failing if (finding["test"], finding["kind"]) == (test, kind)]
    return finding


@pytest.mark.parametrize("stream", [[], [PER_THREAD]], ids=["legacy", "per-thread"])
@pytest.mark.parametrize("route", ["linked", "dlsym", "lookup", "old-lookup"])
def test_each_object_leaks_until_it_is_released(driver, program, route, stream):
    executable = program("objects.c", *stream, *["-DLOADED"] * (route != "linked"))
    check(executable, "objects.c", env={"ROUTE": route})
    tidy = run(executable, "tidy", env={"ROUTE": route})
    assert (tidy.brief(), tidy.data["unjudged"]) == ([("leak", "cu_primary_context", None, 1)], [])


@pytest.mark.parametrize("source", ["objects.c", "contexts.c", "ipc.c", "rare.c"])
def test_a_look_up_may_give_an_address_that_is_not_exported(stand_ins, program, source):
    check(program(source, "-DLOADED"), source, env={"LD_LIBRARY_PATH": stand_ins / "private"})


def test_contexts_and_reference_counts(driver, program):
    report = check(program("contexts.c"), "contexts.c")
    assert only(report, "keeps_a_reference", "cu_mem")["owners"] == ["cu_primary_context"]
    assert "the call failed with CUDA error 1" in only(report, "twice", "cu_mem")["detail"]
    (shortage,) = [finding for finding in report.findings if finding["problem"] == "failed-acquire"]
    assert "CUDA_ERROR_OUT_OF_MEMORY" in shortage["detail"] and "RLIMIT" not in shortage["detail"]
    assert [held["test"] for held in shortage["related"]] == ["keeps_a_reference", "destroy"]


def test_handles_between_processes(driver, program):
    check(program("ipc.c"), "ipc.c")


def test_what_only_the_stand_in_can_do(stand_in, program):
    report = check(program("rare.c"), "rare.c")
    assert only(report, "still_mapped", "cu_address_range")["detail"].endswith("blocked by 1 cu_mapping")
    assert only(report, "after_its_context", "cu_mem")["related"][0]["call"] == "cuCtxDestroy_v2"
    assert "of 4 bytes on device 1" in only(report, "two_devices", "cu_mem")["detail"]


def test_threads_lose_no_count_and_do_not_grow_the_ledger():
    toolkit.need_cuda()
    library = build(HERE / "threads.c", "-DDRIVER", "-shared", "-fPIC", *toolkit.FLAGS, output="libdriver.so")
    report = run(build(HERE / "threads.c", library, *toolkit.FLAGS))
    assert report.brief() == [("leak", "cu_mem", "threads", 4), ("leak", "cu_mem_handle", "threads", 4)]
    assert max(path.stat().st_size for path in pathlib.Path("dumps").iterdir()) < 200_000


def test_incident_a_retained_handle_is_released_once_too_few(driver, program):
    (finding,) = run(program(INCIDENT)).failing
    assert (finding["problem"], finding["kind"], finding["count"]) == ("leak", "cu_mem_handle", 1)
    assert "raised its count to 2, created by cuMemRetainAllocationHandle" in finding["detail"]
    assert line_in(finding["stack"], INCIDENT) == line_of(INCIDENT, "cuMemRetainAllocationHandle(")
    run(program(INCIDENT), "fixed").assert_clean(inside=["libcuda.so"])


@pytest.mark.parametrize("linking", ["shared", "static"])
def test_what_the_runtime_keeps_is_no_finding_and_its_exit_excuses_nothing(driver, program, stand_ins, linking):
    if driver == "gpu":
        runtime = toolkit.runtime_library("libcudart.so" if linking == "shared" else "libcudart_static.a")
    else:
        name, flag = ("libcudart.so", "-shared") if linking == "shared" else ("runtime.o", "-c")
        runtime = build(HERE / "runtime.c", flag, "-O0", "-fPIC", *toolkit.FLAGS, output=name)
    check(program("runtime_user.c", runtime, f"-Wl,-rpath,{runtime.parent}", "-l:libstdc++.so.6"), "runtime_user.c")


def test_a_program_with_a_runtime_in_it_answers_for_its_own_retain(stand_in, stand_ins):
    executable = build(HERE / "own_retain.c", HERE / "runtime.c", stand_ins / "plain/libcuda.so.1", *toolkit.FLAGS)
    (finding,) = run(executable).failing
    assert (finding["kind"], finding["count"], finding["stack"][0]["function"]) == ("cu_primary_context", 1, "main")


@pytest.mark.parametrize("name", ["libcudart.so", "libcudart_static.a"])
def test_the_real_runtime_gets_hooks_from_its_look_ups(stand_in, program, name):
    """It stops at the driver's private tables, which the stand-in does not have."""
    runtime = toolkit.runtime_library(name)
    executable = program("real_lookups.c", "-DLOADED", runtime, f"-Wl,-rpath,{runtime.parent}", "-l:libstdc++.so.6")
    report = run(executable)
    verdict, *lines = report.process.stdout.splitlines()
    assert verdict == execute(executable).stdout.splitlines()[0] != "cudaSuccess"
    rows = {symbol.split("_")[0] for symbol in toolkit.rows()}
    answers = {(name in rows, pathlib.Path(path).name) for name, path in map(str.split, lines) if path != "-"}
    assert answers == {(True, "libleaktrail.so"), (False, "libcuda.so.1")}
    assert sum(line.endswith("libleaktrail.so") for line in lines) > 50
    # Linked statically, it has made the program's object one whose looked-up retains are the runtime's.
    kinds = ["cu_mem"] + ["cu_primary_context"] * name.endswith(".so")
    assert report.brief() == [("leak", kind, "through_its_table", 1) for kind in kinds]


@pytest.fixture
def real_driver():
    """It needs no GPU. LD_LIBRARY_PATH may name the one in conda-forge's cuda-compat."""
    toolkit.need_cuda()
    probe = "import ctypes; ctypes.CDLL('libcuda.so.1').cuGetProcAddress_v2"
    if execute(PYTHON, "-c", probe, memory_cap=None).returncode:
        pytest.skip("no real driver of CUDA 12 or later is installed")


def test_the_real_driver_chooses_its_functions_as_the_rows_do(real_driver):
    script, rows = HERE / "real_answers.py", toolkit.rows()
    plain = json.loads(execute(PYTHON, script, *rows, memory_cap=None).stdout)
    for name, version, per_thread, symbols, _ in plain:
        known = [symbol for symbol, since in rows.items() if symbol.split("_")[0] == name and since <= version]
        known = [symbol for symbol in known if per_thread or not symbol.endswith("_ptsz")]
        assert max(known, key=lambda symbol: (rows[symbol], len(symbol))) in symbols
    report = run(PYTHON, script, *rows)
    report.assert_clean(inside=["libcuda.so"])
    watched = json.loads(report.process.stdout)
    assert len(watched) == len(plain) > 1000 and {file for *_, file in watched} == {"libleaktrail.so"}


@pytest.mark.parametrize("name", ["libcudart.so", "libcudart_static.a"])
def test_the_real_runtime_starts_the_real_driver_as_it_does_unwatched(real_driver, name):
    runtime = toolkit.runtime_library(name)
    linking = [runtime, f"-Wl,-rpath,{runtime.parent}", "-l:libstdc++.so.6"]
    executable = build(HERE / "real_start.c", *linking, *toolkit.FLAGS)
    report = run(executable)
    report.assert_clean(inside=["libcuda.so"])
    assert report.process.stdout == execute(executable, memory_cap=None).stdout


def test_python(driver):
    toolkit.need_cuda()
    report = run(*PYTEST, shutil.copy(HERE / "bindings_suite.py", "test_gpu.py"))
    assert "5 passed" in report.process.stdout
    assert [(finding["kind"], finding["test"], finding["site"]) for finding in report.failing] == [
        (kind, f"test_gpu.py::{test}", f"call < make < {test}")
        for kind, test in [("cu_graph", "test_leaks_a_graph"), ("cu_mem", "test_leaks_pool_memory")]
    ]


@pytest.mark.slow
def test_the_plugin_waits_for_the_end_with_what_a_context_may_free(stand_in):
    shutil.copy(HERE / "bindings_suite.py", "test_gpu.py")
    variables = {"PYTHONPATH": BUILD / "share/leaktrail/python", "LEAKTRAIL_COMMAND": BUILD / "bin/leaktrail"}
    done = execute(*PYTEST, "-p", "pytest_leaktrail", "--leaktrail", "test_gpu.py", env=variables)
    failed = set(re.findall(r"^(?:FAILED|ERROR) test_gpu.py::(\w+)", done.stdout, re.MULTILINE))
    assert (done.returncode, failed) == (1, {"test_leaks_a_graph"}), done.stdout + done.stderr
    assert "test_leaks_pool_memory" in done.stderr and "test_leaves_memory" not in done.stderr


def test_baselines_suppressions_packs_and_every_format(stand_in, program):
    report = run(program("objects.c"))
    assert leaktrail("pack", "dumps", "-o", "run.ltpack").returncode == 0
    assert judge("report", "run.ltpack").brief() == report.brief()
    for form in "text", "junit", "sarif", "markdown", "html":
        done = leaktrail("report", "run.ltpack", "--format", form, "--kinds", "cu_event")
        assert done.returncode == 1 and "cu_event" in done.stdout and "objects.c" in done.stdout, form
    assert {finding["kind"] for finding in judge("report", "dumps", "--kinds=-cu_*").failing} == {"fd"}
    pathlib.Path("known").write_text("cu_stream:^work$\n")
    hidden = judge("report", "dumps", "--suppressions", "known")
    assert hidden.brief() == [finding for finding in report.brief() if finding[1] != "cu_stream"]
    leaktrail("baseline", "dumps", "-o", "baseline")
    run(program("objects.c"), run_options=["--baseline", "baseline"]).process.check_returncode()
    assert run(program("contexts.c"), run_options=["--baseline", "baseline"]).process.returncode == 23


def test_a_postmortem_shows_the_call_in_flight_and_what_was_held(stand_in, program):
    (crash,) = run(program("cuda_cases.c", "-DLOADED"), "crash_in_a_call").failing
    (process,) = json.loads(leaktrail("postmortem", "dumps", "--format", "json").stdout)["processes"]
    assert (crash["problem"], process["in_flight"]) == ("crash", ["cuStreamSynchronize"])
    assert {"cu_context", "cu_stream"} <= {held["kind"] for held in process["held"]}


def test_a_function_that_is_newer_than_the_rows_is_called_and_leaves_the_run_unjudged(stand_in, program):
    command = [program("cuda_cases.c", "-DLOADED"), "newer_function"]
    run(*command).assert_clean(inside=["libcuda.so"])
    report = run(*command, "call it")
    assert report.process.returncode == 125 and "newer than this leaktrail" in report.process.stderr


@pytest.mark.skipif(
    "LEAKTRAIL_TEST_CUDA_CORE" not in os.environ,
    reason="on request: set LEAKTRAIL_TEST_CUDA_CORE to a Python that has cuda-core and pytest",
)
def test_the_cuda_core_package(driver):
    suite = shutil.copy(HERE / "core_suite.py", "test_gpu.py")
    report = run(os.environ["LEAKTRAIL_TEST_CUDA_CORE"], *PYTEST[1:], suite)
    assert "4 passed" in report.process.stdout, report.process.stdout
    assert report.brief() == [
        ("late-release", "cu_stream", "test_gpu.py::test_keeps_a_stream", 1),
        ("leak", "cu_mem", "test_gpu.py::test_leaks_memory", 1),
    ]


def excused(report):
    return sorted((f["excused"]["rule"], f["kind"]) for f in report.findings if "excused" in f and "inside" not in f)


@pytest.fixture
def packaged(stand_in, stand_ins):
    """Builds packages.cc, with its caches in a library of this name."""

    def made(name="libc10_cuda.so"):
        flags = ["-O0", stand_ins / "plain/libcuda.so.1", *toolkit.FLAGS]
        library = build(HERE / "packages.cc", "-DFRAMEWORK", "-shared", "-fPIC", *flags, output=name)
        return build(HERE / "packages.cc", "-DPROGRAM", library, *flags)

    return made


def test_a_release_of_the_primary_context_at_exit_is_not_late_and_excuses_nothing(packaged):
    report = run(packaged(), "at-exit")
    assert report.brief() == [("leak", "cu_mem", "second", 1)]
    assert excused(report) == [("primary-context", "cu_primary_context")]
    assert run(packaged(), "in-main").brief() == [("late-release", "cu_primary_context", "first_use", 1)]


def test_pytorchs_caches_are_notes(packaged):
    report = run(packaged(), "caches")
    assert [finding["stack"][0]["function"].split("::")[-1] for finding in report.failing] == ["uncached_allocate()"]
    assert excused(report)[:2] == [("gpu-cache", "cu_event"), ("gpu-cache", "cu_mem")]
    assert len(run(packaged("libc10_cuda_mine.so"), "caches").failing) == 3


@pytest.mark.parametrize("error, problems", [(810, []), (911, []), (809, ["failed-release"])])
def test_a_release_that_fails_with_a_sticky_error_counts_as_done(packaged, error, problems):
    assert [finding["problem"] for finding in run(packaged(), "fault", str(error)).failing] == problems


def test_provoked_calls_run_out_of_memory(stand_in, program):
    report = judge("provoke", "-o", "runs", "--kinds", "cu_mem,cu_stream", "--", program("error_paths.c"))
    (finding,) = report.failing
    assert (finding["kind"], finding["provoked"]["call"]) == ("cu_mem", "cuStreamCreate")
    assert finding["provoked"]["error"] == "CUDA_ERROR_OUT_OF_MEMORY"
    assert sorted(path.read_text() for path in pathlib.Path("runs").glob("*/output.txt")) == ["@0\n", "@2\n", "@2\n"]
