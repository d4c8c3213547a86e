"""No hook changes the state of the thread or the process that calls it (see caller_state.c)."""

import pytest
from harness import MPIS, environment, mpirun, nodes, program, report, run

EVERYTHING = {
    "timeline": "on",
    "log": "on",
    "nvtx": "on",
    "gpu": "on",
    "filter": ".",
    "summary": "sts",
    "chain": "/no/such/tool.so",
    "meta": "grid=4",
}


def check(command, **options):
    # A snapshot in the background would open a file while the descriptors are being compared.
    run(command, env=environment({"KOKKOS_PROFILE_EXPORT_JSON": "1"}, checkpoint=0, **options))


@pytest.mark.parametrize("options", [{}, EVERYTHING], ids=["defaults", "everything"])
@pytest.mark.parametrize("ending", ["finalize", "exit", "program"])
@pytest.mark.parametrize("mode", ["traps", "flags", "sse", "plain"])
def test_hooks_and_the_api(mode, ending, options):
    check([program("caller_state"), mode, ending], **options)
    assert "region/scan" in nodes(report())


@pytest.mark.parametrize(("mode", "ending"), [("traps", "finalize"), ("plain", "exit")])
@pytest.mark.parametrize("mpi", MPIS)
def test_mpi_calls_and_the_reduction(mpi, mode, ending):
    check([*mpirun(mpi, 2), program(f"caller_state-{mpi}"), mode, ending])
    parsed = report()
    assert "MPI_Barrier" in nodes(parsed) and parsed["run"]["ranks_present"] == 2
