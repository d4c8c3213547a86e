"""The analysis on profiles with figures that are chosen here."""

import json
import random
from pathlib import Path

import pytest
from harness import environment, kpreport, mpirun, nodes, program, report, run
from unsplit import write_run

PARTS = ("wait_s", "no_core_wait_s", "unsplit_s")


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """The report of a real run on two ranks, as a frame for chosen figures."""
    folder = tmp_path_factory.mktemp("run")
    words = [program("waits-planted-openmpi"), "ring", "host", 1, 4]
    run([*mpirun("openmpi", 2), *words], env=environment(output=folder))
    return json.dumps(report(folder))


def saved(parsed):
    Path("report.json").write_text(json.dumps(parsed))
    return "report.json"


def stat(first, second):
    low, high = sorted((first, second))
    spread = {
        "stddev": (high - low) / 2,
        "min_rank": int(second < first),
        "max_rank": int(second > first),
    }
    return {"mean": (first + second) / 2, "min": low, "max": high, **spread}


def test_the_factors_of_the_hosts_and_of_the_gpus(stored):
    parsed = json.loads(stored)
    parsed["mpi_times"] = [{"elapsed_s": stat(10, 10), "useful_s": stat(6, 3), "ideal_s": 8}]
    for rank, (kernels, copies) in zip(parsed["ranks"], [(4, 1), (2, 2)], strict=True):
        rank |= {"gpu_s": kernels + copies, "gpu_busy_s": kernels + copies, "gpu_copy_s": copies}
    assert report(saved(parsed))["efficiency"] == pytest.approx(
        {"parallel": 0.45, "load_balance": 0.75, "serialisation": 0.75, "transfer": 0.8}
        | {
            "gpu_parallel": 0.3,
            "gpu_load_balance": 0.75,
            "gpu_copies": 0.8,
            "gpu_orchestration": 0.5,
        }
    )
    assert "GPU efficiency" in kpreport("waits", "report.json").stdout


def unresolved(stored):
    """The frame as it was before the analysis, with no sample and no lost cores."""
    parsed = json.loads(stored)
    del parsed["mpi_times"][0]["ideal_s"], parsed["wait_causes"]
    for rank in parsed["ranks"]:
        rank["core_wait_s"] = 0
    for node in parsed["nodes"]:
        for key in PARTS:
            node.pop(key, None)
    return parsed


def with_calls_of(stored, seconds):
    """Ranks with equal totals, which spent that long in MPI_Waitall together."""
    parsed = unresolved(stored)
    parsed["mpi_times"] = [{"elapsed_s": stat(100, 100), "useful_s": stat(50, 50)}]
    call = nodes(parsed)["step/MPI_Waitall"]
    parsed["call_sites"] = []
    call["time_s"] = stat(seconds / 2, seconds / 2)
    return parsed, {"node": call["id"], "stack": "", "calls": 1}


def late_cell(rank, nanoseconds):
    """See kp_late_cell. The time must be under 2^18."""
    return (1 << 24 | rank) << 24 | nanoseconds


def test_short_work_that_half_of_the_ranks_have_gets_its_share_over_all_draws(stored):
    """Two of four ranks spend 50 us more in each of two kernels. That is half a unit for "planted",
    which the others lack, while all ranks list "steady"."""
    parsed, call = with_calls_of(stored, 127 * 200e-6)
    planted, steady = (nodes(parsed)[f"step/{name}"]["id"] for name in ("planted", "steady"))
    for draw in range(1, 128):
        meeting = {"meeting": 4 * draw + 3}
        times = {"period_s": 1e-3, "duration_s": 200e-6, "worked_s": 600e-6, "work_unit_s": 100e-6}
        arrivals = {"arrival_s": 600e-6, "last_arrival_s": 200e-6}
        ranks = {"ranks": 4, "size": 4, "least_priority": 1, "late_worked": late_cell(0, 200_000)}
        parsed["meetings"].append(meeting | times | arrivals | ranks)
        parsed["meeting_calls"].append(meeting | call | {"calls": 4, "time_s": 200e-6})
        work = [(steady, 4, 500e-6, 150_000)] + [(planted, 2, 100e-6, 50_000)] * (draw < 64)
        parsed["meeting_work"] += [
            meeting
            | {"node": node, "draw": draw, "ranks": listed, "time_s": time}
            | {"late_time": late_cell(0, late)}
            for node, listed, time, late in work
        ]
    charged = {each["path"][-1]: each["wait_s"] for each in report(saved(parsed))["wait_causes"]}
    assert charged["planted"] == pytest.approx(charged["steady"], rel=0.06)


