"""The page of kpreport scaling, in a browser."""

from kpt import MS
from studies import planted
from unsplit import write_run

HOSTILE = "</script><img src=x onerror=alert(1)>"


def test_the_page_plots_the_runs_and_their_losses(show, page):
    for ranks in (1, 2, 8):
        planted(ranks, prepare=lambda rank: rank.node(HOSTILE, time=MS))
    show("scaling", "--strong", "runs", "--format", "html")
    assert page.pairs("#headline") == {
        "Wall time at 8 ranks": "304 ms",
        "Speed-up": "3.44",
        "Efficiency": "43.0%",
        "Largest loss": "25.9%",
    }
    assert page.column("Runs", "Speed-up") == ["1", "1.8", "3.44"]
    assert page.column("Losses", "Path")[:2] == ["step/growing", "step/constant"]
    assert page.column("Losses", "Loss")[:2] == ["25.9%", "17.3%"]

    page.focus("#plots .plot:nth-child(2) .chart svg")
    page.press("END")
    assert "8 ranks: measured 3.44, perfect 8" in page.texts("#plots .readout")
    heights = page.each("#losses .plot:first-child .marker", "e.cy.baseVal.value")
    # The kernel takes 10, 20 and 80 ms.
    assert round((heights[0] - heights[2]) / (heights[0] - heights[1])) == 7

    page.search("onerror")
    assert page.column("Losses", "Path") == [f'"{HOSTILE}"']


def test_bounds_are_marked_in_the_table_and_in_the_plot(show, page):
    show("scaling", "--weak", write_run("two", 0), write_run("four", 200, size=4), "--format=html")
    assert page.column("Runs", "Serialisation") == ["80.0%", "≤ 80.0%"]
    assert page.column("Runs", "Transfer") == ["75.0%", "≥ 75.0%"]
    page.focus("#plots .plot:nth-child(5) .chart svg")
    page.press("END")
    assert "serialisation ≤ 80.0%, transfer ≥ 75.0%" in "".join(page.texts("#plots .readout"))
