"""What recording sites adds to a run, and what resolving them and advising cost in kpreport.

Usage: python3 tests/bench/sites.py   with KP_TEST_BUILD naming a build that has the tests.
Times are CPU milliseconds, the best of several runs.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from harness import KPREPORT, TEST_BIN, environment


def cpu_ms(command, env, repeats):
    times = []
    for _ in range(repeats):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, env=env, **quiet) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, command
        times.append(1e3 * (usage.ru_utime + usage.ru_stime))
    return min(times)


def main():
    print(f"{'labels':>8} {'sites':>5} {'run':>8} {'file, B':>9} {'json':>8} {'advise':>8}")
    for labels, repeats in ((1, 15), (5100, 15), (300_000, 2)):
        for switch in ("off", "on"):
            with tempfile.TemporaryDirectory() as output:
                env = environment(sites=switch, output=output, summary="none")
                run = cpu_ms([TEST_BIN / "sites_inlined", "many", str(labels)], env, repeats)
                file = next(Path(output).glob("*/rank0.kpt"))
                json, advise = (
                    cpu_ms([KPREPORT, command, file], env, 2) for command in ("json", "advise")
                )
                size = file.stat().st_size
            print(f"{labels:8} {switch:>5} {run:8.1f} {size:9} {json:8.1f} {advise:8.1f}")


if __name__ == "__main__":
    main()
