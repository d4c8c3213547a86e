"""Reads the samples of a JSON report by themselves, without kpreport's own sums."""

import re
from collections import Counter


def marked_lines(source):
    """{name: number} for the lines of a file whose comment says "line: NAME"."""
    return {
        found[1]: number
        for number, line in enumerate(source.read_text().splitlines(), 1)
        if (found := re.search(r"[/*] line: (\w+)", line))
    }


class Samples:
    def __init__(self, report):
        self.report = report
        self.rows = report.get("samples", [])
        self.ranks = report["ranks"]
        self.places = {place["address"]: place["functions"] for place in report.get("frames", [])}

    def frames(self, stack):
        """Innermost first."""
        if stack.startswith("=0 r"):
            return [{"function": stack.split("\n")[1], "code": "runtime"}]
        runs = (run.split("+") for run in stack.removesuffix(" ...").split())
        addresses = (f"{name}+{offset}" for name, offsets in runs for offset in offsets.split(","))
        return [frame for address in addresses for frame in self.places[address]]

    def names(self, stack):
        return [frame["function"] for frame in self.frames(stack)]

    def own_frame(self, stack):
        return next((frame for frame in self.frames(stack) if frame["code"] == "own"), None)

    def function(self, row):
        frame = self.own_frame(row["stack"])
        return frame and frame["function"]

    @staticmethod
    def mean(row, key):
        return row[key]["mean"] if key in row else 0

    def running(self, row):
        off_cpu = self.mean(row, "core_wait_s") + self.mean(row, "blocked_s")
        return self.mean(row, "time_s") - off_cpu

    def by_function(self, figure):
        """The sums of a key, or of a function of the row, by the innermost function of the user."""
        sums = Counter()
        for row in self.rows:
            sums[self.function(row)] += figure(row) if callable(figure) else self.mean(row, figure)
        return sums
