"""compare's inputs, refusals, rules and formats."""

import json
import shutil
import struct
from datetime import UTC, datetime, timedelta
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import kpreport
from kpt import MS, Rank
from series import judge, listed, verdict, write_rules, write_run, write_side

APP = {"solve/a:for": 400, "solve/b:for": 300, "io/write": 300}
SLOW = {**APP, "solve/a:for": 560}
UNSETTLED = (300, 400, 520), (360, 480, 620)
HOSTILE = ["", 'a"b|c`d', "<script>&]]>", "x\ny\x1b[31m", "@all [l](u) \\", "\uffff", "é" * 30000]


def notes(result):
    return " ".join(result["notes"])


def refusal(*arguments):
    done = kpreport("compare", *arguments, status=2)
    assert done.stdout == ""
    return done.stderr


def test_reports_merged_files_and_folders_agree():
    for side, program in (("base", APP), ("new", {**APP, "solve/a:for": [400, 560]})):
        write_run(side, program, ranks=2, peaks={"Host": 64})
        kpreport("json", side, "-o", f"{side}.json")
        kpreport("merge", side, "-o", f"{side}.kpt")
    expected = verdict("base", "new")
    assert listed(expected) == ["solve/a time"]
    assert (
        verdict("base.json", "new.kpt") == verdict("--base=base.kpt", "--new=new.json") == expected
    )


def test_few_runs_say_what_they_cannot_tell():
    assert "One run a side" in notes(judge(APP, SLOW))
    several = write_side("several", APP, 3, noise=0.01)
    assert not verdict(several, write_side("slow", SLOW, 3, noise=0.01))["notes"]


def test_a_run_counts_once():
    write_run("runs/old", APP)
    write_run("runs/new", SLOW)
    kpreport("json", "runs/old", "-o", "old.json")
    shutil.copy("old.json", "copy.json")
    twice = verdict("--base=old.json", "--base=copy.json", "--base=runs/old", "--new=runs/new")
    assert twice["base_runs"] == 1 and "counts once" in notes(twice)
    inside = verdict("runs", "runs/new")
    assert (inside["base_runs"], listed(inside)) == (1, ["solve/a time"])
    assert "same run" in notes(verdict("old.json", "runs/old"))


@pytest.mark.parametrize(
    "facts, reason",
    [
        ({"ranks": 2}, "number of ranks"),
        ({"timing": "fenced"}, "timing method"),
        ({"filter": "solve"}, "filter"),
        ({"stop": "SIGTERM"}, "incomplete"),
    ],
)
def test_unlike_runs_need_force(facts, reason):
    write_side("base", APP, 2)
    write_run("new/0", APP)
    write_run("new/1", APP, **facts)
    assert reason in refusal("base", "new") and "new/1" in refusal("new", "base")
    assert reason in notes(verdict("base", "new", "--force"))


def test_a_missing_rank_is_incomplete():
    write_run("base", APP, ranks=2)
    (write_run("new", APP, ranks=2) / "rank1.kpt").unlink()
    assert "1 of 2 ranks" in refusal("base", "new")


def test_force_cannot_pass_nothing():
    write_run("base", {**APP, "MPI_Barrier:mpi": 1})
    Path("empty").mkdir()
    assert "new side" in refusal("base", "empty", "--force")
    assert "empty" in refusal(write_run("idle", {"": 5}), "base", "--force")
    other = write_run("other", {"x:for": 1000, "MPI_Barrier:mpi": 1})
    assert "nothing in common" in refusal("base", other, "--force")


@pytest.mark.parametrize("words", [[], ["a"], ["a", "b", "c"], ["--base=a", "b"], ["--new=a"]])
def test_usage(words):
    assert "BASE NEW" in refusal(*words)


def test_threshold_and_share():
    assert listed(judge(APP, SLOW, "--threshold=39")) == ["solve/a time"]
    assert not listed(verdict("base", "new", "--threshold=40"))
    assert listed(verdict("base", "new", "--min-share=50")) == ["solve time"]
    assert not listed(verdict("base", "new", write_rules(threshold_pct=50)))
    assert listed(verdict("base", "new", "--rules=rules.json", "--threshold=10"))


@pytest.mark.parametrize("path", ["a", "solve/a", "/solve", "/**/a", "s*e/*", ["solve", "a"]])
def test_what_the_rules_excuse_fails_no_ancestor(path):
    assert not judge(APP, SLOW, write_rules(ignore=[path]))["changes"]
    lenient = write_rules(rules=[{"path": path, "metric": "time", "threshold_pct": 60}])
    assert not verdict("base", "new", lenient)["changes"]


@pytest.mark.parametrize("path", ["/a", "solv", "io/a", ["a"]])
def test_a_rule_that_matches_nothing_is_noted(path):
    result = judge(APP, SLOW, write_rules(ignore=[path]))
    assert listed(result) and "ignore[0]" in notes(result)


