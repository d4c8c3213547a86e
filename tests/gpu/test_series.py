"""Device work lands in the bins in which it ran, however late its records come."""

import cuda_support
import harness
import pytest


@pytest.mark.parametrize("mock", [True, False], ids=["mock", "device"])
def test_late_records_reach_their_bins(mock):
    script = (
        "device 0 start for first 10 sync sleep 300 for slow 400000 sleep 600 host after 0 finish"
    )
    cuda_support.play(script, mock=mock)
    rows = [row for row in harness.report()["series"] if row["path"] == ["slow"]]
    times = [row["gpu_self_s"]["mean"] for row in rows if "gpu_self_s" in row]
    assert sum(times) == pytest.approx(cuda_support.gpu_s(cuda_support.recorded()[1]["slow"]))
    # Its one record comes after its end, and is shared out over the bins since its launch.
    assert len(times) >= 4 and max(times) < 0.3
    window = harness.nodes(harness.report("--from", "0"))
    assert window["slow"]["gpu_s"]["mean"] == pytest.approx(sum(times))
