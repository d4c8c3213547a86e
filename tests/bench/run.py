#!/usr/bin/env python3
"""Runs the benchmarks, prints one table and writes it as JSON. A target is the most allowed."""

import argparse
import json
import os
import re
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

import mpi
import reading
import recording
import timeline

GROUPS = {
    "hooks": recording.measure_hooks,
    "programs": recording.measure_programs,
    "mpi": mpi.measure,
    "scale": mpi.measure_scale,
    "cluster": lambda build, peers: mpi.measure_cluster(build),
    "timeline": lambda build, peers: timeline.measure(build),
    "reading": lambda build, peers: reading.measure(build),
}


def peer(text: str) -> tuple[str, Path]:
    name, _, path = text.partition("=")
    if name == "kpmpi" or not Path(path).is_file() or b"kokkosp_" not in Path(path).read_bytes():
        raise argparse.ArgumentTypeError(f"{text}: expected NAME=LIBRARY, with a Kokkos tool")
    return name, Path(path).resolve()


def processor_time() -> tuple[int, int]:
    """The ticks that a virtual machine's host has taken away, and all ticks."""
    ticks = [int(word) for word in Path("/proc/stat").read_text().split()[1:9]]
    return ticks[7], sum(ticks)


def measure(group: str, build: Path, peers: dict[str, Path]) -> Iterator[dict]:
    """A busy host delays each wake-up, so the last row says whether the others can be trusted."""
    before = processor_time()
    yield from GROUPS[group](build, peers)
    stolen, total = (now - then for now, then in zip(processor_time(), before, strict=True))
    yield mpi.row(f"{group}: processor time stolen by the host", 100 * stolen / max(total, 1), "%")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build with -DKPMPI_TESTS=ON")
    parser.add_argument(
        "--peer",
        type=peer,
        action="append",
        default=[],
        metavar="NAME=LIBRARY",
        help="any Kokkos tool; only those named sts and caliper, which must reduce over Open MPI, "
        "set the target for finalize",
    )
    parser.add_argument("--only", choices=GROUPS, action="append", help="just these groups")
    parser.add_argument("--json", type=Path, default=Path("benchmarks.json"), metavar="FILE")
    arguments = parser.parse_args()
    if not (arguments.build / "tests/bin/hooks").exists():
        parser.error(f"{arguments.build}: not a finished build with -DKPMPI_TESTS=ON")
    if not os.access(arguments.json.parent, os.W_OK):
        parser.error(f"{arguments.json}: cannot write in its folder")
    # An exception lets the jobs that are stopped between their turns be ended.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = f"{model[1] if model else os.uname().machine}, {os.cpu_count()} cores"
    print(machine)
    results = []
    for group in arguments.only or GROUPS:
        for row in measure(group, arguments.build.resolve(), dict(arguments.peer)):
            target, note = row["target"], ""
            if target is not None:
                note = f"target {target:.4g}" + ("" if row["value"] <= target else "  MISSED")
            print(
                f"{row['what']:<68}{row['value']:13.2f} {row['unit']:<6}{note}".rstrip(), flush=True
            )
            results.append({"group": group, **row})
            arguments.json.write_text(
                json.dumps({"machine": machine, "results": results}, indent=1) + "\n"
            )


if __name__ == "__main__":
    main()
