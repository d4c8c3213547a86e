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


def test_the_line_of_an_mpi_call():
    """Without the late rank's file, the others cannot tell that they waited."""
    job = [program("waits-planted-openmpi"), "allreduce", "kernel", 1, 4, 50000]
    run([*mpirun("openmpi", 2), *job], env=environment(output="out"))
    (early,) = Path("out").glob("*/rank0.kpt")
    (line,) = nodes(report(early))["step/MPI_Allreduce"]["sites"]
    assert line["wait_is_bound"]
    assert re.search(r">= .* MPI_Allreduce", kpreport("functions", early).stdout)
