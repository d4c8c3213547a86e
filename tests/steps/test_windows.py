"""--from, --to and --steady, on runs whose every call has a chosen time."""

import json
import random
from pathlib import Path

import pytest
from harness import kpreport, nodes, report
from kpt import MS, US
from loops import START, Loop

MIB = 1 << 20


def solver(rank=0, size=1, run="solver-1", warm_up=20 * MS, flux=4 * MS, seed=0):
    """200 steps, of which 30 warm up. Rank 1 has more flux, and the others wait for it."""
    draw = random.Random(seed)
    loop = Loop(rank, size, run, START + seed * 77 * MS)
    loop.call("mesh", 100 * MS)
    for step in range(200):
        with loop.region("step"):
            loop.call("collide", warm_up if step < 30 else 2 * MS)
            with loop.region("fluid"):
                loop.call("flux", (flux + MS * (rank == 1)) * draw.uniform(0.99, 1.01))
                loop.call("limit", 300 * US)
                loop.call("clip", 200 * US)
                loop.wait(100 * US)
            loop.call("MPI_Allreduce", 10 * US + MS * (rank != 1), "mpi")
        loop.hold(views=10 * MIB + 1024 * step, rss=50 * MIB)
    loop.call("write", 150 * MS)
    return loop


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("windows")
    loops = [solver(rank, 3) for rank in range(3)]
    for loop in loops:
        made = loop.rank()
        made.alloc("field", size=MIB, at_peak=MIB, reached=MIB)
        made.section("phase", 5 * MS)
        made.write(folder / "run")
    kpreport("merge", folder / "run", "-o", folder / "merged.kpt")
    kpreport("json", folder / "run", "-o", folder / "report.json")
    return folder, loops


@pytest.mark.parametrize("source", ["run", "merged.kpt", "report.json"])
@pytest.mark.parametrize(
    ("options", "start", "end"),
    [
        (["--from", "0.5", "--to", "1500ms"], 0.5, 1.5),
        (["--to", "50%"], 0, 1.156),
        (["--from", "step:30", "--to", "step:130"], 0.868, 1.629),
        (["--steady"], 0.868, 2.162),
        (["--steady", "--to", "1.2"], 0.868, 1.2),
    ],
)
def test_a_window_holds_what_ran_in_it(ranks, source, options, start, end):
    folder, loops = ranks
    parsed = report(folder / source, *options)
    (window,) = parsed["window"]
    edges = (window.get("from_s", 0), window["to_s"])
    assert edges == pytest.approx((start, end), abs=0.07 if "--steady" in options else 0.018)
    found = {path.split("/")[-1]: node["time_s"] for path, node in nodes(parsed).items()}
    assert ("mesh" in found) == (start == 0)
    assert "write" not in found
    for label in ("collide", "fluid", "flux", "MPI_Allreduce"):
        times = [loop.time_between(label, *edges) / 1e9 for loop in loops]
        assert found[label]["mean"] == pytest.approx(sum(times) / 3, abs=1e-8)
        # Merged ranks give an extreme only where the same rank has it in every bin.
        if source == "run" or found[label]["max"] is not None:
            assert found[label]["max"] == pytest.approx(max(times), abs=1e-8)


def test_windows_add_up_to_the_run(ranks):
    run = ranks[0] / "run"
    parts = [nodes(report(run, option, "41%")) for option in ("--to", "--from")]
    for path, node in nodes(report(run)).items():
        for key in ("calls", "time_s", "self_s"):
            total = sum(part[path][key]["mean"] for part in parts if path in part)
            assert total == pytest.approx(node[key]["mean"], abs=1e-8)


def test_what_the_series_cannot_give_is_unknown(ranks):
    parsed = report(ranks[0] / "run", "--steady")
    flux = nodes(parsed)["step/fluid/flux"]
    assert flux["call_s"] == {"min": None, "max": pytest.approx(5e-3, rel=0.02), "stddev": None}
    assert nodes(parsed)["step/MPI_Allreduce"]["bytes"] is None
    assert (parsed["memory"], parsed["sections"]) == ([], [])
    assert parsed["run"]["rss_peak_bytes"] is None
    assert parsed["ranks"][0]["wall_s"] == parsed["run"]["wall_s"]["min"]
    assert report(ranks[0] / "merged.kpt", "--steady")["ranks"][0]["wall_s"] is None


def test_nodes_without_a_series_are_summed_as_other():
    loop = solver()
    loop.without_series = {"limit", "clip"}
    loop.write("run")
    parsed = report("run", "--steady")
    edges = (parsed["window"][0]["from_s"], parsed["window"][0]["to_s"])
    other = nodes(parsed)["step/fluid/[other]"]
    assert (other["kind"], other["calls"]) == ("for", None)
    both = loop.time_between("limit", *edges) + loop.time_between("clip", *edges)
    assert other["time_s"]["mean"] == pytest.approx(both / 1e9, abs=1e-8)


