"""The manual's links lead somewhere, and its tables list what the product has."""

import re

import pytest
from harness import ROOT

MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "examples/README.md", *MANUAL]


def prose_of(page):
    """The page without its blocks of code, whose comments look like headings."""
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors_of(page):
    """The anchors that GitHub gives to the page's headings."""
    headings = re.findall(r"^#+ (.+)", prose_of(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def relative_links_of(page):
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose_of(page)) if "://" not in link]


def resolves(link, page):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors_of(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_anchors_resolve(page):
    assert [link for link in relative_links_of(page) if not resolves(link, page)] == []


def test_the_readme_links_to_every_page():
    linked = {ROOT / link for link in relative_links_of(ROOT / "README.md")}
    assert set(MANUAL) - linked == set()


def test_recording_lists_every_option():
    source = (ROOT / "libkpmpi/core/option_table.c").read_text()
    options = re.findall(r'\{"([a-z-]+)", KP_SETTING_', source)
    listed = re.findall(r"^\| `([A-Z_]+)` \|", prose_of(ROOT / "docs/recording.md"), re.MULTILINE)
    assert "output" in options
    assert sorted(listed) == sorted(name.upper().replace("-", "_") for name in options)
