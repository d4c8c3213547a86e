"""How often TUNE finds a planted value, and what it gains on kernels of real Kokkos.

Usage: python3 tests/bench/tuning.py PROGRAM planted [RUNS [SIZE]]
       python3 tests/bench/tuning.py PROGRAM teams|tiles|tile-sum RUNS SIZE
PROGRAM is tests/kokkos/tuned.cpp, built against a Kokkos with tuning. KP_TEST_BUILD names a build
of kpmpi. Each run starts with no tuning file.
"""

import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from harness import environment, run

PLANTED_BEST = 21
CALLS = 400


def measure(program, workload, calls, size, tuning_file=None):
    """Seconds of a late call, seconds of all calls, and the result. With no file, with no tool."""
    with tempfile.TemporaryDirectory() as output:
        env = environment(tool=False)
        if tuning_file:
            settings = {"KOKKOS_TUNE_INTERNALS": "1"}
            env = environment(settings, tune=tuning_file, output=output, summary="none")
        return [float(word) for word in run([program, workload, calls, size], env).stdout.split()]


def planted(program, runs, size):
    values = []
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as folder:
            call_s, _, value = measure(program, "planted", 200, size, f"{folder}/file")
        values.append(int(value))
    others = [value for value in values if value != PLANTED_BEST]
    print(f"planted, {1e6 * call_s:.0f} us a call: {runs - len(others)} of {runs} runs", end="")
    print(f" had the best value at call 200; the others had {others}")


def kernel(program, workload, runs, size):
    rows = []
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "file")
            row = [measure(program, workload, CALLS, size, it) for it in (None, file, file)]
            choice = file.read_text().splitlines()[-1].split()[3] if file.exists() else "none"
        assert [result for _, _, result in row] == [1, 1, 1], "the kernel's result is wrong"
        rows.append(row)
        print(f"  no tool {1e6 * row[0][0]:9.1f} us, tuned {1e6 * row[2][0]:9.1f} us: {choice}")
    speedup = statistics.median(row[0][0] / row[2][0] for row in rows)
    first_run = statistics.median(row[1][1] / row[0][1] for row in rows)
    print(f"{workload} {size}: {speedup:.2f} times as fast as with no tool;", end="")
    print(f" the {CALLS} calls of the run that searched took {first_run:.2f} times as long")


def main():
    program, workload, *numbers = sys.argv[1:]
    runs, size = [*map(int, numbers), *(20, 2000)[len(numbers) :]]
    if workload == "planted":
        planted(program, runs, size)
    else:
        kernel(program, workload, runs, size)


if __name__ == "__main__":
    main()
