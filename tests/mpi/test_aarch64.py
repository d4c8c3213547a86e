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
    sources = [*(ROOT / "libkpmpi/modules/mpi/calls").glob("*.c"), ROOT / "libkpmpi/base/loads.c"]
    run([*compiler, "-c", "-fPIC", *sources])
    for flags in BUILDS:
        run([*compiler, *flags, SOURCE, *Path().glob("*.o"), mpi, "-o", "program"])
        done = run(["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "./program", mpi, plugin])
        assert done.stdout == "4 calls, 2 scans\n", flags
