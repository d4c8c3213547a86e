"""libkpmpi_read gives what the JSON report does."""

import json
from pathlib import Path

import pytest
from harness import BUILD, program, report, run

KEYS = {
    "run": "id program timing ranks ranks_present complete wall_s gpu_s nonsense",
    "ranks": "rank host wall_s kernel_s mpi_s rss_peak_bytes",
    "nodes": "parent kind ranks calls time_s self_s gpu_s",
    "kernels": "label kind time_s",
    "sections": "label kind calls time_s",
    "memory": "space peak_bytes allocs",
    "warnings": "code message",
}


@pytest.mark.parametrize("table", KEYS)
def test_each_table(files, table):
    files[0].unlink()
    Path("run/rules.json").write_text("{}")
    rows = report("run")[table]
    keys = KEYS[table].split()
    result = run([program("print_through_library"), "run", list(KEYS).index(table), *keys])
    *lines, commit = result.stdout.splitlines()
    assert (commit, result.stderr) == ("abc", "")
    for key, line in zip(keys, lines, strict=True):
        expected = [row.get(key) for row in ([rows] if table == "run" else rows)] + [None]
        for value, wanted in zip(line.split("\t")[:-1], expected, strict=True):
            assert json.loads(value) == pytest.approx(float(wanted) if wanted is False else wanted)


def test_the_newest_run_is_read_whole(make_ranks):
    for name, day in (("a-1", 1), ("b-1", 3), ("c-1", 2)):
        for rank in make_ranks(run=name, started=day * 86400 * 10**9):
            rank.write(f"runs/{rank.host}/{name}")
    Path("runs/node1/b-1/rank2.kpt").write_text("")
    shown = run([program("print_through_library"), "runs", 0, "id", "ranks_present"]).stdout
    assert shown.split() == ['"b-1"', "null", "3", "null", "abc"]


def test_only_its_interface_is_exported():
    listed = run(["nm", "-D", "--defined-only", "-j", BUILD / "lib/libkpmpi_read.so"]).stdout
    assert listed and all(name.startswith("kpmpi_read_") for name in listed.split())


def test_the_example(files):
    assert run([program("read_profile"), "run"]).stdout.splitlines()[:5] == [
        "run test-1: 4 ranks, 2.000 s",
        "solve [region]: 1.000 s, at most 1.000 s on rank 0",
        "  axpy [for]: 0.150 s, at most 0.300 s on rank 3",
        "a -> b (Host->Host) [copy]: 0.002 s, at most 0.008 s on rank 2",
        "Host peak: 9000 bytes",
    ]
    assert "absent: No such file" in run([program("read_profile"), "absent"], status=2).stderr