def test_the_host_s_clock_takes_no_waiting_from_a_line_that_has_few_samples(stored):
    """Twelve receives waited for all of their 200 us. Each had a chance of a quarter to be drawn,
    and one was. The messages are so large that what is not waiting reads as transfer."""
    parsed, call = with_calls_of(stored, 12 * 200e-6)
    parsed["peers"][0]["bytes"] = 10**9
    parsed["meeting_thresholds"] = [{"kind": 0, "priority": 4_000_000}]
    both_ends = {"ranks": 1, "priority": 5_000_000, "period_s": 1e-3}
    parsed["meetings"] = [
        both_ends | {"meeting": 4, "late_worked": late_cell(1, 200_000), "entered": 1200},
        both_ends | {"meeting": 5, "late_worked": late_cell(0, 0), "entered": 1000},
    ]
    parsed["meeting_calls"] = [call | {"meeting": 5, "time_s": 200e-6}]
    call = nodes(report(saved(parsed)))["step/MPI_Waitall"]
    assert call["wait_s"]["mean"] == pytest.approx(call["time_s"]["mean"], rel=1e-3)


def message(number, receive_s, send_s, **more_of_send):
    """The rows of both ends, which worked equally long. Each was sure to be in the sample."""
    both_ends = {"ranks": 1, "sharers": 1, "bytes": 10**9, "priority": 5_000_000, "period_s": 1e-3}
    send = {"meeting": 4 * number, "late_worked": late_cell(1, 0), "duration_s": send_s}
    receive = {"meeting": 4 * number + 1, "late_worked": late_cell(0, 0), "duration_s": receive_s}
    return [both_ends | send | more_of_send, both_ends | receive]


@pytest.mark.parametrize(("other_calls_s", "unsplit_s"), [(0, 1), (0.4, 0.6), (5, 0)])
def test_a_call_is_unsplit_while_the_other_end_is_not_in_mpi(stored, other_calls_s, unsplit_s):
    """The totals show a second of waiting, but a transfer can go on beside the other's work."""
    parsed, call = with_calls_of(stored, 1)
    parsed["mpi_times"] = [{"elapsed_s": stat(100, 100), "useful_s": stat(99, 100)}]
    parsed["ranks"][1]["mpi_s"] = 0
    nodes(parsed)["step/MPI_Waitall"]["time_s"] = stat(1, 0)
    parsed["peers"][0]["bytes"] = 10**9
    parsed["meetings"] = message(1, 1, 1e-6, other_calls_s=other_calls_s)
    parsed["meeting_calls"] = [call | {"meeting": 5, "time_s": 1}]
    call = nodes(report(saved(parsed)))["step/MPI_Waitall"]
    assert call["wait_s"]["mean"] == 0
    assert 2 * call.get("unsplit_s", {"mean": 0})["mean"] == pytest.approx(unsplit_s, abs=1e-3)


def cells(rank, times):
    """The cells of one end of a message, from its times in microseconds."""
    worked = {"late_worked": late_cell(rank, 1000 * times.get("worked", 0))}
    return worked | {f"{key}_s": time / 1e6 for key, time in times.items() if key != "worked"}


def wait_and_unsplit_us(parsed):
    return waitall_in_microseconds(parsed)


def waitall_in_microseconds(parsed):
    call = nodes(report(saved(parsed)))["step/MPI_Waitall"]
    return [round(2e6 * call.get(key, {"mean": 0})["mean"]) for key in ("wait_s", "unsplit_s")]


def receive_after(stored, own, other, late_rank_s=None):
    """The waiting and the unsplit time of a large receive of 200 us, in microseconds. `own` and
    `other` have the two ends' times in that unit. The same line may have a call on a late rank."""
    send, receive = message(1, 200e-6, 200e-6)
    parsed, call = with_calls_of(stored, 200e-6 + (late_rank_s or 0))
    parsed["peers"][0]["bytes"] = 10**9
    parsed["meetings"] = [send | cells(1, other), receive | cells(0, own)]
    parsed["meeting_calls"] = [call | {"meeting": 5, "time_s": 200e-6}]
    if late_rank_s:
        send, receive = message(2, late_rank_s, 200e-6)
        parsed["meetings"] += [send, receive | {"late_worked": late_cell(1, 100_000)}]
        parsed["meeting_calls"].append(call | {"meeting": 9, "time_s": late_rank_s})
    return wait_and_unsplit_us(parsed)


