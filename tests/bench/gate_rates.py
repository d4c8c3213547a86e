"""Measures compare's false alarms and detections on real repeated runs of the examples.

    KP_TEST_BUILD=build python3 tests/bench/gate_rates.py [--runs N] [--keep FOLDER]

Each example runs N times as it is, and after every second run once more with its costliest repeated
parallel_for 30% slower on that kernel's slowest rank. Comparisons draw their sides from those runs,
so they are not independent of each other. Runs that --keep already holds are not made again.
"""

import argparse
import json
import os
import random
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
import harness  # noqa: E402

EXAMPLES = {
    "stencil": ["512", "200"],
    "tpetra_cg": ["48"],
    "faults": ["--mend", "all", "--steps", "10"],
}
SIDES = [(5, 5), (5, 3), (5, 1), (1, 1)]
RANKS = 2


def record(example, path, slowed=None):
    if path.exists():
        return path
    tool = str(harness.TEST_BIN / "slow_kernel.so")
    extra = {"KOKKOS_TOOLS_LIBS": tool, "KOKKOS_PROFILE_LIBRARY": tool, **(slowed or {})}
    with tempfile.TemporaryDirectory() as output:
        command = [*harness.mpirun("openmpi", RANKS), harness.program(example), *EXAMPLES[example]]
        harness.run(command, harness.environment(extra, output=output, summary="none"))
        harness.kpreport("merge", output, "-o", path)
    return path


def record_all(example, folder, count):
    plain = [record(example, folder / f"{example}-0.kpt")]
    kernels = harness.report(plain[0])["kernels"]
    loops = [kernel for kernel in kernels if kernel["kind"] == "for" and kernel["calls"]["max"] > 9]
    kernel = max(loops, key=lambda kernel: kernel["time_s"]["max"])
    slowed = {"SLOW_LABEL": kernel["label"], "SLOW_RANK": str(kernel["time_s"]["max_rank"])}
    slow = []
    for i in range(1, count):
        plain.append(record(example, folder / f"{example}-{i}.kpt"))
        if i % 2:
            slow.append(record(example, folder / f"{example}-slow-{i}.kpt", slowed))
    return plain, slow, kernel["label"]


def regressions(base, new):
    words = [f"--base={path}" for path in base] + [f"--new={path}" for path in new]
    result = json.loads(harness.kpreport("compare", "--format=json", *words, status=None).stdout)
    return [change for change in result["changes"] if change["status"] == "regressed"]


def print_rates(example, plain, slow, label, trials):
    walls = sorted(harness.report(path)["run"]["wall_s"]["max"] for path in plain)
    print(
        f"{example}: wall {walls[0]:.3f} to {walls[-1]:.3f} s, median {walls[len(walls) // 2]:.3f}"
    )
    draw = random.Random(1)
    for base_count, new_count in SIDES:
        alarms = caught = named = 0
        for _ in range(trials):
            runs = draw.sample(plain, base_count + new_count)
            alarms += bool(regressions(runs[:base_count], runs[base_count:]))
            found = regressions(runs[:base_count], draw.sample(slow, new_count))
            caught += bool(found)
            named += any(change["path"][-1:] == [label] for change in found)
        print(
            f"  {base_count} v {new_count}: identical fail {alarms / trials:4.0%}; "
            f"{label} slowed: fail {caught / trials:4.0%}, named {named / trials:4.0%}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=20, choices=range(10, 1001), metavar="N")
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for example in EXAMPLES:
            print_rates(example, *record_all(example, folder, options.runs), options.trials)
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
