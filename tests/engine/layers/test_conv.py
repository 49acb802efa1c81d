import numpy as np
import pytest
import torch
import torch.nn.functional as functional

from engine.compute.precision import FULL
from engine.layers.conv import Conv1d, ConvTranspose1d
from engine.weights.checkpoint import Checkpoint
from engine.weights.loader import LoadOptions, Scope
from engine.weights.source import Source


def random(*shape):
    return torch.from_numpy(np.random.default_rng(shape).standard_normal(shape, np.float32))


def scope_of(**tensors):
    return Scope(Checkpoint("test", {name: Source.of(name, v.numpy()) for name, v in tensors.items()}), FULL)


def check(backend, scope, layer, x, expected):
    scope.refuse_unused()
    scope.load(backend, LoadOptions())
    result = backend.compile(layer)(x.mT.numpy()).get()
    np.testing.assert_allclose(result, expected.mT.numpy(), atol=2e-5)


@pytest.mark.parametrize(
    ("taps", "stride", "dilation", "padding", "groups"),
    [
        (1, 1, 1, (0, 0), 1),
        (3, 2, 1, (1, 1), 1),
        (7, 1, 3, (18, 0), 1),
        (4, 1, 1, (2, 1), 2),
        (3, 1, 9, (9, 9), 6),
    ],
)
def test_convolution_matches_pytorch(backend, taps, stride, dilation, padding, groups):
    x, weight, bias = random(2, 6, 13), random(6, 6 // groups, taps), random(6)
    scope = scope_of(weight=weight, bias=bias)
    layer = Conv1d.of(scope, 6, 6, taps, stride=stride, dilation=dilation, padding=padding, groups=groups)
    expected = functional.conv1d(functional.pad(x, padding), weight, bias, stride, 0, dilation, groups)
    check(backend, scope, layer, x, expected)


@pytest.mark.parametrize(
    ("taps", "stride", "trim"),
    [
        (16, 8, (4, 4)),
        (16, 8, (0, 8)),
        (10, 5, (3, 2)),
        (2, 2, (0, 0)),
        (7, 3, (0, 0)),
        (7, 3, (10, 11)),
        (2, 3, (1, 0)),
        (5, 1, (2, 2)),
    ],
)
@pytest.mark.parametrize("biased", [True, False])
def test_transposed_convolution_matches_pytorch(backend, taps, stride, trim, biased):
    x, tensors = random(2, 5, 9), {"weight": random(5, 3, taps)} | ({"bias": random(3)} if biased else {})
    scope = scope_of(**tensors)
    weight, bias = scope.tensor("weight", 5, 3, taps), scope.tensor("bias", 3) if biased else None
    layer = ConvTranspose1d(scope, weight, bias, stride=stride, trim=trim)
    whole = functional.conv_transpose1d(x, **tensors, stride=stride)
    check(backend, scope, layer, x, whole[..., trim[0] : whole.shape[2] - trim[1]])
