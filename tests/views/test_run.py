"""kpreport run, and the summary of the run that it starts."""

import re
import shlex
import shutil
import signal
import subprocess

from harness import KPREPORT, LIBRARY, environment, kpreport, play, program, run

SHOW = ["sh", "-c", 'echo "$KOKKOS_TOOLS_LIBS|$KOKKOS_PROFILE_LIBRARY|$KPMPI_CHAIN"']


def test_it_profiles_the_command_and_passes_its_status_on():
    kpreport("run", "--", program("play"), "for work 1")
    assert "work" in kpreport("kernels").stdout
    kpreport("run", "--", "sh", "-c", "exit 7", status=7)
    kpreport("run", "--", "sh", "-c", "kill -TERM $$", status=-signal.SIGTERM)
    assert "./absent" in kpreport("run", "--", "./absent", status=2).stderr
    assert "needs a command" in kpreport("run", status=2).stderr


def test_tools_that_were_asked_for_are_chained_once():
    env = {
        "KOKKOS_TOOLS_LIBS": "/a.so;/old/libkpmpi.so;/b.so",
        "KOKKOS_PROFILE_LIBRARY": "/a.so",
        "KPMPI_CHAIN": "/c.so",
    }
    assert (
        kpreport("run", "--", *SHOW, env=env).stdout == f"{LIBRARY}|{LIBRARY}|/c.so;/a.so;/b.so\n"
    )


def test_a_program_with_a_new_kokkos_is_spared_the_deprecated_variable(tmp_path):
    app = tmp_path / "app"
    app.write_bytes(b"\x7fELF libkokkoscore.so.4.6")
    app.chmod(0o755)
    assert kpreport("run", "--", *SHOW, app).stdout == f"{LIBRARY}||\n"


def test_it_finds_the_library_beside_itself(tmp_path):
    for folder in ("bin", "lib"):
        (tmp_path / folder).mkdir()
    command = [shutil.copy(KPREPORT, tmp_path / "bin"), "run", "--", *SHOW]
    assert "not found" in run(command, env=environment(tool=False), status=2).stderr
    library = shutil.copy(LIBRARY, tmp_path / "lib")
    assert run(command, env=environment(tool=False)).stdout.startswith(f"{library}|")


def test_the_summary_is_short_and_its_last_line_can_be_pasted():
    steps = ["repeat 40", "for a%0Ab{}", "done", "for slow 60", "alloc Host x 8 4096", "pop"]
    lines = play(*steps, output="it's a\nfolder").stderr.splitlines()
    lines = lines[next(i for i, line in enumerate(lines) if line.startswith("kpmpi summary")) :]
    assert len(lines) <= 25
    assert lines[2].endswith("top kernels") and lines[3].endswith(" slow")
    assert any(
        re.match(r"  Peak memory: Host Views 4.00 KiB, whole process \d", line) for line in lines
    )
    assert lines[-2] == "  1 warning: see kpreport info"
    pasted = lines[-1].replace("  Next: kpreport", shlex.quote(str(KPREPORT)))
    assert b"slow" in subprocess.check_output(["bash", "-c", pasted])
