"""Waiting that is planted as sleep or as processor time, in real jobs. A busy machine stretches the
work, so the figures allow for that. tests/bench/waits.py makes no such allowance."""

import json
import os
import re
from pathlib import Path

import pytest
from harness import environment, kpreport, mpirun, nodes, play, program, report, run
from mpi_jobs import both, the_run

STEPS = 8
DELAY_S = 0.03
PARTS = ("wait_s", "no_core_wait_s", "unsplit_s")


def plant(exchange, where, late, mpi="openmpi", ranks=4, steps=STEPS, delay_s=DELAY_S, **options):
    words = [program(f"waits-planted-{mpi}"), exchange, where, late, steps, round(delay_s * 1e6)]
    return run([*mpirun(mpi, ranks), *words], env=environment(**options))


def waiting(parsed):
    return sum(node["wait_s"]["mean"] for node in parsed["nodes"] if node["kind"] == "mpi")


def not_transfer(call):
    return sum(call[key]["mean"] for key in PARTS if key in call)


def time_in_mpi(parsed):
    return sum(rank["mpi_s"] for rank in parsed["ranks"]) / len(parsed["ranks"])


def first_cause(parsed):
    cause = parsed["causes"][0]
    assert cause["wait_s"] > waiting(parsed) / 2
    return "/".join(cause["path"]), cause["rank"]


def findings(*arguments):
    return json.loads(kpreport("advise", "--format", "json", *arguments).stdout)["findings"]


def results(parsed):
    """What the analysis adds to a report, without the ids of nodes."""
    waits = {path: node.get("wait_s", {}).get("mean") for path, node in nodes(parsed).items()}
    causes = {("/".join(c["path"]), c["rank"]): c["wait_s"] for c in parsed["causes"]}
    return [waits, causes, parsed["efficiency"]]


def close_to(parts):
    return [pytest.approx(part, abs=1e-5) for part in parts]


def from_rank_files_and_merged():
    """The report and the findings, which must be the same from both."""
    rank_files, merged = sorted(the_run().glob("rank*.kpt")), the_run() / "merged.kpt"
    parsed = report(*rank_files)
    assert results(report(merged)) == close_to(results(parsed))
    blamed, also = (
        [(f["code"], f["subject"]) for f in findings(*paths) if "imbalance" in f["code"]]
        for paths in (rank_files, [merged])
    )
    assert blamed == also
    return parsed, blamed


def plant_on_one_core(exchange, late, mpi, **options):
    """Four ranks compute for 4 ms in each of 20 steps, and mostly wait for the core."""
    job = [program(f"waits-planted-{mpi}"), exchange, "busy", late, 20, 4000]
    core = min(os.sched_getaffinity(0))
    run([*mpirun(mpi, 4), "taskset", "-c", core, *job], env=environment(**options))
    return from_rank_files_and_merged()


@both
@pytest.mark.parametrize("late", [3, "rotating"])
@pytest.mark.parametrize("where", ["kernel", "host"])
@pytest.mark.parametrize("exchange", ["allreduce", "ring"])
def test_one_of_four_ranks_takes_twice_as_long(exchange, where, late, mpi):
    steps, delay_s = 20, 0.02
    done = plant(exchange, where, late, mpi, steps=steps, delay_s=delay_s)
    parsed, blamed = from_rank_files_and_merged()
    fixed = late != "rotating"
    path = "step/planted" if where == "kernel" else "step"
    assert first_cause(parsed) == (path, late if fixed else None)
    assert parsed["causes"][0]["wait_s"] >= 0.9 * waiting(parsed)
    # Other work that starts on the machine meanwhile really makes the waiting grow.
    codes = [code for code, _ in blamed if code != "growing-imbalance"]
    assert codes == ["imbalance" if fixed else "moving-imbalance"]

    overslept = max(map(float, re.findall(r"overslept (\S+)", done.stdout)))
    factors = [parsed["efficiency"][name] for name in ("load_balance", "serialisation")]
    assert factors == pytest.approx(
        [0.625, 1] if fixed else [1, 0.625], abs=0.1 + overslept / (steps * delay_s)
    )


@both
@pytest.mark.parametrize("exchange", ["allreduce", "ring"])
def test_time_without_a_core_is_no_work(exchange, mpi):
    parsed, blamed = plant_on_one_core(exchange, "none", mpi)
    assert blamed == []
    assert waiting(parsed) < 0.1 * time_in_mpi(parsed)
    assert "had no core" in kpreport("waits").stdout


