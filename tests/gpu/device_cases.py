"""What must hold on any CUDA driver. test_mock.py and test_device.py each supply `play`, the
library with a CUDA runtime of its own as `runtime`, and a number of `stress_launches`."""

import json
import os
import re
import signal

import harness
import pytest
from cuda_support import error_s, gpu_s, launches, near, only_line, recorded, was_waited_for

SCRATCH_BYTES = 8 << 20  # that cuda_script allocates with each device


def fenced_timing(options):
    return "fenced" if options.get("fence") == "always" else "sampled"


def test_kernels_get_their_device_time_without_fences(play):
    done = play("""device 0 start push Step
        repeat 20 stream 0 for left 200 stream 1 for right 700 end for long 50000 pop finish""")
    report, nodes, rank = recorded()
    assert done.stderr == "" and report["warnings"] == []
    assert report["run"]["timing"] == "device"
    assert set(nodes) == {"Step", "Step/left", "Step/right", "Step/long"}
    assert gpu_s(nodes["Step/left"]) == near(20 * 200e-6)
    assert gpu_s(nodes["Step/right"]) == near(20 * 700e-6)
    assert gpu_s(nodes["Step/long"]) == near(0.05), "it was still running at Kokkos's end"
    assert gpu_s(nodes["Step"]) == rank["gpu_s"] == near(0.068)
    assert launches(nodes["Step/left"]) == 20
    assert rank["gpu_name"]
    assert re.fullmatch(r"GPU-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", rank["gpu_id"])


def test_device_times_have_quantiles(play):
    play("device 0 start repeat 5 repeat 9 for k 1000 end for k 20000 end finish")
    _, nodes, _ = recorded()
    assert nodes["k"]["gpu_fastest_s"]["max"] == near(0.001)
    assert nodes["k"]["gpu_p50_s"]["max"] == pytest.approx(0.001, rel=0.07)


def test_overlapping_work_is_busy_time_once(play):
    play("device 0 start for warm 1 sync for outer 600000 stream 1 for inner 30000 finish")
    _, _, rank = recorded()
    assert rank["gpu_s"] == near(0.63)
    assert rank["gpu_busy_s"] == near(0.6)


def test_other_work_goes_under_its_own_name(play):
    play("""device 0 start spin 1000 push R spin 3000 spin 3000 memset 4096 memcpy 1000000
        copy 4000000 host serial 5000 pop push G graph 3 pop finish""")
    report, nodes, rank = recorded()
    spin = "spin(unsigned long long)"
    assert gpu_s(nodes[spin]) == near(0.001)
    assert gpu_s(nodes[f"R/{spin}"]) == near(0.006)
    assert gpu_s(nodes[f"R/serial/{spin}"]) == near(0.005)
    assert gpu_s(nodes[f"G/{spin}"]) == near(0.009)
    assert nodes[f"G/{spin}"]["kind"] == "device" and nodes[f"G/{spin}"]["calls"]["mean"] == 6
    assert launches(nodes["R/[memset]"]) == 1
    copies = nodes["R/[memcpy host to device]"], nodes["R/from -> to (Host->Cuda)"]
    assert [node["bytes"]["mean"] for node in copies] == [1000000, 4000000]
    assert rank["gpu_copy_bytes"] == 5000000
    assert rank["gpu_copy_s"] == pytest.approx(sum(map(gpu_s, copies))) and rank["gpu_copy_s"] > 0
    assert rank["gpu_s"] == pytest.approx(sum(gpu_s(nodes[top]) for top in (spin, "R", "G")))
    assert report["warnings"] == []


def test_host_threads(play):
    play("device 0 start threads 4 repeat 10 for a 300 for b 900 end end finish")
    _, nodes, _ = recorded()
    assert gpu_s(nodes["[other threads]/a"]) == near(40 * 300e-6)
    assert gpu_s(nodes["[other threads]/b"]) == near(40 * 900e-6)


def test_two_devices(play):
    play("device 0 start for first 1000 device 1 for second 2000 finish")
    _, nodes, rank = recorded()
    assert (gpu_s(nodes["first"]), gpu_s(nodes["second"])) == (near(0.001), near(0.002))
    assert len(set(rank["gpu_id"].split(","))) == 2 and rank["host_gpus"] >= 2


