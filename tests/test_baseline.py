"""Baselines, sites and the diff."""

import json
import os
import pathlib
import random

import pytest

from harness import PYTHON, build_text, judge, leaktrail, need_program, preloaded, record

BASELINE = pathlib.Path("baseline.jsonl")

# Each argument is TEST:CALLERS. Every letter is one call, through that caller, of the helper that leaks.
SCRIPTED = """
NOINLINE void helper(void) { NULL_FD(); use(NULL); }
NOINLINE void a(void) { helper(); use("a"); }
NOINLINE void b(void) { helper(); use("b"); }
NOINLINE void other(void) { ok(dup(0)); use(NULL); }
NOINLINE void memory(int size) { use(malloc(size)); use(NULL); }
int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        leaktrail_test_begin(strsep(&argv[i], ":"));
        for (char *c = argv[i]; c && *c; c++)
            *c == 'a' ? a() : *c == 'b' ? b() : *c == 'o' ? other() : memory(*c);
        leaktrail_test_end();
    }
}
"""


@pytest.fixture(scope="module")
def scripted(tmp_path_factory):
    return build_text(SCRIPTED, "-O0", name=tmp_path_factory.mktemp("scripted") / "scripted.c")


def accept(*command, options=()):
    record(*command)
    done = leaktrail("baseline", "dumps", "-o", BASELINE, *options)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in BASELINE.read_text().splitlines()]


def diff(*command, **options):
    before = BASELINE.read_bytes()
    process = record(*command, run_options=["--baseline", BASELINE, *options.get("run_options", ())]).process
    report = judge("diff", "dumps", "--baseline", BASELINE)
    assert (process.returncode, report.status) == ((23, 1) if report.failing else (0, 0))
    assert BASELINE.read_bytes() == before
    return report


def statuses(report):
    return sorted((f["test"], f["status"]) for f in report.findings if f["problem"] != "retained")


@pytest.mark.parametrize(
    "accepted, now, expected",
    [
        ("t:a", "t:a", "t=known"),
        ("t:aa", "t:a", "t=known"),
        ("t:a", "t:aa", "t=grown"),
        ("t:a", "t:", "t=fixed"),
        ("t:a", "u:", ""),
        ("t:", "t:a", "t=new"),
        ("t:a", "t:ab", "t=known t=new"),
        ("t:aa", "t:ab", "t=known t=new"),
        ("t:a", "t:b", "t=fixed t=new"),
        ("t:a", "t:o", "t=fixed t=new"),
        ("t:1", "t:z", "t=known"),  # bytes do not gate
        ("t:z", "t:11", "t=grown"),
        ("t:a", "t: u:a", "u=moved"),
        ("t:a", "u:b", "u=moved"),
        ("t:a", "t:a u:a", "t=known u=new"),
        ("t:a", "t:b u:a", "t=fixed t=new u=new"),
        ("t:a", "u:aa", "u=new"),
        ("t:a", "u:a v:a", "u=moved v=new"),
        ("t:a v:b", "u:a", "u=new"),
        ("t:a", "u:o", "u=new"),
    ],
)
def test_status(scripted, accepted, now, expected):
    accept(scripted, *accepted.split())
    report = diff(scripted, *now.split())
    assert statuses(report) == [tuple(pair.split("=")) for pair in expected.split()]
    assert all(f["fails"] == (f["status"] in ("new", "grown")) for f in report.findings if f["problem"] == "leak")


def test_random_suites_agree_with_a_model(scripted):
    """Two accepted tests use every site, so nothing can move."""
    generator = random.Random(7)

    def suite():
        return {f"t{n}": "".join(generator.choices("abo", k=generator.randrange(4))) for n in range(5)}

    for _ in range(15):
        old, new = {**suite(), "x": "abo", "y": "abo"}, suite()
        accept(scripted, *map(":".join, old.items()))
        report = diff(scripted, *map(":".join, generator.sample(sorted(new.items()), len(new))))
        worse = [test for test, calls in new.items() for c in "abo" if calls.count(c) > old[test].count(c)]
        assert sorted(finding["test"] for finding in report.failing) == worse


def test_the_file_is_sorted_readable_and_free_of_paths_and_lines(scripted):
    entries = accept(scripted, "z:a", "b:oo", "m:b")
    lines = BASELINE.read_text().splitlines()
    assert lines == sorted(lines)
    assert entries[0] == {
        "test": "b",
        "problem": "leak",
        "kind": "fd",
        "frames": ["other", "main"],
        "count": 2,
        "version": 1,
    }


