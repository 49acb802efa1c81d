"""Whisper's network: an encoder over 30 s of log-mel frames, and a decoder that attends to it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engine.audio import spectrum
from engine.compute import ops
from engine.compute.backend import Backend
from engine.compute.host import UNAIDED, Host
from engine.compute.precision import DType
from engine.compute.state import StateList
from engine.compute.tensor import Array, Tensor
from engine.layers.attention import KeyValues, Placement, split_heads
from engine.layers.basic import LayerNorm, Linear
from engine.layers.conv import Conv1d
from engine.weights import model_file
from engine.weights.config import MOST_PARTS, Settings
from engine.weights.loader import Scope

ROW_SECONDS = 0.02  # Of one encoder row: two mel frames.


@dataclass(frozen=True)
class TransformerConfig:
    width: int
    layers: int
    heads: int
    intermediate_size: int
    positions: int

    @property
    def head_size(self) -> int:
        return self.width // self.heads


@dataclass(frozen=True)
class Config:
    mel_bins: int
    vocabulary: int
    encoder: TransformerConfig
    decoder: TransformerConfig
    alignment_heads: tuple[tuple[int, int], ...]  # The (layer, head) pairs that follow the audio in time.

    @staticmethod
    def read(path: Path) -> Config:
        settings = Settings.read(model_file(path, "config.json"))

        def tower(name: str, positions: str) -> TransformerConfig:
            keys = ("d_model", f"{name}_layers", f"{name}_attention_heads", f"{name}_ffn_dim", positions)
            sizes = TransformerConfig(*map(settings.size, keys))
            if sizes.layers > MOST_PARTS:
                raise settings.invalid(keys[1])
            if sizes.width % sizes.heads or sizes.heads > MOST_PARTS:
                raise settings.invalid(keys[2])
            return sizes

        encoder, decoder = tower("encoder", "max_source_positions"), tower("decoder", "max_target_positions")
        every = [(layer, head) for layer in range(decoder.layers) for head in range(decoder.heads)]
        named = Settings.read(model_file(path, "generation_config.json")).get("alignment_heads", list, [])
        heads = [pair for pair in every if list(pair) in named] or every[len(every) // 2 :]
        return Config(
            settings.size("num_mel_bins"), settings.size("vocab_size"), encoder, decoder, tuple(heads)
        )


def features(samples: Array, config: Config, rows: int | None = None, host: Host = UNAIDED) -> Array:
    """Compute the log-mel input `[frames, mel_bins]`, padded with silence to a window or to `rows`."""
    count = 2 * (rows or config.encoder.positions)
    filled = np.pad(samples, (0, count * spectrum.HOP_SAMPLES - len(samples)))
    centred = np.pad(filled, spectrum.WINDOW_SAMPLES // 2, mode="reflect")[:-1]
    mel = spectrum.log_mel(centred, config.mel_bins, host)
    return (np.maximum(mel, mel.max() - 8) + 4) / 4


class Block:
    """Self-attention and a feed-forward layer, each after a norm."""

    def __init__(self, scope: Scope, tower: TransformerConfig) -> None:
        width, attention = tower.width, scope["self_attn"]
        self.tower = tower
        self.attention_norm = LayerNorm(scope["self_attn_layer_norm"], width)
        sizes = dict.fromkeys(("q_proj", "k_proj", "v_proj"), width)
        self.qkv = Linear.packed(attention, width, sizes, biased=("q_proj", "v_proj"))
        self.out = Linear.named(attention["out_proj"], width, width)
        self.mlp_norm = LayerNorm(scope["final_layer_norm"], width)
        self.up = Linear.named(scope["fc1"], width, tower.intermediate_size)
        self.down = Linear.named(scope["fc2"], tower.intermediate_size, width)

    def project(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        q, k, v = split_heads(self.qkv(self.attention_norm(x)), self.tower.head_size, *[self.tower.heads] * 3)
        return q, k, v

    def mlp(self, x: Tensor) -> Tensor:
        return x + self.down(ops.gelu(self.up(self.mlp_norm(x))))


class DecoderBlock(Block):
    """A decoder layer, which has cross-attention to the audio between self-attention and its MLP."""

    def __init__(self, scope: Scope, tower: TransformerConfig) -> None:
        super().__init__(scope, tower)
        width, attention = tower.width, scope["encoder_attn"]
        self.cross_norm = LayerNorm(scope["encoder_attn_layer_norm"], width)
        self.cross_q = Linear.named(attention["q_proj"], width, width)
        self.cross_kv = Linear.packed(
            attention, width, {"k_proj": width, "v_proj": width}, biased=("v_proj",)
        )
        self.cross_out = Linear.named(attention["out_proj"], width, width)


@dataclass(frozen=True)
class State:
    """Each decoder layer's self-attention and cross-attention caches, with a lane for each window."""

    text: list[KeyValues]
    audio: list[KeyValues]


