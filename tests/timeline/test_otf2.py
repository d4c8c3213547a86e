"""export --format otf2, read back by otf2-print and by PyPI's otf2."""

import os
import resource
import signal
from collections import defaultdict
from pathlib import Path

import pytest
from harness import KPREPORT, SANITIZED, environment, kpreport, nodes, play, program, report
from harness import run as run_command
from kpt import Rank
from otf2_traces import Otf2Trace, export_otf2
from traces import ALLOCATE, BEGIN, END, FREE, MARK, SECTION_START, SECTION_STOP, Timeline, Trace

LABEL = 'a "b"\n<c>/é'


@pytest.fixture
def run():
    for rank in range(2):
        timeline = Timeline(Rank(rank, size=2, wall=1000, host=f"node{rank}"))
        solve = timeline.node("solve", "region")
        axpy, copy = timeline.node(LABEL, parent=solve), timeline.node("in", "copy", solve)
        mark, view = timeline.node("here", "mark", solve), timeline.group("x", "Cuda", solve)
        first, second = timeline.label("first"), timeline.label("second")
        timeline.records(
            [
                (BEGIN, solve, 100),
                (ALLOCATE, view, 110, 800, 64),
                (SECTION_START, first, 120),
                (BEGIN, axpy, 200),
                (END, axpy, 300),
                (SECTION_START, second, 310),
                (MARK, mark, 320),
                (BEGIN, copy, 400, 4096),
                (END, copy, 500),
                (SECTION_STOP, first, 510),
                (SECTION_STOP, second, 520),
                (FREE, view, 600, 800, 64),
                (END, solve, 700),
            ]
        )
        timeline.span(timeline.node("worker"), 150, 450, thread=3)
        timeline.device((axpy, 1, 7, 250, 350), (axpy, 1, 7, 340, 380), (copy, 0, 9, 410, 490))
        timeline.finish(1000).write()
    return "run"


def spans_of(trace, rank=0):
    return {(s.location, s.path, s.kind, s.start, s.end) for s in trace.spans if s.rank == rank}


def test_every_event_is_at_its_time_and_place(run):
    trace = Otf2Trace(run)
    assert "the file to open is trace/traces.otf2" in trace.stderr
    for rank in range(2):
        assert spans_of(trace, rank) == {
            ("main thread", "solve", "region", 100, 700),
            ("main thread", f"solve/{LABEL}", "for", 200, 300),
            ("main thread", "solve/here", "mark", 320, 320),
            ("main thread", "solve/in", "copy", 400, 500),
            ("thread 3", "worker", "for", 150, 450),
            ("sections", "first", "section", 120, 510),
            ("sections, row 2", "second", "section", 310, 520),
            ("stream 7", LABEL, "gpu", 250, 350),
            ("stream 7, row 2", LABEL, "gpu", 340, 380),
            ("stream 9", "in", "gpu", 410, 490),
        }
        assert trace.memory[rank, "Memory in Cuda"] == [(110, 800), (600, 0)]
    assert [span.attributes for span in trace.spans if span.attributes] == [{"bytes": 4096}] * 2
    streams = {
        (place.name, place.group.name, place.group.system_tree_parent.name)
        for place in trace.definitions.locations
        if "ACCELERATOR" in str(place.group.location_group_type) and "row" not in place.name
    }
    hosts = ("node0", "node1")
    assert streams == {
        (*s, h) for s in [("stream 7", "GPU 1"), ("stream 9", "GPU 0")] for h in hosts
    }


@pytest.mark.parametrize(
    "options",
    [
        "--from 260ns --to 420ns",
        "--from 330ns --to 335ns",
        "--from 800ns",
        "--focus ^in$",
        "--ignore solve",
        "--ranks 1",
    ],
)
def test_options_select_what_they_do_for_chrome(run, options):
    trace, chrome = Otf2Trace(run, *options.split()), Trace(run, *options.split())
    spans = [(s.rank, s.path, s.kind, s.start, s.end) for s in trace.spans if s.kind != "mark"]
    assert sorted(spans) == sorted((s.rank, s.path, s.kind, s.start, s.end) for s in chrome.spans)
    counters = {(rank, f"Memory in {space}"): c for (rank, space), c in chrome.counters.items()}
    assert trace.memory == counters and counters


def test_calls_that_a_crash_left_open_are_marked():
    timeline = Timeline(Rank())
    timeline.records([(BEGIN, timeline.node("solve", "region"), 100)])
    timeline.round(500).write()
    trace = Otf2Trace("run")
    assert [(s.start, s.end, s.attributes) for s in trace.spans] == [(100, 500, {"unfinished": 1})]
    assert "is incomplete" in trace.stderr


