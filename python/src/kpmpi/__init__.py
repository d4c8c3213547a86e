"""Reads the profiles of kpmpi, a profiler for Kokkos + MPI programs, into pandas.

    run = kpmpi.load("kpmpi-out")
    run.nodes.pivot(index="node", columns="rank", values="time_s")

Times are in seconds and sizes in bytes. What the input does not hold is NaN.
"""

from kpmpi._library import Error, MissingDataWarning
from kpmpi._profile import Profile, load

__all__ = ["Error", "MissingDataWarning", "Profile", "load"]
