"""Adds samples, call sites and gaps with named stacks to the profiles of kpt.py.

rank = sampled_rank(0, size=2)
sample(rank, "main:9 > dump:20 > sprintf", cpu=2 * S)

A frame with a line is the program's own, in app.cpp. One without is a runtime's.
"""

from kpt import MS, Rank, S

MPI_TIMED = 4
HAS_NODE, TAG_IS_TEXT = 1, 4
RANKS_APART, JOINED = 16, 2**32 - 1
WALL = 10 * S


def stack(text):
    frames = []
    for frame in reversed(text.split(" > ")):
        name, _, line = frame.rpartition(":")
        frames.append(f"={line}\n{name}\napp.cpp" if line.isdigit() else f"=0 r\n{frame}\n")
    return "\n".join(frames)


def sampled_rank(rank=0, size=1, period=10 * MS, **cells):
    made = Rank(rank, size, wall=WALL, sample_period=period, **{"host": f"node{rank}", **cells})
    made.run["flags"] = MPI_TIMED
    made.describe_table("samples", "stack", "rank", HAS_NODE)
    made.describe_table("compiled_functions", "stack")
    made.describe_table("call_sites", "stack", flags=HAS_NODE)
    made.describe_table("gaps", "from_stack", "to_stack", HAS_NODE | TAG_IS_TEXT)
    made.describe_table("kernel_frees", "label", flags=HAS_NODE)
    for table, unit, names in [
        ("samples", "ns", "time system core_wait blocked workers"),
        ("samples", "bytes", "read_bytes written_bytes"),
        ("compiled_functions", "ns", "self total"),
        ("call_sites", "count", "calls"),
        ("call_sites", "ns", "time"),
        ("gaps", "ns", "time"),
        ("kernel_frees", "count", "frees"),
        ("nodes", "ns", "mpi_setup"),
    ]:
        for name in names.split():
            made.describe(table, name, unit, detail=True)
    for name in ("sample_period", "core_wait", "cpu"):
        made.describe("ranks", name, "ns", "max")
    made.describe("ranks", "samples", rule="max")
    return made


def sample(rank, frames, node=0, cpu=0, **cells):
    time = cpu + cells.get("blocked", 0) + cells.get("core_wait", 0)
    owner = rank.rank if rank.size <= RANKS_APART else JOINED
    rank.add("samples", node, stack(frames), owner, time=time, **cells)
    rank.summary["samples"] = rank.summary.get("samples", 0) + cpu // (10 * MS)


def call(rank, label, kind, sites, parent=0, calls=10):
    """A node that each stack in `sites` calls `calls` times, for the time given there."""
    first = stack(next(iter(sites)))
    node = rank.node(label, kind, parent, sum(sites.values()), calls * len(sites), site=first)
    for frames, time in sites.items():
        rank.add("call_sites", node, stack(frames), 0, calls=calls, time=time)
    return node


def simulation(rank=0, size=1):
    """No regions: 2 s in a kernel, 1 s in MPI, 6 s in writing a dump, and 1 s asleep."""
    made = sampled_rank(rank, size)
    move = call(made, "move", "for", {"main:5 > run:10 > advance:30": 2 * S})
    sample(made, "main:5 > run:10 > advance:30 > Kokkos::parallel_for > push:70", move, 2 * S)
    sites = {"main:5 > run:11": 700 * MS, "main:5 > run:10 > advance:31": 300 * MS}
    reduce = call(made, "MPI_Allreduce", "mpi", sites)
    for frames, time in sites.items():
        sample(made, f"{frames} > MPI_Allreduce", reduce, time)
    sample(made, "main:5 > run:12 > dump:40 > to_text:50 > sprintf > vfprintf", cpu=5 * S)
    sample(made, "main:5 > run:12 > dump:40 > to_text:51", cpu=400 * MS)
    sample(made, "main:5 > run:12 > dump:41 > pack:60", cpu=600 * MS)
    sample(made, "main:6 > usleep", blocked=S)
    return made
