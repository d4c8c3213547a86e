"""The efficiency tree and the communication matrix, in a browser."""

from harness import kpreport
from kpt import MS, Rank
from unsplit import write_run

NO_ROOM = 2**32 - 1


def ring(size, ranks=None):
    """Ranks that take 1 s, or 900 ms on an ideal network, and work for 400 ms; rank 0 for 800 ms.
    Each gets 10 messages from the one before, of 1 KiB times its own rank plus one."""
    for number in range(size) if ranks is None else ranks:
        rank = Rank(number, size=size, wall=1000 * MS)
        rank.run["flags"] = 4
        rank.describe_table("peers", "from", "to", flags=2)
        rank.describe_table("message_sizes", tag="bits")
        rank.describe_table("mpi_times")
        for table in ("peers", "message_sizes"):
            rank.describe(table, "messages", "count", "sum", detail=True)
            rank.describe(table, "bytes", "bytes", "sum", detail=True)
        rank.describe("peers", "time", "ns", "sum", detail=True)
        for name, rule in (("elapsed", "total"), ("useful", "total"), ("ideal", "max")):
            rank.describe("mpi_times", name, "ns", rule, detail=True)
        useful = (800 if number == 0 else 400) * MS
        rank.node("work", time=useful)
        rank.add("mpi_times", 0, 0, 0, elapsed=1000 * MS, useful=useful, ideal=900 * MS)
        received = {"messages": 10, "bytes": 10240 * (number + 1)}
        rank.add("peers", 0, (number - 1) % size, number, time=5 * MS, **received)
        rank.add("message_sizes", 0, 0, (1024 * (number + 1)).bit_length(), **received)
        if number == 130:
            rank.add("peers", 0, NO_ROOM, number, messages=1, bytes=1024)
        rank.write("run")
    return "run"


def test_the_tree_shows_the_product_and_its_factors(show, page):
    kpreport("json", ring(4), "-o", "report.json")
    for source in ("run", "report.json"):
        show("html", source)
        assert page.texts("#efficiency .factor .bar") == [
            "parallel efficiency50.0%",
            "load balance62.5%",
            "serialisation88.9%",
            "transfer90.0%",
        ]
    assert page.texts("#efficiency .low .name") == ["parallel efficiency", "load balance"]


def test_the_matrix_has_senders_in_its_rows(show, page):
    show("html", ring(4))
    cell = "[e.y.baseVal.value / 104, e.x.baseVal.value / 104, e.getAttribute('fill-opacity')]"
    by_shade = sorted(page.each(".matrix .cell", cell), key=lambda found: found[2])
    assert [found[:2] for found in by_shade] == [[3, 0], [0, 1], [1, 2], [2, 3]]
    page.hover(page.find(".matrix .cell[x='208']"))
    expected = "From rank 1 to rank 2: 10 messages, 30.0 KiB, 5.00 ms receiving"
    assert page.text(".matrix-readout") == expected
    page.focus(".matrix")
    page.press("LEFT")
    assert page.text(".matrix-readout") == "From rank 1 to rank 1: no messages listed"
    page.click("#messages button", "Messages")
    assert set(page.each(".matrix .cell", "e.getAttribute('fill-opacity')")) == {"1.000"}
    assert page.column("Pairs of ranks", "To") == ["3", "2", "1", "0"]
    assert page.column("Sizes of messages", "Share") == ["25.0%", "50.0%", "25.0%"]


def test_many_ranks_are_summed_in_blocks_that_open(show, page):
    show("html", ring(1000, range(128, 144)))
    assert "The matrix lacks 1.00 KiB" in page.text("#messages .stack:first-child")
    page.focus(".matrix")
    page.press("DOWN", *["DOWN", "RIGHT"] * 8)
    assert page.text(".matrix-readout").startswith("From ranks 128-143 to ranks 128-143: 150 mess")
    page.press("ENTER")
    assert len(page.texts(".matrix .cell")) == 16
    page.press("ESCAPE")
    assert len(page.texts(".matrix .cell")) == 2


def test_an_older_run_has_the_factors_that_it_can_give(show, page, solver_run):
    show("html", solver_run)
    assert page.texts("#efficiency .factor strong") == ["84.0%", "84.8%", "-", "-"]
    assert page.texts("#messages") == []


def test_a_cause_has_its_kind_and_a_bound_is_marked(show, page):
    show("html", write_run("exact", 0))
    assert page.column("Causes of waiting", "Kind") == ["for"]
    assert page.column("Causes of waiting", "Waiting") == ["100 ms"]
    assert "or more" not in page.text("#findings")
    show("html", write_run("bound", 200))
    assert page.column("Causes of waiting", "Waiting") == ["≥ 100 ms"]
    assert page.texts("#efficiency .factor strong")[2:] == ["at most 80.0%", "at least 75.0%"]
    assert "10.0% of wall, or more" in page.text("#findings")
