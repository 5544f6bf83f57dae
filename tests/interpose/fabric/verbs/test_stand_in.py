"""The verbs objects that Soft-RoCE lacks, on stand_in.c. leaktrail does not know its file's name."""

import collections
import pathlib

import pytest

from support.harness import build, need_family, record
from support.releases import need_recent_verbs

HERE = pathlib.Path(__file__).parent


@pytest.fixture
def program():
    need_family("verbs")
    need_recent_verbs()
    library = build(HERE / "stand_in.c", "-shared", "-fPIC", output="libbundled-1a2b.so")
    return build(HERE / "verbs_absent.c", library)


def test_each_is_released_by_its_destroy(program):
    record(program, "release").assert_clean()


@pytest.mark.also_on("aarch64")
def test_each_is_a_leak_under_its_owners(program):
    report = record(program, "leak")
    found = collections.defaultdict(collections.Counter)
    for finding in report.failing:
        assert finding["problem"] == "leak"
        found[finding["test"]][
            " > ".join([*finding.get("owners", []), finding["kind"]]).replace("ibv_", "")
        ] += finding["count"]
    assert found == {
        None: {"context": 1, "context > pd": 1},
        "xrc": {"context > xrcd": 1, "context > xrcd > qp": 1, "context > pd > srq": 1},
        "memory": {"context > dm": 1, "context > pd > mr": 3},
        "threads": {"context > td": 1, "context > pd > pd": 1},
        "steering": {
            "context > pd > wq": 1,
            "context > rwq_ind_table": 1,
            "context > pd > qp": 1,
            "context > pd > qp > flow": 1,
            "context > flow_action": 1,
            "context > counters": 1,
        },
        "imports": {"context": 1, "context > pd": 1, "context > pd > mr": 1, "context > dm": 1},
        "providers": {
            "context": 1,
            "context > cq": 2,
            "context > qp": 3,
            "context > wq": 1,
            "context > dm": 1,
            "context > flow": 1,
            "context > flow_action": 1,
        },
    }
