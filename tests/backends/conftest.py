import pytest

import backends
from tests.conftest import TEST_BACKENDS

# Our CPU kernels share out work among threads, and ggml's own must stand in where ours cannot be built.
CPU_VARIANTS = ["ggml:cpu:three-threads", "ggml:cpu:stock"] if "ggml:cpu" in TEST_BACKENDS else []


@pytest.fixture(params=TEST_BACKENDS + CPU_VARIANTS)
def backend(request):
    name, device, *variant = request.param.split(":")
    backend = backends.create(name, device, threads=3 if variant == ["three-threads"] else 1)
    if variant == ["stock"]:
        backend.own_kernels = None
    return backend
