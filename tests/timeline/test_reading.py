"""The chrome export and the memory views, from timelines with chosen times."""

import random
from itertools import accumulate
from pathlib import Path

import pytest
from harness import kpreport
from kpt import MS, US, Rank, S, varints
from traces import (
    ALLOCATE,
    BEGIN,
    CUT,
    END,
    FREE,
    LIMIT,
    MARK,
    RECORDS,
    SECTION_START,
    SECTION_STOP,
    Timeline,
    Trace,
)


@pytest.fixture
def run():
    line = Timeline(Rank())
    solve = line.node("solve", "region")
    axpy = line.node("N2ns4AxpyE", "for", solve)
    copy = line.node("a -> b (Host->Cuda)", "copy", solve)
    io = line.node("io", "region")
    x, y = line.group("x", "Host", solve), line.group("y\x1b", "Cuda", io)
    a, b = line.label("A"), line.label("B")
    line.records(
        [
            (BEGIN, solve, 1 * MS),
            (SECTION_START, a, 2 * MS),
            (ALLOCATE, x, 3 * MS, 8000, 0x1000),
            (SECTION_START, b, 4 * MS),
            (BEGIN, axpy, 5 * MS + 1),
        ]
    )
    line.round(6 * MS).records(
        [
            (END, 0, 7 * MS),
            (SECTION_STOP, a, 8 * MS),
            (BEGIN, copy, 9 * MS, 512, 0x2000),
            (END, 0, 10 * MS),
            (MARK, line.node("here", "mark", solve), 11 * MS),
            (FREE, x, 12 * MS, 8000, 0x1000),
            (END, 0, 13 * MS),
            (SECTION_STOP, b, 14 * MS),
            (BEGIN, io, 15 * MS),
            (ALLOCATE, y, 16 * MS, 24, 0x3000),
            (END, 0, 17 * MS),
        ]
    )
    line.finish(20 * MS).write()
    return "run"


def test_chrome_has_every_event_at_its_time(run):
    trace = Trace(run)
    assert trace.stderr == "" and trace.processes == {0: "rank 0 (node0)"}
    assert {span[1:][:5] for span in trace.spans} == {
        ("main thread", "solve", "region", 1 * MS, 13 * MS),
        ("main thread", "solve/ns::Axpy", "for", 5 * MS + 1, 7 * MS),
        ("main thread", "solve/a -> b (Host->Cuda)", "copy", 9 * MS, 10 * MS),
        ("main thread", "io", "region", 15 * MS, 17 * MS),
        ("section A", "A", "section", 2 * MS, 8 * MS),
        ("section B", "B", "section", 4 * MS, 14 * MS),
    }
    assert [span.args for span in trace.spans if span.args] == [{"bytes": 512}]
    assert [(e["name"], e["ts"]) for e in trace.events if e["ph"] == "i"] == [("here", 11000)]
    assert trace.counters == {
        (0, "Host"): [(3 * MS, 8000), (12 * MS, 0)],
        (0, "Cuda"): [(16 * MS, 24)],
    }


def test_a_window_clips_spans_and_carries_counters_in(run):
    trace = Trace(run, "--from", "6ms", "--to", "0.0085")
    assert trace.times() == {
        "solve": [(6 * MS, 8500 * US)],
        "solve/ns::Axpy": [(6 * MS, 7 * MS)],
        "A": [(6 * MS, 8 * MS)],
        "B": [(6 * MS, 8500 * US)],
    }
    assert trace.counters == {(0, "Host"): [(6 * MS, 8000)]}
    assert "solve/ns::Axpy" in Trace(run, "--from", "6ms", "--to", "6500us").times()


def test_focus_and_ignore_cut_the_timeline(run):
    assert set(Trace(run, "--focus", "Axpy").times()) == {"solve", "solve/ns::Axpy", "A", "B"}
    assert set(Trace(run, "--ignore", "solve").times()) == {"io", "A", "B"}
    assert [row[3] for row in events(run, "--focus", "io")] == ["push", "allocate", "pop"]
    assert [row[3] for row in events(run, "--focus", "Cuda")] == ["push", "copy", "pop"]


