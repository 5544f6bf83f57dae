"""What `postmortem` and `run` say of a process that died."""

import os
import pathlib
import re

import pytest

from support.harness import build, build_copy, built, leaktrail, line_in, line_of, need_family, record
from support.postmortems import EXAMPLES, postmortem
from support.programs import STEPS
from support.releases import need_provider_headers


def test_a_crash_that_makes_its_script_fail_is_shown():
    for status, shown in ("$?", True), ("0", False):
        report = record("sh", "-c", f"{built(STEPS)}; {built(STEPS)} abort; exit {status}")
        assert ("died of SIGABRT" in report.process.stderr) == shown


@pytest.mark.parametrize(
    "arguments, cause",
    [(["--pid", "999999999"], "no such process"), (["--pid", "SELF"], "it has no ledger"), (["absent"], "cannot open")],
)
def test_nothing_to_look_at(arguments, cause):
    done = leaktrail("postmortem", *(word.replace("SELF", str(os.getpid())) for word in arguments))
    assert done.returncode == 2 and cause in done.stdout and "Remedy" in done.stdout


def test_a_damaged_dump_does_not_hide_the_others(deaths):
    record(deaths, "segv")
    pathlib.Path("dumps/other.ltdump").write_text("\x1b[2J")
    done = leaktrail("postmortem", "dumps")
    assert (
        done.returncode == 2
        and "other.ltdump: it is not a leaktrail dump" in done.stdout
        and "died of SIGSEGV" in done.stdout
    )


def test_names_with_any_bytes_stay_text():
    record(build_copy(STEPS, name="\x1b[1m.c"), b"test=\x1b[2J\xff\n", b"create=\x1b]0;x\a\x80", "abort")
    assert leaktrail("pack", "dumps", "-o", "p").returncode == 0
    for path in ("dumps", "p"):
        assert postmortem(path)[0]["test"] == "\x1b[2J\\xff\n"
        assert leaktrail("postmortem", path, "--all").stdout.replace("\n", "").isprintable()


class TestTeardownCrashes:
    """tools/examples/teardown_crash"""

    PROVIDER = EXAMPLES / "teardown_crash/provider.c"

    def run(self, fabric):
        need_family("libfabric")
        need_provider_headers()
        build(self.PROVIDER, "-shared", "-fPIC", "-lucp", output="libteardown-fi.so")
        settings = {"FI_PROVIDER_PATH": ".", "UCX_TLS": "tcp", "UCX_NET_DEVICES": "lo"}
        return record(build(EXAMPLES / "teardown_crash/pair.c", "-lfabric"), fabric, env=settings)

    def test_the_bad_free_and_its_block(self):
        bad_free, crash = self.run("sockets").failing
        assert (bad_free["problem"], bad_free["count"], crash["problem"]) == ("invalid-release", 2, "crash")
        assert re.search("block of 1024 bytes.* 48 bytes into it", bad_free["detail"])
        assert line_in(bad_free["stack"], self.PROVIDER) == line_of(self.PROVIDER, "calloc(1, 1024)")
        assert line_in(bad_free["related"][0]["stack"], self.PROVIDER) == line_of(
            self.PROVIDER, "free(endpoint->payload)"
        )
        assert [process["in_flight"] for process in postmortem("dumps")] == [["fi_close", "free", "accept"]] * 2

    def test_the_calls_in_flight_and_the_workers_endpoints_in_both_processes(self):
        self.run("ucx")
        processes = postmortem("dumps")
        assert [process["in_flight"] for process in processes] == [["fi_close", "ucp_worker_destroy", "accept"]] * 2
        for process in processes:
            (endpoint,) = process["threads"][0]["calls"][1]["related"]
            assert (endpoint["role"], endpoint["kind"]) == ("it still had", "ucp_ep")
            assert [held["owners"] for held in process["held"] if held["kind"] == "ucp_ep"] == [
                ["ucp_context", "ucp_worker"]
            ]
        text = leaktrail("postmortem", "dumps").stdout
        assert text.count("it still had ucp_ep") == text.count("    > 1 ucp_ep") == 2
