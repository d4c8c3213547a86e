"""What fails the gate, what does not, and which node is named."""

import json
from pathlib import Path

import pytest
from harness import report
from series import judge, listed, verdict, write_rules, write_run, write_side

APP = {"": 20, "solve/a:for": 400, "solve/b:for": 300, "solve/c:reduce": 200, "io/w:for": 80}
HALO = {**APP, "solve/halo/MPI_Allreduce:mpi": 30}


def without(program, *paths):
    return {path: value for path, value in program.items() if path not in paths}


def moved(program, old, new):
    return {path.replace(old, new): value for path, value in program.items()}


def many(prefix, count, ms):
    return {f"{prefix}{i}:for": ms for i in range(count)}


def cheap(**figures):
    return {"ms": 0.1, **figures}


SLOW_RANK = {"solve/a:for": [400, 400, 600, 400]}
WAITING = [230, 230, 30, 230]
COPY = "io/x -> y (Host->Host):copy"

# name: (base, new, the regressions in order)
CASES = {
    "identical": (APP, APP, []),
    "under the threshold": (APP, {**APP, "solve/a:for": 436}, []),
    "kernel, not its ancestors": (APP, {**APP, "solve/a:for": 800}, ["solve/a time"]),
    "two causes, costliest first": (
        APP,
        {**APP, "solve/a:for": 600, "io/w:for": 400},
        ["io/w time", "solve/a time"],
    ),
    "a gain elsewhere excuses nothing": (
        APP,
        {**APP, "solve/a:for": 200, "solve/b:for": 500},
        ["solve/b time"],
    ),
    "a region's own code": (APP, {**APP, "solve": 400}, ["solve time"]),
    "a kernel and its region's own code": (
        APP,
        {**APP, "solve": 900, "solve/a:for": 600},
        ["solve/a time", "solve time"],
    ),
    "outside every region": (APP, {**APP, "": 400}, ["wall"]),
    "below the share": ({**APP, "x:for": 2}, {**APP, "x:for": 8}, []),
    "rising past the share": ({**APP, "x:for": 2}, {**APP, "x:for": 40}, ["x time"]),
    "many small ones in a region": (many("r/k", 200, 1), many("r/k", 200, 1.4), ["r time"]),
    "many small ones at the top": (many("k", 200, 1), many("k", 200, 1.4), ["wall"]),
    "half of many": (
        many("k", 10, 50),
        {**many("k", 10, 50), **many("k", 5, 65)},
        [f"k{i} time" for i in range(5)],
    ),
    "nested kernel": (
        {**APP, "o:for/i:for": 200},
        {**APP, "o:for/i:for": 400},
        ["o/i time"],
    ),
    "fence inside a kernel": (
        {**APP, "o:reduce/f:fence": 200},
        {**APP, "o:reduce/f:fence": 400},
        ["o time"],
    ),
    "other threads": (
        {**APP, "[other threads]/t:for": 5000},
        {**APP, "[other threads]/t:for": 8000},
        ["[other threads]/t time"],
    ),
    "moved to another thread": (APP, moved(APP, "io/", "[other threads]/"), []),
    "waiting for a slow rank": (
        HALO,
        {**HALO, **SLOW_RANK, "solve/halo/MPI_Allreduce:mpi": WAITING},
        ["solve/a time"],
    ),
    "waiting that is not timed as MPI": (
        {**APP, "solve/halo": 30},
        {**APP, **SLOW_RANK, "solve/halo": WAITING},
        ["solve/a time"],
    ),
    "waiting because others got faster": (
        HALO,
        {**HALO, "solve/a:for": [200, 200, 400, 200], "solve/halo/MPI_Allreduce:mpi": WAITING},
        [],
    ),
    "a barrier takes over the waiting": (
        {**HALO, **SLOW_RANK, "solve/halo/MPI_Allreduce:mpi": WAITING},
        {**HALO, **SLOW_RANK, "solve/MPI_Barrier:mpi": [200, 200, 0, 200]},
        [],
    ),
    "slower communication": (
        HALO,
        {**HALO, "solve/halo/MPI_Allreduce:mpi": 200},
        ["solve/halo/MPI_Allreduce time"],
    ),
    "a new costly MPI call": (HALO, {**HALO, "io/MPI_Bcast:mpi": 80}, ["io/MPI_Bcast time"]),
    "MPI timed on one side only": ({**APP, "solve/halo": 30}, HALO, []),
    "polling": (
        {**APP, "MPI_Test:mpi": {"ms": 20, "calls": 1000}},
        {**APP, "MPI_Test:mpi": {"ms": 50, "calls": 9000}},
        [],
    ),
    "renamed kernel": (APP, moved(APP, "a:", "z:"), []),
    "renamed region": (APP, moved(APP, "solve", "step"), []),
    "new region around old kernels": (APP, moved(APP, "solve/", "solve/inner/"), []),
    "new region around old code": ({**APP, "solve": 300}, {**APP, "solve/prepare": 300}, []),
    "region taken away": ({**APP, "solve/prepare": 300}, {**APP, "solve": 300}, []),
    "serial code becomes a kernel": ({**APP, "io": 300}, {**APP, "io/pack:for": 280}, []),
    "kernel moved between regions": (APP, moved(APP, "solve/a", "io/a"), []),
    "half of the calls moved": (
        {**APP, "io/a:for": 400},
        {**APP, "solve/a:for": {"ms": 200, "calls": 5}, "io/a:for": {"ms": 600, "calls": 15}},
        [],
    ),
    "renamed to a known label": (
        APP,
        {**without(APP, "solve/b:for"), "solve/a:for": {"ms": 700, "calls": 20}},
        [],
    ),
    "split": (APP, {**APP, "solve/a:for": 150, "solve/a2:for": 250}, []),
    "fused": (APP, {**without(APP, "solve/a:for", "solve/b:for"), "solve/ab:for": 690}, []),
    "step numbers": ({**APP, **many("s", 20, 30)}, {**APP, **many("s10", 20, 30)}, []),
    "renamed and slower": (
        APP,
        {**without(APP, "solve/a:for"), "solve/z:for": 600},
        ["solve/z time"],
    ),
    "two renamed, one of them slower": (
        {"r/flux:for": 200, "r/update:for": 100, "x:for": 9},
        {"r/fluxes:for": 200, "r/advance:for": 160, "x:for": 9},
        ["r/advance time"],
    ),
    "shifted lines": (
        {"a.cpp#10#Flux:for": 200, "a.cpp#40#Update:for": 100},
        {"a.cpp#12#Flux:for": 200, "a.cpp#43#Update:for": 200},
        ["a.cpp#43#Update time"],
    ),
    "shifted onto each other's lines": (
        {f"r.hpp(7)/a.cpp({line}):for": ms for line, ms in ((90, 100), (95, 400), (100, 50))},
        {f"r.hpp(9)/a.cpp({line}):for": ms for line, ms in ((95, 100), (100, 400), (105, 90))},
        ["r.hpp(9)/a.cpp(105) time"],
    ),
    "shifted by a kernel that was added above": (
        {"a.cpp@10:for": 500, "a.cpp@20:for": 100},
        {"a.cpp@5:for": 1, "a.cpp@20:for": 500, "a.cpp@30:for": 150},
        ["a.cpp@30 time"],
    ),
    "shifted onto the line of a kernel that was removed": (
        {"a.cpp@10:for": 1, "a.cpp@20:for": 500, "a.cpp@30:for": 100},
        {"a.cpp@10:for": 500, "a.cpp@20:for": 150},
        ["a.cpp@20 time"],
    ),
    "two functions change places": (
        {"a.cpp@10:for": 500, "a.cpp@50:for": 100},
        {"a.cpp@12:for": 100, "a.cpp@60:for": 500},
        [],
    ),
    "shifted, and all twice as slow": (
        {"a.cpp@10:for": 100, "a.cpp@20:for": 200},
        {"a.cpp@11:for": 200, "a.cpp@21:for": 400},
        ["a.cpp@21 time", "a.cpp@11 time"],
    ),
    "one slower and one faster on the same lines": (
        {"a.cpp@10:for": 500, "a.cpp@50:for": 100},
        {"a.cpp@10:for": 100, "a.cpp@50:for": 500},
        ["a.cpp@50 time"],
    ),
    "a lambda is inserted": (
        {"f{lambda(int)#1}:for": 500, "f{lambda(int)#2}:for": 100},
        {"f{lambda(int)#1}:for": 1, "f{lambda(int)#2}:for": 500, "f{lambda(int)#3}:for": 100},
        [],
    ),
    "fused into a kernel that keeps its name": (
        {"r/a:for": 200, "r/b:for": 100, "x:for": 50},
        {"r/a:for": 280, "x:for": 50},
        [],
    ),
    "fused, and slower than the two": (
        {"r/a:for": 200, "r/b:for": 100, "x:for": 50},
        {"r/a:for": 400, "x:for": 50},
        ["r/a time"],
    ),
    "a shorter run does not excuse slower calls": (
        {"a:for": 1000, "b:for": {"ms": 100, "calls": 100}},
        {"a:for": 300, "b:for": {"ms": 500, "calls": 112}},
        ["b time"],
    ),
    "a size that both sides have is no line": (
        {"gemm<16>:for": 100, "gemm<32>:for": 400},
        {"gemm<32>:for": 400, "gemm<64>:for": 100},
        [],
    ),
    "wrapped and slower": (
        APP,
        {**moved(APP, "solve/", "solve/in/"), "solve/in/c:reduce": 300},
        ["solve/in/c time"],
    ),
    "small ones wrapped and slower": (many("r/k", 200, 1), many("r/w/k", 200, 1.4), ["r time"]),
    "new costly kernel": (APP, {**APP, "solve/new:for": 50}, ["solve/new time"]),
    "new costly kernel in a new region": (APP, {**APP, "r/new:for": 300}, ["r/new time"]),
    "new costly kernel beside a renamed one": (
        APP,
        {**moved(APP, "a:", "z:"), "solve/new:for": 30},
        ["solve/new time"],
    ),
    "new costly region": (APP, {**APP, "solve/log": 200}, ["solve/log time"]),
    "new cheap kernel": ({"a:for": 500}, {"a:for": 500, "tiny:for": 1}, []),
    "removed kernel": (APP, without(APP, "solve/b:for"), []),
    "doubled cheap kernel": (
        {**APP, "x:for": cheap(calls=3)},
        {**APP, "x:for": cheap(calls=6)},
        [],
    ),
    "a flood of cheap fences": (APP, {**APP, "f:fence": cheap(calls=5000)}, []),
    "the same work in more calls": (APP, {**APP, "solve/a:for": {"ms": 400, "calls": 40}}, []),
    "doubled kernel, time and calls as one": (
        APP,
        {**APP, "solve/a:for": {"ms": 800, "calls": 20}},
        ["solve/a time"],
    ),
    "more calls that cost less than the threshold": (
        APP,
        {**APP, "solve/a:for": {"ms": 430, "calls": 20}},
        ["solve/a calls"],
    ),
    "a loop that turns more often": (
        APP,
        {**APP, **{k: {"ms": 1.5 * APP[k], "calls": 15} for k in APP if "solve" in k}},
        ["solve/a time"],
    ),
    "doubled copy, not its fences": (
        {**APP, COPY: {"ms": 300, "calls": 5}, f"{COPY}/f:fence": cheap(calls=10)},
        {**APP, COPY: {"ms": 320, "calls": 10}, f"{COPY}/f:fence": cheap(calls=20)},
        ["io/x -> y (Host->Host) calls"],
    ),
    "a few more bytes in a long wait": (
        {**APP, "MPI_Allgather:mpi": {"ms": 300, "bytes": 12}},
        {**APP, "MPI_Allgather:mpi": {"ms": 320, "bytes": 20}},
        [],
    ),
    "many more bytes": (
        {**APP, COPY: {"ms": 300, "bytes": 10**9}},
        {**APP, COPY: {"ms": 320, "bytes": 15 * 10**8}},
        ["io/x -> y (Host->Host) bytes"],
    ),
    "a few more allocations": (
        {**APP, "solve": {"allocs": 5}},
        {**APP, "solve": {"allocs": 9}},
        [],
    ),
    "doubled allocations": (
        {**APP, "solve": {"allocs": 5000}},
        {**APP, "solve": {"allocs": 10000}},
        ["solve allocs"],
    ),
    "first allocations": (APP, {**APP, "solve": {"allocs": 10000}}, ["solve allocs"]),
    "new kernels in one region": (APP, {**APP, "r/x:for": 200, "r/y:for": 100}, ["r/x time"]),
    "new work that pays for itself": (
        APP,
        {**APP, "solve/a:for": 50, "io/sort:for": 40, "io": {"allocs": 10000}},
        [],
    ),
    "a shorter run excuses no slower kernel": (
        APP,
        {**APP, "solve/a:for": 50, "io/w:for": 120},
        ["io/w time"],
    ),
    "allocation hoisted": (
        {**APP, "solve": {"allocs": 500}, "io": {"allocs": 1}},
        {**APP, "io": {"allocs": 2}},
        [],
    ),
    "new region around allocations": (
        {**APP, "solve": {"allocs": 5000}},
        {**APP, "solve/setup": {"allocs": 5000}},
        [],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_one_run_a_side(name):
    base, new, expected = CASES[name]
    assert listed(judge(base, new, ranks=1 + 3 * ("waiting" in name))) == expected


@pytest.mark.parametrize("name", [name for name in CASES if "new" in name or "renamed" in name])
def test_noise_changes_no_verdict(name):
    base, new, expected = CASES[name]
    assert listed(judge(base, new, runs=3, noise=0.02)) == expected


@pytest.mark.parametrize(
    "times, rank", [([400, 400, 520, 400], 2), ([400, 520, 520, 400], None), (520, None)]
)
def test_the_rank_is_named_where_only_one_slowed(times, rank):
    (change,) = judge(APP, {**APP, "solve/a:for": times}, ranks=4)["changes"]
    assert change.get("rank") == rank
    assert (change["base"], change["new"], change["change_pct"]) == (0.4, 0.52, 30)
    assert (change["kind"], change["lost_s"]) == ("for", 0.12)


def test_moves_and_gains_are_listed():
    result = judge(APP, {**moved(APP, "a:", "z:"), "solve/b:for": 100})
    assert listed(result, "improved") == ["solve/b time"]
    added, removed = result["changes"][1:]
    assert (added["status"], added["moved_from"]) == ("added", ["solve", "a"])
    assert (removed["status"], removed["moved_to"]) == ("removed", ["solve", "z"])


def test_gpu_time_is_the_cause_of_the_fence_that_waits():
    def program(gpu):
        return {"": 50, "step/k:for": {"ms": 0.005, "gpu": gpu}, "step/sync:fence": gpu}

    assert listed(judge(program(500), program(700), timing="device")) == ["step/k gpu"]


def test_a_reduction_waits_longer_for_the_device_when_the_host_is_faster():
    def program(host):
        return {"k:for": {"gpu": 900}, "host": host, "sum:reduce": {"ms": 950 - host, "gpu": 50}}

    assert not listed(judge(program(500), program(100), timing="device"))


def test_a_new_gpu_kernel_is_costly_however_cheap_its_launch():
    base = {"step/k:for": {"ms": 0.01, "gpu": 500}, "step/sync:fence": 500}
    new = {**base, "step/n:for": {"ms": 0.01, "gpu": 200}, "step/sync:fence": 700}
    assert listed(judge(base, new, timing="device")) == ["step/n gpu"]


@pytest.mark.parametrize(
    "peaks, expected",
    [
        ({"Host": 1050}, []),
        ({"Host": 1200}, ["Host peak_bytes"]),
        ({"Cuda": 1000}, []),
        ({"Host": 1000, "Cuda": 1000}, ["Cuda peak_bytes"]),
    ],
)
def test_peak_memory(peaks, expected):
    base = write_side("a", APP, peaks={"Host": 1000 << 20})
    new = write_side("b", APP, peaks={space: size << 20 for space, size in peaks.items()})
    assert listed(verdict(base, new)) == expected


def test_what_does_not_fail_is_a_note_that_says_why():
    base = write_side("base", {**APP, "x:for": cheap(calls=3)}, peaks={"Host": 1000})
    slower = {"solve/a:for": {"ms": 800, "calls": 20}, "x:for": cheap(calls=9)}
    result = verdict(base, write_side("new", {**APP, **slower}, peaks={"Host": 2000}))
    notes = [change for change in result["changes"] if change["status"] == "note"]
    assert sorted((c["path"][-1], c["metric"], c["excuse"], c.get("part_of")) for c in notes) == [
        ("Host", "peak_bytes", "too-small", None),
        ("a", "calls", "related", ["solve", "a"]),
        ("x", "calls", "too-small", None),
    ]


@pytest.mark.parametrize(
    "rule, change, expected",
    [
        ({"metric": "calls"}, {"x:for": {"ms": 2, "calls": 4}}, "x calls"),
        ({"metric": "calls"}, {"new:fence": cheap(calls=1)}, "new calls"),
        ({"metric": "calls"}, {"solve/a:for": 50, "new:for": cheap(calls=1)}, "new calls"),
        ({"metric": "allocs", "path": "solve"}, {"solve": {"allocs": 1}}, "solve allocs"),
        ({"metric": "bytes"}, {"y:copy": cheap(bytes=8)}, "y bytes"),
        ({"metric": "time", "path": "x"}, {"x:for": {"ms": 6, "calls": 3}}, "x time"),
        ({"metric": "time", "path": "log*"}, {"logging:for": 1}, "logging time"),
    ],
)
def test_an_explicit_rule_is_exact(rule, change, expected):
    base = {**APP, "x:for": {"ms": 2, "calls": 3}, "c:copy": cheap(bytes=10**6)}
    assert not listed(judge(base, {**base, **change}))
    rules = write_rules(rules=[{**rule, "threshold_pct": 0}])
    assert listed(verdict("base", "new", rules)) == [expected]


def times(*values):
    return [{**APP, "solve/a:for": value} for value in values]


def test_a_stalled_run_neither_fails_nor_hides():
    calm = write_side("calm", times(400, 404, 397))
    stalled = write_side("stalled", times(401, 1200, 398))
    assert not verdict(calm, stalled)["changes"]
    assert listed(verdict(stalled, write_side("slow", times(520, 523, 517)))) == ["solve/a time"]


def test_a_noisy_node_says_how_many_runs_would_settle_it():
    result = judge(times(300, 400, 520, 350, 460), times(340, 480, 600, 400, 530))
    assert (listed(result), listed(result, "noisy")) == ([], ["solve/a time"])
    # A deviation of 22% and a change of 15% take about (2 * 0.22 / 0.14) ** 2 * 8 runs.
    assert 40 < result["changes"][0]["runs_needed"] < 120


@pytest.mark.parametrize(
    "counts, status", [((130, 85, 125), "noisy"), ((400, 410, 390), "regressed")]
)
def test_counts_that_vary_are_judged_like_times(counts, status):
    def programs(values):
        return [{**APP, "x:for": cheap(calls=value)} for value in values]

    result = judge(
        programs((100, 80, 120, 90, 110)),
        programs(counts),
        write_rules(rules=[{"metric": "calls", "threshold_pct": 10}]),
    )
    assert [(change["metric"], change["status"]) for change in result["changes"]] == [
        ("calls", status)
    ]


def test_labels_from_two_build_folders_are_matched():
    def built_in(folder, ms):
        write_run(folder, {"a:for": 900, "b:for": ms})
        parsed = report(folder)
        for node in parsed["nodes"]:
            node["path"] = [f"/{folder}/src/{label}.cpp:10" for label in node["path"]]
        Path(f"{folder}.json").write_text(json.dumps(parsed))
        return f"{folder}.json"

    assert listed(verdict(built_in("base", 100), built_in("work", 180))) == [
        "/work/src/b.cpp:10 time"
    ]


def test_a_rule_that_only_loosens_fails_nothing():
    rules = write_rules(rules=[{"path": "solve", "threshold_pct": 50}])
    assert not listed(judge(APP, {**APP, "solve/tiny:for": cheap(calls=1)}, rules))


def test_a_budget_that_cannot_be_checked_is_noted():
    result = judge(APP, APP, write_rules(rules=[{"metric": "gpu", "budget": 1}]))
    assert any("record no GPU time" in note for note in result["notes"])
