"""Runs with known figures for the tests of the pages."""

import itertools

import pytest
from harness import kpreport
from kpt import MS, Rank, S

MIB = 1 << 20


def solver(rank, run, flux=None, renamed=False, **cells):
    """One of four ranks of 10 s. `flux` takes 2 s, but 4 s on rank 2, for which the rest wait."""
    flux = flux or (4 * S if rank == 2 else 2 * S)
    made = Rank(rank, size=4, wall=10 * S, run=run, host=f"node{rank // 2}", **cells)
    made.run.update(program="solver", flags=4)
    setup = made.node("setup", "region", time=1 * S)
    made.node("axpy", parent=setup, time=(100 + 100 * rank) * MS)
    made.node("smooth" if renamed else "filter", parent=setup, time=500 * MS)
    step = made.node("step", "region", time=8 * S, calls=10)
    made.node("flux", parent=step, time=flux, calls=10)
    made.node("MPI_Allreduce", "mpi", parent=step, time=4100 * MS - flux, calls=10, bytes=80)
    inner = made.node("inner", "region", parent=step, time=3800 * MS, calls=10)
    made.node("axpy", parent=inner, time=(3600 - 50 * rank) * MS, calls=2000)
    matrix = (48 + 16 * (rank == 1)) * MIB
    made.alloc("matrix", node=setup, size=matrix, at_peak=matrix, reached=matrix)
    made.alloc("work", node=inner, size=16 * MIB, at_peak=16 * MIB, reached=matrix + 16 * MIB)
    made.meta("commit", "abc123")
    return made


@pytest.fixture(scope="session")
def make_solver():
    return solver


@pytest.fixture(scope="session")
def solver_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("solver")
    for rank in range(4):
        solver(rank, "solver-1").write(folder)
    return folder


@pytest.fixture(scope="session")
def chromium():
    from browser import Browser

    browser = Browser()
    yield browser
    browser.driver.quit()


@pytest.fixture
def page(chromium):
    """The browser. The test fails if a page logs an error or asks for anything."""
    yield chromium
    assert chromium.complaints() == []


@pytest.fixture
def show(page):
    """Opens the page that kpreport writes for these arguments."""
    numbers = itertools.count()

    def run(*arguments):
        name = f"page{next(numbers)}.html"
        kpreport(*arguments, "-o", name)
        page.open(name)

    return run
