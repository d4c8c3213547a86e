"""Measures how well the series and kpreport steps find what was planted, and what they cost.

KP_TEST_BUILD=build python3 tests/bench/steps.py [--sparta PROGRAM FOLDER_OF_in.collide]
"""

import argparse
import json
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from harness import TEST_BIN, environment, kpreport, report, run

STEPS = 100_000
STEP_NS = 30_000
SPARTA_KERNELS = {
    "Move": "TagUpdateMove",
    "Coll": "TagCollideCollisions",
    "Sort": "TagParticleSort",
}


def size_of(folder: Path) -> int:
    return next(folder.glob("*/rank0.kpt")).stat().st_size


def planted_loop(folder: Path) -> None:
    for steps in (STEPS // 10, STEPS):
        output = folder / str(steps)
        run([TEST_BIN / "steps_loop", steps, STEP_NS], env=environment(output=output))
        print(f"{steps} steps: kpmpi holds {report(output)['ranks'][0]['tool_bytes']} bytes")
    found = json.loads(kpreport("steps", "--format", "json", output).stdout)
    print(f"steps: {found['steps']} calls of {found['step']}")
    print(f"drift: {found['drift']} (20% was planted)")
    print(f"jumps: {found['jumps']} (at step 60000; a bin has {STEPS // len(found['bins'])} steps)")
    print(f"slow steps: {found['slow_steps']} (every 100)")


def file_growth(folder: Path) -> None:
    for extra_kernels in (0, 600):
        command = [TEST_BIN / "steps_loop", 2000, 1_700_000, extra_kernels]
        with_series, without = folder / f"with{extra_kernels}", folder / f"without{extra_kernels}"
        run(command, env=environment(output=with_series, sample=0))
        run(command, env=environment(output=without, sample=0, checkpoint=0, signals="off"))
        growth = size_of(with_series) - size_of(without)
        print(f"a rank file with {extra_kernels + 7} kernels grows by {growth} bytes")


def tiny_job(folder: Path) -> None:
    """Without the series there is no thread for snapshots either, so this is an upper bound."""
    times: list[list[float]] = [[], []]
    for _ in range(100):
        for place, options in enumerate(({}, {"checkpoint": 0, "signals": "off"})):
            env = environment(output=folder / "tiny", summary="none", **options)
            start = time.perf_counter()
            run([TEST_BIN / "steps_loop", 1, 1], env=env)
            times[place].append(time.perf_counter() - start)
    extra = statistics.median(a - b for a, b in zip(*times, strict=True))
    print(
        f"a tiny job takes {1000 * extra:.2f} ms longer with the series and the snapshots' thread"
    )


def sparta(folder: Path, program: Path, inputs: Path) -> None:
    size = [word for axis in "xyz" for word in ("-v", axis, 24)]
    command = [program, "-k", "on", "-sf", "kk", "-log", "none", *size, "-in", "in.collide"]
    table = run(command, env=environment(output=folder / "sparta"), cwd=inputs).stdout
    for name, part in SPARTA_KERNELS.items():
        shares = []
        for options in ([], ["--steady"]):
            parsed = report(folder / "sparta", *options)
            seconds = sum(k["time_s"]["mean"] for k in parsed["kernels"] if part in k["label"])
            shares.append(100 * seconds / parsed["run"]["wall_s"]["mean"])
        own = re.findall(rf"^{name} .*\| *([\d.]+)$", table, re.MULTILINE)[-1]
        print(f"{name}: {own}% in SPARTA's table, {shares[1]:.2f}% steady, {shares[0]:.2f}% in all")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sparta", nargs=2, type=Path, metavar=("PROGRAM", "FOLDER"))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        planted_loop(Path(name))
        file_growth(Path(name))
        tiny_job(Path(name))
        if arguments.sparta:
            sparta(Path(name), *(path.resolve() for path in arguments.sparta))


if __name__ == "__main__":
    main()
