"""Times kpreport on synthetic runs of the largest sizes that it is meant for.

python3 tests/bench/reading.py BUILD [--quick]

It needs 2.2 GB in the temporary folder; --quick leaves out the 40,960 files and needs 0.3 GB.
"""

import argparse
import math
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
    # Through GNU time, since the peak that wait4 gives starts from this process's own.
    measured = ["time", "-f", "%M", *command]
    for _ in range(repeats):
        start = time.perf_counter()
        done = subprocess.run(measured, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        seconds.append(time.perf_counter() - start)
        if done.returncode != 0 or b"warning" in done.stderr:
            raise RuntimeError(f"{command} ended with {done.returncode}: {done.stderr!r}")
        megabytes.append(int(done.stderr.split()[-1]) * 1024 / 1e6)
    return min(seconds), max(megabytes)


def growth(small: list, large: list, factor: int) -> float:
    """How many times as long `large` takes. It takes turns with `factor` runs of `small`."""
    script = 'count=$1; shift; for i in $(seq "$count"); do "$@" >/dev/null || exit; done'
    jobs = [(["sh", "-c", script, "sh", n, *job], None) for n, job in ((factor, small), (1, large))]
    pairs = [in_turns(*jobs) for _ in range(3)]
    return statistics.median(factor * longer / many for (many, _), (longer, _) in pairs)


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

    def command(self, name, run):
        return [self.kpreport, name, *[run] * (1 + (name == "compare"))]

    def rank_files(self, quick):
        what = "top-down, 4,096 rank files of 2,000 nodes"
        with self.generated(4096, 2000) as run:
            small = self.command("top-down", run)
            seconds, megabytes = timed(small, 3)
            yield row(what, seconds, "s", 3)
            yield row(f"{what}, memory", megabytes, "MB", 100)
            if not quick:
                yield from self.more_rank_files(small, megabytes)

    def more_rank_files(self, small, small_megabytes):
        what = "top-down, ten times the files"
        with self.generated(40960, 2000) as run:
            large = self.command("top-down", run)
            _, megabytes = timed(large, 1)
            yield row(f"{what}, time over that", growth(small, large, 10), "", 11)
        yield row(f"{what}, memory", megabytes, "MB", 100)
        each = (megabytes - small_megabytes) * 1e6 / (40960 - 4096)
        yield row(f"{what}, memory for each further file", each, "bytes", None)

    def merged_file(self):
        with self.generated(100_000, 5000, ["merged"]) as run:
            for view in VIEWS:
                seconds, _ = timed(self.command(view, run), 5)
                what = f"{view}, merged file of 100,000 ranks and 5,000 nodes"
                yield row(what, seconds, "s", 0.2)

    def large_trees(self):
        with self.generated(4, 62_500) as quarter, self.generated(4, 250_000) as run:
            for name in ("json", "bottom-up", "compare"):
                what = f"{name}, 4 rank files of 250,000 nodes"
                large = self.command(name, run)
                seconds, megabytes = timed(large, 2)
                yield row(what, seconds, "s", 5)
                yield row(f"{what}, memory", megabytes, "MB", 1000)
                each = growth(self.command(name, quarter), large, 4) / 4
                yield row(f"{what}, a node over 62,500", each, "", 1.5)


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