def test_peak_of_device_memory(play):
    mib = 1 << 20
    ways = ["plain", "managed", "async", "pitched", "handle"]
    each = " ".join(f"alloc {way} {2 * mib << i}" for i, way in enumerate(ways))
    play(f"""device 0 alloc plain {mib} start free repeat 2 repeat 1000 alloc plain 1024 end {each}
        sync repeat 1005 free end end alloc plain {mib} finish""")
    assert recorded()[2]["gpu_memory_peak_bytes"] == SCRATCH_BYTES + 1000 * 1024 + 62 * mib


def test_device_memory_from_before_kokkos_counts(play):
    play("""device 0 alloc plain 300000000 alloc plain 1000 alloc plain 5000 alloc plain 70000000
        start alloc plain 20 free free alloc plain 4000 finish""")
    assert recorded()[2]["gpu_memory_peak_bytes"] == SCRATCH_BYTES + 370006020


def test_records_outlive_their_context(play):
    done = play("device 0 start for early 5000 sync reset device 0 for late 3000 finish spin 1")
    _, nodes, _ = recorded()
    assert (gpu_s(nodes["early"]), gpu_s(nodes["late"])) == (near(0.005), near(0.003))
    assert done.stderr == ""


def test_checkpoints_disturb_neither_a_capture_nor_the_totals(play):
    play("device 0 start repeat 5 for k 2000 graph 1 end finish", checkpoint=0.005)
    assert recorded()[2]["gpu_s"] == near(0.025)


@pytest.mark.parametrize(("ending", "status"), [("raise 15", -signal.SIGTERM), ("exit", 0)])
def test_an_unfinished_rank_keeps_its_gpu_time(play, ending, status):
    play(f"device 0 start for done 4000 sync {ending}", status=status)
    report, nodes, _ = recorded()
    assert not report["run"]["complete"] and gpu_s(nodes["done"]) == near(0.004)


def test_timeline_has_device_work_on_the_hosts_clock(play):
    play("device 0 start sleep 20 push R for k 3000 sync sleep 5 pop finish", timeline=1)
    trace = json.loads(harness.kpreport("export", "--format", "chrome").stdout)
    events = [event for event in trace["traceEvents"] if event["ph"] == "X"]
    (region,) = (event for event in events if event["name"] == "R")
    (work,) = (e for e in events if e["name"] == "k" and e["tid"] != region["tid"])
    assert work["dur"] == near(3000)
    assert region["ts"] - 50 < work["ts"] < region["ts"] + region["dur"] - work["dur"]


@pytest.mark.parametrize(
    ("before", "options", "reason"),
    [("subscribe", {}, "CUPTI is taken by another tool"), ("", {"gpu": "off"}, "KPMPI_GPU is off")],
)
def test_fences_take_over(play, before, options, reason):
    done = play(f"device 0 {before} start repeat 2 for k 10000 end finish", **options)
    report, nodes, rank = recorded()
    assert reason in only_line(done)
    assert report["run"]["timing"] == "sampled"
    assert was_waited_for(nodes["k"], 0.02) and error_s(nodes["k"]) > 0
    assert rank["gpu_name"] and rank["gpu_id"] and "gpu_busy_s" not in rank
    assert 1e11 < rank["gpu_bytes_per_second"] < 1e14


def test_fence_always_gives_both_times(play):
    play("device 0 start for k 10000 finish", fence="always")
    _, nodes, _ = recorded()
    assert nodes["k"]["time_s"]["mean"] >= 0.01 and gpu_s(nodes["k"]) == near(0.01)


@pytest.mark.parametrize(("gpu", "timing"), [("auto", "device"), ("off", "launch-only")])
def test_fence_never(play, gpu, timing):
    play("device 0 start for k 1000 finish", fence="never", gpu=gpu)
    assert recorded()[0]["run"]["timing"] == timing


def test_gpu_on_covers_a_context_that_comes_later(play):
    done = play("start device 0 push R spin 2000 pop finish", gpu="on")
    _, nodes, rank = recorded()
    assert gpu_s(nodes["R"]) == near(0.002) and rank["gpu_name"] and done.stderr == ""


def test_a_forked_child_leaves_the_timer_alone(play):
    script = "device 0 start for k 1000 fork for k 1000 finish"
    done = play(script, extra={"LSAN_OPTIONS": "detect_leaks=0"})
    assert gpu_s(recorded()[1]["k"]) == near(0.002) and done.stderr == ""


def test_snapshots_behind_a_long_queue_lose_nothing(play):
    each = "sleep 200 for long 1500000 repeat 500 for k 1 sleep 3 end"
    play(f"device 0 start threads 8 {each} end finish", checkpoint=0.005)
    report, nodes, _ = recorded()
    assert launches(nodes["[other threads]/k"]) == 4000 and report["warnings"] == []