def test_a_real_run_has_the_totals_of_its_profile():
    steps = ["push solve", "repeat 40", "for axpy", "copy Host a Host b 512", "allreduce", "done"]
    steps += ["alloc Host x 4096 800", "reduce dot 20", "free Host x 4096 800", "pop"]
    play(*steps, mpi="openmpi", ranks=2, timeline=1, output="run")
    trace = Otf2Trace("run")
    for rank in range(2):
        times = defaultdict(list)
        for span in trace.spans:
            if span.rank == rank:
                times[span.path].append((span.end - span.start) / 1e9)
        profile = nodes(report("run", "--ranks", rank))
        assert times.keys() == profile.keys()
        for path, node in profile.items():
            assert len(times[path]) == node["calls"]["mean"]
            assert sum(times[path]) == pytest.approx(node["time_s"]["mean"], rel=0.01, abs=1e-6)
        assert [value for _, value in trace.memory[rank, "Memory in Host"]] == [800, 0]


def files_in(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_only_an_earlier_export_is_replaced(run):
    export_otf2(run, folder="trace/")
    assert {span.rank for span in Otf2Trace(run, "--ranks", "1").spans} == {1}
    assert not Path("trace/traces/1.evt").exists()
    Path("trace/notes.txt").write_text("mine")
    Path("other/traces").mkdir(parents=True)
    Path("other/traces.otf2").write_text("Score-P")
    before = files_in()
    for folder in ("trace", "other", "run", "."):
        assert "holds other files" in export_otf2(run, folder=folder, status=2).stderr
    assert "Not a directory" in export_otf2(run, folder="trace/notes.txt", status=2).stderr
    assert "no/such: cannot write" in export_otf2(run, folder="no/such", status=2).stderr
    assert "-o FOLDER" in kpreport("export", "--format", "otf2", run, status=2).stderr
    assert files_in() == before


def test_a_folder_that_exists_stays_the_same_folder(run):
    Path("trace/kpreport-draft/traces").mkdir(parents=True)  # as an interrupted export leaves it
    Path("trace").chmod(0o750)
    before = Path("trace").stat()
    export_otf2(Path(run).absolute(), folder=".", cwd="trace")
    after = Path("trace").stat()
    assert (after.st_ino, after.st_mode) == (before.st_ino, before.st_mode)
    assert sorted(os.listdir("trace")) == ["traces", "traces.def", "traces.otf2"]


def test_a_run_without_a_timeline_leaves_nothing():
    Rank().write("run")
    (line,) = export_otf2("run", status=2).stderr.splitlines()
    assert "KPMPI_TIMELINE=1" in line
    assert os.listdir() == ["run"]


def record_load(events, folder):
    command = [program("timeline_load"), "mixed", events]
    run_command(command, env=environment(timeline=1, output=folder))


def record_labels(count, folder):
    timeline = Timeline(Rank())
    for number in range(count):
        timeline.span(timeline.node(f"{number:01000}"), 2 * number, 2 * number + 1)
        if number % 100 == 0:
            timeline.round(2 * number + 1)
    timeline.finish(2 * count).write(folder)


@pytest.mark.parametrize(
    "record, count, limit",
    [(record_load, 1000, 2000), (record_load, 1_000_000, 100_000), (record_labels, 6000, 400_000)],
)
def test_a_failed_write_keeps_the_earlier_export(run, record, count, limit):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    export_otf2(run)
    before = files_in("trace")
    record(count, "long")
    result = export_otf2("long", status=2, preexec_fn=limit_files)
    assert "trace: cannot write: File is too large" in result.stderr
    assert files_in("trace") == before and sorted(os.listdir()) == ["long", "run", "trace"]
    assert len(os.listdir("trace")) == 3


@pytest.mark.skipif(SANITIZED, reason="the sanitizers keep freed memory")
def test_memory_does_not_grow_with_the_timeline(run):
    export_otf2(run)
    record_load(5_000_000, "long")
    command = [KPREPORT, "export", "--format", "otf2", "-o", "trace", "long"]
    peak_kib = int(run_command(["time", "-f", "%M", *command]).stderr.split()[-1])
    written = sum(path.stat().st_size for path in Path("trace").rglob("*.evt"))
    assert written > 60e6 and peak_kib * 1024 < 30e6
