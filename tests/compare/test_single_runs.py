"""One run a side, as people first try the gate: reports that differ in one known way."""

import json

import pytest
from harness import kpreport
from kpt import MS, Rank, S


def write(folder, percent=0):
    time = (100 + percent) * MS
    rank = Rank(wall=S + time, run=folder)
    rank.node("slow", time=time, calls=10)
    rank.node("steady", time=S, calls=10)
    rank.write(folder)


@pytest.mark.parametrize(
    ("percent", "threshold", "status"), [(9, 10, 0), (15, 10, 1), (4, 5, 0), (8, 5, 1), (30, 50, 0)]
)
def test_the_threshold_decides(percent, threshold, status):
    write("base")
    write("new", percent)
    kpreport("compare", "--threshold", threshold, "base", "new", status=status)


def test_equal_runs_have_no_changes_under_a_low_threshold():
    write("base")
    write("new")
    out = kpreport("compare", "--threshold", 5, "--format", "json", "base", "new")
    assert json.loads(out.stdout)["changes"] == []


def test_a_report_of_part_of_a_run_is_not_compared_with_the_whole():
    write("base")
    kpreport("json", "--ignore", "slow", "base", "-o", "part.json")
    assert "--ignore slow" in kpreport("compare", "base", "part.json", status=2).stderr