@pytest.mark.parametrize("options", [{"gpu": "off"}, {"fence": "always"}])
@pytest.mark.parametrize("stream", ["", "blocking"])
def test_no_fence_falls_inside_a_capture(play, stream, options):
    play(
        f"""device 0 {stream} start capture for captured 5000 stream 1 for beside 1 stream 0 replay
        for after 20000 capture spoil for later 20000 finish""",
        **options,
    )
    report, nodes, _ = recorded()
    assert (
        report["run"]["timing"] == fenced_timing(options)
        and nodes["captured"]["calls"]["mean"] == 1
    )
    assert was_waited_for(nodes["after"], 0.02) and was_waited_for(nodes["later"], 0.02)


def test_a_capture_that_no_stand_in_saw_is_found_on_a_blocking_stream(play):
    play("device 0 blocking capture start for captured 1 replay for after 20000 finish", gpu="off")
    assert was_waited_for(recorded()[1]["after"], 0.02)


@pytest.mark.parametrize(
    ("setup", "options"),
    [
        ("subscribe runtime {} start", {}),
        ("subscribe start runtime {}", {}),
        ("subscribe runtime {} static-kokkos start", {}),
        ("runtime {} start subscribe for first 1", {}),
        ("runtime {} static-kokkos start subscribe", {}),
        ("runtime {} static-kokkos start", {"fence": "always"}),
    ],
    ids=["earlier", "later", "in-kokkos", "after-hand-over", "kokkos-hand-over", "beside-cupti"],
)
def test_a_capture_through_a_static_runtime_is_seen(play, runtime, setup, options):
    steps = "capture for captured 5000 replay for after 20000 finish"
    play(f"device 0 {setup.format(runtime)} {steps}", **options)
    report, nodes, _ = recorded()
    assert (
        report["run"]["timing"] == fenced_timing(options)
        and nodes["captured"]["calls"]["mean"] == 1
    )
    assert was_waited_for(nodes["after"], 0.02)


@pytest.mark.parametrize("through", ["runtime {}", ""], ids=["static", "linked"])
def test_a_capture_that_is_open_when_cupti_is_given_up_is_seen(play, runtime, through):
    steps = "capture subscribe for captured 5000 replay for after 20000 finish"
    play(f"device 0 {through.format(runtime)} start {steps}")
    _, nodes, _ = recorded()
    assert "launch-only" in nodes["captured"]["flags"] and was_waited_for(nodes["after"], 0.02)


# CUDA's waits are events. For SYCL, a thread of the library's calls Kokkos's fence.
ON_EACH_BACKEND = pytest.mark.parametrize("backend", [2, 7], ids=["cuda", "sycl"])


@ON_EACH_BACKEND
def test_a_kernel_that_waits_for_the_host_does_not_hang_the_job(play, backend):
    """While it is held, the program launches, waits, allocates and captures on another stream."""
    beside = "stream 1 for beside 100 sync-stream alloc plain 4096 capture for captured 1 replay"
    step = f"stream 0 await held {beside} release sync sleep 20 for free 5000 sync"
    play(f"device 0 backend {backend} start repeat 12 {step} end finish", gpu="off")
    report, nodes, _ = recorded()
    assert report["run"]["timing"] == "sampled" and "[other threads]" not in nodes
    assert "gpu-wait-given-up" in harness.warnings(report)
    assert "launch-only" in nodes["held"]["flags"] and not nodes["held"].get("gpu_s")
    assert gpu_s(nodes["free"]) + error_s(nodes["free"]) >= 0.9 * 0.06
    assert report["run"]["wall_s"]["mean"] < 8, "only the first wait is long"


@ON_EACH_BACKEND
def test_a_job_ends_while_a_wait_is_overdue(play, backend):
    done = play(f"device 0 backend {backend} start await held for behind 1 exit", gpu="off")
    _, nodes, _ = recorded()
    assert "launch-only" in nodes["held"]["flags"] and "launch-only" in nodes["behind"]["flags"]
    assert "estimating the GPU time" in done.stderr


@ON_EACH_BACKEND
def test_a_kernel_that_outlasts_the_wait_gets_its_time(play, backend):
    play(f"device 0 backend {backend} start for long 3000000 finish", gpu="off")
    report, nodes, _ = recorded()
    assert gpu_s(nodes["long"]) == pytest.approx(3, rel=0.1)
    assert "launch-only" not in nodes["long"]["flags"]
    assert "gpu-wait-given-up" not in harness.warnings(report)


