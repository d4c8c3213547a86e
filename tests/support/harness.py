"""Runs the built product for the tests: kpreport, programs under the tool, and mpirun."""

import functools
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("KP_TEST_BUILD", ROOT / "build")).resolve()
LIBRARY = BUILD / "lib/libkpmpi.so"
KPREPORT = BUILD / "bin/kpreport"
TEST_BIN = BUILD / "tests/bin"
SANITIZED = "KPMPI_SANITIZE:STRING=\n" not in (BUILD / "CMakeCache.txt").read_text()
MPIS = ["openmpi", "mpich"]

# Small machines, containers that run as root, and no traffic beyond this host.
MPI_ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_osc": "sm,pt2pt",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "UCX_TLS": "self,sm",
    "HWLOC_COMPONENTS": "-opencl,-gl,-cuda,-nvml,-pci,-linuxio",
}


UNDER_SECCOMP = "Seccomp:\t2" in Path("/proc/self/status").read_text()


@functools.cache
def survives_perf_event():
    """Whether the filter that the tests run under lets a process live that tries that call."""
    number = {"x86_64": 298, "aarch64": 241}[os.uname().machine]
    trial = f"import ctypes; ctypes.CDLL(None).syscall({number}, None, 0, -1, -1, 0)"
    return run([sys.executable, "-c", trial], status=None).returncode == 0


def fit_to_filter(options):
    """Under a filter kpmpi samples only if it is asked to, so the tests ask where that is safe."""
    if survives_perf_event():
        return {"sample": 100, **options}
    if options.get("sample") or options.get("counters"):
        unavailable("this machine's seccomp filter kills for perf_event")
    return options


def environment(extra=None, tool=True, **options):
    """The environment of a profiled job. Keyword options become KPMPI_<NAME>."""
    env = {k: v for k, v in os.environ.items() if not k.startswith(("KPMPI_", "KOKKOS_", "SLURM_"))}
    env.update(MPI_ENVIRONMENT)
    if tool:
        env["KOKKOS_TOOLS_LIBS"] = env["KOKKOS_PROFILE_LIBRARY"] = str(LIBRARY)
        options = fit_to_filter(options) if UNDER_SECCOMP else options
    env.update({f"KPMPI_{name.upper()}": str(value) for name, value in options.items()})
    env.update(extra or {})
    return env


def run(command, env=None, status=0, timeout=120, **popen):
    """Runs a command to its end, and checks its exit status unless `status` is None."""
    popen = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **popen}
    command = [word if isinstance(word, bytes) else str(word) for word in command]
    with subprocess.Popen(
        command, env=env, encoding="utf-8", errors="replace", start_new_session=True, **popen
    ) as process:
        try:
            out, err = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGTERM)
            try:
                process.wait(5)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
            raise
    assert status is None or process.returncode == status, (process.returncode, command, out, err)
    assert "Sanitizer" not in (err or "") and "runtime error:" not in (err or ""), err
    return subprocess.CompletedProcess(command, process.returncode, out, err)


def unavailable(reason):
    """Skips a test that this machine cannot run. CI has everything, so there it is a failure."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    """A built test program or example, unless its dependencies were not found."""
    for path in (TEST_BIN / name, BUILD / "bin" / name):
        if path.exists():
            return path
    unavailable(f"{name} is not built")


def mpirun(mpi, ranks):
    """The words that start `ranks` ranks. The MPIs leak, so leak checks are off beneath them."""
    launcher = shutil.which(f"mpirun.{mpi}") or (mpi == "openmpi" and shutil.which("mpirun"))
    if not launcher:
        unavailable(f"{mpi} is not installed")
    local = ["-hosts", "127.0.0.1"] if mpi == "mpich" else []
    return ["env", "LSAN_OPTIONS=detect_leaks=0", launcher, *local, "-np", str(ranks)]


def as_service(*changes):
    """The words that start a command under systemd's filter, which kills for any other call."""
    if not shutil.which("systemd-analyze"):
        unavailable("systemd is not installed")
    return [sys.executable, ROOT / "tests/support/as_service.py", *changes]


def kpreport(*arguments, status=0, env=None, **popen):
    return run([KPREPORT, *arguments], env=environment(env, tool=False), status=status, **popen)


def report(*arguments):
    """`kpreport json`, parsed."""
    return json.loads(kpreport("json", *arguments).stdout)


def nodes(parsed):
    """A report's nodes by their labels joined with "/"."""
    return {"/".join(node["path"]): node for node in parsed["nodes"]}


def warnings(parsed):
    """A report's warnings as {code: its messages, one a line}."""
    found = {}
    for warning in parsed["warnings"]:
        found[warning["code"]] = found.get(warning["code"], "") + warning["message"] + "\n"
    return found


def play(*steps, mpi=None, ranks=1, status=0, env=None, **options):
    """Plays a script (see play.c) under the tool. Keyword options become KPMPI_<NAME>."""
    command = [*mpirun(mpi, ranks), program(f"play-{mpi}")] if mpi else [program("play")]
    return run([*command, *steps], env=environment(env, **options), status=status)
