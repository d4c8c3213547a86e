"""CHAIN, NVTX and LOG, and the switches that stand in for space-time-stack's."""

import json
import signal
from pathlib import Path

from harness import LIBRARY, TEST_BIN, nodes, play, program, report, warnings

ONE, TWO = TEST_BIN / "libecho_one.so", TEST_BIN / "libecho_two.so"


def heard(out, tool):
    return [line[4:] for line in out.stdout.splitlines() if line.startswith(tool + " ")]


def test_each_tool_gets_every_hook_under_its_own_ids():
    out = play(
        *("args app --summary=none --theirs", "meta k v", "push R", "begin for A 0", "for B"),
        *("end for 0", "alloc Host V 16 8", "copy H a D b 9", "mark M", "section S 1", "start 1"),
        *("stop 1", "tune", "pop", "pop"),
        chain=f"{ONE};{TWO}",
    )
    for sequence, (tool, first) in enumerate((("one", 100), ("two", 500)), 1):
        assert heard(out, tool) == [
            *(f"init {sequence} 20211015", "args 2 --theirs", "meta k v", "push R", "begin A 0"),
            *("begin B 0", f"end {first + 1}", f"end {first}", "alloc Host V 0x10 8"),
            *("copy H a D b 9", "end-copy", "mark M", "section S", f"start {first + 2}"),
            *(f"stop {first + 2}", "context 3", "goal 3 4 1", "values 3 5 6", "end-context 3 7 8"),
            *("pop", "finalize"),
        ]
    assert out.stderr == "" and "R/A/B" in nodes(report())


def test_only_a_tool_that_asks_gets_fences():
    assert "fences 0" in play("for K", "fences", chain=ONE).stdout
    assert "fences 2" in play("for K", "fences", chain=TWO).stdout
    assert list(nodes(report())) == ["K"]


def test_a_tool_s_time_is_not_billed_to_the_kernel():
    play("push R", "for slow", "pop", chain=ONE)
    assert nodes(report())["R"]["self_s"]["mean"] >= 0.299


def test_the_filter_applies_to_chained_tools():
    out = play("push R", "for A", "push in", "for B", "pop", "pop", chain=ONE, filter="^in$")
    assert heard(out, "one")[1:-1] == ["push in", "begin B 0", "end 100", "pop"]


def test_later_entries_of_the_list_are_chained_once():
    out = play("for K", env={"KOKKOS_TOOLS_LIBS": f"{LIBRARY};{ONE};{LIBRARY}"}, chain=ONE)
    assert heard(out, "one") == ["init 1 20211015", "begin K 0", "end 100", "finalize"]


def test_a_tool_may_be_named_among_the_arguments():
    assert "begin K 0" in heard(play(f"args --chain={ONE}", "for K"), "one")


def test_a_path_that_does_not_load_is_a_warning():
    out = play("args x", "for K", chain=f"/no/such.so;{ONE}", summary="none")
    assert out.stderr.count("\n") == 1 and "/no/such.so" in out.stderr
    assert "begin K 0" in heard(out, "one") and "chain-failed" in warnings(report())


def test_nvtx_gets_readable_labels():
    env = {"NVTX_INJECTION64_PATH": str(program("libnvtx_injection.so"))}
    steps = ["push R", "section S 0", "start 0", "for N6Solver5ApplyE", "mark M", "pop", "stop 0"]
    assert play(*steps, env=env, nvtx="on").stdout.splitlines() == [
        *("push R", "start S", "push Solver::Apply", "pop", "mark M", "pop", "end 1")
    ]
    assert play(*steps, env=env).stdout == ""


def test_the_log_s_last_line_names_the_kernel_at_fault():
    steps = ["push R", "alloc Host V 16 8", "for fine", "begin for bad%0a 0", "fences", "kill 9"]
    out = play(*steps, log=1, status=-signal.SIGKILL)
    assert out.stderr.splitlines() == [
        'kpmpi: rank 0: begin region "R"',
        'kpmpi: rank 0:   allocate View "V", 8 bytes in Host at 0x10',
        'kpmpi: rank 0:   begin for "fine"',
        'kpmpi: rank 0:   end for "fine"',
        'kpmpi: rank 0:   begin for "bad\\x0a"',
    ]
    assert "fences 3" in out.stdout


def test_a_bare_number_is_space_time_stack_s_threshold():
    steps = ["for large 100", "for small"]
    assert "small" in play("args app 0", *steps, summary="sts").stdout
    out = play("args app 40", *steps, summary="sts", env={"KOKKOS_PROFILE_EXPORT_JSON": "1"})
    assert "large [for]" in out.stdout and "small" not in out.stdout
    exported = json.loads(Path("noname.json").read_text())
    assert [node["name"] for node in exported["space-time-stack-data"]] == ["large"]


def test_stop_and_resume_cut_the_pause_out():
    out = play(
        *("clock", "push outer", "for K", "call kpmpi_stop", "clock", "for warm 20", "for K"),
        *("alloc Host V 16 8", "push inner", "sleep 100", "clock", "call kpmpi_resume", "for K 10"),
        *("pop", "pop", "clock"),
    )
    start, stop, resume, end = map(float, out.stdout.split())
    parsed = report()
    found = nodes(parsed)
    assert {path: node["calls"]["mean"] for path, node in found.items()} == {
        "outer": 1,
        "outer/K": 1,
        "outer/inner": 1,
        "outer/inner/K": 1,
    }
    assert 0.0099 <= found["outer/inner"]["time_s"]["mean"] <= end - resume
    assert found["outer"]["time_s"]["mean"] <= end - start - (resume - stop)
    assert parsed["memory"][0]["peak_bytes"]["max"] == 8 and parsed["warnings"] == []
