"""Writes .kpt rank files with chosen figures, sharing no code with the product.

rank = Rank(0, size=4, wall=2 * S)
solve = rank.node("solve", "region", time=1 * S)
rank.node("axpy", "for", parent=solve, time=300 * MS, calls=10)
rank.alloc("x", "Host", node=solve, size=8000, at_peak=8000, reached=8000)
rank.write("run")
"""

import struct
import zlib
from pathlib import Path

US, MS, S = 10**3, 10**6, 10**9
MARKER = b"\x89KPT\r\n\x1a\n"
KINDS = "root region for reduce scan single copy fence mpi mark device".split()
TIMINGS = "unknown host device fenced launch-only sampled".split()
STATES = (
    "complete checkpoint exit SIGSEGV SIGBUS SIGFPE SIGILL SIGABRT SIGTERM SIGINT SIGXCPU damaged "
    "SIGHUP SIGQUIT SIGUSR1 SIGUSR2 SIGALRM SIGPIPE SIGTRAP SIGSYS SIGXFSZ SIGVTALRM SIGPROF SIGIO "
    "SIGPWR SIGSTKFLT SIGRT finalized-early"
).split()
UNITS = "count ns ps bytes".split()
RULES = "total peak sum max min text".split()
SCOPES = "own subtree call".split()
# Each table's metrics, by id; "-" is a derived one.
TABLES = {
    "run": "flags timing program command filter tool_version mpi_library call_cost call_inside "
    "alloc_cost",
    "nodes": "calls time min max squares site bytes flags gpu launches - - - - - tool_other",
    "ranks": "state started pid cores host_cores threads rss_peak rss memory_limit tool_bytes "
    "- - - - - - - gpu_name gpu_id host_gpus gpu_busy gpu_copy_bytes gpu_copy_time "
    "gpu_memory_peak gpu_migrations gpu_migrated_bytes gpu_dropped",
    "allocs": "count size reached at_peak at_peak_count site live live_count",
    "sections": "calls time",
    "warnings": "count",
    "meta": "value",
    "modules": "build_id",
    "labels": "- - - - - -",
    "spaces": "",
    "node_spaces": "",
    "alloc_labels": "",
}


def varints(*values):
    out = bytearray()
    for value in values:
        while value >= 0x80:
            out.append(value & 0x7F | 0x80)
            value >>= 7
        out.append(value)
    return bytes(out)


def texts(*values):
    raw = [value if isinstance(value, bytes) else value.encode() for value in values]
    return b"".join(varints(len(value)) + value for value in raw)


def zigzag(value):
    return value * 2 if value >= 0 else -value * 2 - 1


def run_key(run_id):
    key = 0xCBF29CE484222325
    for byte in run_id.encode():
        key = (key ^ byte) * 0x100000001B3 % 2**64
    return key


def chunk(kind, payload, run, writer, rank, sequence, version=1, size=None):
    stored = zlib.compress(payload)
    size = len(payload) if size is None else size
    fields = (kind, version, 1, run, writer, rank, sequence, len(stored), size)
    header = MARKER + struct.pack("<4sHHQQIIII", *fields)
    return header + struct.pack("<II", zlib.crc32(header), zlib.crc32(header + stored)) + stored


