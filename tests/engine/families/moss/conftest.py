import pytest

import backends


@pytest.fixture
def ggml():
    """For what does not depend on the backend, as MLX's CPU build is slow to compile."""
    return backends.create("ggml", "cpu", threads=1)
