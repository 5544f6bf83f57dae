"""Collects jobs, and runs them all in one boot of tools/softroce."""

import gzip
import pathlib
import shlex

from support.harness import (
    BUILD, LEAKTRAIL, PYTHON, ROOT, assert_no_broken_invariant, build, execute, judge, need, need_family, need_program,
)

ADDRESS = "192.0.2.1"  # the device's, inside the machine
UPSTREAM = pathlib.Path("/usr/share/doc/rdma-core/tests")
RDMA_CORE = [PYTHON, "tests/run_tests.py", "--dev", "rxe0", "--gid", "1", "-v"]

# Each succeeds once a server is listening. The machine runs only one at a time.
TCP_LISTENER = "grep -qs ':0000 0A ' /proc/net/tcp /proc/net/tcp6"
RDMA_LISTENER = "rdma resource show cm_id | grep -q LISTEN"


class Machine:
    def __init__(self, directory):
        need_family("verbs")
        need_program("qemu-system-x86_64")
        self.directory = directory
        self.script = []

    def build(self, source, *flags):
        return build(source, *flags, output=self.directory / f"{source.name}.program")

    def copy_upstream_tests(self):
        need(UPSTREAM.is_dir(), "rdma-core's tests are missing")
        (self.directory / "tests").mkdir()
        for path in UPSTREAM.glob("*.py*"):
            text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
            (self.directory / "tests" / path.name.removesuffix(".gz")).write_bytes(text)
        # The guest's processor is emulated, and compiling there is slow.
        execute(PYTHON, "-m", "compileall", "-q", self.directory / "tests")

    @staticmethod
    def _words(name, command, watched, options=()):
        prefix = [LEAKTRAIL, "run", "-o", name, *options, "--"] if watched else []
        return shlex.join(str(word) for word in ["timeout", "-k", "5", "200", *prefix, *command])

    def add(self, name, *command, watched=True, options=()):
        self.script.append(f"{self._words(name, command, watched, options)} >{name}.out 2>&1; echo $? >{name}.status")

    def add_pair(self, name, server, client, listener, watched=True, preload=""):
        """The jobs are NAME-server and NAME-client."""
        self.script.append(f"(export LD_PRELOAD={shlex.quote(str(preload))}")
        self.add(f"{name}-server", *server, watched=watched)
        self.script[-1] = f"({self.script[-1]}) &"
        self.script.append(f"until {listener} || [ -e {name}-server.status ]; do sleep 0.1; done")
        self.add(f"{name}-client", *client, watched=watched)
        self.script.append("wait)")

    def boot(self, *directories):
        (self.directory / "jobs").write_text("\n".join(self.script))
        shared = [word for directory in (BUILD, *directories) for word in ("-w", directory)]
        done = execute(ROOT / "tools/softroce", *shared, "bash", "jobs", cwd=self.directory, timeout=700)
        assert done.returncode == 0, done.stderr
        for path in self.directory.glob("*.out"):
            assert_no_broken_invariant(path.read_text(errors="replace"))

    def output(self, name):
        return (self.directory / f"{name}.out").read_text()

    def status(self, name):
        return int((self.directory / f"{name}.status").read_text())

    def report(self, name):
        return judge("report", self.directory / name)
