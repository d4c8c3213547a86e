"""What the tests of real MPI jobs share."""

from pathlib import Path

import pytest
from harness import MPIS, SANITIZED, TEST_BIN, environment, mpirun, program, run

both = pytest.mark.parametrize("mpi", MPIS)


def launch(mpi, *commands, status=0, tool=True, env=None, **options):
    """One job with a rank for each command."""
    words = [*mpirun(mpi, 1), *commands[0]]
    for command in commands[1:]:
        words += [":", "-np", "1", *command]
    return run(words, env=environment(env, tool=tool, **options), status=status)


def preloading(name, *settings):
    """The words that start a command with one of the tests' libraries preloaded."""
    order = ["ASAN_OPTIONS=verify_asan_link_order=0"] if SANITIZED else []
    return ["env", f"LD_PRELOAD={library(name)}", *order, *settings]


def library(name):
    return TEST_BIN / f"libmpi-{name}.so"


def player(mpi, *steps):
    return [program(f"play-{mpi}"), *steps]


def the_run():
    (folder,) = Path("kpmpi-out").iterdir()
    return folder


def files():
    return sorted(path.name for path in the_run().iterdir())


def rank_files(*ranks):
    return [f"rank{rank}.kpt" for rank in ranks]


def messages(done):
    return [line for line in done.stderr.splitlines() if line.startswith("kpmpi:")]
