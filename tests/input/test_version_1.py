"""Files that version 1 of the formats wrote for a real job of two ranks still read the same.

Those in version-1/ have no descriptions, as in the first release. Those in its folder described/
have the metrics of docs/adding-a-metric.md. None is ever written again, and later releases may add
keys to the report."""

import json

import pytest
from harness import ROOT, nodes, report

DATA = ROOT / "tests/input/version-1"


def assert_holds(new, old):
    if isinstance(old, dict):
        for key, value in old.items():
            assert_holds(new[key], value)
    elif isinstance(old, list):
        for new_item, old_item in zip(new, old, strict=True):
            assert_holds(new_item, old_item)
    else:
        assert new == old


@pytest.mark.parametrize("names", ["rank0.kpt rank1.kpt", "merged.kpt", "report.json"])
def test_the_report_is_unchanged(names):
    parsed = report(*(DATA / name for name in names.split()))
    assert_holds(parsed, json.loads((DATA / "report.json").read_text()))
    stencil = nodes(parsed)["solve/stencil"]["time_s"]
    assert 0.03 <= stencil["min"] < 0.09 <= stencil["max"] and stencil["max_rank"] == 1
    assert parsed["memory"][0]["peak_bytes"]["max"] == 8000 + 512


@pytest.mark.parametrize("names", ["rank0.kpt rank1.kpt", "merged.kpt", "report.json"])
def test_the_report_with_descriptions_is_unchanged(names, validate):
    parsed = report(*(DATA / "described" / name for name in names.split()))
    validate(parsed)
    assert_holds(parsed, json.loads((DATA / "described/report.json").read_text()))
    assert nodes(parsed)["solve"]["freed_bytes"]["max"] == 1000 + 100
