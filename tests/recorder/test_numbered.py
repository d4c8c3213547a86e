"""Labels that carry a step number: all calls are counted, and the tool's memory stays flat."""

import pytest
from harness import nodes, play, report, warnings

FAMILY = 2000
# Which nodes get a histogram depends on how long their calls happen to take. A short run has some
# 500 at most, of 5 KiB each. Without folding, each test's further steps would take 5 MB or more.
HISTOGRAMS = 3 << 20
STEP = [
    "push step{}",
    "for axpy2",
    "for kernel_{}_of_{}",
    "mark reached{}",
    "copy Host u{} Host v 8",
    "alloc Host tmp{} 4096 16",
    "free Host tmp{} 4096 16",
    "pop",
    "section phase{} 0",
    "start 0",
    "stop 0",
    "destroy 0",
    "meta step {}",
]


def run(*steps, **options):
    out = play(*steps, summary="none", sites=0, **options)
    return out, report("--ignore", "[0-9]$")


def tool_bytes(parsed):
    return parsed["ranks"][0]["tool_bytes"]


def test_a_family_that_is_not_full_keeps_every_label():
    play(f"repeat {FAMILY}", "for step{}", "done", f"repeat {FAMILY}", "for step{}", "done")
    parsed = report()
    assert {node["calls"]["mean"] for node in parsed["nodes"]} == {2}
    assert len(parsed["nodes"]) == FAMILY and not parsed["warnings"]


def test_every_sort_of_label_folds_and_further_steps_take_no_memory():
    _, short = run("repeat 5000", *STEP, "done")
    out, parsed = run("repeat 40000", *STEP, "done", "for late")
    assert tool_bytes(parsed) <= tool_bytes(short) + HISTOGRAMS
    assert tool_bytes(parsed) < (16 << 20) + HISTOGRAMS
    calls = {path: node["calls"]["mean"] for path, node in nodes(parsed).items()}
    rest = 40000 - 2 * FAMILY
    assert calls["step[n]"] == 40000 - FAMILY and calls["late"] == 1
    assert calls["step[n]/kernel_[n]_of_[n]"] == calls["step[n]/reached[n]"] == rest
    assert calls["step[n]/u[n] -> v (Host->Host)"] == rest
    views = {view["label"]: view["allocs"]["mean"] for view in parsed["memory"][0]["labels"]}
    assert views["tmp[n]"] == rest and sum(views.values()) == 40000
    sections = {section["label"]: section["calls"]["mean"] for section in parsed["sections"]}
    assert sections["phase[n]"] == 40000 - FAMILY and len(sections) == FAMILY + 1
    assert parsed["run"]["metadata"]["step"] == "39999"
    assert list(warnings(parsed)) == ["numbered-labels"] and out.stderr.count("[n]") == 1
    constant = nodes(report("--focus", "^axpy2$"))["step[n]/axpy2"]
    assert constant["calls"]["mean"] == 40000 - FAMILY


def test_a_million_steps_take_no_more_memory_than_three_thousand():
    _, short = run("repeat 3000", "for step{}", "done")
    _, long = run("repeat 1000000", "for step{}", "done")
    assert tool_bytes(long) <= tool_bytes(short) + HISTOGRAMS
    assert nodes(long)["step[n]"]["calls"]["mean"] == 1000000 - FAMILY


@pytest.mark.parametrize("inner", ["for iteration{}", "alloc Host v{} 0 0"])
def test_nested_numbers_do_not_multiply_up_to_the_limit(inner):
    def nested(steps):
        return run(f"repeat {steps}", "push step{}", "repeat 130", inner, "done", "pop", "done")[1]

    short, long = nested(2001), nested(2300)
    assert tool_bytes(long) <= tool_bytes(short) + HISTOGRAMS
    assert list(warnings(long)) == ["numbered-labels"]


@pytest.mark.parametrize(
    ("label", "shared"),
    [("t=0.{}s", "t=[n].[n]s"), ("0xa{}f_", "[n]_"), ("face_c{}e_2d", "face_[n]_[n]d")],
)
def test_fractions_and_addresses_are_numbers(label, shared):
    play(f"repeat {FAMILY + 5}", f"for {label}", "done", summary="none")
    assert nodes(report())[shared]["calls"]["mean"] == 5


def test_the_filter_judges_the_label_as_it_came():
    play("repeat 9000", "for step{}", "done", filter="^step(8000|[3-5]...)$", summary="none")
    calls = {path: node["calls"]["mean"] for path, node in nodes(report()).items()}
    assert calls["step[n]"] == 3001 - FAMILY and sum(calls.values()) == 3001


def test_paths_without_numbers_end_in_other():
    letters = "abcdefghijklmnopqrstuvwxyz"
    leaves = [f"mark {a}{b}" for a in letters for b in letters]
    play("repeat 390", "push R", *leaves, "done", "for late", "repeat 390", "pop", "done", sites=0)
    parsed = report("--focus", "other")
    lost = [node["calls"]["mean"] for node in parsed["nodes"] if node["path"][-1] == "[other]"]
    assert sum(lost) == 390 * 677 + 1 - 250000
    assert list(warnings(parsed)) == ["node-limit"]
