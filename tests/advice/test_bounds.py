"""Where time in MPI is unsplit, the waiting is a lower bound, and every report says so."""

import json
import re
from pathlib import Path

import pytest
from harness import environment, kpreport, mpirun, nodes, program, report, run
from unsplit import write_run


@pytest.mark.parametrize(
    "unsplit_ms, saving, waiting",
    [(10, "saves up to", "waits"), (200, "may save more than", "waits at least")],
)
def test_a_cause_and_its_finding(unsplit_ms, saving, waiting):
    is_bound = unsplit_ms == 200
    write_run("run", unsplit_ms)
    (cause,) = report("run")["causes"]
    assert (cause["wait_s"], cause.get("is_bound", False)) == (0.1, is_bound)
    text = " ".join(kpreport("advise", "run").stdout.split())
    assert f"imbalance: fixing it {saving} 100 ms" in text
    assert f"The average rank {waiting} 100 ms" in text
    (finding,) = json.loads(kpreport("advise", "run", "--format=json").stdout)["findings"]
    assert finding.get("may_save_more", False) == is_bound


def test_a_filter_that_removes_the_calls_leaves_the_bound():
    write_run("run", 200, error_ms=30)
    for narrowing in ([], ["--ignore", "MPI_"], ["--focus", "work"], ["--ranks", "1"]):
        (cause,) = report("run", *narrowing)["causes"]
        assert (cause["wait_s"], cause["is_bound"]) == (0.07, True)
    assert "smaller causes" not in kpreport("waits", "run").stdout


def test_a_low_bound_does_not_make_a_late_rank_look_fixed():
    """Rank 0 has 25 ms more than the mean, which explains the bound but not the likely waiting."""
    write_run("run", 200, error_ms=70, work_ms=(450, 400))
    (cause,) = report("run")["causes"]
    assert (cause["wait_s"], cause["rank"]) == (0.03, None)


def test_the_line_of_an_mpi_call():
    """Without the late rank's file, the others cannot tell that they waited."""
    job = [program("waits-planted-openmpi"), "allreduce", "kernel", 1, 4, 50000]
    run([*mpirun("openmpi", 2), *job], env=environment(output="out"))
    (early,) = Path("out").glob("*/rank0.kpt")
    (line,) = nodes(report(early))["step/MPI_Allreduce"]["sites"]
    assert line["wait_is_bound"]
    assert re.search(r">= .* MPI_Allreduce", kpreport("functions", early).stdout)
