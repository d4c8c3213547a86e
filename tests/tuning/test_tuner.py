"""TUNE and `kpreport tuning`, with hooks that are called as Kokkos calls them (see mimic.c)."""

import json
import os
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import TEST_BIN, environment, kpreport, mpirun, program, report, run

FILE = Path("app.tuning")
QUIET = {"summary": "none", "checkpoint": 0, "stall": 0, "sample": 0, "gpu": "off"}


def mimic(*steps, tune=FILE, status=0, ranks=0, **options):
    """The lines that the steps printed, and those of the library."""
    command = [program("tuning_mimic")]
    if ranks:
        command = [*mpirun("openmpi", ranks), program("tuning_mimic-openmpi")]
    done = run([*command, *steps], env=environment(tune=tune, **QUIET, **options), status=status)
    return done.stdout.splitlines(), re.findall(r"^kpmpi: (.*)", done.stderr, re.MULTILINE)


def stored():
    """The file's choices by name and context."""
    lines = [line.split() for line in FILE.read_text().splitlines()[1:] if line[0] != "#"]
    assert len({tuple(words[:3]) for words in lines}) == len(lines)
    return {f"{words[0]} {words[1]}": words[3] for words in lines}


def test_a_choice_is_found_stored_and_used_at_once():
    assert mimic("choice method 200 21") == (["21"], [])
    assert stored() == {"method -": "method=21"}
    rows = {row["choice"]: row for row in report()["tuning"]}
    assert len(rows) == 33 and sum(row["trials"] for row in rows.values()) == 194
    chosen = rows["method=21"]
    assert chosen["chosen_ranks"] == 1 and chosen["settled_calls"] == 6
    assert chosen["chosen_time_s"] == pytest.approx(1, abs=0.02)
    assert chosen["default_time_s"] == pytest.approx(1.5, abs=0.02)
    text = kpreport("tuning").stdout
    assert "method=21: 1.00 s a call against the default's 1.50 s, 1.50 times as fast" in text
    assert "an estimated 3.00 s outside" in text and "33 choices in 194 calls" in text
    lost_s = sum(row["trial_time_s"] for row in rows.values()) - 194 * chosen["default_time_s"]
    assert float(re.search(r"lost +an estimated (\S+) s", text)[1]) == pytest.approx(
        lost_s, abs=0.1
    )

    before = FILE.stat()
    assert mimic("choice method 1 3") == (["21"], [])
    text = kpreport("tuning").stdout
    assert "from the file" in text and "saved" not in text
    assert FILE.stat().st_ino == before.st_ino


@pytest.mark.parametrize(
    ("first", "second", "value"),
    [("choice method 200 21", "choice method 100 21", "21"), ("team 300 2", "team 100 3", "64")],
)
def test_a_stored_choice_meets_the_default_again(first, second, value):
    mimic(first)
    before = FILE.read_text()
    assert mimic(second) == ([value], []) and FILE.read_text() == before
    chosen, default = sorted(report()["tuning"], key=lambda row: row["choice"] == "default")
    assert (chosen["trials"], default["trials"], chosen["settled_calls"]) == (13, 13, 74)
    assert chosen["default_time_s"] == pytest.approx(default["fastest_s"], abs=0.02)
    assert chosen["chosen_ranks"] == 1 and "from_file_ranks" not in chosen


@pytest.mark.parametrize("runs", [[300], [100, 200]])
def test_a_stored_choice_that_has_become_slow_is_replaced(runs):
    mimic("choice method 200 21")
    for calls in runs:
        printed, _ = mimic(f"choice method {calls} 3")
    assert printed == ["3"] and stored() == {"method -": "method=3"}
    rows = report()["tuning"]
    assert len(rows) == 33
    assert [row["choice"] for row in rows if "chosen_ranks" in row] == ["method=3"]


def test_a_stored_team_size_gives_way_to_a_faster_default():
    mimic("team 300 2")
    assert mimic("team 400 0.5")[0] == ["0"] and list(stored().values()) == ["default"]


