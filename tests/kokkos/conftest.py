"""Programs on the system's Kokkos, and on the one that -DKPMPI_TEST_KOKKOS names."""

import fcntl
import re

import pytest
from harness import BUILD, ROOT, SANITIZED, program, run


@pytest.fixture(scope="session")
def given():
    """A function from a program's name to its path, built against the given Kokkos."""
    prefix = re.search(r"KPMPI_TEST_KOKKOS:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text())[1]
    if not prefix or SANITIZED:
        pytest.skip("needs -DKPMPI_TEST_KOKKOS=PREFIX, in a build without sanitizers")

    def build(name):
        source = ROOT / ("tests/kokkos" if name.startswith("kokkos_") else "examples")
        folder = BUILD / "given-kokkos" / source.name
        folder.mkdir(parents=True, exist_ok=True)
        # CTest runs the files of this folder side by side.
        with (folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            run(["cmake", "-S", source, "-B", folder, f"-DKokkos_ROOT={prefix}"])
            run(["cmake", "--build", folder, "--target", name], timeout=500)
        return folder / "bin" / name

    return build


@pytest.fixture(scope="module", params=["system", "given"])
def built(request):
    """The same for each Kokkos in turn."""
    return program if request.param == "system" else request.getfixturevalue("given")
