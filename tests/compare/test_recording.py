"""What the library records for the gate. A sleep is never short, so bounds from below are exact."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from harness import kpreport, nodes, play, report
from series import write_run

BIN_WIDTH = 1 / 16


def test_quantiles_tell_the_usual_call_from_the_rare_ones():
    play("repeat 8", "repeat 4", "for k 2", "done", "for k 40", "done", "for once 1")
    recorded = nodes(report())
    fastest, low, median, high = (
        recorded["k"][f"call_{name}_s"]["max"] for name in ("fastest", "p10", "p50", "p75")
    )
    assert fastest == pytest.approx(recorded["k"]["call_s"]["min"], abs=2e-9)
    assert 0.002 <= fastest <= low <= median <= high
    assert median < 0.04 * (1 - BIN_WIDTH)
    assert "call_p10_s" not in recorded["once"]


def test_the_slowest_rank_reaches_the_merged_file_and_a_stored_report():
    play("repeat 6", "rank 0 for k 1", "rank 1 for k 40", "done", mpi="openmpi", ranks=2)
    (merged,) = Path("kpmpi-out").glob("*/merged.kpt")
    kpreport("json", merged, "-o", "stored.json")
    for parsed in (report(merged), report("stored.json")):
        low = nodes(parsed)["k"]["call_p10_s"]
        assert (low["max_rank"], low["min_rank"]) == (1, 0)
        assert low["max"] >= 0.04 and 0.001 <= low["min"] < 0.04
        for rank in parsed["ranks"]:
            assert 0 < rank["probe_p10_s"] <= rank["probe_p50_s"]
            assert 0 < rank["cpu_s"] and rank["preemptions"] >= 0


def test_a_rank_that_was_never_preempted_says_so():
    assert report(write_run("run", {"k:for": 1}, probe=1))["ranks"][0]["preemptions"] == 0


def test_sleeping_takes_no_cpu_time():
    play("for k 400")
    (rank,) = report()["ranks"]
    assert 0 < rank["cpu_s"] < 0.2


def test_a_rank_that_shares_its_core_is_seen_to_wait():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as rival:
            try:
                play("repeat 2000000", "for k", "done")
            finally:
                rival.kill()
    finally:
        os.sched_setaffinity(0, cores)
    (rank,) = report()["ranks"]
    assert rank["preemptions"] > 0 and 0 < rank["core_wait_s"] < rank["wall_s"]


def test_histograms_of_many_nodes_take_little_memory():
    play("repeat 3000", "push step{}", "repeat 2", "for k 0.05", "done", "pop", "done")
    parsed = report()
    with_histogram = sum("call_p50_s" in node for node in parsed["nodes"])
    assert 0 < with_histogram < 1500
