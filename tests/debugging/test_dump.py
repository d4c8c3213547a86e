"""DUMP: the files that it writes are loaded with NumPy."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from harness import TEST_BIN, kpreport, play, report, warnings

MIB = 1 << 20


def dump(setting, *steps, **options):
    """The lines that the library printed, and the files by name."""
    done = play(*steps, dump=setting, summary="none", **options)
    lines = [line for line in done.stderr.splitlines() if line.startswith("kpmpi: ")]
    return lines, {path.name: np.load(path) for path in Path().glob("kpmpi-out/*/views/*")}


@pytest.mark.parametrize("space", ["Host", "Cuda"])
def test_the_view_before_and_after_that_call(space):
    count = 2 * MIB // 8 + 3
    _, files = dump(
        "^u$@ns::step:3",
        f"driver {TEST_BIN}/view-driver/libcuda.so.1",
        *(f"view 0 {space} u {8 * count} 0", "view 1 Host v 8 0", "for ns::step2", "repeat 5"),
        *("begin for ns::step 0", "f64 0 {} 1{}", f"f64 0 {count - 1} {{}}", "end for 0", "done"),
        gpu="off",
    )
    expected = np.zeros(count)
    expected[[0, 1, -1]] = 10, 11, 1
    assert sorted(files) == ["rank0.u.after.npy", "rank0.u.before.npy"]
    np.testing.assert_array_equal(files["rank0.u.before.npy"], expected, strict=True)
    expected[[2, -1]] = 12, 2
    np.testing.assert_array_equal(files["rank0.u.after.npy"], expected, strict=True)


@pytest.mark.parametrize(
    ("suffix", "size", "dtype"),
    [(":f32", 20, "f4"), (":i32", 8, "i4"), (":i64", 8, "i8"), (":u8", 8, "u1"), ("", 13, "u1")],
)
def test_types(suffix, size, dtype):
    _, files = dump(f"u{suffix}@k:1", f"view 0 Host u {size} 0x41", "for k")
    expected = np.frombuffer(b"A" * size, dtype)
    np.testing.assert_array_equal(files["rank0.u.after.npy"], expected, strict=True)


def test_every_view_gets_files_of_its_own():
    labels = ["u/../x", "u/../x", "u_.._x", "*250:u"]
    views = [f"view {slot} Host {label} 1 {slot}" for slot, label in enumerate(labels)]
    _, files = dump("u@k:1", *views, "begin for k 0", "drop 0", "end for 0")
    assert {name: int(values[0]) for name, values in files.items() if "after" in name} == {
        "rank0.u_.._x~2.after.npy": 1,
        "rank0.u_.._x~3.after.npy": 2,
        f"rank0.{'u' * 100}.after.npy": 3,
    }
    assert files["rank0.u_.._x.before.npy"][0] == 0


def test_each_rank_writes_into_the_folder_of_the_run():
    steps = ("view 0 Host u 8 0", "rank 1 f64 0 0 1", "for k")
    lines, files = dump("u@k:1", *steps, mpi="openmpi", ranks=2)
    assert [files[f"rank{rank}.u.after.npy"][0] for rank in (0, 1)] == [0, 1]
    assert len(lines) == 2 and len(list(Path("kpmpi-out").iterdir())) == 1
    assert report()["run"]["complete"] and not report()["warnings"]


def test_the_setting_that_check_suggests_works():
    view, label = "u[0]@a+b", "N2ns4StepE"
    steps = (f"view 0 Host {view} 8 0", f"for {label}", f"begin for {label} 0", "f32 0 1 nan")
    play(*steps, "end for 0", check="u:f32")
    (setting,) = shlex.split(re.search(r"KPMPI_DUMP=(.*)", kpreport("check").stdout)[1])
    _, files = dump(setting, *steps, "end for 0")
    assert setting.endswith("@ns::Step:2")
    assert [np.isnan(files[name][1]) for name in sorted(files)] == [True, False]


@pytest.mark.parametrize(
    "setting",
    ["u", "u@k", "u@k:0", "u@k:-1", "u@k:2x", "u(@k:1", "u:f16@k:1", "u@k:2", "u@x:1", "x@k:1"],
)
def test_a_setting_that_writes_nothing_gets_one_line(setting):
    lines, files = dump(setting, "view 0 Host u 8 0", "for k")
    assert len(lines) == 1 and f"KPMPI_DUMP={setting}" in lines[0] and not files


def test_a_folder_that_cannot_be_written_gets_one_line():
    block = "system cd%20kpmpi-out/*%20&&%20touch%20views"
    steps = ("view 0 Host u 8 0", "view 1 Host u2 8 0", "call kpmpi_snapshot", block, "for k")
    lines, files = dump("u@k:1", *steps)
    assert len(lines) == 1 and "/views/rank0.u.before.npy: Not a directory" in lines[0]
    assert not files and "dump-failed" in warnings(report())


def test_an_output_that_cannot_be_written_is_named():
    lines, _ = dump("u@k:1", "view 0 Host u 8 0", "for k", output="/dev/null/out")
    assert sum("KPMPI_DUMP cannot write to /dev/null/out" in line for line in lines) == 1


def test_a_file_that_does_not_fit_is_removed():
    lines, files = dump("u@k:1", f"view 0 Host u {MIB} 0", "file-limit 100000", "for k")
    assert len(lines) == 1 and "File too large" in lines[0] and not files
