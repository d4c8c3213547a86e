"""The Python package, installed by pip outside the checkout."""

import importlib
import json
import os
import pickle
import shutil
import sys
import warnings
from pathlib import Path

import pytest
from harness import BUILD, ROOT, SANITIZED, kpreport, play, report, run
from kpt import MS, Rank
from pytest import approx
from sampled import simulation
from unsplit import write_run

pytestmark = pytest.mark.skipif(SANITIZED, reason="Python cannot load a sanitized library")

LABEL = 'a/"b"\n<é>'


def pip_install(target, library):
    """It takes the library that is built already, where a user's pip would compile it again."""
    options = ["--no-build-isolation", "--no-deps", "--no-index", "--no-cache-dir", "--target"]
    command = [sys.executable, "-m", "pip", "install", *options, target, ROOT / "python"]
    return run(command, env={**os.environ, "KPMPI_READ_LIBRARY": str(library)})


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    target = tmp_path_factory.mktemp("site")
    pip_install(target, BUILD / "lib/libkpmpi_read.so")
    return target


@pytest.fixture
def kpmpi(installed, monkeypatch, capfd):
    monkeypatch.syspath_prepend(installed)
    with warnings.catch_warnings():
        package = importlib.import_module("kpmpi")
        warnings.simplefilter("error", package.MissingDataWarning)
        yield package
    assert capfd.readouterr() == ("", "")


@pytest.fixture(scope="module")
def real_runs(tmp_path_factory):
    """Of 1 and 2 ranks. In each of 30 steps rank 0 works longer, and then sends to rank 1."""
    folder = tmp_path_factory.mktemp("real")
    for ranks in (1, 2):
        step = ["push step", f"for work {8 // ranks}", "rank 0 for extra 8", "allreduce"]
        if ranks == 2:
            step += ["rank 0 send 1 7", "rank 1 receive"]
        steps = ["repeat 30", *step, "pop", "done"]
        play(*steps, mpi="openmpi", ranks=ranks, output=folder / str(ranks), files="all")
    return folder


@pytest.fixture
def chosen():
    for number in range(3):
        rank = Rank(number, size=3, wall=1000 * MS)
        rank.describe("nodes", "freed_bytes", unit="bytes")
        rank.describe_table("sizes", label="shape", tag="bits", flags=1)
        rank.describe("sizes", "views")
        solve = rank.node("solve", "region", time=(600 + 30 * number) * MS, calls=2)
        rank.node(LABEL, parent=solve, time=(100 + 90 * number) * MS, calls=10, freed_bytes=number)
        if number == 1:
            rank.node("rare", parent=solve, time=30 * MS)
        rank.add("sizes", solve, "square", 13, views=2 * number)
        rank.meta("commit", "abc")
        rank.write("run")
    return "run"


def test_nodes_by_rank(kpmpi, chosen):
    profile = kpmpi.load(chosen)
    os.chdir("/")
    columns = ["rank", "label", "calls", "time_s", "self_s", "freed_bytes"]
    assert profile.nodes[columns].to_numpy().tolist() == [
        [0, "solve", 2, 0.6, 0.5, 0],
        [0, LABEL, 10, 0.1, 0.1, 0],
        [1, "solve", 2, 0.63, 0.41, 0],
        [1, LABEL, 10, 0.19, 0.19, 1],
        [1, "rare", 1, 0.03, 0.03, 0],
        [2, "solve", 2, 0.66, 0.38, 0],
        [2, LABEL, 10, 0.28, 0.28, 2],
    ]
    assert profile.nodes_of([2])["path"].tolist() == ["solve", 'solve/"a/""b""\n<é>"']
    for rank in (3, -1, 2**32):
        with pytest.raises(kpmpi.Error, match=f"no rank {rank}"):
            profile.nodes_of([rank])


@pytest.mark.parametrize("command, name", [("merge", "merged.kpt"), ("json", "report.json")])
def test_other_input_has_the_same_tables_but_no_ranks_of_nodes(kpmpi, chosen, command, name):
    kpreport(command, chosen, "-o", name)
    whole, merged = kpmpi.load(chosen), kpmpi.load(name)
    for table in ("tree", "kernels", "ranks", "sizes", "metadata"):
        assert merged.table(table).round(9).equals(whole.table(table).round(9))
    with pytest.warns(kpmpi.MissingDataWarning, match="means over the ranks"):
        assert merged.nodes["rank"].isna().all()
    assert merged.nodes["time_s"].tolist() == [0.63, 0.19, 0.01]


def test_stats_and_described_tables(kpmpi, chosen):
    profile = kpmpi.load(chosen)
    assert (profile.run["ranks"], profile.run["wall_s"], profile.run["complete"]) == (3, 1, True)
    assert profile.metadata == {"commit": "abc"}
    kernel = profile.tree.iloc[1]
    parts = ["parent", "time_s", "time_s_min", "time_s_max", "time_s_max_rank", "call_max_s"]
    assert kernel[parts].tolist() == [0, 0.19, 0.1, 0.28, 2, 0.028]
    assert profile.table_names[-1] == "sizes"
    sizes = profile.table("sizes")[["path", "shape", "bits", "views", "views_max"]]
    assert sizes.to_numpy().tolist() == [["solve", "square", 13, 2, 4]]
    with pytest.raises(kpmpi.Error, match="no table 'absent'"):
        profile.table("absent")


