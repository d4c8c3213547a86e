"""The examples of kpmpi.h and kpmpi_kokkos.hpp, run with no tool in the environment."""

import shutil

import pytest
from harness import LIBRARY, ROOT, SANITIZED, environment, nodes, program, report, run


def calls(parsed):
    return {path: node["calls"]["mean"] for path, node in nodes(parsed).items()}


def test_plain_c():
    assert run([program("plain_c")], env=environment(tool=False)).stdout == "1.64493\n"
    parsed = report()
    assert calls(parsed) == {"step": 5} and parsed["run"]["complete"]
    assert parsed["run"]["metadata"] == {"terms": "1000000"}


@pytest.mark.skipif(SANITIZED or not shutil.which("gfortran"), reason="needs gfortran")
def test_plain_fortran():
    run(["gfortran", "-Wall", "-Werror", ROOT / "examples/api/plain_fortran.f90", LIBRARY])
    env = environment({"LD_LIBRARY_PATH": str(LIBRARY.parent)}, tool=False)
    assert run(["./a.out"], env=env).stdout == "1.64493\n"
    assert calls(report()) == {"step": 5}


@pytest.mark.parametrize("also_in_environment", [False, True])
def test_registered_through_kokkos_s_callbacks(also_in_environment):
    env = environment({"LSAN_OPTIONS": "detect_leaks=0"}, tool=also_in_environment)
    assert run([program("registered")], env=env).stdout == "400000\n"
    parsed = report()
    found = calls(parsed)
    assert (found["solve/raise"], found["solve/sum"]) == (3, 3) and "raise" not in found
    assert parsed["memory"][0]["peak_bytes"]["max"] >= 800000
    assert parsed["run"]["complete"] and parsed["warnings"] == []
