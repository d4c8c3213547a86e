"""Real Kokkos on a real GPU. Needs a build that was given a Kokkos with CUDA."""

import json
import signal

import harness
import pytest
from cuda_support import gpu_s, launches, near, need_device, recorded


def run(name, *arguments, launcher=(), status=0, **options):
    need_device()
    command = [*launcher, harness.program(name), *arguments]
    return harness.run(command, harness.environment(**options), status)


def under(nodes, region):
    return {path: node for path, node in nodes.items() if node["path"][:-1] == [region]}


def test_reductions_scans_large_functors_and_copies():
    done = run("gpu_workloads", "patterns", 4000000)
    report, nodes, rank = recorded()
    assert report["run"]["timing"] == "device"
    assert not any(code.startswith("gpu-") for code in harness.warnings(report))
    assert gpu_s(nodes["Patterns/big"]) == near(0.003)
    assert launches(nodes["Patterns/big"]) >= 2, "its functor is copied first"
    assert launches(nodes["Patterns/prefix"]) >= 2 and launches(nodes["Patterns/sum"]) >= 1
    assert gpu_s(nodes["Patterns/long"]) == near(0.05)
    assert nodes["Patterns/long"]["time_s"]["mean"] < 0.025
    copies = [node for node in under(nodes, "Patterns").values() if node["kind"] == "copy"]
    assert len(copies) == 2 and all(1e9 < 32e6 / gpu_s(node) < 1e12 for node in copies)
    assert 64e6 <= rank["gpu_copy_bytes"] < 65e6
    assert "long" in done.stderr, "the summary ranks by GPU time"


def test_cublas_raw_cuda_and_a_graph():
    run("gpu_workloads", "foreign", 1000000)
    _, nodes, rank = recorded()
    assert any(n["kind"] == "device" and "dot" in path for path, n in under(nodes, "Blas").items())
    assert gpu_s(nodes["Raw/raw_spin(long long)"]) == near(0.002)
    assert gpu_s(nodes["Raw/on host/raw_spin(long long)"]) == near(0.003)
    assert gpu_s(nodes["Graph"]) == near(0.006)
    assert 1 << 30 <= rank["gpu_memory_peak_bytes"] < 1.25 * (1 << 30)


def test_host_threads_with_their_own_streams():
    run("gpu_workloads", "threads", 20)
    _, nodes, rank = recorded()
    for thread in range(4):
        for kernel in range(4):
            node = nodes[f"[other threads]/{thread}.{kernel}"]
            assert gpu_s(node) == near(20e-6 * (150 + 20 * (4 * thread + kernel)))
    assert rank["gpu_busy_s"] < rank["gpu_s"] / 2


def test_migrations():
    run("gpu_workloads", "migrations", 1000000)
    rank = recorded()[2]
    assert rank["gpu_migrations"] > 0
    # Up to three crossings of 8 MB: out to be filled, in for the kernel, out to be checked.
    assert 16e6 <= rank["gpu_migrated_bytes"] < 26e6


def test_two_ranks_share_the_gpu(tmp_path):
    done = run("gpu_workloads", "ranks", 100, launcher=harness.mpirun("openmpi", 2))
    spun = {line["rank"]: line["spun_s"] for line in map(json.loads, done.stdout.splitlines())}
    (merged,) = tmp_path.glob("kpmpi-out/*/merged.kpt")
    report = harness.report(merged)
    work = harness.nodes(report)["work"]
    assert work["gpu_s"]["min"] == near(min(spun.values()))
    assert work["gpu_s"]["max"] == near(max(spun.values()))
    assert work["gpu_s"]["max_rank"] == max(spun, key=spun.get)
    assert work["gpu_launches"]["min"] == work["gpu_launches"]["max"] >= 100
    assert work["gpu_imbalance_pct"] == pytest.approx(
        100 * (2 * max(spun.values()) / sum(spun.values()) - 1), abs=2
    )
    assert len({rank["gpu_id"] for rank in report["ranks"]}) <= report["ranks"][0]["host_gpus"]
    assert work["gpu_s"] == recorded()[1]["work"]["gpu_s"]


def test_the_example_overlaps_its_streams():
    run("streams", 50, 16)
    _, nodes, rank = recorded()
    assert launches(nodes["Pipeline/roots"]) >= 100
    assert rank["gpu_busy_s"] < 0.9 * rank["gpu_s"]
    assert rank["gpu_busy_s"] == pytest.approx(nodes["Pipeline"]["time_s"]["mean"], rel=0.1)


@pytest.mark.parametrize("options", [{"gpu": "off"}, {"fence": "always"}])
@pytest.mark.parametrize("flags", [0, 1], ids=["blocking", "non-blocking"])
def test_a_captured_stream_is_not_fenced(flags, options):
    done = run("gpu_workloads", "capture", flags, **options)
    assert json.loads(done.stdout)["spun_s"] == near(0.007)
    report, nodes, _ = recorded()
    assert report["run"]["timing"] == "fenced" and nodes["captured"]["calls"]["mean"] == 2
    assert nodes["after"]["time_s"]["mean"] >= 0.02


def test_a_kernel_s_fault_keeps_the_device_time_before_it():
    run("gpu_workloads", "fault", 900, status=-signal.SIGABRT)
    assert 0.7 <= gpu_s(recorded()[1]["healthy"]) <= 0.92, "the last eighth of a second may be lost"