def test_any_accepts_every_count_and_survives_rewriting(scripted):
    accept(scripted, "t:a", "u:o")
    BASELINE.write_text(BASELINE.read_text().replace('"count": 1', '"count": "any"'))
    assert statuses(diff(scripted, "t:aaaa")) == [("t", "known")]
    assert statuses(diff(scripted, "t:aab")) == [("t", "known"), ("t", "new")]
    counts = [(entry["test"], entry["count"]) for entry in accept(scripted, "t:aab", "u:")]
    assert counts == [("t", "any"), ("t", 1), ("u", "any")]


def test_counts_add_up_over_processes_and_the_highest_run_stands(scripted):
    for calls in "t:a", "t:":
        assert preloaded(scripted, calls).returncode == 0
    preloaded("sh", "-c", f"{scripted} t:a; {scripted} t:aa")
    (finding,) = judge("report", "dumps").failing
    assert (finding["count"], finding["runs"], finding["test_runs"]) == (3, 2, 3)
    assert "2 of 3 runs" in leaktrail("report", "dumps").stdout


def test_a_test_repeated_in_one_process_is_repeated_runs(scripted):
    (finding,) = record(scripted, "t:a", "t:", "t:a").failing
    assert (finding["count"], finding["runs"], finding["test_runs"]) == (1, 2, 3)


def test_a_kind_that_was_not_recorded_is_not_fixed(scripted):
    accept(scripted, "t:a1")
    assert statuses(diff(scripted, "t:a1", run_options=["--kinds=-heap"])) == [("t", "known")]


def test_strict_baselines_hold_notes():
    program = build_text('void *volatile kept; int main(void) { TEST("t", kept = malloc(1)); }')
    assert accept(program) == []
    assert judge("diff", "dumps", "--strict", "--baseline", BASELINE).status == 1
    assert [entry["problem"] for entry in accept(program, options=["--strict"])] == ["retained"]
    assert judge("diff", "dumps", "--strict", "--baseline", BASELINE).status == 0


# With optimisation these are inlined, cloned, split, or left by tail calls.
REBUILT = """
static int open_log(const char *path, int flags) { return open(path, flags); }
static void *make_buffer(size_t size) { return use(malloc(size)); }
NOINLINE static int helper(const char *path, int unused) { return open_log(path, O_RDONLY); }
NOINLINE int first_caller(void) { return helper("/dev/null", 1); }
NOINLINE int second_caller(void) { return helper("/dev/zero", 1); }
NOINLINE static void rarely(int count)
{
    if (__builtin_expect(count < 5, 0))
        for (int i = 0; i < 2; i++)
            make_buffer(32);
}
int main(int argc, char **argv)
{
    leaktrail_test_begin("t");
    ok(first_caller());
    rarely(argc);
    if (argc > 1)
        ok(second_caller());
    leaktrail_test_end();
}
"""


@pytest.mark.parametrize("order", [("-O0", "-O2"), ("-O2", "-O0")], ids="-then".join)
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_baseline_survives_another_build_and_a_new_caller_still_fails(compiler, order):
    need_program(compiler)
    accepted = accept(build_text(REBUILT, order[0], name="here/program.c", compiler=compiler))
    assert len(accepted) == 2
    shifted = build_text(
        "\n" * 17 + REBUILT, order[1], "-D_FORTIFY_SOURCE=2", name="else/where/moved.c", compiler=compiler
    )
    assert statuses(diff(shifted)) == [("t", "known")] * 2
    (finding,) = diff(shifted, "with the second caller").failing
    assert (finding["status"], finding["site"]) == ("new", "open_log < helper < second_caller < main")


def test_tail_calls_are_tolerated_without_debug_information():
    source = REBUILT.replace("static int open_log", "NOINLINE int open_log").replace(
        "open(path, flags)", "ok(open(path, flags))"
    )
    source = source.replace("rarely(argc);", "")
    accept(build_text(source, "-O0", "-g0"))
    optimised = build_text(source, "-O2", "-g0")
    (finding,) = diff(optimised).findings
    assert (finding["status"], finding["site"]) == ("known", "open_log < main")
    assert [f["status"] for f in diff(optimised, "with the second caller").failing] == ["grown"]


def test_a_library_update_keeps_the_site():
    library = "NOINLINE static void {0}(void) {{ NULL_FD(); }} NOINLINE static void entry_point(void) {{ {0}(); }}"
    main = 'int main(int argc, char **argv) { (*(void (**)(void))dlsym(dlopen(argv[1], RTLD_NOW), "entry"))(); }'
    program = build_text(main, "-O0")
    for name, function in ("libthing-1a2b3c4d.so.1.2", "old"), ("libthing-99ffee00.so.2", "new"):
        text = library.format(function) + " void (*entry)(void) = entry_point;"
        build_text(text, "-O0", "-s", "-shared", "-fPIC", name="library.c", output=name)
    assert accept(program, "./libthing-1a2b3c4d.so.1.2")[0]["frames"] == ["libthing", "main"]
    assert statuses(diff(program, "./libthing-99ffee00.so.2")) == [(None, "known")]


