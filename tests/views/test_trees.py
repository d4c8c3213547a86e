"""top-down and bottom-up: figures, thresholds, filters, and what they say beside the table."""

import random
from collections import defaultdict

import pytest
from harness import kpreport, nodes, report
from kpt import MS, TIMINGS, US, Rank, S
from view_fixtures import MPI_NOT_TIMED, by, gpu, merged, seconds, solver, table, view, write


def tops(rows):
    return [row for row in rows if not row["name, then callers"].startswith(" ")]


def test_top_down_has_the_figures_of_known_times():
    rows = by(table(view("top-down", solver())), "name")
    assert rows["    spmv"] == {
        "time": "150 ms",
        "wall%": "15.0%",
        "imbal": "100.0%",
        "slowest": "3",
        "calls": "100",
        "kind": "for",
        "name": "    spmv",
    }
    step = rows["  step"]
    # Of 700 ms: 150 + 65 + 0.1 in kernels, 175 in MPI; 400 kernels.
    assert [step[key] for key in ("kernels", "mpi", "other", "self", "kernels/s", "peak")] == [
        "30.7%",
        "25.0%",
        "44.3%",
        "44.3%",
        "571",
        "128 MiB",
    ]


def test_the_threshold_is_judged_on_the_slowest_rank_and_says_what_it_hid():
    ranks = [Rank(number, size=8) for number in range(8)]
    for rank in ranks:
        rank.node("even", time=900 * US)
    ranks[5].node("one rank", time=1100 * US)
    text = view("top-down", write(ranks))
    assert by(table(text), "name")["one rank"]["imbal"] == "700.0%"
    assert "even" not in by(table(text), "name")
    assert "Hidden: 1 row under 0.1% of wall time on every rank, 900 us (0.1%) in all" in text
    assert "even" in by(table(view("top-down", "run", "--threshold", "0")), "name")
    assert "one rank" in view("bottom-up", "run") and "one rank" in view("kernels", "run")


def test_depth_ranks_and_bad_options():
    text = view("top-down", solver(), "--depth", "1", "--ranks", "0,2-3")
    assert [row["name"] for row in table(text)] == ["[whole run]", "solve", "setup"]
    assert "3 of 4 ranks" in text and "deeper than --depth 1" in text and "INCOMPLETE" not in text
    for option in (["--depth", "0"], ["--threshold", "-1"], ["--focus", "("], ["--ranks", "x"]):
        assert option[0] in kpreport("top-down", "run", *option, status=2).stderr
    assert "rank files" in kpreport("top-down", merged("run"), "--ranks", "0", status=2).stderr


def test_bottom_up_self_times_add_up_to_wall_time():
    solver()
    for selection in (["run"], ["run", "--ranks", "3"], [merged("run")]):
        rows = tops(table(view("bottom-up", *selection)))
        assert sum(seconds(row["self"]) for row in rows) == pytest.approx(1, abs=0.001)


def random_run(seed):
    """Three ranks with different trees over few labels, and each rank's self time by path."""
    chance = random.Random(seed)
    ranks, selves = [], []
    for number in range(3):
        own = {(): 1}
        while len(own) < 25:
            own[(*chance.choice(list(own)), chance.choice("abcd"))] = chance.randint(1, 9)
        inclusive = {path: sum(t for p, t in own.items() if p[: len(path)] == path) for path in own}
        rank = Rank(number, size=3, wall=inclusive[()] * 3 * MS)
        rows = {(): 0}
        for path in sorted(own)[1:]:
            rows[path] = rank.node(path[-1], "region", rows[path[:-1]], inclusive[path] * 3 * MS)
        ranks.append(rank)
        selves.append({path: time * 3 for path, time in own.items() if path})
    return write(ranks), selves


def inverted(selves):
    times = defaultdict(lambda: [0] * len(selves))
    for rank, own in enumerate(selves):
        for path, time in own.items():
            for length in range(1, len(path) + 1):
                times[path[::-1][:length]][rank] += time
    return times


