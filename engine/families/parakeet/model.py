"""Parakeet TDT (`nvidia/parakeet-tdt-0.6b-v3`): a FastConformer encoder, an LSTM predictor and a joint.

The joint scores the next token and, apart from that, how many frames the token lasts.
"""

from collections.abc import Sequence

import numpy as np

from engine.compute import ops
from engine.compute.precision import FULL
from engine.compute.tensor import Array, Tensor
from engine.families.parakeet.config import Config
from engine.families.parakeet.subsampling import Subsampling, patches
from engine.layers.attention import split_heads
from engine.layers.basic import LayerNorm, Linear
from engine.layers.conv import Conv1d
from engine.layers.recurrent import LstmCell, LstmState, LstmWeights
from engine.weights.loader import Scope
from engine.weights.source import Source

POSITION_BASE = 10_000
BATCH_NORM_EPS = 1e-5


def distance_embeddings(frames: int, width: int) -> Array:
    """Returns interleaved sines and cosines of the distances from `frames - 1` down to `-frames`."""
    angles = np.arange(frames - 1, -frames - 1, -1)[:, None] * POSITION_BASE ** (
        -np.arange(0, width, 2) / width
    )
    return np.stack([np.sin(angles), np.cos(angles)], -1).reshape(2 * frames, width)


class FeedForward:
    def __init__(self, scope: Scope, config: Config) -> None:
        self.linear1 = Linear.named(scope["linear1"], config.width, config.intermediate_size, bias=False)
        self.linear2 = Linear.named(scope["linear2"], config.intermediate_size, config.width, bias=False)

    def __call__(self, x: Tensor) -> Tensor:
        return self.linear2(ops.silu(self.linear1(x)))


class RelativeAttention:
    """Transformer-XL's attention: a query meets each key, and also a key for the distance between them."""

    def __init__(self, scope: Scope, config: Config) -> None:
        width, self.heads, self.head_size = config.width, config.heads, config.head_size
        self.qkv_proj = Linear.packed(scope, width, dict.fromkeys(("q_proj", "k_proj", "v_proj"), width))
        self.o_proj = Linear.named(scope["o_proj"], width, width, bias=False)
        self.relative_k_proj = Linear.named(scope["relative_k_proj"], width, width, bias=False)
        self.bias_u, self.bias_v = (
            scope.plain(scope.tensor(name, self.heads, self.head_size)) for name in ("bias_u", "bias_v")
        )

    def distance_keys(self, embeddings: Tensor) -> Tensor:
        """Projects `distance_embeddings` to `[H, distances, D]`, with the scores' scale already in them."""
        keys = self.relative_k_proj(embeddings) * self.head_size**-0.5
        return keys.reshape(-1, self.heads, self.head_size).transpose(1, 0, 2)

    def __call__(self, x: Tensor, distance_keys: Tensor, mask: Tensor) -> Tensor:
        q, k, v = split_heads(self.qkv_proj(x), self.head_size, *[self.heads] * 3)
        bias = self._distance_scores(q + self.bias_v, distance_keys)
        return self.o_proj(ops.attention(q + self.bias_u, k, v, mask, bias=bias))

    def _distance_scores(self, q: Tensor, keys: Tensor) -> Tensor:
        """From `q [B, T, H, D]` to `[B, H, T, T]`. The keys may reach further than `T` frames."""
        (batch, steps, heads, size), reach = q.shape, keys.shape[1] // 2
        queries = q.reshape(batch * steps, heads, size).transpose(1, 0, 2)
        scores = ops.dot_rows(queries, keys[:, reach - steps : reach + steps])  # [H, B * T, 2 T]
        # Each query's keys begin one column before the last one's, so rows that are one shorter line them up.
        skewed = scores.reshape(heads, batch, -1)[..., steps - 1 : -1].reshape(heads, batch, steps, -1)
        return skewed[..., :steps].transpose(1, 0, 2, 3)


