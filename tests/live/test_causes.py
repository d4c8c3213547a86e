"""The diagnosis of hangs, on stalled ranks with chosen states."""

import random

import pytest
from harness import kpreport
from kpt import Rank, S
from live_jobs import hang_findings

ANY = 2**32 - 1
TEXTS = {"activity", "name", "stack", "kind", "send_stack"}
TABLES = {
    "stalls": "time activity name stack usual flags",
    "stall_operations": "kind communicator peer tag number stack",
    "stall_collectives": "communicator size number name stack",
    "stall_channels": "communicator peer tag sends receives send_stack",
}


def line(number):
    return f"={number}\nmain\napp.cpp"


def stalled(rank, size, name, activity="mpi-call", awaits=(), history=(), channels=(), **own):
    """`history` has the name and line of each collective that it has begun on MPI_COMM_WORLD."""
    profile = Rank(rank, size, wall=200 * S)
    for table, metrics in TABLES.items():
        is_main = table == "stalls"
        profile.describe_table(table, "rank", "" if is_main else "index", 19 if is_main else 2)
        for metric in metrics.split():
            unit = "ns" if metric in ("time", "usual") else "count"
            profile.describe(table, metric, unit, "text" if metric in TEXTS else "max", detail=True)
    node = profile.node(name, "for" if activity == "kernel" else "mpi", time=130 * S)
    profile.stop("checkpoint", node)
    own |= {"activity": activity, "name": name, "stack": line(1)}
    profile.add("stalls", node, rank, 0, time=130 * S, **own)
    for index, operation in enumerate(awaits):
        profile.add("stall_operations", 0, rank, index, stack=line(1), **operation)
    for index, (call, number) in enumerate(history):
        cells = {"size": size, "number": index + 1, "name": call, "stack": line(number)}
        profile.add("stall_collectives", 0, rank, index, **cells)
    for index, channel in enumerate(channels):
        profile.add("stall_channels", 0, rank, index, **channel)
    profile.write("run")


def in_collective(rank, size, history):
    awaits = [{"kind": "collective", "number": len(history)}]
    stalled(rank, size, history[-1][0], awaits=awaits, history=history)


def receive(peer, tag=0):
    return {"kind": "receive", "peer": peer, "tag": tag}


def info():
    return kpreport("info", "run").stdout


def test_a_chain_of_1500_ranks_leads_to_the_one_in_a_kernel():
    stalled(700, 1500, "solve", "kernel")
    for rank in set(range(1500)) - {700}:
        stalled(rank, 1500, "MPI_Recv", awaits=[receive((rank - 1) % 1500)])
    (finding,) = hang_findings("run")
    assert (finding["code"], finding["subject"]) == ("stall", "rank 700")
    assert "Ranks 0-699,701-1499 wait for it." in finding["message"]
    assert "deadlock" not in info()


def test_a_skip_is_traced_back_past_collectives_that_matched_by_name():
    history = [("MPI_Bcast", 10), ("MPI_Allreduce", 20), ("MPI_Allreduce", 30), ("MPI_Barrier", 40)]
    for rank in (0, 2):
        in_collective(rank, 3, history[:3])
    in_collective(1, 3, [history[0], *history[2:]])
    (finding,) = hang_findings("run")
    assert (finding["subject"], finding["site"]["line"]) == ("rank 1", 20)
    assert "This is a deadlock." in finding["message"]


def test_of_two_ranks_that_disagree_neither_is_said_to_have_skipped():
    in_collective(0, 2, [("MPI_Allreduce", 20)])
    in_collective(1, 2, [("MPI_Barrier", 40)])
    assert "The ranks disagree" in info() and "skipped" not in info()


def test_ranks_that_are_all_in_one_collective_or_one_transfer_get_no_blame():
    for rank in (0, 1):
        in_collective(rank, 2, [("MPI_Alltoall", 20)])
    assert hang_findings("run") == [] and "does not show which rank" in info()
    send = {"kind": "send", "peer": 1}
    stalled(0, 2, "MPI_Send", awaits=[send], channels=[{"peer": 1, "sends": 3}])
    stalled(1, 2, "MPI_Recv", awaits=[receive(0)], channels=[{"peer": 0, "receives": 3}])
    assert hang_findings("run") == []


@pytest.mark.parametrize(("needs_any", "subject"), [(0, "rank 0"), (1, "rank 2")])
def test_a_wait_for_any_of_two_messages_is_no_part_of_a_cycle(needs_any, subject):
    stalled(0, 3, "MPI_Wait", awaits=[receive(1), receive(2)], flags=needs_any)
    stalled(1, 3, "MPI_Recv", awaits=[receive(0)])
    stalled(2, 3, "solve", "kernel")
    assert hang_findings("run")[0]["subject"] == subject
    assert ("deadlock" in info()) == (not needs_any)


def test_ranks_that_all_run_one_long_kernel_are_no_finding():
    for rank in (0, 1):
        stalled(rank, 2, "solve\x1b[2J", "kernel")
    assert hang_findings("run") == []
    assert "Ranks 0-1 have spent 130 s" in info() and "\x1b" not in info()


def test_a_kernel_that_is_always_long_is_no_finding_though_a_rank_waits_for_it():
    stalled(0, 2, "factorise", "kernel", usual=140 * S)
    stalled(1, 2, "MPI_Recv", awaits=[receive(0)])
    assert hang_findings("run") == []
    assert "Rank 1 waits for it. Its calls are always long" in info()


def test_any_states_get_an_explanation():
    draw = random.Random(1)
    kinds = ["send", "receive", "receive", "probe", "collective", "collective", "odd"]
    activities = ["mpi-call"] * 6 + ["polling", "kernel", "device", "finalizing", "odd"]

    def some(make):
        return [make() for _ in range(draw.randrange(3))]

    def peer_and_tag():
        return {"peer": draw.choice([0, 1, 2, 9, ANY]), "tag": draw.choice([0, 1, ANY])}

    for _ in range(25):
        for rank in range(3):
            stalled(
                rank,
                3,
                "call",
                draw.choice(activities),
                some(
                    lambda: (
                        {"kind": draw.choice(kinds), "number": draw.randrange(3)} | peer_and_tag()
                    )
                ),
                some(
                    lambda: (draw.choice(["MPI_Barrier"] * 3 + ["MPI_Bcast"]), draw.randrange(1, 3))
                ),
                some(
                    lambda: (
                        {"sends": draw.randrange(3), "receives": draw.randrange(3)} | peer_and_tag()
                    )
                ),
                flags=draw.choice([0, 0, 1, 6, 8]),
            )
        assert info().split("No progress")[1].rstrip().endswith(".")
