"""Widening 8-bit weights on MLX's CUDA build, in place of its own kernel for that.

Metal multiplies quantised weights as they are, and never comes here.
"""

from functools import cache
from typing import Any

import mlx.core as mx

from backends.mlx.weights import Quantised

_EACH, _BLOCK = 8, 256  # Values for a thread, and threads in a block.

_SOURCE = """
const long long at = (long long)blockIdx.x * blockDim.x + threadIdx.x;
if (at >= (long long)packed_shape[0] * packed_shape[1] / 2) return;
const uint2 words = reinterpret_cast<const uint2*>(packed)[at];
const float scale = float(scales[at * 8 / GROUP]), offset = float(offsets[at * 8 / GROUP]);
struct alignas(16) Values { Out each[8]; } made;
for (int i = 0; i < 8; i++) {
    const unsigned level = ((i < 4 ? words.x : words.y) >> (i % 4 * 8)) & 255;
    made.each[i] = Out(scale * level + offset);
}
reinterpret_cast<Values*>(out)[at] = made;
"""


@cache
def _kernel() -> Any:
    return mx.fast.cuda_kernel("widen", ["packed", "scales", "offsets"], ["out"], _SOURCE)


def widened(stored: Quantised) -> mx.array:
    """As `mx.dequantize`."""
    if stored.bits != 8:
        return mx.dequantize(*stored)
    rows, width = stored.packed.shape[0], 4 * stored.packed.shape[1]
    (values,) = _kernel()(
        inputs=[*stored[:3]],
        template=[("Out", stored.scales.dtype), ("GROUP", stored.group)],
        grid=(rows * width // _EACH, 1, 1),
        threadgroup=(_BLOCK, 1, 1),
        output_shapes=[(rows, width)],
        output_dtypes=[stored.scales.dtype],
    )
    return values
