"""Hooks as real codes misuse them, and the limits: the job goes on, the profile stays right, and a
warning names the path."""

import pytest
from harness import nodes, play, report, warnings


def check_consistent(parsed):
    """No node outlasts its parent, and self times add up to the time at the top."""
    children = {}
    for node in parsed["nodes"]:
        children[node["parent"]] = children.get(node["parent"], 0) + node["time_s"]["mean"]
    for node in parsed["nodes"]:
        expected = node["time_s"]["mean"] - children.get(node["id"], 0)
        assert node["self_s"]["mean"] == pytest.approx(expected, abs=1e-8)


def calls(parsed):
    return {path: node["calls"]["mean"] for path, node in nodes(parsed).items()}


CASES = {
    "left open": (
        ["push A", "push B", "for K"],
        "region-left-open",
        "A/B",
        {"A": 1, "A/B": 1, "A/B/K": 1},
    ),
    "popped too often": (["push A", "pop", "pop", "for K"], "extra-pop", "A", {"A": 1, "K": 1}),
    "begin swallowed": (
        ["push A", "end for 5", "for K", "pop"],
        "missing-begin",
        "A",
        {"A": 1, "A/K": 1},
    ),
    "copy's begin swallowed": (["push A", "end-copy", "pop"], "missing-begin", "A", {"A": 1}),
    "end swallowed": (
        ["push A", "begin for K 0", "pop", "for L"],
        "missing-end",
        "A/K",
        {"A": 1, "A/K": 1, "L": 1},
    ),
    "ended twice": (
        ["push A", "begin for K 0", "end for 0", "end for 0", "pop"],
        "missing-begin",
        "A",
        {"A": 1, "A/K": 1},
    ),
    "kernel ends on another thread": (
        ["push A", "begin for K 0", "thread", "end for 0", "done", "join", "for L", "pop"],
        "ended-on-other-thread",
        "A/K",
        {"A": 1, "A/K": 1, "A/L": 1},
    ),
    "copy ends on another thread": (
        ["begin-copy H a H b 8", "thread", "end-copy", "done", "join", "for L"],
        "ended-on-other-thread",
        "a -> b",
        {"a -> b (H->H)": 1, "L": 1},
    ),
    "thread leaves a region open": (
        ["repeat 3", "thread", "push T", "done", "join", "done"],
        "region-left-open",
        "[other threads]/T",
        {"[other threads]": 3, "[other threads]/T": 3},
    ),
    "unknown free": (["push A", "free Host V 16 8", "pop"], "unknown-free", "A", {"A": 1}),
    "null pointer": (["push A", "alloc Host V 0 8", "pop"], "null-allocation", "A", {"A": 1}),
    "section stopped twice": (
        ["section S 0", "push A", "stop 0", "pop"],
        "section-misuse",
        "A",
        {"A": 1},
    ),
    "unknown section": (["push A", "start 9", "pop"], "section-misuse", "A", {"A": 1}),
}


@pytest.mark.parametrize("name", CASES)
def test_misuse(name):
    steps, code, path, expected = CASES[name]
    play(*steps)
    parsed = report()
    assert list(warnings(parsed)) == [code]
    assert path in warnings(parsed)[code]
    assert calls(parsed) == expected
    assert parsed["run"]["complete"]
    check_consistent(parsed)


def test_hooks_before_the_tool_is_initialised_are_recorded():
    play("load", "push X", "alloc Host V 16 8", "init", "for K", "pop", "finalize")
    parsed = report()
    assert calls(parsed) == {"X": 1, "X/K": 1} and parsed["memory"][0]["peak_bytes"]["max"] == 8
    assert parsed["run"]["complete"] and parsed["warnings"] == []


def test_kernels_that_end_out_of_order_keep_their_time():
    play(
        "begin for A 0", "begin for B 1", "sleep 10", "end for 0", "sleep 30", "end for 1", "for C"
    )
    parsed = report()
    label = next(k for k in parsed["kernels"] if k["label"] == "B")
    assert label["calls"]["mean"] == 1 and label["time_s"]["mean"] >= 0.0399
    assert "A/B" in warnings(parsed)["ended-out-of-order"]
    assert calls(parsed)["C"] == 1
    check_consistent(parsed)


def test_a_kernel_stops_when_another_thread_ends_it():
    out = play(
        *("clock", "thread", "begin for K 0", "done", "join", "sleep 20", "end for 0", "clock"),
        "sleep 100",
    )
    before, after = map(float, out.stdout.split())
    assert 0.0199 <= nodes(report())["[other threads]/K"]["time_s"]["mean"] <= after - before


def test_a_pointer_allocated_twice_counts_once():
    play("push A", "alloc Host V 16 100", "alloc Host W 16 30", "free Host W 16 30", "pop")
    parsed = report()
    assert "A" in warnings(parsed)["allocated-twice"]
    assert parsed["memory"][0]["peak_bytes"]["max"] == 100
    assert parsed["memory"][0]["live_at_exit_bytes"]["max"] == 0


def test_hooks_after_finalize_change_nothing():
    late = ["push X", "for L", "pop", "free Host V 16 8", "finalize"]
    out = play("init", "for K", "finalize", *late, summary="none")
    assert calls(report()) == {"K": 1}
    assert out.stderr.count("\n") == 1 and "after the tool was finalized" in out.stderr


def test_short_lived_threads_take_no_more_memory():
    play("repeat 1500", "thread", "push R", "for K", "pop", "done", "join", "done")
    parsed = report()
    assert calls(parsed)["[other threads]/R/K"] == 1500
    assert parsed["ranks"][0]["tool_bytes"] < 1 << 20


def test_nesting_past_the_limit_stays_in_the_ancestor():
    down, up = ["repeat 3000", "push R", "done"], ["repeat 3000", "pop", "done"]
    out = play(*down, "for K 10", "alloc Host V 16 8", *up, "for after", summary="none")
    parsed = report()
    deepest = max(parsed["nodes"], key=lambda node: len(node["path"]))
    assert len(deepest["path"]) == 512 and deepest["self_s"]["mean"] >= 0.0099
    assert nodes(parsed)["after"]["parent"] is None
    assert [w["code"] for w in parsed["warnings"]] == ["depth-limit"]
    assert out.stderr.count("\n") == 1


def test_a_label_of_a_megabyte_is_cut_on_a_character():
    play("repeat 2", "for *350000:%e2%82%ac", "done", "copy H *70000:a H b 1")
    kernel, copy = sorted(report()["nodes"], key=lambda node: node["kind"], reverse=True)
    assert kernel["path"] == ["€" * (65536 // 3)] and kernel["calls"]["mean"] == 2
    assert copy["path"] == ["a" * 65536]


def test_label_bytes_are_bounded():
    play("repeat 1100", "push {}*" + "x" * 65000, "pop", "done", summary="none", files="merged")
    parsed = report("--ignore", "^[0-9]")
    kept = 1100 - nodes(parsed)["[other]"]["calls"]["mean"]
    assert kept == (64 << 20) // 65004