def waiting_in_timeline(call, ranks_needed):
    """The mean rank's time in that call before the last of the ranks that it needs has entered."""
    events = json.loads(kpreport("export", "--format", "chrome").stdout)["traceEvents"]
    entry = "MPI_Isend" if call == "MPI_Waitall" else call

    def spans(name, rank):
        own = (e for e in events if e["ph"] == "X" and (e["name"], e["pid"]) == (name, rank))
        return sorted((event["ts"], event["dur"]) for event in own)

    waited = 0
    for rank in range(4):
        others = (spans(entry, other) for other in ranks_needed(rank))
        for (start, length), *entered in zip(spans(call, rank), *others, strict=True):
            waited += min(max(max(entered)[0] - start, 0), length)
    return waited / 4 / 1e6


@both
def test_on_one_host_the_waiting_for_ranks_without_a_core_is_that_of_the_timeline(mpi):
    parsed, _ = plant_on_one_core("allreduce", "rotating", mpi, timeline=1)
    call = nodes(parsed)["step/MPI_Allreduce"]
    truth = waiting_in_timeline("MPI_Allreduce", lambda _: range(4))
    assert call["wait_s"]["mean"] + call["no_core_wait_s"]["mean"] == pytest.approx(truth, rel=0.02)
    assert call.get("unsplit_s", {"mean": 0})["mean"] < 0.02 * truth
    assert '"held up" is further waiting' in kpreport("waits").stdout


@both
def test_so_is_the_waiting_for_a_message_that_is_received_beside_a_send(mpi):
    """Only the send may have waited further, and that stays unsplit."""
    parsed, _ = plant_on_one_core("ring", "none", mpi, timeline=1)
    call = nodes(parsed)["step/MPI_Waitall"]
    truth = waiting_in_timeline("MPI_Waitall", lambda rank: [(rank - 1) % 4])
    assert call["wait_s"]["mean"] + call["no_core_wait_s"]["mean"] == pytest.approx(truth, rel=0.1)


def test_waiting_for_a_message_with_a_later_tag_never_reads_as_transfer():
    parsed, _ = plant_on_one_core("tags", "none", "openmpi")
    call = nodes(parsed)["step/MPI_Recv"]
    assert not_transfer(call) > 0.8 * call["time_s"]["mean"]


@pytest.mark.parametrize(
    ("exchange", "call"),
    [
        ("large-tags", "MPI_Wait"),
        ("early-receive", "MPI_Send"),
        ("early-send", "MPI_Wait"),
        ("large-ping-pong", "MPI_Recv"),
    ],
)
def test_waiting_for_a_large_message_never_reads_as_transfer(exchange, call, monkeypatch):
    """Without single copies, Open MPI needs both ends to move a message. A slow network would need
    21 ms for it, so its size does not show the kernel's 15 ms to be waiting."""
    monkeypatch.setenv("OMPI_MCA_btl_vader_single_copy_mechanism", "none")
    plant(exchange, "kernel", "none", ranks=2, steps=20, delay_s=0.003)
    parsed = nodes(report())
    assert not_transfer(parsed[f"step/{call}"]) > 0.5 * parsed["step/sweep"]["time_s"]["mean"]


@pytest.mark.parametrize(
    ("exchange", "call"),
    [("early-send-allreduce", "MPI_Recv"), ("early-receive-allreduce", "MPI_Send")],
)
def test_nor_if_the_other_end_is_long_in_mpi_after_its_work(exchange, call, monkeypatch):
    """Both ranks run the kernel, and the call waits for one of them."""
    monkeypatch.setenv("OMPI_MCA_btl_vader_single_copy_mechanism", "none")
    plant(exchange, "kernel", "none", ranks=2, steps=10, delay_s=0.006)
    parsed = nodes(report())
    assert not_transfer(parsed[f"step/{call}"]) > 0.25 * parsed["step/sweep"]["time_s"]["mean"]


