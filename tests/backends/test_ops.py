"""Every op on every backend, against NumPy."""

import math

import numpy as np
import pytest

from engine.compute import ops
from engine.compute.kernels import Rope
from engine.compute.precision import FULL, DType, Precision, WeightType
from engine.compute.tensor import ShapeError
from engine.layers.attention import KeyValues
from tests.support.steps import assert_close, f32_tolerance, load, normal, run

FLOATS = {DType.F32: 1e-5, DType.F16: 4e-3, DType.BF16: 3e-2}
HALF = Precision(WeightType.F16, DType.F16)
BRAIN = Precision(WeightType.BF16, DType.BF16)


def softmax(x):
    shares = np.exp(x - x.max(-1, keepdims=True))
    return shares / shares.sum(-1, keepdims=True)


def silu(x):
    return x / (1 + np.exp(-x))


def standardised(x):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-3)


def snaked(x, alpha, inverse):
    return x + np.sin(alpha * x) ** 2 * inverse


def both(function):
    return function, function


X, ROW, COLUMN = (2, 5, 38), (38,), (2, 5, 1)
CASES = {
    "abs": (ops.absolute, np.abs, X),
    "elu": (ops.elu, lambda x: np.where(x > 0, x, np.expm1(x)), X),
    "gelu": (ops.gelu, lambda x: x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2, X),
    "log": (lambda x: ops.log(x * x + 1), lambda x: np.log(x * x + 1), X),
    "relu": (ops.relu, lambda x: np.maximum(x, 0), X),
    "sigmoid": (ops.sigmoid, lambda x: 1 / (1 + np.exp(-x)), X),
    "silu": (ops.silu, silu, X),
    "sin": (ops.sin, np.sin, X),
    "step": (lambda x: ops.step(ops.relu(x)), lambda x: (x > 0) * 1.0, X),
    "tanh": (ops.tanh, np.tanh, X),
    "leaky_relu": (lambda x: ops.leaky_relu(x, 0.1), lambda x: np.where(x > 0, x, x / 10), X),
    "clip leaves its input": (lambda x: ops.clip(x, -0.5, 1) + x, lambda x: np.clip(x, -0.5, 1) + x, X),
    "where": (lambda x, y: ops.where(ops.step(x), x, y), lambda x, y: np.where(x > 0, x, y), X, ROW),
    "swiglu": (ops.swiglu, lambda x: silu(x[..., :19]) * x[..., 19:], X),
    "scalars": (*both(lambda x: (3 - x) * 0.5 + -x / 4 - 1), X),
    "add a row": (*both(lambda x, y: y + x), X, ROW),
    "subtract from a row": (*both(lambda x, y: y - x), X, ROW),
    "multiply a column by a row": (*both(lambda x, y: x * y), COLUMN, ROW),
    "divide by a column": (*both(lambda x, y: x / (y * y + 1)), X, COLUMN),
    "slice": (*both(lambda x: x[1:, 1::2, 3:30] * 2), X),
    "stride the last axis": (*both(lambda x: x[..., 1::2] + x[..., ::2]), X),
    "slice a strided row": (*both(lambda x: x[..., ::2][:, 1:, 3:] * 2), X),
    "index and new axis": (*both(lambda x: x[:, -1, None, None]), X),
    "one column": (*both(lambda x: x[..., 7] * x[..., 8]), X),
    "transpose": (*both(lambda x: x.transpose(2, 0, 3, 1) * 2), (2, 3, 4, 5)),
    "reshape a slice": (*both(lambda x: x[..., 2:22].reshape(2, 5, 4, 5) + 1), X),
    "reshape a transpose": (*both(lambda x: x.transpose(0, 2, 1).reshape(4, -1)), X),
    "add a transpose": (*both(lambda x: x.transpose(0, 2, 1) + x), (2, 6, 6)),
    "concat": (lambda x, y: ops.concat([x, y, x], -1), lambda x, y: np.concatenate([x, y, x], -1), X, COLUMN),
    "concat in time": (lambda x: ops.concat([x[:, 3:], x], 1), lambda x: np.hstack([x[:, 3:], x]), X),
    "pad": (lambda x: ops.pad(x, 1, 3, 1), lambda x: np.pad(x, [(0, 0), (3, 1), (0, 0)]), X),
    "constant": (lambda x: x * ops.constant(np.arange(38.0)), lambda x: x * np.arange(38), X),
    "total": (ops.total, lambda x: x.sum(-1, keepdims=True), X),
    "cumsum": (ops.cumsum, lambda x: x.cumsum(-1), (3, 1031)),
    "softmax": (ops.softmax, softmax, (3, 5003)),
    "dot_rows": (ops.dot_rows, lambda a, b: a @ b.swapaxes(-1, -2), (2, 3, 5, 19), (2, 3, 7, 19)),
    "dot_rows shared by four axes": (ops.dot_rows, lambda a, b: a @ b.T, (2, 3, 5, 19), (9, 19)),
    "dot_rows shared": (ops.dot_rows, lambda a, b: a @ b.T, X, (9, 38)),
    "layer_norm": (
        lambda x, gain: ops.layer_norm(x, gain, gain * 2, 1e-3),
        lambda x, gain: standardised(x) * gain + gain * 2,
        X,
        ROW,
    ),
    "rms_norm with a gain for each head": (
        lambda x, gain: ops.rms_norm(x, gain, 1e-3),
        lambda x, gain: x / np.sqrt((x**2).mean(-1, keepdims=True) + 1e-3) * gain,
        (2, 3, 4, 16),
        (4, 16),
    ),
    "snake": (
        lambda x, alpha: ops.snake(x, alpha, alpha * 2),
        lambda x, alpha: snaked(x, alpha, alpha * 2),
        X,
        ROW,
    ),
    "gelu far from zero": (lambda x: ops.gelu(x * 300), lambda x: np.maximum(x * 300, 0), (7,)),
    "rms_norm of a slice": (
        lambda x, gain: ops.rms_norm(x[..., :38], gain, 1e-3),
        lambda x, gain: x[..., :38] / np.sqrt((x[..., :38] ** 2).mean(-1, keepdims=True) + 1e-3) * gain,
        (2, 3, 4, 50),
        ROW,
    ),
}


