"""Messages and bytes by pair of ranks and by size, against what the program says it has sent."""

from collections import Counter

from harness import environment, kpreport, mpirun, nodes, program, report, run
from mpi_jobs import both, the_run


def send(mpi, *arguments):
    done = run([*mpirun(mpi, 3), program(f"waits-traffic-{mpi}"), *arguments], env=environment())
    lines = [line.split()[1:] for line in done.stdout.splitlines() if line.startswith("message")]
    return [tuple(map(int, line)) for line in lines]


def totals(messages, key):
    counts, sizes = Counter(), Counter()
    for source, target, size, count in messages:
        counts[key(source, target, size)] += count
        sizes[key(source, target, size)] += size * count
    return {group: (counts[group], sizes[group]) for group in counts}


def check(messages, parsed):
    pairs = {(row["from"], row["to"]): (row["messages"], row["bytes"]) for row in parsed["peers"]}
    assert pairs == totals(messages, lambda source, target, _: (source, target))
    sizes = {row["bits"]: (row["messages"], row.get("bytes", 0)) for row in parsed["message_sizes"]}
    assert sizes == totals(messages, lambda _, __, size: size.bit_length())


@both
def test_every_way_of_sending_and_receiving(mpi):
    messages = send(mpi)
    parsed = report()
    check(messages, parsed)
    assert report(the_run() / "merged.kpt")["peers"] == parsed["peers"]
    in_mpi = {rank["rank"]: rank["mpi_s"] for rank in parsed["ranks"]}
    for rank, time in in_mpi.items():
        assert 0 < sum(row["time_s"] for row in parsed["peers"] if row["to"] == rank) <= time
    assert not [node for node in parsed["nodes"] if node["path"][-1].endswith("_init")]
    assert nodes(parsed)["MPI_Startall"]["bytes"]["mean"] == 3 * (4096 + 100)
    assert "Messages between pairs of ranks" in kpreport("waits").stdout


@both
def test_threads_that_call_mpi_at_once(mpi):
    check(send(mpi, "threads"), report())
