"""Wall times of jobs that take turns at the whole machine, so that its changes of speed hit all.

Whole jobs run one after the other differ by tens of percent on a shared host. Here each runs for
TURN seconds while the others are stopped, and its time is the sum of its turns. A sleep goes on
while its job is stopped, so sleeps count for less than they last.
"""

import os
import select
import signal
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

TURN = 0.02


def family(pid: int) -> list[int]:
    """A process and its descendants. Launchers give each rank a process group of its own."""
    found = [pid]
    with suppress(OSError):
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            found += [member for pid in children.read_text().split() for member in family(int(pid))]
    return found


class Job:
    def __init__(self, command: list, env: dict | None, folder: str):
        self.command = [str(word) for word in command]
        self.log = Path(folder) / "log"
        self.seconds = 0.0
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                ["sh", "-c", 'kill -STOP $$; exec "$@"', "sh", *self.command],
                env=env,
                cwd=folder,
                stdout=log,
                stderr=log,
            )
        os.waitpid(self.process.pid, os.WUNTRACED)
        self.ended = os.pidfd_open(self.process.pid)
        self.members = [self.process.pid]

    def send(self, number: int) -> None:
        for pid in self.members:
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    def take_turn(self, seconds: float | None) -> bool:
        """Whether the job has more to do."""
        start = time.perf_counter()
        self.send(signal.SIGCONT)
        if select.select([self.ended], [], [], seconds)[0]:
            self.seconds += time.perf_counter() - start
            if self.process.wait() != 0:
                raise RuntimeError(f"{self.command} failed: {self.log.read_text()}")
            return False
        self.send(signal.SIGSTOP)
        self.seconds += time.perf_counter() - start
        # Off the clock: this takes longer for a job with more threads.
        while (members := family(self.process.pid)) != self.members:
            self.members = members
            self.send(signal.SIGSTOP)
        return True

    def close(self) -> None:
        """A launcher that is asked to end removes its shared-memory files."""
        if self.process.poll() is None:
            self.members = family(self.process.pid)
            self.process.terminate()
            self.send(signal.SIGCONT)
            try:
                self.process.wait(5)
            except subprocess.TimeoutExpired:
                self.members = family(self.process.pid)
                self.send(signal.SIGKILL)
                self.process.wait()
        os.close(self.ended)


def in_turns(*jobs: tuple[list, dict | None]) -> list[tuple[float, str]]:
    """The seconds and output of each (command, environment), each in a temporary folder."""
    with ExitStack() as stack:
        started = []
        for command, env in jobs:
            started.append(Job(command, env, stack.enter_context(tempfile.TemporaryDirectory())))
            stack.callback(started[-1].close)
        running = started
        while running:
            running = [job for job in running if job.take_turn(TURN)]
        return [(job.seconds, job.log.read_text()) for job in started]


def alone(job: tuple[list, dict | None]) -> tuple[float, str]:
    """The same for one job that is never stopped."""
    with tempfile.TemporaryDirectory() as folder, closing(Job(*job, folder)) as started:
        started.take_turn(None)
        return started.seconds, started.log.read_text()