def test_nor_while_the_other_end_lacks_a_core_outside_mpi():
    """The sender spins on the receiver's core, which makes that one's kernel twice as long."""
    job = [program("waits-planted-openmpi"), "early-receive-busy", "kernel", "none", 5, 10000]
    core = min(os.sched_getaffinity(0))
    needs_both_ends = {"OMPI_MCA_btl_vader_single_copy_mechanism": "none"}
    spinning = environment({"OMPI_MCA_mpi_yield_when_idle": "0"} | needs_both_ends)
    run([*mpirun("openmpi", 2), "taskset", "-c", core, *job], env=spinning)
    parsed = nodes(report())
    assert not_transfer(parsed["step/MPI_Send"]) > 0.7 * parsed["step/planted"]["time_s"]["mean"]


def test_filters_keep_the_bounds_of_the_causes(monkeypatch):
    monkeypatch.setenv("OMPI_MCA_btl_vader_single_copy_mechanism", "none")
    plant("early-receive", "kernel", 0, ranks=2, steps=10, delay_s=0.005)
    whole = report()
    assert whole["causes"][0]["is_bound"]
    for narrowing in (["--ignore", "MPI_"], ["--ranks", "0,1"]):
        part = report(*narrowing)
        assert part["causes"][0]["is_bound"]
        assert results(part)[1:] == close_to(results(whole)[1:])


@both
def test_a_late_rank_is_found_in_work_that_overlaps_large_messages(mpi):
    plant("overlap", "kernel", "rotating", mpi, ranks=2, steps=12)
    parsed = report()
    assert first_cause(parsed) == ("step/planted", None)
    assert not_transfer(nodes(parsed)["step/MPI_Waitall"]) > 0.7 * 11 * DELAY_S / 2


def test_messages_that_are_open_while_all_ranks_meet_wait_for_no_work():
    plant("overlap-across", "kernel", 1, ranks=2)
    parsed = report()
    assert first_cause(parsed) == ("step/planted", 1)
    assert nodes(parsed)["step/MPI_Waitall"]["wait_s"]["mean"] < 0.05 * waiting(parsed)
    assert nodes(parsed)["step/MPI_Allreduce"]["wait_error_s"]["mean"] > 0


def test_a_broadcast_that_ranks_leave_late_for_lack_of_a_core_is_unsplit():
    """The work is equal, so on an ideal network with enough cores nobody would wait."""
    parsed, blamed = plant_on_one_core("reduce-bcast", "none", "mpich")
    assert blamed == [] and waiting(parsed) < 0.1 * time_in_mpi(parsed)
    assert parsed["efficiency"]["is_bound"]


def test_single_ranks_have_the_waiting_that_the_whole_run_gives_them():
    parsed, _ = plant_on_one_core("allreduce", 2, "mpich")
    wait = nodes(parsed)["step/MPI_Allreduce"]["wait_s"]
    alone = nodes(report("--ranks", wait["max_rank"]))["step/MPI_Allreduce"]["wait_s"]
    assert alone["mean"] == pytest.approx(wait["max"], rel=1e-3)


def test_the_clocks_of_different_hosts_are_not_compared():
    """Each rank is told that it is the only one on its host."""
    job = [program("waits-planted-openmpi"), "allreduce", "busy", "none", 20, 4000]
    apart = ["env", "OMPI_COMM_WORLD_LOCAL_SIZE=1", "taskset", "-c", min(os.sched_getaffinity(0))]
    run([*mpirun("openmpi", 4), *apart, *job], env=environment())
    call = nodes(report())["step/MPI_Allreduce"]
    assert "no_core_wait_s" not in call
    assert call["unsplit_s"]["mean"] > call["wait_s"]["mean"]


@both
def test_a_core_that_is_lost_in_earlier_calls_is_charged_to_no_kernel(mpi):
    """The late rank's delay is 60 ms for the average rank, and the rings wait for that. In the
    collective, ranks wait again, for those that had no core to pass a message on."""
    parsed, _ = plant_on_one_core("rings-allreduce", "rotating", mpi)
    cause = parsed["causes"][0]
    assert cause["path"] == ["step", "planted"]
    assert cause["wait_s"] == pytest.approx(0.06, rel=0.5)


@both
def test_a_late_rank_is_found_among_ranks_that_wait_for_a_core(mpi):
    parsed, _ = plant_on_one_core("allreduce", "rotating", mpi)
    assert first_cause(parsed) == ("step/planted", None)
    assert parsed["causes"][0]["wait_s"] == pytest.approx(0.75 * 20 * 0.004, rel=0.5)


