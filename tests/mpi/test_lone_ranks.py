"""Ranks that have no board, for want of a launcher's id or of /dev/shm, are hosts of their own."""

import shlex
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import SANITIZED, TEST_BIN, environment, nodes, program, report, run
from mpi_jobs import both, files, launch, messages, player, preloading, rank_files, the_run

NO_SHM = preloading("no-shm")
# With this library in it, a serial program looks as if it had an MPI of no known family.
UNKNOWN_MPI = preloading("odd", "ODD_MPI=Odd MPI 1.0")


@pytest.mark.skipif(SANITIZED, reason="a thousand processes are too slow under the sanitizers")
def test_more_than_1024_ranks_with_no_id_are_merged_and_summed_up():
    def run_rank(rank):
        env = environment({"PMI_RANK": str(rank), "PMI_SIZE": "1025"}, sample=0)
        return run([*UNKNOWN_MPI, program("play"), "for k"], env=env).stderr

    with ThreadPoolExecutor(4) as pool:
        (said,) = filter(None, pool.map(run_rank, range(1025)))
    assert said.startswith("kpmpi summary of play: 1025 ranks")
    assert files() == ["merged.kpt", *sorted(rank_files(*range(1025)))]
    assert nodes(report(the_run() / "merged.kpt"))["k"]["ranks"] == 1025


def assert_merged(ranks, done):
    assert messages(done) == [] and done.stderr.count("kpmpi summary") == 1
    assert files() == ["merged.kpt", *rank_files(*range(ranks))]
    merged = report(the_run() / "merged.kpt")
    assert merged["run"]["complete"] and nodes(merged)["k"]["ranks"] == ranks


@both
def test_a_job_without_dev_shm(mpi):
    assert_merged(5, launch(mpi, *[[*NO_SHM, *player(mpi, "for k")]] * 5))


@pytest.mark.parametrize("last", [0, 1])
@both
def test_one_rank_without_dev_shm_is_part_of_the_run_whoever_ends_last(mpi, last):
    steps = ["mpi-init", "init", "for k", "mpi-finalize", f"rank {last} await left", "finalize"]
    command = player(mpi, *steps, "create left")
    assert_merged(2, launch(mpi, command, [*NO_SHM, *command], reduce_timeout=0.1))


def job_of_three(mpi, lacking, *steps, **options):
    """The ranks in `lacking` have no /dev/shm."""
    command = player(mpi, *steps)
    commands = [[*NO_SHM, *command] if rank in lacking else command for rank in range(3)]
    return launch(mpi, *commands, **options)


@both
def test_no_rank_waits_for_one_without_dev_shm(mpi):
    assert_merged(3, job_of_three(mpi, [1], "for k", reduce_timeout=3600))


@pytest.mark.parametrize(
    ("mpi", "calls", "lacking"),
    [("mpich", "auto", [1]), ("openmpi", "auto", [1, 2]), ("mpich", "off", [1, 2])],
)
def test_another_rank_never_starts_kokkos(mpi, calls, lacking):
    """Rank 1 ends last, unless MPI calls are not timed."""
    steps = ["mpi-init", "not-rank 0 init", "not-rank 0 for k", "barrier", "rank 2 finalize"]
    if calls == "off":
        steps += ["rank 1 finalize", "mpi-finalize"]
    else:
        steps += ["mpi-finalize", "rank 2 create left", "rank 1 await left", "rank 1 finalize"]
    done = job_of_three(mpi, lacking, *steps, mpi_calls=calls)
    assert done.stderr.count("kpmpi summary") == 1 and "ranks 1-2 of 3" in done.stderr
    assert files() == ["merged.kpt", *rank_files(1, 2)]
    merged = report(the_run() / "merged.kpt")
    assert merged["run"]["complete"] and nodes(merged)["k"]["ranks"] == 2


def assert_merged_with_unended_rank_0(done):
    assert done.stderr.count("kpmpi summary") == 1 and ": 3 ranks" in done.stderr
    (message,) = messages(done)
    assert "rank 0 ended without Kokkos::finalize" in message
    assert ".meeting" not in files()
    merged = report(the_run() / "merged.kpt")
    assert [(row["rank"], row["reason"]) for row in merged["run"]["unfinished"]] == [(0, "exit")]
    assert nodes(merged)["k"]["ranks"] == 3


