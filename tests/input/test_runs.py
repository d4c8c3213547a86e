"""Which files make up a run, which of them are read, and `kpreport merge`."""

import gzip
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import KPREPORT, kpreport, nodes, program, report, run, warnings
from kpt import MS, Rank, S, chunk


def text(*arguments):
    result = kpreport("json", *arguments)
    assert result.stderr == ""
    return result.stdout


def test_every_form_of_a_run_gives_the_same_bytes(files):
    expected = text("run")
    kpreport("merge", "run", "-o", "merged.kpt")
    Path("all.kpt").write_bytes(b"".join(path.read_bytes() for path in reversed(files)))
    Path("twice").write_bytes(Path("all.kpt").read_bytes() * 2 + Path("merged.kpt").read_bytes())
    Path("all.kpt.gz").write_bytes(gzip.compress(Path("all.kpt").read_bytes()))
    for form in (files, ["merged.kpt"], ["all.kpt"], ["twice"], ["all.kpt.gz"], ["run", *files]):
        assert text(*form) == expected, form
    assert text("run", "merged.kpt", "all.kpt") == expected
    with open("all.kpt") as piped:
        assert kpreport("json", "-", stdin=piped).stdout == expected


def test_a_run_spread_over_node_local_folders_is_one(make_ranks, files):
    for rank in make_ranks():
        rank.write(f"nodes/{rank.host}/kpmpi-out/test-1")
    assert text("nodes") == text("run")


def test_the_default_path_and_the_newest_run(make_ranks):
    assert "kpmpi-out" in kpreport("json", status=2).stderr
    for name, started in (("b-1", 5), ("a-1", 9), ("c-1", 7)):
        for rank in make_ranks(run=name, started=started * S):
            rank.write(f"kpmpi-out/{name}")
    result = kpreport("json")
    assert '"id": "a-1"' in result.stdout
    assert "newest of 3 runs, kpmpi-out/a-1" in result.stderr


def test_runs_that_share_an_id_stay_apart(make_ranks, files):
    for name in "abc":
        shutil.copytree("run", f"copies/{name}")
        kpreport("merge", "run", "-o", f"copies/{name}/merged.kpt")
    assert "newest of 3 runs" in kpreport("json", "copies").stderr
    os.mkdir("kept")
    for day in (1, 2):
        for rank in make_ranks(started=day * S):
            rank.write(f"day{day}")
        kpreport("merge", f"day{day}", "-o", f"kept/{3 - day}.kpt")
    assert "newest of 2 runs, kept/1.kpt" in kpreport("json", "kept").stderr


def test_rank_files_win_only_when_all_are_there(make_ranks, files):
    for rank in make_ranks():
        rank.node("only in the merged file", time=MS)
        rank.write("earlier")
    kpreport("merge", "earlier", "-o", "run/merged.kpt")
    assert "only in the merged file" not in text("run")
    files[1].unlink()
    assert "only in the merged file" in text("run")
    assert report("run")["run"]["complete"]
    assert report("run", "--ranks", "2-3")["run"]["ranks_present"] == 2


@pytest.mark.parametrize("damaged", ["rank1.kpt", "merged.kpt"])
def test_a_damaged_file_is_made_up_for_by_the_other_form(files, damaged):
    expected = report("run")
    kpreport("merge", "run", "-o", "run/merged.kpt")
    os.truncate(f"run/{damaged}", os.path.getsize(f"run/{damaged}") - 9)
    parsed = report("run")
    assert parsed["nodes"] == expected["nodes"] and parsed["run"] == expected["run"]
    assert f"{damaged}: truncated" in warnings(parsed)["bad-file"]


def test_a_missing_rank_is_left_out_with_a_warning(files):
    files[0].unlink()
    Path("run/.rank0.kpt.tmp").write_text("half written")
    result = kpreport("json", "run")
    assert result.stderr == (
        "kpreport: warning: run: rank 0 is missing: the figures cover 3 of 4 ranks\n"
    )
    parsed = report("run")
    assert [parsed["run"][key] for key in ("ranks", "ranks_present", "complete")] == [4, 3, False]
    assert nodes(parsed)["solve/axpy"]["time_s"]["mean"] == pytest.approx(0.5 / 3)
    assert nodes(parsed)["a -> b (Host->Host)"]["time_s"]["min_rank"] == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"some text", "not a .kpt file"), (b"\x89KPT\r\n\x1a\nHE", "truncated")],
)
def test_one_bad_file_is_a_warning_and_alone_an_error(files, content, cause):
    files[1].write_bytes(content)
    for form in (["run"], files):
        parsed = report(*form)
        assert parsed["run"]["ranks_present"] == 3
        assert "rank1.kpt" in warnings(parsed)["bad-file"]
        assert cause in warnings(parsed)["bad-file"]
    message = kpreport("json", files[1], status=2).stderr
    assert "run/rank1.kpt" in message and cause in message


def test_the_intact_start_of_a_profile_is_shown_only_by_itself(files):
    os.truncate(files[3], files[3].stat().st_size - 100)
    parsed = report("run")
    assert parsed["run"]["ranks_present"] == 3
    assert parsed["memory"][0]["peak_bytes"]["min"] == 8000
    for form in ([files[3]], ["run", "--ranks", "3"]):
        parsed = report(*form)
        assert nodes(parsed)["solve/axpy"]["time_s"]["mean"] == 0.3
        assert [rank["reason"] for rank in parsed["run"]["unfinished"]] == ["damaged"]


def test_paths_without_a_profile_are_errors(files):
    os.mkdir("empty")
    assert "empty: no profile" in kpreport("json", "empty", status=2).stderr
    assert "absent: No such file" in kpreport("json", "run", "absent", status=2).stderr