@pytest.mark.parametrize(
    ("own", "other", "late_rank_s", "wait_and_unsplit"),
    [
        pytest.param({}, {"worked": 150}, None, [150, 0], id="a late sender"),
        pytest.param(
            {"earlier_calls": 150},
            {"worked": 150},
            None,
            [0, 0],
            id="waited for in an earlier call",
        ),
        pytest.param(
            {"earlier_calls": 100}, {"worked": 150}, None, [50, 0], id="partly waited for there"
        ),
        pytest.param(
            {"earlier_calls": 150},
            {"worked": 150, "earlier_calls": 150},
            None,
            [0, 150],
            id="both ends were in earlier calls",
        ),
        pytest.param(
            {"earlier_calls": 150},
            {"worked": 150, "earlier_calls": 150, "duration": 50},
            None,
            [150, 0],
            id="and the sender's shorter call confirms it",
        ),
        pytest.param(
            {"worked": 250, "posted": 250}, {"sent": 250}, None, [0, 0], id="an even overlap"
        ),
        pytest.param(
            {"worked": 100, "posted": 100},
            {"sent": 250, "duration": 50},
            None,
            [0, 150],
            id="the sender's longer overlap may hold the message up",
        ),
        pytest.param(
            {"worked": 100, "posted": 100},
            {"sent": 250, "duration": 50},
            50e-6,
            [150, 0],
            id="and a late rank's shorter call confirms it",
        ),
    ],
)
def test_a_delay_is_waiting_only_where_it_shows(stored, own, other, late_rank_s, wait_and_unsplit):
    assert receive_after(stored, own, other, late_rank_s) == wait_and_unsplit


@pytest.mark.parametrize(("posted_us", "passed_on_us"), [(1, 149), (200, 0)])
def test_a_delay_is_passed_on_to_a_send_unless_its_receive_was_posted_in_time(
    stored, posted_us, passed_on_us
):
    """One message is late by 250 us, of which its receive waits 10. The other is a send of 200 us,
    whose receiver worked just as long, and was in earlier calls for 150 us."""
    parsed, call = with_calls_of(stored, 210e-6)
    parsed["peers"][0]["bytes"] = 10**9
    late_send, short_receive = message(1, 10e-6, 10e-6)
    send, receive = message(2, 50e-6, 200e-6)
    receiver = {"worked": 200, "posted": posted_us, "earlier_calls": 150, "other_calls": 150}
    parsed["meetings"] = [
        late_send | cells(1, {"worked": 250}),
        short_receive,
        send | cells(1, {"worked": 200}),
        receive | cells(0, receiver),
    ]
    parsed["meeting_calls"] = [
        call | {"meeting": 5, "time_s": 10e-6},
        call | {"meeting": 8, "time_s": 200e-6},
    ]
    assert wait_and_unsplit_us(parsed) == [10 + passed_on_us, 0]


@pytest.mark.parametrize(
    "sender",
    [
        pytest.param({"sent": 80}, id="its interval ends at the posting"),
        pytest.param({"worked": 80, "posted": 80, "earlier_calls": 50}, id="or at the last call"),
    ],
)
def test_the_calls_while_a_send_is_open_count_once(stored, sender):
    """The sender works for 80 us and spends 50 in other calls. The receiver posts after 250."""
    parsed, call = with_calls_of(stored, 200e-6)
    parsed["peers"][0]["bytes"] = 10**9
    send, receive = message(1, 80e-6, 200e-6, other_calls_s=50e-6)
    parsed["meetings"] = [send | cells(1, sender), receive | cells(0, {"worked": 250})]
    parsed["meeting_calls"] = [call | {"meeting": 4, "time_s": 200e-6}]
    assert wait_and_unsplit_us(parsed) == [120, 0]


