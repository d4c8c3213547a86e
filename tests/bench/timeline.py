"""What the timeline costs over 10 million events: time, disk and memory, and kpreport's memory.

Usage: timeline.py [BUILD]
Times are CPU time of the whole process, the writing thread and the final write included: the best
of several runs with the timeline, less the best without.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EVENTS = 10_000_000
REPEATS = 5


def record(build: Path, folder: Path, timeline: bool, *arguments: object) -> dict:
    shutil.rmtree(folder, ignore_errors=True)
    env = {name: value for name, value in os.environ.items() if not name.startswith("KPMPI_")}
    env.update(
        KOKKOS_TOOLS_LIBS=str(build / "lib/libkpmpi.so"),
        KPMPI_OUTPUT=str(folder),
        KPMPI_TIMELINE=str(int(timeline)),
        KPMPI_SUMMARY="none",
    )
    command = [build / "tests/bin/timeline_load", *map(str, arguments)]
    result = subprocess.run(command, env=env, check=True, capture_output=True)
    assert not result.stderr, result.stderr
    size = sum(path.stat().st_size for path in folder.glob("*/rank0.kpt"))
    return {**json.loads(result.stdout), "file_bytes": size}


def added(build: Path, folder: Path, repeats: int, *arguments: object) -> dict:
    """Each figure with the timeline, less that without. The last timeline stays in the folder."""
    runs = [[record(build, folder, on, *arguments) for on in (False, True)] for _ in range(repeats)]
    without, with_timeline = zip(*runs, strict=True)
    return {
        key: min(run[key] for run in with_timeline) - min(run[key] for run in without)
        for key in without[0]
    }


def reader_peak(build: Path, *arguments: object) -> int:
    """From /proc, since the peak that wait4 gives starts from this process's own."""
    command = [build / "bin/kpreport", *map(str, arguments)]
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                peak = int(line.split()[1]) * 1024 if line.startswith("VmHWM:") else peak
            time.sleep(0.005)
    assert process.returncode == 0
    return peak


def measure(build: Path) -> list[dict]:
    rows = []

    def row(what: str, value: float, unit: str, target: float | None) -> None:
        rows.append({"what": f"timeline: {what}", "value": value, "unit": unit, "target": target})

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "out"
        for workload in ("loop", "wide", "mixed"):
            cost = added(build, folder, REPEATS, workload, EVENTS)
            row(f"{workload}, added time an event", cost["cpu_ns"] / EVENTS, "ns", 25)
            row(f"{workload}, disk an event", cost["file_bytes"] / EVENTS, "bytes", 6)
        row("added memory, one thread", cost["peak_bytes"] / 1e6, "MB", 32)
        for command in ("export --format chrome", "memory --over-time"):
            peak = reader_peak(build, *command.split(), folder)
            row(f"memory of kpreport {command}", peak / 1e6, "MB", None)
        cost = added(build, folder, 1, "mixed", EVENTS // 200, 200)
        row("added memory, 200 threads", cost["peak_bytes"] / 1e6, "MB", 32)
    return rows


def main() -> None:
    for row in measure(Path(sys.argv[1] if len(sys.argv) > 1 else "build").resolve()):
        target = "" if row["target"] is None else f"  (target {row['target']})"
        print(f"{row['what']:<55}{row['value']:8.2f} {row['unit']}{target}")


if __name__ == "__main__":
    main()
