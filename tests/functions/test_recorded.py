"""Real runs, from the samples to the advice. The limits leave room for a busy machine."""

import json
import os
import re
import shutil

import pytest
from harness import (
    ROOT,
    SANITIZED,
    TEST_BIN,
    environment,
    kpreport,
    mpirun,
    play,
    program,
    report,
    run,
    unavailable,
)


def findings():
    return json.loads(kpreport("advise", "--format", "json").stdout)["findings"]


def need_samples():
    if not report()["ranks"][0]["samples"]:
        unavailable("perf_event is forbidden")


def record(scenario, seconds):
    """Returns the CPU seconds that each function has measured of itself, and the summary."""
    done = run([program("sampled"), scenario, seconds], env=environment())
    need_samples()
    return {
        line.split()[0]: float(line.split()[2]) for line in done.stdout.splitlines()
    }, done.stderr


def test_host_functions_are_listed_and_advised_on():
    spent, summary = record("shares", 2)
    functions = {each["function"]: each for each in report()["functions"]}
    assert functions["sixty"]["self_s"]["mean"] == pytest.approx(spent["sixty"], rel=0.5)
    assert functions["nap"]["blocked_s"]["mean"] > functions["nap"]["self_s"]["mean"]
    assert "sixty" in [f["function"] for f in findings() if f["code"] == "outside-kernels"]
    assert "kpreport advise" in summary
    folded = kpreport("export", "--format", "folded", "--by", "calls").stdout
    assert any(line.startswith("main;") and ";sixty " in line for line in folded.splitlines())


def test_a_rival_on_the_same_core_is_found():
    _, summary = record("crowded", 0.6)
    assert ("core-contention", "rank 0") in [(f["code"], f["subject"]) for f in findings()]
    assert ". core-contention" in summary


def test_views_made_and_freed_inside_kernels_are_found():
    play(
        "alloc Host inner 4096 8",
        "begin for destroy 0",
        "free Host inner 4096 8",
        "end for 0",
        "begin for build 0",
        "alloc Host bins 8192 8",
        "end for 0",
        "free Host bins 8192 8",
    )
    found = {(f["subject"], *f["path"]) for f in findings() if f["code"] == "view-in-kernel"}
    assert found == {("inner", "destroy"), ("bins", "build")}


def test_a_view_that_only_a_kernel_s_worker_makes_is_found():
    run([program("sampled"), "worker_views", 0], env=environment())
    (found,) = [each for each in findings() if each["code"] == "view-in-kernel"]
    assert found["subject"] == "by a worker" and "by its worker threads" in found["message"]


def test_a_view_that_a_kernel_s_worker_frees_is_found():
    run([program("sampled"), "worker_frees", 0], env=environment())
    (found,) = [each for each in findings() if each["code"] == "view-in-kernel"]
    assert '"by a worker" is freed once inside a kernel, by its worker' in found["message"]
    assert found["site"]["function"] == "free_view"
    kpreport("json", "-o", "report.json")
    assert (
        found
        in json.loads(kpreport("advise", "--format", "json", "report.json").stdout)["findings"]
    )


def test_finalizing_mpi_first_does_not_silence_the_advice():
    steps = ["mpi-init", "init", "push main", "sleep 800", "mpi-finalize", "pop", "finalize"]
    play(*steps, mpi="openmpi")
    (found,) = [each for each in findings() if each["code"] == "outside-kernels"]
    assert found["path"] == ["main"] and found["cost_s"] == pytest.approx(0.8, abs=0.3)


@pytest.mark.skipif(SANITIZED, reason="the sanitizers' library has to be loaded first")
@pytest.mark.parametrize("first", [["mpi-init", "init"], ["init", "push start", "mpi-init", "pop"]])
def test_a_slow_disk_at_the_tool_s_start_is_not_blamed_on_the_program(first):
    work = ["begin for work 0", "sleep 200", "end for 0", "barrier"]
    slow = {"LD_PRELOAD": str(TEST_BIN / "libslow_disk.so")}
    done = play(*first, *work, "finalize", "mpi-finalize", mpi="openmpi", ranks=2, env=slow)
    assert report()["run"]["wall_s"]["max"] > 0.5
    assert [each for each in findings() if each["code"] == "outside-kernels"] == []
    assert "outside-kernels" not in done.stderr


def test_two_lines_of_one_mpi_call_get_a_row_each():
    run([*mpirun("openmpi", 2), program("two_lines-openmpi")], env=environment())
    source = (ROOT / "tests/samples/two_lines.c").read_text().splitlines()
    rows = re.findall(
        r"(\d+) +line +from two_lines.c:(\d+)", kpreport("top-down", "--sites").stdout
    )
    calls = {source[int(line) - 1].split("line: ")[1][:-3]: int(count) for count, line in rows}
    assert calls == {"late": 20, "prompt": 60}


def test_a_stripped_binary_is_noted():
    run(["strip", "-o", "app", program("sampled")])
    run(["./app", "shares", 0.4], env=environment())
    need_samples()
    assert "KPREPORT_DEBUG_PATH" in kpreport("functions").stdout
    os.mkdir("whole")
    shutil.copy(program("sampled"), "whole/app")
    found = kpreport("functions", env={"KPREPORT_DEBUG_PATH": "whole"}).stdout
    assert "sixty" in found and "KPREPORT_DEBUG_PATH" not in found
