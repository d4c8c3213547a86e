"""What it costs a job that it can be watched, and how soon it answers.

Usage: python3 tests/bench/live.py   with KP_TEST_BUILD naming a build that has the tests.
It takes about a minute, most of which the jobs sleep.
"""

import contextlib
import os
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from harness import environment, kpreport, program, run
from live_jobs import running

SECONDS = 24
SETTINGS = {"STALL=0": {"stall": 0}, "default": {}, "METRICS": {"metrics": "metrics"}}


def background_seconds(pid):
    """The CPU time of the thread that looks for requests and stalls."""
    for task in Path(f"/proc/{pid}/task").iterdir():
        if (task / "comm").read_text() == "kpmpi-snapshot\n":
            return int((task / "schedstat").read_text().split()[0]) / 1e9
    raise LookupError(pid)


def job(paths, name, **options):
    """It has so many call paths, and then calls one kernel for ever. It saves only on request."""
    letters = [f"{chr(97 + i // 26)}{chr(97 + i % 26)}" for i in range(100)]
    steps = ["call kpmpi_snapshot"]
    for region in letters[: paths // 100]:
        steps += [f"push r{region}", *(f"for k{kernel}" for kernel in letters), "pop"]
    command = [program("play"), *steps, "repeat 1000000", "for k 50", "done"]
    return running(command, environment(checkpoint=0, output=name, **options), f"{name}.log")


def measure_background():
    with contextlib.ExitStack() as stack:
        jobs = {
            (paths, name): stack.enter_context(job(paths, f"{paths}-{name}", **options))
            for paths in (100, 5000)
            for name, options in SETTINGS.items()
        }
        time.sleep(2)
        before = {key: background_seconds(process.pid) for key, process in jobs.items()}
        time.sleep(SECONDS)
        for (paths, name), process in jobs.items():
            share = (background_seconds(process.pid) - before[paths, name]) / SECONDS
            print(f"{paths:5} paths, {name:8} {100 * share:.4f}% of a core")


def measure_answers():
    waits = []
    with job(5000, "asked"):
        time.sleep(1)
        for pause in (0, 0, 0.5, 1, 2, 2.5, 0, 2.7):
            time.sleep(pause)
            began = time.monotonic()
            kpreport("snapshot", "asked")
            waits.append(time.monotonic() - began)
    print(f"kpreport snapshot takes {min(waits):.1f} to {max(waits):.1f} s")


def measure_whole_run():
    best = {}
    for _ in range(100):
        for name in ("STALL=0", "default"):
            began = time.perf_counter()
            run([program("play"), "for k"], env=environment(summary="none", **SETTINGS[name]))
            best[name] = min(best.get(name, 1), time.perf_counter() - began)
    for name, seconds in best.items():
        print(f"start to end of an empty run, {name:8} {1e3 * seconds:.2f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        measure_background()
        measure_answers()
        measure_whole_run()
