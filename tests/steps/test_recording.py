"""The series that the library records. Nothing here depends on how long a call really took."""

import json
import signal
from collections import Counter
from pathlib import Path

import pytest
from harness import (
    MPIS,
    SANITIZED,
    TEST_BIN,
    environment,
    kpreport,
    nodes,
    play,
    program,
    report,
    run,
)

LOOP = ["repeat 40", "push step", "for flux 8", "mark half", "reduce norm 1", "pop", "done"]


def rows_of(parsed, path):
    return [row for row in parsed["series"] if row["path"] == path]


def total(rows, key):
    return sum(row[key]["mean"] for row in rows if key in row)


def assert_adds_up(parsed):
    assert total(rows_of(parsed, []), "time_s") == pytest.approx(
        parsed["run"]["wall_s"]["mean"], abs=1e-9
    )
    for node in parsed["nodes"]:
        rows = rows_of(parsed, node["path"])
        assert total(rows, "calls") == pytest.approx(node["calls"]["mean"])
        assert total(rows, "time_s") == pytest.approx(node["time_s"]["mean"], abs=1e-9)


def test_bins_add_up_and_merge_as_the_run_grows(steps):
    play("for start 1", "alloc Host field 0x100 5000", *LOOP, "for long 4200", "for end 1")
    parsed = report()
    assert_adds_up(parsed)
    assert len(rows_of(parsed, [])) <= 128
    assert min(row["scale"] for row in parsed["series"]) >= 26
    assert len(rows_of(parsed, ["long"])) > 1
    assert rows_of(parsed, [])[-1]["views_bytes"]["max"] == 5000
    for path in ("step", "step/flux", "long"):
        longest = max(row.get("longest_s", 0) for row in rows_of(parsed, path.split("/")))
        assert longest == nodes(parsed)[path]["call_s"]["max"]
    assert steps("--step", "step")["steps"] == steps("--step", "half")["steps"] == 40


@pytest.mark.parametrize("mpi", MPIS)
def test_bins_line_up_in_the_merged_file(mpi, steps):
    play(
        "repeat 30",
        "for flux 10",
        "rank 1 for extra 10",
        "barrier",
        "done",
        mpi=mpi,
        ranks=2,
        files="all",
    )
    (merged,) = Path().glob("kpmpi-out/*/merged.kpt")
    parsed = report(merged)
    assert_adds_up(parsed)
    assert (steps(merged)["step"], steps(merged)["steps"]) == (["flux"], 30)
    mpi_time = sum(node["time_s"]["mean"] for node in parsed["nodes"] if node["kind"] == "mpi")
    assert total(rows_of(parsed, []), "mpi_s") == pytest.approx(mpi_time, abs=1e-8)
    # The ranks are in lockstep, so by any edge they have made nearly the same number of calls.
    calls = [
        nodes(report("--ranks", rank, "--to", "step:15"))["flux"]["calls"]["mean"] for rank in "01"
    ]
    assert 0 < calls[0] < 30 and abs(calls[0] - calls[1]) <= 8


def test_a_crash_keeps_the_series(steps):
    play(*LOOP, "push step", "raise 15", status=-signal.SIGTERM)
    assert_adds_up(report())
    assert steps()["steps"] == 41


def test_threads_and_pauses_add_up():
    paused = ["call kpmpi_stop", "for flux 30", "call kpmpi_resume"]
    play(
        "push outer", "thread", *LOOP, "done", "for flux 20", *paused, "for flux 20", "join", "pop"
    )
    parsed = report()
    parsed["nodes"] = [node for node in parsed["nodes"] if node["path"] != ["[other threads]"]]
    assert_adds_up(parsed)
    whole = nodes(report("--from", "0"))
    assert whole["[other threads]/step"]["calls"] == nodes(parsed)["[other threads]/step"]["calls"]
    assert whole["outer/flux"]["time_s"] == nodes(parsed)["outer/flux"]["time_s"]


def test_many_nodes_stay_within_the_bound(steps):
    run([program("steps_loop"), 1500, 500_000, 600], env=environment(output="with"))
    run(
        [program("steps_loop"), 10, 1000, 600],
        env=environment(output="without", checkpoint=0, signals="off"),
    )
    sizes = [next(Path(name).glob("*/rank0.kpt")).stat().st_size for name in ("with", "without")]
    assert sizes[0] - sizes[1] < 50_000
    assert "series" not in report("without")
    assert steps("with", "--step", "forces")["steps"] == 1500
    whole, window = report("with"), report("with", "--from", "0")
    assert max(Counter(tuple(row["path"]) for row in whole["series"]).values()) <= 128
    assert "[other]" in nodes(window)
    assert window["run"]["self_s"]["mean"] == pytest.approx(
        whole["run"]["self_s"]["mean"], abs=1e-5
    )


def test_a_costly_node_gets_a_track_after_many_cheap_ones():
    cheap = [f"for {a}{b}{c}" for a in "abcdefgh" for b in "abcdefgh" for c in "abcdef"]
    play(*cheap, "for late", "sleep 150", "repeat 30", "for late 10", "for fresh 10", "done")
    parsed = report()
    for label, calls in (("late", 31), ("fresh", 30)):
        assert total(rows_of(parsed, [label]), "calls") == calls
    found = nodes(report("--from", "step:20", "--step", "fresh"))
    assert 0 < found["late"]["calls"]["mean"] < 25


def test_a_timeline_is_cut_exactly_at_seconds_and_at_bins_otherwise():
    play(*LOOP, timeline=1)

    def spans(*options):
        events = json.loads(kpreport("export", "--format", "chrome", *options).stdout)[
            "traceEvents"
        ]
        return [(event["ts"], event["ts"] + event["dur"]) for event in events if event["ph"] == "X"]

    (window,) = report("--from", "step:10", "--to", "step:30")["window"]
    inside = spans("--from", "step:10", "--to", "step:30")
    assert window["from_s"] * 1e6 - 0.01 <= min(inside)[0]
    assert max(end for _, end in inside) <= window["to_s"] * 1e6 + 0.01
    middle = sum(max(spans(), key=lambda span: span[1] - span[0])) / 2
    assert min(spans("--from", f"{middle}us"))[0] == pytest.approx(middle, abs=0.01)


def test_bench_takes_a_window():
    script = " ".join(f"'{step}'" for step in LOOP)
    command = f"{program('play')} {script}"
    done = kpreport(
        "bench",
        "--base",
        command,
        "--new",
        command,
        "--from",
        "25%",
        "--max-runs",
        "2",
        status=None,
    )
    assert done.returncode in (0, 1)
    assert "Parts of runs are compared" in done.stdout


@pytest.mark.skipif(SANITIZED, reason="nothing may be preloaded ahead of the sanitizers")
def test_bins_go_on_while_the_disk_stalls():
    preload = {"LD_PRELOAD": str(TEST_BIN / "libstalled_disk.so")}
    done = play("for before 150", "for during 1000", "create release", env=preload, checkpoint=0.02)
    assert done.stdout == "stalled\n"
    assert len(rows_of(report(), ["during"])) >= 8
