"""The reduction under real launchers: its figures, its files, and every order of start and end."""

import re
import shlex
from pathlib import Path

import pytest
from harness import SANITIZED, kpreport, nodes, play, program, report
from mpi_jobs import both, files, launch, messages, player, rank_files, the_run


def assert_reduced(ranks, done):
    assert messages(done) == []
    assert done.stderr.count("kpmpi summary") == 1
    assert files() == ["merged.kpt", *sorted(rank_files(*range(ranks)))]
    merged = report(the_run() / "merged.kpt")
    assert merged["run"]["ranks_present"] == ranks
    assert merged["run"]["complete"]
    return merged


@both
def test_the_slow_rank_is_named(mpi):
    done = play("not-rank 3 for k 100", "rank 3 for k 300", mpi=mpi, ranks=4)
    kernel = nodes(assert_reduced(4, done))["k"]
    slept = [nodes(report(the_run() / name))["k"]["time_s"]["mean"] for name in files()[1:]]
    assert min(slept[:3]) >= 0.099
    assert slept[3] >= 0.299
    assert kernel["time_s"]["max_rank"] == 3
    assert kernel["imbalance_pct"] == pytest.approx((slept[3] / (sum(slept) / 4) - 1) * 100, 1e-3)
    assert kernel["imbalance_pct"] == pytest.approx(100, abs=50)
    assert "rank 3" in done.stderr


@pytest.mark.parametrize("signals", ["on", "off"])
@pytest.mark.parametrize(("mpi", "ranks"), [("openmpi", 7), ("mpich", 3)])
def test_trees_that_differ_give_the_same_report_from_merged_and_rank_files(mpi, ranks, signals):
    """These ranks are merged on their host, but over MPI if they have no signal handlers."""
    steps = ["push all", "allreduce", "rank 1 push one", "for k", "rank 1 pop", "rank 2 scan s 1"]
    steps += ["alloc Host a 0x1000 64", "rank 2 alloc Host b 0x2000 4096", "pop"]
    # Over a megabyte, which travels in pieces.
    steps += ["repeat 20", "rank 2 for *12000:{}long", "done"]
    done = play(*steps, mpi=mpi, ranks=ranks, signals=signals)
    merged = assert_reduced(ranks, done)
    assert done.stdout == f"sum {sum(range(ranks))}\n"
    entered = {path: node["ranks"] for path, node in nodes(merged).items() if len(path) < 99}
    assert entered == {
        "all": ranks,
        "all/MPI_Allreduce": ranks,
        "all/k": ranks - 1,
        "all/one": 1,
        "all/one/k": 1,
        "all/s": 1,
    }
    paths = [the_run() / name for name in files()]
    assert kpreport("json", paths[0]).stdout == kpreport("json", *paths[1:]).stdout


def test_more_ranks_than_one_level_of_the_tree():
    done = play("for k", mpi="openmpi", ranks=19)
    assert nodes(assert_reduced(19, done))["k"]["ranks"] == 19


@pytest.mark.parametrize("odd", [0, 1])
@both
def test_one_rank_that_cannot_be_merged_on_its_host(mpi, odd):
    commands = [player(mpi, "for k"), player(mpi, "for k")]
    commands[odd] = ["env", "KPMPI_SIGNALS=off", *commands[odd]]
    assert nodes(assert_reduced(2, launch(mpi, *commands)))["k"]["ranks"] == 2


@pytest.mark.parametrize("death", ["rank 0 crash-at-end", "rank 1 crash-at-end", "exit-at-end"])
@both
def test_a_death_inside_mpi_finalize_loses_nothing(mpi, death):
    steps = ["mpi-init", death, "init", "for k", "finalize", "mpi-finalize"]
    done = play(*steps, mpi=mpi, ranks=2, status=None, env={"ASAN_OPTIONS": "handle_segv=0"})
    assert done.returncode != 0
    assert done.stderr.count("kpmpi summary") == 1
    merged = report(the_run() / "merged.kpt")
    assert merged["run"]["complete"]
    assert nodes(merged)["k"]["ranks"] == 2


