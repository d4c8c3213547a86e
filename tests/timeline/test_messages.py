"""Messages and collectives, as arrows in the chrome export and as OTF2's MPI events."""

import random
from collections import Counter

import pytest
from harness import MPIS, environment, mpirun, program
from harness import run as run_command
from kpt import Rank
from otf2_traces import Otf2Trace
from traces import (
    BEGIN,
    CANCELLED,
    COLLECTIVE,
    END,
    NO_PEER,
    POSTED,
    RECEIVED,
    SEND,
    SEND_DONE,
    Timeline,
    Trace,
    action,
)


def timelines(size=2):
    return [Timeline(Rank(rank, size=size, wall=10_000)) for rank in range(size)]


def finish(*ranks):
    for timeline in ranks:
        timeline.finish(10_000).write()


def in_both_exports(*arguments):
    """[(sender, receiver, size, the start of the sending call, the end of the receiving one)]"""
    arrows = [
        (arrow.sender.rank, arrow.receiver.rank, arrow.size, arrow.sender.start, arrow.receiver.end)
        for arrow in Trace("run", *arguments).arrows()
    ]
    messages = Otf2Trace("run", *arguments).messages
    assert arrows == [(m.sender, m.receiver, m.size, m.sent, m.received + 1) for m in messages]
    return arrows


def test_receives_are_paired_in_the_order_of_their_posting():
    sender, receiver = timelines()
    send, wait_for_sends = sender.node("MPI_Isend", "mpi"), sender.node("MPI_Waitall", "mpi")
    # Requests that complete at once share a handle.
    sender.call(send, 100, 110, action(SEND, 1, 7, 8, request=5))
    sender.call(send, 200, 210, action(SEND, 1, 7, 16, request=5))
    sender.call(wait_for_sends, 300, 310, *[action(SEND_DONE, request=5)] * 2)
    post, wait = receiver.node("MPI_Irecv", "mpi"), receiver.node("MPI_Wait", "mpi")
    for request in (1, 2, 3, 4):
        receiver.call(post, 10 * request, 10 * request + 5, action(POSTED, request=request))
    receiver.call(wait, 50, 60, action(CANCELLED, request=2))
    receiver.call(wait, 400, 410, action(RECEIVED, 0, 7, 16, request=4))
    receiver.call(wait, 500, 510, action(RECEIVED, 0, 7, 8, request=3))
    finish(sender, receiver)
    assert in_both_exports() == [(0, 1, 8, 100, 510), (0, 1, 16, 200, 410)]
    assert Otf2Trace("run").open_requests == 0


def test_tags_communicators_and_messages_to_oneself_are_kept_apart():
    sender, receiver = timelines()
    send, receive = sender.node("MPI_Send", "mpi"), receiver.node("MPI_Recv", "mpi")
    channels = [(1, 0), (2, 0), (1, 2**62)]
    for n, (tag, communicator) in enumerate(channels, 1):
        sender.call(send, 100 * n, 100 * n + 10, action(SEND, 1, tag, n, 0, communicator))
    for n, (tag, communicator) in reversed(list(enumerate(channels, 1))):
        start = 1000 - 100 * n
        receiver.call(receive, start, start + 10, action(RECEIVED, 0, tag, n, 0, communicator))
    both = sender.node("MPI_Sendrecv", "mpi")
    sender.call(both, 2000, 2010, action(SEND, 0, 1, 4), action(RECEIVED, 0, 1, 4))
    finish(sender, receiver)
    expected = [(0, 1, n, 100 * n, 1010 - 100 * n) for n in (1, 2, 3)]
    assert in_both_exports() == [*expected, (0, 0, 4, 2000, 2010)]