@pytest.mark.parametrize("lacking", [[0], [1], [0, 1, 2]])
@pytest.mark.parametrize(("mpi", "kept"), [("mpich", "all"), ("openmpi", "merged")])
def test_another_rank_never_ends_kokkos(mpi, kept, lacking):
    steps = ["mpi-init", "init", "for k", "barrier", "not-rank 0 finalize", "mpi-finalize"]
    assert_merged_with_unended_rank_0(job_of_three(mpi, lacking, *steps, files=kept))


def test_a_rank_never_ends_kokkos_after_a_roll_call_that_failed_on_one_board():
    """Rank 2 cannot attach, since no thread level lets it, and rank 1 ends last."""
    steps = ["rank 2 mpi-level 2", "mpi-init", "init", "for k", "barrier", "rank 2 finalize"]
    steps += ["mpi-finalize", "rank 1 await gone", "rank 1 finalize"]
    command = player("mpich", *steps)
    first = ["sh", "-c", f"{shlex.join(map(str, command))} && touch gone"]
    done = launch("mpich", first, command, command, mpi_calls="off", reduce_timeout=0.1)
    assert_merged_with_unended_rank_0(done)


@pytest.mark.parametrize("lacking", [[], [0, 1, 2]])
def test_a_rank_that_starts_kokkos_when_the_run_has_ended_is_added_to_it(lacking):
    steps = ["mpi-init", "not-rank 2 init", "not-rank 2 for k", "rank 1 for slow 50", "barrier"]
    steps += ["not-rank 2 finalize"]
    steps += ["mpi-finalize", "rank 0 create left0", "rank 1 create left1", "await left0"]
    steps += ["await left1", "rank 2 init", "rank 2 for k", "rank 2 finalize"]
    done = job_of_three("mpich", lacking, *steps, reduce_timeout=0.1)
    assert done.stderr.count(": 3 ranks") == 1
    assert files() == ["merged.kpt", *rank_files(0, 1, 2)]
    merged = report(the_run() / "merged.kpt")
    assert nodes(merged)["k"]["ranks"] == 3
    assert merged == report(*sorted(the_run().glob("rank*.kpt")))


def job_with_no_id(first, second, skew_ms):
    """With -pmi-port, the tool does not know the launcher for Hydra. The ranks' clock is ahead of
    the one that stamps files by `skew_ms`."""
    host = [f"LD_PRELOAD={TEST_BIN / 'libodd_host.so'}", f"SKEW_MS={skew_ms}"]
    host += ["ASAN_OPTIONS=verify_asan_link_order=0"]
    commands = [
        ["env", *host, f"PMIX_RANK={rank}", "PMI_SIZE=2", *player("mpich", *steps)]
        for rank, steps in enumerate([first, second])
    ]
    launch("mpich", ["-pmi-port", *commands[0]], commands[1])


@pytest.mark.parametrize("skew_ms", [0, 600_000])
def test_a_late_rank_of_a_job_with_no_id_is_added_to_its_run(skew_ms):
    job_with_no_id(
        ["mpi-init", "init", "for k 100", "finalize", "mpi-finalize", "create left"],
        ["mpi-init", "mpi-finalize", "await left", "init", "for k", "finalize"],
        skew_ms,
    )
    assert the_run().name == "np2-1"
    assert nodes(report(the_run() / "merged.kpt"))["k"]["ranks"] == 2


@pytest.mark.parametrize("skew_ms", [0, -600_000])
def test_a_run_of_some_ranks_is_not_filled_up_by_the_next_job_with_no_id(skew_ms):
    job_with_no_id(["rank 9 init"], ["for first"], skew_ms)
    job_with_no_id(["for second"], ["for second"], skew_ms)
    first, second = (nodes(report(f"kpmpi-out/np2-{job}/merged.kpt")) for job in (1, 2))
    assert first["first"]["ranks"] == 1 and "second" not in first
    assert second["second"]["ranks"] == 2


def test_a_job_that_was_killed_before_it_wrote_a_file_is_not_filled_up():
    def job(*steps, status):
        command = [*NO_SHM, *player("mpich", *steps)]
        launch("mpich", command, command, status=status, run_id="x", checkpoint=0)

    job("for first", "barrier", f"kill {signal.SIGKILL:d}", status=None)
    job("for second", status=0)
    assert not list(Path("kpmpi-out/x").glob("*.kpt"))
    assert nodes(report("kpmpi-out/x-2/merged.kpt"))["second"]["ranks"] == 2
