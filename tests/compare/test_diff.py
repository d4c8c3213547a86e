"""diff: any two runs as one tree."""

import json

from harness import kpreport
from series import write_rules, write_run

BASE = {"solve/a:for": 400, "solve/b:for": 300, "solve/old:for": 50, "io/tiny:for": 0.1}
NEW = {
    "solve/a:for": [390, 410],
    "solve/b:for": {"ms": [300, 900], "calls": 20},
    "solve/new:for": 80,
    "io/tiny:for": 0.1,
}


def difference(*arguments):
    result = json.loads(kpreport("diff", "--format=json", *arguments).stdout)
    return result, {"/".join(node["path"]): node for node in result["nodes"]}


def test_runs_that_compare_refuses_are_shown():
    write_run("base", BASE, peaks={"Host": 1024}, stop="SIGTERM")
    write_run("new", NEW, ranks=2, peaks={"Host": 3072})
    result, nodes = difference("base", "new")
    assert list(nodes) == ["", "solve", "solve/b", "solve/new", "solve/old", "solve/a"]
    assert nodes["solve/b"]["time_s"] == {"base": 0.3, "new": 0.6}
    assert nodes["solve/b"]["slowest_rank_time_s"] == {"base": 0.3, "new": 0.9}
    assert nodes["solve/old"]["time_s"] == {"base": 0.05, "new": None}
    assert result["spaces"] == [{"space": "Host", "peak_bytes": {"base": 1024, "new": 3072}}]
    assert result["notes"] == ["base is incomplete."]
    assert "io/tiny" in difference("base", "new", "--min-share=0")[1]

    text = kpreport("diff", "base", "new").stdout
    rows = {line.split()[-1]: " ".join(line.split()) for line in text.splitlines() if line}
    assert rows["b"].startswith("300 ms 600 ms +300 ms +100.0% +200.0% 10 -> 20")
    assert "added" in rows["new"] and "removed" in rows["old"] and "+2.00 KiB" in rows["Host"]
    assert "2 more below 0.1%" in text and "FAIL" not in text


def test_runs_with_nothing_in_common():
    _, nodes = difference(write_run("base", {"x:for": 5}), write_run("new", {"": 7}))
    assert nodes[""]["time_s"] == {"base": 0.005, "new": 0.007} and list(nodes) == ["", "x"]


def test_shifted_lines_and_rules_apply():
    write_run("base", {"a.cpp(10):for": 100, "io/write": 5})
    write_run("new", {"a.cpp(12):for": 150, "io/write": 5})
    _, nodes = difference("base", "new", write_rules(ignore=["io"]))
    assert list(nodes) == ["", "a.cpp(12)"]
    assert nodes["a.cpp(12)"]["time_s"] == {"base": 0.1, "new": 0.15}


def test_usage():
    assert "BASE NEW" in kpreport("diff", "one", status=2).stderr


def test_a_change_between_the_kernels_has_a_row():
    write_run("base", {"": 100, "k:for": 300})
    write_run("new", {"": 250, "k:for": 300})
    (row,) = [
        line for line in kpreport("diff", "base", "new").stdout.splitlines() if "[the" in line
    ]
    assert row.split()[:6] == ["100", "ms", "250", "ms", "+150", "ms"]
