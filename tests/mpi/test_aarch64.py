"""The rebinding on AArch64, cross-compiled and emulated, against a stand-in for MPI."""

import shutil
from pathlib import Path

import pytest
from harness import ROOT, run

COMPILER = "aarch64-linux-gnu-gcc"
SOURCE = ROOT / "tests/mpi/rebind_alone.c"
BUILDS = [
    ["-fPIE", "-pie", "-Wl,-z,lazy"],
    ["-fno-pie", "-no-pie", "-Wl,-z,lazy"],
    ["-fPIE", "-pie", "-Wl,-z,relro,-z,now"],
    ["-fPIE", "-pie", "-fno-plt", "-mbranch-protection=standard"],
]


@pytest.mark.skipif(
    not (shutil.which(COMPILER) and shutil.which("qemu-aarch64")),
    reason="needs gcc-aarch64-linux-gnu and qemu-user",
)
def test_every_way_of_linking():
    compiler = [COMPILER, "-D_GNU_SOURCE", f"-I{ROOT}"]
    mpi, plugin = Path("libmpi.so").resolve(), Path("plugin.so").resolve()
    run([*compiler, "-shared", "-fPIC", "-DSTAND_IN", SOURCE, "-o", mpi])
    run([*compiler, "-shared", "-fPIC", "-DPLUGIN", SOURCE, mpi, "-o", plugin])
    parts = ["rebind/*.c", "modules/mpi/rebind.c", "base/loads.c", "base/lock.c", "base/clock.c"]
    parts += ["base/small_file.c", "base/caller_state.c", "base/seccomp.c"]
    sources = [path for part in parts for path in (ROOT / "libkpmpi").glob(part)]
    tool = Path("tool.so").resolve()
    run([*compiler, "-shared", "-fPIC", "-Wl,-z,now,-Bsymbolic", *sources, "-lm", "-o", tool])
    for flags in BUILDS:
        run([*compiler, *flags, SOURCE, tool, mpi, "-o", "program"])
        done = run(["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "./program", mpi, plugin])
        assert done.stdout == "5 calls, 2 scans\n", flags
