"""What recording costs, beside the peers: in the hooks, in the rank's file and in real programs."""

import itertools
import re
import statistics
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import solver
from mpi import CALIPER, harness, row, tool_variables

ROUNDS = 15
FILE_NODES = 5100
# Three families of labels, since thousands that differ only in a number would be folded into one.
FAMILIES = [f"Application::{part}::kernel_no_{{}}" for part in ("Solver", "Mesher", "Output")]
TREE = [f"repeat {FILE_NODES // 3}", *(f"for {family}" for family in FAMILIES), "done"]
LABELS = [family.format(i) for i in range(FILE_NODES // 3) for family in FAMILIES]


class Bench:
    def __init__(self, build: Path, peers: dict[str, Path]):
        self.tests = harness(build)
        self.tools = {"kpmpi": self.tests.LIBRARY, **peers}
        self.peers = peers

    def run(self, command, tool=True, **extra):
        extra |= CALIPER
        with tempfile.TemporaryDirectory() as folder:
            return self.tests.run(command, env=self.tests.environment(extra, tool), cwd=folder)

    def hooks(self, *jobs):
        """The best of several rounds for each (tool, workload...), taken in turn."""
        best = {}
        for _ in range(ROUNDS):
            for job in jobs:
                library = self.tools.get(job[0], job[0])
                out = self.run([self.tests.TEST_BIN / "hooks", library, *job[1:]], tool=False)
                figures = [float(word) for word in out.stdout.splitlines()[-1].split()]
                best[job] = list(map(min, best.get(job, figures), figures))
        return [best[job] if len(best[job]) > 1 else best[job][0] for job in jobs]

    def beside_peers(self, what, workload, share, clocks=None):
        # Caliper's Kokkos profile does nothing in its allocation hooks.
        names = [n for n in self.peers if n != "caliper" or workload != ["alloc"]]
        jobs = [(name, *workload) for name in ("kpmpi", *names)]
        clock, own, *others = self.hooks(("clock", "loop"), *jobs)
        peers = {name: ns for name, ns in zip(names, others, strict=True) if ns > 0}
        rows = [row(f"{what}, {name}", ns, "ns") for name, ns in {"kpmpi": own, **peers}.items()]
        if peers:
            rows.append(row(f"{what}, over the fastest peer", own / min(peers.values()), "", share))
        if clocks:
            rows.append(
                row(f"{what}, over two clock reads of {clock:.1f} ns", own / clock, "", clocks)
            )
        return rows

    def pairs(self):
        one, two = self.hooks(("kpmpi", "loop"), ("kpmpi", "threads"))
        return [
            *self.beside_peers("kernel pair, loop", ["loop"], 1 / 3, 1.5),
            *self.beside_peers("kernel pair, around 1 us of work", ["busy"], 1 / 3, 1.5),
            *self.beside_peers("region pair", ["regions"], 1 / 3, 1.5),
            *self.beside_peers("kernel pair, wide", ["wide"], 1 / 3, 2.75),
            row("two threads at once, the slower over one", max(two) / one, "", 1.2),
        ]

    def allocations(self):
        rows = self.beside_peers("allocate and free", ["alloc"], 1)
        counts = ("2000", "20000", "2000000")
        for workload, what in (("alloc", "allocate and free"), ("ramp", "ramp, each a new peak")):
            times = self.hooks(*(("kpmpi", workload, count) for count in counts))
            for count, ns in zip(counts, times, strict=True):
                rows.append(row(f"{what}, {int(count):,} live", ns, "ns"))
            rows.append(row(f"{what}, the most over that at 2,000", max(times) / times[0], "", 2))
        if "sts" in self.peers:
            rows.append(row("ramp, 2,000 live, sts", self.hooks(("sts", "ramp", "2000"))[0], "ns"))
        return rows

    def empty_run(self):
        ((milliseconds, kib),) = self.hooks(("kpmpi", "empty"))
        return [
            row("empty run, added time", milliseconds, "ms", 5),
            row("empty run, added peak RSS", kib * 1024 / 1e6, "MB", 2),
        ]

    def rank_file(self):
        steps = ["repeat 20", *TREE, "done"]
        with tempfile.TemporaryDirectory() as folder:
            self.run([self.tests.TEST_BIN / "play", *steps], KPMPI_OUTPUT=folder)
            size = next(Path(folder).glob("*/rank0.kpt")).stat().st_size
        labels = zlib.compress("\0".join(LABELS).encode())
        return [
            row(
                "rank file a node, less compressed labels",
                (size - len(labels)) / FILE_NODES,
                "bytes",
                32,
            )
        ]

    def checkpoint(self):
        """kpmpi_snapshot does the work of a checkpoint, but on the caller's thread."""
        steps = [*TREE, "repeat 9", "clock", "call kpmpi_snapshot", "done", "clock"]
        clock = [
            float(line) for line in self.run([self.tests.TEST_BIN / "play", *steps]).stdout.split()
        ]
        seconds = statistics.median(end - start for start, end in itertools.pairwise(clock))
        return [row(f"one checkpoint of {FILE_NODES:,} nodes", 1e3 * seconds, "ms")]

    def kernel_loop(self):
        rows = []
        for name, library in self.tools.items():
            variables = tool_variables(library)
            out = self.run(
                [*self.tests.mpirun("openmpi", 1), self.tests.TEST_BIN / "kernel_loop"], **variables
            )
            added = float(re.search(r"added (\S+)", out.stdout)[1])
            rows.append(
                row(
                    f"Kokkos loop of 10 us kernels, {name}",
                    added,
                    "%",
                    2 if name == "kpmpi" else None,
                )
            )
        return rows


def measure_hooks(build: Path, peers: dict[str, Path]) -> list[dict]:
    bench = Bench(build, peers)
    return [
        *bench.pairs(),
        *bench.allocations(),
        *bench.empty_run(),
        *bench.rank_file(),
        *bench.checkpoint(),
    ]


def measure_programs(build: Path, peers: dict[str, Path]) -> Iterator[dict]:
    bench = Bench(build, peers)
    yield from bench.kernel_loop()
    yield from solver.measure(bench.tests, bench.tools)
