"""A run with known figures, and the schema, for the tests of kpreport's input."""

import json

import jsonschema
import pytest
from harness import ROOT
from kpt import MS, Rank, S


def closed(schema):
    """The schema with unlisted keys forbidden, so that it has to describe all that is written."""
    if not isinstance(schema, dict):
        return schema
    inner = {key: closed(value) for key, value in schema.items()}
    return {**inner, "additionalProperties": False} if "properties" in schema else inner


@pytest.fixture(scope="session")
def validate():
    schema = json.loads((ROOT / "docs/report.schema.json").read_text())
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(closed(schema)).validate


@pytest.fixture
def make_ranks():
    """Four ranks. `axpy` takes 100 ms on three of them and 300 ms on the last."""

    def make(size=4, **head):
        ranks = []
        for number in range(size):
            rank = Rank(number, size=size, wall=2 * S, host=f"node{number // 2}", **head)
            solve = rank.node("solve", "region", time=S)
            rank.node("axpy", parent=solve, time=(300 if number == 3 else 100) * MS, calls=10)
            if number == 2:
                rank.node("a -> b (Host->Host)", "copy", time=8 * MS, bytes=4000)
            peak = 9000 if number == 1 else 8000
            rank.alloc("x", node=solve, size=peak, at_peak=peak, reached=peak, live=16)
            rank.section("phase", 5 * MS)
            rank.warning("open-region", "it was left open", solve)
            rank.meta("commit", "abc")
            ranks.append(rank)
        return ranks

    return make


@pytest.fixture
def files(make_ranks):
    """Those ranks, written to run/."""
    return [rank.write("run") for rank in make_ranks()]
