"""The graphs that only a GPU gets, run on the CPU, where a mistake in them shows just as well."""

import numpy as np
import pytest

from backends.ggml.binding import PRECISION_BF16, Type, library, node
from backends.ggml.graph import Graph
from engine.compute import ops
from engine.compute.kernels import Rope
from engine.compute.precision import FULL, DType, Precision, WeightType
from tests.support.graphs import copied_bytes, names, posing_as, traced
from tests.support.steps import assert_close, load, normal, run

GPUS = ["cuda", "vulkan", "metal"]
HALF = Precision(WeightType.F16, DType.F16)
SNAKE = "MUL SIN SQR MUL ADD"


@pytest.mark.parametrize("device", ["cuda", "metal"])
def test_a_device_that_finds_no_largest_value_still_gives_an_index(monkeypatch, device):
    op = Graph.op

    def finds_none(graph, name, *arguments):
        if name == "argmax":
            return op(graph, "cast", op(graph, "sum_rows", *arguments), Type.I32)
        return op(graph, name, *arguments)

    monkeypatch.setattr(Graph, "op", finds_none)
    assert run(posing_as(device), ops.argmax, np.array([[0, -1.0], [0, 1]])).tolist() == [[0], [1]]


@pytest.mark.parametrize("kind", [WeightType.F32, WeightType.BF16, WeightType.Q8_0])
@pytest.mark.parametrize("outputs", [64, 192])
@pytest.mark.parametrize("rows", [1, 2, 17])
def test_cudas_forms_of_a_gated_layer_give_what_the_plain_one_does(kind, outputs, rows):
    def gated(backend):
        matrix = load(backend, "matrix", normal(outputs, 128) / 10, Precision(kind, DType.F32))
        return run(backend, lambda x: ops.swiglu(ops.linear(x, matrix)), normal(1, rows, 128))

    assert_close(gated(posing_as("cuda")), gated(posing_as("cpu")), 1e-5)


@pytest.mark.parametrize(
    ("device", "precision"), [*((each, HALF) for each in GPUS), ("vulkan", FULL), ("metal", FULL)]
)
@pytest.mark.parametrize(("taps", "stride", "dilation"), [(7, 1, 1), (7, 1, 9), (11, 1, 5), (8, 2, 1)])
def test_a_convolution_copies_its_input_at_most_twice_and_its_windows_never(
    device, precision, taps, stride, dilation
):
    backend, x = posing_as(device), normal(1, 2000, 16)
    kernel = load(backend, "kernel", normal(24, taps, 16), precision)
    bias = load(backend, "plain", normal(24), precision)
    padding = (dilation * (taps - 1), 0)
    with traced(
        backend, lambda x: ops.conv1d(x, kernel, bias, stride=stride, dilation=dilation, padding=padding), x
    ) as nodes:
        halves = 0.5 if (device, precision) == ("vulkan", FULL) else 0
        assert copied_bytes(nodes) < 1.1 * (2 + halves) * x.nbytes
        products = [node(tensor) for tensor in nodes if names([tensor]) == "MUL_MAT"]
        assert len(products) == (3 if halves else 1)
        for filters, windows in (map(node, product.src[:2]) for product in products):
            # Otherwise cuBLAS refuses the product, or CUDA and Vulkan copy the windows out of sight.
            assert windows.nb[1] == windows.ne[0] * windows.nb[0] and windows.ne[3] == 1
            assert windows.type == filters.type or device == "metal"


def test_the_count_of_copies_sees_copied_windows():
    for device, channels in (("cpu", 16), ("cuda", 15)):
        backend, x = posing_as(device), normal(1, 2000, channels)
        kernel = load(backend, "kernel", normal(24, 7, channels))
        with traced(backend, lambda x, kernel=kernel: ops.conv1d(x, kernel), x) as nodes:
            assert copied_bytes(nodes) > 6.9 * x.nbytes


