"""What the gate makes of the distribution of calls and of the core's speed."""

import pytest
from harness import kpreport
from series import QUANTILES, judge, listed, verdict, write_run, write_side

STALLS = (1.0, 2.4, 1.3, 3.0, 1.7)


def side(name, runs):
    """Each run is the kernel's usual milliseconds, its total over that, and the core's slowness."""
    for i, (usual, stalls, core) in enumerate(runs):
        kernel = {"ms": usual * core * stalls, "usual": usual * core, "calls": 100}
        other = {"ms": 500 * core, "usual": 500 * core, "calls": 100}
        write_run(f"{name}/{i}", {"k:for": kernel, "other:for": other}, noise=0.01, probe=core)
    return name


def judged(base, new):
    return verdict(side("base", base), side("new", new))


def test_fast_calls_show_what_stalls_hide_in_the_total():
    result = judged([(100, s, 1) for s in STALLS], [(130, s * 0.9 + 0.1, 1) for s in STALLS])
    assert listed(result) == ["k time"]
    assert result["changes"][0]["shown_by"]["change_pct"] == pytest.approx(30, abs=3)
    assert "call takes +" in kpreport("compare", "base", "new", status=1).stdout


def test_only_the_total_shows_a_slowdown_of_some_calls():
    result = judged([(100, 1, 1)] * 5, [(100, 1.4, 1)] * 5)
    assert listed(result) == ["k time"] and "shown_by" not in result["changes"][0]


def test_slower_fast_calls_do_not_fail_if_the_total_fell():
    assert not listed(judged([(100, 2, 1)] * 5, [(130, 1, 1)] * 5))


@pytest.mark.parametrize("runs", [1, 5])
@pytest.mark.parametrize("base_core, new_core", [(1, 1.9), (1.9, 1)])
def test_the_speed_of_the_core_is_no_regression(runs, base_core, new_core):
    assert not listed(judged([(100, 1, base_core)] * runs, [(100, 1, new_core)] * runs))


def test_a_probe_that_got_faster_makes_no_regression():
    base = [(100 / 1.9, 1, 1.9 * core) for core in (1, 1.2, 1.4, 1.1, 1.3)]
    assert "k time" not in listed(judged(base, [(100, 1, core) for core in (1, 1.2, 1.4, 1, 1.3)]))


def test_a_slowdown_shows_through_two_speeds():
    cores = [(1, 1.8, 1.8, 1, 1), (1.8, 1, 1.8, 1.8, 1.8)]
    result = judged([(100, 1, c) for c in cores[0]], [(125, 1, c) for c in cores[1]])
    assert listed(result) == ["k time"]


@pytest.mark.parametrize("usual, failed, settled", [(125, [], False), (300, ["k time"], True)])
def test_one_run_a_side_of_real_work_shows_only_a_large_change(usual, failed, settled):
    result = judged([(100, 1, 1)], [(usual, 1, 1)])
    assert (listed(result), result["settled"]) == (failed, settled)


def test_one_stalled_run_is_unsettled():
    result = judged([(100, 1, 1)] * 5, [(100, 2.5, 1)])
    assert (listed(result), result["settled"]) == ([], False)


def sides_of(base, new, runs=3):
    """Each side is a program and the facts of its runs."""
    return verdict(
        *(
            write_side(name, program, runs, noise=0.01, **facts)
            for name, (program, facts) in {"base": base, "new": new}.items()
        )
    )


def test_runs_that_agree_settle_even_a_short_region_with_one_call():
    side = {"setup": {"ms": 15, "calls": 1}, "k:for": 100}, {"probe": 1, "core_wait": 4}
    assert sides_of(side, side)["settled"]


def test_a_noisy_total_is_not_settled_by_steady_fast_calls():
    result = judged([(100, s, 1) for s in (1.3, 1, 1.6)], [(100, s, 1) for s in (1.2, 1.9, 1.4)])
    assert listed(result, "noisy") == ["k time"]


def test_calls_that_become_even_do_not_fail():
    base = [(350, stalls, 1) for stalls in (1.38, 1.43, 1.48)]
    assert not listed(judged(base, [(480, stalls, 1) for stalls in (1.02, 1.05, 1.08)]))


def test_steady_calls_on_a_slower_core_do_not_fail(monkeypatch):
    for name in QUANTILES:
        monkeypatch.setitem(QUANTILES, name, 1)
    base, new = ({"k:for": {"ms": ms, "usual": ms, "calls": 100}} for ms in (500, 650))
    assert not listed(sides_of((base, {"probe": 1}), (new, {"probe": 1.3})))


@pytest.mark.parametrize("core_wait, expected", [(0, ["MPI_Allreduce time"]), (300, [])])
def test_waiting_for_a_rank_that_had_no_core_does_not_fail(core_wait, expected):
    base = {"k:for": 300, "MPI_Allreduce:mpi": 5}, {"probe": 1}
    new = {"k:for": 300, "MPI_Allreduce:mpi": 300}, {"probe": 1, "core_wait": core_wait}
    result = sides_of(base, new, runs=9)
    assert listed(result) == expected and result["settled"] == bool(expected)


def test_waiting_fails_in_a_longer_run_although_a_kernel_got_faster():
    base = {"a:for": 200, "b:for": 300, "MPI_Allreduce:mpi": 5}
    assert listed(judge(base, {**base, "b:for": 100, "MPI_Allreduce:mpi": 305})) == [
        "MPI_Allreduce time"
    ]
