"""The CUPTI shim on a real GPU, through driver calls. Skipped where there is none."""

import functools

import cuda_support
import pytest
from device_cases import *  # noqa: F403


@pytest.fixture
def play():
    return functools.partial(cuda_support.play, mock=False)
