#!/usr/bin/env python3
"""GPU timing on a real device with real Kokkos: its cost beside no tool and space-time-stack, and
how right its figures are. Ends with status 1 if a figure is beyond its limit."""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from turns import alone

ROOT = Path(__file__).resolve().parents[2]

# Title, scene, steps in a batch, and the most that kpmpi may take against no tool, with CUPTI and
# with sampled fences.
WORKLOADS = [
    ("empty kernels", "empty", 4000, 1.10, None),
    ("10 us kernels", "short", 1500, 1.05, 1.05),
    ("two 200 us kernels on two streams", "streams", 100, 1.02, 1.05),
]
HEAT_ARGUMENTS = "-N 20000 -I 20000 -X 100 -Y 100 -Z 100".split()
HEAT_LIMITS = {"auto": 1.03, "off": 1.05}
WARM_UP_BATCHES = 6
# Each group takes turns with a process that has no tool. They are small, since kpmpi counts the
# others' turns as wall time: sampled fences spend more, and launches look less frequent.
GROUPS = [["auto", "idle CUPTI"], ["off"], ["exact", "space-time-stack"]]
# The cores of a virtual machine differ in speed. The tool's own threads then count in its cost too.
ON_ONE_CORE = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
PARTS = ["accuracy", "attribution", "cost", "estimates", "heat_cost", "endurance", "survival"]
SURVIVAL_RUNS = 10


def output_of(command, env=None, lines=0):
    done = subprocess.run(
        list(map(str, command)), env=env, input="\n" * lines, capture_output=True, text=True
    )
    if done.returncode != 0:
        sys.exit(f"{command[0]} ended with status {done.returncode}\n{done.stdout}{done.stderr}")
    return done.stdout


def run_batch(process):
    process.stdin.write("\n")
    process.stdin.flush()
    return json.loads(process.stdout.readline())["step_us"]


