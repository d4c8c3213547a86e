"""What the tool costs with all its defaults: in a loop of 10 us kernels, and in a tiny job.

Usage: python3 tests/bench/sampling.py BUILD {loop,fixed} [--sts LIBRARY]
It exits with 1 if the target is missed. tests/bench/functions.py checks the samples' accuracy.
"""

import argparse
import statistics
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

from mpi import check_output, harness, tool_variables

LOOP_SECONDS = 10
LOOP_TARGET_PERCENT = 0.5
FIXED_ROUNDS = 100


def loop(tests, tools: dict[str, Path]) -> bool:
    """All threads share one core, so whatever CPU time they take is lost to the loop."""
    command = ["taskset", "-c", "0", tests.program("fixed_loop"), LOOP_SECONDS]

    def cpu(tool: Path | None, **options: object) -> list[float]:
        env = tests.environment(tool_variables(tool), tool=False, summary="none", **options)
        return [float(word) for word in tests.run(command, env).stdout.split()[:2]]

    bare = cpu(None)
    runs = {name: cpu(tool) for name, tool in tools.items()}
    runs["kpmpi with SAMPLE=0"] = cpu(tests.LIBRARY, sample=0)
    runs["a second run without a tool"] = cpu(None)
    for name, times in runs.items():
        own, every = (100 * (time / other - 1) for time, other in zip(times, bare, strict=True))
        print(f"{name} adds {every:.2f}%, of which {own:.2f} is on the loop's thread")
    return 100 * (runs["kpmpi"][1] / bare[1] - 1) <= LOOP_TARGET_PERCENT


def fixed(tests, tools: dict[str, Path]) -> bool:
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
    medians = {}
    for name, seconds in times.items():
        added = [1e3 * (own - other) for own, other in zip(seconds, bare, strict=True)]
        low, medians[name], high = statistics.quantiles(added)
        print(f"{name} adds {medians[name]:.1f} ms; the quartiles are {low:.1f} and {high:.1f}")
    return medians["kpmpi"] == min(medians.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("part", choices=["loop", "fixed"])
    parser.add_argument("--sts", type=Path, help="space-time-stack, built with MPI")
    arguments = parser.parse_args()
    if arguments.part == "fixed" and not arguments.sts:
        parser.error("the fixed cost is held against that of --sts")
    tests = harness(arguments.build.resolve())
    tools = {"kpmpi": tests.LIBRARY} | ({"sts": arguments.sts.resolve()} if arguments.sts else {})
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        is_met = {"loop": loop, "fixed": fixed}[arguments.part](tests, tools)
    if not is_met:
        sys.exit("the target is missed")


if __name__ == "__main__":
    main()
