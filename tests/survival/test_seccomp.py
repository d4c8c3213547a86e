"""A job runs as it would without kpmpi under the filter that systemd gives a service."""

import signal
import sys
from pathlib import Path

import pytest
from harness import (
    SANITIZED,
    TEST_BIN,
    as_service,
    environment,
    kpreport,
    nodes,
    program,
    report,
    run,
)
from mpi_jobs import both, launch, player

pytestmark = pytest.mark.skipif(SANITIZED, reason="the sanitizers make calls that the filter bars")

# The harness may ask for samples, and an empty value takes that back.
DEFAULTS = {"sample": ""}
UNTIL_A_SNAPSHOT = ["alloc Host A 4096 64", "for K", "sleep 1200", "for K"]


def play_as_service(*steps, status=0, **options):
    command = [*as_service(), program("play"), *steps]
    return run(command, environment(**(DEFAULTS | options)), status)


def test_the_filter_kills():
    trial = [sys.executable, "-c", "import ctypes; ctypes.CDLL(None).mincore(None, 0, None)"]
    run([*as_service(), *trial], status=-signal.SIGSYS)


def test_a_program_keeps_its_calling_lines_and_is_told_how_to_get_samples():
    play_as_service(*UNTIL_A_SNAPSHOT)
    parsed = report()
    assert nodes(parsed)["K"]["calls"]["mean"] == 2 and nodes(parsed)["K"]["sites"]
    assert "sample_period_s" not in parsed["ranks"][0]
    shown = " ".join(kpreport("functions").stdout.split())
    assert "seccomp filter" in shown and "KPMPI_SAMPLE=100" in shown


@pytest.mark.parametrize("value", ["many", "-1"])
def test_a_mistaken_rate_is_no_request_for_samples(value):
    done = run([*as_service(), program("play"), "for K 300"], environment({"KPMPI_SAMPLE": value}))
    assert "is not valid" in done.stderr


def test_the_default_rate_is_a_request_if_the_user_gives_it():
    strace = ["strace", "-fqq", "-e", "trace=perf_event_open", "-e", "signal=none", "-o", "calls"]
    steps = ["for K", "await-text calls"]
    run(
        [*strace, *as_service("+perf_event_open"), program("play"), *steps], environment(sample=100)
    )
    assert "perf_event_open(" in Path("calls").read_text()


def test_on_a_system_from_before_close_range():
    old = {"LD_PRELOAD": str(TEST_BIN / "libold_libc.so")}
    run([*as_service("-close_range"), program("play"), "for K 300"], environment(old, **DEFAULTS))


@pytest.mark.parametrize("ending", [signal.SIGSEGV, signal.SIGTERM])
def test_a_dying_program_saves_and_keeps_its_signal(ending):
    play_as_service("for K", "sleep 100", f"raise {ending.value}", status=-ending)
    assert [entry["reason"] for entry in report()["run"]["unfinished"]] == [ending.name]


@both
@pytest.mark.parametrize("files", ["all", "merged"])
def test_ranks_are_merged(mpi, files):
    command = [*as_service(), *player(mpi, *UNTIL_A_SNAPSHOT, "barrier")]
    launch(mpi, command, command, files=files, **DEFAULTS)
    found = nodes(report())
    assert found["K"]["ranks"] == found["MPI_Barrier"]["ranks"] == 2


def test_a_dying_rank_warns_a_neighbour_that_has_no_board():
    steps = ["rank 9 mpi-init", "for K", "rank 1 create ready", "await ready", "rank 0 abort"]
    command = [*as_service(), *player("mpich", *steps, "sleep 60000")]
    launch("mpich", command, command, status=None, checkpoint=0, **DEFAULTS)
    reasons = {entry["rank"]: entry["reason"] for entry in report()["run"]["unfinished"]}
    assert reasons == {0: "SIGABRT", 1: "checkpoint"}
