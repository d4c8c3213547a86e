"""The library in a process that has no CUDA driver."""

import harness
import pytest
from cuda_support import only_line


@pytest.fixture
def no_driver(tmp_path):
    """Hides the machine's driver, if it has one, behind a file that cannot be loaded."""
    (tmp_path / "libcuda.so.1").touch()
    return {"LD_LIBRARY_PATH": str(tmp_path)}


def play(backend, env, **options):
    steps = [f"backend {backend}", "for k 5"]
    return harness.play(*steps, env=env, summary="none", **options)


def test_the_library_links_no_cuda():
    needed = harness.run(["ldd", harness.LIBRARY]).stdout
    assert "libc.so" in needed and "libcu" not in needed


def test_a_host_program_hears_nothing_of_gpus(no_driver):
    assert play(0, no_driver).stderr == ""
    report = harness.report()
    assert report["warnings"] == [] and "gpu_s" not in report["nodes"][0]


@pytest.mark.parametrize(("gpu", "searched"), [("auto", False), ("off", False), ("on", True)])
def test_the_library_path_is_searched_for_a_driver_only_on_demand(no_driver, gpu, searched):
    loader_log = play(0, no_driver | {"LD_DEBUG": "libs"}, gpu=gpu).stderr
    assert ("find library=libcuda" in loader_log) == searched


@pytest.mark.parametrize("gpu", ["auto", "on"])
def test_cuda_kernels_are_fenced_and_one_line_says_why(no_driver, gpu):
    assert "no CUDA driver" in only_line(play(2, no_driver, gpu=gpu))
    report = harness.report()
    assert report["run"]["timing"] == "sampled"
    assert harness.nodes(report)["k"]["gpu_s"]["mean"] >= 0.002


@pytest.mark.parametrize(("backend", "fence"), [(0, "auto"), (2, "never"), (2, "always")])
def test_gpu_on_warns(no_driver, backend, fence):
    assert "no CUDA driver" in only_line(play(backend, no_driver, gpu="on", fence=fence))
    assert "no CUDA driver" in harness.warnings(harness.report())["gpu-not-timed"]
