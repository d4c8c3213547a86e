"""Runs cuda_script on the mock driver or on a real one, and reads what was recorded."""

import functools
import os

import harness
import pytest


@functools.cache
def has_device():
    script = harness.TEST_BIN / "cuda_script"
    return script.exists() and harness.run([script, "device", 0], status=None).returncode == 0


def need_device():
    if not has_device():
        pytest.skip("there is no CUDA device, or the CUPTI shim is not built")


def play(script, mock, status=0, launcher=(), extra=None, **options):
    """Returns the finished process. Skips the test if the script needs more devices than exist."""
    extra = dict(extra or {})
    if mock:
        folders = [str(harness.TEST_BIN / "mock"), os.environ.get("LD_LIBRARY_PATH")]
        extra.setdefault("LD_LIBRARY_PATH", ":".join(filter(None, folders)))
    else:
        need_device()
    env = harness.environment(extra, **{"summary": "none", **options})
    done = harness.run([*launcher, harness.program("cuda_script"), *script.split()], env, None)
    if done.returncode == 77:
        pytest.skip("there are too few devices")
    assert done.returncode == status, done.stderr
    return done


def recorded():
    """The report, its nodes by path, and the first rank's row."""
    report = harness.report()
    return report, harness.nodes(report), report["ranks"][0]


def gpu_s(node):
    return node["gpu_s"]["mean"]


def launches(node):
    return node["gpu_launches"]["mean"]


def near(seconds):
    return pytest.approx(seconds, rel=0.02)


def error_s(node):
    return node.get("gpu_error_s", {"mean": 0})["mean"]


def was_waited_for(node, seconds):
    """A sampled fence gives GPU time, and FENCE=always host time. Load can shift some of the first
    into the launch, and lengthen either."""
    return node["time_s"]["mean"] + node.get("gpu_s", {"mean": 0})["mean"] >= 0.5 * seconds


def only_line(done):
    (line,) = done.stderr.splitlines()
    assert line.startswith("kpmpi: ")
    return line
