"""folded, speedscope and hatchet, from files with chosen figures and no timeline."""

import importlib.util
import json
import re
import warnings
from collections import Counter
from pathlib import Path

import pytest
from harness import kpreport, nodes, report, unavailable
from kpt import MS, Rank

OUTSIDE = "[outside any region]"


@pytest.fixture
def run():
    for number in range(3):
        rank = Rank(number, size=3, wall=1000 * MS)
        solve = rank.node("solve", "region", time=(600 + 30 * number) * MS, calls=2)
        rank.node("axpy", parent=solve, time=(100 + 90 * number) * MS, calls=10, gpu=30 * MS)
        if number == 1:
            rank.node("rare", parent=solve, time=30 * MS)
        rank.node("axpy", time=60 * MS)
        rank.node("a -> b (Host->Host)", "copy", time=3 * MS, bytes=4096)
        rank.alloc("x", node=solve, size=800, count=4)
        rank.write("run")
    kpreport("merge", "run", "-o", "merged.kpt")
    kpreport("json", "run", "-o", "report.json")
    return "run"


def export(kind, *arguments):
    return kpreport("export", "--format", kind, *arguments).stdout


def folded(*arguments):
    """As flamegraph.pl reads it, which takes a second number for a differential count."""
    stacks = Counter()
    counted = re.compile(r"^(.*)\s+?(\d+(?:\.\d*)?)$", re.ASCII)
    for line in export("folded", *arguments).split("\n")[:-1]:
        stack, count = counted.match(line).groups()
        assert not counted.match(stack) and line == line.strip(" ") and not line.startswith("# ")
        stacks[tuple(stack.split(";"))] += int(count)
    return stacks


def speedscope(*arguments, index=0):
    document = json.loads(export("speedscope", *arguments))
    assert document["$schema"] == "https://www.speedscope.app/file-format-schema.json"
    profile = document["profiles"][index]
    assert (profile["type"], profile["unit"]) == ("sampled", "nanoseconds")
    assert profile["endValue"] - profile["startValue"] == sum(profile["weights"])
    names = [frame["name"] for frame in document["shared"]["frames"]]
    assert len(set(names)) == len(names)
    stacks = Counter()
    for sample, weight in zip(profile["samples"], profile["weights"], strict=True):
        stacks[tuple(names[frame] for frame in sample)] += weight
    return stacks


@pytest.mark.parametrize("read", [folded, speedscope])
def test_stacks_add_up_to_the_report(run, read):
    stacks = read(run)
    assert stacks[("solve", "axpy")] == 190 * MS and stacks[("solve", "rare")] == 10 * MS
    assert stacks[(OUTSIDE,)] == 307 * MS and sum(stacks.values()) == 1000 * MS
    for node in report(run)["nodes"]:
        path = tuple(node["path"])
        total = sum(weight for stack, weight in stacks.items() if stack[: len(path)] == path)
        assert total == round(node["time_s"]["mean"] * 1e9)
    assert read("merged.kpt") == read("report.json") == stacks
    assert read(run, "--ranks", "2", "--focus", "axpy") == {
        ("solve", "axpy"): 280 * MS,
        ("axpy",): 60 * MS,
    }


def test_speedscope_has_a_profile_of_gpu_time(run):
    assert speedscope(run, index=1) == {("solve", "axpy"): 30 * MS}


def test_any_label_is_one_frame():
    labels = ["a;b", "two\nlines", "step 3", "", "# note", " padded ", "\x1b[31m", "é" * 30000]
    rank = Rank()
    for label in labels:
        rank.node(label, parent=rank.node(label, "region", time=2 * MS), time=MS)
    rank.write("run")
    stacks = folded("run")
    frames = ["a\\x3bb", "two\\x0alines", "step\xa03", '""', "#\xa0note", "\xa0padded\xa0"]
    for frame in [*frames, "\\x1b[31m", labels[-1]]:
        assert stacks[(frame,)] == stacks[(frame, frame)] == MS
    assert len(stacks) == 2 * len(labels) + 1
    assert {stack[0] for stack in speedscope("run")} == {*labels, '""', OUTSIDE} - {""}


@pytest.mark.filterwarnings("ignore:::hatchet")
def test_hatchet_gets_the_same_totals(run):
    if not importlib.util.find_spec("hatchet"):
        unavailable("llnl-hatchet is not installed")
    import hatchet

    def load(*arguments):
        Path("split.json").write_text(export("hatchet", *arguments))
        with warnings.catch_warnings():
            warnings.simplefilter("error", UserWarning)
            frame = hatchet.GraphFrame.from_caliper("split.json")
        paths = {}
        for node in frame.graph.traverse():
            for child in node.children:
                paths[child] = paths.get(node, node.frame["name"]) + "/" + child.frame["name"]
        rows = {
            paths.get(n, n.frame["name"]): frame.dataframe.loc[n] for n in frame.graph.traverse()
        }
        return frame, rows

    expected = nodes(report(run))
    frame, rows = load(run)
    assert set(rows) == {*expected, OUTSIDE} and "solve" in frame.tree()
    for path, node in expected.items():
        for column, key in (("time", "self_s"), ("time (inc)", "time_s"), ("count", "calls")):
            assert rows[path][column].mean() == pytest.approx(node[key]["mean"], rel=1e-12)
            assert rows[path][column].max() == pytest.approx(node[key]["max"], rel=1e-12)
    assert list(rows["solve/axpy"]["time"]) == [0.1, 0.19, 0.28]
    assert list(rows["solve/rare"]["time"]) == [0, 0.03, 0]
    assert list(rows["solve"].loc[0][["gpu_time (inc)", "allocs", "kind"]]) == [0.03, 4, "region"]
    assert list(frame.dataframe.groupby("rank")["time"].sum()) == pytest.approx([1, 1, 1])
    assert frame.metadata["world_ranks"] == [0, 1, 2]

    frame, rows = load(run, "--ranks", "0,2")
    assert frame.metadata["world_ranks"] == [0, 2]
    assert list(rows["solve/axpy"]["time"]) == [0.1, 0.28]

    for source in ("merged.kpt", "report.json"):
        frame, rows = load(source)
        assert "rank" not in frame.dataframe.index.names
        for path, node in expected.items():
            assert rows[path]["time (inc)"] == pytest.approx(node["time_s"]["mean"], rel=1e-12)


def test_an_unfinished_run_is_called_so():
    rank = Rank()
    rank.stop("SIGSEGV", rank.node("pack", time=MS))
    rank.write("run")
    for kind in ("folded", "speedscope", "hatchet"):
        assert "incomplete" in kpreport("export", "--format", kind, "run").stderr


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("run", "needs --format "),
        ("run --format xml", "not 'xml'"),
        ("run --format folded --from 1", "no figures over time"),
        ("run --format extrap --by calls", "cannot honour --by"),
        ("run --format chrome --threshold 1", "cannot honour --threshold"),
        ("run --format chrome --from 2 --to 1", "later than --from"),
        ("run --format chrome --from nan", "takes a time"),
        ("run --format chrome", "KPMPI_TIMELINE=1"),
        ("report.json --format chrome", "only rank files hold it"),
        ("merged.kpt --format chrome", "only rank files hold it"),
        ("merged.kpt --format hatchet --ranks 1", "rank files"),
    ],
)
def test_what_cannot_be_done_is_an_error(run, arguments, message):
    result = kpreport("export", *arguments.split(), status=2)
    assert message in result.stderr and result.stdout == ""