@pytest.mark.parametrize("dtype", FLOATS)
def test_ops_match_numpy(backend, dtype, subtests):
    for name, (function, reference, *shapes) in CASES.items():
        with subtests.test(name):
            inputs = [normal(*shape) for shape in shapes]
            actual = run(backend, lambda *xs, f=function: f(*[x.astype(dtype) for x in xs]), *inputs)
            tolerance = f32_tolerance(backend, FLOATS[dtype]) if "dot" in name else FLOATS[dtype]
            assert_close(actual, reference(*[x.astype(np.float64) for x in inputs]), tolerance)


@pytest.mark.parametrize(("steps", "channels", "lengths"), [(9, 38, (9, 1)), (1300, 64, (700, 1300))])
def test_an_instance_norm_ignores_padding_and_leaves_zeros_there(backend, steps, channels, lengths):
    mask = (np.arange(steps)[:, None] < np.array(lengths)[:, None, None]).astype(np.float32)
    x = normal(2, steps, channels) + 5 + 100 * (1 - mask)
    gain, bias, alpha = normal(2, 1, channels, seed=1), normal(2, 1, channels, seed=2), normal(channels)
    expected = np.zeros(x.shape)
    for row, length in enumerate(lengths):
        expected[row, :length] = standardised(x[row, :length].T.astype(float)).T * gain[row] + bias[row]

    def alone_and_before_snake(x, gain, bias, mask, alpha):
        normalised = ops.instance_norm(x, gain, bias, mask, 1e-3)
        return normalised, ops.snake(normalised, alpha, alpha * 2)

    alone, before_snake = backend.compile(alone_and_before_snake)(x, gain, bias, mask, alpha)
    assert_close(alone.get(), expected, 1e-5)
    assert_close(before_snake.get(), snaked(expected, alpha, alpha * 2), f32_tolerance(backend, 2e-5))


