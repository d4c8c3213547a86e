"""Times kpreport on synthetic runs of the largest sizes that it is meant for.

python3 tests/bench/reading.py BUILD [--quick]

It needs 2.2 GB in the temporary folder; --quick leaves out the 40,960 files and needs 0.3 GB.
"""

import argparse
import math
import os
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from turns import in_turns

VIEWS = ["top-down", "bottom-up", "kernels", "memory", "imbalance", "ranks", "advise", "info"]


def timed(command: list, repeats: int) -> tuple[float, float]:
    """The shortest wall time in seconds, and the highest peak RSS in MB."""
    seconds, megabytes = [], []
    for _ in range(repeats):
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        complaints = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
        seconds.append(time.perf_counter() - start)
        megabytes.append(usage.ru_maxrss * 1024 / 1e6)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0 or b"warning" in complaints:
            raise RuntimeError(f"{command} ended with {process.returncode}: {complaints!r}")
    return min(seconds), max(megabytes)


def row(what: str, value: float, unit: str, target: float | None) -> dict:
    return {"what": what, "value": round(value, 3), "unit": unit, "target": target}


class Bench:
    def __init__(self, build: Path):
        self.kpreport = build / "bin/kpreport"
        self.make_run = build / "tests/bin/make_run"

    @contextmanager
    def generated(self, ranks, nodes, form=()):
        with tempfile.TemporaryDirectory() as run:
            subprocess.run([self.make_run, run, str(ranks), str(nodes), *form], check=True)
            yield run

    def time(self, ranks, nodes, commands, repeats, form=()):
        """{command: (seconds, MB)} on one generated run."""
        with self.generated(ranks, nodes, form) as run:
            return {
                name: timed([self.kpreport, name, *[run] * (1 + (name == "compare"))], repeats)
                for name in commands
            }

    def rank_files(self, quick):
        what = "top-down, 4,096 rank files of 2,000 nodes"
        with self.generated(4096, 2000) as run:
            seconds, megabytes = timed([self.kpreport, "top-down", run], 3)
            yield row(what, seconds, "s", 3)
            yield row(f"{what}, memory", megabytes, "MB", 100)
            if not quick:
                yield from self.more_rank_files(run, megabytes)

    def more_rank_files(self, small_run, small_megabytes):
        """The large run takes turns with ten readings of the small one."""
        what = "top-down, ten times the files"
        script = 'for i in $(seq 10); do "$@" || exit; done'
        ten_small = ["sh", "-c", script, "sh", self.kpreport, "top-down", small_run]
        with self.generated(40960, 2000) as run:
            large = [self.kpreport, "top-down", run]
            _, megabytes = timed(large, 1)
            pairs = [in_turns((ten_small, None), (large, None)) for _ in range(3)]
        ratio = statistics.median(10 * longer / ten for (ten, _), (longer, _) in pairs)
        yield row(what, ratio, "times as long", 11)
        yield row(f"{what}, memory", megabytes, "MB", 100)
        growth = (megabytes - small_megabytes) * 1e6 / (40960 - 4096)
        yield row(f"{what}, memory for each further file", growth, "bytes", None)

    def merged_file(self):
        times = self.time(100_000, 5000, VIEWS, 5, ["merged"])
        for view, (seconds, _) in times.items():
            yield row(f"{view}, merged file of 100,000 ranks and 5,000 nodes", seconds, "s", 0.2)

    def large_trees(self):
        commands = ["json", "bottom-up", "compare"]
        quarter = self.time(4, 62_500, commands, 2)
        for name, (seconds, megabytes) in self.time(4, 250_000, commands, 2).items():
            what = f"{name}, 4 rank files of 250,000 nodes"
            yield row(what, seconds, "s", 5)
            yield row(f"{what}, memory", megabytes, "MB", 1000)
            growth = seconds / quarter[name][0] / 4
            yield row(f"{what}, time a node", growth, "times that at 62,500", 1.5)


def measure(build: Path, quick: bool = False) -> list[dict]:
    """Rows of what, value, unit and target; a target is the most that is allowed."""
    bench = Bench(build.resolve())
    return [*bench.rank_files(quick), *bench.merged_file(), *bench.large_trees()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    for result in measure(arguments.build, arguments.quick):
        verdict = "" if result["value"] <= (result["target"] or math.inf) else "  MISSED"
        print("{what:64} {value:8.3f} {unit} (at most {target})".format(**result) + verdict)


if __name__ == "__main__":
    main()
