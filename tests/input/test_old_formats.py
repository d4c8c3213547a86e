"""The output of space-time-stack and of the kernel timer, as runs."""

import json
import struct
from pathlib import Path

import pytest
from harness import kpreport, nodes, report, warnings

RULE = "=================== "
STS = f"""
BEGIN KOKKOS PROFILING REPORT:
TOTAL TIME: 12.5 seconds
TOP-DOWN TIME TREE:
<average time> <percent of total time> <percent time in Kokkos> <name> [type]
{RULE}
|-> 8.00e+00 sec 80.0% 75.0% 25.0% 25.0% 1.25e+01 5 time/step [region]
|   |-> 4.00e+00 sec 40.0% 100.0% 50.0% ------ 50 3 [point] stencil [for]
|   |-> 2.00e+00 sec 20.0% 100.0% 0.0% ------ 50 "b"="a" (CUDA->HOST) [copy]
|       |-> 5.00e-01 sec 5.0% 100.0% -nan% ------ 0 N4Mesh4PackE [scan]
|-> 1.00e+00 sec 10.0% 100.0% 0.0% ------ 1 norm [reduce]

BOTTOM-UP TIME TREE:
{RULE}
|-> 1.60e+01 sec 40.0% 100.0% 0.0% ------ 50 3 [point] stencil [for]

KOKKOS HOST SPACE:
{RULE}
MAX MEMORY ALLOCATED: 1000.0 kB
MPI RANK WITH MAX MEMORY: 3
ALLOCATIONS AT TIME OF HIGH WATER MARK:
  50.0% grid
  20.0% time/step/halo/x
  20.0% time/step/halo/x

KOKKOS CUDA SPACE:
{RULE}
MAX MEMORY ALLOCATED: 0.0 kB
MPI RANK WITH MAX MEMORY: 0
ALLOCATIONS AT TIME OF HIGH WATER MARK:

END KOKKOS PROFILING REPORT.
"""
STENCIL = "time/step/3 [point] stencil"


