"""How right the samples are, and what the tool costs with all its defaults.

Usage: python3 tests/bench/sampling.py BUILD {shares,loop,fixed} [--sts LIBRARY]
"""

import argparse
import re
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import chdir
from pathlib import Path

from mpi import check_output, harness, tool_variables

SHARES_SECONDS = 22
LOOP_PAIRS = 3
KERNEL_SECONDS = 10e-6
KERNELS = 1_000_000
FIXED_ROUNDS = 40


def shares(tests) -> None:
    """Three functions and a sleep on two ranks, against the program's own clocks."""
    from stacks import Samples

    # A process counts as a rank only if it has an MPI.
    libraries = tests.run(["ldd", tests.program("uneven-openmpi")]).stdout
    (library,) = re.findall(r"libmpi\.so\S* => (\S+)", libraries)
    command = ["env", f"LD_PRELOAD={library}", tests.program("sampled"), "shares", SHARES_SECONDS]
    done = tests.run([*tests.mpirun("openmpi", 2), *command], tests.environment(summary="none"))
    truth: Counter[str] = Counter()
    for name, wall, _ in map(str.split, done.stdout.splitlines()):
        truth[name] += float(wall)
    found = Samples(tests.report())
    sampled = found.by_function("time_s")
    print(f"{sum(rank['samples'] for rank in found.ranks)} samples on {len(found.ranks)} ranks")
    for name, seconds in truth.most_common():
        own, seen = 100 * seconds / truth.total(), 100 * sampled[name] / sampled.total()
        print(f"{name:8} {own:5.1f}% by its own clock, {seen:5.1f}% by the samples")


def loop(tests, tools: dict[str, Path]) -> None:
    """Two processes, with and without the tool, share one core and so see the same machine."""

    def cpu_seconds(length: int, kernels: int, *libraries: Path | None) -> list[float]:
        program = tests.program("fixed_loop")
        jobs = [
            subprocess.Popen(
                ["taskset", "-c", "0", program, str(length), str(kernels)],
                env=tests.environment(tool_variables(tool), tool=False, summary="none"),
                stdout=subprocess.PIPE,
                text=True,
            )
            for tool in libraries
        ]
        return [float(job.communicate()[0].split()[-1]) for job in jobs]

    length = round(4000 * 20_000 * KERNEL_SECONDS / cpu_seconds(4000, 20_000, None)[0])
    for name, tool in tools.items():
        pairs = [cpu_seconds(length, KERNELS, None, tool) for _ in range(LOOP_PAIRS)]
        added = [100 * (second / first - 1) for first, second in pairs]
        error = statistics.stdev(added) / len(added) ** 0.5
        kernel = 1e6 * statistics.median(first for first, _ in pairs) / KERNELS
        print(f"{name} adds {statistics.mean(added):.2f} +- {error:.2f}% at {kernel:.1f} us")


def fixed(tests, tools: dict[str, Path]) -> None:
    """Whole jobs of the Tpetra solver with 1,000 unknowns, one after the other."""
    command = [*tests.mpirun("openmpi", 2), tests.program("tpetra_cg"), 10]
    times: dict[str, list[float]] = {name: [] for name in ("no tool", *tools)}
    for _ in range(FIXED_ROUNDS):
        for name, seconds in times.items():
            env = tests.environment(tool_variables(tools.get(name)), tool=False)
            start = time.perf_counter()
            done = tests.run(command, env)
            seconds.append(time.perf_counter() - start)
            check_output(name, done.stdout + done.stderr)
    bare = times.pop("no tool")
    print(f"the job takes {1e3 * statistics.median(bare):.1f} ms")
    for name, seconds in times.items():
        added = [1e3 * (own - other) for own, other in zip(seconds, bare, strict=True)]
        low, middle, high = statistics.quantiles(added)
        print(f"{name} adds {middle:.1f} ms; the quartiles are {low:.1f} and {high:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("part", choices=["shares", "loop", "fixed"])
    parser.add_argument("--sts", type=Path, help="space-time-stack, built with MPI")
    arguments = parser.parse_args()
    tests = harness(arguments.build.resolve())
    tools = {"kpmpi": tests.LIBRARY} | ({"sts": arguments.sts.resolve()} if arguments.sts else {})
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        if arguments.part == "shares":
            shares(tests)
        elif arguments.part == "loop":
            loop(tests, tools)
        else:
            fixed(tests, tools)


if __name__ == "__main__":
    main()
