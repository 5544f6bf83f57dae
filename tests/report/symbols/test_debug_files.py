"""Lines for system libraries, from debug packages and from a debuginfod server. The client is elfutils' own."""

import contextlib
import ctypes.util
import functools
import http.server
import pathlib
import re
import socket
import threading

import pytest

from support.harness import SYSROOT, build, execute, judge, leaktrail, line_in, line_of, need, record
from support.programs import ONE_LEAK_IN_C


def build_id(path):
    return re.search(r"Build ID: (\w+)", execute("readelf", "-n", path).stdout)[1]


def strdup_frame(report):
    (finding,) = [finding for finding in report.failing if "parse_header" in finding["site"]]
    return finding["site"], finding["stack"][0]


def test_libc_gets_lines_from_its_debug_package(mixed, monkeypatch):
    site, before = strdup_frame(record(mixed))
    digits = build_id(before["module"])
    if not pathlib.Path(f"/usr/lib/debug/.build-id/{digits[:2]}/{digits[2:]}.debug").exists():
        need(SYSROOT, "libc's debug package is missing")
        pytest.skip("conda has no debug package for libc")
    assert leaktrail("pack", "dumps", "-o", "run.ltpack").returncode == 0
    monkeypatch.delenv("LEAKTRAIL_DEBUG_PATH")
    for path in "dumps", "run.ltpack":
        same_site, frame = strdup_frame(judge("report", path))
        assert (before["line"], same_site) == (0, site) and frame["line"] > 0 and frame["file"].endswith("strdup.c")
    assert re.search(r"through strdup \(\S*strdup.c:\d+\)", leaktrail("report", "dumps").stdout)


@pytest.fixture
def stripped(monkeypatch, tmp_path):
    """A program whose debug file is only in the directory that the server serves."""
    need(ctypes.util.find_library("debuginfod"), "libdebuginfod is missing")
    program = build(ONE_LEAK_IN_C, "-O0", "-Wl,--build-id")
    debug_file = pathlib.Path("served/buildid", build_id(program), "debuginfo")
    debug_file.parent.mkdir(parents=True)
    assert execute("objcopy", "--only-keep-debug", program, debug_file).returncode == 0
    assert execute("strip", program).returncode == 0
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return program


@contextlib.contextmanager
def serving(monkeypatch):
    requests = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory="served")) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{server.server_port}")
        try:
            yield requests
        finally:
            server.shutdown()


def test_a_server_gives_lines_and_changes_no_site(stripped, monkeypatch):
    (before,) = record(stripped).failing
    assert line_in(before["stack"], ONE_LEAK_IN_C) is None
    with serving(monkeypatch) as requests:
        assert leaktrail("baseline", "dumps", "-o", "accepted").returncode == 0
        assert leaktrail("run", "--baseline", "accepted", "--", stripped).returncode == 0
        assert requests == []
        (finding,) = judge("report", "dumps").failing
    assert line_in(finding["stack"], ONE_LEAK_IN_C) == line_of(ONE_LEAK_IN_C, "the leak")
    assert (finding["site"], finding["cause"]) == (before["site"], before["cause"])
    assert f"/buildid/{build_id(stripped)}/debuginfo" in requests


@pytest.mark.slow
def test_a_server_that_does_not_answer_is_asked_once(stripped, monkeypatch):
    record(stripped)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{silent.getsockname()[1]}")
        monkeypatch.setenv("DEBUGINFOD_TIMEOUT", "1")
        monkeypatch.setenv("DEBUGINFOD_RETRY_LIMIT", "0")
        report = judge("report", "dumps")
    assert report.status == 1
    report.assert_remarks(warnings=["did not answer in time"])
