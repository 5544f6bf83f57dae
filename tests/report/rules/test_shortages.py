"""Acquisitions that fail for lack of resources, and who holds those."""

import pathlib
import re
import shutil

import pytest

from support.harness import PYTEST, build_text, line_in, line_of, record
from support.postmortems import EXAMPLES


def shortages(report):
    return [finding for finding in report.findings if finding["problem"] == "failed-acquire"]


def test_a_child_that_cannot_start_is_explained_by_who_has_the_memory():
    source = pathlib.Path(shutil.copy(EXAMPLES / "child_fails_with_enomem.py", "."))
    report = record(*PYTEST, source)
    (finding,) = [finding for finding in shortages(report) if finding["kind"] == "process"]
    assert (report.process.returncode, report.verdict, report.data["unwatched"]) == (1, "clean", [])
    assert finding["test"].endswith("test_starts_a_child") and line_in(finding["stack"], source) == line_of(
        source, "os.system("
    )
    assert re.search(r"system failed with ENOMEM.*RLIMIT_AS.* 6\d\.\d MB is free but kept", finding["detail"])
    holder = finding["related"][0]
    assert holder["test"].endswith("test_caches_a_model") and holder["detail"] == "96.0 MB in 1 block"
    assert line_in(holder["stack"], source) == line_of(source, "96 * MEGABYTE")
    assert re.search(r"of which 6\d\.\d MB is free but kept, in \S+test_frees_what_it_used", report.process.stderr)
    test = report.tests[f"{source}::test_frees_what_it_used"]
    assert test["resident"] > 160 << 20


HOARD = """
#include <spawn.h>
#include <sys/resource.h>
static void *volatile kept;
static void *nothing(void *unused) { return unused; }
static NOINLINE void hoard(void) { kept = malloc(50 << 20); for (int i = 0; i < 20; i++) NULL_FD(); }
static rlim_t in_use(const char *label)
{
    char text[4096] = "";
    int fd = open("/proc/self/status", O_RDONLY);
    read(fd, text, sizeof text - 1), close(fd);
    return atol(strstr(text, label) + strlen(label)) * 1024;
}
static void limit(int resource, rlim_t value) { ok(setrlimit(resource, &(struct rlimit){value, value})); }
int main(void)
{
    pthread_t thread;
    int ends[2];
    TEST("hoards", hoard());
    leaktrail_test_begin("starves");
    %s;
    leaktrail_test_end();
}
"""
NO_MEMORY, NO_DESCRIPTORS = 'limit(RLIMIT_AS, in_use("VmSize:")); ', "limit(RLIMIT_NOFILE, 23); "


@pytest.mark.parametrize(
    "code, call, error, limit",
    [
        (NO_MEMORY + "CHECK(!use(malloc(1 << 24)) && errno == ENOMEM)", "malloc of 16.0 MB", "ENOMEM", "RLIMIT_AS"),
        (NO_MEMORY + "CHECK(!realloc(kept, 1 << 30))", "realloc of 1.0 GB", "ENOMEM", "RLIMIT_AS"),
        (
            'limit(RLIMIT_DATA, in_use("VmData:")); CHECK(ANONYMOUS(PAGE) == MAP_FAILED)',
            "mmap of 4.0 KB",
            "ENOMEM",
            "RLIMIT_DATA",
        ),
        (NO_MEMORY + "CHECK(pthread_create(&thread, NULL, nothing, NULL))", "pthread_create", "EAGAIN", "RLIMIT_AS"),
        (
            NO_MEMORY + 'CHECK(posix_spawn(NULL, "/bin/true", NULL, NULL, environ, environ))',
            "posix_spawn",
            "ENOMEM",
            "RLIMIT_AS",
        ),
        (NO_DESCRIPTORS + 'CHECK(open("/", O_RDONLY) < 0 && errno == EMFILE)', "open", "EMFILE", "(ulimit -n) is 23"),
        (NO_DESCRIPTORS + 'CHECK(!fopen("/", "r") && errno == EMFILE)', "fopen", "EMFILE", "(ulimit -n) is 23"),
        (NO_DESCRIPTORS + "for (int i = 0; i < 999; i++) CHECK(pipe(ends))", "pipe", "EMFILE", "(ulimit -n) is 23"),
    ],
)
def test_a_shortage_shows_the_limit_and_the_largest_holder(code, call, error, limit):
    report = record(build_text(HOARD % code, "-w"), options=["--fail-on", "failed-acquire"])
    (finding,) = shortages(report)
    assert (report.process.returncode, finding["test"]) == (23, "starves"), report.process.stderr
    assert finding["detail"].startswith(f"{call} failed with {error}") and limit in finding["detail"]
    holder = finding["related"][0]
    assert (holder["test"], holder["detail"]) == ("hoards", "20 fd" if error == "EMFILE" else "50.0 MB in 1 block")
    assert holder["stack"][0]["function"] == "hoard" and "most is held by hoards" in finding["detail"]


def test_a_call_that_would_block_is_no_shortage():
    program = build_text(
        """
        #include <sys/socket.h>
        int main(void)
        {
            int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
            CHECK(bind(fd, &(struct sockaddr){AF_UNIX}, 2) == 0 && listen(fd, 1) == 0);
            return accept(fd, NULL, NULL) != -1 || errno != EAGAIN || close(fd);
        }
        """
    )
    record(program, options=["--strict"]).assert_clean()
