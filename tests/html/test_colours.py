"""The pages' colours can be told apart by colour-blind readers, and text on them can be read."""

import itertools
import math
import re

import pytest
from harness import ROOT

# Machado, Oliveira and Fernandes (2009), full severity, on linear RGB.
VISIONS = {
    "normal": [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
TO_XYZ = [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]
KINDS = "region kernel copy fence mpi device".split()
SCALE = "down4 down3 down2 down1 level up1 up2 up3 up4".split()


def linear(code):
    channels = [byte / 255 for byte in bytes.fromhex(code)]
    return [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]


def times(matrix, vector):
    return [sum(a * b for a, b in zip(row, vector, strict=True)) for row in matrix]


def lab(colour, vision):
    seen = [min(1, max(0, c)) for c in times(VISIONS[vision], colour)]
    shares = [c / sum(row) for c, row in zip(times(TO_XYZ, seen), TO_XYZ, strict=True)]
    x, y, z = (t ** (1 / 3) if t > 0.008856 else 7.787 * t + 16 / 116 for t in shares)
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


def contrast(a, b):
    darker, lighter = sorted(times(TO_XYZ, colour)[1] + 0.05 for colour in (a, b))
    return lighter / darker


@pytest.fixture(params=["light", "dark"])
def theme(request):
    css = (ROOT / "kpreport/render/html/assets/shared/theme.css").read_text()
    block = re.search(rf"color-scheme: {request.param};(.*?)}}", css, re.DOTALL)[1]
    return {name: linear(code) for name, code in re.findall(r"--([\w-]+): #(\w{6});", block)}


@pytest.mark.parametrize("vision", VISIONS)
def test_fills_differ(theme, vision):
    def alike(names, least):
        pairs = itertools.combinations(names, 2)
        apart = {p: math.dist(*(lab(theme[name], vision) for name in p)) for p in pairs}
        return {pair: round(distance) for pair, distance in apart.items() if distance < least}

    assert alike(KINDS, 15) == {}
    assert alike(SCALE, 6) == {}
    assert alike(["worse", "better"], 40) == {}


def test_text_has_the_contrast_of_wcag_aa(theme):
    pairs = [("text", fill) for fill in [*KINDS, *SCALE, "match", "alert"]]
    pairs += itertools.product(
        ["text", "muted", "accent", "worse", "better"], ["page", "card", "raised", "chosen"]
    )
    assert [(a, b) for a, b in pairs if contrast(theme[a], theme[b]) < 4.5] == []
