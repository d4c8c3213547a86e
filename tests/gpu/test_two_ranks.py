"""Two ranks under Open MPI, each on a mock GPU."""

import re

import harness
import pytest
from cuda_support import error_s, play, recorded


def play_two(first, second, **options):
    """Each script is a device's number, and the steps between the starts and the ends."""
    scripts = [
        f"device {gpu} mpi-start start {steps} finish mpi-end" for gpu, steps in (first, second)
    ]
    rank_0 = [harness.program("cuda_script"), *scripts[0].split()]
    launcher = [*harness.mpirun("openmpi", 1), *rank_0, ":", "-np", 1]
    play(scripts[1], mock=True, launcher=launcher, **options)


@pytest.mark.parametrize("other_device", [0, 1])
def test_on_a_shared_gpu_the_error_covers_a_wait_for_the_other_rank_s_turn(other_device):
    steps = "for first 1 mpi-barrier for short 2000 for long 200000 mpi-barrier"
    play_two((0, steps), (other_device, steps), gpu="off")
    nodes = recorded()[1]
    assert error_s(nodes["long"]) < 0.02
    assert (error_s(nodes["short"]) >= min(nodes["short"]["gpu_s"]["min"], 0.0029)) == (
        other_device == 0
    )


@pytest.mark.parametrize("gpu", ["auto", "off"])
def test_the_kernel_behind_a_late_rank_s_fence_is_named(gpu):
    steps = "repeat 4 for even 20000 for uneven {} fence wait mpi-barrier end"
    play_two((0, steps.format(10000)), (1, steps.format(150000)), gpu=gpu)
    waits = " ".join(harness.kpreport("waits").stdout.split())
    # Rank 1 has 4 x 140 ms more than rank 0, which is half of that more than the mean.
    found = re.search(r"On rank 1's GPU, \"uneven\" runs for (\d+) ms( \(\+-.*?\))? longer", waits)
    assert found, waits
    assert int(found[1]) == pytest.approx(280, rel=0.25) and bool(found[2]) == (gpu == "off")
    assert 'Kernel "uneven" takes longer on rank 1' in harness.kpreport("advise").stdout
