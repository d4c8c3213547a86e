"""Writes rank files with a series, from a list of calls whose times are chosen. It shares no code
with the library, and no figure depends on the speed of the machine.

loop = Loop()
for step in range(100):
    with loop.region("step"):
        loop.call("forces", 2 * MS)
loop.write("run")
"""

from collections import defaultdict
from contextlib import contextmanager

from kpt import Rank, S

START = 1_700_000_000 * S + 1_234_567
PERIOD = 2**54
COLUMNS = [
    ("calls", "count", "total"),
    ("time", "ns", "total"),
    ("longest", "ns", "max"),
    ("periods", "ns", "sum"),
    ("children", "ns", "total"),
    ("first_call", "ns", "min"),
    ("mpi", "ns", "total"),
    ("rss_bytes", "bytes", "peak"),
    ("views_bytes", "bytes", "peak"),
]


class Loop:
    first_scale = 23  # the finest that a file may have, so that short runs have many bins

    def __init__(self, rank=0, size=1, run="loop-1", started=START, **cells):
        self.identity = {"rank": rank, "size": size, "run": run, "started": started, **cells}
        self.started = self.now = started
        self.path = ()
        self.calls = defaultdict(list)  # by path, which is a tuple of (label, kind)
        self.memory = [(started, 0, 0)]
        self.without_series = set()

    def call(self, label, time, kind="for"):
        self.calls[(*self.path, (label, kind))].append((self.now, self.now + int(time)))
        self.now += int(time)

    def wait(self, time):
        """Time outside all calls."""
        self.now += int(time)

    def hold(self, views=0, rss=0):
        """The bytes in use from now on."""
        self.memory.append((self.now, views, rss))

    @contextmanager
    def region(self, label):
        self.path = (*self.path, (label, "region"))
        spans, start = self.calls[self.path], self.now
        yield
        spans.append((start, self.now))
        self.path = self.path[:-1]

    def time_between(self, label, start, end):
        """The nanoseconds of calls with that label between two times, in seconds from START."""
        low, high = START + round(start * S), START + round(end * S)
        spans = (span for path, each in self.calls.items() if path[-1][0] == label for span in each)
        return sum(max(min(b, high) - max(a, low), 0) for a, b in spans)

    def _bins(self, spans, scale):
        bins = defaultdict(lambda: defaultdict(int))
        previous = spans[0][0]
        bins[previous >> scale]["first_call"] = previous % 2**scale or 1
        for start, end in spans:
            bins[start >> scale]["calls"] += 1
            bins[start >> scale]["periods"] += start - previous
            previous = start
            for number in range(start >> scale, (end >> scale) + 1):
                inside = min(end, (number + 1) << scale) - max(start, number << scale)
                bins[number]["time"] += inside
            bins[end >> scale]["longest"] = max(bins[end >> scale]["longest"], end - start)
        return bins

    def _series(self):
        scale = self.first_scale
        while (self.now >> scale) - (self.started >> scale) >= 128:
            scale += 1
        calls = {(): [(self.started, self.now)], **self.calls}
        series = {path: self._bins(spans, scale) for path, spans in calls.items()}
        for path in self.calls:
            for number, cells in series[path].items():
                series[path[:-1]][number]["children"] += cells["time"]
                series[()][number]["mpi"] += cells["time"] * (path[-1][1] == "mpi")
        for number, cells in series[()].items():
            held = [each for each in self.memory if each[0] < (number + 1) << scale]
            cells.update(longest=0, views_bytes=held[-1][1], rss_bytes=held[-1][2])
        return scale, series

    def rank(self):
        """The profile, as a kpt.Rank whose `numbers` are its nodes by path."""
        made = Rank(wall=self.now - self.started, **self.identity)
        made.run.update(flags=4)
        made.numbers = {(): 0}
        for path, spans in self.calls.items():
            durations = [end - start for start, end in spans]
            made.numbers[path] = made.node(*path[-1], made.numbers[path[:-1]], durations=durations)
        made.describe_table("series", "bin", "scale", flags=3)
        for name, unit, rule in COLUMNS:
            made.describe("series", name, unit, rule, detail=True)
        scale, series = self._series()
        for path, bins in series.items():
            if not path or path[-1][0] not in self.without_series:
                for number, cells in sorted(bins.items()):
                    key = (made.numbers[path], number % (PERIOD >> scale), scale)
                    made.add("series", *key, **{k: v for k, v in cells.items() if v})
        return made

    def write(self, folder):
        return self.rank().write(folder)
