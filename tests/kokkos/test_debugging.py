"""CHECK and DUMP under real Kokkos, on the faults that spoiled.cpp plants."""

from pathlib import Path

import numpy as np
import pytest
from harness import environment, kpreport, report, run

SOURCE = Path(__file__).with_name("spoiled.cpp")
THREADS = {"OMP_NUM_THREADS": "2", "OMP_PROC_BIND": "false", "OMP_WAIT_POLICY": "passive"}
SIZE = 100_000


@pytest.fixture(scope="module")
def spoiled(built):
    path = built("kokkos_spoiled")

    def findings(*arguments, **options):
        assert run([path, *arguments], env=environment(THREADS, **options)).stdout == "done\n"
        rows = report().get("non_finite", [])
        return {row["view"]: (row["moment"], row["call_number"], row["index"]) for row in rows}

    return findings


def line_of(text):
    (number,) = (n for n, line in enumerate(SOURCE.read_text().splitlines(), 1) if text in line)
    return f"spoiled.cpp:{number}"


def test_the_kernel_and_the_copy_are_found_with_their_lines(spoiled):
    assert spoiled(check="^(u|copied)") == {"u": ("after", 3, 37), "copied": ("after", 1, SIZE - 1)}
    first, later = kpreport("check").stdout.split("Later")
    assert "after call 3 of update" in first and line_of("the line of update") in first
    assert line_of("the line of the copy") in later


def test_the_last_of_five_floats(spoiled):
    assert spoiled(check="small:f32") == {"small": ("after", 1, 4)}


def test_host_code_is_told_from_a_kernel(spoiled):
    moment, _, index = spoiled("host", check="^u$")["u"]
    assert (moment, index) == ("before", 37)


def test_numpy_loads_the_view(spoiled):
    spoiled(dump="^u$@update:3")
    (folder,) = Path().glob("kpmpi-out/*/views")
    expected = np.arange(SIZE) + 2.0
    np.testing.assert_array_equal(np.load(folder / "rank0.u.before.npy"), expected, strict=True)
    expected += 1
    expected[37] = np.nan
    np.testing.assert_array_equal(np.load(folder / "rank0.u.after.npy"), expected, strict=True)


def test_an_empty_view_is_told_from_one_of_the_header_s_size(spoiled):
    spoiled(dump="none|sixteen@update:1")
    files = {path.name: np.load(path).tolist() for path in Path().glob("kpmpi-out/*/views/*")}
    assert files == {f"rank0.sixteen.{stage}.npy": [0] * 16 for stage in ("before", "after")}
