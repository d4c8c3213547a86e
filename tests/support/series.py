"""Writes runs from a short description, for the tests of compare and history.

A program is {path: own milliseconds}. A path is labels joined by "/", each a region unless it ends
in ":kind". A value is a number, a list with one for each rank, or a dict that has it as "ms" beside
calls, gpu (milliseconds), bytes and allocs; and "usual", the milliseconds if no call had stalled,
which gives the node quantiles. The path "" is time outside all of them.
"""

import json
import random
from pathlib import Path

from harness import kpreport
from kpt import MS, TIMINGS, Rank, S

# Rules under which a verdict on real processes rests on calls, and on no clock.
COUNTS_ONLY = [
    {"metric": "time", "threshold_pct": 1e6},
    {"metric": "wall", "threshold_pct": 1e6},
    {"metric": "calls", "threshold_pct": 0},
]
QUANTILES = {"fastest": 0.9, "p10": 0.95, "p25": 0.97, "p50": 1, "p75": 1.05}


def _of_rank(value, rank):
    return value[rank] if isinstance(value, list) else value


def _add_nodes(out, program, rank, factor):
    entries = {path: v if isinstance(v, dict) else {"ms": v} for path, v in program.items()}
    totals = {"": 0}
    for path, entry in entries.items():
        steps = path.split("/") if path else []
        for depth in range(path.startswith("[other threads]"), len(steps) + 1):
            above = "/".join(steps[:depth])
            own = int(_of_rank(entry.get("ms", 0), rank) * factor[path] * MS)
            totals[above] = totals.get(above, 0) + own
    out.rows["nodes"][0][3]["time"] = totals.pop("")
    rows = {"": 0}
    for path, time in totals.items():
        above, _, last = path.rpartition("/")
        label, _, kind = last.partition(":")
        entry = {key: _of_rank(value, rank) for key, value in entries.get(path, {}).items()}
        cells = {"gpu": int(entry.get("gpu", 0) * MS), "bytes": entry.get("bytes", 0)}
        calls = entry.get("calls", 10)
        if "usual" in entry:
            usual = entry["usual"] * factor[path] * MS / calls
            cells.update({f"call_{name}": int(usual * share) for name, share in QUANTILES.items()})
        rows[path] = out.node(label, kind or "region", rows[above], time, calls, **cells)
        if entry.get("allocs"):
            out.alloc("tmp", node=rows[path], count=entry["allocs"], size=8 * entry["allocs"])


def _describe_conditions(out, slowness, core_wait_ms):
    for name in QUANTILES:
        out.describe("nodes", f"call_{name}", "ns", "peak", "call", detail=True)
    out.describe("ranks", "preemptions", rule="max")
    probes = {f"probe_{name}": int(1000 * slowness) for name in ("fastest", "p10", "p25", "p50")}
    for name, value in {"cpu": 100 * S, "core_wait": int(core_wait_ms * MS), **probes}.items():
        out.describe("ranks", name, "ns", "max")
        out.summary[name] = value


def write_run(folder, program, ranks=1, noise=0, day=0, meta=None, peaks=None, **facts):
    """Noise is lognormal for each path. `facts` are timing, filter, host, stop, and probe: how
    slow the core was, for a run that records its conditions, and then core_wait in milliseconds."""
    draw = random.Random(str(folder))
    factor = {path: draw.lognormvariate(0, noise) for path in program}
    for rank in range(ranks):
        started = (1_700_000_000 + day * 86400) * S
        name = str(folder).replace("/", "-")
        out = Rank(rank, ranks, run=name, host=facts.get("host", "node0"), started=started)
        out.run["timing"] = TIMINGS.index(facts.get("timing", "host"))
        out.run["filter"] = facts.get("filter", "")
        if "probe" in facts:
            _describe_conditions(out, facts["probe"], facts.get("core_wait", 0))
        _add_nodes(out, program, rank, factor)
        for space, peak in (peaks or {}).items():
            out.alloc("field", space, size=peak, at_peak=peak, reached=peak)
        for key, value in (meta or {}).items():
            out.meta(key, value)
        if "stop" in facts:
            out.stop(facts["stop"])
        out.write(folder)
    return Path(folder)


def write_side(folder, programs, runs=1, **options):
    """`programs` is one for each run, or one for `runs` runs."""
    for i, program in enumerate(programs if isinstance(programs, list) else [programs] * runs):
        write_run(f"{folder}/{i}", program, **options)
    return folder


def write_rules(**rules):
    Path("rules.json").write_text(json.dumps(rules))
    return "--rules=rules.json"


def verdict(*arguments):
    """`compare --format json`, parsed, once its status has been checked against its verdict."""
    done = kpreport("compare", "--format=json", *arguments, status=None)
    assert done.returncode in (0, 1), done.stderr
    result = json.loads(done.stdout)
    assert result["verdict"] == ["pass", "fail"][done.returncode]
    assert bool(listed(result)) == bool(done.returncode)
    return result


def listed(result, status="regressed"):
    """The changes of one status, as "path metric"."""
    changes = [change for change in result["changes"] if change["status"] == status]
    return [f"{'/'.join(change['path'])} {change['metric']}".strip() for change in changes]


def judge(base, new, *arguments, runs=1, **options):
    sides = write_side("base", base, runs, **options), write_side("new", new, runs, **options)
    return verdict(*sides, *arguments)