class Rank:
    """One rank's profile. Further keywords are metrics of its row in the table of ranks."""

    def __init__(self, rank=0, size=1, wall=S, run="test-1", host="node0", **cells):
        self.rank, self.size, self.run_id, self.host = rank, size, run, host
        self.started = cells.pop("started", 1_700_000_000 * S)
        self.writer = (run_key(run) + rank + wall) % 2**64
        self.strings = {b"": 0}
        self.rows = {table: [] for table in TABLES}
        self.columns = {table: names.split() for table, names in TABLES.items()}
        self.described_tables, self.described_metrics = [], []
        self.run = {"timing": TIMINGS.index("host"), "program": "app", "command": "./app"}
        self.summary = {"started": self.started, "rss_peak": 64 << 20, **cells}
        self.stopped_in = 0
        self.node("", "root", time=wall)

    def text(self, text):
        raw = text if isinstance(text, bytes) else text.encode()
        return self.strings.setdefault(raw, len(self.strings))

    def describe_table(self, name, label="", tag="", flags=0):
        """Flags: 1 has a node, 2 the label is a number, 4 the tag is a text, 16 outlives nodes."""
        self.rows[name], self.columns[name] = [], []
        number = varints(len(self.rows) - 1)
        self.described_tables.append(number + texts(name, label, tag) + varints(flags))

    def describe(self, table, name, unit="count", rule="total", scope="own", **more):
        """A further metric. It may have `detail=True`, and a `source=(table, name)`."""
        source_table, source = more.get("source", ("run", ""))
        flags = 32 * bool(source) + 64 * more.get("detail", False)
        number = list(self.rows).index
        self.described_metrics.append(
            varints(number(table), len(self.columns[table]))
            + texts(name)
            + varints(UNITS.index(unit), RULES.index(rule), SCOPES.index(scope), flags)
            + varints(number(source_table))
            + texts(source)
        )
        self.columns[table].append(name)

    def add(self, table, node, label, tag, /, **cells):
        label = label if isinstance(label, int) else self.text(label)
        tag = tag if isinstance(tag, int) else self.text(tag)
        self.rows[table].append((node, label, tag, cells))
        return len(self.rows[table]) - 1

    def node(self, label, kind="for", parent=0, time=0, calls=1, durations=None, **cells):
        """Calls are as even as whole nanoseconds allow, unless `durations` lists them."""
        if durations:
            time, calls = sum(durations), len(durations)
            spread = (min(durations), max(durations), sum(d * d for d in durations))
        else:
            each, longer = divmod(time, max(calls, 1))
            spread = (each, each + (longer > 0), calls * each**2 + longer * (2 * each + 1))
        cells = {**dict(zip(("min", "max", "squares"), spread, strict=True)), **cells}
        return self.add("nodes", parent, label, KINDS.index(kind), calls=calls, time=time, **cells)

    def alloc(self, label, space="Host", node=0, count=1, **cells):
        for name in ("at_peak", "live"):
            cells.setdefault(f"{name}_count", int(cells.get(name, 0) > 0))
        return self.add("allocs", node, label, space, count=count, **cells)

    def section(self, label, time, calls=1):
        self.add("sections", 0, label, 0, calls=calls, time=time)

    def warning(self, code, message, node=0, count=1):
        self.add("warnings", node, message, code, count=count)

    def meta(self, key, value):
        self.add("meta", 0, key, 0, value=value)

    def stop(self, state, node=0):
        self.summary["state"], self.stopped_in = STATES.index(state), node

    def _rows(self, table, rows):
        names = self.columns[table]
        out = bytearray(varints(len(rows), list(self.rows).index(table), len(names)))
        out += b"".join(varints(metric, 1) for metric in range(len(names)))
        last_node = last_label = 0
        for node, label, tag, cells in rows:
            values = {
                names.index(name): value if isinstance(value, int) else self.text(value)
                for name, value in cells.items()
            }
            mask = sum(1 << metric for metric in values)
            out += varints(zigzag(node - last_node), zigzag(label - last_label), tag, mask)
            out += varints(*(values[metric] for metric in sorted(values)))
            last_node, last_label = node, label
        return bytes(out)

    def payloads(self):
        """[(chunk type, payload)], for tests that change them before they are framed."""
        own = (self.stopped_in, self.text(self.host), self.rank, self.summary)
        tables = {**self.rows, "run": [(0, 0, 0, self.run)], "ranks": [own]}
        rows = [(b"ROWS", self._rows(table, rows)) for table, rows in tables.items() if rows]
        run = self.run_id.encode()
        head = varints(len(run)) + run + varints(self.started, self.size, 1, self.rank, 0)
        strings = varints(len(self.strings) - 1) + texts(*list(self.strings)[1:])
        described = [
            varints(len(items)) + b"".join(items)
            for items in (self.described_tables, self.described_metrics)
        ]
        schema = [(b"DESC", b"".join(described))] if self.described_metrics else []
        return [(b"HEAD", head), (b"STRS", strings), *schema, *rows, (b"DONE", varints(0))]

    def encode(self, payloads=None):
        return b"".join(
            chunk(kind, payload, run_key(self.run_id), self.writer, self.rank, sequence)
            for sequence, (kind, payload) in enumerate(payloads or self.payloads())
        )

    def write(self, folder):
        path = Path(folder) / f"rank{self.rank}.kpt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.encode())
        return path