@both
def test_the_merged_file_is_there_when_mpi_finalize_returns_on_any_rank(mpi):
    steps = ["mpi-init", "init", "repeat 20000", "for k{}", "done", "finalize", "mpi-finalize"]
    done = play(*steps, "rank 1 system ls%20kpmpi-out/*", mpi=mpi, ranks=2)
    assert "merged.kpt" in done.stdout.split()
    assert max((the_run() / name).stat().st_size for name in rank_files(0, 1)) < 20 * 20000


ORDERS = {
    "mpi-inside-kokkos": ["init", "mark m", "mpi-init", "for k", "mpi-finalize", "finalize"],
    "mpi-ends-first": ["mpi-init", "init", "for k", "mpi-finalize", "finalize"],
    "mpi-starts-and-ends-last": ["init", "for k", "mpi-init", "finalize", "mpi-finalize"],
}


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize(("mpi", "calls"), [("openmpi", "off"), ("mpich", "auto")])
def test_every_order_of_start_and_end(mpi, calls, order):
    done = play(*ORDERS[order], mpi=mpi, ranks=2, mpi_calls=calls)
    assert nodes(assert_reduced(2, done))["k"]["ranks"] == 2


@both
def test_mpi_between_two_hooks_is_reduced_through_its_wrappers(mpi):
    done = play("init", "for k", "mpi-init", "mpi-finalize", "finalize", mpi=mpi, ranks=2)
    assert_reduced(2, done)


@pytest.mark.parametrize(
    "steps",
    [
        ["init", "for k", "finalize", "mpi-init", "mpi-finalize"],
        ["mpi-init", "mpi-finalize", "init", "for k", "finalize"],
    ],
)
@both
def test_mpi_and_kokkos_that_never_overlap(mpi, steps):
    assert nodes(assert_reduced(2, play(*steps, mpi=mpi, ranks=2)))["k"]["ranks"] == 2


@pytest.mark.parametrize("calls", ["auto", "off"])
@both
def test_work_after_mpi_finalize_is_kept_without_rank_files(mpi, calls):
    steps = ["mpi-init", "init", "for k", "mpi-finalize", "rank 1 for after", "finalize"]
    done = play(*steps, mpi=mpi, ranks=3, files="merged", mpi_calls=calls)
    assert done.stderr.count("kpmpi summary") == 1
    assert files() == ["merged.kpt"]
    assert {path: node["ranks"] for path, node in nodes(report()).items()} == {"k": 3, "after": 1}


@both
def test_long_work_after_mpi_finalize_gets_a_summary_of_the_whole_run(mpi):
    steps = ["mpi-init", "init", "for k", "mpi-finalize", "for after 1000", "finalize"]
    first, _, whole = play(*steps, mpi=mpi, ranks=2).stderr.partition("went on after MPI_Finalize")
    assert first.count("kpmpi summary") == whole.count("kpmpi summary") == 1
    assert " after" not in first and " after" in whole
    assert "up to MPI_Finalize" in first and "up to MPI_Finalize" not in whole


@pytest.mark.parametrize(("kept", "ending"), [("all", []), ("merged", ["rank 0 finalize"])])
@both
def test_ranks_that_never_end_kokkos_bring_their_later_work_to_the_merged_file(mpi, kept, ending):
    steps = ["mpi-init", "init", "for k", "mpi-finalize", "rank 1 for after", *ending]
    play(*steps, mpi=mpi, ranks=2, files=kept)
    assert files() == ["merged.kpt", *(rank_files(0, 1) if kept == "all" else [])]
    merged = report(the_run() / "merged.kpt")
    unfinished = [(row["rank"], row["reason"]) for row in merged["run"]["unfinished"]]
    assert unfinished == [(rank, "exit") for rank in ([1] if ending else [0, 1])]
    assert {path: node["ranks"] for path, node in nodes(merged).items()} == {"k": 2, "after": 1}


def test_a_crash_after_mpi_finalize_marks_the_run():
    steps = ["mpi-init", "init", "for k", "mpi-finalize", "rank 1 for after", "rank 1 abort"]
    play(*steps, "finalize", mpi="mpich", ranks=2, files="merged", status=None)
    unfinished = {row["rank"]: row["reason"] for row in report()["run"]["unfinished"]}
    assert unfinished[1] == "SIGABRT"
    assert "after" in nodes(report("--ranks", "1"))


