"""The exports for github-action-benchmark, Bencher and spreadsheets."""

import csv
import json
import re

from harness import kpreport
from kpt import MS, Rank
from series import write_run

APP = {
    "solve/k:for": {"ms": [100, 300], "calls": 4, "gpu": 50},
    "solve/c:copy": {"ms": 10, "bytes": 64, "allocs": 2},
}


def export(form, run):
    kpreport("export", "--format", form, run, "-o", "exported")
    with open("exported", newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, strict=True)) if form == "csv" else json.load(file)


def test_figures():
    run = write_run("run", APP, ranks=2, peaks={"Host": 4096}, timing="device")
    results = {entry["name"]: (entry["value"], entry["unit"]) for entry in export("benchmark", run)}
    assert results["whole run [wall]"] == (0.31, "s")
    assert (results["solve/k [for]"], results["solve/k [for] GPU"]) == ((0.3, "s"), (0.05, "s"))
    assert results["Host [peak memory]"] == (4096, "bytes")
    metrics = export("bencher", run)
    latency = {"value": 300 * MS, "lower_value": 100 * MS, "upper_value": 300 * MS}
    assert metrics["solve/k [for]"]["latency"] == latency
    assert metrics["solve/c [copy]"]["allocations"]["value"] == 2
    assert metrics["Host [peak memory]"]["peak-memory"]["value"] == 4096
    variants = {name: [{"measures": measures}] for name, measures in metrics.items()}
    assert export("bencher-v1", run) == variants
    row = {row["path"]: row for row in export("csv", run)}["solve/k"]
    columns = "kind calls_max time_mean_s time_max_s gpu_max_s imbalance_pct slowest_rank".split()
    assert [row[column] for column in columns] == ["for", "4", "0.2", "0.3", "0.05", "50", "1"]


def test_names_are_unique_and_short():
    rank = Rank()
    rank.node("b", parent=rank.node("a", "region", time=MS), time=MS)
    labels = ["a/b", "", "x\n", "x\\x0a", "1" + "é" * 2000, "2" + "é" * 2000, "k-bencher-ignore"]
    for label in labels:
        rank.node(label, "for", time=MS)
        rank.node(label, "reduce", time=MS)
    rank.write("run")
    names = [entry["name"] for entry in export("benchmark", "run")]
    assert len(set(names)) == len(names) == 2 * len(labels) + 3
    assert list(export("bencher", "run")) == names
    assert all(0 < len(name.encode()) <= 1024 and not name.endswith("ignore") for name in names)


def test_no_label_runs_as_a_formula():
    formulas = ["=1+1", "+x", "-x", "@SUM(1)", " =1", "＝1", "\t=1", "\r=1", "a;=1", "a\n=1"]
    plain = ['a,"b"', "two\nlines", "x -> y", "é"]
    rank = Rank()
    for i, label in enumerate(formulas + plain + ["\x1b[0m"]):
        rank.node(label, time=(99 - i) * MS)
    rank.write("run")
    rows = export("csv", "run")
    assert [row["label"].replace("'", "") for row in rows] == formulas + plain + ["\\x1b[0m"]
    assert [row["label"] for row in rows[len(formulas) : -1]] == plain
    for row in rows:
        assert not re.search(r"(^|[;\t\r\n]) *[=+\-@＝]", row["label"] + "\n" + row["path"])
        assert row["gpu_max_s"] == ""
