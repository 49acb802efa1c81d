"""Compiled steps and their state, on every backend."""

import gc
import weakref
from dataclasses import dataclass

import numpy as np
import pytest

from engine.compute import ops
from engine.compute.precision import DType, Precision, WeightType
from engine.compute.state import Slot
from engine.errors import Cancelled
from tests.backends.test_ops import FLOATS, attended, convolved
from tests.support.steps import assert_close, f32_tolerance, load, normal


def test_a_hundred_steps_of_one_shape_trace_once(backend):
    traces = []

    def add(x, total):
        traces.append(x.shape)
        total.write(total.read() + x)
        return total.read()

    step, total = backend.compile(add), backend.slot((1, 2), DType.F32)
    results = [step(np.full((1, 2), float(count)), total) for count in range(100)]
    assert [result.get()[0, 0] for result in results] == np.arange(100).cumsum().tolist()
    assert len(traces) == backend.profile.graph_builds == 1


def test_fixed_values_and_nesting_reach_the_step(backend):
    @dataclass
    class Pair:
        first: object
        rest: object

    step = backend.compile(lambda pair, count: Pair(pair.first[:count], [pair.rest[0] * 2, None]))
    for count in (1, 3, 1):
        result = step(Pair(np.arange(4), (np.ones(1),)), count)
        assert result.first.get().tolist() == list(range(count))
        assert (result.rest[0].get().tolist(), result.rest[1]) == ([2.0], None)
    assert backend.profile.graph_builds == 2


def test_a_result_feeds_the_next_step_while_earlier_ones_are_read(backend):
    double = backend.compile(lambda x: x * 2)

    def doublings():
        value = np.ones(1)
        for _ in range(5):
            value = double(value)
            yield value

    assert [result.get()[0] for result in backend.ahead(doublings())] == [2, 4, 8, 16, 32]


def test_chunked_equals_whole_and_reset_equals_fresh(backend):
    x, w = normal(2, 23, 4), normal(6, 3, 4)
    kernel = load(backend, "kernel", w)

    def causal(chunk, history):
        padded = ops.concat([history.read(), chunk], 1)
        history.write(padded[:, -4:])
        return ops.conv1d(padded, kernel, dilation=2)

    step, history = backend.compile(causal), backend.slot((2, 4, 4), DType.F32)
    for cuts in ([1, 2, 9, 16], [], [22]):
        chunks = [step(chunk, history).get() for chunk in np.split(x, cuts, axis=1)]
        assert_close(np.hstack(chunks), convolved(x, w, 1, 2, (4, 0)), f32_tolerance(backend))
        backend.reset([history])


def test_slots_can_swap_and_old_reads_keep_their_values(backend):
    def swap(a: Slot, b: Slot):
        old_a, old_b = a.read(), b.read()
        a.write(old_b)
        b.write(old_a)
        return old_a, old_b + a.read()

    a, b = (backend.slot((1,), DType.F32) for _ in range(2))
    backend.compile(lambda slot, x: slot.write(x))(a, np.array([5.0]))
    step = backend.compile(swap)
    assert [[result.get()[0] for result in step(a, b)] for _ in range(3)] == [[5, 0], [0, 10], [5, 0]]


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_ring_survives_wrapping_with_a_position_for_each_row(backend, dtype):
    length, offsets = 8, np.array([[0], [5]])
    q, k, v = normal(2, 20, 4, 64), normal(2, 20, 2, 64, seed=1), normal(2, 20, 2, 64, seed=2)
    caches = [backend.cache(2, length, 2, 64, Precision(WeightType.F32, DType.F32, dtype)) for _ in range(2)]

    def attend(q, k, v, rows, mask, keys, values):
        keys.write(k, rows)
        values.write(v, rows)
        return ops.attention(q, keys.read(), values.read(), mask)

    step, filled = backend.compile(attend), np.zeros((2, 1, length), bool)
    for at in range(20):
        rows, now, seen = (offsets + at) % length, np.s_[:, at : at + 1], np.s_[:, max(0, at - 7) : at + 1]
        np.put_along_axis(filled, rows[:, None], True, axis=2)
        actual = step(q[now], k[now], v[now], rows, filled, *caches).get()
        assert_close(
            actual, attended(q[now], k[seen], v[seen], None), f32_tolerance(backend, 2 * FLOATS[dtype])
        )


def test_a_step_can_work_on_some_lanes_of_a_cache(backend):
    cache = backend.cache(3, 6, 2, 4, Precision(WeightType.F32, DType.F32))
    values, expected = normal(2, 2, 2, 4), np.zeros((3, 6, 2, 4))
    expected[1, [4, 1]], expected[2, [0, 2]] = values
    backend.compile(lambda cache, x, rows: cache.write(x, rows, 1))(cache, values, np.array([[4, 1], [0, 2]]))
    whole, part = backend.compile(lambda cache: (cache.read(), cache.read(3, 2, 1) * 1))(cache)
    np.testing.assert_array_equal(whole.get(), expected)
    np.testing.assert_array_equal(part.get(), expected[2:, :3])


def test_a_step_still_works_after_a_larger_one_has_moved_the_working_memory(backend):
    step = backend.compile(lambda x: ops.total(ops.relu(x * 2)))
    for width in (3, 300_000, 3, 900_000, 300_000):
        assert step(np.ones((1, width))).get().tolist() == [[2 * width]]


def test_two_streams_share_a_step_and_their_state_dies_with_them(backend):
    def count(slot):
        slot.write(slot.read() + 1)
        return slot.read()

    step = backend.compile(count)
    first, second = (backend.slot((1,), DType.F32) for _ in range(2))
    assert [step(slot).get()[0] for slot in (first, first, second, first)] == [1, 2, 1, 3]
    watched = weakref.ref(first)
    del first
    backend.wait()
    gc.collect()
    assert watched() is None
    assert step(second).get()[0] == 2


def test_cancelling_stops_before_the_next_step(backend):
    step = backend.compile(lambda x: x + 1)
    step(np.ones(1))
    backend.cancelled = lambda: True
    with pytest.raises(Cancelled):
        step(np.ones(1))


def test_results_that_are_passed_on_late_or_read_late_keep_their_values(backend):
    add, sizes = backend.compile(lambda x, y: x + y), (3, 40_000, 200_000)
    made = [[add(np.full(size, float(index)), np.zeros(size)) for index in range(5)] for size in sizes]
    made[1][2].get()
    sums = [[add(own[index], own[index - 3]) for index in range(5)] for own in made]
    backend.trim()
    add(np.full(sizes[1], -1.0), np.zeros(sizes[1])).get()
    for own, summed in zip(made, sums, strict=True):
        assert [set(result.get().tolist()) for result in own] == [{index} for index in range(5)]
        assert [set(result.get().tolist()) for result in summed] == [{2}, {4}, {6}, {3}, {5}]
