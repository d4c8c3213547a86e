#!/usr/bin/env python3
"""Plots a strong-scaling study: speed-up, the costliest nodes, and time per step.

Usage: plot_study.py RUN... [-o study.png]    with one RUN for each rank count
"""

import argparse

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes

import kpmpi

NODES_SHOWN = 5


def label_ranks(axes: Axes, runs: list[kpmpi.Profile]) -> None:
    counts = [run.run["ranks"] for run in runs]
    axes.set_xticks(counts, [str(count) for count in counts])
    axes.set_xticks([], minor=True)
    axes.set_xlabel("ranks")


def plot_speedup(axes: Axes, runs: list[kpmpi.Profile]) -> None:
    # A job lasts as long as its slowest rank.
    walls = pd.Series({run.run["ranks"]: run.run["wall_s_max"] for run in runs})
    speedup = walls.iloc[0] / walls
    print(pd.DataFrame({"wall_s": walls, "speedup": speedup}).round(3).rename_axis("ranks"))
    axes.loglog(speedup, "o-", label="measured")
    axes.loglog(walls.index, walls.index / walls.index[0], "k:", label="perfect")
    axes.set_yscale("log", base=2)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set(title="Speed-up")
    label_ranks(axes, runs)
    axes.legend()


def plot_nodes(axes: Axes, runs: list[kpmpi.Profile]) -> None:
    times = pd.DataFrame(
        {run.run["ranks"]: run.tree.groupby("path")["self_s"].sum() for run in runs}
    )
    costliest = times.nlargest(NODES_SHOWN, times.columns[-1])
    for path, row in costliest.iterrows():
        axes.loglog(row, "o-", label=str(path)[-40:].replace("$", r"\$"))
    axes.set(title="The costliest nodes", ylabel="self time (s)")
    label_ranks(axes, runs)
    axes.legend()


def plot_steps(axes: Axes, runs: list[kpmpi.Profile]) -> None:
    for run in runs:
        steps = run.steps
        if not steps.empty:
            edges = [*steps["first_step"], steps["steps"].sum() + steps["first_step"].iloc[0]]
            label = "1 rank" if run.run["ranks"] == 1 else f"{run.run['ranks']} ranks"
            axes.stairs(steps["step_s"] * 1000, edges, baseline=None, label=label)
            print(f"{label}: {steps['steps'].sum()} steps of {steps['path'].iloc[0]}")
    axes.set(title="Time per step", xlabel="step", ylabel="ms", ylim=(0, None))
    if axes.patches:
        axes.legend()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("runs", nargs="+", metavar="RUN")
    parser.add_argument("-o", "--output", default="study.png")
    arguments = parser.parse_args()
    try:
        runs = sorted(map(kpmpi.load, arguments.runs), key=lambda run: run.run["ranks"])
    except kpmpi.Error as error:
        parser.error(str(error))
    figure, (left, middle, right) = plt.subplots(1, 3, figsize=(14, 4), layout="constrained")
    plot_speedup(left, runs)
    plot_nodes(middle, runs)
    plot_steps(right, runs)
    figure.savefig(arguments.output)


if __name__ == "__main__":
    main()
