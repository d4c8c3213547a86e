"""What the real kokkos-tools profilers wrote for the program of kokkos-tools/README.md."""

import json
import re
import shutil
from itertools import zip_longest
from pathlib import Path

import pytest
from harness import ROOT, kpreport, report, warnings

STS = ROOT / "tests/input/kokkos-tools/space-time-stack"
TIMER = ROOT / "tests/input/kokkos-tools/kernel-timer"
DOT = ("solve", "I/O", 'dot "x" 2')
GREETING = "KokkosP: Simple Kernel Timer Library Initialized (sequence is 0, version: 20240906)\n"


def by_path(parsed):
    return {tuple(node["path"]): node for node in parsed["nodes"]}


def read(text):
    Path("job.log").write_text(text)
    return report("job.log")


def refusal(text):
    Path("job.log").write_text(text)
    return kpreport("json", "job.log", status=2).stderr


def interleave(tag, *texts):
    tagged = [[tag % rank + line for line in t.splitlines(True)] for rank, t in enumerate(texts)]
    return "".join("".join(lines) for lines in zip_longest(*tagged, fillvalue=""))


def own_report(rank):
    """The report of one rank, from the log that Open MPI tagged."""
    return "".join(
        re.findall(rf"\[1,{rank}\]<stdout>:(.*\n)", (STS / "each-rank-open-mpi.log").read_text())
    )


def row(path, label):
    """The words of a row of top-down."""
    lines = kpreport("top-down", path).stdout.splitlines()
    (line,) = (line for line in lines if line.endswith(f" {label}"))
    return line.split()


SUMMARIES = "2017-05-25 2017-10 2017-11 2018-04 2018-05 2019-05 2024-02".split()
EACH_RANK = ["each-rank-open-mpi.log", "each-rank-mpich.log"]


@pytest.mark.parametrize("name", [f"{day}.log" for day in SUMMARIES] + ["2024-02.json", *EACH_RANK])
def test_the_tree_of_two_ranks(name, validate):
    parsed = report(STS / name)
    validate(parsed)
    assert parsed["run"]["complete"] and parsed["run"]["wall_s"]["mean"] == pytest.approx(10)
    found = by_path(parsed)
    for path, kind, calls, mean, slowest in [
        (("solve",), "region", 1, 5, 6),
        (("solve", "spmv"), "for", 10, 3, 4),
        (("solve", "Mesh::Pack"), "scan", 1, 1, 1),
        (DOT, "reduce", 5, 0.5, 0.5),
        (("assemble",), "region", 1, 2, 2),
    ]:
        node = found[path]
        assert (node["kind"], node["calls"]["mean"]) == (kind, calls)
        assert (node["time_s"]["mean"], node["time_s"]["max"]) == pytest.approx(
            (mean, slowest), 1e-3
        )
    Path("kept.json").write_text(json.dumps(parsed))
    assert report("kept.json") == parsed


def test_the_first_report_had_no_header_and_no_imbalance():
    time = by_path(report(STS / "2017-05-23.log"))["solve",]["time_s"]
    assert (time["mean"], time["max"]) == (5, None)


def test_the_first_json_did_not_escape_quotes():
    found = by_path(report(STS / "2020-11.json"))
    assert found[DOT]["time_s"]["mean"] == 0.5 and ("solve", "I/O", '"b"="a"') in found


@pytest.mark.parametrize("name", [f"{day}.log" for day in SUMMARIES[2:]] + EACH_RANK)
def test_the_memory_peak(name):
    (host,) = report(STS / name)["memory"]
    assert (host["peak_bytes"]["max"], host["peak_bytes"]["max_rank"]) == (5120000, 1)
    assert [(each["path"], each["label"], each["bytes"]) for each in host["at_peak"]] == [
        ([], "grid", 3072000),
        (["solve", "I/O"], "buffer", 2048000),
    ]


@pytest.mark.parametrize(
    ("name", "share", "own", "rate"),
    [
        ("2017-11.log", "-", "100.0%", "-"),
        ("2018-04.log", "90.0%", "10.0%", "-"),
        ("2018-05.log", "90.0%", "10.0%", "-"),
        ("2024-02.log", "90.0%", "10.0%", "225"),
        ("2024-02.json", "90.0%", "10.0%", "225"),
        ("each-rank-mpich.log", "90.0%", "10.0%", "225"),
    ],
)
def test_a_region_whose_kernels_are_below_the_threshold(name, share, own, rate):
    kpreport("json", STS / name, "-o", "kept.json")
    for path in (STS / name, "kept.json"):
        words = row(path, "assemble")
        assert (words[3], words[4], words[6]) == (share, own, rate)


