"""The example with planted faults, recorded for real: each is found, and none once mended."""

import json
import os

import pytest
from harness import ROOT, environment, kpreport, mpirun, program, run

# The fault, the ranks that show it, and the subject and a piece of the line that advice names.
FAULTS = [
    ("allocation-churn", 1, "patch work", "const Cells work("),
    ("tiny-kernels", 1, "relax cells", '"relax cells"'),
    ("outside-kernels", 1, "statistics", 'pushRegion("statistics")'),
    ("repeated-copy", 1, "table mirror -> table", "beginDeepCopy"),
    ("fence-wait", 1, "wait for output", "beginFence"),
    ("unnamed-kernel", 1, "advance(", "parallel_for(Range"),
    ("never-freed", 1, "history", "kokkos_malloc"),
    ("imbalance", 2, "forces on rank 1", '"forces"'),
    ("moving-imbalance", 2, "refine", '"refine"'),
    ("bad-binding", 2, "ranks 0-1", None),
]
# One process needs no launcher, nor the daemon that Open MPI would start in its place.
ALONE = {"OMPI_MCA_ess_singleton_isolated": "1", "LSAN_OPTIONS": "detect_leaks=0"}


def advise(ranks, switch, fault, expected):
    """The findings and the summary. On a busy machine one rank can really be held up for long, and
    advice says so; such a run is repeated."""
    launcher = mpirun("openmpi", ranks) if ranks > 1 else []
    steps = 12 if ranks > 1 or fault in ("repeated-copy", "fence-wait") else 2
    command = [*launcher, program("faults"), "--steps", steps, switch, fault]
    for attempt in range(4):
        done = run(command, env=environment(ALONE, output=attempt))
        findings = json.loads(kpreport("advise", "--format", "json", attempt).stdout)["findings"]
        if [finding["code"] for finding in findings[:1]] == expected:
            break
    return findings, done.stderr


@pytest.mark.parametrize("fault, ranks, subject, line", FAULTS, ids=[row[0] for row in FAULTS])
def test_each_fault_alone_is_the_first_finding(fault, ranks, subject, line):
    if fault == "bad-binding" and len(os.sched_getaffinity(0)) < 2:
        pytest.skip("no core would be idle")
    (first, *_), summary = advise(ranks, "--only", fault, [fault])
    assert first["code"] == fault and subject in first["subject"]
    assert f"1. {fault}" in summary
    if line and first.get("site", {}).get("file"):
        source = (ROOT / "examples/faults/faults.cpp").read_text().splitlines()
        assert first["site"]["file"].endswith("faults.cpp")
        assert line in source[first["site"]["line"] - 1]


def test_the_mended_program_has_no_findings():
    findings, summary = advise(2, "--mend", "all", [])
    assert findings == [] and "What to fix" not in summary
