"""The JSON report: its figures, its schema, and reading it back as people keep it."""

import gzip
import json
import random
from pathlib import Path

import pytest
from harness import environment, kpreport, mpirun, nodes, play, program, report, run, warnings
from kpt import KINDS, MS, TABLES, Rank, S

LABELS = [
    "",
    'a "b"\\',
    "line\nbreak",
    "\x1b[31m",
    "</script>",
    "größe 😀",
    b"\xff\xfe",
    "x" * 65536,
]


def assert_reads_back(*arguments):
    written = kpreport("json", *arguments).stdout
    Path("again.json").write_text(written)
    assert kpreport("json", "again.json").stdout == written
    return json.loads(written)


def test_figures(files, validate):
    parsed = report("run")
    validate(parsed)
    assert parsed["run"]["started"] == "2023-11-14T22:13:20.000000Z"
    axpy = nodes(parsed)["solve/axpy"]
    assert axpy["time_s"] == pytest.approx(
        {"mean": 0.15, "min": 0.1, "max": 0.3, "stddev": 0.0075**0.5, "min_rank": 0, "max_rank": 3}
    )
    assert axpy["imbalance_pct"] == 100 and axpy["parent"] == nodes(parsed)["solve"]["id"]
    assert axpy["call_s"] == pytest.approx({"min": 0.01, "max": 0.03, "stddev": 0.000075**0.5})
    assert nodes(parsed)["solve"]["self_s"]["min"] == 0.7
    copy = nodes(parsed)["a -> b (Host->Host)"]
    assert (copy["ranks"], copy["imbalance_pct"], copy["bytes"]["mean"]) == (1, 300, 1000)
    assert [rank["kernel_s"] for rank in parsed["ranks"]] == [0.1, 0.1, 0.108, 0.3]
    (host,) = parsed["memory"]
    assert (host["peak_bytes"]["max_rank"], host["live_at_exit_bytes"]["max"]) == (1, 16)
    assert [(item["path"], item["bytes"]) for item in host["at_peak"]] == [(["solve"], 9000)]
    assert warnings(parsed) == {
        "open-region": "solve: it was left open (4 times on 4 ranks, such as rank 0)\n"
    }


def test_what_is_not_known_is_null(make_ranks):
    ranks = make_ranks()
    ranks[1].stop("SIGSEGV", node=2)
    for rank in ranks:
        rank.run["flags"] = 8
        rank.write("run")
    parsed = assert_reads_back("run")
    assert not parsed["run"]["complete"]
    (stopped,) = parsed["run"]["unfinished"]
    assert (stopped["rank"], stopped["reason"], stopped["path"]) == (
        1,
        "SIGSEGV",
        ["solve", "axpy"],
    )
    assert parsed["ranks"][0]["mpi_s"] is None
    assert parsed["memory"][0]["live_at_exit_bytes"] is None


def random_rank(dice, number, size):
    cells = {name: dice.randrange(S) for name in TABLES["ranks"].split()[2:] if name != "-"}
    cells |= {"cores": "0-3", "gpu_name": "H100", "gpu_id": "GPU-1"}
    rank = Rank(number, size, wall=dice.randrange(1000 * S), host=f"n{number % 2}", **cells)
    rank.run |= {"flags": 16, "filter": "a|b", "call_cost": 23456, "call_inside": 9876}
    rank.run["alloc_cost"] = 34567
    for count in range(1, 16):
        durations = [dice.randrange(10 ** dice.randrange(1, 11)) for _ in range(dice.randrange(3))]
        node = rank.node(
            dice.choice(LABELS[:-1]),
            dice.choice(KINDS[1:4] + KINDS[6:]),
            parent=dice.randrange(min(count, 3)),
            durations=durations,
            **{name: dice.randrange(3) for name in ("bytes", "flags", "gpu", "launches")},
            site="=12\nsolve\nsolver.cpp",
            tool_other=dice.randrange(3) * 1001,
        )
        figures = {
            name: dice.randrange(3) * 1001 for name in ("size", "reached", "at_peak", "live")
        }
        rank.alloc(
            dice.choice("xy"), dice.choice(["Host", "Cuda"]), dice.randrange(node), **figures
        )
    rank.warning("misuse", "text", dice.randrange(3))
    return rank


@pytest.mark.parametrize("seed", range(4))
def test_any_report_reads_back_to_the_same_bytes(seed, validate):
    dice = random.Random(seed)
    size = [1, 3, 7, 7][seed]
    for number in range(seed == 3, size):
        random_rank(dice, number, size).write("run")
    validate(assert_reads_back("run"))
    kpreport("merge", "run", "-o", "merged.kpt")
    assert report("merged.kpt") == report("run")
    assert_reads_back("merged.kpt", "--ignore", "line")