def test_short_runs_go_on_from_each_other():
    for _ in range(2):
        mimic("choice method 70 21")
        assert stored() == {"method -": "searching"}
    assert "nothing yet" in kpreport("tuning").stdout
    assert mimic("choice method 70 21")[0] == ["21"]
    assert stored() == {"method -": "method=21"}


def test_each_context_has_its_own_choice():
    assert mimic("sized 400")[0] == mimic("sized 2")[0] == ["3 9"]
    assert stored() == {"method size=512..1024": "method=3", "method size=4096..8192": "method=9"}


def test_calls_of_different_sizes_keep_the_default():
    printed, (line,) = mimic("uneven 200")
    assert printed == ["0"] and stored() == {"method -": "default"}
    assert '"method" keeps its default, since its calls differ too much' in line


def test_texts_reals_and_integers_together():
    assert mimic("mixed 300")[0] == mimic("mixed 1")[0] == ["z y 0.75 40"]
    assert "order=z y,share=0.75,block size=40" in kpreport("tuning").stdout


def test_a_goal_of_the_program_is_not_taken_for_speed():
    printed, said = mimic("goal 200")
    assert printed == ["0"] and len(said) == 1 and "goal" in said[0] and not FILE.exists()


@pytest.mark.parametrize("backend", [[], ["cuda"]], ids=["host", "asynchronous"])
@pytest.mark.parametrize(("default_s", "size"), [(1.5, "64"), (0.9, "0")])
def test_a_team_size_must_beat_the_default_of_kokkos(backend, default_s, size):
    assert mimic(*backend, f"team 300 {default_s}", fence="never")[0] == [size]
    (chosen,) = (row for row in report()["tuning"] if "chosen_ranks" in row)
    assert chosen["path"] == ["my product"]
    assert chosen["default_time_s"] == pytest.approx(default_s, abs=0.02)
    assert mimic(*backend, f"team 2 {default_s}")[0] == [size]


def test_an_outer_choice_waits_for_the_kernels_inside_it():
    assert mimic("nested 500")[0] == ["5 64"]


@pytest.mark.parametrize("version", ["4.7.2", "5.0.2", "", "5.1.0", "6.0.0"])
def test_tiles_are_tuned_only_where_kokkos_counts_them_right(version):
    (tuned, size), said = mimic(f"version {version}", "tile 300", "team 300 2")
    assert size == "64"
    if version in ("5.1.0", "6.0.0"):
        assert int(tuned) == 300 - 14 and not said
    else:
        assert tuned == "0" and len(said) == 1 and "keep their default tiles" in said[0]


@pytest.mark.parametrize("options", [{}, {"chain": "libm.so.6"}], ids=["alone", "chained"])
def test_without_a_tuner_kokkos_keeps_its_defaults(options):
    steps = ("version 5.1.0", "tile 3", "team 3 2", "choice method 3 1")
    assert mimic(*steps, tune="", **options)[0] == ["0", "0", "0"]
    assert "tuning" not in report()
    assert "KPMPI_TUNE" in kpreport("tuning", status=2).stderr


def test_it_steps_aside_for_a_chained_tuner():
    printed, said = mimic("choice method 200 21", "tile 3", chain=TEST_BIN / "libecho_one.so")
    assert sum(line.startswith("one values") for line in printed) == 203
    assert [line for line in printed if not line.startswith("one ")] == ["0", "3"]
    assert said == [f"KPMPI_TUNE={FILE} is not used, since a chained tool does the tuning"]
    assert not FILE.exists()


def test_a_choice_outlives_a_kill():
    mimic("choice method 200 21", "die", status=-9)
    assert stored() == {"method -": "method=21"}


def test_ranks_share_the_file_and_the_report():
    printed, said = mimic("choice shared 200 21", "own 200", ranks=4)
    assert sorted(printed) == ["0", "1", "2", "21", "21", "21", "21", "3"] and not said
    own = {f"own{rank} -": f"own{rank}={rank}" for rank in (1, 2, 3)}
    assert stored() == {"shared -": "shared=21", "own0 -": "default", **own}
    (folder,) = Path("kpmpi-out").iterdir()
    Path("stored.json").write_text(json.dumps(report()))
    inputs = ([folder / "merged.kpt"], sorted(folder.glob("rank*.kpt")), ["stored.json"])
    (text,) = {kpreport("tuning", *paths).stdout.split("\n", 1)[1] for paths in inputs}
    assert "1.50 times as fast, on 4 of 4 ranks" in text
    assert "own1" not in kpreport("tuning", "--ranks", "2").stdout