def test_a_rename_that_matches_nothing_is_noted():
    rename = [{"pattern": "olv", "to": ""}, {"pattern": "step [0-9]+ ", "to": ""}]
    said = notes(judge(APP, APP, write_rules(rename=rename)))
    assert "rename[1]" in said and "rename[0]" not in said


def test_thresholds_are_by_metric_and_the_last_wins():
    rules = [{"threshold_pct": 90}, {"path": "a", "metric": "calls", "threshold_pct": 5}]
    new = {**APP, "solve/a:for": {"ms": 560, "calls": 11}}
    assert listed(judge(APP, new, write_rules(rules=rules))) == ["solve/a calls"]


@pytest.mark.parametrize(
    "rule, value",
    [
        ({"metric": "wall"}, 1.0),
        ({"metric": "time", "path": "solve"}, 0.7),
        ({"metric": "calls", "path": "b"}, 10),
        ({"metric": "peak_bytes", "path": "Host"}, 4096),
    ],
)
def test_budgets_fail_without_any_change(rule, value):
    met = write_rules(rules=[{**rule, "budget": value}])
    assert not listed(judge(APP, APP, met, peaks={"Host": 4096}))
    broken = write_rules(rules=[{**rule, "budget": value / 2}])
    (change,) = verdict("base", "new", broken)["changes"]
    assert (change["metric"], change["new"], change["budget"]) == (rule["metric"], value, value / 2)


def test_renames_join_numbered_labels():
    base = {f"step {i}/block{i}_x:for": 5 for i in range(150)}
    new = {f"step {i}/block{i}_x:for": 7 for i in range(500, 650)}
    rename = [{"pattern": "(step |block)[0-9]+", "to": "\\1N"}, {"pattern": "_*", "to": "-"}]
    (change,) = judge(base, new, write_rules(rename=rename))["changes"]
    assert (change["path"], change["base"], change["new"]) == (["step N", "blockN-x"], 0.75, 1.05)


@pytest.mark.parametrize(
    "text, cause",
    [
        ('{"ignor": []}', '"ignore"'),
        ('{"ignore": "io"}', "must be a list"),
        ('{"ignore": [""]}', "ignore[0]"),
        ('{"ignore": [], "ignore": []}', "twice"),
        ('{"threshold_pct": "5%"}', "number"),
        ('{"rules": [{"path": "a"}]}', "threshold_pct"),
        ('{"rules": [{"path": "a", "budget": 1}]}', "metric"),
        ('{"rules": [{"metric": 7, "budget": 1}]}', "metric"),
        ('{"rules": [{"metric": "wall", "budget": -1}]}', "number"),
        ('{"rename": [{"pattern": "(", "to": ""}]}', "bad pattern"),
        ('{"rename": [{"pattern": "\\\\d+", "to": ""}]}', "[0-9]"),
        ('{"rename": [{"pattern": "a", "to": "\\\\1"}]}', "group"),
        ('{"rename": [7]}', "object"),
        ("[]", "object"),
        ('{\n"rules": [,]}', "line 2"),
    ],
)
def test_bad_rules_are_refused(text, cause):
    Path("rules.json").write_text(text)
    message = refusal("a", "b", "--rules=rules.json")
    assert "rules.json" in message and cause in message


def test_a_metric_that_the_runs_describe_is_followed():
    for run, faults in enumerate([500] * 3 + [800] * 3):
        rank = Rank(run=str(run), started=(run + 1) * 10**18)
        rank.describe("nodes", "faults")
        rank.describe("nodes", "minor", detail=True)
        rank.node(
            "k", parent=rank.node("r", "region", time=MS), time=MS, faults=faults, minor=faults
        )
        rank.write(f"runs/{['base', 'new'][run // 3]}/{run}")
    (change,) = verdict("runs/base", "runs/new")["changes"]
    assert (change["path"], change["metric"], change["new"]) == (["r", "k"], "faults", 800)
    lenient = write_rules(rules=[{"metric": "faults", "threshold_pct": 70}])
    assert not listed(verdict("runs/base", "runs/new", lenient))
    old = write_run("old", {"": 999, "r/k:for": {"ms": 1, "calls": 1}})
    assert "some runs lack it: faults" in notes(verdict(old, "runs/new"))
    (group,) = json.loads(kpreport("history", "runs", "--format=json").stdout)["groups"]
    (series,) = [series for series in group["series"] if series["metric"] == "faults"]
    assert (series["unit"], series["change_points"][0]["run"]) == ("count", 3)


def test_a_metric_that_no_run_has_is_refused():
    rules = write_rules(rules=[{"metric": "speed", "budget": 1}])
    message = refusal(write_run("base", APP), write_run("new", APP), rules)
    assert "rules[0]" in message and '"speed"' in message


def test_text_and_markdown_give_the_verdict_first():
    judge(APP, {**APP, "solve/a:for": [400, 560]}, ranks=2)
    for form, place in (("text", "solve/a "), ("markdown", "`solve/a`")):
        out = kpreport("compare", "base", "new", "--format", form, status=1).stdout
        assert "FAIL: 1 regression" in out.splitlines()[0]
        (row,) = [line for line in out.splitlines() if place in line]
        assert all(part in row for part in ("400 ms", "+40.0%", "160 ms lost", "rank 1"))
        assert "PASS" in kpreport("compare", "new", "base", "--format", form).stdout.split("\n")[0]


