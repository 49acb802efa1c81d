"""Masked attention for a few queries on MLX's CUDA build, whose own fused kernel takes no mask array.

Metal's does, and never comes here.
"""

from functools import cache
from typing import Any

import mlx.core as mx

MOST_STEPS = 8
_WARPS = _WARP_SIZE = 32

# A block for each query and head. Its warps share out the keys, and a warp's lanes the channels.
_SOURCE = """
constexpr int EACH = (SIZE + 31) / 32;
const int lane = threadIdx.x, warp = threadIdx.y, head = blockIdx.x, step = blockIdx.y, row = blockIdx.z;
const auto* query = q + row * q_strides[0] + step * q_strides[1] + head * q_strides[2];
const auto* keys = k + row * k_strides[0] + head / GROUP * k_strides[2];
const auto* values = v + row * v_strides[0] + head / GROUP * v_strides[2];
const bool* visible = seen + (seen_shape[0] > 1 ? row : 0) * seen_strides[0] + step * seen_strides[1];

float asked[EACH], mixed[EACH], best = -1e30f, total = 0;
for (int i = 0; i < EACH; i++) {
    const int channel = lane + 32 * i;
    asked[i] = channel < SIZE ? scale[0] * float(query[channel * q_strides[3]]) : 0;
    mixed[i] = 0;
}
for (int at = warp; at < k_shape[1]; at += 32) {
    if (!visible[at * seen_strides[2]]) continue;
    float score = 0, value[EACH];
    for (int i = 0; i < EACH; i++) {
        const int channel = min(lane + 32 * i, SIZE - 1);
        score += asked[i] * float(keys[at * k_strides[1] + channel * k_strides[3]]);
        value[i] = float(values[at * v_strides[1] + channel * v_strides[3]]);
    }
    for (int gap = 16; gap; gap /= 2) score += __shfl_xor_sync(~0u, score, gap);
    const float higher = fmaxf(best, score), kept = __expf(best - higher), share = __expf(score - higher);
    for (int i = 0; i < EACH; i++) mixed[i] = mixed[i] * kept + share * value[i];
    total = total * kept + share;
    best = higher;
}

__shared__ float bests[32], totals[32], parts[32][EACH * 32];
for (int i = 0; i < EACH; i++) parts[warp][lane + 32 * i] = mixed[i];
if (lane == 0) bests[warp] = best, totals[warp] = total;
__syncthreads();
const int channel = warp * 32 + lane;
if (channel >= SIZE) return;
float sum = 0;
total = 0;
for (int other = 0; other < 32; other++) best = fmaxf(best, bests[other]);
for (int other = 0; other < 32; other++) {
    const float share = __expf(bests[other] - best);
    sum += share * parts[other][channel];
    total += share * totals[other];
}
out[((row * gridDim.y + step) * gridDim.x + head) * SIZE + channel] = Out(sum / total);
"""


@cache
def _kernel() -> Any:
    inputs = ["q", "k", "v", "seen", "scale"]
    return mx.fast.cuda_kernel("attend", inputs, ["out"], _SOURCE, ensure_row_contiguous=False)


def suits(shape: tuple[int, ...]) -> bool:
    return shape[1] <= MOST_STEPS and shape[3] <= 256


def attend(q: mx.array, k: mx.array, v: mx.array, mask: mx.array, scale: float) -> mx.array:
    """As `ops.attention`, with all three in one format. Mixed formats give wrong values."""
    batch, steps, heads, size = q.shape
    (mixed,) = _kernel()(
        inputs=[q, k, v, mask, mx.array([scale])],
        template=[("Out", q.dtype), ("SIZE", size), ("GROUP", heads // k.shape[2])],
        grid=(_WARP_SIZE * heads, _WARPS * steps, batch),
        threadgroup=(_WARP_SIZE, _WARPS, 1),
        output_shapes=[(batch, steps, heads * size)],
        output_dtypes=[q.dtype],
    )
    return mixed