def test_many_writers_lose_nothing():
    def write(number):
        return mimic(f"choice a{number} 200 1", f"choice b{number} 9 1", output=f"out{number}")

    with ThreadPoolExecutor(24) as pool:
        assert not any(said for _, said in pool.map(write, range(24)))
    assert stored() == {
        **{f"a{number} -": f"a{number}=1" for number in range(24)},
        **{f"b{number} -": "searching" for number in range(24)},
    }
    assert [path.name for path in Path().glob("app.*")] == [FILE.name]


def test_a_writer_that_stalls_loses_its_lock_and_no_choice():
    command = [program("tuning_mimic"), "stall", "choice slow 200 1"]
    slow = subprocess.Popen(command, env=environment(tune=FILE, output="slow", **QUIET))
    try:
        assert os.WIFSTOPPED(os.waitpid(slow.pid, os.WUNTRACED)[1])
        assert mimic("choice quick 200 21") == (["21"], [])
        assert stored() == {"quick -": "quick=21"}
    finally:
        slow.send_signal(signal.SIGCONT)
    assert slow.wait(60) == 0
    assert stored() == {"quick -": "quick=21", "slow -": "slow=1"}
    assert [path.name for path in Path().glob("app.*")] == [FILE.name]


def test_a_link_that_leads_nowhere_stays():
    FILE.symlink_to("elsewhere")
    (line,) = mimic("choice method 200 21")[1]
    assert "a link to a file that does not exist" in line and FILE.is_symlink()


def test_an_edited_file_keeps_its_link_mode_and_comments():
    mimic("choice method 200 21")
    edited = "# mine\n\n" + FILE.read_text().replace("=21", "=2").replace(" ", " \t ").rstrip()
    FILE.write_text("\ufeff" + edited.replace("\n", " \r\n"))
    FILE.chmod(0o640)
    Path("link").symlink_to(FILE)
    assert mimic("choice method 1 21", "choice other 200 4", tune="link") == (["2", "4"], [])
    assert FILE.read_text().startswith("# mine\n") and "other=4" in FILE.read_text()
    assert Path("link").is_symlink() and FILE.stat().st_mode & 0o777 == 0o640


def test_a_value_that_is_not_offered_never_reaches_the_program():
    mimic("choice method 200 21")
    FILE.write_text(FILE.read_text().replace("=21", "=210"))
    printed, said = mimic("choice method 200 5")
    assert printed == ["5"] and len(said) == 1 and "method=210" in said[0]


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda data: data[: data.index(b"=21") + 2], "line 3 is damaged"),
        (lambda data: data + b"<<<<<<< HEAD\n", "line 4 is damaged"),
        (lambda data: data.decode().encode("utf-16"), "not UTF-8"),
        (lambda _: b"units lj\nrun 100\n", "does not start with"),
    ],
)
def test_a_damaged_file_gets_one_line_and_stays(damage, reason):
    mimic("choice method 200 21")
    damaged = damage(FILE.read_bytes())
    FILE.write_bytes(damaged)
    printed, said = mimic("choice method 200 5")
    assert printed == ["5"] and FILE.read_bytes() == damaged
    assert len(said) == 1 and f"KPMPI_TUNE={FILE}: " in said[0] and reason in said[0]


@pytest.mark.parametrize("path", ["missing/file", "/dev/null", "/dev/null/file", "."])
def test_a_place_that_cannot_be_written_gets_one_line(path):
    printed, said = mimic("choice method 200 21", tune=path)
    assert printed == ["21"] and len(said) == 1 and f"KPMPI_TUNE={path}: " in said[0]


def test_a_run_with_nothing_to_tune_says_why():
    (line,) = mimic()[1]
    assert "KOKKOS_TUNE_INTERNALS=1" in line and not FILE.exists()
    assert "Nothing was tuned" in kpreport("tuning").stdout
