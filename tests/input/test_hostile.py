"""Files that are made to exhaust the reader are refused, in bounded memory and processor time."""

import gzip
import resource
import zlib
from pathlib import Path

import pytest
from harness import SANITIZED, kpreport, nodes, program, report, run
from kpt import MS, Rank, chunk, varints, zigzag

MIB = 1 << 20
REPORT = b'{"format":"kpmpi-report","version":1,"run":{"ranks":1},"nodes":[%s]}'


def with_payloads(*extra, version=1, size=None):
    """A rank file with more chunks before its commit."""
    *start, commit = Rank().payloads()
    chunks = [chunk(*each, 1, 1, 0, n) for n, each in enumerate(start)]
    for kind, payload in extra:
        chunks.append(chunk(kind, payload, 1, 1, 0, len(chunks), version, size))
    return b"".join(chunks) + chunk(*commit, 1, 1, 0, len(chunks))


def node_rows(*parents):
    steps = [b - a for a, b in zip((0, *parents), parents, strict=False)]
    rows = b"".join(varints(zigzag(step), 0, 1, 0) for step in steps)
    return b"ROWS", varints(len(parents), 1, 0) + rows


def with_head(*counts):
    payloads = Rank().payloads()
    return Rank().encode([(b"HEAD", varints(0, 0, *counts)), *payloads[1:]])


def repeated(kind, payload, times):
    """The chunk is compressed once, since that is most of this test's time."""
    compress, stored = zlib.compress, zlib.compress(payload)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(zlib, "compress", lambda data: stored if data is payload else compress(data))
        return with_payloads(*[(kind, payload)] * times)


CASES = {
    "chunk past the limit": (lambda: with_payloads((b"ROWS", b"0"), size=2**32 - 1), "16 MiB"),
    "longer than declared": (lambda: with_payloads((b"ROWS", bytes(MIB)), size=9), "9 bytes"),
    "many chunks": (lambda: repeated(b"ROWS", varints(0, 99) + bytes(MIB), 999), "128 MiB"),
    "many strings": (lambda: repeated(b"STRS", varints(MIB) + bytes(MIB), 9), "limit of 4194304"),
    "absurd rows": (lambda: with_payloads((b"ROWS", varints(2**40, 1, 0))), "more rows than"),
    "absurd strings": (lambda: with_payloads((b"STRS", varints(2**40))), "strings do not fit"),
    "absurd ranks": (lambda: with_head(2**40, 1, 0, 0), "counts of ranks are impossible"),
    "absent ranks": (lambda: with_head(2**24, 1, 2**24 - 1, 1), "corrupt"),
    "own parent": (lambda: with_payloads(node_rows(1)), "cycle"),
    "cycle": (lambda: with_payloads(node_rows(2, 1)), "cycle"),
    "endless depth": (lambda: with_payloads(node_rows(*range(2000))), "impossible value"),
    "newer version": (lambda: with_payloads(node_rows(0), version=2), "newer format version 2"),
    "gzip bomb": (lambda: gzip.compress(b" " * MIB) * 999, "64 MiB and 100 times"),
    "JSON of endless width": (lambda: REPORT % (b"[" + b"0," * 2 * MIB + b"0]"), "1500000 values"),
    "JSON of endless depth": (lambda: REPORT % (b"[" * 99999 + b"]" * 99999), "not valid JSON"),
}


def within_bounds():
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_DATA, (256 * MIB, 256 * MIB))
        resource.setrlimit(resource.RLIMIT_CPU, (2, 2))


@pytest.mark.parametrize("case", CASES)
def test_refused(case):
    make, cause = CASES[case]
    Path("bad").write_bytes(make())
    message = kpreport("json", "bad", status=2, preexec_fn=within_bounds).stderr
    assert message.startswith("kpreport: bad: ") and cause in message


def test_text_past_the_limit():
    with open("huge.json", "wb") as file:
        file.write(b'{"format":')
        file.truncate(600 * MIB)
    assert "limit of 512 MiB" in kpreport("json", "huge.json", status=2).stderr


def test_what_a_later_release_adds_is_skipped():
    rank = Rank()
    rank.node("axpy", time=MS)
    new_table = (b"ROWS", varints(1, 99, 0, 0, 0, 0, 0))
    new_column = (b"ROWS", varints(1, 1, 2, 99, 3, 1, 1, 0, zigzag(1), 2, 3, 7, 8, 9, 4 * MS))
    *start, commit = rank.payloads()
    Path("new.kpt").write_bytes(
        rank.encode([*start, (b"NEW!", b"?"), new_table, new_column, commit])
    )
    assert nodes(report("new.kpt"))["axpy"]["time_s"]["max"] == 0.005


def test_a_label_that_would_demangle_to_terabytes_stays_as_it_is():
    ids = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    label = "1AI1B" + "".join(f"S_IS{each}_S{each}_E" for each in ids) + "E"
    rank = Rank()
    rank.node(label, time=MS)
    assert label in kpreport("json", rank.write("run"), preexec_fn=within_bounds).stdout


@pytest.mark.skipif(SANITIZED, reason="the sanitizers do not run under a limit on memory")
def test_running_out_of_memory_is_an_error_that_says_so():
    run([program("make_run"), "big", 2, 100_000])

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (24 * MIB, 24 * MIB))

    assert "out of memory" in kpreport("json", "big", status=2, preexec_fn=limit).stderr
    # The library returns NULL instead, for which this program has its own status 2.
    reader = [program("print_through_library"), "big", 0, "ranks"]
    assert run(reader).stdout.startswith("2")
    assert run(reader, status=2, preexec_fn=limit).stderr == ""


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16-be", "utf-32"])
def test_a_report_in_another_encoding_is_refused(encoding):
    rank = Rank()
    rank.node("größe", time=MS)
    Path("report.json").write_bytes(kpreport("json", rank.write("run")).stdout.encode(encoding))
    assert "as UTF-8" in kpreport("json", "report.json", status=2).stderr
