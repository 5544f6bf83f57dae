"""Measures what leaktrail costs, and prints Markdown tables. docs/reference/cost.md has the results."""

import argparse
import os
import tempfile

import growth
import repeating
import speed

PARTS = ["speed", "memory", "growth", "repeating"]

parser = argparse.ArgumentParser(prog="tools/bench", description=__doc__)
parser.add_argument("--part", choices=PARTS, action="append", help="measure only this; may be given more than once")
parser.add_argument("--only", default="", metavar="TEXT", help="only the rows whose names contain TEXT")
parser.add_argument("--rounds", type=int, default=10, help="how often each is run (default 10)")
parser.add_argument("--peer-rounds", type=int, default=1, help="the same for the slow peers (default 1)")
arguments = parser.parse_args()
if arguments.rounds < 1:
    parser.error("--rounds must be at least 1")

with tempfile.TemporaryDirectory(prefix="leaktrail-bench-") as directory:
    os.chdir(directory)
    parts = arguments.part or PARTS
    if "speed" in parts:
        speed.run(arguments.rounds, arguments.peer_rounds, arguments.only)
    if "memory" in parts:
        growth.memory()
    if "growth" in parts:
        growth.run(min(arguments.rounds, 3), arguments.only)
    if "repeating" in parts:
        repeating.run(min(arguments.rounds, 3), arguments.only)