def test_the_headline_counts_those_kernels():
    assert "65.5% in kernels" in kpreport("top-down", STS / "2019-05.log").stdout
    assert "% in kernels" not in kpreport("top-down", STS / "2017-11.log").stdout


def test_columns_are_those_that_the_header_names():
    text = (STS / "2018-04.log").read_text()
    wider = text.replace("<average time> ", "<average time> <energy> ").replace(" sec ", " sec 9J ")
    assert read(wider) == read(text)


@pytest.mark.parametrize(
    "tag",
    [
        "%d: ",
        "%3d: ",
        "[%d] ",
        "[1,%d]<stdout>:",
        "[Wed Dec 30 08:09:55 2026][1,%d]<stdout>: ",
        "[prterun-a-7@1,%d][a:13436]<stdout>: ",
        "2024-05-01T12:00:00.1234567Z %d: ",
        "12: %d: ",
    ],
)
def test_ranks_are_told_apart_by_their_tags(tag):
    expected = read((STS / "each-rank-open-mpi.log").read_text())
    ranks = [(rank["wall_s"], rank["kernel_s"]) for rank in expected["ranks"]]
    assert ranks == [(10, pytest.approx(5.3, 1e-3)), (10, pytest.approx(7.3, 1e-3))]
    time = by_path(expected)["solve", "spmv"]["time_s"]
    assert [time[key] for key in ("min", "min_rank", "max", "max_rank")] == [2, 0, 4, 1]
    assert read(interleave(tag, own_report(0), "converged\n" + own_report(1))) == expected


def test_a_line_that_the_launcher_cut_in_two():
    first, second = (interleave(f"[1,{n}]<stdout>:%.0s", own_report(n)) for n in (0, 1))
    cut = first.replace(" spmv [for]", f" sp{second}[1,0]<stdout>:mv [for]", 1)
    assert read(cut) == read(first + second)


def test_a_piece_of_a_line_under_another_ranks_tag_is_refused():
    first = own_report(0).replace("|   |-> 1.00e+00 sec", " sec", 1)
    second = own_report(1).replace("KOKKOS HOST", "|   |-> 1.00e+00KOKKOS HOST", 1)
    assert "rank 0: 1 lines" in refusal(interleave("[1,%d]<stdout>: ", first, second))


@pytest.mark.parametrize("label", ["u[1] update", "field [0] U", "u[0]"])
def test_a_label_that_looks_like_a_tag(label):
    text = (STS / "each-rank-mpich.log").read_text().replace("spmv", label)
    assert by_path(read(text))["solve", label]["time_s"]["max"] == 4


def test_interleaved_reports_without_tags_are_refused():
    assert "interleaved" in refusal((STS / "each-rank-untagged.log").read_text())
    nested = own_report(0).replace("|-> 2.00e+00", own_report(1) + "|-> 2.00e+00", 1)
    assert "interleaved" in refusal(nested)


def test_a_rank_without_a_whole_report_makes_the_run_incomplete():
    parsed = read(interleave("%d: ", own_report(0), own_report(1)[:400], own_report(1)))
    assert [parsed["run"][key] for key in ("ranks", "ranks_present", "complete")] == [3, 2, False]
    assert by_path(parsed)["solve", "spmv"]["time_s"]["mean"] == 3


def test_of_several_tagged_runs_the_last_is_read():
    earlier = interleave("%d: ", own_report(1), own_report(1))
    later = interleave("%d: ", own_report(0), own_report(1))
    parsed = read(earlier + later)
    assert by_path(parsed)["solve", "spmv"]["time_s"]["mean"] == 3
    assert "2 reports for each rank" in warnings(parsed)["log-content"]
    assert "different ranks" in refusal(earlier + interleave("%d: ", own_report(0)))


def test_the_numbers_of_ctests_tests_are_no_ranks():
    parsed = read(interleave("%d: ", "", own_report(1), own_report(0)))
    assert parsed["run"]["ranks"] is None
    assert by_path(parsed)["solve", "spmv"]["time_s"]["mean"] == 2


