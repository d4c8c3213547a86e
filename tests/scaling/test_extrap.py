"""export --format extrap, read and modelled by Extra-P itself."""

import importlib.util

import pytest
from harness import SANITIZED, kpreport, unavailable
from kpt import MS
from pytest import approx
from studies import planted

pytestmark = pytest.mark.filterwarnings("ignore:::marshmallow", "ignore:::extrap")


def load(*arguments):
    if not importlib.util.find_spec("extrap"):
        unavailable("extrap is not installed")
    from extrap.fileio.file_reader.json_file_reader import JsonFileReader

    kpreport("export", "--format", "extrap", *arguments, "-o", "study.json")
    return JsonFileReader().read_experiment("study.json")


def by_name(measurements_or_models):
    return {(path.name, metric.name): v for (path, metric), v in measurements_or_models.items()}


@pytest.fixture
def experiment():
    for ranks in (1, 2, 4, 8, 16):
        planted(ranks)
    planted(16, "runs/again", slower=4)
    return load("runs")


def test_extra_p_reads_every_run_and_repeat(experiment):
    measured = by_name(experiment.measurements)
    assert [m.mean for m in measured["main->step->MPI_Allreduce", "bytes"]] == [0, 80, 80, 80, 80]
    outside = measured["main", "time"][-1]
    assert (outside.coordinate[0], outside.minimum, outside.maximum) == (16, 0.016, 0.020)
    split = measured["main->step->split", "time_all_ranks"]
    assert [m.mean for m in split] == approx([0.960] * 5)


@pytest.mark.skipif(SANITIZED, reason="it runs the same export as the test above")
def test_extra_p_finds_the_planted_laws(experiment):
    if not importlib.util.find_spec("scipy"):
        unavailable("SciPy, which Extra-P's modeller needs, is not installed")
    from extrap.modelers.model_generator import ModelGenerator

    generator = ModelGenerator(experiment)
    generator.model_all()
    models = by_name(generator.models)

    def at_1000_ranks(label, metric):
        return models[f"main->step->{label}", metric].hypothesis.function.evaluate(1000.0)

    assert at_1000_ranks("growing", "time") == approx(10)
    assert at_1000_ranks("constant", "time") == approx(0.060)
    assert at_1000_ranks("split", "time_all_ranks") == approx(0.960)


def test_each_node_stays_one_step_of_a_call_path():
    def add_nodes(rank):
        for label, kind in [("a->b", "copy"), ("twin", "for"), ("twin", "reduce"), ("", "for")]:
            rank.node(label, kind, time=MS)

    (main,) = load(planted(1, prepare=add_nodes), planted(2)).call_tree.childs
    names = {child.name for child in main.childs}
    assert names == {"step", "a-\\x3eb", "twin [for]", "twin [reduce]", '""'}
