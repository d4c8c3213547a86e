"""Measures the processor time of the thread that takes snapshots, as a share of the run.

    KP_TEST_BUILD=build python3 tests/bench/snapshots.py [SECONDS...]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BUILD = Path(os.environ["KP_TEST_BUILD"]).resolve()


def snapshot_thread_seconds(process):
    for task in Path(f"/proc/{process.pid}/task").iterdir():
        if (task / "comm").read_text().strip() == "kpmpi-snapshot":
            return int((task / "schedstat").read_text().split()[0]) / 1e9
    raise SystemExit("the process has no snapshot thread")


def shares(nodes, ages):
    """The thread's share of the time, in percent, at each of those ages of one run."""
    script = [f"repeat {nodes // 10}", "push part{}", "repeat 9", "for kernel{}", "done", "pop"]
    script += ["done", f"sleep {int(1000 * max(ages)) + 1000}"]
    with tempfile.TemporaryDirectory() as folder:
        tool = {"KOKKOS_TOOLS_LIBS": str(BUILD / "lib/libkpmpi.so"), "KPMPI_SUMMARY": "none"}
        with subprocess.Popen(
            [BUILD / "tests/bin/play", *script], cwd=folder, env=os.environ | tool
        ) as process:
            start = time.monotonic()
            found = []
            for age in ages:
                time.sleep(start + age - time.monotonic())
                found.append(100 * snapshot_thread_seconds(process) / age)
    return found


def main():
    ages = sorted(float(word) for word in sys.argv[1:]) or [1, 2, 5, 10, 30, 60]
    print("| length of the run |", " | ".join(f"{age:g} s" for age in ages), "|")
    for nodes in (100, 1000, 5000):
        print(f"| {nodes:,} nodes |", " | ".join(f"{s:.3f}%" for s in shares(nodes, ages)), "|")


if __name__ == "__main__":
    main()