def events(*arguments):
    heading, *lines = kpreport("memory", "--events", *arguments).stdout.splitlines()
    assert heading.startswith("Memory events of run ") and heading.endswith(" ago")
    assert lines[0].split() == "rank thread seconds event pointer bytes in-use space label".split()
    return [line.split(None, 8) for line in lines[1:]]


def over_time(*arguments):
    lines = kpreport("memory", "--over-time", *arguments).stdout.splitlines()
    rows = [line.split() for line in lines if line.strip()[:1].isdigit()]
    return lines, [(round(float(row[0]) * 1e6) * US, int(row[1])) for row in rows]


def test_memory_events_stand_among_the_regions(run):
    assert [" ".join(row) for row in events(run)] == [
        "0 0 0.001000 push - - - - solve",
        "0 0 0.003000 allocate 0x1000 8000 8000 Host x",
        "0 0 0.009000 copy 0x2000 512 - Host->Cuda a -> b",
        "0 0 0.012000 free 0x1000 8000 0 Host x",
        "0 0 0.013000 pop - - - - solve",
        "0 0 0.015000 push - - - - io",
        "0 0 0.016000 allocate 0x3000 24 24 Cuda y\\x1b",
        "0 0 0.017000 pop - - - - io",
    ]
    assert [row[3] for row in events(run, "--from", "9ms", "--to", "12ms")] == ["copy", "free"]


def test_memory_over_time_gives_each_space(run):
    lines, points = over_time(run)
    assert "Cuda on rank 0: peak of 24 B at 0.016000 s" in lines
    assert points[:3] == [(0, 0), (16 * MS, 24), (20 * MS, 24)]
    assert points[3:] == [(0, 0), (3 * MS, 8000), (12 * MS, 0), (20 * MS, 0)]
    assert over_time(run, "--from", "4ms", "--to", "5ms")[1] == [(4 * MS, 8000), (5 * MS, 8000)]


@pytest.mark.parametrize("option", ["--events", "--over-time"])
def test_without_a_timeline_memory_says_how_to_record_one(option):
    Rank().write("run")
    assert "KPMPI_TIMELINE=1" in kpreport("memory", option, "run", status=2).stderr


def test_thinning_keeps_true_points_and_every_spike():
    chance = random.Random(1)
    changes = [sign * size for size in chance.choices(range(1, 999), k=3000) for sign in (1, -1)]
    for number, place in enumerate(range(200, 6000, 700), 1):
        changes[place : place + 2] = number * 10**6, -number * 10**6
    times = [(i + 1) * US for i in range(len(changes))]
    line = Timeline(Rank())
    x = line.group("x")
    both = zip(changes, times, strict=True)
    line.records([(ALLOCATE if size > 0 else FREE, x, time, abs(size)) for size, time in both])
    line.finish(7 * MS).write()
    truth = {(0, 0), *zip(times, accumulate(changes), strict=True), (7 * MS, 0)}
    points = over_time("run")[1]
    assert 40 < len(points) <= 200 and points == sorted(points) and set(points) <= truth
    assert {point for point in truth if point[1] >= 10**6} <= set(points)


def test_threads_are_merged_in_order_of_time_across_rounds():
    line = Timeline(Rank())
    x = line.group("x")
    # The free is written a round before the allocation that it follows.
    line.records([(ALLOCATE, x, 1 * MS, 1), (FREE, x, 6 * MS, 20)], thread=0)
    line.records([(ALLOCATE, x, 2 * MS, 300)], thread=500)
    line.round(4 * MS).records([(ALLOCATE, x, 5 * MS, 20)], thread=3)
    line.finish(7 * MS).write()
    assert [(row[1], row[6]) for row in events("run")] == [
        ("0", "1"),
        ("500", "301"),
        ("3", "321"),
        ("0", "301"),
    ]


