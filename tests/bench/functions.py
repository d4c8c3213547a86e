"""How near `kpreport functions` and `advise` come to what programs measure of themselves.

Usage: python3 tests/bench/functions.py shares | tpetra | sparta SPARTA_BINARY SPARTA_SOURCE
with KP_TEST_BUILD naming a build that has the tests and examples. Each runs on two ranks.
"""

import json
import os
import re
import shutil
import sys
import tempfile
from ctypes.util import find_library
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from harness import environment, kpreport, mpirun, nodes, program, report, run

NAMELESS = ("[unknown function]", "[outside kernels, not sampled]")


def record(*command):
    return run(
        [*mpirun("openmpi", 2), *command], env=environment(summary="none"), timeout=600
    ).stdout


def print_advice_and_names(truth):
    wall = report()["run"]["wall_s"]["mean"]
    for finding in json.loads(kpreport("advise", "--format", "json").stdout)["findings"]:
        print(f"{finding['cost_s'] / wall:6.1%}  {finding['code']}: {finding['message']}")
    print(f"{truth / wall:6.1%}  is what the first should come to, of {wall:.1f} s")
    lines = kpreport("export", "--format", "folded", "--by", "calls").stdout.splitlines()
    named = sum(int(line.split()[-1]) for line in lines if not any(n in line for n in NAMELESS))
    print(f"{named / 1e9 / wall:6.1%}  of the wall time has a name")


def shares():
    # A process counts as a rank only if it has an MPI.
    output = record("env", f"LD_PRELOAD={find_library('mpi')}", program("sampled"), "shares", "30")
    parsed = report()
    wall = parsed["run"]["wall_s"]["mean"]
    functions = {each["function"]: each for each in parsed["functions"]}
    print(sum(rank["samples"] for rank in parsed["ranks"]), "samples; shares of wall time:")
    for name in ("sixty", "thirty", "ten", "nap"):
        own = sum(float(found) for found in re.findall(rf"^{name} (\S+)", output, re.M)) / 2
        parts = [functions[name].get(key) for key in ("self_s", "blocked_s", "core_wait_s")]
        sampled = sum(part["mean"] for part in parts if part)
        print(f"{name:>8} {own / wall:6.1%} by its own clock, {sampled / wall:6.1%} by samples")


def tpetra():
    record(program("tpetra_cg"), "100")
    print_advice_and_names(nodes(report())["solve/matvec"]["self_s"]["mean"])


def sparta(binary, source):
    circle = Path(source) / "examples/circle"
    for name in ("air.species", "air.vss", "data.circle"):
        shutil.copy(circle / name, name)
    script = (circle / "in.circle").read_text()
    for old, new in [
        ("20 20 1", "40 40 1"),
        ("rcb cell", "clump yxz"),
        ("fnum 0.001", "fnum 0.0002"),
    ]:
        script = script.replace(old, new)
    ending = """fix even balance 100 1.1 rcb part
dump d particle all 10 /dev/null id type x y z vx vy vz
run 1300"""
    Path("in.dumps").write_text(re.sub(r"^run\s.*", ending, script, flags=re.M))
    output = record(binary, "-k", "on", "-sf", "kk", "-in", "in.dumps")
    print_advice_and_names(float(re.search(r"^Output *\|[^|]*\|([^|]*)", output, re.M)[1]))


def main():
    name, *paths = sys.argv[1:] or ["none"]
    if name not in ("shares", "tpetra", "sparta"):
        sys.exit(__doc__)
    paths = [Path(path).resolve() for path in paths]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        {"shares": shares, "tpetra": tpetra, "sparta": sparta}[name](*paths)


if __name__ == "__main__":
    main()