def test_a_fixed_late_rank_before_a_collective():
    done = plant("allreduce", "kernel", 3)
    parsed = report()
    assert first_cause(parsed) == ("step/planted", 3)
    assert waiting(parsed) == pytest.approx(0.75 * STEPS * DELAY_S, rel=0.5)
    assert nodes(parsed)["step/MPI_Allreduce"]["wait_s"]["min_rank"] == 3
    factors = parsed["efficiency"]
    assert factors["load_balance"] < 0.8 < factors["serialisation"]
    product = factors["load_balance"] * factors["serialisation"] * factors["transfer"]
    assert factors["parallel"] == pytest.approx(product, abs=1e-5)
    assert f"load balance {100 * factors['load_balance']:.0f}%" in done.stderr
    assert (findings()[0]["code"], findings()[0]["subject"]) == ("imbalance", "planted on rank 3")


def test_a_rotating_late_rank_from_every_kind_of_input():
    plant("allreduce", "kernel", "rotating")
    parsed = report()
    assert first_cause(parsed) == ("step/planted", None)
    assert parsed["efficiency"]["serialisation"] < 0.8 < parsed["efficiency"]["load_balance"]
    assert (findings()[0]["code"], findings()[0]["subject"]) == ("moving-imbalance", "planted")
    Path("stored.json").write_text(json.dumps(parsed))
    rank_files = sorted(the_run().glob("rank*.kpt"))
    for half in ("0,1", "2,3"):
        kpreport("merge", "--ranks", half, "-o", f"part{half}.kpt", *rank_files)
    text = kpreport("waits").stdout
    assert "changes" in text
    for paths in (
        rank_files,
        [the_run() / "merged.kpt"],
        ["stored.json"],
        ["part0,1.kpt", "part2,3.kpt"],
    ):
        assert results(report(*paths)) == close_to(results(parsed))
        assert kpreport("waits", *paths).stdout.splitlines()[1:] == text.splitlines()[1:]


@pytest.mark.parametrize(
    ("exchange", "where", "late", "cause"),
    [
        ("halo", "calls", "rotating", ("step/planted", None)),
        ("halves", "copy", 1, ("step/from -> to (Host->Host)", 1)),
        ("iallreduce", "fence", 0, ("step/drain", 0)),
        ("reduce-bcast", "kernel", 2, ("step/planted", 2)),
        ("sendrecv", "host", 1, ("step", 1)),
        ("probe", "kernel", 3, ("step/planted", 3)),
        ("polling", "kernel", 1, ("step/planted", 1)),
    ],
)
def test_the_first_late_rank_and_its_work_are_named(exchange, where, late, cause):
    plant(exchange, where, late)
    parsed = report()
    assert first_cause(parsed) == cause
    assert waiting(parsed) > 0.2 * STEPS * DELAY_S


@pytest.mark.parametrize("exchange", ["allreduce", "ring"])
@pytest.mark.parametrize("where", ["behind", "spread"])
def test_short_kernels_are_found_among_longer_ones_and_among_many(exchange, where):
    """The late rank rotates, so the ranks' totals are even and show nothing."""
    steps, delay_s = 12, 0.02
    plant(exchange, where, "rotating", ranks=2, steps=steps, delay_s=delay_s)
    causes = [each for each in report()["wait_causes"] if "planted" in "/".join(each["path"])]
    assert sum(each["wait_s"] for each in causes) == pytest.approx(steps * delay_s, rel=0.5)


@pytest.mark.parametrize("where", ["regions", "large-tree"])
def test_a_kernel_with_many_short_calls_gets_as_much_as_one_long_call(where):
    steps, delay_s = 16, 0.04
    plant("allreduce", where, "rotating", ranks=2, steps=steps, delay_s=delay_s)
    causes = [each for each in report()["wait_causes"] if each["path"][-1:] == ["planted"]]
    assert sum(each["wait_s"] for each in causes) == pytest.approx(steps * delay_s / 2, rel=0.5)


def test_a_late_kernel_is_found_when_the_library_leaves_the_others_out():
    steps, delay_s = 6, 0.02
    plant("allreduce", "behind", "rotating", "openmpi", 2, steps, delay_s, filter="planted|MPI_")
    (cause,) = (cause for cause in report()["causes"] if cause["path"] == ["step", "planted"])
    assert cause["wait_s"] == pytest.approx(steps * delay_s / 2, rel=0.5)


