"""How the views look: golden reports, widths, colour, and labels that try to break out."""

import fcntl
import os
import pty
import re
import struct
import termios
import unicodedata
from pathlib import Path

import pytest
from harness import kpreport
from kpt import MS, Rank
from view_fixtures import FUNCTOR, VIEWS, gpu, solver, view, without_age, write

GOLDEN = Path(__file__).parent / "golden"
LABELS = [
    "",
    "a\nb",
    "\x1b[31mred\x07",
    b"\xff\xfe",
    "x" * 65536,
    "行列ベクトル積" * 20,
    "<<(<",
    FUNCTOR,
]


@pytest.mark.parametrize("make, columns", [(solver, 80), (gpu, 140)])
def test_golden_reports(make, columns):
    """Set KP_UPDATE_GOLDEN=1 to write them anew, and read the difference."""
    folder = make()
    text = "".join(f"$ kpreport {name}\n{view(name, folder, columns=columns)}\n" for name in VIEWS)
    path = GOLDEN / f"{make.__name__}-{columns}.txt"
    if os.environ.get("KP_UPDATE_GOLDEN"):
        path.write_text(text)
    assert text == path.read_text()


def awkward():
    ranks = [Rank(n, size=2, wall=2000 * MS, host=f"\x1bhost{n}" * 20) for n in range(2)]
    for rank in ranks:
        for label in LABELS:
            region = rank.node(label, "region", time=100 * MS)
            rank.node(label, "for", region, (40 + 20 * rank.rank) * MS)
            rank.alloc(label, "Sp\x1bace", region, size=8, at_peak=8, reached=64, live=8)
            rank.section(label, MS)
            rank.meta(label, label)
            rank.warning("misuse", label, region)
        deep = 0
        for _ in range(200):
            deep = rank.node("deep", "region", deep, 500 * MS)
        rank.stop("SIGTERM", deep)
    return write(ranks)


def width(line):
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in line)


@pytest.mark.parametrize("columns", [50, 80, 140])
def test_every_line_fits_and_labels_stay_text(columns):
    awkward()
    for command in VIEWS:
        text = view(command, "run", columns=columns)
        assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f\ufffd]", text)
        assert max(map(width, text.splitlines())) <= columns, command
    assert r"\x1b[31mred" in view("top-down", "run", columns=columns)


def test_long_names_are_shortened_unless_asked_for():
    solver()
    assert (
        "  KokkosBlas::Impl::Axpby_Functor<double, Kokkos::View<...>, Kokkos::View<...>>\n"
        in view("kernels", "run")
    )
    assert "Axpby_Functor<...>\n" in view("top-down", "run", columns=80)
    assert FUNCTOR in view("top-down", "run", "--full-names", columns=80)


def on_terminal(columns, **env):
    reader, writer = pty.openpty()
    fcntl.ioctl(writer, termios.TIOCSWINSZ, struct.pack("HHHH", 24, columns, 0, 0))
    env = {"TERM": "xterm", "COLUMNS": "", "NO_COLOR": "", "LC_ALL": "C", **env}
    kpreport("top-down", "run", "--threshold", "16", stdout=writer, env=env)
    os.write(writer, b"END")
    data = b""
    while not data.endswith(b"END"):
        data += os.read(reader, 1 << 16)
    os.close(reader)
    os.close(writer)
    return without_age(data[:-3].decode().replace("\r", ""))


def test_a_terminal_gets_its_width_and_colour_unless_no_color_is_set():
    piped = view("top-down", solver(), "--threshold", "16", columns=72)
    coloured = on_terminal(72)
    assert "\x1b[31m100.0%\x1b[0m" in coloured
    assert re.sub(r"\x1b\[\d+m", "", coloured) == piped
    assert on_terminal(72, NO_COLOR="1") == piped
    assert "└ step" in on_terminal(72, NO_COLOR="1", LC_ALL="C.UTF-8")
