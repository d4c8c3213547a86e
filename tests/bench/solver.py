"""What a tool adds to the wall time of whole jobs of the Tpetra solver.

Jobs with and without it take turns, which hides part of any time that the tool spends asleep. It
sleeps only at the job's end, so a tiny job, which is steady enough to be timed both in turns and
alone, shows how much is hidden. That is added back.
"""

import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

from mpi import check_output, row, tool_variables
from turns import alone, in_turns

TINY_SIDE = 10
# Pairs of jobs for each side of the grid. A short job shows the fixed cost, a longer one the rest.
PAIRS = {100: 100, 160: 16}
PEER_PAIRS = {100: 10}


def mean_and_error(values: list[float]) -> tuple[float, float]:
    return statistics.mean(values), statistics.stdev(values) / len(values) ** 0.5


class Solver:
    def __init__(self, tests, name: str, library: Path | None):
        self.tests, self.name, self.library = tests, name, library
        self.counts = PAIRS if name == "kpmpi" else PEER_PAIRS

    def pairs(self, side: int, count: int, together: bool) -> list[tuple[float, float]]:
        """Seconds without and with the tool. Each goes first in every other pair."""
        command = [*self.tests.mpirun("openmpi", 2), self.tests.BUILD / "bin/tpetra_cg", side]
        jobs = [
            (command, self.tests.environment(tool_variables(library), tool=False))
            for library in (None, self.library)
        ]
        found = []
        for pair in range(count):
            order = 1 if pair % 2 else -1
            done = in_turns(*jobs[::order]) if together else [alone(job) for job in jobs[::order]]
            (without, _), (with_tool, output) = done[::order]
            check_output(self.name, output)
            found.append((without, with_tool))
        return found

    def added_seconds(self, together: bool) -> float:
        pairs = self.pairs(TINY_SIDE, max(self.counts.values()), together)
        return statistics.median(b - a for a, b in pairs)

    def rows(self) -> Iterator[dict]:
        fixed = self.added_seconds(together=False)
        hidden = max(fixed - self.added_seconds(together=True), 0)
        yield row(f"Tpetra solver, {self.name}, added to a tiny job", 1e3 * fixed, "ms")
        target = 1 if self.name == "kpmpi" else None
        for side, count in self.counts.items():
            what = f"Tpetra solver, {side**3:,} unknowns, {self.name}"
            pairs = self.pairs(side, count, together=True)
            seconds = statistics.median(without for without, _ in pairs)
            percent, error = mean_and_error([100 * (b / a - 1) for a, b in pairs])
            yield row(f"{what}, the job without it", seconds, "s")
            yield row(f"{what}, added", percent + 100 * hidden / seconds, "%", target)
            yield row(f"{what}, standard error", error, "%")


def measure(tests, tools: dict[str, Path]) -> Iterator[dict]:
    """The rows for "no tool" show the method's own error."""
    if not (tests.BUILD / "bin/tpetra_cg").exists():
        print("tpetra_cg is not built, so it is left out", file=sys.stderr)
        return
    for name, library in {**tools, "no tool": None}.items():
        yield from Solver(tests, name, library).rows()
