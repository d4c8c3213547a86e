"""Labels that Kokkos makes from types, and labels with a slash."""

import csv
import io

import pytest
from harness import kpreport, report
from kpt import MS, Rank

REDUCER = "FunctorAnalysis<FunctorPatternInterface::REDUCE, RangePolicy<>, F, double>::Reducer"


def shown(label):
    rank = Rank()
    rank.node(label, time=500 * MS)
    lines = kpreport("kernels", rank.write("run")).stdout.splitlines()
    (line,) = (line for line in lines if "  for  " in line)
    return line.split("  for  ")[1].strip()


@pytest.mark.parametrize("fields", [20, 120, 900])
def test_a_type_name_of_any_length_is_demangled(fields):
    rank = Rank()
    arguments = "".join(f"NS_5FieldILi{n}EEE" for n in range(fields))
    rank.node(f"N4Demo6KernelIJ{arguments}EEE", time=500 * MS)
    path = rank.write("run")
    expected = ", ".join(f"Demo::Field<{n}>" for n in range(fields))
    assert report(path)["nodes"][0]["path"] == [f"Demo::Kernel<{expected} >"]
    assert "unnamed-kernel" in kpreport("advise", path).stdout


def test_a_label_that_nests_without_end_stays_as_it_is():
    label = "1AI" + "P" * 60000 + "iE"
    rank = Rank()
    rank.node(label, time=MS)
    assert report(rank.write("run"))["nodes"][0]["path"] == [label]


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        (f"CombinedFunctorReducer<Demo::Norm, {REDUCER}, void>", "Demo::Norm"),
        (f"Kokkos::Impl::CombinedFunctorReducer<Dot<a, b>, {REDUCER}, void>/Tag", "Dot<a, b>/Tag"),
        (
            f"CombinedFunctorReducer<CombinedReductionFunctorWrapper<Two, S<a, b> >, {REDUCER}>",
            "Two",
        ),
        (f"CombinedFunctorReducer<f()::<lambda(int, T&)>, {REDUCER}>", "f()::<lambda(int, T&)>"),
        ("MyCombinedFunctorReducer<a, b>", "MyCombinedFunctorReducer<a, b>"),
        ("CombinedFunctorReducer<a, b>::run", "CombinedFunctorReducer<a, b>::run"),
        ("CombinedFunctorReducer<a, b", "CombinedFunctorReducer<a, b"),
    ],
)
def test_a_wrapper_is_shown_as_its_functor(label, expected):
    assert shown(label) == expected


def test_a_slash_in_a_label_is_no_separator():
    rank = Rank()
    rank.node("c", parent=rank.node("a/b", "region", time=3 * MS), time=MS)
    rank.node("b/c", parent=rank.node("a", "region", time=2 * MS), time=MS)
    rank.node('"x"', time=MS)
    table = kpreport("export", "--format", "csv", rank.write("run")).stdout
    paths = {row["path"] for row in csv.DictReader(io.StringIO(table))}
    assert {'"a/b"', '"a/b"/c', "a", 'a/"b/c"', '"""x"""'} <= paths