def test_the_report_of_a_real_job(validate):
    steps = ["push solve", "alloc Host x 0x1000 800", "for axpy 2", "pop", "pop"]
    play(*steps, mpi="openmpi", ranks=2, meta="commit=abc", counters="page-faults")
    parsed = assert_reads_back()
    validate(parsed)
    assert nodes(parsed)["solve/axpy"]["time_s"]["min"] >= 0.002


def test_the_report_of_a_job_with_samples_and_waiting(validate):
    run([*mpirun("openmpi", 2), program("two_lines-openmpi")], environment(sample=1000))
    parsed = assert_reads_back()
    validate(parsed)
    assert parsed["functions"] and parsed["frames"] and parsed["causes"]


def test_labels_stay_whole_and_harmless():
    rank = Rank()
    for label in LABELS:
        rank.node(label, time=MS)
    written = kpreport("json", rank.write("run")).stdout
    assert "\x1b" not in written and "</" not in written
    expected = {"\\xff\\xfe" if isinstance(label, bytes) else label for label in LABELS}
    assert set(nodes(assert_reads_back("run"))) == expected


def rearranged(value):
    if isinstance(value, dict):
        return {key: rearranged(value[key]) for key in reversed(value)}
    return [rearranged(item) for item in value] if isinstance(value, list) else value


def test_a_report_as_people_keep_it(files):
    written = kpreport("json", "run").stdout
    changed = rearranged(json.loads(written))
    for key in ("nodes", "kernels", "ranks"):
        changed[key].reverse()
    changed["note"] = changed["run"]["note"] = changed["nodes"][0]["note"] = {"a": ["}", '\\"]']}
    changed["run"]["started"] = "2023-11-14T23:13:20+01:00"
    windows = json.dumps(changed, indent=4).replace("\n", "\r\n")
    forms = [windows.encode(code) for code in ("utf-8", "utf-8-sig", "utf-16")]
    forms += [gzip.compress(forms[2]), gzip.compress(forms[0][:99]) + gzip.compress(forms[0][99:])]
    for form in forms:
        Path("baseline").write_bytes(form)
        assert kpreport("json", "baseline").stdout == written, form[:20]


def test_a_report_with_only_the_keys_that_are_required(files, validate):
    full = report("run")
    small = json.loads(json.dumps(full))
    for holder, keys in [
        (small["run"], "self_s command"),
        (small["memory"][0], "allocations labels alloc_bytes live_bytes"),
        (small["memory"][0]["at_peak"][0], "node"),
        (small["warnings"][0], "text node path count ranks"),
    ]:
        for key in keys.split():
            del holder[key]
    small["run"]["complete"] = False
    Path("small.json").write_text(json.dumps(small))
    parsed = report("small.json")
    validate(parsed)
    assert parsed["nodes"] == full["nodes"] and warnings(parsed) == warnings(full)
    assert parsed["memory"][0]["at_peak"] == full["memory"][0]["at_peak"]
    assert parsed["memory"][0]["alloc_bytes"] is None
    assert parsed["run"]["self_s"]["mean"] == 0.998 and parsed["run"]["self_s"]["max"] is None
    assert not parsed["run"]["complete"]


def test_reports_are_ordered_by_their_start_and_other_json_is_passed_over(files):
    parsed = report("run")
    Path("kept").mkdir()
    for name, day in (("a", 2), ("b", 3), ("c", 1)):
        parsed["run"]["started"] = f"2024-01-0{day}T00:00:00Z"
        Path(f"kept/{name}.json").write_text(json.dumps(parsed, sort_keys=True))
    Path("kept/rules.json").write_text('{"threshold": 5}')
    message = kpreport("json", "kept").stderr
    assert "newest of 3 runs, kept/b.json" in message
    assert "warning: kept/rules.json: JSON of another kind" in message


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 2', "newer format version 2"),
        ('"kpmpi-report"', '"other"', "JSON of another kind"),
        ('"ranks": 4', '"ranks": 1e12', "limit is 16777216 ranks"),
        ('"id":0,"parent":null', '"id":0,"parent":1', "cycle"),
        ('"parent":0', '"parent":77', "parent is not in the list"),
        ('"id":1,', '"id":0,', "same id"),
        ('"mean":0.15', '"mean":-0.15', 'in "time_s", "mean" is not a number'),
        ('"mean":0.15', '"mean":1e999', "impossibly large"),
        ('"mean":0.15', '"mean":0,15', "not valid JSON at line 28"),
        ('"kind":"for"', '"kind":"while"', '"while" is no kind'),
        ('"rank":1,', '"rank":0,', "rank 0 is listed twice"),
        ("\n ]\n}", "", "truncated"),
        ("\n ]\n}", "]}{}", "not valid JSON"),
    ],
)
def test_a_bad_report_names_its_file_and_the_cause(files, old, new, cause):
    written = kpreport("json", "run").stdout
    assert old in written
    Path("bad.json").write_text(written.replace(old, new, 1))
    result = kpreport("json", "bad.json", status=2)
    assert result.stderr.startswith("kpreport: bad.json: ") and cause in result.stderr
    assert result.stdout == ""
