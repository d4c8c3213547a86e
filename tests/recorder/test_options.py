"""Options, and where the files go."""

import os
import subprocess
from pathlib import Path

import pytest
from harness import environment, nodes, play, program, report

NAMES = (
    "OUTPUT RUN_ID SUMMARY FILES REDUCE REDUCE_TIMEOUT CHECKPOINT SIGNALS FENCE GPU MPI_CALLS "
    "SITES TIMELINE FILTER LOG NVTX CHAIN META"
).split()


def files(folder="kpmpi-out"):
    return sorted(
        str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file()
    )


def linked_to_mpi(variables, *steps):
    env = environment({**variables, "LSAN_OPTIONS": "detect_leaks=0"})
    command = [program("play-mpich"), "rank 9 mpi-init", "init", *steps, "finalize"]
    subprocess.run(command, env=env, check=True)


def test_help_lists_every_option_and_writes_no_run():
    out = play("help")
    for name in NAMES:
        assert f"KPMPI_{name}, --{name.lower().replace('_', '-')}=" in out.stdout
    assert os.listdir() == [] and out.stderr == ""


def test_the_summary_is_short_and_on_stderr():
    out = play("repeat 100", "for K{}", "done")
    assert out.stdout == "" and 3 <= out.stderr.count("\n") <= 25
    assert "kpreport" in out.stderr.splitlines()[-1]
    assert play("for K", summary="NONE").stderr == ""


@pytest.mark.parametrize("first", ["./app ", ""])
def test_arguments_win_and_may_come_twice(first):
    steps = [f"args {first}--output=a/b --summary=none", "args --run-id=mine --meta=k=v"]
    out = play(*steps, "for K", output="ignored", summary="top")
    assert out.stderr == "" and os.listdir() == ["a"]
    assert files("a/b") == ["mine/merged.kpt", "mine/rank0.kpt"]
    assert report("a/b")["run"]["metadata"] == {"k": "v"}


@pytest.mark.parametrize(
    ("options", "steps", "words"),
    [
        ({"ouptut": "x"}, [], ["KPMPI_OUPTUT", "KPMPI_OUTPUT"]),
        ({"fence": "alwys"}, [], ["KPMPI_FENCE=alwys", "did you mean always", "using auto"]),
        ({"checkpoint": "-3"}, [], ["KPMPI_CHECKPOINT=-3", "using 300"]),
        ({"signals": "maybe"}, [], ["KPMPI_SIGNALS=maybe", "off|on"]),
        ({"meta": "commit"}, [], ["KPMPI_META=commit", "KEY=VALUE"]),
        ({"filter": "("}, [], ["KPMPI_FILTER=(", "recording everything"]),
        ({}, ["args --fiels=all", "args --fiels=all"], ["--fiels", "--files"]),
        ({}, ["meta k v", "args --filter=x"], ["--filter came after recording began"]),
        ({}, ["args --output"], ["--output needs a value"]),
    ],
)
def test_a_bad_option_gets_one_warning(options, steps, words):
    (line,) = play(*steps, "for K", summary="none", **options).stderr.splitlines()
    assert line.startswith("kpmpi: ") and all(word in line for word in words)
    assert list(nodes(report())) == ["K"]


@pytest.mark.parametrize("word", ["1", "ON", "True", "yes", "0", "Off", "FALSE", "no"])
def test_switches(word):
    out = play("for K", log=word, summary="none")
    assert ('begin for "K"' in out.stderr) == (word in ("1", "ON", "True", "yes"))
    assert "not valid" not in out.stderr


def test_a_value_may_follow_its_option_as_a_word_of_its_own():
    out = play("args app --checkpoint 60 --log 0 --run-id mine", "for K", summary="none")
    assert out.stderr == "" and files() == ["mine/merged.kpt", "mine/rank0.kpt"]


@pytest.mark.parametrize(
    ("words", "is_threshold"),
    [
        ("--checkpoint 99", False),
        ("--chekpoint 99", False),
        ("-r 99", False),
        ("--checkpoint=5 99", True),
        ("--checkpoint 5 99", True),
        ("--sites 99", True),
    ],
)
def test_only_a_number_that_belongs_to_no_option_is_the_threshold(words, is_threshold):
    out = play(f"args app {words}", "for first 30", "for second 30", summary="sts")
    assert ("second [for]" not in out.stdout) == is_threshold


