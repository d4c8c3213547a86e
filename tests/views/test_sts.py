"""The layouts of space-time-stack."""

import json
import re

from harness import kpreport, play
from kpt import MS, US, Rank
from view_fixtures import gpu, merged, solver

NUMBER = r"\d\.\d\de[-+]\d\d"
PERCENT = r"\d+\.\d%"
LINE = re.compile(
    rf"(\|   |    )*\|-> {NUMBER} sec( {PERCENT}){{3}} "
    rf"({PERCENT} {NUMBER} \d+ .* \[region\]|------ \d+ .* \[(for|reduce|scan|copy)\])"
)


def sts(*arguments):
    return kpreport("export", "--format", "sts", *arguments).stdout


def trees(text):
    return [part.split("\n\n")[0].splitlines()[3:] for part in text.split("TIME TREE")[1:]]


def test_text_has_the_original_layout_and_figures_from_every_rank():
    text = sts(solver())
    top_down, bottom_up = trees(text)
    assert all(LINE.fullmatch(line) for line in top_down + bottom_up)
    assert text.startswith("\nBEGIN KOKKOS PROFILING REPORT:\nTOTAL TIME: 1 seconds\nTOP-DOWN")
    # MPI calls are part of the remainder, as they are for the original.
    assert top_down[1:3] == [
        "|   |-> 7.00e-01 sec 70.0% 30.7% 0.0% 69.3% 5.71e+02 100 step [region]",
        "|       |-> 1.50e-01 sec 15.0% 100.0% 100.0% ------ 100 spmv [for]",
    ]
    assert top_down[-1].endswith('"x"="host" (HOST->HOST) [copy]')
    assert bottom_up[0] == "|-> 4.85e-01 sec 48.5% 0.0% 13.4% 0.0% 0.00e+00 100 step [region]"
    assert "|-> 9.00e-02 sec 9.0% 100.0% 0.0% ------ 201 dot [reduce]" in bottom_up
    assert re.findall(r"KOKKOS (\w+) SPACE", text) == "HOST CUDA HIP SYCL OpenMPTarget".split()
    assert (
        "MAX MEMORY ALLOCATED: 131072.0 kB\nMPI RANK WITH MAX MEMORY: 3\n"
        "ALLOCATIONS AT TIME OF HIGH WATER MARK:\n"
        "  75.0% setup/matrix\n  25.0% solve/step/scratch\n\n"
    ) in text
    assert text.endswith(
        "consumption: 307200 kB\n  Max: 307200, Min: 204800, Ave: 230400 kB\n\n"
        "END KOKKOS PROFILING REPORT.\n"
    )
    assert trees(sts(merged("run")))[0] == top_down
    assert " dot " not in sts("run", "--threshold", "10")


def test_gpu_kernels_have_their_device_time():
    for tree in trees(sts(gpu())):
        assert any("6.00e-02 sec 60.0% 100.0% 16.7% ------ 1 push [for]" in line for line in tree)


def test_json_has_the_original_members():
    text = kpreport("export", "--format", "sts-json", solver()).stdout
    solve, step, spmv = json.loads(text)["space-time-stack-data"][:3]
    assert list(spmv.items()) == [
        ("average-time", 0.15),
        ("percent", 15.0),
        ("percent-kokkos", 100.0),
        ("imbalance", 100.0),
        ("remainder", "N/A"),
        ("kernels-per-second", "N/A"),
        ("number-of-calls", 100),
        ("name", "spmv"),
        ("parent-id", step["id"]),
        ("id", spmv["id"]),
        ("kernel-type", "for"),
    ]
    assert step["parent-id"] == solve["id"] and step["remainder"] == 69.3


def test_the_library_prints_what_the_export_does():
    printed = play("push solve", "for work 20", "pop", "alloc Host x 8 2048", summary="sts").stdout
    assert printed == sts()
    assert "===================\nMAX MEMORY ALLOCATED: 2.0 kB\nALLOCATIONS" in printed


def test_a_log_that_is_exported_again_keeps_the_share_and_rate_that_it_states():
    """The kernels that make up most of them are under the log's threshold."""
    rank = Rank()
    assemble = rank.node("assemble", "region", time=500 * MS)
    for number in range(500):
        rank.node(f"small {number}", parent=assemble, time=900 * US)
    kpreport("export", "--format", "sts", rank.write("run"), "-o", "job.log")
    text = kpreport("export", "--format", "sts-json", "job.log").stdout
    (region,) = json.loads(text)["space-time-stack-data"]
    assert (region["percent-kokkos"], region["kernels-per-second"]) == (90, 1000)
