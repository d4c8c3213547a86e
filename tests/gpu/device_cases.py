"""What must hold on any CUDA driver. test_mock.py and test_device.py each supply `play`, and the
library with a CUDA runtime of its own as `runtime`."""

import json
import re
import signal

import harness
import pytest
from cuda_support import gpu_s, launches, near, only_line, recorded

SCRATCH_BYTES = 8 << 20  # that cuda_script allocates with each device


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
    assert report["run"]["timing"] == "fenced"
    assert nodes["k"]["time_s"]["mean"] >= 0.02 and "gpu_s" not in nodes["k"]
    assert rank["gpu_name"] and rank["gpu_id"]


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
    assert report["run"]["timing"] == "fenced" and nodes["captured"]["calls"]["mean"] == 1
    assert nodes["after"]["time_s"]["mean"] >= 0.02 and nodes["later"]["time_s"]["mean"] >= 0.02


def test_a_capture_that_no_stand_in_saw_is_found_on_a_blocking_stream(play):
    play("device 0 blocking capture start for captured 1 replay for after 20000 finish", gpu="off")
    assert recorded()[1]["after"]["time_s"]["mean"] >= 0.02


@pytest.mark.parametrize(
    ("setup", "options"),
    [
        ("subscribe runtime {} start", {}),
        ("subscribe start runtime {}", {}),
        ("subscribe runtime {} static-kokkos start", {}),
        ("runtime {} start subscribe for first 1", {}),
        ("runtime {} static-kokkos start", {"fence": "always"}),
    ],
    ids=["earlier", "later", "in-kokkos", "after-hand-over", "beside-cupti"],
)
def test_a_capture_through_a_static_runtime_is_seen(play, runtime, setup, options):
    steps = "capture for captured 5000 replay for after 20000 finish"
    play(f"device 0 {setup.format(runtime)} {steps}", **options)
    report, nodes, _ = recorded()
    assert report["run"]["timing"] == "fenced" and nodes["captured"]["calls"]["mean"] == 1
    assert nodes["after"]["time_s"]["mean"] >= 0.02


def test_a_fence_keeps_the_current_device(play):
    done = play("device 0 start threads 1 device 1 end for k 1 current finish", gpu="off")
    assert done.stdout == "0\n" and recorded()[0]["run"]["timing"] == "fenced"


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
    report, nodes, _ = recorded()
    assert gpu_s(nodes["before"]) == near(0.03) and nodes["after"]["time_s"]["mean"] >= 0.03
    assert gpu_s(nodes["after"]) == near(nodes["after"]["time_s"]["mean"])
    assert "began to use CUPTI itself" in only_line(done)
    assert list(harness.warnings(report)) == ["gpu-timer-handed-over"]


def test_a_program_that_traces_without_subscribing_keeps_cupti(play):
    done = play("device 0 trace activity start for k 10000 finish traced")
    assert done.stdout.split()[::2] == ["1", "usual-clock"]
    assert "CUPTI is taken" in only_line(done)


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGTERM])
def test_a_crash_keeps_the_time_of_work_before_an_unfinished_kernel(play, number):
    script = f"device 0 start repeat 5 for done 4000 end sync for endless 9000000 raise {number:d}"
    play(script, status=-number, extra={"ASAN_OPTIONS": "handle_segv=0"})
    assert gpu_s(recorded()[1]["done"]) == near(0.02)