def test_device_work_that_is_late_or_overlaps_still_nests():
    line = Timeline(Rank())
    kernel = line.node("k")
    line.device((kernel, 0, 7, 30, 40), (kernel, 1, 7, 10, 90))
    line.round(100).device((kernel, 0, 7, 10, 20), (kernel, 0, 7, 35, 50), (kernel, 0, 7, 20, 30))
    line.device(*[(kernel, 0, 9, 100 + i, 200 + i) for i in range(70)])
    line.finish(300).write()
    trace = Trace("run")
    assert {(span.track, span.start, span.end) for span in trace.spans if span.start < 100} == {
        ("GPU 0 (stream 7)", 10, 20),
        ("GPU 0 (stream 7)", 20, 30),
        ("GPU 0 (stream 7)", 30, 40),
        ("GPU 0 (stream 7, row 2)", 35, 50),
        ("GPU 1 (stream 7)", 10, 90),
    }
    phases = [event["ph"] for event in trace.events]
    assert (phases.count("X"), phases.count("b"), phases.count("e")) == (5 + 64, 6, 6)


@pytest.mark.parametrize("compared", [True, False])
def test_ranks_share_one_axis(compared):
    # Rank 1 starts 5 ms before rank 0, but its real-time clock says 2 ms after.
    for number, monotonic, real, offset in ((0, 50 * S, S, 0), (1, 9 * S, S + 2 * MS, 40995 * MS)):
        line = Timeline(Rank(number, size=2), monotonic, real)
        line.offset = offset if compared or number == 0 else None
        line.span(line.node("k"), 10 * MS, 11 * MS)
        line.finish(20 * MS).write()
    trace = Trace("run")
    starts = [span.start for span in trace.spans]
    assert starts == ([15 * MS, 10 * MS] if compared else [10 * MS, 12 * MS])
    assert ("real-time clocks" in trace.stderr) != compared
    Path("all.kpt").write_bytes(b"".join(path.read_bytes() for path in Path("run").iterdir()) * 2)
    assert Trace("all.kpt").spans == trace.spans
    for number in range(2):
        assert Trace("run", "--ranks", number).spans == [trace.spans[number]]


def test_time_follows_the_monotonic_clock_when_it_is_steered():
    line = Timeline(Rank())
    kernel = line.node("k")
    line.round(10 * MS).span(kernel, 15 * MS, 20 * MS)
    line.monotonic += 1 * MS
    line.finish(20 * MS).write()
    assert Trace("run").times() == {"k": [(15500 * US, 21 * MS)]}


def test_a_cut_lane_ends_the_timeline_for_all():
    line = Timeline(Rank())
    region = line.node("r", "region")
    line.records([(BEGIN, region, 1 * MS), (MARK, line.node("m", "mark", region), 4 * MS)])
    line.item(RECORDS, varints(0) + b"\x80")
    line.item(CUT, varints(0))
    kernel = line.node("k")
    line.span(kernel, 2 * MS, 3 * MS, thread=1)
    line.span(kernel, 5 * MS, 6 * MS, thread=1)
    line.round(9 * MS, LIMIT).write()
    trace = Trace("run")
    assert trace.times() == {"k": [(2 * MS, 3 * MS)], "r": [(1 * MS, 4 * MS)]}
    assert "KPMPI_TIMELINE_LIMIT" in trace.stderr


@pytest.mark.parametrize("damage", ["lost", "unknown node", "cycle", "flip", "truncation"])
def test_rounds_before_damage_are_used(damage):
    line = Timeline(Rank())
    kernel = line.node("k")
    for step in range(3):
        if step == 1 and damage == "cycle":
            line.node("own parent", parent=2)
        wrong = step == 1 and damage == "unknown node"
        line.span(kernel + wrong, step * 10 + 1, step * 10 + 2)
        line.round(step * 10 + 9, end=step == 2)
    line.chunks[1] = None if damage == "lost" else line.chunks[1]
    path = line.write()
    data = bytearray(path.read_bytes())
    second = data.index(b"TIME", data.index(b"TIME") + 1) + 50
    data[second] ^= damage == "flip"
    path.write_bytes(data[:second] if damage == "truncation" else data)
    trace = Trace("run")
    assert trace.times() == {"k": [(1, 2)]} and "timeline of rank 0 is incomplete" in trace.stderr
