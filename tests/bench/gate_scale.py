"""Measures compare on large profiles, and history on many reports.

KP_TEST_BUILD=build python3 tests/bench/gate_scale.py [REPORTS]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
import harness  # noqa: E402


def measure(title, *arguments):
    start = time.monotonic()
    process = subprocess.Popen([harness.KPREPORT, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) in (0, 1)
    seconds, cpu = time.monotonic() - start, usage.ru_utime + usage.ru_stime
    print(f"{title}: {seconds:.2f} s, {cpu:.2f} s of CPU, {usage.ru_maxrss / 1024:.0f} MiB")


def make_run(folder, nodes):
    harness.run([harness.program("make_run"), folder, 4, nodes])
    return folder


def measure_compare(scratch):
    # Each side has a few nodes that the other lacks.
    for nodes in (25_000, 250_000):
        sides = [make_run(scratch / f"run{n}", n) for n in (nodes - 100, nodes - 1)]
        measure(f"compare, {nodes:,} nodes", "compare", *sides)
        measure("  with --min-share 0", "compare", *sides, "--min-share=0", "--format=json")


def measure_history(scratch, count):
    text = harness.kpreport("json", make_run(scratch / "small", 2000)).stdout
    run_id = json.dumps(json.loads(text)["run"]["id"])
    (scratch / "reports").mkdir()
    for i in range(count):
        (scratch / f"reports/{i}.json").write_text(text.replace(run_id, f'"run-{i}"', 1))
    measure(f"history, {count:,} reports of 2,000 nodes", "history", scratch / "reports")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measure_compare(Path(folder))
        measure_history(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 1000)
