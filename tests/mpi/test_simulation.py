"""The real roll call, tree schedule and merge, on more ranks than can be started here."""

import json
import random

import pytest
from harness import program, run

TIMEOUT = 30


def roll_call(ranks, seed, *programs):
    out = run([program("mpi-simulate-roll-call"), ranks, seed, *programs]).stdout
    return [json.loads(line) for line in out.splitlines()]


def tree(*arguments):
    return json.loads(run([program("mpi-simulate-tree"), *arguments]).stdout)


def test_a_rank_asks_no_more_of_the_launcher_in_a_larger_job():
    for ranks in (17, 300, 3000):
        (result,) = roll_call(ranks, 1, "none")
        assert (result["go"], result["names_left"]) == (ranks, 0)
        assert result["most_publishes"] <= 4
        assert result["most_requests"] <= 60


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("rank", [0, 1, 39])
def test_only_an_announced_rank_is_waited_for(seed, rank):
    for late in roll_call(40, seed, f"late={rank}", f"saving={rank}"):
        assert late["go"] == 40
        assert late["longest_wait_s"] > 9 * TIMEOUT
    (absent,) = roll_call(40, seed, f"absent={rank}")
    assert (absent["go"], absent["speakers"], absent["missing"]) == (0, 1, rank)
    assert TIMEOUT <= absent["longest_wait_s"] < TIMEOUT + 2
    for result in roll_call(40, seed, f"silent={rank}", f"stuck={rank}"):
        assert result["go"] == 0
        assert result["longest_wait_s"] < TIMEOUT + 2


@pytest.mark.parametrize("seed", [1, 2])
def test_a_later_program_is_not_misled_by_an_earlier_one(seed):
    programs = {
        "none": 20,
        "absent=0": 0,
        "late=3": 20,
        "absent=7": 0,
        "crash=1": 20,
        "absent=0,late=1": 0,
    }
    results = roll_call(20, seed, *programs)
    assert [result["go"] for result in results] == list(programs.values())


def test_a_slow_launcher_is_not_taken_for_a_missing_rank():
    for seed in range(8):
        (result,) = roll_call(1000, seed, "slow=250")
        assert result["go"] == 1000
        assert result["longest_wait_s"] > TIMEOUT


def test_ranks_never_disagree():
    choose = random.Random(5)
    outcomes = set()
    for seed in range(12):
        ranks = choose.randint(2, 40)
        programs = [
            f"flaky={choose.choice([0, 1, 3, 20])},"
            f"{choose.choice(['none', 'none', 'absent', 'late', 'saving', 'silent', 'stuck'])}"
            f"={choose.randrange(ranks)}"
            for _ in range(4)
        ]
        for result in roll_call(ranks, seed, *programs):
            assert result["go"] in (0, ranks), (seed, programs)
            outcomes.add(result["go"] == 0)
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    ("ranks", "rounds"), [(2, 1), (5, 4), (8, 7), (9, 8), (1024, 14), (1025, 15)]
)
def test_the_tree_takes_log_p_rounds(ranks, rounds):
    """Seven within a group of eight, and one for each doubling beyond."""
    result = tree(ranks, 5, "equal")
    assert (result["most_senders"], result["merged_nodes"]) == (rounds, 5)
    assert result["rounds"] == rounds


def test_every_rank_is_merged_once_whatever_the_size():
    for ranks in range(2, 70):
        assert tree(ranks, 2, "distinct")["merged_nodes"] == 2 * ranks


def test_labels_that_differ_on_every_rank_stay_within_the_limit():
    result = tree(4, 70_000, "distinct")
    assert result["merged_nodes"] == 250_001
    assert result["largest_message_bytes"] > 1 << 20


@pytest.mark.parametrize("rank", [0, 8, 9, 16])
def test_a_rank_without_memory_still_takes_part(rank):
    assert tree(26, 3, "distinct", rank)["failures"] > 0
