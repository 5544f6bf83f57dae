"""What the library exports and needs, and the header that programs include."""

import pathlib
import re

import pytest

from support.harness import GLIBC, LIBRARY, ROOT, execute, need_program
from support.programs import OTHER_EXPORTS

HERE = pathlib.Path(__file__).parent


def test_the_library_needs_only_libc_and_exports_only_its_names_and_the_api():
    def exported(path):
        return {
            line.split()[2].split("@")[0] for line in execute("nm", "-D", "--defined-only", path).stdout.splitlines()
        }

    parts = ["libc.so.6", "libpthread.so.0", "libdl.so.2", "librt.so.1", "libutil.so.1"]
    loaded = dict(re.findall(r"(\S+) => (\S+)", execute("ldd", LIBRARY).stdout))
    libc = set().union(*(exported(loaded[part]) for part in parts if part in loaded))
    headers = "".join((ROOT / "interpose" / name).read_text() for name in ("hooks/api.h", "hooks/plugin.h"))
    api = set(re.findall(r"\b(leaktrail_\w+)\(", headers))
    assert exported(LIBRARY) - libc == (api | OTHER_EXPORTS) - libc
    needed = set(re.findall(r"NEEDED.*\[(.*)\]", execute("readelf", "-d", LIBRARY).stdout))
    assert needed <= {*parts, "ld-linux-x86-64.so.2"}


@pytest.mark.parametrize(
    "compiler", ["gcc -std=c99 -pedantic", "gcc -std=c11 -static", "clang -std=c11", "g++ -std=c++11 -pedantic -xc++"]
)
def test_the_header_needs_no_library_and_does_nothing_without_the_preload(compiler):
    need_program(compiler.split()[0])
    if GLIBC < (2, 34) and "-static" in compiler:
        pytest.skip("this glibc warns of dlsym in a static program")
    flags = ["-Wall", "-Wextra", "-Werror", f"-I{ROOT}", *["-ldl"] * (GLIBC < (2, 34))]
    done = execute(*compiler.split(), HERE / "header_user.c", *flags, "-o", "user")
    assert (done.returncode, done.stderr) == (0, "")
    assert execute("./user").returncode == 7
