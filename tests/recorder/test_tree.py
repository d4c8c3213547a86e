"""What the recorder makes of well-formed hooks. A sleep gives a time's lower bound, and the clock
that the program reads around it gives the upper one, so no check depends on the machine's load."""

import statistics
from pathlib import Path

import pytest
from harness import LIBRARY, nodes, play, report, run, warnings

SLACK = 1e-4


def mean(node, key):
    return node[key]["mean"]


def test_every_kind_has_its_calls_and_time():
    kinds = ["for", "reduce", "scan", "single", "fence"]
    body = [step for kind in kinds for step in ("clock", f"{kind} K 10")]
    copy = ["clock", "copy Host a HBW b 4096 10", "clock"]
    out = play("push R", *body, *copy, "mark M", "mark M", "pop")
    clock = [float(line) for line in out.stdout.split()]
    parsed = report()
    by_kind = {node["kind"]: node for node in parsed["nodes"]}
    for i, kind in enumerate([*kinds, "copy"]):
        assert 0.010 - SLACK <= mean(by_kind[kind], "time_s") <= clock[i + 1] - clock[i] + SLACK
        assert mean(by_kind[kind], "calls") == 1
    assert by_kind["copy"]["path"] == ["R", "a -> b (Host->HBW)"]
    assert mean(by_kind["copy"], "bytes") == 4096
    assert (mean(by_kind["mark"], "calls"), mean(by_kind["mark"], "time_s")) == (2, 0)
    region = by_kind["region"]
    children = sum(mean(node, "time_s") for node in parsed["nodes"] if node is not region)
    assert mean(region, "self_s") == pytest.approx(mean(region, "time_s") - children, abs=1e-9)
    assert parsed["run"]["complete"] and parsed["run"]["timing"] == "host"
    assert parsed["warnings"] == []


def test_spread_of_single_calls():
    play("for K 5", "for K 40", "for once 3", "for three 2", "for three 9", "for three 30")
    found = nodes(report())
    call = found["K"]["call_s"]
    assert call["min"] >= 0.005 - SLACK and call["max"] >= 0.040 - SLACK
    assert call["min"] + call["max"] == pytest.approx(mean(found["K"], "time_s"), abs=3e-9)
    assert call["stddev"] == pytest.approx((call["max"] - call["min"]) / 2, abs=3e-9)
    assert found["once"]["call_s"]["stddev"] == 0
    call = found["three"]["call_s"]
    middle = mean(found["three"], "time_s") - call["min"] - call["max"]
    expected = statistics.pstdev([call["min"], middle, call["max"]])
    assert call["stddev"] == pytest.approx(expected, abs=5e-9)


def test_a_reused_buffer_and_a_changing_order_keep_labels_apart():
    play("repeat 50", "for a", "for b", "for a", "for c", "reduce a", "for ab", "done")
    calls = {(n["path"][0], n["kind"]): mean(n, "calls") for n in report()["nodes"]}
    assert calls == {
        ("a", "for"): 100,
        ("b", "for"): 50,
        ("c", "for"): 50,
        ("a", "reduce"): 50,
        ("ab", "for"): 50,
    }


def test_recursion_counts_once_per_label():
    play("push R", "push R", "for K 5", "pop", "for K 5", "pop")
    parsed = report()
    label = next(k for k in parsed["kernels"] if k["label"] == "R")
    assert mean(label, "time_s") == mean(nodes(parsed)["R"], "time_s")
    assert mean(label, "calls") == 2


def test_mangled_labels_are_demangled_and_typed_ones_are_not():
    labels = ["N6Solver5ApplyE", "7Functor/3Tag", "x", "i", "1D", "%-", "a%22%0a%ff"]
    play(*(f"for {label}" for label in labels), "for Solver::Apply")
    found = nodes(report())
    assert set(found) == {"Solver::Apply", "Functor/Tag", "x", "i", "1D", "", 'a"\n\\xff'}
    assert mean(found["Solver::Apply"], "calls") == 2


def test_sections_overlap_and_share_a_label():
    play(
        *("section A 0", "section B 1", "start 0", "sleep 10", "start 1", "stop 0", "sleep 20"),
        *("stop 1", "destroy 0", "repeat 1000", "section A 0", "start 0", "stop 0", "destroy 0"),
        "done",
    )
    parsed = report()
    sections = {section["label"]: section for section in parsed["sections"]}
    assert mean(sections["A"], "calls") == 1001 and mean(sections["A"], "time_s") >= 0.01 - SLACK
    assert mean(sections["B"], "calls") == 1 and mean(sections["B"], "time_s") >= 0.02 - SLACK
    assert warnings(parsed) == {}