@pytest.fixture
def chain():
    """In step n of 4, from 1000 n on, rank 0 sends n bytes to rank 1 and that to rank 2. All then
    reduce. Rank 0's even steps are in a region, and rank 2's timeline ends after step 3."""
    ranks = timelines(3)
    for rank, timeline in enumerate(ranks):
        even = timeline.node("even", "region")
        send, receive, reduce = (
            timeline.node(f"MPI_{name}", "mpi") for name in ("Send", "Recv", "Allreduce")
        )
        send_in_even = timeline.node("MPI_Send", "mpi", parent=even)
        for n in range(1, 4 if rank == 2 else 5):
            start = 1000 * n + 200 * rank
            if rank > 0:
                timeline.call(receive, start - 50, start - 10, action(RECEIVED, rank - 1, 0, n))
            if rank == 0 and n % 2 == 0:
                timeline.records([(BEGIN, even, start - 5)])
                timeline.call(send_in_even, start, start + 10, action(SEND, 1, 0, n))
                timeline.records([(END, even, start + 15)])
            elif rank < 2:
                timeline.call(send, start, start + 10, action(SEND, rank + 1, 0, n))
            timeline.call(reduce, start + 20, 1000 * n + 900, action(COLLECTIVE, NO_PEER, size=8))
    ranks[2].round(3950).write()
    finish(*ranks[:2])


@pytest.mark.parametrize(
    "options, from_0, from_1, collectives",
    [
        ("", [1, 2, 3, 4], [1, 2, 3], 3),
        ("--from 2100ns --to 3300ns", [3], [2], 0),
        ("--from 1950ns --to 3950ns", [2, 3], [2, 3], 2),
        ("--ranks 1,2", [], [1, 2, 3], 3),
        ("--ranks 0,1", [1, 2, 3, 4], [], 4),
        ("--ignore even", [1, 3], [1, 2, 3], 3),
    ],
)
def test_what_lacks_one_end_loses_all(chain, options, from_0, from_1, collectives):
    expected = [(0, 1, n, 1000 * n, 1000 * n + 190) for n in from_0]
    expected += [(1, 2, n, 1000 * n + 200, 1000 * n + 390) for n in from_1]
    assert sorted(in_both_exports(*options.split())) == expected
    trace = Otf2Trace("run", *options.split())
    for rank in {span.rank for span in trace.spans}:
        assert trace.collectives[rank] == [("ALLREDUCE", None, 8, 8)] * collectives


@pytest.mark.parametrize("seed", range(3))
def test_actions_that_make_no_sense_still_give_sound_traces(seed):
    draw = random.Random(seed)
    ranks = timelines(3)
    for timeline in ranks:
        calls = [timeline.node(f"MPI_{name}", "mpi") for name in ("Bcast", "Isend", "Other")]
        for start in range(10, 4000, 20):
            actions = [
                action(draw.randrange(7), draw.choice([0, 1, 2, 9, NO_PEER]), 0, 8, request, which)
                for request, which in [(draw.randrange(3), draw.randrange(2)) for _ in range(2)]
            ]
            timeline.call(draw.choice(calls), start, start + 10, *actions)
    finish(*ranks)
    window = ["--from", "500ns", "--to", "3500ns"]
    assert len(Trace("run", *window).arrows()) == len(Otf2Trace("run", *window).messages) > 10


@pytest.mark.parametrize("mpi", MPIS)
def test_a_real_ring(mpi):
    command = [*mpirun(mpi, 3), program(f"timeline_messages-{mpi}"), 5]
    run_command(command, env=environment(timeline=1, output="run"))
    sent = [(1, 8), (2, 16), (2, 24), (4, 32)]
    expected = {(rank, (rank + 1) % 3, *message): 5 for rank in range(3) for message in sent}

    arrows = Trace("run").arrows()
    assert Counter((a.sender.rank, a.receiver.rank, a.tag, a.size) for a in arrows) == expected
    assert {(arrow.size, arrow.sender.path, arrow.receiver.path) for arrow in arrows} == {
        (8, "ring/MPI_Sendrecv", "ring/MPI_Sendrecv"),
        (16, "ring/MPI_Isend", "ring/MPI_Wait"),
        (24, "ring/MPI_Isend", "ring/MPI_Wait"),
        (32, "ring/MPI_Send", "ring/MPI_Wait"),
    }

    trace = Otf2Trace("run")
    assert Counter(message[:4] for message in trace.messages) == expected
    assert trace.open_requests == 0
    for rank in range(3):
        broadcast = ("BCAST", 2, 16, 0) if rank == 2 else ("BCAST", 2, 0, 16)
        step = [broadcast, ("BARRIER", None, 0, 0), ("ALLREDUCE", None, 8, 8)]
        assert trace.collectives[rank] == step * 5
