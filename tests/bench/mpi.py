"""What MPI support costs: per call, at start-up and finalize, and at sizes that are simulated.

Usage: tests/bench/mpi.py BUILD [--peer sts|timer|caliper=LIBRARY]... [--scale]
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

RANKS = 8
REPEATS = 5
# What each peer prints only when it has reduced over MPI. The kernel timer never does.
REDUCED = {"sts": r"MPI RANK WITH MAX MEMORY", "caliper": r"Max time/rank", "kpmpi": r"\d+ ranks"}


def harness(build: Path):
    os.environ["KP_TEST_BUILD"] = str(build)
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
    import harness

    return harness


def figures(build: Path, mpi: str, ranks: int, mode: str, name: str, tool: Path | None) -> list:
    tests = harness(build)
    extra = {"KOKKOS_TOOLS_LIBS": str(tool.resolve())} if tool else {}
    if name == "caliper":
        extra["CALI_CONFIG"] = "runtime-report,profile.kokkos"
    command = [*tests.mpirun(mpi, ranks), tests.TEST_BIN / f"mpi-costs-{mpi}", mode]
    with tempfile.TemporaryDirectory() as folder:
        done = tests.run(command, env=tests.environment(extra, tool=False), cwd=folder)
    if ranks > 1 and not re.search(REDUCED.get(name, ""), done.stdout + done.stderr):
        sys.exit(f"{tool} did not reduce over MPI")
    return [float(text) for text in re.findall(r"figure (\S+)", done.stdout)]


def row(what: str, value: float, unit: str, target: float | None = None) -> dict:
    return {"what": what, "value": value, "unit": unit, "target": target}


def per_call(build: Path, mpi: str) -> dict:
    plain, timed = (
        min(figures(build, mpi, 1, "call", "", tool)[0] for _ in range(3))
        for tool in (None, build / "lib/libkpmpi.so")
    )
    return row(f"added per MPI call, {mpi}", timed - plain, "ns", 50)


def start(build: Path, mpi: str) -> list[dict]:
    runs = [figures(build, mpi, 1, "start", "", build / "lib/libkpmpi.so") for _ in range(REPEATS)]
    seconds, resident = (statistics.median(column) for column in zip(*runs, strict=True))
    what = f"start-up and finalize of an empty run on one rank of {mpi}"
    return [row(what, seconds * 1e3, "ms", 5), row(f"{what}, RSS", resident / 1e6, "MB", 2)]


def finalize(build: Path, mpi: str, ranks: int, peers: dict[str, Path]) -> list[dict]:
    tools = {"none": None, "kpmpi": build / "lib/libkpmpi.so", **peers}
    times = {name: [] for name in tools}
    for _ in range(REPEATS):
        for name, tool in tools.items():
            times[name].append(1e3 * figures(build, mpi, ranks, "finalize", name, tool)[0])
    plain = statistics.median(times.pop("none"))
    added = {name: statistics.median(values) - plain for name, values in times.items()}
    reducing = [added[name] for name in peers if name in REDUCED]
    what = f"finalize of 5,100 nodes on {ranks} ranks"
    targets = {"kpmpi": min(reducing) / 10} if reducing else {}
    return [row(f"{what}, no tool", plain, "ms")] + [
        row(f"{what}, added by {name}", value, "ms", targets.get(name))
        for name, value in added.items()
    ]


def measure(build: Path, peers: dict[str, Path]) -> list[dict]:
    """The peers have to be built with Open MPI."""
    build = build.resolve()
    built = [m for m in ("openmpi", "mpich") if (build / f"tests/bin/mpi-costs-{m}").exists()]
    rows = [line for mpi in built for line in (per_call(build, mpi), *start(build, mpi))]
    return rows + (finalize(build, "openmpi", RANKS, peers) if "openmpi" in built else [])


def simulate(build: Path) -> None:
    def show(name: str, *arguments: object) -> None:
        command = [str(word) for word in (build / f"tests/bin/mpi-simulate-{name}", *arguments)]
        result = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
        print(name, *arguments, result, flush=True)

    for ranks in (100, 1_000, 10_000, 100_000):
        show("roll-call", ranks, 1, "none")
        show("tree", ranks, 100, "equal")
        show("tree", ranks, 20, "distinct")
    show("roll-call", 10_000, 1, "late=9999")
    show("roll-call", 10_000, 1, "absent=9999")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("build", type=Path)
    parser.add_argument("--peer", action="append", default=[], metavar="NAME=LIBRARY")
    parser.add_argument("--scale", action="store_true", help="64 ranks, and the simulations")
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    peers = {name: Path(path) for name, path in (peer.split("=", 1) for peer in arguments.peer)}
    for line in finalize(build, "openmpi", 64, {}) if arguments.scale else measure(build, peers):
        target = f"  (target {line['target']:.1f})" if line["target"] else ""
        print(f"{line['value']:9.1f} {line['unit']}  {line['what']}{target}", flush=True)
    if arguments.scale:
        simulate(build)


if __name__ == "__main__":
    main()
