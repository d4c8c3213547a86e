"""How often TUNE finds a planted value, and what it gains on kernels of real Kokkos.

Usage: python3 tests/bench/tuning.py PROGRAM planted [RUNS [SIZE]]
       python3 tests/bench/tuning.py PROGRAM teams|short-rows|tiles|tile-sum RUNS SIZE
PROGRAM is tests/kokkos/tuned.cpp, built against a Kokkos with tuning. KP_TEST_BUILD names a build
of kpmpi. Each run starts with no tuning file.
"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from harness import environment, run

PLANTED_BEST = 21
CALLS = 400


def measure(program, workload, calls, size, tune="", tool=True):
    """The seconds of a late call, the seconds of all calls, and the result."""
    with tempfile.TemporaryDirectory() as output:
        settings = {"KOKKOS_TUNE_INTERNALS": "1"} if tune else {}
        env = environment(settings, tool, tune=tune, output=output, summary="none")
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
    print(f"{workload} {size}: microseconds of a late call, and the time of all {CALLS} calls")
    print(f"{'no tool':>9} {'profiled':>9} {'tuned':>9} {'searching/no tool':>18}  choice")
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "file")
            plain = measure(program, workload, CALLS, size, tool=False)
            profiled, searching, tuned = (
                measure(program, workload, CALLS, size, tune) for tune in ("", file, file)
            )
            choice = file.read_text().splitlines()[-1].split()[3] if file.exists() else "none"
        assert plain[2] == searching[2] == tuned[2] == 1, "the kernel's result is wrong"
        times = " ".join(f"{1e6 * figures[0]:9.1f}" for figures in (plain, profiled, tuned))
        print(f"{times} {searching[1] / plain[1]:18.2f}  {choice}")


def main():
    program, workload, *numbers = sys.argv[1:]
    runs, size = [*map(int, numbers), *(20, 2000)[len(numbers) :]]
    if workload == "planted":
        planted(program, runs, size)
    else:
        kernel(program, workload, runs, size)


if __name__ == "__main__":
    main()