class Convolution:
    def __init__(self, scope: Scope, config: Config) -> None:
        width, taps = config.width, config.conv_taps
        self.pointwise_conv1, self.pointwise_conv2 = (
            Linear(scope, scope[name].tensor("weight", outputs, width, 1).reshape(outputs, width))
            for name, outputs in (("pointwise_conv1", 2 * width), ("pointwise_conv2", width))
        )
        # The batch norm is folded into the convolution before it.
        gain, bias, mean, variance = (
            scope["norm"].tensor(name, width) for name in ("weight", "bias", "running_mean", "running_var")
        )
        scale = Source.derive("scale", (width,), lambda g, v: g / np.sqrt(v + BATCH_NORM_EPS), gain, variance)
        kernel = scope["depthwise_conv"].tensor("weight", width, 1, taps)
        kernel = Source.derive("scaled", kernel.shape, lambda w, s: w * s[:, None, None], kernel, scale)
        shift = Source.derive("shift", (width,), lambda b, m, s: b - m * s, bias, mean, scale)
        self.depthwise_conv = Conv1d(scope, kernel, shift, padding=taps // 2)

    def __call__(self, x: Tensor, is_real: Tensor) -> Tensor:
        width, doubled = x.shape[-1], self.pointwise_conv1(x)
        gated = ops.sigmoid(doubled[..., width:]) * doubled[..., :width]
        return self.pointwise_conv2(ops.silu(self.depthwise_conv(gated * is_real)))


class ConformerBlock:
    def __init__(self, scope: Scope, config: Config) -> None:
        self.norm_feed_forward1 = LayerNorm(scope["norm_feed_forward1"], config.width)
        self.feed_forward1 = FeedForward(scope["feed_forward1"], config)
        self.norm_self_att = LayerNorm(scope["norm_self_att"], config.width)
        self.self_attn = RelativeAttention(scope["self_attn"], config)
        self.norm_conv = LayerNorm(scope["norm_conv"], config.width)
        self.conv = Convolution(scope["conv"], config)
        self.norm_feed_forward2 = LayerNorm(scope["norm_feed_forward2"], config.width)
        self.feed_forward2 = FeedForward(scope["feed_forward2"], config)
        self.norm_out = LayerNorm(scope["norm_out"], config.width)

    def __call__(self, x: Tensor, distance_keys: Tensor, mask: Tensor, is_real: Tensor) -> Tensor:
        x = x + self.feed_forward1(self.norm_feed_forward1(x)) * 0.5
        x = x + self.self_attn(self.norm_self_att(x), distance_keys, mask)
        x = x + self.conv(self.norm_conv(x), is_real)
        return self.norm_out(x + self.feed_forward2(self.norm_feed_forward2(x)) * 0.5)


class Parakeet:
    def __init__(self, scope: Scope, config: Config) -> None:
        self.config, self.precision = config, scope.precision
        encoder, decoder, size = scope["encoder"], scope["decoder"], config.predictor_width
        # Its outputs reach 6,000, and being f32 they keep the residual stream in f32 too.
        self.subsampling = Subsampling(encoder["subsampling"].at(FULL), config)
        self.layers = [ConformerBlock(encoder["layers"][index], config) for index in range(config.layers)]
        self.encoder_projector = Linear.named(scope["encoder_projector"], config.width, size)
        self.embedding = decoder.table(decoder["embedding"].tensor("weight", config.vocabulary, size))
        self.lstm = [
            LstmCell(decoder, LstmWeights.named(decoder["lstm"], size, size, f"l{index}"))
            for index in range(config.predictor_layers)
        ]
        self.decoder_projector = Linear.named(decoder["decoder_projector"], size, size)
        self.head = Linear.named(scope["joint"]["head"], size, config.vocabulary + len(config.durations))

    def encode(
        self, features: Tensor, is_real: Tensor, mask: Tensor, distance_keys: Sequence[Tensor]
    ) -> Tensor:
        """From features `[B, 8 T, bins]` to the joint's input, `[B, T, predictor_width]`.

        `is_real [B, 4 T]` is 1 at each 20 ms that is not padding, and `mask [B, T, T]` hides padding.
        """
        unfolded, rows = patches(features, is_real), range(features.shape[0])
        x = ops.concat([self.subsampling(unfolded[row], is_real[row, ::2])[None] for row in rows], 0)
        is_real_frame = is_real[:, ::4, None] * 1  # A dense copy, for all blocks to share.
        for layer, keys in zip(self.layers, distance_keys, strict=True):
            x = layer(x, keys, mask, is_real_frame)
        return self.encoder_projector(x)

    def predict(self, tokens: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Feeds `tokens [B]` to the predictor. `state` is `[B, layers * (hidden, cell), width]`."""
        x, parts = ops.embedding(self.embedding, tokens), []
        for index, cell in enumerate(self.lstm):
            after = cell(x, LstmState(state[:, 2 * index], state[:, 2 * index + 1]))
            x = after.hidden
            parts += [after.hidden[:, None], after.cell[:, None]]
        return self.decoder_projector(x), ops.concat(parts, 1)

    def joint(self, frames: Tensor, predicted: Tensor) -> Tensor:
        """Returns the logits of every token, followed by those of every duration."""
        return self.head(ops.relu(frames + predicted))
