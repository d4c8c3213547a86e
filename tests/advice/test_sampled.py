"""The advice that stands on samples, on known figures."""

import json

import pytest
from harness import kpreport
from kpt import MS, S
from sampled import call, sample, sampled_rank, simulation, stack

MIB = 1 << 20
MPI_SETUP = 8


def advise(*ranks):
    """The advice, after checking that every form of the run gives the same."""
    for rank in ranks:
        rank.write("run")
    kpreport("merge", "run", "-o", "merged.kpt")
    kpreport("json", "run", "-o", "report.json")
    forms = ("run", "merged.kpt", "report.json")
    (answer,) = {kpreport("advise", "--format", "json", form).stdout for form in forms}
    return json.loads(answer)


def findings(*ranks):
    return [(f["code"], f["subject"], f["cost_s"]) for f in advise(*ranks)["findings"]]


def test_a_task_is_one_finding_with_its_hottest_line():
    dump, sleep = advise(simulation(0, 2), simulation(1, 2))["findings"]
    assert (dump["code"], dump["subject"], dump["cost_s"]) == ("outside-kernels", "to_text", 6)
    assert dump["site"] == {"function": "to_text", "file": "app.cpp", "line": 50}
    assert all(words in dump["message"] for words in ("Function dump", "sprintf", "binary format"))
    assert (sleep["site"]["line"], sleep["cost_s"]) == (6, 1) and "blocked" in sleep["message"]


def test_large_functions_of_one_caller_are_separate_findings():
    rank = sampled_rank()
    for name, seconds in [("large", 6), ("middle", 3), ("small", 1)]:
        sample(rank, f"main:1 > step:2 > {name}:3", cpu=seconds * S)
    assert [found[1:] for found in findings(rank)] == [("large", 6), ("middle", 3), ("small", 1)]


def test_many_small_functions_are_reported_as_their_caller():
    rank = sampled_rank()
    rank.node("work", time=6 * S)
    for number in range(10):
        sample(rank, f"main:1 > remesh:2 > part{number}:3", cpu=400 * MS)
    assert findings(rank) == [("outside-kernels", "remesh", 4)]


def test_a_function_in_several_regions_is_one_finding():
    rank = sampled_rank()
    rank.node("work", time=7 * S)
    for label in "abcd":
        region = rank.node(label, "region", time=750 * MS)
        sample(rank, f"main:1 > {label}:2 > lookup:3", region, 750 * MS)
    assert findings(rank) == [("outside-kernels", "lookup", 3)]


def test_a_region_whose_own_time_goes_into_starting_kernels_is_no_serial_code():
    rank = sampled_rank()
    region = rank.node("relax", "region", time=10 * S)
    rank.node("cell", parent=region, time=7 * S, calls=10_000_000)
    sample(rank, "main:1 > relax:2", region, 3 * S)
    assert [code for code, _, _ in findings(rank)] == ["tiny-kernels"]


def test_a_region_is_named_with_the_sparse_product_in_it():
    rank = sampled_rank()
    rank.meta("Default Device", "Serial")
    rank.node("KokkosBlas::dot", "region", time=5400 * MS)
    matvec = rank.node("matvec", "region", time=4 * S, calls=100)
    sample(rank, "main:7 > KokkosSparse::spmv", matvec, 4 * S)
    sample(rank, "main:3", rank.node("setup", "region", time=600 * MS), 600 * MS)
    (found,) = advise(rank)["findings"]
    assert (found["subject"], found["cost_s"], found["site"]["line"]) == ("matvec", 4, 7)
    assert "KokkosSparse::spmv" in found["message"] and "plain loop" in found["message"]


def test_blocked_time_comes_with_its_bytes():
    rank = sampled_rank()
    rank.node("work", time=7 * S)
    sample(rank, "main:1 > save:2 > fwrite", blocked=3 * S, written_bytes=900 * MIB)
    (found,) = advise(rank)["findings"]
    assert "blocked for 3.00 s" in found["message"] and "writes 900 MiB" in found["message"]


def test_system_time_without_callers_is_not_blamed_on_loops():
    rank = sampled_rank()
    rank.node("work", time=6 * S)
    sample(rank, "[operating system]", cpu=4 * S, read_bytes=900 * MIB)
    (found,) = advise(rank)["findings"]
    assert "runs in the operating system for 4.00 s, reads 900 MiB" in found["message"]
    assert "loops" not in found["message"]