AS_SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "no final newline": lambda text: text.rstrip().encode(),
    "blank lines and comments": lambda text: ("# why\n\n  " + text.replace("\n", " \n\n")).encode(),
    "reordered and doubled": lambda text: "".join(text.splitlines(True)[::-1] * 2).encode(),
}


@pytest.mark.parametrize("save", AS_SAVED.values(), ids=AS_SAVED)
def test_files_as_people_save_them_read_like_clean_ones(scripted, save):
    accept(scripted, "é:a", "u:o")
    BASELINE.write_bytes(save(BASELINE.read_text()))
    assert statuses(diff(scripted, "é:a", "u:oo")) == [("u", "grown"), ("é", "known")]
    pathlib.Path("rules").write_bytes(save("fd:^helper$\nfd:^other$\n"))
    assert judge("report", "dumps", "--suppressions", "rules").status == 0


@pytest.mark.parametrize(
    "old, new, message",
    [
        ('{"test": "u"', '<<<<<<< HEAD\n{"test": "u"', "merge conflict marker"),
        ('"u", "problem": "leak"', '"u", "problem": "leek"', "'leek' is no problem"),
        ('"fd", "frames": ["other"', '"file", "frames": ["other"', "'file' is no kind"),
        ('"count": 2', '"count": "all"', "must be a whole number"),
        ('"count": 2', '"native": "other", "count": 2', '"native" must be a list'),
        ('"count": 2', '"cuont": 2', "count"),
        ('"count": 2', '"count": any', "not valid JSON"),
        ('2, "version": 1', '2, "version": 2', "version 1 only"),
    ],
)
def test_a_mistake_gets_its_line_and_the_file_is_kept(scripted, old, new, message):
    accept(scripted, "t:a", "u:oo")
    BASELINE.write_text(broken := BASELINE.read_text().replace(old, new))
    report = judge("diff", "dumps", "--baseline", BASELINE)
    assert report.status == 2
    assert f"{BASELINE}:2: " in report.data["unjudged"][0]["cause"] and message in report.data["unjudged"][0]["cause"]
    assert leaktrail("baseline", "dumps", "-o", BASELINE).returncode == 2
    assert BASELINE.read_text() == broken


def test_an_oversized_file_is_refused_unread(scripted):
    accept(scripted)
    os.truncate(BASELINE, 1 << 36)
    assert "limit of 256 MB" in leaktrail("diff", "dumps", "--baseline", BASELINE, timeout=5).stdout


def test_rewriting_keeps_the_mode_and_a_link(scripted):
    pathlib.Path("real").touch(0o640)
    BASELINE.symlink_to("real")
    assert len(accept(scripted, "t:a")) == 1
    assert BASELINE.is_symlink() and BASELINE.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_new_leak_one_call_deeper_is_not_taken_for_an_old_one(level):
    program = build_text(
        "NOINLINE void deeper(void) { ok(dup(0)); use(NULL); }\n"
        'int main(int argc, char **argv) { TEST("t", argc > 1 ? deeper() : (void)NULL_FD()); }',
        level,
    )
    accept(program)
    assert statuses(diff(program, "deeper")) == [("t", "fixed"), ("t", "new")]


def test_nor_is_one_from_python():
    script = "import os, sys\ndef deeper(): os.dup(0)\ndeeper() if sys.argv[1:] else os.dup(0)"
    accept(PYTHON, "-c", script)
    assert statuses(diff(PYTHON, "-c", script, "deeper")) == [(None, "fixed"), (None, "new")]


LAMBDAS = """
#include <functional>
#include <thread>
namespace app {
struct Task { void start(); };
NOINLINE int helper() { return dup(0); }
NOINLINE void call(const std::function<void()> &function) { function(); use(nullptr); }
void Task::start()
{
    EARLIER;
    TEST("function", call([] { NULL_FD(); use(nullptr); }));
    TEST("thread", std::thread([] { helper(); }).join());
}
}
int main() { app::Task().start(); }
"""


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_lambdas_keep_their_sites(compiler, level):
    need_program(compiler)
    entries = accept(build_text(LAMBDAS, "-O0", "-DEARLIER=", name="old.cc"))
    assert entries[0]["frames"] == ["app::Task::start::{}::operator()", "app::call", "app::Task::start", "main"]
    program = build_text(LAMBDAS, level, "-DEARLIER=call([]{})", name="new.cc", compiler=compiler)
    assert statuses(diff(program)) == [("function", "known"), ("thread", "known")]
