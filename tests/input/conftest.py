"""A run with known figures, and the schema, for the tests of kpreport's input."""

import copy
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


def with_described_keys(schema, parsed):
    """The schema with the tables and metrics that the report itself describes."""
    schema = copy.deepcopy(schema)
    described = parsed.get("schema", {"tables": [], "metrics": []})
    for table in described["tables"]:
        schema["properties"].setdefault(table["name"], {"type": "array"})
    rows = {"nodes": "node", "labels": "kernel", "ranks": "rank"}
    for metric in described["metrics"]:
        key = metric["name"] + ("_s" if metric["unit"].endswith("seconds") else "")
        is_stat = metric["rule"] in ("total", "peak")
        if metric["table"] in rows:
            keys = schema["$defs"][rows[metric["table"]]]["properties"]
            keys[key] = {"$ref": "#/$defs/stat"} if is_stat else {"type": ["number", "string"]}
    return schema


@pytest.fixture(scope="session")
def validate():
    schema = json.loads((ROOT / "docs/report.schema.json").read_text())
    jsonschema.Draft202012Validator.check_schema(schema)

    def check(parsed):
        complete = with_described_keys(closed(schema), parsed)
        jsonschema.Draft202012Validator(complete).validate(parsed)

    return check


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
