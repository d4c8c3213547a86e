"""Writes rank files whose waiting is worked out already, with a chosen time left unsplit."""

from kpt import MS, Rank


def write_run(folder, unsplit_ms, size=2, error_ms=0, work_ms=(600, 400), in_turn=False):
    """Ranks of 1 s. Rank 0 works for 600 ms and the others for 400 ms, and the rest is in MPI.

    The mean rank waits 100 ms for the kernel "work". On an ideal network the run would take 750 ms,
    or up to `unsplit_ms` more. `work_ms` is that kernel's time on rank 0 and on the others.
    With `in_turn`, the others had not begun it when they waited.
    """
    for number in range(size):
        rank = Rank(number, size=size, wall=1000 * MS, run=f"{folder}-1")
        rank.run["flags"] = 4
        rank.describe_table("mpi_times")
        rank.describe_table("wait_causes", tag="rank", flags=1)
        for name in ("elapsed", "useful"):
            rank.describe("mpi_times", name, "ns", "total", detail=True)
        for name in ("ideal", "unsplit"):
            rank.describe("mpi_times", name, "ns", "max", detail=True)
        for name in ("total_wait", "total_wait_error", "total_unsplit"):
            rank.describe("mpi_times", name, "ns", "sum", detail=True)
        for name in ("wait", "unsplit"):
            rank.describe("nodes", name, "ns", "total", detail=True)
        for name in ("wait", "in_turn"):
            rank.describe("wait_causes", name, "ns", "sum", detail=True)
        useful, unsplit = (400 if number else 600) * MS, unsplit_ms * MS
        work = rank.node("work", time=work_ms[number > 0] * MS)
        rank.node("MPI_Win_fence", "mpi", time=1000 * MS - useful, wait=100 * MS, unsplit=unsplit)
        times = {"elapsed": 1000 * MS, "useful": useful, "ideal": 750 * MS, "unsplit": unsplit}
        totals = {"total_wait": 100 * MS, "total_wait_error": error_ms * MS}
        rank.add("mpi_times", 0, 0, 0, **times, **totals, total_unsplit=unsplit)
        rank.add("wait_causes", work, 0, 0, wait=100 * MS, in_turn=100 * MS * in_turn)
        rank.write(folder)
    return folder