@pytest.mark.parametrize("source", ["run", "merged.kpt"])
def test_a_node_that_only_some_ranks_follow_is_not_shown_too_small(source):
    """Rank 1 lacks the series of "limit", which is costly there, and of "emit", which is not."""
    for rank in range(2):
        loop = Loop(rank, 2)
        for _ in range(200):
            loop.call("flux", 4 * MS + (2 * MS - US) * rank)
            loop.call("limit", 1 * MS)
            loop.call("emit", US if rank else 2 * MS)
        loop.without_series = {"limit", "emit"} if rank else set()
        loop.write("run")
    kpreport("merge", "run", "-o", "merged.kpt")
    found = nodes(report(source, "--from", "0"))
    assert set(found) == {"flux", "emit", "[other]"}
    assert found["[other]"]["time_s"]["mean"] == pytest.approx(0.2001)
    assert (found["emit"]["calls"], found["emit"]["time_s"]["mean"]) == (None, 0.2)
    assert found["flux"]["calls"]["mean"] == 200


@pytest.mark.parametrize(
    "command",
    [
        *(["top-down"], ["bottom-up"], ["kernels"], ["imbalance"], ["ranks"], ["memory"]),
        *(["advise"], ["steps"], ["kernels", "--ranks", "1", "--focus", "flux"]),
    ],
)
def test_each_heading_says_where_the_edges_fell(ranks, command):
    (window,) = report(ranks[0] / "run", "--steady")["window"]
    line = f"Only the steady part from {window['from_s']:.3f} s to {window['to_s']:.3f} s of"
    assert line in kpreport(*command, ranks[0] / "run", "--steady").stdout


@pytest.mark.parametrize("name", ["csv", "folded", "hatchet", "speedscope", "sts", "sts-json"])
def test_exports_take_a_window(ranks, name):
    text = kpreport("export", "--format", name, ranks[0] / "run", "--steady").stdout
    assert "flux" in text and "mesh" not in text


def test_a_stored_window_reads_back(ranks, steps):
    text = kpreport("json", ranks[0] / "run", "--steady").stdout
    Path("steady.json").write_text(text)
    assert kpreport("json", "steady.json").stdout == text
    assert "Only the steady part" in kpreport("kernels", "steady.json").stdout
    again, first = report("steady.json", "--steady"), json.loads(text)
    assert again["run"]["wall_s"]["mean"] == first["run"]["wall_s"]["mean"]
    assert steps("steady.json")["bins"][0]["first_step"] == first["window"][0]["first_step"]


@pytest.mark.parametrize("pattern", [["--focus", "flux|collide"], ["--ignore", "flux"]])
def test_a_filtered_series_still_adds_up(ranks, pattern):
    parsed = report(ranks[0] / "run", *pattern)
    for node in parsed["nodes"]:
        rows = [row for row in parsed["series"] if row["path"] == node["path"]]
        total = sum(row["time_s"]["mean"] for row in rows if "time_s" in row)
        assert total == pytest.approx(node["time_s"]["mean"], abs=1e-8)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--from", "soon"], "--from takes a time"),
        (["--to", "101%"], "--to takes a time"),
        (["--from", "step:-1"], "--from takes a time"),
        (["--from", "2", "--to", "1"], "--to must be later"),
        (["--from", "90%", "--to", "step:3"], "--to must be later"),
        (["--from", "9"], "it ends after 2.31 s"),
        (["--from", "step:200"], "its last step is step 199"),
        (["--steady", "--to", "0.3"], "no whole bin"),
    ],
)
def test_bad_windows(ranks, options, message):
    assert message in kpreport("kernels", ranks[0] / "run", *options, status=2).stderr


def write_side(folder, first_seed, **times):
    for seed in range(first_seed, first_seed + 4):
        solver(run=f"{folder}-{seed}", seed=seed, **times).write(f"{folder}/{seed}")


def test_compare_judges_only_the_window():
    write_side("base", 0)
    write_side("slow-start", 4, warm_up=45 * MS)
    write_side("slow-steps", 8, flux=5 * MS)
    kpreport("compare", "base", "slow-start", status=1)
    assert "Parts of runs" in kpreport("compare", "base", "slow-start", "--steady").stdout
    # In equal seconds, the slower run has the same wall time and fewer steps.
    for window in (["--steady"], ["--from", "1", "--to", "2"]):
        assert "flux" in kpreport("compare", "base", "slow-steps", *window, status=1).stdout
    kpreport("json", "base/0", "--steady", "-o", "base.json")
    assert "holds a whole run" in kpreport("compare", "base.json", "slow-start", status=2).stderr
    kpreport("compare", "base.json", "slow-start", "--steady")
