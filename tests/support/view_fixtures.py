"""Runs with chosen figures for the tests of the text views, and a reader for their tables."""

import re

from harness import kpreport
from kpt import MS, TIMINGS, US, Rank, S

VIEWS = ["top-down", "bottom-up", "kernels", "memory", "imbalance", "ranks", "info"]
MIB = 1 << 20
MPI_TIMED, MPI_NOT_TIMED, GPU_TIMED = 4, 8, 16
FUNCTOR = (
    "KokkosBlas::Impl::Axpby_Functor<double, Kokkos::View<double const*, Kokkos::LayoutLeft, "
    "Kokkos::Device<Kokkos::Serial, Kokkos::HostSpace> >, "
    "Kokkos::View<double*, Kokkos::LayoutLeft>>"
)


def solver_rank(number):
    """One second. spmv takes 100 ms, but 300 ms on rank 3, for which the others wait."""
    slow = number == 3
    rank = Rank(
        number,
        size=4,
        wall=S,
        host=f"node{number // 2}",
        cores=f"{number % 2 * 4}-{number % 2 * 4 + 3}",
        rss_peak=(300 if slow else 200) * MIB,
        memory_limit=1024 * MIB,
        tool_bytes=MIB,
    )
    rank.run["flags"] = MPI_TIMED
    setup = rank.node("setup", "region", time=200 * MS)
    rank.node(FUNCTOR, "for", setup, 50 * MS, calls=2)
    rank.node("dot", "reduce", setup, (40 - 10 * number) * MS)
    rank.node("host -> x (Host->Host)", "copy", setup, 20 * MS, bytes=64 * MIB)
    solve = rank.node("solve", "region", time=750 * MS)
    step = rank.node("step", "region", solve, 700 * MS, calls=100)
    rank.node("spmv", "for", step, (300 if slow else 100) * MS, calls=100)
    rank.node("dot", "reduce", step, (50 + 10 * number) * MS, calls=200)
    rank.node("MPI_Allreduce", "mpi", step, (10 if slow else 240 - 10 * number) * MS, calls=200)
    rank.node("tiny", "for", step, 100 * US, calls=100)
    rank.node("converged", "mark", solve)
    rank.section("warm-up", 250 * MS)
    rank.alloc("matrix", node=setup, size=96 * MIB, at_peak=96 * MIB, reached=96 * MIB)
    scratch = (32 if slow else 16) * MIB
    rank.alloc(
        "scratch",
        node=step,
        count=100,
        size=100 * scratch,
        at_peak=scratch,
        reached=96 * MIB + scratch,
    )
    rank.alloc("log", node=solve, size=1024, reached=96 * MIB + 1024, live=1024)
    rank.meta("commit", "abc123")
    return rank


def gpu_rank(number):
    """`push` takes 5 us to launch and 50 ms to run, or 70 ms on rank 1."""
    device = (50 + 20 * number) * MS
    rank = Rank(
        number,
        size=2,
        wall=100 * MS,
        cores=str(number),
        gpu_name="NVIDIA H100",
        gpu_id=f"GPU-{number}a2b3c4d-0000",
        gpu_busy=device + 10 * MS,
        gpu_copy_bytes=100 * MIB,
        gpu_copy_time=4 * MS,
        gpu_memory_peak=900 * MIB,
    )
    rank.run.update(flags=MPI_TIMED | GPU_TIMED, timing=TIMINGS.index("device"))
    step = rank.node("step", "region", time=95 * MS)
    rank.node("push", "for", step, 5 * US, gpu=device, launches=1)
    rank.node("norm", "reduce", step, 8 * MS, gpu=2 * MS, launches=1)
    rank.node("h -> d (Host->Cuda)", "copy", step, 5 * MS, gpu=4 * MS, bytes=100 * MIB)
    rank.node("gemm", "device", step, 0, gpu=4 * MS, launches=1)
    rank.node("Kokkos::fence", "fence", step, device + MS)
    rank.node("MPI_Wait", "mpi", step, (21 - 20 * number) * MS)
    rank.alloc("d", "Cuda", step, size=512 * MIB, at_peak=512 * MIB, reached=512 * MIB)
    rank.alloc("h", "Host", size=10 * MIB, at_peak=10 * MIB, reached=10 * MIB)
    return rank


def write(ranks, folder="run"):
    for rank in ranks:
        rank.write(folder)
    return folder


def solver():
    return write(solver_rank(number) for number in range(4))


def gpu():
    return write(gpu_rank(number) for number in range(2))


def merged(folder):
    kpreport("merge", folder, "-o", "merged.kpt")
    return "merged.kpt"


def view(*arguments, columns="", **options):
    """What the command prints, with an age that does not change from day to day."""
    text = kpreport(*arguments, env={"COLUMNS": str(columns)}, **options).stdout
    return without_age(text)


def without_age(text):
    return re.sub(r"\d{4} days", "NNNN days", text)


def table(text, title=None):
    """The rows of the table under `title`, or of the first, as {column: cell}. A label keeps its
    indentation. Cells are found by the column titles that they are aligned with."""
    lines = text.splitlines()
    start = next(
        i for i, line in enumerate(lines) if (line.startswith(title) if title else not line)
    )
    titles = list(re.finditer(r"\S+(?: \S+)*", lines[start + 1]))
    rows = []
    for line in lines[start + 2 :]:
        if not line or line.endswith("."):
            break
        cells = list(re.finditer(r"\S+(?: \S+)*", line))
        row = {
            title[0]: cell[0]
            for title in titles[:-1]
            for cell in cells
            if cell.start() == title.start() or cell.end() == title.end()
        }
        last = titles[-1]
        if last[0].startswith("name"):
            row[last[0]] = line[last.start() :]
        elif cells[-1].end() == last.end() or cells[-1].start() == last.start():
            row[last[0]] = cells[-1][0]
        rows.append(row)
    return rows


def by(rows, column):
    return {row[column]: row for row in rows}


def seconds(cell):
    number, _, unit = cell.partition(" ")
    return float(number) * {"": 0, "ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1}[unit]