def test_a_row_that_one_rank_does_not_list_has_no_minimum():
    parsed = read(interleave("%d: ", own_report(0), re.sub(".*Mesh::Pack.*\n", "", own_report(1))))
    pack = by_path(parsed)["solve", "Mesh::Pack"]
    assert (pack["time_s"]["max"], pack["time_s"]["min"]) == (1, None)
    assert (pack["calls"]["max"], pack["calls"]["mean"]) == (1, None)


KERNELS = {"spmv": ("for", 10, 2), "Mesh::Pack": ("scan", 1, 1), 'dot "x" 2': ("reduce", 5, 0.5)}
REGIONS = {"solve": ("region", 1, 4), "I/O": ("region", 1, 0.75)}


def totals(parsed):
    return {
        each["label"]: (each["kind"], each["calls"]["mean"], each["time_s"]["mean"])
        for each in parsed["kernels"]
    }


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("2017-01.log", {label: ("for", *rest) for label, (_, *rest) in KERNELS.items()}),
        ("2017-01.json", KERNELS),
        ("2020-11.json", KERNELS),
        ("2017-04.dat", KERNELS | REGIONS),
        ("2018-01.log", KERNELS | REGIONS),
        ("2020-02.log", KERNELS | REGIONS),
        ("2020-02-fixed-width-commas.log", KERNELS | REGIONS),
        ("2024-02.dat", KERNELS | REGIONS),
        ("2024-02.log", KERNELS | REGIONS),
        ("2024-02.json", KERNELS | REGIONS),
        ("2024-02-writer.json", KERNELS | REGIONS),
    ],
)
def test_the_kernel_timer(name, expected, validate):
    parsed = report(TIMER / name)
    validate(parsed)
    assert totals(parsed) == expected and parsed["run"]["wall_s"]["max"] == 10


def test_a_table_that_does_not_add_up_is_refused():
    assert "regions among the kernels" in refusal((TIMER / "2017-04.log").read_text())
    table = (TIMER / "2024-02.log").read_text()
    assert "do not add up" in refusal(re.sub(r" \(ParRed\).*\n", "", table))
    assert "interleaved" in refusal(interleave("%.0s", table, table))


def test_the_tables_of_several_ranks():
    table = (TIMER / "2024-02.log").read_text()
    slower = table.replace("2.000000 10", "4.000000 10").replace("3.50000", "5.50000")
    for text in (
        interleave("%d: ", table, slower),
        GREETING + table + GREETING * 2 + "converged\n" + table + slower,
    ):
        time = by_path(read(text))["spmv",]["time_s"]
        assert (time["mean"], time["max"], time["max_rank"]) == (3, 4, 1)
    one_after_the_other = read(GREETING + table + GREETING + slower)
    assert one_after_the_other["run"]["ranks"] == 1 and totals(one_after_the_other)["spmv"][2] == 4


def test_a_table_in_the_log_of_a_ci_job():
    table = (TIMER / "2024-02.log").read_text()
    text = "".join(f"2024-05-01T12:00:00Z {line}\r\n" for line in f"- step\n{table}".splitlines())
    assert totals(read(text)) == KERNELS | REGIONS


def test_the_timers_json_files_are_ranks_and_the_writers_are_runs():
    Path("ranks").mkdir()
    first = (TIMER / "2020-11.json").read_text()
    Path("ranks/b-7-0.json").write_text(first)
    Path("ranks/a-9-1.json").write_text(re.sub(r'("mpi-rank" *: )0', r"\g<1>1", first))
    assert [(rank["host"], rank["pid"]) for rank in report("ranks")["ranks"]] == [
        ("b", 7),
        ("a", 9),
    ]
    for folder, names in (("new", ["a-1", "a-2"]), ("runs", ["before", "after"])):
        Path(folder).mkdir()
        for name in names:
            shutil.copy(TIMER / "2024-02-writer.json", f"{folder}/{name}.json")
    assert report("new")["run"]["ranks"] == 2
    assert "newest of 2 runs" in kpreport("json", "runs").stderr


def test_json_after_other_text_is_refused():
    text = (TIMER / "2024-02-writer.json").read_text()
    assert "other text stands before its JSON" in refusal(f"```json\n{text}```\n")
