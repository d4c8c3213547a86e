"""A short seeded run of each fuzzer. For a long one, set KP_FUZZ_SECONDS."""

import gzip
import json
import os
import struct
import zlib
from pathlib import Path

import pytest
from harness import ROOT, SANITIZED, kpreport, program, run
from kpt import MARKER, MS, Rank, S
from traces import ALLOCATE, FREE, MARK, Timeline

DATA = ROOT / "tests/input/version-1"


pytestmark = pytest.mark.skipif(SANITIZED, reason="the fuzzers bring their own sanitizers")


def stored(data):
    """The file with its chunks inflated, so that a mutation changes one field."""
    out = b""
    while data:
        header, size = data[:56], struct.unpack_from("<I", data, 40)[0]
        assert header.startswith(MARKER)
        payload, data = data[56 : 56 + size], data[56 + size :]
        out += header[:14] + b"\0\0" + header[16:]
        out += zlib.decompress(payload) if header[14] else payload
    return out


def fuzz(name, seeds, runs):
    Path("corpus").mkdir()
    for number, seed in enumerate(seeds):
        Path(f"corpus/{number}").write_bytes(seed if isinstance(seed, bytes) else seed.encode())
    seconds = int(os.environ.get("KP_FUZZ_SECONDS", 0))
    length = [f"-max_total_time={seconds}"] if seconds else ["-seed=1", f"-runs={runs}"]
    limits = ["-malloc_limit_mb=256", "-timeout=30", "-print_funcs=0", "-reload=0"]
    result = run([program(name), "corpus", *length, *limits], timeout=seconds + 300)
    assert len(list(Path("corpus").iterdir())) > len(seeds), result.stderr


def test_kpt():
    rank = Rank()
    rank.node("N4Mesh4PackE", time=MS)
    timeline = Timeline(rank)
    node, group = timeline.node("axpy"), timeline.group("x")
    timeline.span(node, 10, 20)
    timeline.records(
        [(ALLOCATE, group, 30, 64, 4096), (MARK, node, 40), (FREE, group, 50, 64, 4096)]
    )
    timeline.device((node, 0, 1, 12, 18))
    first, second, merged = ((DATA / f"{n}.kpt").read_bytes() for n in ("rank0", "rank1", "merged"))
    files = [first, first + second, merged, timeline.finish(S).write().read_bytes()]
    files += [path.read_bytes() for path in sorted(DATA.glob("described/*.kpt"))]
    fuzz("fuzz_kpt", [first, *map(stored, files)], runs=3000)


def test_documents():
    rank = Rank()
    rank.stop("SIGSEGV", rank.node("axpy", time=MS, site="=1\nf\nf.cpp"))
    small = kpreport("json", rank.write("run")).stdout
    entry = {"kernel-name": "a", "call-count": 1, "total-time": 1, "kernel-type": "PARALLEL-FOR"}
    timer = {"total-app-time": 2, "region-perf-info": [entry], "kernel-perf-info": [entry]}
    seeds = [
        (DATA / "report.json").read_bytes(),
        *(path.read_bytes() for path in DATA.glob("described/*.json")),
        small,
        small.encode("utf-16"),
        gzip.compress(small.encode(), mtime=0),
        kpreport("export", "--format", "sts", DATA / "merged.kpt").stdout,
        kpreport("export", "--format", "sts-json", DATA / "merged.kpt").stdout,
        json.dumps({"kokkos-kernel-data": timer}),
        struct.pack("<dII4sQddI", 2, 36, 4, b"axpy", 2, 1, 0.5, 0),
        *(path.read_bytes() for path in sorted(ROOT.glob("tests/input/kokkos-tools/*/*"))),
    ]
    fuzz("fuzz_documents", seeds, runs=6000)
