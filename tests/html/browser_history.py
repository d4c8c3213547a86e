"""The history dashboard, on runs with a planted step and a planted drift."""

import json
import random
from pathlib import Path

import pytest
from kpt import MS, Rank, S

MIB = 1 << 20
RULES = {"rules": [{"path": "flux", "metric": "time", "budget": 3.5}]}
HOSTILE = "</script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def nightly(tmp_path_factory):
    """60 nights on two machines. On "fast", flux slows by half and memory doubles at night 40; on
    "slow", the kernel with the hostile name drifts up by half a percent a night."""
    folder = tmp_path_factory.mktemp("nightly")
    noise = random.Random(1)
    for night in range(60):
        for machine, scale in (("fast", 1), ("slow", 2)):
            stepped = machine == "fast" and night >= 40
            flux = (3 if stepped else 2) * scale * S
            drifting = scale * S * (1 + night / 200 * (machine == "slow")) * noise.gauss(1, 0.003)
            started = (1_700_000_000 + night * 86400 + scale) * S
            rank = Rank(wall=10 * S, run=f"{machine}-{night}", started=started)
            rank.node("flux", time=flux)
            rank.node(HOSTILE, time=int(drifting))
            rank.node("steady", time=500 * MS)
            size = (200 if stepped else 100) * MIB
            rank.alloc("field", size=size, at_peak=size, reached=size)
            rank.meta("machine", machine)
            rank.meta("commit", f"c{night:03}")
            if (machine, night) == ("slow", 10):
                rank.stop("SIGTERM")
            rank.write(folder / f"{machine}-{night}")
    return folder


def sides(page, title):
    """What stands above each chart of the series, and the values along its axis."""
    levels = "[...e.querySelectorAll('.rule + text')].map((text) => text.textContent)"
    heading = "e.closest('.trend').firstChild.firstChild.textContent"
    found = page.each(".side", f"[{heading}, e.querySelector('.bar').innerText, {levels}]")
    return [(" ".join(bar.split()), axis) for name, bar, axis in found if name == title]


def test_changes_lead_to_their_charts(page, show, nightly):
    Path("rules.json").write_text(json.dumps(RULES))
    show("history", nightly, "--group-by", "machine", "--format", "html", "--rules", "rules.json")
    changes = {row["What"]: row for row in page.table("Changes")}
    assert changes.keys() == {"flux", "Host", HOSTILE}
    assert changes["flux"] == {
        "What": "flux",
        "Figure": "time",
        "Group": "fast",
        "Change": "+50.0%",
        "Before": "2.00 s",
        "After": "3.00 s",
        "How": "step",
        "From run": "fast-40",
        "Commit": "c040",
        "Started": "2023-12-24 22:13 UTC",
    }
    assert (changes["Host"]["Figure"], changes["Host"]["After"]) == ("peak memory", "200 MiB")
    assert (changes[HOSTILE]["Group"], changes[HOSTILE]["How"][:5]) == ("slow", "drift")
    assert (len(page.texts("path.event")), len(page.texts("path.band"))) == (2, 1)
    assert page.texts("img") == []

    axis = ["0", "1.00 s", "2.00 s", "3.00 s", "4.00 s"]
    assert sides(page, "flux") == [
        ("fast 3.00 s +50.0% from 2.00 s budget 3.50 s", axis),
        ("slow 4.00 s no change over its budget 3.50 s", axis),
    ]
    page.click("#changes .grid-row", "flux")
    readout = ".chart:focus-within .readout"
    assert page.text(readout) == "3.00 s +50.0% · run fast-40 · commit c040 · 2023-12-24 22:13 UTC"
    page.press("LEFT")
    assert page.text(readout).startswith("2.00 s · run fast-39 · commit c039")
    assert "slow-10" in page.column("Runs left out", "Source")[0]


def test_search_groups_and_range(page, show, nightly):
    show("history", nightly, "--group-by", "machine", "--format", "html")
    page.search("memory")
    assert page.texts(".trend h3") == ["Hostpeak memory"]
    assert page.column("Changes", "What") == ["Host"]
    page.click(".groups button", "fast")
    page.click("#trends button", "Last 50")
    page.settle()
    assert [bar for bar, _ in sides(page, "Host")] == ["slow 100 MiB no change"]
    page.focus(".chart svg")
    page.press("HOME")
    assert page.text(".readout").startswith("100 MiB · run slow-9 ")


def test_a_single_run_has_a_dashboard_too(page, show, nightly):
    show("history", nightly / "fast-0", "--format", "html")
    assert page.pairs(".tiles") == {"Wall time now": "10.0 s", "Change points": "0", "Drifts": "0"}
    page.hover(page.find(".chart svg"))
    assert page.texts(".readout")[0].startswith("10.0 s · run fast-0 · commit c000")