class Whisper:
    """Whisper's encoder and decoder."""

    def __init__(self, scope: Scope, config: Config) -> None:
        self.config = config
        self.precision = scope.precision
        encoder, decoder, width = scope["encoder"], scope["decoder"], config.encoder.width
        self.conv1 = Conv1d.of(encoder["conv1"], config.mel_bins, width, 3, padding=1)
        self.conv2 = Conv1d.of(encoder["conv2"], width, width, 3, stride=2, padding=1)
        self.audio_positions = scope.plain(
            encoder.tensor("embed_positions.weight", config.encoder.positions, width)
        )
        self.encoder = [
            Block(encoder["layers"][index], config.encoder) for index in range(config.encoder.layers)
        ]
        self.encoder_norm = LayerNorm(encoder["layer_norm"], width)

        self.embedding = scope.table(decoder.tensor("embed_tokens.weight", config.vocabulary, width))
        positions = decoder.tensor("embed_positions.weight", config.decoder.positions, width)
        self.text_positions = scope.unquantised().table(positions)
        self.decoder = [
            DecoderBlock(decoder["layers"][i], config.decoder) for i in range(config.decoder.layers)
        ]
        self.decoder_norm = LayerNorm(decoder["layer_norm"], width)

    def new_state(self, backend: Backend, lanes: int) -> State:
        tower = self.config.decoder

        def caches(length: int) -> list[KeyValues]:
            shape = (lanes, length, tower.heads, tower.head_size)
            return StateList(KeyValues.new(backend, *shape, self.precision) for _ in self.decoder)

        return State(caches(tower.positions), caches(self.config.encoder.positions))

    def encode(self, mel: Tensor, state: State, lane: int) -> Tensor:
        """Encode `mel [B, frames, mel_bins]` into the state; return alignment keys, `[B, S, H, D]`."""
        x = ops.gelu(self.conv2(ops.gelu(self.conv1(mel))))
        span = x.shape[1]
        x = x + (
            self.audio_positions if span == self.config.encoder.positions else self.audio_positions[:span]
        )
        for block in self.encoder:
            x = block.mlp(x + block.out(ops.attention(*block.project(x))))
        x = self.encoder_norm(x)

        tower = self.config.decoder
        rows = ops.constant(np.tile(np.arange(x.shape[1]), (x.shape[0], 1)))
        for layer, cache in zip(self.decoder, state.audio, strict=True):
            k, v = split_heads(layer.cross_kv(x), tower.head_size, tower.heads, tower.heads)
            cache.write(k, v, rows, lane)
        return self._alignment_heads([cache.keys.read(span, lane, x.shape[0]) for cache in state.audio])

    def decode(
        self, tokens: Tensor, at: Placement, state: State, rows: int | None = None
    ) -> tuple[Tensor, Tensor]:
        """Decode `tokens [B, T]`; return the last one's logits and alignment queries `[B, 1, H, D]`.

        `rows` is how many the encoder made, if fewer than a full window's.
        """
        x, queries = self._attend(tokens, at, state, rows)
        logits = ops.linear(self.decoder_norm(x[:, -1]), self.embedding)
        return logits, self._alignment_heads([q[:, -1:] for q in queries])

    def decode_beams(
        self, tokens: Tensor, at: Placement, state: State, rows: int | None = None
    ) -> tuple[Tensor, Tensor]:
        """Decode one token of each beam, `[1, W]`; return logits `[W, V]` and queries `[W, H, D]`."""
        x, queries = self._attend(tokens, at, state, rows)
        return ops.linear(self.decoder_norm(x[0]), self.embedding), self._alignment_heads(queries)[0]

    def prefill(self, tokens: Tensor, at: Placement, state: State, rows: int | None = None) -> Tensor:
        """Put given `tokens [B, T]` into the state. Returns their alignment queries, `[B, T, H, D]`."""
        return self._alignment_heads(self._attend(tokens, at, state, rows)[1])

    def decode_masked(
        self, tokens: Tensor, at: Placement, state: State, heard: Tensor, ids: Tensor
    ) -> Tensor:
        """Return the logits `[B, T, N]` of `ids [N]`, with each token attending to its rows of `heard`."""
        x = self.decoder_norm(self._attend(tokens, at, state, None, heard)[0])
        return ops.dot_rows(x.astype(DType.F32), ops.embedding(self.embedding, ids).astype(DType.F32))

    def _attend(
        self, tokens: Tensor, at: Placement, state: State, rows: int | None, heard: Tensor | None = None
    ) -> tuple[Tensor, list[Tensor]]:
        x = ops.embedding(self.embedding, tokens) + ops.embedding(self.text_positions, at.positions)
        queries = []
        for block, text, audio in zip(self.decoder, state.text, state.audio, strict=True):
            x = x + block.out(text.attend(*block.project(x), at))
            q = block.cross_q(block.cross_norm(x)).reshape(*tokens.shape, block.tower.heads, -1)
            x = block.mlp(x + block.cross_out(audio.cross_attend(q, rows, heard, at.lane)))
            queries.append(q)
        return x, queries

    def _alignment_heads(self, layers: list[Tensor]) -> Tensor:
        return ops.concat([layers[layer][:, :, head, None] for layer, head in self.config.alignment_heads], 2)
