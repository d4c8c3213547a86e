"""What a tool adds to the wall time of whole jobs of the Tpetra solver, run one after the other."""

import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from mpi import check_output, row, tool_variables

TINY_SIDE, TINY_PAIRS = 10, 100
LONG_SIDE, LONG_PAIRS = 100, 16


def pairs(tests, name: str, library: Path, side: int, count: int) -> Iterator[tuple[float, float]]:
    """Seconds without and with the tool. Each goes first in every other pair."""
    command = [*tests.mpirun("openmpi", 2), tests.BUILD / "bin/tpetra_cg", side]

    def seconds(tool: Path | None) -> float:
        env = tests.environment(tool_variables(tool), tool=False)
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            done = tests.run(command, env, cwd=folder)
            taken = time.perf_counter() - start
        if tool:
            check_output(name, done.stdout + done.stderr)
        return taken

    for pair in range(count):
        taken = {tool: seconds(tool) for tool in [None, library][:: 1 if pair % 2 else -1]}
        yield taken[None], taken[library]


def measure(tests, tools: dict[str, Path]) -> Iterator[dict]:
    if not (tests.BUILD / "bin/tpetra_cg").exists():
        print("tpetra_cg is not built, so it is left out", file=sys.stderr)
        return
    for name, library in tools.items():
        added = [b - a for a, b in pairs(tests, name, library, TINY_SIDE, TINY_PAIRS)]
        yield row(
            f"Tpetra solver, {name}, added to a tiny job", 1e3 * statistics.median(added), "ms"
        )
        if name == "kpmpi":
            what = f"Tpetra solver, {LONG_SIDE**3:,} unknowns"
            long = list(pairs(tests, name, library, LONG_SIDE, LONG_PAIRS))
            percents = [100 * (b / a - 1) for a, b in long]
            yield row(f"{what}, without a tool", statistics.median(a for a, _ in long), "s")
            yield row(f"{what}, added", statistics.mean(percents), "%", 1)
            yield row(f"{what}, standard error", statistics.stdev(percents) / LONG_PAIRS**0.5, "%")