def test_computed_tables_are_those_of_kpreport(kpmpi, real_runs):
    path = real_runs / "2"
    profile, expected = kpmpi.load(path), report(path)

    steps = json.loads(kpreport("steps", "--format", "json", path).stdout)
    assert profile.steps["steps"].sum() == 30 and set(profile.steps["path"]) == {"step"}
    assert profile.steps["step_s"].tolist() == approx(
        [b["step_s"] for b in steps["bins"]], abs=1e-9
    )

    assert profile.peers[["from", "to", "messages", "bytes"]].to_numpy().tolist() == [
        [0, 1, 30, 120]
    ]
    assert profile.causes[["path", "rank"]].iloc[0].tolist() == ["step/extra", 0]
    assert profile.causes["wait_s"].tolist() == approx([c["wait_s"] for c in expected["causes"]])
    waits = profile.waits.set_index("path")
    parts = ["wait_s", "no_core_wait_s", "transfer_s", "unsplit_s"]
    for node in expected["nodes"]:
        if node["kind"] == "mpi":
            row = waits.loc["/".join(node["path"])]
            assert row["wait_s"] == approx(node["wait_s"]["mean"])
            assert row[parts].sum() == approx(node["time_s"]["mean"])
    assert profile.efficiency["parallel"] == approx(expected["efficiency"]["parallel"], abs=1e-6)
    assert "wait_s" in profile.tree and not {"wait_s", "call_p50_s"} & set(profile.nodes)
    for name in profile.table_names:
        if name != "functions":
            assert profile.table(name).columns.is_unique


def test_a_report_on_a_part_of_a_run_says_so(kpmpi, real_runs):
    kpreport("json", "--from", "50%", real_runs / "2", "-o", "half.json")
    assert kpmpi.load(real_runs / "2").run["part"] == ""
    half = kpmpi.load("half.json")
    assert half.run["part"].startswith("Only the part from") and half.run["part"] in repr(half)
    with pytest.warns(kpmpi.MissingDataWarning, match="a part of a run"):
        assert half.memory.empty


def test_functions(kpmpi):
    simulation().write("run")
    functions = kpmpi.load("run").functions.set_index("function")
    assert functions.index[0] == "to_text"
    assert functions.loc["to_text", ["self_s", "line", "library"]].tolist() == [5.4, 50, "sprintf"]
    assert functions.loc["dump", ["self_s", "total_s"]].tolist() == [0, 6]
    assert functions.loc["main", "blocked_s"] == 1


@pytest.mark.parametrize("unsplit_ms, is_bound", [(0, False), (200, True)])
def test_waiting_that_is_a_bound_is_marked(kpmpi, unsplit_ms, is_bound):
    profile = kpmpi.load(write_run("run", unsplit_ms))
    assert profile.causes["is_bound"].tolist() == [is_bound]
    assert profile.efficiency["is_bound"] == is_bound


@pytest.mark.parametrize("name", ["steps", "functions", "waits", "causes", "peers"])
def test_files_of_the_first_release_lack_the_newer_tables(kpmpi, real_runs, name):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        old = kpmpi.load(ROOT / "tests/input/version-1/merged.kpt")
        caught.clear()
        table = getattr(old, name)
        assert table.empty and [warning.category for warning in caught] == [
            kpmpi.MissingDataWarning
        ]
        assert list(table) == list(getattr(kpmpi.load(real_runs / "2"), name))


def test_to_hatchet(kpmpi, chosen):
    frame = kpmpi.load(chosen).to_hatchet([1, 2])
    assert frame.metadata["world_ranks"] == [1, 2]
    (root,) = frame.graph.roots
    assert frame.dataframe.loc[root, "time (inc)"].tolist() == [0.63, 0.66]
    assert "0.030 rare" in frame.tree("time", rank=0, colormap="Greys").replace("\x1b[0m", "")
    given = frame.dataframe["time (inc)"].tolist()
    frame.subtree_sum(["time"], ["sum"])
    assert frame.dataframe["sum"].tolist() == approx(given)
    frame.drop_index_levels()
    assert dict(zip(frame.dataframe["name"], frame.dataframe["count"], strict=True))["rare"] == 0.5


def test_a_pickled_profile_outlives_the_first(kpmpi, chosen):
    pickled = pickle.dumps(kpmpi.load(chosen))
    read = "import pickle, sys; print(len(pickle.loads(bytes.fromhex(sys.argv[1])).nodes))"
    site = {**os.environ, "PYTHONPATH": str(Path(kpmpi.__file__).parents[1])}
    assert run([sys.executable, "-c", read, pickled.hex()], env=site).stdout == "7\n"


def test_bad_and_incomplete_input(kpmpi):
    Path("notes.kpt").write_text("no profile")
    for path in ("absent", "notes.kpt"):
        with pytest.raises(kpmpi.Error, match=path):
            kpmpi.load(path)
    Rank(0, size=2).write("kpmpi-out")
    with pytest.warns(kpmpi.MissingDataWarning, match="incomplete"):
        assert kpmpi.load().nodes.empty


def test_the_example_plots_from_outside_the_checkout(installed, real_runs):
    shutil.copy(ROOT / "python/examples/plot_study.py", ".")
    command = [sys.executable, "plot_study.py", real_runs / "2", real_runs / "1", "-o", "study.svg"]
    result = run(command, env={**os.environ, "PYTHONPATH": str(installed), "MPLBACKEND": "svg"})
    walls = [report(real_runs / ranks)["run"]["wall_s"]["max"] for ranks in "12"]
    assert float(result.stdout.splitlines()[3].split()[2]) == approx(walls[0] / walls[1], abs=1e-3)
    assert "2 ranks: 30 steps of step" in result.stdout
    drawn = Path("study.svg").read_text()
    assert all(f"<!-- {text} -->" in drawn for text in ("Speed-up", "step/extra", "2 ranks"))
    assert (installed / "kpmpi/py.typed").exists()
