"""Makes a Hatchet GraphFrame from a profile's tables."""

from __future__ import annotations

from typing import Any

import pandas as pd

try:
    from hatchet import GraphFrame
    from hatchet.frame import Frame
    from hatchet.graph import Graph
    from hatchet.node import Node
except ImportError as cause:
    raise ImportError("to_hatchet needs Hatchet: pip install llnl-hatchet") from cause

# The same names as in `kpreport export --format hatchet`.
COLUMNS = {
    "self_s": "time",
    "time_s": "time (inc)",
    "gpu_self_s": "gpu_time",
    "gpu_s": "gpu_time (inc)",
    "calls": "count",
    "bytes": "bytes",
    "allocs": "allocs",
    "alloc_bytes": "alloc_bytes",
}


def make_nodes(tree: pd.DataFrame) -> list[Any]:
    """Hatchet's node for each row of the tree."""
    nodes: list[Any] = []
    for label, kind, parent_id in tree[["label", "kind", "parent"]].itertuples(index=False):
        parent = None if pd.isna(parent_id) else nodes[int(parent_id)]
        nodes.append(Node(Frame({"name": label, "type": kind}), parent))
        if parent is not None:
            parent.add_child(nodes[-1])
    return nodes


def make_graph_frame(tree: pd.DataFrame, rows: pd.DataFrame, run: dict[str, Any]) -> Any:
    nodes = make_nodes(tree)
    graph = Graph([node for node in nodes if not node.parents])
    graph.enumerate_traverse()

    # Hatchet wants every node on every rank, and the ranks numbered from 0 without gaps.
    by_rank = bool(rows["rank"].notna().all())
    numbers, world_ranks = pd.factorize(rows["rank"].fillna(0), sort=True)
    table = rows[[name for name in COLUMNS if name in rows]].rename(columns=COLUMNS)
    table.index = pd.MultiIndex.from_arrays([rows["node"].to_numpy(), numbers])
    every = pd.MultiIndex.from_product([range(len(nodes)), range(len(world_ranks))])
    table = table.reindex(every, fill_value=0)
    metrics = list(table.columns)

    ids = every.get_level_values(0).to_numpy()
    table["name"] = tree["label"].to_numpy()[ids]
    table["kind"] = tree["kind"].to_numpy()[ids]
    table["node"] = [nodes[node] for node in ids]
    index = ["node"]
    if by_rank:
        table["rank"] = every.get_level_values(1)
        index.append("rank")
    return GraphFrame(
        graph,
        table.set_index(index).sort_index(),
        exc_metrics=[name for name in metrics if "(inc)" not in name],
        inc_metrics=[name for name in metrics if "(inc)" in name],
        metadata={**run, "world_ranks": world_ranks.tolist() if by_rank else None},
    )
