"""Running a few ops on a backend, with weights made from arrays."""

import numpy as np

from engine.compute.precision import FULL
from engine.weights.checkpoint import Checkpoint
from engine.weights.loader import LoadOptions, Scope
from engine.weights.source import Source


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def scope_of(arrays=None, precision=FULL):
    return Scope(
        Checkpoint("test", {name: Source.of(name, value) for name, value in (arrays or {}).items()}),
        precision,
    )


def load(backend, role, value, precision=FULL):
    scope = scope_of(precision=precision)
    weight = getattr(scope, role)(Source.of("w", value))
    scope.load(backend, LoadOptions())
    return weight


def run(backend, function, *arguments):
    return backend.compile(function)(*arguments).get()


def f32_tolerance(backend, cpu=1e-4):
    """GPU kernels sum in other orders, and use faster sines and exponentials."""
    return cpu if backend.device == "cpu" else max(cpu, 5e-4)


def assert_close(actual, expected, tolerance):
    """The largest error, as a share of the largest expected value, is within `tolerance`."""
    expected = np.asarray(expected)
    assert actual.shape == expected.shape
    error = np.abs(actual - expected).max() / max(np.abs(expected).max(), 1e-30)
    assert error <= tolerance, f"off by {error:.2e} of the peak"