def test_the_peer_that_overlaps_longer_is_waited_for_and_not_the_one_that_did_before(stored):
    """One call of 200 us ends two receives. The first sender was 100 us late in the step before,
    and the second is 150 us late in this one. A late rank's call takes 50 us."""
    parsed, call = with_calls_of(stored, 250e-6)
    parsed["peers"][0]["bytes"] = 10**9
    receiver = {"sharers": 2, "late_worked": late_cell(0, 100_000), "posted_s": 100e-6}
    parsed["meetings"], parsed["meeting_calls"] = [], []
    for number, worked_before, worked_now, call_s in [(1, 200, 100, 200e-6), (2, 100, 250, 50e-6)]:
        sender = {"late_worked": late_cell(1, 1000 * worked_before), "sent_s": worked_now / 1e6}
        send, receive = message(number, 200e-6, call_s, adrift=1, sharers=2, **sender)
        parsed["meetings"] += [send, receive | receiver]
        parsed["meeting_calls"].append(call | {"meeting": 4 * number + 1, "time_s": 200e-6})
    send, receive = message(3, 50e-6, 200e-6)
    parsed["meetings"] += [send, receive | {"late_worked": late_cell(1, 100_000)}]
    parsed["meeting_calls"].append(call | {"meeting": 13, "time_s": 50e-6})
    assert waitall_in_microseconds(parsed) == [150, 0]


@pytest.mark.parametrize(("in_mpi_since_posting_s", "unsplit"), [(0, 150), (100e-6, 50)])
def test_by_the_host_s_clock_a_send_may_wait_until_its_receive_is_posted(
    stored, in_mpi_since_posting_s, unsplit
):
    """The receiver's last call begins 150 us after the send, and both ends worked equally long."""
    parsed, call = with_calls_of(stored, 200e-6)
    parsed["peers"][0]["bytes"] = 10**9
    for rank in parsed["ranks"]:
        rank["core_wait_s"] = 0.05 * rank["wall_s"]
    send, receive = message(1, 200e-6, 200e-6, entered=1000)
    late = {"entered": 1150, "other_calls_s": in_mpi_since_posting_s}
    parsed["meetings"] = [send, receive | late]
    parsed["meeting_calls"] = [call | {"meeting": 4, "time_s": 200e-6}]
    assert waitall_in_microseconds(parsed) == [0, unsplit]


def test_a_small_message_is_no_transfer_beside_large_ones(stored):
    parsed, call = with_calls_of(stored, 1)
    parsed["peers"][0]["bytes"] = 10**9
    parsed["meetings"] = [end | {"bytes": 8} for end in message(1, 1, 1)]
    parsed["meeting_calls"] = [call | {"meeting": 5, "time_s": 1}]
    call = nodes(report(saved(parsed)))["step/MPI_Waitall"]
    assert call["unsplit_s"]["mean"] == pytest.approx(0.5, abs=1e-4)


def drawn_receives(stored, calls, choose):
    """Receives of 100 us, of which a twentieth are drawn. A fifth of them wait all of that time,
    and the others not at all. Returns the profile and the mean rank's true waiting."""
    parsed, call = with_calls_of(stored, calls * 100e-6)
    parsed["peers"][0]["bytes"] = 10**12
    parsed["meeting_thresholds"] = [{"kind": 0, "priority": 20_000_000}]
    parsed["meetings"], parsed["meeting_calls"] = [], []
    for number in (number for number in range(calls) if choose.random() < 1 / 20):
        late = late_cell(1, 100_000 * (number % 5 == 0))
        rows = message(number, 100e-6, 100e-6, late_worked=late)
        parsed["meetings"] += [row | {"priority": 30_000_000} for row in rows]
        parsed["meeting_calls"].append(call | {"meeting": 4 * number + 1, "time_s": 100e-6})
    return parsed, calls / 5 * 100e-6 / 2


@pytest.mark.parametrize("calls", [60, 400, 6000])
def test_the_error_of_the_waiting_covers_the_truth(stored, calls):
    choose = random.Random(calls)
    covered = 0
    for _ in range(20):
        parsed, truth = drawn_receives(stored, calls, choose)
        call = nodes(report(saved(parsed)))["step/MPI_Waitall"]
        wait, error, unsplit = (
            call.get(key, {"mean": 0})["mean"] for key in ("wait_s", "wait_error_s", "unsplit_s")
        )
        covered += wait - error <= truth <= wait + unsplit + error
        assert error < 3 * call["time_s"]["mean"] / (calls / 20) ** 0.5
    assert covered >= 19


