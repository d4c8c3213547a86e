"""What it takes to export ten million events, and to read a large run into Python.

Usage: exports.py [BUILD]    with a Python that has the package kpmpi installed, and Open MPI
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
os.environ["KP_TEST_BUILD"] = sys.argv[1] if len(sys.argv) > 1 else "build"

from harness import KPREPORT, environment, mpirun, program, run  # noqa: E402

RING_STEPS = 125_000
RANKS, NODES = 1024, 2000
READ_TABLE = "import kpmpi, sys; print(len(getattr(kpmpi.load(sys.argv[1]), sys.argv[2])))"


def cost(*command):
    """The command's output, and its seconds and peak memory in words."""
    result = run(["time", "-f", "%e %M", *command], timeout=600)
    seconds, kib = result.stderr.split()[-2:]
    return result.stdout, f"{float(seconds):.1f} s, {int(kib) * 1024 / 1e6:.0f} MB of memory"


def megabytes(folder, pattern):
    return sum(path.stat().st_size for path in Path(folder).rglob(pattern)) / 1e6


def export(name, command):
    run(command, env=environment(timeline=1, output=name))
    _, otf2 = cost(KPREPORT, "export", "--format", "otf2", "-o", "trace", name)
    _, chrome = cost(KPREPORT, "export", "--format", "chrome", "-o", os.devnull, name)
    subprocess.run(["otf2-print", "--silent", "-Werror", "trace/traces.otf2"], check=True)
    listed = run(["otf2-print", "--show-global-defs", "trace/traces.otf2"]).stdout
    events = sum(map(int, re.findall(r"# Events: (\d+)", listed)))
    print(f"{name}: {events:,} events, {megabytes(name, 'rank*.kpt'):.0f} MB of rank files")
    print(f"  otf2: {otf2}, {megabytes('trace', '*.evt'):.0f} MB written\n  chrome: {chrome}")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        export("kernels", [program("timeline_load"), "mixed", 10_000_000])
        export(
            "messages", [*mpirun("openmpi", 2), program("timeline_messages-openmpi"), RING_STEPS]
        )
        run([program("make_run"), "large", RANKS, NODES])
        for table in ("tree", "nodes"):
            rows, taken = cost(sys.executable, "-c", READ_TABLE, "large", table)
            print(f"Python, {table} of {RANKS} ranks: {int(rows):,} rows, {taken}")


if __name__ == "__main__":
    main()
