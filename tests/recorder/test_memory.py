"""Memory figures, against sizes that are known and against a plain simulation."""

import random
from collections import Counter

import pytest
from harness import nodes, play, report, warnings


def space(parsed, name):
    return next(entry for entry in parsed["memory"] if entry["space"] == name)


def at_peak(entry):
    return {("/".join(a["path"]), a["label"]): (a["bytes"], a["count"]) for a in entry["at_peak"]}


def test_peak_what_was_live_and_what_was_never_freed():
    long_name = "S" * 64
    play(
        *("alloc Host A 16 8000", "push solve", "push inner", "alloc Host T 32 1000"),
        *("alloc Host T 48 3000", "free Host T 32 1000", "free Host T 48 3000", "pop"),
        *("alloc Host late 32 500", f"alloc {long_name} D 16 70", "pop", "push after"),
        *("free Host A 16 8000", "alloc Host B 64 100", "free Host B 64 100", "pop", "touch 40"),
    )
    parsed = report()
    host = space(parsed, "Host")
    assert host["peak_bytes"]["max"] == 12000 and host["allocs"]["max"] == 5
    assert at_peak(host) == {("", "A"): (8000, 1), ("solve/inner", "T"): (4000, 2)}
    assert host["live_at_exit_bytes"]["max"] == 500
    assert space(parsed, long_name)["peak_bytes"]["max"] == 70
    found = nodes(parsed)
    assert found["solve"]["peak_bytes"]["Host"]["max"] == 12000
    assert found["after"]["peak_bytes"]["Host"]["max"] == 600
    assert (found["solve"]["allocs"]["max"], found["solve"]["alloc_bytes"]["max"]) == (2, 570)
    assert parsed["run"]["rss_peak_bytes"]["max"] > 40 << 20
    assert 0 < parsed["ranks"][0]["tool_bytes"] < 2 << 20
    assert warnings(parsed) == {}


@pytest.mark.parametrize("seed", range(4))
def test_random_traffic_matches_a_simulation(seed):
    rng = random.Random(seed)
    steps, live, best, reached = [], {}, {}, Counter()
    for _ in range(3000):
        if live and rng.random() < 0.42:
            pointer = rng.choice(sorted(live))
            _, label, size = live.pop(pointer)
            steps.append(f"free Host {label} {pointer} {size}")
            continue
        pointer = rng.randrange(1, 1 << 20) * 64
        if pointer in live:
            continue
        region, label, size = f"r{rng.randrange(4)}", f"v{rng.randrange(5)}", rng.randrange(1, 9999)
        live[pointer] = (region, label, size)
        steps += [f"push {region}", f"alloc Host {label} {pointer} {size}", "pop"]
        total = sum(entry[2] for entry in live.values())
        reached[region] = max(reached[region], total)
        if total > sum(entry[2] for entry in best.values()):
            best = dict(live)
    play(*steps)
    parsed = report()
    expected = {}
    for region, label, size in best.values():
        held, count = expected.get((region, label), (0, 0))
        expected[region, label] = (held + size, count + 1)
    host = space(parsed, "Host")
    assert at_peak(host) == expected
    assert host["peak_bytes"]["max"] == max(reached.values())
    assert host["live_at_exit_bytes"]["max"] == sum(entry[2] for entry in live.values())
    assert {k: n["peak_bytes"]["Host"]["max"] for k, n in nodes(parsed).items()} == reached


def test_threads_allocate_and_free_each_other_s_memory():
    workers = [
        step
        for i in range(1, 5)
        for step in ("thread", "repeat 3000", f"alloc Host V {i}0{{}} 8", "done", "done")
    ]
    frees = [
        step for i in range(1, 5) for step in ("repeat 3000", f"free Host V {i}0{{}} 8", "done")
    ]
    play(*workers, "join", *frees)
    host = space(report(), "Host")
    assert host["peak_bytes"]["max"] == 4 * 3000 * 8 and host["live_at_exit_bytes"]["max"] == 0


def test_empty_allocations_and_kokkos_s_own_scratch_are_no_misuse():
    scratch = ["free Host Kokkos::Serial::scratch_mem 16 8", "begin scan K 0"]
    scratch += ["free Cuda [unlabeled] 16 8", "end scan 0"]
    play(*["alloc Host E 0 0"] * 3, *["free Host E 0 0"] * 3, *scratch)
    parsed = report()
    assert space(parsed, "Host")["allocs"]["max"] == 3
    assert space(parsed, "Host")["peak_bytes"]["max"] == 0
    assert warnings(parsed) == {}