def read(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return report(name)


def test_a_report_in_a_job_log(validate):
    parsed = read("job.log", f"[setup] step 1\n{STS}done\n")
    validate(parsed)
    run = parsed["run"]
    assert (run["timing"], run["ranks"], run["started"]) == ("unknown", None, None)
    assert (run["wall_s"]["mean"], run["wall_s"]["max"], run["wall_s"]["min"]) == (10, 12.5, None)
    copy = "time/step/a -> b (Host->Cuda)"
    found = nodes(parsed)
    assert {path: (node["kind"], node["self_s"]["mean"]) for path, node in found.items()} == {
        "time/step": ("region", 2),
        STENCIL: ("for", 4),
        copy: ("copy", 1.5),
        f"{copy}/Mesh::Pack": ("scan", 0.5),
        "norm": ("reduce", 1),
    }
    stencil = found[STENCIL]
    assert (stencil["time_s"]["max"], stencil["imbalance_pct"]) == (6, 50)
    assert (stencil["calls"]["mean"], stencil["calls"]["max"]) == (50, None)
    assert stencil["time_s"]["max_rank"] is None and found["time/step"]["self_s"]["max"] is None
    assert found[copy]["bytes"] is None and found[f"{copy}/Mesh::Pack"]["calls"] is None
    (host,) = parsed["memory"]
    assert [host["peak_bytes"][key] for key in ("mean", "max", "max_rank")] == [None, 1024000, 3]
    assert [(a["path"], a["label"], a["bytes"], a["count"]) for a in host["at_peak"]] == [
        ([], "grid", 512000, 1),
        (["time/step"], "halo/x", 409600, 2),
        ([], "[other]", 102400, 0),
    ]
    assert read("kept.json", json.dumps(parsed)) == parsed


def test_the_old_layout_leaves_out_the_lines_that_its_source_lacks():
    Path("job.log").write_text(STS)
    text = kpreport("export", "--format", "sts", "job.log").stdout
    assert "TOTAL TIME: 12.5 seconds" in text and "MAX MEMORY ALLOCATED: 1000.0 kB" in text
    assert "Host process" not in text and "nan kB" not in text
    kpreport("export", "--format", "sts-json", "job.log", "-o", "noname.json")
    text = kpreport("export", "--format", "sts", "noname.json").stdout
    assert "|-> 8.00e+00 sec 80.0%" in text
    assert "TOTAL TIME" not in text and "MEMORY" not in text and "nan kB" not in text


@pytest.mark.parametrize("prefix", [" 0: ", "[1,0]<stdout>:", "2024-05-01T12:00:00.1234567Z "])
def test_prefixes_and_other_output_change_nothing(prefix):
    expected = read("job.log", STS)
    lines = "".join(f"{prefix}{line} \r\n 1: residual 1e-9\r" for line in STS.splitlines())
    assert read("job.log", lines) == expected


def test_the_columns_of_older_versions_and_a_single_process():
    head, _ = STS.split("|->", 1)
    tree = (
        "|-> 4.00e+00 sec 32.0% 100.0% 0.0% 7 new [for]\n|-> 1.00e+00 sec 8.0% 0.0% 2 old [for]\n"
    )
    parsed = read("job.log", f"{head}{tree}END KOKKOS PROFILING REPORT.")
    assert {path: node["calls"]["max"] for path, node in nodes(parsed).items()} == {
        "new": 7,
        "old": 2,
    }
    assert parsed["run"]["wall_s"]["mean"] == 12.5


def test_logs_with_several_cut_or_garbled_reports():
    Path("job.log").write_text(STS.replace("12.5", "99") + STS + STS[:200])
    assert "job.log: the log holds 3 reports" in kpreport("json", "job.log").stderr
    assert report("job.log")["run"]["wall_s"]["max"] == 12.5
    garbled = read("job.log", STS.replace("20.0% 100.0%", "20.0residual"))
    assert not garbled["run"]["complete"] and "2 of the lines" in warnings(garbled)["log-content"]
    assert set(nodes(garbled)) == {"time/step", STENCIL, "norm"}
    Path("job.log").write_text(STS[:-40])
    assert "job.log: truncated" in kpreport("json", "job.log", status=2).stderr


def test_its_json(validate):
    keys = "name kernel-type id parent-id average-time percent imbalance remainder".split()
    entries = [
        ("axpy", "for", "0x3", "0x2", 3.0, 30.0, 100.0, "N/A"),
        ("solve", "region", "0x2", "0x1", 5.0, 50.0, 0.0, 30.0),
    ]
    data = [{**dict(zip(keys, entry, strict=True)), "number-of-calls": 4} for entry in entries]
    parsed = read("noname.json", json.dumps({"space-time-stack-data": data}))
    validate(parsed)
    assert (parsed["run"]["wall_s"]["mean"], parsed["run"]["wall_s"]["max"]) == (10, None)
    assert nodes(parsed)["solve/axpy"]["time_s"]["max"] == 6
    assert nodes(parsed)["solve"]["self_s"]["mean"] == 1.5
    data[0]["imbalance"] = "100.0"
    Path("noname.json").write_text(json.dumps({"space-time-stack-data": data}))
    assert '"imbalance" is not a number' in kpreport("json", "noname.json", status=2).stderr


def timer_dat(wall, *records):
    out = struct.pack("<d", wall)
    for name, kind, durations in records:
        figures = (len(durations), sum(durations), sum(d * d for d in durations), kind)
        body = struct.pack("<I", len(name)) + name + struct.pack("<QddI", *figures)
        out += struct.pack("<I", len(body)) + body
    return out


def test_the_kernel_timers_files_are_the_ranks_of_a_run(validate):
    Path("old").mkdir()
    for name, seconds in (("gpu-a-99.dat", 1), ("gpu-a-100.dat", 3)):
        records = [(b"N4Mesh4PackE", 1, [seconds] * 2), (b"step", 3, [2 * seconds + 1])]
        Path("old", name).write_bytes(timer_dat(8, *records))
    parsed = report("old")
    validate(parsed)
    assert [(rank["host"], rank["pid"], rank["kernel_s"]) for rank in parsed["ranks"]] == [
        ("gpu-a", 99, 2),
        ("gpu-a", 100, 6),
    ]
    assert parsed["run"]["timing"] == "unknown" and parsed["run"]["rss_peak_bytes"] is None
    (pack,) = parsed["nodes"]
    assert (pack["path"], pack["kind"], pack["imbalance_pct"]) == (["Mesh::Pack"], "reduce", 50)
    assert pack["call_s"] == {"min": None, "max": None, "stddev": 1}
    step = parsed["kernels"][0]
    assert (step["kind"], step["time_s"]["mean"], step["self_s"]) == ("region", 5, None)
    assert "flat-profile" in warnings(parsed)
    assert read("kept.json", json.dumps(parsed)) == parsed
    assert report("old", "--ranks", "1")["nodes"][0]["time_s"]["mean"] == 6


def test_bad_files_of_the_kernel_timer():
    whole = timer_dat(1, (b"axpy", 0, [0.5]))
    for content, cause in ((whole[:-1], "truncated"), (whole[:-4] + b"\x09\0\0\0", "corrupt")):
        Path("host-1.dat").write_bytes(content)
        assert f"host-1.dat: {cause}" in kpreport("json", "host-1.dat", status=2).stderr


def test_the_kernel_timers_json():
    def entry(name, kind):
        return {"kernel-name": name, "call-count": 3, "total-time": 0.25, "kernel-type": kind}

    data = {
        "total-app-time": 2.0,
        "region-perf-info": [entry("step", "PARALLEL-SCAN")],
        "kernel-perf-info": [entry("axpy", "PARALLEL-FOR"), entry("sum", "PARALLEL-SCAN")],
    }
    parsed = read("host-7.json", json.dumps({"kokkos-kernel-data": data}))
    assert [(row["label"], row["kind"], row["time_s"]["max"]) for row in parsed["kernels"]] == [
        ("axpy", "for", 0.25),
        ("step", "region", 0.25),
        ("sum", "scan", 0.25),
    ]
    assert parsed["nodes"][0]["call_s"]["stddev"] is None
