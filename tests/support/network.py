"""Runs other people's servers and clients on loopback."""

import concurrent.futures
import contextlib
import pathlib
import re
import socket

from support.harness import execute, record
from support.waiting import until


@contextlib.contextmanager
def reserved_port():
    """While a socket is bound to a port, the kernel gives that port to nobody who asks for a free one. This socket
    does not listen, so a server that names the port and sets SO_REUSEADDR can still have it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield str(holder.getsockname()[1])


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
        until(lambda: listening() or serving.done())
        answered = run(client, "client")
        return serving.result(), answered


def shape(output):
    """A program's output without leaktrail's report, and without figures. Its threads' lines may be in any order."""
    lines = re.sub(r"(0x[0-9a-f]+|[\d.]+|inf)", "N", output.split("leaktrail: ")[0]).splitlines()
    return sorted(" ".join(line.split()) for line in lines)