class Bench:
    def __init__(self, options, folder):
        self.options = options
        self.folder = folder
        self.library = options.build / "lib/libkpmpi.so"
        self.others = {
            "space-time-stack": options.peer,
            "idle CUPTI": options.build / "tests/bin/libidle_cupti.so",
        }
        # Kokkos runs on without a tool that it cannot load, which would then look free.
        for library in (self.library, *self.others.values()):
            if not library.is_file():
                sys.exit(f"{library}: no such library")
        self.program = options.program or self.build_program()
        self.missed = False

    def build_program(self):
        build = self.folder / "build"
        source = ROOT / "tests/gpu/kokkos"
        output_of(["cmake", "-S", source, "-B", build, f"-DKokkos_ROOT={self.options.kokkos}"])
        output_of(["cmake", "--build", build])
        return build / "bin/gpu_workloads"

    def environment(self, tool):
        """`tool` is None, one of self.others, or a KPMPI_GPU. The run will be in self.output."""
        self.output = tempfile.mkdtemp(dir=self.folder)
        env = {k: v for k, v in os.environ.items() if not k.startswith(("KPMPI_", "KOKKOS_"))}
        if tool in self.others:
            env.update(KOKKOS_TOOLS_LIBS=str(self.others[tool]))
        elif tool:
            env.update(
                KOKKOS_TOOLS_LIBS=str(self.library), KPMPI_OUTPUT=self.output, KPMPI_GPU=tool
            )
        return env

    def run(self, scene, count, tool="auto"):
        """The JSON lines that the program printed."""
        lines = output_of([self.program, scene, count], self.environment(tool), 1).splitlines()
        return [json.loads(line) for line in lines if line.startswith('{"')]

    def report(self, timing="device"):
        kpreport = self.options.build / "bin/kpreport"
        report = json.loads(output_of([kpreport, "json", self.output]))
        if report["run"]["timing"] != timing:
            sys.exit(f"the timing is {report['run']['timing']}, not {timing}")
        return report["ranks"][0], {node["path"][-1]: node for node in report["nodes"]}

    def say(self, text, met):
        self.missed |= not met
        print(text + ("" if met else "  MISSED"), flush=True)

    def say_ratio(self, title, ratio, limit):
        beside = f" (limit {limit:.2f})" if limit else ""
        self.say(f"{title}: {ratio:.3f}{beside}", not limit or ratio <= limit)

    def steps_in_turns(self, scene, count, tools):
        """Each tool's mean time for a step. The processes take turns at running a batch."""
        with ExitStack() as stack:
            processes = [
                stack.enter_context(
                    subprocess.Popen(
                        [*ON_ONE_CORE, self.program, scene, str(count)],
                        env=self.environment(tool),
                        stdin=subprocess.PIPE,
                        stdout=subprocess.PIPE,
                        stderr=subprocess.DEVNULL,
                        text=True,
                    )
                )
                for tool in tools
            ]
            batches = [list(map(run_batch, processes)) for _ in range(self.options.batches)]
            for process in processes:
                process.communicate()
        times = zip(*batches[WARM_UP_BATCHES:], strict=True)
        return dict(zip(tools, map(statistics.mean, times), strict=True))

    def cost(self):
        for title, scene, count, limit, sampled_limit in WORKLOADS:
            for tools in GROUPS:
                steps = self.steps_in_turns(scene, count, [None, *tools])
                bare = steps.pop(None)
                for tool, time in steps.items():
                    self.say_ratio(
                        f"{title}, {bare:.2f} us a step with no tool; {tool}",
                        time / bare,
                        {"auto": limit, "off": sampled_limit}.get(tool),
                    )

    def heat_cost(self):
        """Whole jobs, in a new order each round. A job that was stopped for the others' turns would
        count those as wall time, and so take more fences and snapshots than it does by itself."""
        command = [*ON_ONE_CORE, self.options.heat, *HEAT_ARGUMENTS]
        times = {tool: [] for tool in (None, "auto", "idle CUPTI", "off")}
        order = random.Random(1)
        for _ in range(self.options.rounds):
            for tool in order.sample(list(times), len(times)):
                times[tool].append(alone((command, self.environment(tool)))[0])
        bare = times.pop(None)
        print(f"heat solver: {statistics.mean(bare):.2f} s with no tool")
        for tool, seconds in times.items():
            ratios = [own / other for own, other in zip(seconds, bare, strict=True)]
            error = statistics.stdev(ratios) / len(ratios) ** 0.5
            self.say_ratio(
                f"heat solver, {tool}, with a standard error of {error:.3f}",
                sum(seconds) / sum(bare),
                HEAT_LIMITS.get(tool),
            )

    def estimates(self):
        self.compare_estimates([self.program, "mixed", 1500], ["off"])
        self.compare_estimates([self.program, "streams", 4000], ["off"])
        self.compare_estimates([self.options.heat, *HEAT_ARGUMENTS], ["auto", "off"])
        self.compare_estimates([self.options.heat, "-N", 3000], ["off"])

    def compare_estimates(self, command, tools):
        """Sets each estimate beside the time that CUPTI gives when it times every launch."""
        output_of(command, self.environment("exact"), 1)
        rank, exact = self.report()
        for tool in tools:
            output_of(command, self.environment(tool), 1)
            _, nodes = self.report("sampled" if tool == "off" else "device")
            for label, node in exact.items():
                truth = node.get("gpu_s", {"mean": 0})["mean"]
                if truth < 0.005 * rank["gpu_s"]:
                    continue
                each_us = 1e6 * truth / node["calls"]["mean"]
                time = nodes[label]["gpu_s"]["mean"]
                error = nodes[label].get("gpu_error_s", {"mean": 0})["mean"] / time
                off_by = time / truth - 1
                met = error <= 0.02
                if tool == "off":
                    met = abs(off_by) <= 0.1 or each_us < 50
                self.say(
                    f"{tool:4} {label:30.30} {each_us:6.1f} us: off by {off_by:+7.2%}, "
                    f"error {error:.2%}",
                    met,
                )

    def accuracy(self):
        self.run("streams", 200)
        rank, nodes = self.report()
        print(f"on {rank['gpu_name']}")
        for label in ("left", "right"):
            each = 1e6 * nodes[label]["gpu_s"]["mean"] / nodes[label]["calls"]["mean"]
            self.say(f"200 us kernel '{label}': {each:.2f} us", abs(each / 200 - 1) <= 0.02)

    def attribution(self):
        """Counts as misplaced all time above a node's truth, launch overhead included."""
        self.run("threads", 100)
        rank, nodes = self.report()
        right = sum(
            min(nodes[f"{i // 4}.{i % 4}"]["gpu_s"]["mean"], 100e-6 * (150 + 20 * i))
            for i in range(16)
        )
        share = 100 * right / rank["gpu_s"]
        self.say(f"4 threads, 8 streams, 16 labels: {share:.2f}% on the right node", share >= 99)

    def endurance(self):
        count = self.options.launches // 5 * 5
        resident = [line["resident_bytes"] / 2**20 for line in self.run("many", count)]
        _, nodes = self.report()
        seen = int(nodes["many"]["gpu_launches"]["mean"])
        self.say(f"{count} launches: {seen} records", seen == count)
        sizes = " ".join(f"{size:.1f}" for size in resident)
        self.say(f"resident MiB after each fifth: {sizes}", resident[-1] - resident[0] < 4)

    def survival(self):
        """Without cupti/flush_gate.c, CUPTI crashes in one of the solver's launches here."""
        preload = self.options.build / "tests/bin/libconstant_snapshots.so"
        command = [*ON_ONE_CORE, "env", f"LD_PRELOAD={preload}", self.options.heat, *HEAT_ARGUMENTS]
        snapshots = sum(
            int(output_of(command, self.environment("exact")).split("snapshots")[-1])
            for _ in range(SURVIVAL_RUNS)
        )
        self.say(f"heat solver: no crash beside {snapshots} snapshots", snapshots >= 5000)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="kpmpi's build folder")
    parser.add_argument("--peer", type=Path, required=True, help="space-time-stack without MPI")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--kokkos", type=Path, help="install prefix of a Kokkos 5 with CUDA")
    source.add_argument("--program", type=Path, help="a gpu_workloads that is already built")
    parser.add_argument(
        "--heat", type=Path, required=True, help="mpi_heat_conduction of kokkos-tutorials, built"
    )
    parser.add_argument("--rounds", type=int, default=30, help="of the heat solver")
    parser.add_argument("--batches", type=int, default=40, help="of each other workload")
    parser.add_argument("--launches", type=int, default=5000000)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    for name, value in vars(options).items():
        if isinstance(value, Path):
            setattr(options, name, value.resolve())
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options, Path(folder))
        for part in options.only:
            getattr(bench, part)()
    return int(bench.missed)


if __name__ == "__main__":
    sys.exit(main())