def test_mpi_s_start_and_end_hide_only_their_own_time():
    rank = sampled_rank()
    rank.node("work", time=4 * S)
    rank.rows["nodes"][0][3].update(mpi_setup=3 * S, flags=MPI_SETUP)
    sample(rank, "main:9 > MPI_Finalize", blocked=3 * S)
    sample(rank, "main:2 > mpi_init_mesh:5", cpu=3 * S)
    advice = advise(rank)
    assert [(f["subject"], f["cost_s"]) for f in advice["findings"]] == [("mpi_init_mesh", 3)]
    assert advice["unexplained"] == {"time_s": 0, "message": None}


def test_allocation_time_is_what_the_samples_show():
    rank = sampled_rank()
    rank.node("work", time=4 * S)
    loop = rank.node("loop", "region", time=6 * S)
    for view in ("a", "b"):
        rank.alloc(view, node=loop, count=10**5, size=10**6, site=stack("main:1 > smooth:10"))
    sample(rank, "main:1 > smooth:10 > Kokkos::View<double*>::View<char [2]> > malloc", loop, 3 * S)
    sample(rank, "main:1 > smooth:14 > Kokkos::View<double*>::~View > free", loop, S)
    sample(rank, "main:1 > smooth:12 > Kokkos::View<double*>::operator()<int>", loop, 2 * S)
    assert findings(rank) == [("allocation-churn", "a", 4), ("outside-kernels", "loop", 2)]


def two_ranks(work, core_wait):
    """Rank 1's kernel takes `work` and loses `core_wait`. Rank 0 works for 4 s, and then waits."""
    ranks = [sampled_rank(0, 2), sampled_rank(1, 2, core_wait=core_wait)]
    for rank, cpu, lost in zip(ranks, (4 * S, work), (0, core_wait), strict=True):
        kernel = call(rank, "push", "for", {"main:1": cpu + lost})
        sample(rank, "main:1 > Kokkos::parallel_for", kernel, cpu, core_wait=lost)
        call(rank, "MPI_Barrier", "mpi", {"main:2": 10 * S - cpu - lost + 1})
    return ranks


def test_a_rank_that_lost_its_core_is_not_told_to_work_less():
    advice = advise(*two_ranks(4 * S, 6 * S))
    (found,) = advice["findings"]
    assert (found["code"], found["subject"], found["cost_s"]) == ("core-contention", "rank 1", 6)
    assert "host node1" in found["message"] and advice["unexplained"]["message"] is None


def test_waiting_for_a_core_inside_mpi_costs_nothing():
    rank = sampled_rank(core_wait=3 * S)
    rank.node("work", time=6 * S)
    wait = call(rank, "MPI_Wait", "mpi", {"main:1": 4 * S})
    sample(rank, "main:1 > MPI_Wait", wait, S, core_wait=3 * S)
    assert findings(rank) == []


@pytest.mark.parametrize(
    "label, how, found",
    [
        ("tmp", "allocated", True),
        ("tmp", "freed", True),
        ("Kokkos::thread_scratch", "allocated", False),
    ],
)
def test_a_view_made_or_freed_inside_a_kernel(label, how, found):
    rank = sampled_rank()
    kernel = rank.node("build", time=10 * S)
    rank.alloc(label, node=kernel if how == "allocated" else 0, size=8)
    rank.add("kernel_frees", kernel, label, 0, frees=1)
    advice = advise(rank)["findings"]
    assert [(f["code"], f["subject"], f["path"]) for f in advice] == [
        ("view-in-kernel", "tmp", ["build"])
    ] * found
    assert all(f"is {how} once inside a kernel" in f["message"] for f in advice)


@pytest.mark.parametrize("each, is_quiet", [(490 * MS, True), (510 * MS, False)])
def test_no_findings_is_said_only_with_under_a_tenth_unexplained(each, is_quiet):
    rank = sampled_rank()
    rank.node("work", time=10 * S - 2 * each)
    rank.node("MPI_Alltoall", "mpi", time=each)
    sample(rank, "main:1 > pack:2", rank.node("halo", "region", time=each), each)
    advice = advise(rank)
    assert advice["findings"] == [] and advice["unexplained"]["time_s"] == 2 * each / S
    text = kpreport("advise", "run").stdout
    assert ("No findings" in text) == is_quiet
    assert ("5.1% in MPI_Alltoall" in text and 'region "halo"' in text) != is_quiet