@pytest.mark.parametrize("unsplit_s", [0, 0.01])
def test_bounds_of_the_efficiency_leave_room_for_the_error(stored, unsplit_s):
    """Each rank works for 20 ms and receives for 20 ms. Its time in a fence is unsplit."""
    parsed, _ = drawn_receives(stored, 400, random.Random(1))
    in_mpi = 0.02 + unsplit_s
    elapsed = 0.02 + in_mpi
    parsed["mpi_times"] = [{"elapsed_s": stat(elapsed, elapsed), "useful_s": stat(0.02, 0.02)}]
    nodes(parsed)["step/MPI_Irecv"] |= {"time_s": stat(unsplit_s, unsplit_s)}
    renamed = json.loads(json.dumps(parsed).replace("MPI_Irecv", "MPI_Win_fence"))
    resolved = report(saved(renamed))
    call = nodes(resolved)["step/MPI_Waitall"]
    wait, error = call["wait_s"]["mean"], call["wait_error_s"]["mean"]
    assert wait > 0.001 and error > 0.001
    assert resolved["efficiency"].get("is_bound", False) == (unsplit_s > 0)
    ideal = 0.02 + wait - (error if unsplit_s else 0)
    assert resolved["mpi_times"][0]["ideal_s"] == pytest.approx(ideal)


def row_of_waitall(parsed, *command):
    lines = kpreport(*command, saved(parsed)).stdout.splitlines()
    return " ".join([line for line in lines if "MPI_Waitall" in line][-1].split())


def test_a_bound_is_shown_without_the_error_and_an_estimate_with_it(stored):
    parsed, _ = drawn_receives(stored, 400, random.Random(1))
    resolved = report(saved(parsed))
    call = nodes(resolved)["step/MPI_Waitall"]
    call |= {"time_s": stat(8, 12), "wait_s": stat(3, 7), "wait_error_s": stat(1.5, 2.5)}
    assert " 5.00 s +-2.00 s 5.00 s 7.00 s 1 " in row_of_waitall(resolved, "waits")
    call["unsplit_s"] = stat(1, 1)
    assert " >= 3.00 s <= 7.00 s >= 4.50 s 1 " in row_of_waitall(resolved, "waits")


@pytest.mark.parametrize("unsplit_s", [0, 1])
def test_unknown_waiting_has_no_bound_and_leaves_the_transfer_unknown(stored, unsplit_s):
    parsed = json.loads(stored)
    call = nodes(parsed)["step/MPI_Waitall"]
    call |= {"time_s": stat(10, 10), "wait_s": None, "unsplit_s": stat(unsplit_s, unsplit_s)}
    assert row_of_waitall(parsed, "waits").endswith("% - - step/MPI_Waitall")


@pytest.mark.parametrize("command", [["waits", "--sites"], ["functions"]])
def test_the_waiting_of_a_line_has_its_error_beside_it(stored, command):
    parsed = json.loads(stored)
    call = nodes(parsed)["step/MPI_Waitall"]
    (line,) = (row for row in parsed["call_sites"] if row["node"] == call["id"])
    for row in (call, line):
        row |= {"time_s": stat(10, 10), "wait_s": stat(5, 5), "wait_error_s": stat(2, 2)}
    call |= {"unsplit_s": stat(0, 0), "no_core_wait_s": stat(0, 0)}
    assert " 5.00 s +-2.00 s " in row_of_waitall(parsed, *command)
    assert '"error" is how much' in kpreport(*command, saved(parsed)).stdout


def test_a_rank_that_only_seems_busy_hides_no_finding(stored):
    """Nobody waits for rank 0, which is never in MPI, as if it slept between polls."""
    parsed = json.loads(stored)
    wall = parsed["run"]["wall_s"]["max"]
    for rank in parsed["ranks"]:
        rank["core_wait_s"] = 0
    kernel = nodes(parsed)["step/planted"]
    kernel["time_s"] = stat(0, wall)
    parsed["wait_causes"] = [{"node": kernel["id"], "rank": 1, "wait_s": wall}]
    parsed["mpi_times"] = [
        {"elapsed_s": stat(wall, wall), "useful_s": stat(wall, 0.9 * wall), "ideal_s": wall}
    ]
    advice = json.loads(kpreport("advise", "--format", "json", saved(parsed)).stdout)
    (finding,) = (each for each in advice["findings"] if each["subject"] == "planted on rank 1")
    assert "waits" in finding["message"] and finding["cost_s"] == pytest.approx(wall / 2, rel=0.1)


def advice_on_imbalance(parsed):
    advice = json.loads(kpreport("advise", "--format", "json", saved(parsed)).stdout)
    return [each for each in advice["findings"] if each["code"].endswith("imbalance")]


