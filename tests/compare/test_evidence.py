"""What the gate makes of the distribution of calls and of the core's speed."""

import pytest
from harness import kpreport
from series import listed, verdict, write_run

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
