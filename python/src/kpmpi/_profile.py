"""One run, as tables."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from kpmpi._library import MissingDataWarning, Reader


def load(path: str | os.PathLike[str] | None = None) -> Profile:
    """Opens any path that kpreport takes: a run's folder, a .kpt file or a JSON report.

    Of a folder with several runs it opens the newest. With no path it looks in $KPMPI_OUTPUT, or
    else in kpmpi-out. It raises kpmpi.Error if there is no profile to read.
    """
    if path is None:
        path = os.environ.get("KPMPI_OUTPUT") or "kpmpi-out"
    profile = Profile(Path(path).expanduser().absolute())
    if not profile.run["complete"]:
        message = f"{path}: the run is incomplete; its `ranks` and `warnings` say why"
        warnings.warn(message, MissingDataWarning, stacklevel=2)
    return profile


class Profile:
    """A run, as `load` returns it. Each table is read when it is first used.

    A figure that differs over the ranks is their mean, such as `time_s`, and has the further
    columns `time_s_min`, `time_s_max`, `time_s_stddev`, `time_s_min_rank` and `time_s_max_rank`.
    """

    __module__ = "kpmpi"

    def __init__(self, path: Path) -> None:
        self.path = path
        self._reader = Reader(path)

    def __repr__(self) -> str:
        run = self.run
        facts = f"{run['ranks']} ranks, {run['wall_s']:.3g} s, run {run['id']}"
        part = f". {run['part']}" if run["part"] else ""
        return f"<kpmpi.Profile of {run['program']}: {facts}{part}>"

    @property
    def table_names(self) -> list[str]:
        """The names that `table` takes."""
        return self._reader.frame_names()

    def table(self, name: str) -> pd.DataFrame:
        """A fresh copy of any table, including those that the run's modules have added."""
        return self._reader.frame(name)

    def _only_row(self, name: str) -> dict[str, Any]:
        return {str(key): value for key, value in self.table(name).to_dict("records")[0].items()}

    @cached_property
    def run(self) -> dict[str, Any]:
        """What the run was: `id`, `program`, `ranks`, `wall_s`, `complete` and more.

        For a report on a part of a run, `part` says which. It is otherwise empty.
        """
        facts = self._only_row("run")
        return {**facts, "complete": bool(facts["complete"])}

    @cached_property
    def metadata(self) -> dict[str, str]:
        """The keys and values of KPMPI_META and of Kokkos."""
        pairs = self.table("metadata")[["key", "value"]].fillna("")
        return {key: value for key, value in pairs.itertuples(index=False)}

    @cached_property
    def efficiency(self) -> dict[str, Any]:
        """`parallel`, `load_balance`, `serialisation`, `transfer` and the GPUs' factors, 0 to 1.

        If `is_bound` is true, serialisation is an upper bound and transfer a lower one.
        """
        factors = self._only_row("efficiency")
        return {**factors, "is_bound": bool(factors["is_bound"])}

    @cached_property
    def tree(self) -> pd.DataFrame:
        """A row for each node, over all ranks. Parents come first, and a row's index is its id."""
        return self.table("tree")

    @cached_property
    def nodes(self) -> pd.DataFrame:
        """A row for each node on each rank that entered it: `nodes_of` all ranks."""
        return self.nodes_of(None)

    def nodes_of(self, ranks: Iterable[int] | None) -> pd.DataFrame:
        """The rows of `nodes` for some ranks, without reading the others' files.

        Only rank files hold these. From other input there is one row for each node, with the mean
        over the ranks and no `rank`.
        """
        table = self._reader.nodes_by_rank(None if ranks is None else list(ranks))
        ids = table["node"].to_numpy()
        for place, name in enumerate(("path", "label", "kind"), 2):
            table.insert(place, name, pd.Series(pd.Categorical(self.tree[name]).take(ids)))
        return table

    @cached_property
    def kernels(self) -> pd.DataFrame:
        """A row for each label, summed over all the places where it was called."""
        return self.table("kernels")

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """A row for each rank, with its host, state, times and memory."""
        return self.table("ranks")

    @cached_property
    def memory(self) -> pd.DataFrame:
        """A row for each memory space, with its peak."""
        return self.table("memory")

    @cached_property
    def warnings(self) -> pd.DataFrame:
        """What went wrong while the run was recorded or read."""
        return self.table("warnings")

    @cached_property
    def steps(self) -> pd.DataFrame:
        """The main loop in bins: `first_step`, `steps`, `start_s`, and the mean time `step_s`."""
        return self.table("steps").astype({"steady": bool})

    @cached_property
    def functions(self) -> pd.DataFrame:
        """The sampled functions, costliest first, with estimates of `self_s` and `total_s`."""
        return self.table("functions")

    @cached_property
    def waits(self) -> pd.DataFrame:
        """Each MPI call's mean `time_s`, and its parts.

        These are `wait_s`, `no_core_wait_s`, `transfer_s` and `unsplit_s`. The last could be
        either waiting or transfer, so the others are lower bounds where it is not 0.
        `wait_error_s` is how much of the time the sample may have split wrongly.
        """
        return self.table("waits")

    @cached_property
    def causes(self) -> pd.DataFrame:
        """What the ranks waited for, costliest first: `path`, `function`, `rank` and `wait_s`.

        Where `is_bound` is true, `wait_s` is a lower bound.
        """
        return self.table("causes").astype({"is_bound": bool})

    @cached_property
    def peers(self) -> pd.DataFrame:
        """The `messages`, `bytes` and `time_s` of each pair of ranks, `from` and `to`."""
        return self.table("peers")

    def to_hatchet(self, ranks: Iterable[int] | None = None) -> Any:
        """The nodes of some or all ranks as a hatchet.GraphFrame. It needs llnl-hatchet."""
        from kpmpi._hatchet import make_graph_frame

        return make_graph_frame(self.tree, self.nodes_of(ranks), self.run)
