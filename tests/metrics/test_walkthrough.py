"""The modules of docs/adding-a-metric.md, in a real job, read by a kpreport that lacks them."""

import csv
import io
import json
from pathlib import Path

import pytest
from harness import BUILD, KPREPORT, kpreport, nodes, play, report

LIBRARY = str(BUILD / "lib/libkpmpi_walkthrough.so")


def job(output, scratch=100):
    """Rank 0 frees 1,000 bytes in `solve`. Both free `scratch` in its kernel, and 7 in `write`."""
    play(
        *("push solve", "rank 0 alloc Host a 16 1000", "rank 0 free Host a 16 1000"),
        *("begin for axpy 0", f"alloc Host b 32 {scratch}", f"free Host b 32 {scratch}"),
        *("end for 0", "pop", "push write", "alloc Host c 48 7", "free Host c 48 7", "pop"),
        mpi="openmpi",
        ranks=2,
        env={"KOKKOS_TOOLS_LIBS": LIBRARY},
        output=output,
    )
    (merged,) = Path(output).glob("*/merged.kpt")
    return merged


@pytest.fixture(scope="module")
def merged(tmp_path_factory):
    return job(tmp_path_factory.mktemp("walkthrough"))


@pytest.fixture(params=["rank files", "merged file", "report"])
def paths(request, merged):
    kpreport("json", merged, "-o", "report.json")
    ranks = sorted(merged.parent.glob("rank*.kpt"))
    return {"rank files": ranks, "merged file": [merged], "report": ["report.json"]}[request.param]


def spread(stat):
    return stat["min"], stat["mean"], stat["max"]


def test_kpreport_does_not_know_the_metric():
    assert b"freed_bytes" not in KPREPORT.read_bytes()


def test_the_report_has_the_figures(paths, merged):
    parsed = report(*paths)
    solve = nodes(parsed)["solve"]
    assert spread(solve["freed_bytes"]) == (100, 600, 1100)
    assert spread(solve["freed_bytes_self"]) == (0, 500, 1000)
    assert spread(parsed["run"]["root"]["freed_bytes"]) == (107, 607, 1107)
    by_label = {row["label"]: row.get("freed_bytes") for row in parsed["kernels"]}
    assert spread(by_label["axpy"]) == (100, 100, 100)
    sizes = {row["bits"]: spread(row["views"]) for row in parsed["sizes"]}
    assert sizes == {3: (1, 1, 1), 7: (1, 1, 1), 10: (0, 0.5, 1)}
    assert [rank["latest_view_bytes"] for rank in parsed["ranks"]] == [7, 7]
    assert parsed["schema"] == report(merged)["schema"]


def test_a_table_without_its_description_is_refused(paths):
    parsed = report(*paths)
    name = parsed["schema"]["tables"].pop(0)["name"]
    Path("cut.json").write_text(json.dumps(parsed))
    error = kpreport("top-down", "cut.json", status=2).stderr
    assert "cut.json" in error and f'"{name}"' in error


def test_filters_apply(paths):
    ignored = nodes(report(*paths, "--ignore", "axpy"))["solve"]
    assert ignored["freed_bytes"]["mean"] == ignored["freed_bytes_self"]["mean"] == 500
    focused = nodes(report(*paths, "--focus", "axpy"))["solve"]
    assert focused["freed_bytes"]["mean"] == 100 and "freed_bytes_self" not in focused


def test_csv_has_the_columns_and_the_table(paths):
    def table(*options):
        text = kpreport("export", "--format", "csv", *paths, *options).stdout
        return list(csv.DictReader(io.StringIO(text)))

    solve = next(row for row in table() if row["path"] == "solve")
    assert (solve["freed_bytes_max"], solve["freed_bytes_self_mean"]) == ("1100", "500")
    sizes = [(row["bits"], row["views_mean"]) for row in table("--table", "sizes")]
    assert sizes == [("3", "1"), ("7", "1"), ("10", "0.5")]
    refused = kpreport("export", "--format", "csv", "--table", "size", *paths, status=2)
    assert "--table size" in refused.stderr


def test_the_gate_judges_it(merged):
    rules = {"rules": [{"metric": "freed_bytes", "threshold_pct": 10}]}
    Path("rules.json").write_text(json.dumps(rules))
    more = job("more", scratch=500)
    out = kpreport("compare", merged, more, "--rules", "rules.json", "--format", "json", status=1)
    found = [(row["metric"], row["path"]) for row in json.loads(out.stdout)["changes"]]
    assert ("freed_bytes", ["solve", "axpy"]) in found
