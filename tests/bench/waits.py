#!/usr/bin/env python3
"""How right the measured waiting is: on planted sleeps, and on SPARTA against its timeline."""

import argparse
import bisect
import json
import shutil
import statistics
import tempfile
from collections import defaultdict
from contextlib import chdir
from itertools import product
from pathlib import Path
from typing import Any

from mpi import harness

STEPS = 100
SLEEP_S = 0.01
CIRCLE_CHANGES = {"20 20 1": "40 40 1", "rcb cell": "clump yxz", "fnum 0.001": "fnum 0.0002"}
BALANCE = "fix balance balance 100 1.1 rcb part\n"
COLLECTIVES = {
    f"MPI_{name}"
    for name in (
        "Allreduce",
        "Allgather",
        "Allgatherv",
        "Alltoall",
        "Alltoallv",
        "Barrier",
        "Bcast",
        "Gather",
        "Reduce",
        "Reduce_scatter",
        "Scan",
    )
}

Span = tuple[float, float, str]


def waiting_in(node: dict[str, Any]) -> float:
    """All of it, as in a timeline: for ranks at work, and for those without a core."""
    return sum(node[key]["mean"] for key in ("wait_s", "no_core_wait_s") if key in node)


def waiting(report: dict[str, Any]) -> float:
    return sum(map(waiting_in, report["nodes"]))


def time_in_mpi(report: dict[str, Any]) -> float:
    return statistics.mean(rank["mpi_s"] for rank in report["ranks"])


def name_of(cause: dict[str, Any]) -> str:
    return cause["function"] or "/".join(cause["path"])


def planted_waiting(steps: int) -> float:
    """Of the mean rank: in each step, three of the four wait for one more sleep."""
    return 0.75 * SLEEP_S * steps


def misses(report: dict[str, Any], where: str, late: str, steps: int) -> bool:
    """Three ranks work for 10 ms and the late one for 20, so one factor is 12.5 / 20."""
    if late == "none":
        return waiting(report) > 0.25 * time_in_mpi(report)
    factors = [report["efficiency"][key] for key in ("load_balance", "serialisation")]
    expected = [1, 0.625] if late == "rotating" else [0.625, 1]
    cause = report["causes"][0]
    return (
        any(abs(factor - right) > 0.03 for factor, right in zip(factors, expected, strict=True))
        or name_of(cause) != {"kernel": "step/planted", "host": "tidy_up"}[where]
        or cause["rank"] != (None if late == "rotating" else int(late))
        or cause["wait_s"] < 0.9 * waiting(report)
        or abs(cause["wait_s"] / planted_waiting(steps) - 1) > 0.1
    )


def show_planted(tests: Any, mpi: str, ranks: int, *planted: Any) -> None:
    exchange, where, late, steps, *_ = planted
    with tempfile.TemporaryDirectory() as folder:
        job = [*tests.mpirun(mpi, ranks), tests.program(f"waits-planted-{mpi}"), *planted]
        tests.run(job, env=tests.environment(output=folder))
        report = tests.report(*Path(folder).glob("*/rank*.kpt"))
        merged = tests.report(*Path(folder).glob("*/merged.kpt"))
        assert merged["efficiency"] == report["efficiency"]
        assert [c["wait_s"] for c in merged["causes"]] == [c["wait_s"] for c in report["causes"]]
        advice = json.loads(tests.kpreport("advise", "--format", "json", folder).stdout)
    blamed = [f["code"] for f in advice["findings"] if "imbalance" in f["code"]]
    factors = report["efficiency"]
    line = f"{mpi:8} {ranks} {exchange:15} {where:7} {late:9}"
    line += "".join(
        f" {factors[key]:6.3f}" for key in ("load_balance", "serialisation", "transfer")
    )
    line += f" {waiting(report) / time_in_mpi(report):6.1%}"
    unsplit = sum(node.get("unsplit_s", {"mean": 0})["mean"] for node in report["nodes"])
    line += f" {unsplit / time_in_mpi(report):6.1%}"
    if late != "none":
        cause = report["causes"][0]
        line += f"  {name_of(cause)}, rank {cause['rank']}: {cause['wait_s'] / waiting(report):.1%}"
        line += f" of all waiting, {cause['wait_s'] / planted_waiting(steps):.1%} of that planted"
    missed = misses(report, where, late, steps) or bool(blamed) == (late == "none")
    print(line, blamed, "MISSED" * missed, flush=True)


def measure_planted(tests: Any, mpi: str, steps: int, may_spin: bool) -> None:
    """Open MPI makes its waiting ranks yield by itself where they share cores."""
    yields = ["yield"] if mpi == "mpich" and not may_spin else []
    print("Load balance, serialisation, transfer, MPI's waiting and unsplit time, the first cause:")
    for planted in product(("allreduce", "ring"), ("kernel", "host"), ("3", "rotating")):
        show_planted(tests, mpi, 4, *planted, steps, round(SLEEP_S * 1e6), *yields)
    for exchange, ranks in product(("large-ring", "large-waits", "large-alltoall"), (2, 4)):
        show_planted(tests, mpi, ranks, exchange, "kernel", "none", steps, 2000, *yields)