def test_threads_hang_under_one_region_outside_the_wall_time():
    worker = ["thread", "repeat 2000", "push R", "for K", "pop", "done", "for slow 30", "done"]
    play("push main", "repeat 6", *worker, "done", "join", "pop")
    parsed = report()
    found = nodes(parsed)
    assert mean(found["[other threads]/R/K"], "calls") == 12000
    assert mean(found["[other threads]/slow"], "time_s") >= 6 * 0.03 - SLACK
    assert mean(found["[other threads]"], "self_s") == 0
    assert mean(found["main"], "self_s") == mean(found["main"], "time_s")
    assert parsed["ranks"][0]["kernel_s"] == 0


def test_filter_keeps_matches_what_is_beneath_them_and_the_way_there():
    play(
        *("push outer", "for skipped", "push solve", "for inner", "pop", "push other"),
        *("alloc Host V 16 100", "for N6Solver5ApplyE", "pop", "push gone", "alloc Host W 32 50"),
        *("pop", "pop"),
        filter="^solve$|::Apply",
    )
    parsed = report()
    assert set(nodes(parsed)) == {
        "outer",
        "outer/solve",
        "outer/solve/inner",
        "outer/other",
        "outer/other/Solver::Apply",
    }
    assert mean(parsed["memory"][0], "peak_bytes") == 150
    assert parsed["run"]["filter"] == "^solve$|::Apply"


@pytest.mark.parametrize(
    ("fence", "backend", "timing", "fences", "least_s"),
    [
        ("auto", 0, "host", 0, 0.02),
        ("auto", 1, "host", 0, 0),
        ("auto", 3, "sampled", 3, 0.01),
        ("auto", 7, "sampled", 3, 0.01),
        ("always", 3, "fenced", 2, 0.02),
        ("always", 0, "fenced", 2, 0.02),
        ("never", 3, "launch-only", 0, 0),
    ],
)
def test_fencing(fence, backend, timing, fences, least_s):
    out = play(f"backend {backend}", "for K 20", "fences", fence=fence, summary="none")
    parsed = report()
    assert out.stdout == f"fences {fences} global 0\n"
    assert parsed["run"]["timing"] == timing
    assert set(nodes(parsed)) - {"[kpmpi timing a kernel]"} == {"K"}
    assert out.stderr.count("with fences") == (fence == "auto" and fences > 0)
    assert mean(nodes(parsed)["K"], "gpu_s" if timing == "sampled" else "time_s") >= least_s - SLACK


def test_no_fence_inside_a_host_kernel():
    inner = ["backend 3", "for inner", "thread", "for worker", "done", "join"]
    out = play("begin for outer 0", *inner, "end for 0", "fences")
    assert out.stdout == "fences 0 global 0\n"


def test_only_hooks_and_the_api_are_exported():
    names = [
        line.split()[-1]
        for line in run(["nm", "-D", "--defined-only", LIBRARY]).stdout.splitlines()
    ]
    assert "kokkosp_begin_parallel_for" in names
    assert [name for name in names if not name.startswith(("kokkosp_", "kpmpi_"))] == []
    needed = run(["readelf", "-d", LIBRARY]).stdout
    assert not any(name in needed for name in ("libmpi", "libcu", "libunwind", "libstdc++"))


def test_rank_file_and_merged_file_give_one_report():
    play("push R", "alloc Host V 16 100", "for K 1", "pop")
    (folder,) = Path("kpmpi-out").iterdir()
    assert sorted(path.name for path in folder.iterdir()) == ["merged.kpt", "rank0.kpt"]
    assert report(folder / "merged.kpt") == report(folder / "rank0.kpt")


def test_the_tools_one_off_work_is_timed_where_it_falls():
    paths = ["push paths", "repeat 200", "for k{}", "done", "sleep 20", "pop"]
    views = ["push views", "repeat 200", "alloc Host v{} 1 0", "done", "sleep 20", "pop"]
    play(*paths, *views, "push idle", "sleep 20", "pop")
    parsed = report()
    found = nodes(parsed)
    for name in ("paths", "views"):
        assert 0 < found[name]["tool_other_s"] <= mean(found[name], "self_s") - 0.020 + SLACK
    assert "tool_other_s" not in found["idle"]
    run = parsed["run"]
    assert 0 < run["tool_other_s"] <= mean(run, "self_s")
    assert run["alloc_cost_s"] > 0 and run["call_cost_s"] > run["call_cost_inside_s"] > 0


def test_calls_that_the_filter_leaves_out_count_as_the_tools_time():
    dropped = ["repeat 100000", "push noise", "for k", "pop", "done"]
    play("push outer", *dropped, "for keep", "pop", filter="keep")
    parsed = report()
    assert set(nodes(parsed)) == {"outer", "outer/keep"}
    assert nodes(parsed)["outer"]["tool_other_s"] >= 0.99 * 200_000 * parsed["run"]["call_cost_s"]