def test_a_fence_keeps_the_current_device(play):
    done = play("device 0 start threads 1 device 1 end for k 1 current finish", gpu="off")
    assert done.stdout == "0\n" and recorded()[0]["run"]["timing"] == "sampled"


def test_one_thread_s_fence_never_meets_another_s_capture(play):
    each = "repeat 200 for run 20 capture for captured 20 replay end"
    play(f"device 0 start sync threads 3 {each} end finish", gpu="off")
    assert recorded()[1]["[other threads]/captured"]["calls"]["mean"] == 600


@pytest.mark.parametrize("how", ["subscribe", "dlsym", "activity"])
def test_cupti_is_handed_to_a_program_that_wants_it_later(play, how):
    done = play(f"""device 0 start for before 30000 push R trace {how} pop
        repeat 3 for after 10000 end finish spin 10000 traced""")
    kernels, microseconds, clock = done.stdout.split()
    assert (int(kernels), int(microseconds), clock) == (4, near(40000), "usual-clock")
    report, nodes, rank = recorded()
    assert not rank.get("gpu_busy_s") and "gpu_parallel" not in report.get("efficiency", {})
    assert gpu_s(nodes["before"]) == near(0.03) and was_waited_for(nodes["after"], 0.03)
    assert error_s(nodes["before"]) == 0 and error_s(nodes["after"]) > 0
    assert "began to use CUPTI itself" in only_line(done)
    assert list(harness.warnings(report)) == ["gpu-timer-handed-over"]


def test_a_program_that_traces_without_subscribing_keeps_cupti(play):
    done = play("device 0 trace activity start for k 10000 finish traced")
    assert done.stdout.split()[::2] == ["1", "usual-clock"]
    assert "CUPTI is taken" in only_line(done)


def test_a_program_that_traces_no_kernels_keeps_cupti(play):
    done = play("device 0 trace-memsets start for k 10000 finish traced")
    assert done.stdout.split()[0] == "0" and "CUPTI is taken" in only_line(done)


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGTERM])
def test_a_crash_keeps_the_time_of_work_before_an_unfinished_kernel(play, number):
    script = f"device 0 start repeat 5 for done 4000 end sync for endless 9000000 raise {number:d}"
    play(script, status=-number, extra={"ASAN_OPTIONS": "handle_segv=0"})
    assert gpu_s(recorded()[1]["done"]) == near(0.02)


def test_a_signal_that_the_program_survives_costs_no_running_kernel_its_time(play):
    play("device 0 handle 15 start for running 1000000 raise 15 sync finish")
    report, nodes, _ = recorded()
    assert gpu_s(nodes["running"]) == near(1) and "gpu-records-dropped" not in harness.warnings(
        report
    )


@pytest.mark.parametrize("threads", [1, 3])
def test_no_launch_is_lost_among_constant_flushes_on_one_core(play, stress_launches, threads):
    """Each snapshot has CUPTI flush, and takes the core from a thread that is likely to be in a
    launch. The kernels are empty, since only a buffer whose work has ended is given back."""
    rounds = stress_launches // threads // 100
    each = f"repeat {rounds} repeat 100 for k 0 end memset 8 sync-stream end"
    one_core = ["taskset", "-c", min(os.sched_getaffinity(0))]
    script = f"device 0 start snapshots threads {threads} {each} end end finish"
    play(script, launcher=one_core, gpu="exact")
    _, nodes, rank = recorded()
    assert launches(nodes["[other threads]/k"]) == stress_launches
    assert launches(nodes["[other threads]/[memset]"]) == stress_launches // 100
    assert not rank.get("gpu_dropped_records")


def test_the_kernels_of_a_graph_have_the_labels_they_were_captured_with(play):
    play("""device 0 start push Build capture for first 1000 for second 3000 spin 500 pop
        push Run replay pop finish""")
    _, nodes, _ = recorded()
    assert (gpu_s(nodes["Run/first"]), gpu_s(nodes["Run/second"])) == (near(0.001), near(0.003))
    assert gpu_s(nodes["Run/spin(unsigned long long)"]) == near(0.0005)
    assert gpu_s(nodes["Build"]) == 0