@both
def test_the_files_are_written_again_when_kokkos_ends_last(mpi):
    steps = ["alloc Host v 0x1000 64", "alloc Host leak 0x2000 8", "mpi-finalize"]
    steps += ["free Host v 0x1000 64", "for after", "finalize"]
    merged = assert_reduced(2, play("mpi-init", "init", *steps, mpi=mpi, ranks=2))
    assert merged == report()
    assert merged["memory"][0]["live_at_exit_bytes"]["max"] == 8
    assert nodes(merged)["after"]["ranks"] == 2


@pytest.mark.parametrize(("mpi", "level"), [("openmpi", 2), ("mpich", 2), ("mpich", 1)])
def test_thread_levels_that_forbid_a_call_from_the_hooks(mpi, level):
    steps = ["thread", "init", "for k", "finalize", "done", "join"]
    done = play(f"mpi-level {level}", "mpi-init", *steps, "mpi-finalize", mpi=mpi, ranks=2)
    assert_reduced(2, done)


def test_a_thread_level_that_leaves_no_chance_to_attach():
    steps = ["mpi-level 2", "mpi-init", "init", "for k", "finalize", "mpi-finalize"]
    assert_reduced(2, play(*steps, mpi="mpich", ranks=2, mpi_calls="off"))


@both
def test_files_merged_leaves_one_file(mpi):
    play("for k", mpi=mpi, ranks=3, files="merged")
    assert files() == ["merged.kpt"]
    assert nodes(report())["k"]["ranks"] == 3


@both
def test_reduce_off_leaves_rank_files_and_the_last_rank_sums_them_up(mpi):
    done = play("for k", mpi=mpi, ranks=2, reduce="off", files="merged")
    assert done.stderr.count("kpmpi summary") == 1
    assert ": 2 ranks" in done.stderr
    assert files() == rank_files(0, 1)


@both
def test_one_rank(mpi):
    merged = assert_reduced(1, play("meta a b", "barrier", mpi=mpi))
    assert list(nodes(merged)) == ["MPI_Barrier"]
    assert re.search("Open MPI|MPICH", kpreport("info").stdout)


@both
def test_a_second_run_under_the_same_id_replaces_nothing(mpi):
    play("for first", mpi=mpi, ranks=2, run_id="same")
    first = {path: path.read_bytes() for path in the_run().iterdir()}
    play("for second", mpi=mpi, ranks=2, run_id="same")
    assert {path: path.read_bytes() for path in first} == first
    runs = sorted(Path("kpmpi-out").iterdir())
    assert [list(nodes(report(run))) for run in runs] == [["first"], ["second"]]
    assert [len(list(run.iterdir())) for run in runs] == [3, 3]


@both
def test_two_programs_under_one_launcher(mpi):
    # Neither launcher lets a rank start MPI twice, so the first program only has it loaded.
    first = shlex.join(map(str, player(mpi, "rank 9 mpi-init", "for first")))
    second = shlex.join(map(str, player(mpi, "for second")))
    launch(mpi, *[["sh", "-c", f"{first} && {second}"]] * 2)
    runs = sorted(Path("kpmpi-out").iterdir())
    assert [list(nodes(report(run))) for run in runs] == [["first"], ["second"]]
    assert [len(list(run.iterdir())) for run in runs] == [3, 3]


@both
def test_ranks_with_different_ids_agree_on_one(mpi):
    done = launch(mpi, *(["env", f"KPMPI_RUN_ID={id}", *player(mpi, "for k")] for id in "ab"))
    merged = assert_reduced(2, done)
    assert report(the_run() / "rank1.kpt")["run"]["id"] == merged["run"]["id"] == the_run().name


def test_ranks_keep_their_files_when_the_merged_one_cannot_be_written():
    steps = ["for k", "ignore 25", "rank 0 file-limit 10"]
    play(*steps, mpi="mpich", ranks=3, files="merged")
    assert files() == rank_files(1, 2)