@pytest.mark.parametrize("device", GPUS)
@pytest.mark.parametrize(("shape", "kind"), [((16, 9, 1), "CONV_2D_DW"), ((24, 1, 16), "MUL_MAT")])
def test_a_depthwise_or_pointwise_convolution_is_one_kernel(device, shape, kind):
    backend = posing_as(device)
    kernel, padding = load(backend, "kernel", normal(*shape), HALF), (shape[1] // 2,) * 2
    with traced(backend, lambda x: ops.conv1d(x, kernel, padding=padding), normal(2, 100, 16)) as nodes:
        assert [name for name in names(nodes).split() if name not in ("VIEW", "RESHAPE", "PERMUTE")] == [kind]


def assert_snake_fuses(nodes):
    """The conditions that CUDA, Vulkan and Metal all set."""
    assert SNAKE in names(nodes)
    first = node(nodes[names(nodes).split().index("SIN") - 1])
    x, alpha = map(node, first.src[:2])
    assert alpha.ne[:] == [1, x.ne[1], 1, 1] and x.ne[2:] == [1, 1]
    assert library().is_contiguous(first.src[0])


@pytest.mark.parametrize("device", ["cuda", "vulkan"])
def test_a_snake_is_one_kernel_between_two_transpositions_in_tiles(device):
    with traced(
        posing_as(device), lambda x, a: ops.snake(x, a, a * 2), normal(2, 50, 16), normal(16)
    ) as nodes:
        assert_snake_fuses(nodes)
        copied = [node(node(tensor).src[0]) for tensor in nodes if names([tensor]) == "CONT"]
        assert [(x.nb[1], x.nb[2], x.ne[3]) for x in copied] == [(4, 4 * 2 * 50 * 16, 1)] * 2


@pytest.mark.parametrize("device", GPUS)
@pytest.mark.parametrize("batch", [1, 2])
def test_an_instance_norm_and_its_snake_fuse_and_share_their_transpositions(device, batch):
    def styled(x, gain, mask, alpha):
        return ops.snake(ops.instance_norm(x, gain, gain * 2, mask, 1e-5), alpha, alpha * 2)

    given = normal(batch, 50, 16), normal(batch, 1, 16), np.ones((batch, 50, 1)), normal(16)
    with traced(posing_as(device), styled, *given) as nodes:
        assert_snake_fuses(nodes)
        assert "RMS_NORM MUL ADD" in names(nodes) and names(nodes).count("CONT") == 2


@pytest.mark.parametrize("lanes", [1, 5])
def test_heads_are_normed_and_turned_by_neighbouring_nodes(lanes):
    def turned(x, gain, positions):
        return ops.rope(ops.rms_norm(x[:, :, :4], gain, 1e-5), positions, 1e4, Rope.HALVES)

    given = normal(lanes, 1, 6, 16), normal(4, 16), np.arange(lanes)[:, None]
    with traced(posing_as("cuda"), turned, *given) as nodes:
        assert "RMS_NORM MUL ROPE" in names(nodes)


@pytest.mark.parametrize(("dtype", "fused"), [(DType.BF16, True), (DType.F32, False)])
def test_attention_with_a_bias_is_one_kernel_unless_it_is_in_f32(dtype, fused):
    def attended(x, bias):
        return ops.attention(*[x.astype(dtype)] * 3, bias=bias)

    with traced(posing_as("cuda"), attended, normal(1, 20, 2, 64), normal(1, 2, 20, 20)) as nodes:
        assert ("FLASH_ATTN_EXT" in names(nodes), "SOFT_MAX" in names(nodes)) == (fused, not fused)


def test_a_product_in_bf16_does_not_ask_cuda_to_widen_its_matrices():
    backend = posing_as("cuda")
    matrix = load(backend, "matrix", normal(8, 32), Precision(WeightType.BF16, DType.BF16))
    with traced(backend, lambda x: ops.linear(x, matrix), normal(40, 32)) as nodes:
        assert names(nodes) == "MUL_MAT" and node(nodes[0]).op_params[0] == PRECISION_BF16


@pytest.mark.parametrize(
    ("card", "outputs", "rows"), [("H200", 8, 5), ("RTX 4060", 8, 1), ("RTX 4060", 2080, 2)]
)
def test_a_single_row_is_multiplied_by_the_kernel_that_suits_the_card(card, outputs, rows):
    backend, x = posing_as("cuda"), normal(1, 2048)
    backend.description = f"NVIDIA {card}"
    values = normal(outputs, 2048)
    matrix = load(backend, "matrix", values, Precision(WeightType.Q8_0, DType.BF16))
    assert_close(run(backend, lambda x: ops.linear(x, matrix), x), x @ values.T, 3e-2)
    with traced(backend, lambda x: ops.linear(x, matrix), x) as nodes:
        assert [node(tensor).ne[1] for tensor in nodes if names([tensor]) == "MUL_MAT"] == [rows]
