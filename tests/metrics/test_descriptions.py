"""Metrics and tables that only the file describes, written by the independent writer."""

import json
from pathlib import Path

import pytest
from harness import kpreport, nodes, report, warnings
from kpt import MS, Rank, texts, varints


def device_run(folder, described):
    """Two ranks with recursion, whose device time is built in or goes by the name `apu`."""
    for number in range(2):
        rank = Rank(number, size=2)
        name = "apu_self" if described else "gpu"
        if described:
            rank.describe("nodes", "apu_self", "ns", detail=True)
            rank.describe("nodes", "apu", "ns", scope="subtree", source=("nodes", "apu_self"))
            rank.describe("labels", "apu", "ns", scope="subtree", source=("nodes", "apu"))
            rank.describe("labels", "apu_self", "ns", source=("nodes", "apu_self"))
        outer = rank.node("level", "region", time=90 * MS, **{name: MS})
        inner = rank.node("level", "region", parent=outer, time=50 * MS)
        rank.node("smooth", parent=inner, time=20 * MS, **{name: (3 + number) * MS})
        rank.node("restrict", parent=outer, time=10 * MS, **{name: 7 * MS * number})
        rank.write(folder)
    kpreport("merge", folder, "-o", f"{folder}.kpt")


@pytest.mark.parametrize("suffix", ["", ".kpt"])
@pytest.mark.parametrize("options", [[], ["--focus", "smooth"], ["--ignore", "smooth"]])
def test_a_described_metric_behaves_as_device_time_does(suffix, options):
    device_run("built-in", False)
    device_run("described", True)
    expected, found = (report(name + suffix, *options) for name in ("built-in", "described"))
    assert nodes(found)["level"]["apu_s"]["mean"] > 0
    assert found["run"]["root"]["apu_s"] == expected["run"]["gpu_s"]
    for part in ("nodes", "kernels"):
        for old, new in zip(expected[part], found[part], strict=True):
            assert new.get("apu_s") == old.get("gpu_s")
            assert new.get("apu_self_s") == old.get("gpu_self_s")


def test_a_figure_of_the_subtree_yields_the_node_s_own_and_one_of_calls_is_not_trimmed():
    rank = Rank()
    rank.describe("nodes", "cycles", scope="subtree")
    rank.describe("nodes", "cycles_self", source=("nodes", "cycles"))
    rank.describe("nodes", "fastest", "ns", rule="peak", scope="call")
    solve = rank.node("solve", "region", time=9 * MS, cycles=100, fastest=9 * MS)
    rank.node("axpy", parent=solve, time=MS, cycles=30, fastest=MS)
    rank.write("run")
    assert nodes(report("run"))["solve"]["cycles_self"]["mean"] == 70
    assert nodes(report("run"))["solve"]["fastest_s"]["max"] == 0.009
    trimmed = nodes(report("run", "--ignore", "axpy"))["solve"]
    assert trimmed["cycles"]["mean"] == 70 and "fastest_s" not in trimmed


def peers_and_functions(number):
    """The ranks describe their tables in different orders, and the last has no functions."""
    rank = Rank(number, size=3)
    solve = rank.node("solve", "region", time=MS)
    write = rank.node("write", "region", time=MS)
    for table in [("peers", "functions"), ("functions", "peers"), ("peers",)][number]:
        if table == "peers":
            rank.describe_table("peers", label="from", tag="to", flags=2)
            rank.describe("peers", "messages", rule="sum")
            rank.add("peers", 0, 70000 + number, (number + 1) % 3, messages=10 + number)
        else:
            rank.describe_table("functions", label="function", flags=1)
            rank.describe("functions", "self", "ns")
            rank.describe("functions", "file", rule="text")
            rank.describe("nodes", "sampled", "ns", source=("functions", "self"))
            rank.add("functions", solve, "=pack()", 0, self=3 * MS, file=f"pack{number}.cpp")
            rank.add("functions", write, "fprintf", 0, self=6 * MS * number)
    return rank.write("run")


def test_tables_merge_in_any_order_filter_and_read_back():
    files = [peers_and_functions(number) for number in range(3)]
    text = kpreport("json", "run").stdout
    parsed = json.loads(text)
    assert parsed["peers"] == [
        {"from": 70000 + number, "to": (number + 1) % 3, "messages": 10 + number}
        for number in range(3)
    ]
    pack, fprintf = parsed["functions"]
    assert (pack["path"], pack["function"], pack["file"]) == (["solve"], "=pack()", "pack0.cpp")
    assert (pack["self_s"]["mean"], pack["self_s"]["min_rank"]) == (0.002, 2)
    assert nodes(parsed)["write"]["sampled_s"] == fprintf["self_s"]
    kpreport("merge", files[1], files[2], "-o", "late.kpt")
    Path("report.json").write_text(text)
    assert kpreport("json", "late.kpt", files[0]).stdout == text
    assert kpreport("json", "report.json").stdout == text
    for source in ("run", "report.json"):
        focused = report(source, "--focus", "write")
        assert [row["function"] for row in focused["functions"]] == ["fprintf"]
        assert focused["peers"] == parsed["peers"]
    table = kpreport("export", "--format", "csv", "--table", "functions", "run").stdout
    assert table.splitlines()[1].startswith('"solve","\'=pack()","pack0.cpp",0.002,')


@pytest.mark.parametrize("name", ["id", "label", "time_s", "Upper", "a,b", "\x1b[2J", "calls"])
def test_a_name_that_would_spoil_a_report_is_left_out_with_a_warning(name):
    rank = Rank()
    rank.describe("nodes", name, "bytes")
    rank.columns["nodes"][-1] = "odd"
    rank.node("axpy", time=MS, calls=3, odd=5)
    rank.write("run")
    parsed = report("run")
    assert "schema" not in parsed and name in warnings(parsed)["description-refused"]
    assert nodes(parsed)["axpy"]["calls"]["mean"] == 3


def test_a_rule_of_a_later_release_is_left_out_with_a_warning():
    rank = Rank()
    rank.describe("nodes", "median")
    rank.described_metrics = [varints(1, 16) + texts("median") + varints(0, 99, 0, 0, 0, 0)]
    rank.node("axpy", time=MS, median=5)
    rank.write("run")
    parsed = report("run")
    assert '"median"' in warnings(parsed)["description-refused"]
    assert nodes(parsed)["axpy"]["time_s"]["mean"] == 0.001


def test_ranks_that_disagree_about_a_metric_are_not_mixed():
    for number, unit in enumerate(["bytes", "count"]):
        rank = Rank(number, size=2)
        rank.describe("nodes", "moved", unit)
        rank.node("axpy", time=MS, moved=10**number)
        rank.write("run")
    parsed = report("run")
    assert nodes(parsed)["axpy"]["moved"]["min"] == 0
    assert '"moved"' in warnings(parsed)["description-refused"]