def common_collectives(spans: list[Span]) -> list[Span]:
    """SPARTA's balancing makes communicators of some ranks, and frees them before it goes on."""
    common, made = [], 0
    for span in spans:
        made += (span[2] in ("MPI_Comm_dup", "MPI_Comm_split")) - (span[2] == "MPI_Comm_free")
        if made == 0 and span[2] in COLLECTIVES:
            common.append(span)
    return common


def waiting_in_trace(events: list[dict[str, Any]]) -> dict[str, float]:
    """Scalasca's late sender and wait at a collective, for ranks that call the same collectives."""
    calls: dict[int, list[Span]] = defaultdict(list)
    for event in events:
        if event["ph"] == "X" and event["name"].startswith("MPI_"):
            calls[event["pid"]].append((event["ts"], event["ts"] + event["dur"], event["name"]))
    for spans in calls.values():
        spans.sort()
    # For each call, when the last rank that it needs came.
    needed: dict[tuple[int, Span], float] = defaultdict(float)
    collectives = [
        [(rank, span) for span in common_collectives(spans)] for rank, spans in calls.items()
    ]
    for members in zip(*collectives, strict=True):
        for member in members:
            needed[member] = max(span[0] for _, span in members)
    sent = {event["id"]: event["ts"] for event in events if event["ph"] == "s"}
    for event in events:
        if event["ph"] == "f":
            spans = calls[event["pid"]]
            call = (event["pid"], spans[bisect.bisect_left(spans, (event["ts"],)) - 1])
            needed[call] = max(needed[call], sent[event["id"]])
    by_name: dict[str, float] = defaultdict(float)
    for (_, (start, end, name)), last in needed.items():
        by_name[name] += max(min(last, end) - start, 0) / len(calls) / 1e6
    return by_name


def show_call(node: dict[str, Any], truth: float) -> None:
    wait = waiting_in(node)
    error, unsplit = (node.get(key, {"mean": 0})["mean"] for key in ("wait_error_s", "unsplit_s"))
    least, most = max(wait - error, 0), wait + unsplit + error
    print(
        f"  {node['path'][-1]:20} {node['time_s']['mean']:.4f} s, waiting {wait:.4f}",
        f"({least:.4f} to {most:.4f}) against {truth:.4f}",
        "OUTSIDE" * (not least <= truth <= most),
    )


def measure_sparta(tests: Any, program: Path, circle: Path, mpi: str, ranks: int) -> None:
    text = (circle / "in.circle").read_text()
    for old, new in CIRCLE_CHANGES.items():
        text = text.replace(old, new)
    for name, script in (
        ("unbalanced", text),
        ("balanced", text.replace("\nrun ", f"\n{BALANCE}run ")),
    ):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            shutil.copytree(circle, ".", dirs_exist_ok=True)
            Path("in.bench").write_text(script)
            words = [program, "-k", "on", "-sf", "kk", "-in", "in.bench"]
            tests.run(
                [*tests.mpirun(mpi, ranks), *words], env=tests.environment(timeline=1), timeout=600
            )
            report = tests.report()
            trace = json.loads(tests.kpreport("export", "--format", "chrome").stdout)
        by_name = waiting_in_trace(trace["traceEvents"])
        for node in report["nodes"]:
            if node["kind"] == "mpi" and node["time_s"]["mean"] > 0.005:
                show_call(node, by_name[node["path"][-1]])
        truth = sum(by_name.values())
        found = waiting(report)
        no_core = sum(node.get("no_core_wait_s", {"mean": 0})["mean"] for node in report["nodes"])
        error = found / truth - 1
        print(
            f"{name} on {ranks} ranks: {found:.4f} s of waiting, "
            f"{no_core:.4f} s of it for ranks without a core, "
            f"and {truth:.4f} s in the timeline: {error:+.1%}",
            "MISSED" * (abs(error) > 0.15),
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build with -DKPMPI_TESTS=ON")
    parser.add_argument("--mpi", choices=("openmpi", "mpich"), action="append")
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument(
        "--spin", action="store_true", help="let MPICH's ranks keep their cores while they wait"
    )
    parser.add_argument(
        "--sparta",
        type=Path,
        nargs=2,
        metavar=("PROGRAM", "CIRCLE"),
        help="measure SPARTA instead: its build for Open MPI or --mpi, and its examples/circle",
    )
    arguments = parser.parse_args()
    tests = harness(arguments.build.resolve())
    if arguments.sparta:
        program, circle = (path.resolve() for path in arguments.sparta)
        for ranks in (2, 4):
            measure_sparta(tests, program, circle, (arguments.mpi or ["openmpi"])[0], ranks)
    else:
        for mpi in arguments.mpi or tests.MPIS:
            measure_planted(tests, mpi, arguments.steps, arguments.spin)


if __name__ == "__main__":
    main()