@both
def test_a_program_that_only_rank_0_runs_first_stays_out_of_the_run(mpi):
    first = shlex.join(map(str, player(mpi, "rank 9 mpi-init", "for first")))
    second = shlex.join(map(str, player(mpi, "for second")))
    launch(mpi, ["sh", "-c", f"{first} && {second}"], ["sh", "-c", second])
    runs = [report(run) for run in sorted(Path("kpmpi-out").iterdir())]
    assert [(list(nodes(run)), run["run"]["ranks_present"]) for run in runs] == [
        (["first"], 1),
        (["second"], 2),
    ]


@both
def test_a_serial_program_that_a_rank_runs_after_the_job_is_not_shown_in_its_place(mpi):
    job = shlex.join(map(str, player(mpi, "for k")))
    done = launch(mpi, ["sh", "-c", f"{job} && {program('play')} 'for tidy'"], ["sh", "-c", job])
    assert done.stderr.count("kpmpi summary") == 1
    assert list(nodes(report())) == ["k"]
    (child,) = Path("kpmpi-out").glob(".child-*")
    assert list(nodes(report(child))) == ["tidy"]


@both
def test_a_job_of_two_programs_is_named_after_both(mpi):
    for name in ("ocean", "atmosphere"):
        Path(name).symlink_to(program(f"play-{mpi}"))
    done = launch(mpi, ["./ocean", "for k"], ["./atmosphere", "for k"], ["./ocean", "for k"])
    assert "summary of atmosphere + ocean: 3 ranks" in done.stderr
    assert report()["run"]["program"] == "atmosphere + ocean"
    assert report("--ranks", "0-2")["run"]["program"] == "atmosphere + ocean"
    assert report("--ranks", "0,2")["run"]["program"] == "ocean"


def test_a_crashed_run_under_the_same_id_is_not_filled_up():
    play(
        "for first",
        "barrier",
        "rank 0 abort",
        "sleep 20000",
        mpi="mpich",
        ranks=2,
        status=None,
        run_id="x",
    )
    Path("kpmpi-out/x/rank1.kpt").unlink(missing_ok=True)
    play("for second", mpi="mpich", ranks=2, run_id="x")
    assert "second" not in nodes(report("kpmpi-out/x"))
    assert nodes(report("kpmpi-out/x-2"))["second"]["ranks"] == 2


def helper_command(mpi, form):
    """A step that has the shell run a serial Kokkos program which links MPI."""
    words = shlex.join(map(str, player(mpi, "rank 9 mpi-init", "for helper", "create done")))
    return "system " + form.format(words).replace(" ", "%20")


@pytest.mark.parametrize("how", ["{}", "({} &)"])
@both
def test_a_child_process_is_not_its_parents_rank(mpi, how):
    steps = ["for k", f"rank 0 {helper_command(mpi, how)}", "await done", "sleep 300"]
    done = play(*steps, mpi=mpi, ranks=2, run_id="x")
    assert done.stderr.count("kpmpi summary") == 1
    assert list(nodes(report())) == ["k"]
    assert report()["run"]["complete"]
    (child,) = Path("kpmpi-out").glob(".child-*")
    assert list(nodes(report(child))) == ["helper"]


@both
def test_a_child_of_a_rank_that_has_not_started_kokkos(mpi):
    steps = ["mpi-init", f"rank 0 {helper_command(mpi, '{}')}", "init", "for k", "finalize"]
    play(*steps, "mpi-finalize", mpi=mpi, ranks=2)
    assert list(nodes(report())) == ["k"]
    assert len(list(Path("kpmpi-out").glob("[!.]*"))) == 1


def test_a_child_of_a_serial_program_is_not_shown_in_its_place():
    play("for k", f"system {program('play')}%20init%20finalize")
    assert list(nodes(report())) == ["k"]


def test_a_job_that_has_used_up_its_address_space_is_still_merged():
    steps = ["repeat 1500", "for k{}", "done", "memory-limit"]
    if SANITIZED:
        pytest.skip("the sanitizers cannot run under a limit on address space")
    assert len(nodes(assert_reduced(1, play(*steps)))) > 1000