def test_shapes_are_those_that_the_driver_gives(play):
    done = play("""device 0 start shape 300 96 20000 repeat 3 for wide 100 end needs
        shape 5 1024 0 for wide 100 needs spill shape 7 32 0 for local 100 needs finish""")
    rows = {row["grid_x"]: row for row in recorded()[0]["launch_shapes"]}
    launched = [(300, 96, 20000, "wide"), (5, 1024, 0, "wide"), (7, 32, 0, "local")]
    assert len(rows) == 3 and rows[300]["timed_launches"]["mean"] == 3
    for (blocks, threads, shared, label), line in zip(
        launched, done.stdout.splitlines(), strict=True
    ):
        row = rows[blocks]
        needs = [row.get(key, 0) for key in ("registers", "local_bytes", "resident_blocks")]
        assert needs == [int(word) for word in line.split()]
        assert row["path"] == [label] and row["block_x"] == threads
        assert row.get("dynamic_shared_bytes", 0) == shared
        assert row["resident_warps"] == row["resident_blocks"] * threads // 32
        assert (
            abs(row["occupancy_percent"] - 100 * row["resident_warps"] / row["warp_slots"]) <= 0.5
        )
    assert rows[7]["local_bytes"] >= 512


def test_advice_names_a_small_grid_and_local_memory(play):
    play("""device 0 start shape 4 128 0 for narrow 90000 shape 1 32 0 for cheap 100
        shape 256 1024 0 for full 90000 spill for local 90000 sync finish""")
    advice = json.loads(harness.kpreport("advise", "--format", "json").stdout)
    found = {(item["code"], item["subject"]) for item in advice["findings"]}
    ours = {pair for pair in found if pair[0] in ("low-occupancy", "register-spills")}
    assert ours == {("low-occupancy", "narrow"), ("register-spills", "local")}
    table = harness.kpreport("kernels").stdout.split("Launches on the GPU")[1]
    assert re.search(r" 4 +128 .* narrow\n", table) and re.search(r" 256 +1024 .* full\n", table)


# About half a second of launches, 100 at a time. Two kernels take turns, and one of them is uneven.
LAUNCH_BOUND = "repeat 50 jitter 0 for even 2 jitter 2 for uneven 6 end sync"


def test_a_launch_bound_phase_is_timed_in_part(play):
    rare = "jitter 0 for rare 300 spin 200 shape 64 1 0 for even 1000 shape 1 1 0"
    script = f"device 0 start repeat 8 repeat 150 {LAUNCH_BOUND} end {rare} end finish"
    play(script, gpu="exact", output="exact")
    exact = harness.nodes(harness.report("exact"))
    play(script)
    report, nodes, rank = recorded()
    assert report["run"]["timing"] == "device" and report["warnings"] == []
    assert all(error_s(node) == 0 for node in exact.values())
    assert {path: launches(node) for path, node in nodes.items()} == {
        path: launches(node) for path, node in exact.items()
    }
    for path in ("even", "uneven"):
        assert gpu_s(nodes[path]) == pytest.approx(gpu_s(exact[path]), rel=0.03)
        assert error_s(nodes[path]) <= 0.02 * gpu_s(nodes[path])
    for path in ("rare", "spin(unsigned long long)"):
        assert error_s(nodes[path]) == 0 and gpu_s(nodes[path]) == near(gpu_s(exact[path]))
    timed = {
        (row["path"][0], row["grid_x"]): row["timed_launches"]["mean"]
        for row in report["launch_shapes"]
    }
    assert timed["even", 64] == 8, "a larger grid is never taken for the usual one"
    assert rank["gpu_busy_s"] == pytest.approx(rank["gpu_s"], rel=0.01)
    if (
        launches(nodes["even"]) / report["run"]["wall_s"]["mean"] > 20000
    ):  # not on a crowded machine
        assert timed["uneven", 1] < 0.8 * launches(nodes["uneven"]) and error_s(nodes["uneven"]) > 0
        window = harness.nodes(harness.report("--from", report["run"]["wall_s"]["mean"] / 2))
        assert 0 < error_s(window["uneven"]) <= error_s(nodes["uneven"])


def test_threads_that_skip_launches_do_not_hide_each_other_s(play):
    each = "repeat 40 repeat 500 for short 1 end sync for long 150 spin 1 end"
    play(f"device 0 start threads 3 {each} end finish")
    report, nodes, _ = recorded()
    assert [launches(node) for path, node in sorted(nodes.items()) if "/" in path] == [
        120,
        60000,
        120,
    ]
    assert error_s(nodes["[other threads]/long"]) == 0 and report["warnings"] == []