@pytest.mark.parametrize(("width", "count"), [(7, 7), (1024, 25), (4097, 30), (4097, 4097), (51865, 2)])
def test_top_k_is_sorted_and_take_fetches_it(backend, width, count):
    x = np.random.default_rng(0).permuted(np.tile(np.arange(width, dtype=np.float32), (2, 3, 1)), axis=-1)
    step = backend.compile(lambda x: (ops.top_k(x, count), ops.take(x, ops.top_k(x, count)), ops.argmax(x)))
    indices, values, best = (result.get() for result in step(x))
    np.testing.assert_array_equal(indices, np.argsort(-x)[..., :count])
    np.testing.assert_array_equal(values, -np.sort(-x)[..., :count])
    np.testing.assert_array_equal(best, x.argmax(-1, keepdims=True))


@pytest.mark.parametrize("scale", [1e-2, 1, 1e3])
def test_a_product_in_f32_is_far_finer_than_f16(backend, scale):
    a, b = normal(40, 96) * scale, normal(24, 96) / 50
    assert_close(run(backend, ops.dot_rows, a, b), a.astype(np.float64) @ b.T, 2e-5)


def test_integers_survive_slicing_joining_and_arithmetic_in_f32(backend):
    ids = np.array([[3, 155_775, 9], [16_000_000, 0, 4]])

    def shuffle(ids):
        return ops.concat([(ids[:, 1:].astype(DType.F32) + 2).astype(DType.I32), ids[:, :1]], 1)

    assert run(backend, shuffle, ids).tolist() == [[155_777, 11, 3], [2, 6, 16_000_000]]


