"""Reads postmortems, and knows what deaths.c holds when it dies."""

from support.harness import ROOT, SHARED, judge, line_in, line_of

DEATHS = SHARED / "deaths.c"
EXAMPLES = ROOT / "tools/examples"


def postmortem(*arguments):
    report = judge("postmortem", *arguments)
    assert report.status == 0, report.data["unjudged"]
    return report.data["processes"]


def assert_state_before_the_end(process):
    assert (process["test"], process["in_flight"]) == ("last", ["accept"])
    largest = process["held"][0]
    assert (largest["kind"], largest["test"], largest["bytes"]) == ("heap", "earlier", 3 << 20)
    assert line_in(largest["stack"], DEATHS) == line_of(DEATHS, "the large block")
    steps = [
        (step["role"], line_in(step["stack"], DEATHS)) for step in process["timeline"] if "/dev/" in step["detail"]
    ]
    release, acquisition = line_of(DEATHS, "the last release"), line_of(DEATHS, "the last acquisition")
    assert steps == [("acquired", release), ("released", release), ("acquired", acquisition)]
