"""The frames of libkpmpi_read from C, which also runs under the sanitizers."""

import pytest
from harness import ROOT, play, program, report, run
from sampled import simulation

INPUTS = ROOT / "tests/input"


def rows_of_frames(path):
    result = run([program("count_cells"), path])
    assert result.stderr == ""
    counts = [line.split() for line in result.stdout.splitlines()]
    assert all(int(known) >= int(rows) for _, rows, known in counts)
    return {name: int(rows) for name, rows, _ in counts}


def test_a_real_run_has_the_rows_of_its_report():
    step = ["push step", "rank 0 for late 5", "rank 0 send 1 7", "rank 1 receive", "pop"]
    play("repeat 20", *step, "done", mpi="openmpi", ranks=2, output="run")
    rows, expected = rows_of_frames("run"), report("run")
    for table in expected["schema"]["tables"]:
        assert rows[table["name"]] == len(expected[table["name"]])
    assert (rows["tree"], rows["by_rank"], rows["waits"], rows["peers"]) == (4, 5, 2, 1)


def test_functions():
    simulation().write("run")
    assert rows_of_frames("run")["functions"] == len(report("run")["functions"]) > 0


@pytest.mark.parametrize(
    "name",
    [
        "version-1/report.json",
        "version-1/described/merged.kpt",
        "kokkos-tools/space-time-stack/2024-02.log",
        "kokkos-tools/kernel-timer/2024-02.dat",
    ],
)
def test_older_input(name):
    rows = rows_of_frames(INPUTS / name)
    assert rows["tree"] == rows["by_rank"] == len(report(INPUTS / name)["nodes"]) > 0
