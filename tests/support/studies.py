"""Scaling studies with planted figures."""

from kpt import MS, Rank

MPI_TIMED = 4


def planted(ranks, folder=None, slower=0, prepare=None):
    """A run of a fixed problem. In ms: `split` takes 960 / p, `constant` 60, `growing` 10 p, the
    reduction 4 (p - 1), and the code outside them 16 + slower."""
    folder = folder or f"runs/{ranks}"
    times = {"split": 960 // ranks, "constant": 60, "growing": 10 * ranks}
    inside = sum(times.values()) + 4 * (ranks - 1)
    for number in range(ranks):
        rank = Rank(
            number, size=ranks, wall=(inside + 16 + slower) * MS, run=folder.replace("/", "-")
        )
        rank.run["flags"] = MPI_TIMED
        step = rank.node("step", "region", time=inside * MS, calls=10)
        for label, time in times.items():
            rank.node(label, parent=step, time=time * MS, calls=10)
        if ranks > 1:
            rank.node("MPI_Allreduce", "mpi", step, 4 * (ranks - 1) * MS, calls=10, bytes=80)
        if prepare:
            prepare(rank)
        rank.write(folder)
    return folder
