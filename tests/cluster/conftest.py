import cluster as machinery
import pytest


@pytest.fixture(scope="session")
def cluster():
    with machinery.started() as running:
        yield running
