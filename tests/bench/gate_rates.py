"""Measures the gate's false alarms and detections on fresh runs of real programs.

    KP_TEST_BUILD=build python3 tests/bench/gate_rates.py [--sparta PROGRAM SOURCE] [--minutes N]

Each program runs on two ranks, as it is and with extra work planted in one kernel, in random order,
on the machine as it is and beside a neighbour that takes a core and memory bandwidth in bursts. The
runs are stored as JSON reports, and the sides of each verdict are drawn from those pools, so
verdicts share runs. With --keep FOLDER the pools stay, and --minutes 0 judges them again.
"""

import argparse
import contextlib
import json
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
import harness  # noqa: E402


class Workload(NamedTuple):
    command: list
    label: str  # of the kernel that is slowed
    rank: int  # on which that kernel takes longest


# What is planted: the percentage, whether on one rank only, and in every how many calls.
PLANTS = {
    "30% on one rank": (30, True, 1),
    "15% on all ranks": (15, False, 1),
    "three times": (200, False, 1),
    "every tenth call": (500, False, 10),
}
ROUND = ["plain"] * 3 + list(PLANTS)
# How a verdict is taken: the base runs, which are 0 for bench, and the new runs.
GATES = {"bench": (0, 15), "5 against 5": (5, 5), "5 against 1": (5, 1), "1 against 1": (1, 1)}
SETTINGS = ["as it is", "neighbour"]


def sparta_workload(program, source, scratch):
    """The flow around a circle, whose kernels' work grows as particles fill the box."""
    for name in ("air.species", "air.vss", "data.circle", "in.circle"):
        shutil.copy(source / "examples/circle" / name, scratch)
    deck = scratch / "in.circle"
    deck.write_text(re.sub(r"(?m)^run\s.*$", "run 200", deck.read_text()))
    words = "-k on -sf kk -in in.circle -log none -screen none".split()
    return Workload([program.resolve(), *words], "TagUpdateMove", 0)


def record(workload, plant, pool, scratch):
    tool = str(harness.TEST_BIN / "slow_kernel.so")
    variables = {"KOKKOS_TOOLS_LIBS": tool, "KOKKOS_PROFILE_LIBRARY": tool}
    if plant in PLANTS:
        percent, on_one_rank, every = PLANTS[plant]
        variables.update(
            SLOW_LABEL=workload.label, SLOW_PERCENT=str(percent), SLOW_EVERY=str(every)
        )
        if on_one_rank:
            variables["SLOW_RANK"] = str(workload.rank)
    pool.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as output:
        env = harness.environment(variables, output=output, summary="none")
        harness.run([*harness.mpirun("openmpi", 2), *workload.command], env, cwd=scratch)
        harness.kpreport("json", output, "-o", pool / f"{len(os.listdir(pool))}.json")


@contextlib.contextmanager
def neighbour(setting):
    if setting == "as it is":
        yield
        return
    with subprocess.Popen([harness.program("gate_neighbour")]) as process:
        try:
            yield
        finally:
            process.terminate()


def record_pools(workloads, folder, scratch, minutes):
    end = time.monotonic() + 60 * minutes
    loads = []
    while time.monotonic() < end:
        for setting in SETTINGS:
            turns = [(name, plant) for name in workloads for plant in ROUND]
            random.shuffle(turns)
            with neighbour(setting):
                for name, plant in turns:
                    record(workloads[name], plant, folder / name / setting / plant, scratch)
            loads.append(os.getloadavg()[0])
    if loads:
        print(f"load average {min(loads):.1f} to {max(loads):.1f} on {os.cpu_count()} cores")


def draw(draws, runs, label, *pools):
    """The percentages that failed, named the label and were unsettled, and the mean runs a side."""
    done = harness.run([harness.program("gate_draws"), draws, *runs, label, *pools])
    return [float(word) for word in done.stdout.split()]


def print_rates(title, label, pools, draws):
    reports = [json.loads(path.read_text()) for path in (pools / "plain").iterdir()]
    walls = sorted(report["run"]["wall_s"]["max"] for report in reports)
    print(
        f"\n{title}: {len(walls)} runs as they are, with wall times of {walls[0]:.2f} to "
        f"{walls[-1]:.2f} s (median {statistics.median(walls):.2f}); named are:"
    )
    print(f"{'':12} identical fail  unsettled  runs", *(f"{plant:>17}" for plant in PLANTS))
    for gate, runs in GATES.items():
        failed, _, unsettled, taken = draw(draws, runs, label, pools / "plain")
        named = [draw(draws // 4, runs, label, pools / "plain", pools / p)[1] for p in PLANTS]
        shares = (f"{share:16.1f}%" for share in named)
        print(f"{gate:12} {failed:13.1f}% {unsettled:9.1f}% {taken:5.1f}", *shares, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sparta", nargs=2, type=Path, metavar=("PROGRAM", "SOURCE"))
    parser.add_argument("--minutes", type=float, default=13, help="of running; 5 at least")
    parser.add_argument("--draws", type=int, default=1000, help="of identical sides")
    parser.add_argument("--keep", type=Path, metavar="FOLDER")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        workloads = {
            "stencil": Workload([harness.program("stencil"), "512", "200"], "diffuse", 1),
            "tpetra_cg": Workload([harness.program("tpetra_cg"), "48"], "Axpby", 0),
        }
        if options.sparta:
            workloads["SPARTA"] = sparta_workload(*options.sparta, scratch)
        folder = options.keep or scratch / "pools"
        record_pools(workloads, folder, scratch, options.minutes)
        for name, workload in workloads.items():
            for setting in SETTINGS:
                pools = folder / name / setting
                print_rates(f"{name}, {setting}", workload.label, pools, options.draws)


if __name__ == "__main__":
    main()