def test_a_slow_rank_that_waits_for_a_slower_one_gets_no_finding():
    """Rank 1 holds up rank 2, but the run would be no shorter without that."""
    plant("ring", "two", 0, steps=12)
    assert {"/".join(cause["path"]) for cause in report()["causes"]} >= {
        "step/planted",
        "step/less",
    }
    blamed = [each["subject"] for each in findings() if each["code"] == "imbalance"]
    assert blamed == ["planted on rank 0"]


def test_the_root_of_a_reduction_waits_for_the_late_rank_directly():
    plant("reduce", "kernel", 2)
    parsed = report()
    assert first_cause(parsed) == ("step/planted", 2)
    assert parsed["causes"][0]["passed_on_s"] < parsed["causes"][0]["wait_s"] / 3


def test_small_messages_between_ranks_that_work_in_turn_are_no_transfer():
    plant("sweep", "kernel", "none", ranks=3, steps=3, delay_s=0.1)
    parsed = report()
    assert waiting(parsed) > 0.75 * nodes(parsed)["step/MPI_Recv"]["time_s"]["mean"]
    assert parsed["efficiency"]["serialisation"] < 0.8 < parsed["efficiency"]["transfer"]


@pytest.mark.parametrize("ranks", [2, 4])
def test_a_kernel_that_ranks_run_in_turn_is_not_called_uneven(ranks):
    plant("sweep-allreduce", "kernel", "none", ranks=ranks)
    parsed = report()
    assert first_cause(parsed) == ("step/sweep", None)
    assert parsed["causes"][0]["in_turn"]
    assert "in turn" in kpreport("waits", "--top", 1).stdout.split("Efficiency")[0]
    assert any('"sweep" runs on one rank after another' in f["message"] for f in findings())


def test_the_saving_includes_the_ranks_that_end_early():
    """Only rank 3 waits for rank 1, but ranks 0 and 2 gain as much from an even load."""
    plant("halves", "kernel", 1)
    time = nodes(report())["step/planted"]["time_s"]
    (finding,) = (f for f in findings() if f["subject"] == "planted on rank 1")
    assert finding["cost_s"] == pytest.approx(time["max"] - time["mean"], rel=0.3)
    assert "before the last" in kpreport("waits").stdout


def test_the_efficiency_is_unknown_if_other_threads_make_the_calls():
    plant("other-thread", "kernel", 1, ranks=2)
    assert set(report()["efficiency"].values()) == {None}
    assert "other threads make the MPI calls" in kpreport("waits").stdout


def test_alternating_host_code_is_named_and_not_the_kernel_or_its_neighbour():
    plant("allreduce", "host-beside", "rotating", ranks=2, steps=12)
    parsed = report()
    assert first_cause(parsed) == ("step", None)
    if parsed["ranks"][0].get("samples"):
        assert parsed["causes"][0]["function"] == "tidy_up"
        assert any("tidy_up takes longer now on one rank" in f["message"] for f in findings())


@pytest.mark.parametrize(("exchange", "ranks"), [("allreduce", 2), ("ring", 2), ("halo", 3)])
def test_one_stall_among_more_calls_than_the_sample_holds(exchange, ranks):
    plant(exchange, "host", "once", ranks=ranks, steps=400, delay_s=0.0005)
    (cause,) = (cause for cause in report()["causes"] if cause["path"] == ["step"])
    assert cause["wait_s"] >= 0.8 * 400 * 0.0005 * (ranks - 1) / ranks


def test_each_calling_line_has_its_own_waiting():
    plant("two-lines", "kernel", 1, ranks=2)
    node = nodes(report())["step/MPI_Allreduce"]
    first, second = sorted(node["sites"], key=lambda site: site["line"])
    waits = [site.get("wait_s", {"mean": 0})["mean"] for site in (first, second)]
    assert waits[0] > 0.25 * STEPS * DELAY_S > waits[1]
    assert sum(waits) == pytest.approx(node["wait_s"]["mean"], abs=1e-6)
    assert kpreport("waits", "--sites").stdout.count("step/MPI_Allreduce") == 2


