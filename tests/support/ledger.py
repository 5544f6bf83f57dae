"""Reads a dump's handles straight from its bytes, as interpose/format/format.h lays them out."""

import collections
import re
import struct

from support.harness import ROOT

KINDS = re.findall(r'^LT_KIND\(\w+, "(\w+)"', (ROOT / "interpose/format/kinds.def").read_text(), re.MULTILINE)
HANDLE_RECORD, LIVE = 8, 1
Handle = collections.namedtuple("Handle", "kind id bytes detail")


def records(data):
    at, used = struct.unpack_from("=IQ", data, 12)
    while at < used:
        kind, size = struct.unpack_from("=II", data, at)
        yield kind, data[at:][:size]
        at += size


def live_handles(path):
    for record_type, record in records(path.read_bytes()):
        if record_type == HANDLE_RECORD:
            state, kind, _, _, number, size = struct.unpack_from("=IHHQQQ", record, 8)
            if state == LIVE:
                yield Handle(KINDS[kind], number, size, record[-180:].split(b"\0")[0].decode(errors="replace"))
