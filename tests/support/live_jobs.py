"""Jobs that a test looks at while they run, and the hangs of tests/live/hangs.c."""

import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from harness import ROOT, kpreport

PATIENCE = 60


def wait_until(condition):
    """Waits for something that is bound to happen, and returns the condition's value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.1)
    return value


@contextmanager
def running(command, env, log="job.log"):
    """Starts a command with its output in `log`, and ends it afterwards if it is still there."""
    with Path(log).open("w") as output:
        process = subprocess.Popen(
            [str(word) for word in command],
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGTERM)
            os.killpg(process.pid, signal.SIGCONT)
            process.wait(PATIENCE)


def said(log="job.log"):
    return [line for line in Path(log).read_text().splitlines() if line.startswith("kpmpi:")]


def saved_so_far(*path):
    """The report of the snapshots that are there, or an empty one."""
    done = kpreport("json", *path, status=None)
    return json.loads(done.stdout) if done.returncode == 0 else {}


def await_stalls(count, *path):
    """Waits until so many ranks of hangs.c have stalled in the step that goes wrong."""

    def have_stalled():
        parsed = saved_so_far(*path)
        steps = [
            node["calls"]["min"] for node in parsed.get("nodes", []) if node["path"] == ["step"]
        ]
        return len(parsed.get("stalls", [])) == count and steps[0] >= 6

    wait_until(have_stalled)


def line_of(comment):
    lines = (ROOT / "tests/live/hangs.c").read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if f"/* {comment} */" in line)
    return number


def at(comment):
    return f"at hangs.c:{line_of(comment)}"


def hang_findings(*path):
    findings = json.loads(kpreport("advise", "--format", "json", *path).stdout)["findings"]
    return [finding for finding in findings if finding["code"] in ("hang", "stall")]


# For each fault: the rank and the line to be named, and what the explanation must say.
HANGS = {
    "skip": (
        2,
        "allreduce",
        [
            f"Rank 2 has not entered the collective MPI_Allreduce {at('allreduce')}",
            f"waits in MPI_Recv {at('receive')} for a message with tag 7 from rank 1",
        ],
    ),
    "cycle": (
        0,
        "early",
        [
            "a cycle of 4 waiting ranks",
            f"rank 0 waits in MPI_Recv {at('early')} for a message with tag 7 from rank 3; rank 3",
            "This is a deadlock.",
        ],
    ),
    "tag": (
        2,
        "receive",
        [
            f"Rank 2 waits in MPI_Recv {at('receive')} for a message with tag 99 from rank 1",
            f"Rank 1 has sent it one with tag 7 {at('send')}",
            "Ranks 0-1,3 wait for it.",
        ],
    ),
    "endless-kernel": (
        2,
        "kernel",
        [f"in one call of the kernel advect {at('kernel')}", "Ranks 0-1,3 wait for it."],
    ),
    "skip-to-barrier": (
        2,
        "allreduce",
        [f"Rank 2 has skipped the collective MPI_Allreduce {at('allreduce')}", at("barrier")],
    ),
    "skip-to-end": (2, "allreduce", ["Rank 2 has skipped the collective", "Rank 2 has finished"]),
    "polling": (
        2,
        "test",
        [f"Rank 2 polls with MPI_Test {at('test')}", f"(posted {at('posted')})"],
    ),
    "any-source": (2, "receive", ["with tag 99 from any rank, which nobody has sent"]),
    "send-cycle": (0, "ssend", ["to send a message with tag 7 to rank 1; rank 1"]),
    "skip-in-half": (
        2,
        "half",
        [f"Rank 2 has skipped the collective MPI_Allreduce {at('half')}", "This is a deadlock."],
    ),
}


def check_hang(fault, *path):
    """That advise and info name the fault's rank and line."""
    rank, line, phrases = HANGS[fault]
    advice = json.loads(kpreport("advise", "--format", "json", *path).stdout)
    finding, *others = advice["findings"]
    assert not any(other["cost_s"] for other in others) and not advice["unexplained"]["message"]
    assert (finding["subject"], finding["site"]["line"]) == (f"rank {rank}", line_of(line))
    assert finding["code"] == ("stall" if fault == "endless-kernel" else "hang")
    info = kpreport("info", *path).stdout
    for phrase in phrases:
        assert phrase in finding["message"]
        assert phrase in info
    return info
