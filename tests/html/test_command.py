"""kpreport html as a command, without a browser."""

import os
import pty
import re
from pathlib import Path

from harness import kpreport
from kpt import MS, Rank


def test_the_page_links_to_nothing_and_is_reproducible(solver_run):
    page = kpreport("html", solver_run).stdout
    assert re.findall(r'(?:src|href)="([^#"][^"]*)"', page) == ["data:,"]
    assert "default-src 'none'" in page
    assert kpreport("html", *sorted(solver_run.iterdir(), reverse=True)).stdout == page


def test_bad_input_leaves_the_output_as_it_was(solver_run):
    Path("page.html").write_text("kept")
    Path("base.json").write_text("{}")
    for arguments, named in (
        (["nowhere"], "nowhere"),
        ([solver_run, "--base", "base.json"], "base.json"),
        ([solver_run, "--focus", "("], "--focus"),
    ):
        assert named in kpreport("html", *arguments, "-o", "page.html", status=2).stderr
    assert Path("page.html").read_text() == "kept"
    assert "cannot write" in kpreport("html", solver_run, "-o", "/dev/full", status=2).stderr


def test_a_terminal_gets_advice_and_no_page(solver_run):
    ends = pty.openpty()
    try:
        assert "-o report.html" in kpreport("html", solver_run, status=2, stdout=ends[1]).stderr
    finally:
        for end in ends:
            os.close(end)


def test_long_labels_are_cut_to_keep_the_page_small():
    rank = Rank()
    for index in range(200):
        rank.node(f"{index} " + "é" * 30000, time=MS)
    rank.write("run")
    kpreport("html", "run", "-o", "page.html")
    page = Path("page.html").read_bytes()
    assert len(page) < 3 << 20
    assert "199 " + "é" * 2000 in page.decode()
