"""CUDA's queue of two steps, on a CPU that puts off every copy and step for as long as CUDA might."""

from collections import deque

import numpy as np
import pytest

import backends
from backends.ggml import staging
from backends.ggml.binding import library
from backends.ggml.queue import Queue


@pytest.fixture
def lazy(monkeypatch):
    g, stream, backend = library(), deque(), backends.create("ggml", "cpu", 1)

    def put_off(name):
        call = getattr(g, name)
        monkeypatch.setattr(g, name, lambda *arguments: stream.append((call, arguments)) or 0)

    def run_until(event):
        while (work := stream.popleft()) != event:
            if isinstance(work, tuple):
                work[0](*work[1])

    for name in ("tensor_set", "tensor_get", "tensor_copy", "graph_compute"):
        put_off(f"backend_{name}_async")
    memory = g.backend_get_default_buffer_type(backend._handle)
    monkeypatch.setattr(g, "backend_dev_host_buffer_type", lambda device: memory)
    monkeypatch.setattr(g, "backend_event_new", lambda device: object())
    monkeypatch.setattr(g, "backend_event_free", lambda event: None)
    monkeypatch.setattr(g, "backend_event_record", lambda event, handle: stream.append(event))
    monkeypatch.setattr(g, "backend_event_synchronize", run_until)
    backend._queue = Queue(backend._handle, "cuda")
    yield backend
    backend.wait()


@pytest.mark.parametrize("seed", range(8))
def test_results_are_right_in_whatever_order_they_are_passed_on_read_or_dropped(lazy, seed):
    random, step = np.random.default_rng(seed), lazy.compile(lambda x, y: (x + y, x - y))
    held = {size: [(np.ones(size),) * 2] for size in (5, 20_000)}
    for _ in range(150):
        own = held[size := random.choice(list(held))]
        (x, x_value), (y, y_value) = (own[-1 - random.integers(min(len(own), 6))] for _ in range(2))
        action = random.integers(8)
        if action == 0:
            own.append((random.integers(-3, 4, size).astype(float),) * 2)
        elif action == 1 and not isinstance(x, np.ndarray):
            np.testing.assert_array_equal(x.get(), x_value)
        elif action == 2:
            del own[: len(own) // 2]
        elif action == 3 and not random.integers(5):
            lazy.trim()
        else:
            values = x_value.astype("f4") + y_value.astype("f4"), x_value.astype("f4") - y_value.astype("f4")
            own += zip(step(x, y), values, strict=True)
    for result, value in (*held[5], *held[20_000]):
        np.testing.assert_array_equal(result if isinstance(result, np.ndarray) else result.get(), value)


def test_pinned_memory_is_used_again_and_an_unread_result_is_never_copied_by_the_host(lazy, monkeypatch):
    pinned, moved, buffer = [], [], staging._Buffer
    monkeypatch.setattr(staging, "_Buffer", lambda *given: pinned.append(given) or buffer(*given))
    step = lazy.compile(lambda x, y: x + y)
    older, newer = (step(np.ones(50_000), np.zeros(50_000)) for _ in range(2))
    with monkeypatch.context() as patch:
        patch.setattr("backends.ggml.queue._move", lambda *given: moved.append(given))
        for _ in range(30):
            older, newer = newer, step(older, newer)
    assert set(newer.get().tolist()) == {2_178_309}
    assert not moved and len(pinned) < 12