def test_two_different_profiles_of_a_rank_are_refused(make_ranks, files):
    other = make_ranks()[2]
    other.node("more", time=MS)
    Path("all.kpt").write_bytes(files[2].read_bytes() + other.encode())
    Path("run/again.kpt").write_bytes(other.encode())
    for form in (["run"], ["all.kpt"], [files[2], other.write("elsewhere")]):
        assert "two different profiles of rank 2" in kpreport("json", *form, status=2).stderr


def test_the_last_committed_snapshot_counts_among_other_chunks():
    early, late, cut = (Rank(run=name, wall=n * S) for n, name in enumerate(["a", "b", "b"], 1))
    payloads = [*early.payloads(), (b"XTRA", b"?"), *late.payloads(), *cut.payloads()[:-1]]
    framed = [chunk(*each, n // 4, 7, 0, n) for n, each in enumerate(payloads)]
    Path("rank0.kpt").write_bytes(b"".join(framed))
    parsed = report("rank0.kpt")
    assert (parsed["run"]["id"], parsed["run"]["wall_s"]["max"]) == ("b", 2)
    assert "truncated" in warnings(parsed)["bad-file"]


def test_a_profile_among_many_megabytes_of_other_chunks():
    rank = Rank(wall=3 * S)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("zlib.compress", bytes)
        other = chunk(b"XTRA", bytes(1 << 20), 1, 2, 0, 0)
    Path("big.kpt").write_bytes(other * 65 + other[:-100] + rank.encode())
    parsed = report("big.kpt")
    assert parsed["run"]["wall_s"]["max"] == 3
    assert f"wrong checksum in the chunk at byte {65 * len(other)}" in warnings(parsed)["bad-file"]
    os.remove("big.kpt")


def test_ranks_option(files):
    parsed = report("run", "--ranks", "0,2-3")
    assert [rank["rank"] for rank in parsed["ranks"]] == [0, 2, 3]
    assert parsed["run"]["complete"]
    for bad, cause in (("4", "no rank 4"), ("2-1", "0,4-7"), ("1,", "0,4-7"), ("-1", "0,4-7")):
        assert cause in kpreport("json", "run", f"--ranks={bad}", status=2).stderr
    kpreport("merge", "run", "-o", "merged.kpt")
    kpreport("json", "run", "-o", "report.json")
    for path in ("merged.kpt", "report.json"):
        assert "needs the run's rank files" in kpreport("json", path, "--ranks=0", status=2).stderr


def test_merged_files_of_parts_merge_again(files):
    kpreport("merge", files[1], files[3], "-o", "odd.kpt")
    kpreport("merge", "run", "--ranks", "0,2", "-o", "even.kpt")
    assert "ranks 0,2 are missing" in warnings(report("odd.kpt"))["missing-ranks"]
    kpreport("merge", "odd.kpt", "even.kpt", "-o", "both.kpt")
    Path("cat.kpt").write_bytes(Path("odd.kpt").read_bytes() + Path("even.kpt").read_bytes())
    for form in (["both.kpt"], ["cat.kpt"], ["odd.kpt", *files[:3]]):
        assert text(*form) == text("run"), form
    kpreport("merge", "run", "--ranks", "0-1", "-o", "low.kpt")
    parsed = report("low.kpt", "odd.kpt")
    assert parsed["run"]["ranks_present"] == 2
    assert "odd.kpt: left out" in warnings(parsed)["bad-file"]


def test_a_failed_merge_leaves_the_output_alone(files):
    kpreport("json", "run", "-o", "report.json")
    Path("out.kpt").write_text("kept")
    assert "needs .kpt" in kpreport("merge", "report.json", "-o", "out.kpt", status=2).stderr
    assert Path("out.kpt").read_text() == "kept"
    assert "cannot write" in kpreport("merge", "run", "-o", "/dev/full", status=2).stderr


def test_the_result_does_not_depend_on_the_number_of_cores():
    run([program("make_run"), "many", 300, 30])
    kpreport("merge", "many", "-o", "all.kpt")
    one_core = {min(os.sched_getaffinity(0))}
    kpreport("merge", "many", "-o", "one.kpt", preexec_fn=lambda: os.sched_setaffinity(0, one_core))
    assert Path("one.kpt").read_bytes() == Path("all.kpt").read_bytes()
    assert report("all.kpt")["run"]["ranks_present"] == 300


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a/b/c", 2, 10], "a/b/c: No such file"),
        (["new", "4k", 10], "4k: RANKS must be"),
        (["new", 2, 300_000], "from 1 to 250000"),
        (["run", 2, 10], "run: the folder is not empty"),
    ],
)
def test_the_generator_says_what_is_wrong(files, arguments, cause):
    assert cause in run([program("make_run"), *arguments], status=2).stderr


def test_a_slow_read_shows_a_bar_on_a_terminal(files):
    os.mkfifo("slow.kpt")
    ours, theirs = os.openpty()
    one_core = {min(os.sched_getaffinity(0))}
    with subprocess.Popen(
        [KPREPORT, "json", "slow.kpt", *files[1:], "-o", "out.json"],
        stderr=theirs,
        env={**os.environ, "TERM": "xterm"},
        preexec_fn=lambda: os.sched_setaffinity(0, one_core),
    ) as process:
        with open("slow.kpt", "wb") as pipe:
            run(["sleep", "1.05"])
            pipe.write(files[0].read_bytes())
    os.write(theirs, b"END")
    shown = ""
    while not shown.endswith("END"):
        shown += os.read(ours, 4096).decode()
    assert process.returncode == 0
    assert "[######                  ] 25%" in shown and shown.endswith("\r\x1b[KEND")
