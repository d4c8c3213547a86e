"""Holds `kpreport ceilings` against likwid-bench, and `kpreport roofline` against a timer.

    KP_TEST_BUILD=build python3 tests/bench/roofline.py [PROGRAM [ARGUMENT...]]

PROGRAM is examples/api/roofline.cpp as built against some Kokkos; by default, that of the build.
Ends with status 1 if a figure is beyond its limit.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

BUILD = Path(os.environ["KP_TEST_BUILD"]).resolve()
KPREPORT = BUILD / "bin/kpreport"
ROUNDS = 3


def output(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=True, **options).stdout


def likwid(test, size, cores, unit, iterations):
    vectors = "avx512" if "avx512f" in Path("/proc/cpuinfo").read_text() else "avx"
    text = output(
        "likwid-bench", "-t", f"{test}_{vectors}_fma", "-W", f"N:{size}:{cores}", "-i", iterations
    )
    return float(re.search(rf"{unit}:\s+([\d.]+)", text)[1]) / 1000


def holds(text, met):
    print(text + ("" if met else "  MISSED"))
    return met


def compare_ceilings():
    """Both take turns, and the best round of each counts. Yields whether each limit is met."""
    ours, theirs = [], []
    for _ in range(ROUNDS):
        host = json.loads(output(KPREPORT, "ceilings", "--format", "json"))["host"]
        ours.append((host["gb_per_s"], host["gflop_per_s"]))
        cores = host["cores"]
        bandwidth = likwid("stream", f"{max(1000, 48 * cores)}MB", cores, "MByte/s", "20")
        theirs.append(
            (bandwidth, likwid("peakflops", f"{16 * cores}kB", cores, "MFlops/s", "30000"))
        )
    for column, unit in enumerate(["GB/s", "GFLOP/s"]):
        best, reference = (max(row[column] for row in rows) for rows in (ours, theirs))
        yield holds(
            f"ceilings {best:.1f} {unit}, likwid-bench {reference:.1f}: {best / reference:.3f}",
            abs(best / reference - 1) <= 0.1,
        )


def compare_rates(program):
    library = str(BUILD / "lib/libkpmpi.so")
    tool = os.environ | {"KOKKOS_TOOLS_LIBS": library, "KOKKOS_PROFILE_LIBRARY": library}
    with tempfile.TemporaryDirectory() as folder:
        output(KPREPORT, "ceilings", "--format", "json", "-o", "top.json", cwd=folder)
        own = output(*program, cwd=folder, env=tool)
        rates = output(
            KPREPORT, "roofline", "--ceilings", "top.json", "--format", "json", cwd=folder
        )
    for row in json.loads(rates)["kernels"]:
        timed = float(re.search(rf"{row['label']}: (\S+) GB/s", own)[1])
        yield holds(
            f"{row['label']} on the {row['on']}: {row['gb_per_s']:.4g} GB/s, "
            f"{row['gb_per_s'] / timed:.3f} of its own timer's; "
            f"{row['share_of_ceiling']:.1%} of the {row['bound_by']} ceiling",
            abs(row["gb_per_s"] / timed - 1) <= 0.05
            if row["label"] == "triad"
            else row["share_of_ceiling"] < 1,
        )


if __name__ == "__main__":
    results = list(compare_rates(sys.argv[1:] or [BUILD / "bin/roofline"]))
    if shutil.which("likwid-bench"):
        results += compare_ceilings()
    else:
        print("likwid-bench is not installed, so the ceilings were not compared")
    sys.exit(not all(results))
