#!/usr/bin/env python3
"""GPU timing on a real device with real Kokkos: its cost beside no tool and space-time-stack, and
how right its figures are. Ends with status 1 if a target is missed."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# Title, scene, steps in a batch, and the most that kpmpi may take against no tool.
WORKLOADS = [
    ("empty kernels", "empty", 10000, 1.35),
    ("10 us kernels", "short", 4000, 1.05),
    ("two 200 us kernels on two streams", "streams", 200, 1.02),
]


def output_of(command, env=None):
    done = subprocess.run(list(map(str, command)), env=env, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{command[0]} ended with status {done.returncode}\n{done.stdout}{done.stderr}")
    return done.stdout


class Bench:
    def __init__(self, options, folder):
        self.options = options
        self.folder = folder
        self.library = options.build / "lib/libkpmpi.so"
        self.program = options.program or self.build_program()
        self.missed = False

    def build_program(self):
        build = self.folder / "build"
        source = ROOT / "tests/gpu/kokkos"
        output_of(["cmake", "-S", source, "-B", build, f"-DKokkos_ROOT={self.options.kokkos}"])
        output_of(["cmake", "--build", build])
        return build / "bin/gpu_workloads"

    def run(self, scene, count, tool):
        """The JSON lines that the program printed. The run is left in self.output."""
        self.output = tempfile.mkdtemp(dir=self.folder)
        env = {k: v for k, v in os.environ.items() if not k.startswith(("KPMPI_", "KOKKOS_"))}
        if tool:
            env.update(KOKKOS_TOOLS_LIBS=str(tool), KPMPI_OUTPUT=self.output)
        lines = output_of([self.program, scene, count], env).splitlines()
        return [json.loads(line) for line in lines if line.startswith('{"')]

    def report(self):
        kpreport = self.options.build / "bin/kpreport"
        report = json.loads(output_of([kpreport, "json", self.output]))
        if report["run"]["timing"] != "device":
            sys.exit("kpmpi did not time kernels on the device")
        return report["ranks"][0], {node["path"][-1]: node for node in report["nodes"]}

    def say(self, text, met):
        self.missed |= not met
        print(text + ("" if met else "  MISSED"), flush=True)

    def cost(self):
        tools = [None, self.library, self.options.peer]
        print(f"{'us a step':34} {'no tool':>8} {'kpmpi':>8} {'ratio':>6} {'peer':>8} {'ratio':>6}")
        for title, scene, count, limit in WORKLOADS:
            rounds = [
                [self.run(scene, count, tool)[0]["step_us"] for tool in tools]
                for _ in range(self.options.rounds)
            ]
            bare, ours, peer = map(statistics.median, zip(*rounds, strict=True))
            each = " ".join(f"{ours / bare:.3f}" for bare, ours, _ in rounds)
            self.say(
                f"{title:34} {bare:8.2f} {ours:8.2f} {ours / bare:6.3f} {peer:8.2f} "
                f"{peer / bare:6.2f}  (at most {limit}; rounds: {each})",
                ours / bare <= limit,
            )

    def accuracy(self):
        self.run("streams", 200, self.library)
        rank, nodes = self.report()
        print(f"on {rank['gpu_name']}")
        for label in ("left", "right"):
            each = 1e6 * nodes[label]["gpu_s"]["mean"] / nodes[label]["calls"]["mean"]
            self.say(f"200 us kernel '{label}': {each:.2f} us", abs(each / 200 - 1) <= 0.02)

    def attribution(self):
        """Counts as misplaced all time above a node's truth, launch overhead included."""
        self.run("threads", 100, self.library)
        rank, nodes = self.report()
        right = sum(
            min(nodes[f"{i // 4}.{i % 4}"]["gpu_s"]["mean"], 100e-6 * (150 + 20 * i))
            for i in range(16)
        )
        share = 100 * right / rank["gpu_s"]
        self.say(f"4 threads, 8 streams, 16 labels: {share:.2f}% on the right node", share >= 99)

    def endurance(self):
        count = self.options.launches // 5 * 5
        resident = [
            line["resident_bytes"] / 2**20 for line in self.run("many", count, self.library)
        ]
        _, nodes = self.report()
        seen = int(nodes["many"]["gpu_launches"]["mean"])
        self.say(f"{count} launches: {seen} records", seen == count)
        sizes = " ".join(f"{size:.1f}" for size in resident)
        self.say(f"resident MiB after each fifth: {sizes}", resident[-1] - resident[0] < 4)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="kpmpi's build folder")
    parser.add_argument("--peer", type=Path, required=True, help="space-time-stack without MPI")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--kokkos", type=Path, help="install prefix of a Kokkos 5 with CUDA")
    source.add_argument("--program", type=Path, help="a gpu_workloads that is already built")
    parser.add_argument("--rounds", type=int, default=9, help="the median is reported")
    parser.add_argument("--launches", type=int, default=5000000)
    options = parser.parse_args()
    # Kokkos runs on without a tool that it cannot load, which would then look free.
    if not options.peer.is_file():
        parser.error(f"{options.peer}: no such library")
    for name, value in vars(options).items():
        if isinstance(value, Path):
            setattr(options, name, value.resolve())
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options, Path(folder))
        bench.accuracy()
        bench.attribution()
        bench.cost()
        bench.endurance()
    return int(bench.missed)


if __name__ == "__main__":
    sys.exit(main())
