#!/usr/bin/env python3
"""Checks that each folder includes only the layers below it, and that nothing includes in a circle.

Usage: ci/layers.py   in the project's top folder. It prints each violation, and exits with 1 if
there is one.
"""

import graphlib
import re
import sys
from collections import defaultdict
from pathlib import Path, PurePosixPath

# From the bottom up. The library and kpreport both stand on SHARED, and not on each other.
SHARED = ["include", "formats/base", "formats/model", "formats/kpt", "analysis"]
LIBRARY = [
    "libkpmpi/base",
    "libkpmpi/rebind",
    "libkpmpi/core",
    "libkpmpi/record",
    "libkpmpi/save",
    "libkpmpi/run",
    "libkpmpi/modules",
    "libkpmpi/hooks",
]
KPREPORT = [
    "kpreport/base",
    "kpreport/read",
    "kpreport/load",
    "kpreport/query",
    "kpreport/render",
    "kpreport/library",
    "kpreport/commands",
    "kpreport/main.c",
]
STACKS = [SHARED + LIBRARY, SHARED + KPREPORT]

Graph = dict[str, set[str]]


def read_includes() -> Graph:
    """The project's headers that each source file includes."""
    includes: Graph = {}
    for tree in ("formats", "analysis", "libkpmpi", "kpreport"):
        for source in sorted(Path(tree).rglob("*.[ch]")):
            names = re.findall(r'^#include "(.+/.+)"', source.read_text(), re.MULTILINE)
            includes[str(source)] = set(names)
    return includes


def layer_of(path: str) -> str | None:
    layers = SHARED + LIBRARY + KPREPORT
    return next((layer for layer in layers if PurePosixPath(path).is_relative_to(layer)), None)


def find_upward_includes(includes: Graph) -> list[str]:
    problems = []
    for source, headers in includes.items():
        layer = layer_of(source)
        if layer is None:
            problems.append(f"{source} is in none of the layers of ci/layers.py")
            continue
        stack = next(stack for stack in STACKS if layer in stack)
        allowed = stack[: stack.index(layer) + 1]
        problems += [
            f"{source} includes {header}, which is not below {layer}"
            for header in sorted(headers)
            if layer_of(header) not in allowed
        ]
    return problems


def file_graph(includes: Graph) -> Graph:
    """A source and the header of the same name count as one file."""
    graph: Graph = defaultdict(set)
    for source, headers in includes.items():
        graph[source[:-2]] |= {header[:-2] for header in headers} - {source[:-2]}
    return graph


def folder_graph(includes: Graph) -> Graph:
    """Which folder uses which of the folders beside it, with all that lies beneath them."""
    graph: Graph = defaultdict(set)
    for source, headers in includes.items():
        for header in headers:
            ours, theirs = PurePosixPath(source).parts[:-1], PurePosixPath(header).parts[:-1]
            for depth in range(1, min(len(ours), len(theirs)) + 1):
                if ours[:depth] != theirs[:depth]:
                    graph["/".join(ours[:depth])].add("/".join(theirs[:depth]))
                    break
    return graph


def find_circles(graph: Graph) -> list[str]:
    """Takes one edge out of the graph for each circle that it finds."""
    problems = []
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            problems.append("these include each other in a circle: " + " -> ".join(circle))
            graph[circle[0]].remove(circle[1])
        else:
            return problems


def main() -> int:
    includes = read_includes()
    problems = find_upward_includes(includes)
    problems += find_circles(file_graph(includes)) + find_circles(folder_graph(includes))
    for problem in problems:
        print(problem)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