def test_an_unsettled_verdict_is_said_first_and_fails_only_when_strict():
    sides = [[{**APP, "solve/a:for": ms} for ms in times] for times in UNSETTLED]
    result = judge(*sides)
    assert (result["verdict"], result["settled"]) == ("pass", False)
    for form in ("text", "markdown"):
        out = kpreport("compare", "base", "new", "--strict", "--format", form, status=3).stdout
        assert "UNSETTLED" in out.splitlines()[0] and "PASS" not in out
    write_side("same", APP, 3)
    assert verdict(write_side("calm", APP, 3), "same", "--strict")["settled"]
    assert verdict("calm", write_side("slow", SLOW, 3), "--strict")["settled"]


def test_labels_stay_text():
    for side, time in (("base", 100), ("new", 200)):
        rank = Rank(run=side, wall=len(HOSTILE) * time * MS)
        for label in HOSTILE:
            rank.node(label, time=time * MS, calls=10)
        rank.write(side)
    assert sorted(c["path"][0] for c in verdict("base", "new")["changes"]) == sorted(HOSTILE)
    text, markdown, junit = (
        kpreport("compare", "base", "new", "--format", form, status=1).stdout
        for form in ("text", "markdown", "junit")
    )
    assert "\x1b" not in text + markdown and "<script" not in markdown
    rows = [line for line in markdown.splitlines() if line.startswith("|")]
    assert [row.count("|") for row in rows] == [7] * (len(HOSTILE) + 2)
    suite = ElementTree.fromstring(junit).find("testsuite")
    names = {case.get("name") for case in suite.iter("testcase")}
    assert len(names) == int(suite.get("tests")) and "<script>&]]> [for]: time" in names
    assert len(suite.findall("*/failure")) == int(suite.get("failures")) == len(HOSTILE)


def write_dat(path, wall, kernels):
    records = b""
    for name, calls, seconds, kind in kernels:
        body = struct.pack(f"<I{len(name)}sQddI", len(name), name, calls, seconds, 0, kind)
        records += struct.pack("<I", len(body)) + body
    Path(path).write_bytes(struct.pack("<d", wall) + records)


def test_a_kernel_timer_baseline_is_compared_by_label():
    write_dat("old.dat", 1.0, [(b"solve", 10, 0.7, 3), (b"a", 20, 0.6, 0), (b"b", 10, 0.3, 0)])
    same = {"solve/a:for": 400, "solve/b:for": 300, "a:for": 200, "x -> y:copy": 60, "f:fence": 40}
    result = verdict("old.dat", write_run("same", same, timing="fenced", peaks={"Host": 9}))
    assert not listed(result) and "timing method" in notes(result) and "by label" in notes(result)
    assert listed(verdict("old.dat", write_run("slow", {**same, "solve/b:for": 500}))) == ["b time"]


def test_a_space_time_stack_baseline_gates_only_what_it_has():
    def node(name, kind, seconds, parent):
        figures = {"average-time": seconds, "percent": seconds * 100, "imbalance": 0}
        links = {"id": name, "parent-id": parent, "number-of-calls": 3}
        return {**figures, **links, "name": name, "kernel-type": kind}

    stack = [node("solve", "region", 1, "root"), node("a", "for", 0.6, "solve")]
    Path("noname.json").write_text(json.dumps({"space-time-stack-data": stack}))
    same = {"solve/a:for": {"ms": 600, "calls": 3, "allocs": 9}, "solve/MPI_Wait:mpi": 400}
    assert not listed(verdict("noname.json", write_run("same", same, ranks=2)))
    slow = write_run("slow", {**same, "solve/a:for": {"ms": [600, 900], "calls": 3}}, ranks=2)
    assert listed(verdict("noname.json", slow)) == ["solve/a time"]


@pytest.mark.parametrize("key, entry", [("rules", {"threshold_pct": 60}), ("ignore", {})])
def test_an_allowance_ends_after_its_last_day(key, entry):
    def rules(day):
        return write_rules(**{key: [{**entry, "path": "solve/a", "expires": day}]})

    tomorrow = datetime.now(UTC) + timedelta(days=1)
    assert not listed(judge(APP, SLOW, rules(f"{tomorrow:%Y-%m-%d}")))
    yesterday = f"{datetime.now(UTC) - timedelta(days=1):%Y-%m-%d}"
    result = verdict("base", "new", rules(yesterday))
    assert listed(result) == ["solve/a time"] and f"expired after {yesterday}" in notes(result)


@pytest.mark.parametrize("day", ["2031-02-30", "01/02/2031", "2031-1-2", "2031-01-02 ", 20310102])
def test_a_day_that_could_be_misread_is_refused(day):
    rules = write_rules(ignore=[{"path": "a", "expires": day}])
    assert "2031-12-31" in refusal("a", "b", rules)