def test_an_imbalance_that_both_the_waiting_and_the_totals_show_is_one_finding():
    """Rank 1 waits for 40 ms, which alone is too little to matter, and ends 160 ms early."""
    parsed = report(write_run("run", 0))
    parsed["run"]["wall_s"] = stat(1, 0.84)
    parsed["ranks"][1]["wall_s"] = 0.84
    nodes(parsed)["MPI_Win_fence"]["wait_s"] = stat(0, 0.04)
    parsed["wait_causes"][0]["wait_s"] = 0.04
    (finding,) = advice_on_imbalance(parsed)
    assert (finding["subject"], finding["cost_s"]) == ("work on rank 0", pytest.approx(0.1))
    assert "waits 20.0 ms" in finding["message"]


def test_work_in_turn_gets_the_remedies_for_moving_work_and_for_a_sweep():
    """Both look the same in a ring: one rank works, and its neighbours have none of that to do."""
    parsed = report(write_run("run", 0, work_ms=(400, 400)))
    parsed["wait_causes"][0] |= {"wait_s": 0.4, "in_turn_s": 0.4}
    (finding,) = advice_on_imbalance(parsed)
    evidence, _, moving, sweep = finding["message"].split(". ")
    assert "one rank after another, while others have none of it to do" in evidence
    assert moving.startswith("If the work moves") and "evenly" in moving
    assert sweep.startswith("If each rank needs") and "smaller pieces" in sweep


def test_a_rank_alone_does_not_wait_for_itself():
    """Each rank is late in turn, so the whole run has both as causes."""
    words = [program("waits-planted-openmpi"), "allreduce", "kernel", "rotating", 6, 50_000]
    run([*mpirun("openmpi", 2), *words], env=environment())
    whole = report()
    rank = nodes(whole)["step/MPI_Allreduce"]["wait_s"]["max_rank"]
    assert {row["rank"] for row in whole["wait_causes"]} == {0, 1}
    causes = report("--ranks", rank)["wait_causes"]
    assert {row["rank"] for row in causes} == {1 - rank}
    for_the_other = sum(row["wait_s"] for row in whole["wait_causes"] if row["rank"] != rank)
    assert sum(row["wait_s"] for row in causes) <= for_the_other + 1e-6


def test_a_late_rank_outside_the_chosen_ones_does_not_seem_to_work_in_turn():
    write_run("run", 0, work_ms=(600, 0), in_turn=True)
    for narrowing in ([], ["--ranks", 1]):
        (cause,) = report("run", *narrowing)["causes"]
        assert (cause["rank"], cause["in_turn"]) == (0, False)


def random_row(choose, table, metrics):
    row = {"node": choose.randrange(4), "stack": ""}
    row |= {
        key: choose.randrange(8)
        for key in (table["label"], table["tag"])
        if key not in (None, "stack")
    }
    for metric in metrics:
        value = choose.choice([0, 1, 2, choose.random(), 1e9, 1e19])
        if metric["unit"] == "nanoseconds":
            row[metric["name"] + "_s"] = min(value / choose.choice([1, 1e3, 1e10]), 1e9)
        else:
            row[metric["name"]] = int(value)
    return row


@pytest.mark.parametrize("seed", range(20))
def test_any_sample_gives_waiting_within_the_time_of_the_call(stored, seed):
    choose = random.Random(seed)
    parsed = unresolved(stored)
    if seed >= 10:  # The rows' calls, which name no line, then stand for their nodes' whole time.
        parsed["call_sites"] = []
    for rank in parsed["ranks"]:
        rank["core_wait_s"] = choose.choice([0, rank["wall_s"] / 2])
    for table in parsed["schema"]["tables"]:
        if table["name"].startswith("meeting") and (seed % 2 or "thresholds" not in table["name"]):
            metrics = [m for m in parsed["schema"]["metrics"] if m["table"] == table["name"]]
            rows = [random_row(choose, table, metrics) for _ in range(8)]
            parsed[table["name"]] = [
                row | {"ranks": choose.choice([1, 2]), "size": 2} for row in rows
            ]
    resolved = report(saved(parsed))
    assert resolved["meetings"] == []
    for node in resolved["nodes"]:
        if node["kind"] == "mpi":
            wait = node["wait_s"]
            assert 0 <= wait["min"] <= wait["mean"] <= wait["max"] <= node["time_s"]["max"] + 1e-8
            parts = [node[key]["mean"] for key in PARTS if key in node]
            assert min(parts) >= 0 and sum(parts) <= node["time_s"]["mean"] + 1e-8
    assert all(0 <= factor <= 1 for factor in resolved["efficiency"].values())
    waiting = sum(node.get("wait_s", {"mean": 0})["mean"] for node in resolved["nodes"])
    assert sum(cause["wait_s"] for cause in resolved["causes"]) <= waiting * 1.001 + 1e-8