def rotated(x, angles, layout):
    size = x.shape[-1]
    first, second = np.s_[: size // 2], np.s_[size // 2 :]
    if layout is Rope.PAIRS:
        first, second = np.s_[::2], np.s_[1::2]
    turned = (x[..., first] + 1j * x[..., second]) * np.exp(1j * angles[:, :, None])
    result = np.empty_like(x)
    result[..., first], result[..., second] = turned.real, turned.imag
    return result


@pytest.mark.parametrize("layout", Rope)
@pytest.mark.parametrize(
    "shape", [(1, 1, 4, 64), (1, 2, 4, 128), (2, 1, 3, 16), (3, 1, 2, 128), (2, 5, 3, 80)]
)
def test_rope_turns_each_row_from_its_own_position(backend, layout, shape):
    batch, steps, heads, size = shape
    packed = normal(batch, steps, heads + 2, size)
    positions = np.arange(steps) + np.array([[7], [300], [0]])[:batch]
    angles = positions[..., None] * 1e6 ** (-np.arange(0, size, 2) / size)
    expected = rotated(packed[:, :, 1:-1], angles, layout)
    assert_close(
        run(backend, lambda x, p: ops.rope(x[:, :, 1:-1], p, 1e6, layout), packed, positions), expected, 1e-4
    )

    tables = ops.rope_tables(np.cos(angles), np.sin(angles), layout)
    actual = run(
        backend, lambda x, *given: ops.rope_with_tables(x[:, :, 1:-1], *given, layout), packed, *tables
    )
    assert_close(actual, expected, 1e-5)

    shared = [table[:1] for table in tables]
    actual = run(backend, lambda x, *given: ops.rope_with_tables(x, *given, layout), packed, *shared)
    assert_close(actual, rotated(packed, angles[:1], layout), 1e-5)


def attended(q, k, v, mask, bias=0):
    k, v = (np.repeat(x, q.shape[2] // x.shape[2], axis=2) for x in (k, v))
    scores = np.einsum("bthd,bshd->bhts", q, k) / math.sqrt(q.shape[-1]) + bias
    shares = softmax(scores if mask is None else np.where(mask[:, None], scores, -np.inf))
    return np.einsum("bhts,bshd->bthd", shares, v).reshape(*q.shape[:2], -1)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("batch", "steps", "span", "heads", "groups", "size", "mask_rows"),
    [
        (1, 1, 256, 8, 4, 128, 1),
        (3, 1, 1500, 2, 1, 64, 0),
        (2, 5, 37, 4, 2, 16, 2),
        (2, 70, 131, 2, 1, 64, 1),
        (1, 131, 131, 2, 1, 64, 0),
        (2, 1030, 1030, 2, 1, 64, 0),
        (2, 3, 12, 3, 1, 80, 2),
        (1, 2, 5, 2, 1, 6, 1),
        (2, 29, 300, 4, 2, 160, 2),
        (1, 3, 300, 2, 2, 160, 1),
    ],
)
def test_attention_matches_numpy(backend, dtype, batch, steps, span, heads, groups, size, mask_rows):
    q = normal(batch, steps, heads, size)
    k, v = (normal(batch, span, heads // groups, size, seed=seed) for seed in (1, 2))
    mask = (normal(mask_rows, steps, span) > 0) | (np.arange(span) == span - 2) if mask_rows else None
    actual = run(
        backend, lambda xs, mask: ops.attention(*[x.astype(dtype) for x in xs], mask), (q, k, v), mask
    )
    assert_close(actual, attended(q, k, v, mask), f32_tolerance(backend, 3 * FLOATS[dtype]))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("steps", "span", "size", "bias_rows", "masked"),
    [(1, 37, 64, 2, True), (70, 70, 32, 2, False), (29, 45, 128, 1, True), (9, 9, 6, 2, True)],
)
def test_attention_adds_a_bias_to_each_heads_scaled_scores(
    backend, dtype, steps, span, size, bias_rows, masked
):
    q, (k, v) = normal(2, steps, 4, size), (normal(2, span, 2, size, seed=seed) for seed in (1, 2))
    wider = normal(bias_rows, 4, steps, span + 3) * 2
    mask = (normal(2, steps, span) > 0) | (np.arange(span) == span - 2) if masked else None

    def biased(xs, mask, wider):
        return ops.attention(*[x.astype(dtype) for x in xs], mask, bias=wider[..., 1:-2])

    actual = run(backend, biased, (q, k, v), mask, wider)
    assert_close(actual, attended(q, k, v, mask, wider[..., 1:-2]), f32_tolerance(backend, 3 * FLOATS[dtype]))


WEIGHT_ERRORS = {
    "f32": 1e-5,
    "f16": 4e-3,
    "bf16": 2e-2,
    "q8_0": 3e-2,
    "q6_k": 5e-2,
    "q5_k": 8e-2,
    "q4_k": 0.15,
    "q4_0": 0.15,
}


@pytest.mark.parametrize("activations", FLOATS)
@pytest.mark.parametrize("kind", WEIGHT_ERRORS)
def test_linear_and_embedding_match_numpy_in_every_weight_type(backend, kind, activations):
    precision = Precision(WeightType(kind), activations)
    tolerance = f32_tolerance(backend, max(WEIGHT_ERRORS[kind], FLOATS[activations]))
    w, b = normal(67, 256), normal(67)
    matrix, table = (load(backend, role, w, precision) for role in ("matrix", "table"))
    bias = load(backend, "plain", b, precision)
    for shape in [(1, 1), (3, 1), (2, 37)]:
        x = normal(*shape, 256)
        assert_close(run(backend, lambda x: ops.linear(x, matrix, bias), x), x @ w.T + b, tolerance)
        assert_close(run(backend, lambda x: ops.linear(x, table), x), x @ w.T, tolerance)
    ids = np.array([[66, 0, 5], [5, 1, 30]])
    assert_close(run(backend, lambda ids: ops.embedding(table, ids), ids), w[ids], tolerance)


@pytest.mark.parametrize(
    "op",
    [
        lambda x, ids, w: ops.take(x, ids),
        lambda x, ids, w: ops.embedding(w, ids),
        lambda x, ids, w: ops.linear(x, w),
        lambda x, ids, w: ops.dot_rows(x, x),
        lambda x, ids, w: ops.softmax(x),
        lambda x, ids, w: ops.cumsum(x),
        lambda x, ids, w: ops.argmax(x),
        lambda x, ids, w: ops.top_k(x, 3),
        lambda x, ids, w: ops.swiglu(x),
        lambda x, ids, w: ops.concat([x, ops.pad(x, 1, 1, 2), x * 2 + 1, ops.total(x), x[:, :1] - x[1]], 1),
        lambda x, ids, w: ops.sigmoid(x) * x + ops.tanh(x) + ops.clip(x, 0, 1) + ops.leaky_relu(x, 0.1),
        lambda x, ids, w: ops.snake(x[:1], x[0], x[2]),
        lambda x, ids, w: ops.instance_norm(x[None], x[None, :1], x[None, 2:], x[None, :, :1] * 0 + 1, 1e-5),
        lambda x, ids, w: ops.layer_norm(x, x[0], x[0], 1e-5),
        lambda x, ids, w: ops.rms_norm(x, x[0], 1e-5),
        lambda x, ids, w: ops.rope(x[None, None], ids[:1, :1], 100.0, Rope.HALVES),
        lambda x, ids, w: ops.attention(*[x[None, :, None]] * 3),
    ],
)
def test_an_operand_that_starts_inside_another_tensor_is_read_like_one_of_its_own(backend, op):
    x, ids, w = normal(4, 6), np.arange(12).reshape(4, 3) % 5, load(backend, "table", normal(5, 6))
    alone = run(backend, lambda x, ids: op(x, ids, w), x[1:], ids[1:])
    assert_close(run(backend, lambda x, ids: op(x[1:], ids[1:], w), x, ids), alone, 1e-6)


@pytest.mark.parametrize("steps", [1, 3])
def test_one_query_or_several_attend_over_the_start_of_a_longer_cache(backend, steps):
    q, k, v = normal(1, steps, 4, 16), normal(1, 8, 2, 16, seed=1), normal(1, 8, 2, 16, seed=2)

    def cross_attended(q, k, v, rows, cache):
        cache.write(k, v, rows)
        return cache.cross_attend(q, 8)

    actual = run(
        backend, cross_attended, q, k, v, np.arange(8)[None], KeyValues.new(backend, 1, 32, 2, 16, FULL)
    )
    alone = run(backend, ops.attention, q, k, v)
    assert_close(actual, alone, f32_tolerance(backend))


@pytest.mark.parametrize("kind", ["f32", "bf16", "q8_0"])
@pytest.mark.parametrize("outputs", [256, 768])
def test_a_gated_layer_matches_numpy_for_one_row_and_for_many(backend, kind, outputs):
    w = normal(outputs, 512) / 20
    matrix = load(
        backend, "matrix", w, Precision(WeightType(kind), DType.F32 if kind == "f32" else DType.BF16)
    )
    for x in (normal(1, 1, 512), normal(1, 9, 512)):
        gate, up = np.split(x @ w.T, 2, axis=-1)
        actual = run(backend, lambda x: ops.swiglu(ops.linear(x, matrix)), x)
        assert_close(actual, silu(gate) * up, f32_tolerance(backend, WEIGHT_ERRORS[kind]))


def test_a_long_stretch_of_sound_passes_every_op_of_a_codec(backend):
    x, w = normal(1, 70_001, 2), normal(2, 3, 2)
    kernel = load(backend, "kernel", w)

    def unit(x):
        return (
            ops.conv1d(ops.concat([x[:, :5], ops.sin(x) * x[0, 0] + x], 1), kernel, padding=(2, 0))[:, 5:] + x
        )

    expected = convolved(np.hstack([x[:, :5], np.sin(x) * x[0, 0] + x]), w, 1, 1, (2, 0))[:, 5:] + x
    assert_close(run(backend, unit, x), expected, f32_tolerance(backend))


def test_rows_that_do_not_fill_a_block_stay_f32(backend):
    w, x = normal(5, 50), normal(40, 50)
    matrix = load(backend, "matrix", w, Precision(WeightType.Q4_0, DType.F32))
    assert_close(run(backend, lambda x: ops.linear(x, matrix), x), x @ w.T, f32_tolerance(backend, 1e-5))


def convolved(x, kernel, stride, dilation, padding):
    outputs, taps, width = kernel.shape
    groups = x.shape[2] // width
    padded = np.pad(x, [(0, 0), padding, (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, dilation * (taps - 1) + 1, axis=1)
    windows = windows[:, ::stride, :, ::dilation].reshape(len(x), -1, groups, width, taps)
    result = np.einsum("btgck,gokc->btgo", windows, kernel.reshape(groups, -1, taps, width))
    return result.reshape(len(x), -1, outputs)


@pytest.mark.parametrize("precision", [FULL, HALF, BRAIN], ids=["f32", "f16", "bf16"])
@pytest.mark.parametrize(
    ("steps", "channels", "outputs", "taps", "groups", "stride", "dilation", "padding"),
    [
        (50, 32, 48, 3, 1, 1, 1, (1, 1)),
        (101, 10, 7, 7, 1, 1, 3, (18, 0)),
        (41, 8, 33, 4, 1, 2, 1, (1, 2)),
        (9, 12, 5, 1, 1, 1, 1, (0, 0)),
        (1, 4, 4, 3, 1, 1, 1, (2, 0)),
        (64, 1, 6, 10, 1, 5, 1, (0, 0)),
        (30, 32, 1, 7, 1, 1, 1, (3, 3)),
        (30, 12, 12, 3, 12, 1, 9, (9, 9)),
        (30, 64, 64, 9, 64, 1, 1, (4, 4)),
        (31, 32, 32, 3, 32, 2, 2, (0, 0)),
        (30, 12, 18, 8, 3, 1, 1, (4, 3)),
        (12, 3, 6, 3, 3, 2, 1, (0, 0)),
        (1, 6, 6, 3, 6, 1, 1, (1, 1)),
        (20, 6, 6, 7, 6, 1, 1, (6, 1)),
        (20, 1, 1, 3, 1, 1, 1, (1, 1)),
        (301, 64, 24, 7, 1, 1, 1, (3, 3)),
        (400, 48, 5, 7, 1, 1, 9, (54, 0)),
        (333, 8, 1, 11, 1, 1, 3, (15, 15)),
        (203, 4, 40, 4, 1, 2, 1, (2, 0)),
        (205, 16, 16, 3, 1, 2, 1, (1, 1)),
        (130, 32, 64, 2, 1, 1, 1, (0, 0)),
    ],
)
def test_conv1d_matches_numpy(
    backend, precision, steps, channels, outputs, taps, groups, stride, dilation, padding
):
    x, w, b = normal(2, steps + 1, channels), normal(outputs, taps, channels // groups), normal(outputs)
    kernel, bias = load(backend, "kernel", w, precision), load(backend, "plain", b, precision)
    actual = run(
        backend,
        lambda x: ops.conv1d(x[:, 1:], kernel, bias, stride=stride, dilation=dilation, padding=padding),
        x,
    )
    expected = convolved(x[:, 1:], w, stride, dilation, padding) + b
    assert_close(actual, expected, f32_tolerance(backend, FLOATS[precision.activations]))


@pytest.mark.parametrize("dilation", [1, 3])
def test_a_long_convolution_in_f32_is_far_finer_than_f16_and_needs_no_bias(backend, dilation):
    x, w = normal(1, 600, 64), normal(16, 5, 64)
    kernel = load(backend, "kernel", w)
    actual = run(backend, lambda x: ops.conv1d(x, kernel, dilation=dilation), x)
    assert_close(actual, convolved(x.astype(np.float64), w, 1, dilation, (0, 0)), 2e-5)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda x: x + x[:, :2],
        lambda x: x.reshape(5, -1),
        lambda x: x[:, 3:],
        lambda x: ops.concat([x, x[:1]], 1),
        lambda x: ops.dot_rows(x, x[..., :3]),
        lambda x: ops.rms_norm(x, x[0, 0, :3], 1e-5),
        lambda x: ops.attention(x[None], x[None, :, :2], x[None, :, :2]),
        lambda x: ops.attention(*[x[None]] * 3, bias=x[None]),
        lambda x: ops.argmax(x) + 1,
    ],
)
def test_a_shape_mistake_is_an_exception_not_a_crash(backend, mistake):
    with pytest.raises(ShapeError):
        run(backend, mistake, normal(2, 3, 4))
