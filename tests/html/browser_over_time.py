"""The page's views of a run over time: the brush, the ranks' strips, and the events."""

import re
from itertools import groupby

import pytest
from browser import webdriver
from harness import kpreport, nodes, play, report
from kpt import MS, US
from loops import Loop

LABEL = "<b>solve</b>"


@pytest.fixture(scope="module")
def loop_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loop")
    for rank in range(2):
        loop = Loop(rank, 2)
        loop.call("mesh", 100 * MS)
        for step in range(300):
            with loop.region("step"):
                loop.call(LABEL, 20 * MS if step < 30 else 2 * MS)
                loop.call("push", 1 * MS + 3 * MS * rank)
                loop.call("MPI_Barrier", 10 * US + 3 * MS * (1 - rank), "mpi")
        loop.write(folder)
    return folder


def times(page, table="Top-down"):
    return dict(zip(page.column(table, "Label"), page.column(table, "Time"), strict=True))


def milliseconds(node):
    return f"{node['time_s']['mean'] * 1000:.0f} ms"


def test_the_brush_narrows_the_trees_as_from_and_to_do(page, show, loop_run):
    show("html", loop_run)
    whole = times(page)
    assert "300 steps, each a call of step, with a warm-up of 30 steps" in page.text(
        "#over-time .bar"
    )
    assert page.texts("#over-time .legend .clip") == [LABEL, "push", "MPI_Barrier", "all else"]
    chart = page.find("#over-time svg")
    page.hover(chart)
    drag = webdriver.ActionChains(page.driver, duration=0)
    drag.click_and_hold().move_by_offset(300, 0).release().perform()
    expected = nodes(report(loop_run, *page.text("#over-time .narrowed code").split()))
    assert "mesh" not in times(page)
    assert page.each(".frame", "e.ariaLabel")[0].startswith("Chosen part")
    assert times(page)["push"] == milliseconds(expected["step/push"])
    assert f"push, {milliseconds(expected['step/push'])}" in page.each(".frame", "e.ariaLabel")
    page.click("#tree button", "Bottom-up")
    assert times(page, "Bottom-up")[LABEL] == milliseconds(expected[f"step/{LABEL}"])
    page.click("#tree button", "Top-down")
    page.click("#over-time button", "Steady steps")
    assert times(page)[LABEL] == milliseconds(nodes(report(loop_run, "--steady"))[f"step/{LABEL}"])
    page.focus("#over-time svg")
    page.press("ESCAPE")
    assert (times(page), page.texts(".narrowed")) == (whole, [])


def test_ranks_over_time_from_rank_files_and_from_a_merged_file(page, show, loop_run):
    kpreport("merge", loop_run, "-o", "merged.kpt")
    for source, row in ((loop_run, "Rank 1"), ("merged.kpt", "Busiest rank")):
        show("html", source)
        assert row in page.texts("#over-time svg text")
        page.focus("#over-time svg")
        page.press("RIGHT", "END", "LEFT", "LEFT", "LEFT")
        readout = page.text(".timed-readout")
        assert "6.01 ms a step" in readout
        assert re.search(r"outside MPI 99\.\d% on rank 1", readout)
    show("html", loop_run, "--steady")
    assert page.text(".notice").startswith("Only the steady part from")


def colours_along(page, row):
    """The colours of one strip from left to right, each once for each stretch that it fills."""
    cells = [
        (float(y), float(x), name.split()[1])
        for name, shape in page.each(
            "#over-time path.filled", "[e.classList.value, e.getAttribute('d')]"
        )
        if "part" not in name
        for x, y in re.findall(r"M([\d.]+) ([\d.]+)", shape)
    ]
    top = sorted({y for y, _, _ in cells})[row]
    return [colour for colour, _ in groupby(colour for y, _, colour in sorted(cells) if y == top)]


def write_late_ranks(late_in_step, step_ms):
    """Four ranks, of which one works for the whole of a step and the others for two thirds."""
    for rank in range(4):
        loop = Loop(rank, 4)
        for step in range(round(1000 / step_ms)):
            share = 0.999 if rank == late_in_step(step) else 2 / 3
            with loop.region("step"):
                loop.call("push", share * step_ms * MS)
                loop.call("MPI_Barrier", (1 - share) * step_ms * MS, "mpi")
        loop.write("run")


# The bins are 8.4 ms wide.
@pytest.mark.parametrize("step_ms", [3.7, 7, 10, 19])
def test_strips_change_where_the_program_does_and_not_with_the_bins(page, show, step_ms):
    write_late_ranks(lambda step: 1 if step * step_ms < 600 else 3, step_ms)
    show("html", "run")
    strips = [[colour.rstrip("1234") for colour in colours_along(page, row)] for row in range(4)]
    assert strips == [["down"], ["up", "down"], ["down"], ["down", "up"]]


def test_a_late_rank_that_rotates_within_a_few_bins_leaves_the_strips_even(page, show):
    write_late_ranks(lambda step: step % 4, 2.5)
    show("html", "run")
    assert [colours_along(page, row) for row in range(4)] == [["level"]] * 4


def test_parts_with_one_label_are_told_apart(page, show):
    loop = Loop()
    for _ in range(100):
        for region, time in (("fluid", 3 * MS), ("solid", 2 * MS)):
            with loop.region(region):
                loop.call("solve", time)
    loop.write("run")
    show("html", "run")
    assert page.texts("#over-time .legend .clip")[:2] == ["solve in fluid", "solve in solid"]


def test_a_long_label_fits_a_narrow_window(page, show):
    loop = Loop()
    for _ in range(100):
        loop.call("Application::" * 9, 5 * MS)
    loop.write("run")
    page.resize(400)
    try:
        show("html", "run")
        assert page.script("return document.documentElement.scrollWidth") <= 400
    finally:
        page.resize(1280)


def test_events_zoom(page, show):
    play(
        "push run",
        "for first 30",
        "repeat 100000",
        "for tiny",
        "done",
        "for last 30",
        "pop",
        timeline=1,
    )
    show("html")
    assert "joined into blocks" in page.text("#events > .hint")
    page.focus("#events svg")
    page.press(*"+" * 14, *["LEFT"] * 3)
    zoomed = page.text("#events .bar .muted")
    assert "µs from" in zoomed or " ms from" in zoomed
    page.press("ESCAPE")
    assert page.text("#events .bar .muted") != zoomed
    assert "run" in page.texts("#events text.inside")
    page.hover(page.find("#events svg .kind-region"))
    assert page.texts("#tooltip p")[0] == "run"