def test_the_same_view_on_a_kernel_s_other_threads_is_no_second_finding():
    rank = sampled_rank()
    rank.alloc("tmp", node=rank.node("build", time=10 * S), count=10**6)
    rank.alloc("tmp", node=rank.node("[other threads]", "region"), count=10**6)
    assert findings(rank) == [("view-in-kernel", "tmp", 0)]


def test_with_more_ranks_than_cores_code_is_judged_by_the_time_that_had_one():
    ranks = [sampled_rank(number, 2, host="a", cores="0", host_cores=1) for number in range(2)]
    for rank in ranks:
        rank.node("work", time=4200 * MS)
        sample(rank, "main:1 > remesh:2", cpu=800 * MS, core_wait=5 * S)
    advice = advise(*ranks)
    assert [(f["subject"], f["cost_s"]) for f in advice["findings"]] == [("remesh", 0.8)]
    assert "For 50.0% of the run" in advice["unexplained"]["message"]


@pytest.mark.parametrize("work, code", [((0, 8), "imbalance"), ((7, 9), "outside-kernels")])
def test_uneven_host_code_is_one_finding(work, code):
    ranks = [sampled_rank(number, 2) for number in range(2)]
    for rank, seconds in zip(ranks, work, strict=True):
        region = rank.node("output", "region", time=seconds * S)
        sample(rank, "main:1 > save:2", region, seconds * S)
        rank.node("MPI_Barrier", "mpi", time=(work[1] - seconds) * S)
        rank.node("work", time=(10 - work[1]) * S)
    (found,) = advise(*ranks)["findings"]
    assert found["code"] == code and "rank 1" in found["message"]
    assert found["cost_s"] == (4 if code == "imbalance" else 9)


def test_a_finding_gives_the_line_with_the_most_time_and_not_the_first():
    ranks = [sampled_rank(number, 2) for number in range(2)]
    for rank, time in zip(ranks, (1 * S, 8 * S), strict=True):
        call(rank, "push", "for", {"main:1 > start:2": 10 * MS, "main:3 > step:4": time})
        rank.node("MPI_Barrier", "mpi", time=9 * S - time)
    (found,) = (f for f in advise(*ranks)["findings"] if f["code"] == "imbalance")
    assert (found["site"]["function"], found["site"]["line"]) == ("step", 4)


def test_a_task_s_own_mpi_calls_count_towards_its_total():
    rank = sampled_rank()
    rank.node("work", time=3 * S)
    sample(rank, "main:1 > dump:2 > to_text:5", cpu=4 * S)
    sample(rank, "main:1 > dump:3 > pack:6", cpu=500 * MS)
    sites = {"main:1 > dump:4": 2 * S, "main:9": 500 * MS}
    gather = call(rank, "MPI_Gather", "mpi", sites)
    for frames, time in sites.items():
        sample(rank, f"{frames} > MPI_Gather", gather, time)
    advice = advise(rank)
    assert [f["cost_s"] for f in advice["findings"]] == [6.5]
    assert advice["unexplained"]["time_s"] == 0.5


@pytest.mark.parametrize(
    ("own_ms", "sampled_ms", "cost_ms"), [(20, 0, 25), (20, 20, 25), (200, 0, 205), (200, 200, 0)]
)
def test_launches_count_unless_samples_show_other_code(own_ms, sampled_ms, cost_ms):
    """The kernel's own 5 ms are too little for a finding. Two samples say nothing; twenty do."""
    rank = sampled_rank()
    rank.rows["nodes"][0][3]["time"] = (own_ms + 5) * MS
    loop = rank.node("loop", "region", time=(own_ms + 5) * MS)
    rank.node("tiny", parent=loop, time=5 * MS, calls=100_000)
    if sampled_ms:
        sample(rank, "main:1 > loop:2", loop, sampled_ms * MS)
    costs = [cost for code, _, cost in findings(rank) if code == "tiny-kernels"]
    assert costs == [cost_ms / 1000] * (cost_ms > 0)


def test_launches_without_a_sample_are_not_taken_for_waiting_for_a_core():
    rank = sampled_rank(core_wait=60 * MS)
    rank.rows["nodes"][0][3]["time"] = 180 * MS
    rank.node("work", time=106 * MS)
    loop = rank.node("loop", "region", time=74 * MS)
    rank.node("tiny", parent=loop, time=6 * MS, calls=100_000)
    sample(rank, "main:1 > loop:2", loop, core_wait=60 * MS)
    assert findings(rank) == [("core-contention", "rank 0", 0.06), ("tiny-kernels", "tiny", 0.014)]
