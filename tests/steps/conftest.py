import json

import pytest
from harness import kpreport


@pytest.fixture
def steps():
    """`kpreport steps --format json`, parsed."""

    def run(*arguments):
        return json.loads(kpreport("steps", "--format", "json", *arguments).stdout)

    return run