def by_inverted_path(text):
    """Without the rows in brackets, which stand for no label."""
    found, path = {}, ()
    for row in table(text):
        name = row["name, then callers"]
        path = (*path[: (len(name) - len(name.lstrip())) // 2], name.strip())
        if "[" not in name:
            found[path] = row
    return found


@pytest.mark.parametrize("seed", range(4))
def test_inversion_and_filters_come_before_statistics(seed):
    folder, selves = random_run(seed)
    wall = sum(sum(own.values()) + 3 for own in selves) / 3
    cases = [
        ([], lambda path: True),
        (["--ignore", "b"], lambda path: "b" not in path),
        (["--focus", "c", "--ignore", "d"], lambda path: "c" in path and "d" not in path),
    ]
    for options, kept in cases:
        expected = inverted([{p: t for p, t in own.items() if kept(p)} for own in selves])
        expected = {path: t for path, t in expected.items() if max(t) >= 0.0501 * wall}
        options = ["--threshold", "5.01", *options]
        exact = by_inverted_path(view("bottom-up", folder, *options))
        means = by_inverted_path(view("bottom-up", merged(folder), *options))
        assert set(exact) == set(expected)
        for path, times in expected.items():
            mean = sum(times) / 3
            imbalance = (max(times) / mean - 1) * 100
            assert seconds(exact[path]["self"]) == pytest.approx(mean / 1000)
            assert float(exact[path]["imbal"][:-1]) == pytest.approx(imbalance, abs=0.051)
            assert exact[path].get("slowest") == (
                str(times.index(max(times))) if imbalance else None
            )
            assert means[path]["self"] == exact[path]["self"]
            assert means[path]["imbal"] in ("-", exact[path]["imbal"])


def test_a_filter_recomputes_ancestors_and_leaves_inexact_figures_out():
    solver()
    exact = report("run", "--focus", "spmv|dot", "--ignore", "setup")
    assert list(nodes(exact)) == ["solve", "solve/step", "solve/step/spmv", "solve/step/dot"]
    solve = nodes(exact)["solve"]
    assert (solve["time_s"]["mean"], solve["time_s"]["max"]) == (0.215, 0.38)
    assert solve["self_s"]["max"] == 0 and exact["run"]["wall_s"]["mean"] == 1
    assert [rank["kernel_s"] for rank in exact["ranks"]] == [0.15, 0.16, 0.17, 0.38]
    assert sum(entry["bytes"] for entry in exact["memory"][0]["at_peak"]) == 128 << 20
    rough = report(merged("run"), "--focus", "spmv|dot", "--ignore", "setup")
    time = nodes(rough)["solve"]["time_s"]
    assert (time["mean"], time["max"], rough["ranks"][0]["kernel_s"]) == (0.215, None, None)
    assert nodes(rough)["solve/step/spmv"] == nodes(exact)["solve/step/spmv"]
    assert "no label is left" in kpreport("top-down", "run", "--focus", "nothing").stderr


def test_a_kernel_that_is_quick_to_launch_is_ranked_by_its_gpu_time():
    gpu()
    push = by(table(view("top-down", "run", "--threshold", "30")), "name")["  push"]
    assert (push["time"], push["gpu"], push["gpu%"]) == ("5.00 us", "60.0 ms", "60.0%")
    assert (push["imbal"], push["slowest"]) == ("16.7%", "1")
    assert table(view("bottom-up", "run"))[0]["name, then callers"] == "push"
    kernels = table(view("kernels", "run"), "Kernels")
    assert [row["name"] for row in kernels] == ["push", "gemm", "h -> d (Host->Cuda)", "norm"]
    assert [row["path"] for row in table(view("imbalance", "run"), "Causes")] == ["step/push"]


def test_other_threads_are_outside_the_total():
    rank = Rank()
    rank.node("work", time=600 * MS)
    rank.node("work", parent=rank.node("[other threads]", "region", time=2 * S), time=2 * S)
    rows = table(view("top-down", write([rank])))
    assert [(row["name"], row["wall%"]) for row in rows] == [
        ("[whole run]", "100.0%"),
        ("work", "60.0%"),
        ("[other threads]", "(200.0%)"),
        ("  work", "(200.0%)"),
    ]
    assert rows[0]["kernels"] == "60.0%"
    totals = [row["wall%"] for row in tops(table(view("bottom-up", "run")))]
    assert totals == ["60.0%", "40.0%", "(200.0%)"]


def test_untimed_mpi_is_not_shown_as_zero():
    ranks = [Rank(number, size=2) for number in range(2)]
    for rank in ranks:
        rank.run["flags"] = MPI_NOT_TIMED
        rank.node("halo", "region", time=(100 + 600 * rank.rank) * MS)
        rank.node("work", time=(700 - 500 * rank.rank) * MS)
    text = view("top-down", write(ranks))
    assert "MPI calls were not timed" in text and "in MPI" not in text
    assert "mpi" not in table(text)[0]
    assert [row["mpi"] for row in table(view("ranks", "run"))] == ["-", "-"]
    text = view("imbalance", "run")
    assert [row["path"] for row in table(text, "Causes")] == ["work"]
    assert table(text, "Self time of regions")[0]["path"] == "halo"


@pytest.mark.parametrize("command", ["top-down", "bottom-up", "kernels"])
def test_launch_only_times_and_the_tools_own_time_are_marked(command):
    rank = Rank(wall=190 * MS)
    rank.run.update(timing=TIMINGS.index("launch-only"), call_cost=40_000, call_inside=20_000)
    rank.node("launched", time=100 * MS, flags=2)
    rank.node("short", time=10 * MS, calls=100_000)
    rank.node("longer", time=50 * MS, calls=100_000)
    lines = view(command, write([rank])).splitlines()
    marks = {line.split()[-1]: {"*", "~"} & set(line.split()) for line in lines if " for " in line}
    assert (marks["launched"], marks["short"], marks["longer"]) == ({"*"}, {"~"}, set())
    assert any(line.startswith("* This is only the time to launch") for line in lines)
    assert (
        "40 ns for each recorded call" in lines[-1]
        and "The worst case is 20.0% of short." in lines[-1]
    )


@pytest.mark.parametrize("command", ["top-down", "bottom-up"])
def test_new_paths_and_allocations_count_as_the_tools_own_time(command):
    ranks = [Rank(number, 2, wall=190 * MS) for number in range(2)]
    for rank in ranks:
        rank.run.update(call_cost=40_000, call_inside=20_000, alloc_cost=100_000)
        rank.node("fresh", "region", time=10 * MS, tool_other=rank.rank * 6 * MS)
        rank.node("settled", "region", time=100 * MS, tool_other=3 * MS)
        rank.alloc("v", node=rank.node("churn", "region", time=10 * MS), count=20_000)
        rank.alloc("v", node=rank.node("calm", "region", time=30 * MS), count=10_000)
    lines = view(command, write(ranks)).splitlines()
    assert {line.split()[-1] for line in lines if " ~ " in line} == {"fresh", "churn"}
    assert "The worst case is 30.0% of fresh." in lines[-1]


@pytest.mark.parametrize(
    "time, overhead, marked",
    [(100, 11, True), (100, 9, False), (300, 14, False), (4, 1.9, False), (4, 2.1, True)],
)
def test_overhead_is_marked_only_where_it_changes_a_reading(time, overhead, marked):
    """It must be 5% of the row and 1% of the run's second, or half of the row."""
    rank = Rank()
    rank.node("work", time=time * MS, tool_other=int(overhead * MS))
    assert ("~" in view("kernels", write([rank]))) == marked


def test_the_tools_start_up_is_a_share_of_the_time_that_is_shown():
    rank = Rank(wall=100 * MS)
    rank.rows["nodes"][0][3]["tool_other"] = 10 * MS
    rank.node("work", time=75 * MS)
    run = write([rank])
    assert view("top-down", run).endswith("The worst case is 10.0% of the run.\n")
    assert view("bottom-up", run).endswith("The worst case is 40.0% of [outside any region].\n")


def test_the_tools_time_leaves_with_the_time_that_a_filter_takes():
    rank = Rank(wall=100 * MS)
    rank.run.update(alloc_cost=50_000)
    outer = rank.node("outer", "region", time=60 * MS, tool_other=10 * MS)
    rank.alloc("v", node=outer, count=200_000)
    rank.node("work", parent=outer, time=20 * MS)
    run = write([rank])
    assert "The worst case is 33.3% of outer." in view("top-down", run)
    assert "~" not in view("top-down", run, "--focus", "work")


def test_what_ignore_removes_leaves_the_cost_of_recording_it():
    rank = Rank(wall=100 * MS)
    rank.run.update(call_cost=40_000, call_inside=10_000)
    outer = rank.node("outer", "region", time=50 * MS)
    rank.node("tiny", parent=outer, time=10 * MS, calls=1_000_000)
    assert "The worst case is 75.0% of outer." in view(
        "top-down", write([rank]), "--ignore", "tiny"
    )


def test_a_cause_of_imbalance_that_is_the_tools_own_time_is_marked():
    ranks = [Rank(number, 2, wall=200 * MS) for number in range(2)]
    for rank in ranks:
        rank.run.update(flags=4, call_cost=40_000, call_inside=20_000)
        outer = rank.node("outer", "region", time=(1 + 100 * rank.rank) * MS)
        rank.node("tiny", parent=outer, time=40 * MS * rank.rank, calls=1 + 1_000_000 * rank.rank)
        rank.node("real", time=50 * MS * rank.rank)
    lines = view("imbalance", write(ranks)).splitlines()
    assert {line.split()[-1] for line in lines if " ~ " in line} == {"outer", "outer/tiny"}
    assert "The worst case is 50.0% of tiny." in lines[-1]