def test_arguments_hold_where_recording_starts_before_kokkos_passes_them():
    words = "--output=early --summary none --filter=K"
    out = play("for K", "for other", f"args {words}", env={"KOKKOS_TOOLS_ARGS": words})
    assert out.stderr == "" and list(nodes(report("early"))) == ["K"]


def test_an_option_never_changes_once_recording_has_begun():
    out = play("for K", "args --output=late", summary="none")
    assert "--output came after recording began" in out.stderr and os.listdir() == ["kpmpi-out"]


@pytest.mark.parametrize("value", ["0", "", "off", "FALSE", "no"])
def test_noname_json_is_not_replaced_unasked(value):
    Path("noname.json").write_text("precious")
    play("for K", env={"KOKKOS_PROFILE_EXPORT_JSON": value})
    assert Path("noname.json").read_text() == "precious"


def test_metadata():
    play("meta size 10", "meta size 20", "meta commit theirs", meta="commit=abc,grid=4,4,2,e=")
    assert report()["run"]["metadata"] == {"commit": "abc", "grid": "4,4,2", "e": "", "size": "20"}


def test_files_merged_leaves_only_that():
    play("for K", "call kpmpi_snapshot", files="merged", run_id="r")
    assert files() == ["r/merged.kpt"] and report()["run"]["complete"]


def test_runs_with_one_id_never_replace_each_other():
    env = environment(run_id="../same", summary="none")
    jobs = [subprocess.Popen([program("play"), f"for K{i}"], env=env) for i in range(6)]
    assert [job.wait() for job in jobs] == [0] * 6
    found = [list(nodes(report(folder))) for folder in Path("kpmpi-out").iterdir()]
    assert sorted(found) == [[f"K{i}"] for i in range(6)]


def test_without_an_mpi_library_a_launcher_s_rank_means_nothing():
    play("for K", env={"OMPI_COMM_WORLD_RANK": "3", "OMPI_COMM_WORLD_SIZE": "4"})
    parsed = report()
    assert parsed["run"]["ranks"] == 1 and parsed["ranks"][0]["rank"] == 0


@pytest.mark.parametrize(
    ("rank", "variables", "run_id"),
    [
        (
            "SLURM_PROCID",
            {"SLURM_NTASKS": "2", "SLURM_JOB_ID": "71", "SLURM_STEP_ID": "3"},
            "slurm-71.3",
        ),
        ("FLUX_TASK_RANK", {"FLUX_JOB_SIZE": "2", "FLUX_JOB_ID": "fA1"}, "flux-fA1"),
        ("PMI_RANK", {"PMI_SIZE": "2"}, "np2"),
    ],
)
def test_two_programs_under_one_launcher_id(rank, variables, run_id):
    """The program links MPI and never starts it, so the environment is all that there is."""
    for label in ("first", "second"):
        for number in "10":
            linked_to_mpi({**variables, rank: number}, f"for {label}")
    names = ("merged", "rank0", "rank1")
    assert files() == [f"{run_id}-{i}/{name}.kpt" for i in (1, 2) for name in names]
    parsed = report(f"kpmpi-out/{run_id}-2")
    assert parsed["run"]["ranks_present"] == 2 and list(nodes(parsed)) == ["second"]


def test_a_serial_program_in_a_batch_script_is_a_run_of_its_own():
    linked_to_mpi({"SLURM_JOB_ID": "7", "SLURM_PROCID": "0", "SLURM_NTASKS": "64"}, "for K")
    assert report()["run"]["ranks"] == 1


def test_a_second_job_with_the_same_run_id_does_not_fill_the_first_one_s_gap():
    for job, rank in ("10", "21", "20"):
        slurm = {"SLURM_JOB_ID": job, "SLURM_STEP_ID": "0", "SLURM_NTASKS": "2"}
        linked_to_mpi({**slurm, "SLURM_PROCID": rank, "KPMPI_RUN_ID": "x"}, f"for job{job}")
    profiles = [name for name in files() if name.endswith(".kpt")]
    assert profiles == ["x-2/merged.kpt", "x-2/rank0.kpt", "x-2/rank1.kpt", "x/rank0.kpt"]
