"""kpreport snapshot and kpreport watch, on real jobs and on snapshots with chosen figures."""

import json
import re
import signal
import subprocess
from pathlib import Path

import pytest
from harness import KPREPORT, environment, kpreport, mpirun, nodes, play, program, report, run
from kpt import MS, Rank, S
from live_jobs import running, saved_so_far, wait_until
from mpi_jobs import files, the_run

PATIENT = "--timeout=30"


def requests(folder="run"):
    return list(Path(folder).rglob(".request-*"))


def test_a_snapshot_holds_what_has_just_happened():
    steps = ["await more", "for late", "barrier", "rank 0 create done", "await go"]
    command = [*mpirun("openmpi", 2), program("play-openmpi"), *steps]
    with running(command, environment(checkpoint=0)) as job:
        Path("more").touch()
        wait_until(Path("done").exists)
        assert "2 of 2 ranks" in kpreport("snapshot", PATIENT).stdout
        assert nodes(report())["late"]["ranks"] == 2
        (the_run() / ".meeting/.request-of-a-killed-watch").touch()
        Path("go").touch()
        assert job.wait(60) == 0
    assert files() == ["merged.kpt", "rank0.kpt", "rank1.kpt"]
    assert "has ended" in kpreport("snapshot").stdout


def test_watch_counts_the_steps_and_ends_with_the_job():
    loop = ["repeat 100000", "push step", "for heavy 8", "for light 2", "pop", "done"]
    with running([program("play"), *loop], environment()) as job:
        wait_until(saved_so_far)
        watch = [KPREPORT, "watch", PATIENT]
        with running(watch, environment(tool=False), "screens") as watcher:
            wait_until(lambda: Path("screens").read_text().count("light") >= 2)
            watcher.send_signal(signal.SIGTERM)
        assert job.poll() is None and requests("kpmpi-out") == []
    screen = Path("screens").read_text().split("play: 1 rank")[2]
    rate = float(re.search(r"([\d.]+) steps/s", screen)[1])
    calls = float(re.search(r"([\d.]+) +[\d.]+ ms +heavy", screen)[1])
    assert rate <= 100.5 and rate == pytest.approx(calls, rel=0.05)
    assert "a step is step" in screen and screen.index("heavy") < screen.index("light")


def test_an_unwatched_host_looks_once_in_three_seconds():
    strace = ["strace", "-f", "--seccomp-bpf", "-ttt", "-e", "trace=%file", "-o", "calls"]
    job = [*mpirun("openmpi", 3), program("play-openmpi"), "mark a", "barrier"]
    steps = ["rank 0 create begin", "sleep 3500", "rank 0 create end", "barrier"]
    run([*strace, *job, *steps], env=environment(checkpoint=0))
    during = Path("calls").read_text().split('"begin"')[1].split('"end"')[0]
    looks = [float(line.split()[1]) for line in during.splitlines() if "kpmpi-out" in line]
    assert looks and len({int(time // 3) for time in looks}) == len(looks)


def snapshot_of(rank, wall, kernels, mpi=0, state="checkpoint"):
    """`kernels` maps a label to its kind, calls and time."""
    memory = {"rss": (rank + 1) << 30, "memory_limit": 4 << 30}
    profile = Rank(rank, size=2, wall=wall, run="slurm-4711.0-1", **memory)
    profile.run["flags"] = 4
    for label, (kind, calls, time) in kernels.items():
        profile.node(label, kind, time=time, calls=calls)
    profile.node("MPI_Allreduce", "mpi", time=mpi)
    profile.stop(state)
    return profile


def write_earlier():
    for rank in (0, 1):
        kernels = {"setup": ("for", 1, 90 * S), "push": ("reduce", 100, 5 * S)}
        snapshot_of(rank, 100 * S, kernels, mpi=S).write("run")


def answer(rank):
    """In 2 s, rank 0 has worked 0.6 s and rank 1 1.8 s."""
    busy = (600 * MS, 1800 * MS)[rank]
    # The library's rate of ticks gets more exact, so the time of "setup" changes a little.
    kernels = {"setup": ("for", 1, 90 * S + 900), "push": ("reduce", 120, 5 * S + busy)}
    path = snapshot_of(rank, 102 * S, kernels, mpi=3 * S - busy).write("next")
    path.rename(f"run/{path.name}")


def watching(*options):
    write_earlier()
    command = [KPREPORT, "watch", "run", PATIENT, *options]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    wait_until(requests)
    return process


def test_the_figures_are_those_since_the_last_look():
    with watching("--once") as watch:
        answer(0)
        answer(1)
        screen = watch.stdout.read()
    assert watch.returncode == 0 and requests() == []
    assert "In the last 2.00 s" in screen and "60.0% in kernels, 40.0% in MPI" in screen
    assert "50.0%: rank 1 (host node0) spent 1.80 s outside MPI" in screen
    assert "3.00 GiB of 4.00 GiB (75.0%) on node0" in screen
    assert re.search(r"1\.20 s +60\.0% +50\.0% +1 +10 +60\.0 ms +push", screen)
    assert "setup" not in screen


def test_a_job_that_does_not_answer_shows_its_old_figures():
    write_earlier()
    screen = kpreport("watch", "--once", "--timeout=0", "--ignore=push", "run").stdout
    assert "old; no rank answers" in screen and "Since the start" in screen
    assert "setup" in screen and "push" not in screen
    assert "no answer after" in kpreport("snapshot", "--timeout=0", "run", status=2).stderr


def test_snapshot_names_the_rank_that_does_not_answer():
    write_earlier()
    command = [KPREPORT, "snapshot", "run", "--timeout=3"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as snapshot:
        wait_until(requests)
        answer(0)
        assert "no answer from rank 1" in snapshot.stderr.read()
    assert snapshot.returncode == 2


def test_ldms_lines_have_the_members_and_types_that_its_store_demands():
    with watching("--format=ldms") as watch:
        answer(0)
        answer(1)
        first = [watch.stdout.readline() for _ in range(4)]
        wait_until(requests)
        for rank in (0, 1):
            kernels = {"setup": ("for", 1, 90 * S), "push": ("reduce", 124, 8 * S)}
            snapshot_of(rank, 105 * S, kernels, state="complete").write("next").rename(
                f"run/rank{rank}.kpt"
            )
        last = watch.stdout.readlines()
    assert watch.returncode == 0
    with_points = r'time":\d+\.\d{9},"total-kernel-time":\d+\.\d{9}}'
    assert all(re.search(with_points, line) for line in first)
    assert [json.loads(line) for line in last] == [
        {
            "job-id": 4711,
            "node-name": "node0",
            "rank": rank,
            "timestamp": "1700000105.000000",
            "kokkos-perf-data": [
                {
                    "name": "push",
                    "type": 1,
                    "current-kernel-count": 124,
                    "total-kernel-count": 125,
                    "level": 0,
                    "current-kernel-time": call_time,
                    "total-kernel-time": 98.0,
                }
            ],
        }
        for rank, call_time in enumerate([0.6, 0.3])
    ]


def test_finished_runs_reports_and_bad_paths():
    play("for k%1b 5")
    kpreport("json", "-o", "stored.json")
    for path in ("kpmpi-out", "stored.json"):
        screen = kpreport("watch", path).stdout
        assert "the run has ended" in screen and "k\\x1b" in screen
    assert 'no costly path "nope"' in kpreport("watch", "--step=nope").stdout
    assert "nowhere: No such file" in kpreport("watch", "nowhere", status=2).stderr
    assert "one PATH" in kpreport("snapshot", "a", "b", status=2).stderr
