import pytest

import backends
from tests.support import fish


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return fish.write_tiny(tmp_path_factory.mktemp("fish"))


@pytest.fixture
def ggml():
    """For what does not depend on the backend."""
    return backends.create("ggml", "cpu", threads=1)
