"""A program that goes on working after the tool has been finalized."""

import signal

import pytest
from harness import kpreport, nodes, play, report, warnings


def unfinished(parsed):
    return {rank["rank"]: rank["reason"] for rank in parsed["run"]["unfinished"]}


@pytest.mark.parametrize("work", ["for late", "push late", "copy H a D b 9"])
@pytest.mark.parametrize("how", ["finalize", "call kpmpi_finalize"])
def test_the_files_and_the_reports_say_so(how, work):
    out = play("init", "for early", how, work, work, summary="none")
    assert out.stderr.count("\n") == 1 and "after the tool was finalized" in out.stderr
    parsed = report()
    assert list(nodes(parsed)) == ["early"] and "work-after-finalize" in warnings(parsed)
    assert unfinished(parsed) == {0: "finalized-early"}
    assert "finalized" in kpreport("top-down").stdout


def test_the_mark_outlasts_a_kill():
    play("init", "for early", "finalize", "for late", "kill 9", status=-signal.SIGKILL)
    assert "work-after-finalize" in warnings(report())


@pytest.mark.parametrize("files", ["all", "merged"])
@pytest.mark.parametrize("steps", [["late", "mpi-finalize"], ["mpi-finalize", "late"]])
def test_one_rank_of_a_job_is_marked_before_or_after_the_reduction(steps, files):
    steps = [step.replace("late", "rank 1 for late") for step in steps]
    play("mpi-init", "init", "for early", "finalize", *steps, mpi="mpich", ranks=2, files=files)
    parsed = report()
    assert unfinished(parsed) == {1: "finalized-early"}
    assert "finalized" in kpreport("top-down").stdout


def test_what_kokkos_does_as_it_ends_is_no_work():
    steps = ["alloc Host V 16 8", "finalize", "fence last", "free Host V 16 8", "pop"]
    assert play("init", *steps, summary="none").stderr == ""
    assert report()["warnings"] == [] and report()["run"]["complete"]


@pytest.mark.parametrize("ending", [["finalize"], []])
def test_the_run_lasts_while_a_second_copy_of_kokkos_works(ending):
    play("init", "init", "for first", "finalize", "for second", *ending)
    parsed = report()
    assert set(nodes(parsed)) == {"first", "second"}
    assert parsed["run"]["complete"] and parsed["warnings"] == []
