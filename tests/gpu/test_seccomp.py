"""The search for a static runtime's pointers makes no call that a service's filter kills for."""

import harness
import pytest
from cuda_support import play, recorded, was_waited_for


@pytest.mark.skipif(harness.SANITIZED, reason="the sanitizers make calls that the filter bars")
def test_a_capture_through_a_static_runtime_is_seen_under_a_filter():
    setup = f"subscribe runtime {harness.program('libmock_runtime.so')} static-kokkos start"
    steps = "capture for captured 5000 replay for after 20000 finish"
    play(f"device 0 {setup} {steps}", mock=True, launcher=harness.as_service(), sample="")
    _, nodes, _ = recorded()
    assert nodes["captured"]["calls"]["mean"] == 1 and was_waited_for(nodes["after"], 0.02)