@both
@pytest.mark.parametrize("ranks", [2, 4])
@pytest.mark.parametrize("exchange", ["large-ring", "large-waits", "large-alltoall"])
def test_a_balanced_exchange_of_large_messages_is_transfer(exchange, ranks, mpi):
    """The kernels are empty, since a busy machine would really make a sleep longer on one rank."""
    plant(exchange, "kernel", "none", mpi, ranks, steps=50, delay_s=0)
    parsed, blamed = from_rank_files_and_merged()
    assert blamed == []
    assert waiting(parsed) < 0.25 * time_in_mpi(parsed)
    transfer, serialisation = (parsed["efficiency"][key] for key in ("transfer", "serialisation"))
    assert 1 - transfer > transfer * (1 - serialisation), "more of the run is lost to transfer"


def test_filters_and_single_ranks_keep_what_the_whole_run_shows():
    plant("ring", "kernel", 2)
    whole = report()
    without_calls = report("--ignore", "MPI_")
    assert results(without_calls)[1:] == close_to(results(whole)[1:])
    merged = report("--ignore", "MPI_", the_run() / "merged.kpt")
    assert results(merged) == close_to(results(without_calls))
    without_cause = report("--ignore", "planted")
    assert ["step", "planted"] not in [cause["path"] for cause in without_cause["causes"]]
    assert "leaves no cause" in kpreport("waits", "--focus", "MPI_Waitall").stdout
    assert waiting(without_cause) == pytest.approx(waiting(whole), abs=1e-6)
    for ranks in ("0,1", "0"):
        part = report("--ranks", ranks)
        assert part["efficiency"] == pytest.approx(whole["efficiency"], abs=1e-5)
        Path("part.json").write_text(json.dumps(part))
        assert report("part.json")["efficiency"] == pytest.approx(whole["efficiency"], abs=1e-5)
    assert first_cause(report("--ranks", "0")) == ("step/planted", 2)
    assert waiting(report("--ranks", "2")) < waiting(report("--ranks", "0")) / 2


def test_without_the_late_rank_s_file_the_waiting_is_a_bound():
    plant("allreduce", "kernel", 2, ranks=3)
    files = [the_run() / f"rank{rank}.kpt" for rank in (0, 1)]
    parsed = report(*files)
    call = nodes(parsed)["step/MPI_Allreduce"]
    assert call["wait_s"]["mean"] + call["unsplit_s"]["mean"] == pytest.approx(
        call["time_s"]["mean"]
    )
    assert parsed["efficiency"]["is_bound"]
    assert ">= " in kpreport("waits", *files).stdout


def test_the_gate_holds_a_budget_on_the_efficiency():
    plant("allreduce", "kernel", 1, ranks=2)

    def compare(rule, status):
        Path("rules.json").write_text(json.dumps({"rules": [rule]}))
        return kpreport("compare", the_run(), the_run(), "--rules", "rules.json", status=status)

    balance = report()["efficiency"]["load_balance"]
    compare({"metric": "efficiency.load_balance", "budget": balance - 0.01}, 0)
    failed = compare({"metric": "efficiency.load_balance", "budget": balance + 0.01}, 1)
    assert "load balance" in failed.stdout and "under its budget" in failed.stdout
    for rule, message in [
        ({"metric": "efficiency.balance", "budget": 0.5}, "the factors of the efficiency are"),
        ({"metric": "efficiency.parallel", "budget": 80}, "from 0 to 1"),
        ({"metric": "efficiency.gpu_parallel", "budget": 0.5}, "does not give its GPU efficiency"),
    ]:
        assert message in compare(rule, 2).stderr


def test_mpi_s_start_and_end_are_measured_and_are_no_work():
    play("push start", "mpi-init", "pop", "barrier", "mpi-finalize", mpi="openmpi", ranks=2)
    parsed = report()
    start = nodes(parsed)["start"]
    assert 0.5 * start["time_s"]["mean"] < start["mpi_setup_s"]["mean"] <= start["time_s"]["mean"]
    assert parsed["run"]["root"]["mpi_setup_s"]["min"] > 0
    elapsed = parsed["mpi_times"][0]["elapsed_s"]["mean"]
    assert elapsed <= parsed["run"]["wall_s"]["mean"] - start["mpi_setup_s"]["mean"]


def test_inputs_without_the_data_say_so():
    old = Path(__file__).parents[1] / "input/version-1/merged.kpt"
    assert report(old)["causes"] is None
    assert report(old)["efficiency"]["serialisation"] is None
    plant("allreduce", "kernel", "none", ranks=2, steps=1, mpi_calls="off")
    assert set(report()["efficiency"].values()) == {None}
    assert "MPI calls were not timed" in kpreport("waits").stdout
