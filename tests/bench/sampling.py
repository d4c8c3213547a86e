"""How right the samples are, and what the tool costs with all its defaults.

Usage: python3 tests/bench/sampling.py BUILD {shares,loop,fixed} [--sts LIBRARY]
"""

import argparse
import re
import statistics
import tempfile
import time
from collections import Counter
from contextlib import chdir
from pathlib import Path

from mpi import check_output, harness, tool_variables

SHARES_SECONDS = 26
LOOP_SECONDS = 15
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
    """All threads share one core, so whatever CPU time they take is lost to the loop."""
    command = ["taskset", "-c", "0", tests.program("fixed_loop"), LOOP_SECONDS]

    def cpu(tool: Path | None, **options: object) -> float:
        env = tests.environment(tool_variables(tool), tool=False, summary="none", **options)
        return float(tests.run(command, env).stdout.split()[0])

    bare = cpu(None)
    for name, tool in tools.items():
        print(f"{name} adds {100 * (cpu(tool) / bare - 1):.2f}%")
    print(f"kpmpi with SAMPLE=0 adds {100 * (cpu(tests.LIBRARY, sample=0) / bare - 1):.2f}%")
    print(f"a second run without a tool adds {100 * (cpu(None) / bare - 1):.2f}%")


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
