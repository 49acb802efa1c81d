"""Voxtral Realtime (mistralai/Voxtral-Mini-4B-Realtime-2602): two causal transformers in step.

The encoder turns every 80 ms of sound into one row. The decoder's input at each position is that row plus
the embedding of the last token, and its output is the next token, for words heard a set delay earlier.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.audio.spectrum import HOP_SAMPLES, WINDOW_SAMPLES, log_mel
from engine.compute import ops
from engine.compute.host import UNAIDED, Host
from engine.compute.precision import FULL
from engine.compute.state import Slot
from engine.compute.tensor import Array, Tensor
from engine.layers.attention import KeyValues, Placement
from engine.layers.basic import Linear
from engine.layers.conv import Conv1d
from engine.layers.decoder import Decoder, DecoderConfig, Names
from engine.recogniser import SAMPLE_RATE
from engine.weights.config import MOST_WINDOW, Settings
from engine.weights.loader import Scope

ROW_FRAMES = 8  # Of the spectrum. The stem halves them,
ROW_STEPS = 4  # and the projector joins this many of the encoder's steps.
ROW_SAMPLES = ROW_FRAMES * HOP_SAMPLES
ROW_SECONDS = ROW_SAMPLES / SAMPLE_RATE

# The stem looks back three frames. They are computed again with each call, so that it needs no state.
CONTEXT_FRAMES = 3
SAMPLES_BEFORE = CONTEXT_FRAMES * HOP_SAMPLES + WINDOW_SAMPLES // 2
SAMPLES_AFTER = WINDOW_SAMPLES // 2 - HOP_SAMPLES

MEL_FLOOR = -6.5  # Fixed, where Whisper's follows the loudest frame.
LONGEST_DELAY = 30  # In rows: the most that it was trained with.
DELAY_WIDTH = 32
DELAY_BASE = 10_000

ENCODER_NAMES = Names(
    attention_norm="self_attn_layer_norm",
    mlp_norm="final_layer_norm",
    biased=("self_attn.q_proj", "self_attn.v_proj", "self_attn.o_proj", "mlp.down_proj"),
)


@dataclass(frozen=True)
class Config:
    encoder: DecoderConfig
    decoder: DecoderConfig
    mel_bins: int
    vocabulary: int
    positions: int  # The most that the decoder was trained on.
    delay: int  # The default, in rows.

    @staticmethod
    def read(settings: Settings) -> Config:
        for key, value in (("audio_length_per_tok", ROW_FRAMES), ("downsample_factor", ROW_STEPS)):
            if settings.size(key, value) != value:
                raise settings.invalid(key)
        audio, text = settings.section("audio_config"), settings.section("text_config")
        encoder = DecoderConfig.read(audio, window=audio.size("sliding_window", most=MOST_WINDOW))
        return Config(
            encoder=replace(encoder, names=ENCODER_NAMES),
            decoder=DecoderConfig.read(text, window=text.size("sliding_window", most=MOST_WINDOW)),
            mel_bins=audio.size("num_mel_bins"),
            vocabulary=text.size("vocab_size"),
            positions=text.size("max_position_embeddings"),
            delay=settings.size("default_num_delay_tokens", 6, LONGEST_DELAY),
        )


def features(samples: Array, mel_bins: int, host: Host = UNAIDED) -> Array:
    """Compute `[CONTEXT_FRAMES + rows * ROW_FRAMES, mel_bins]` from whole rows and their margins."""
    return (np.maximum(log_mel(samples, mel_bins, host), MEL_FLOOR) + 4) / 4


def delay_signal(delay: int, width: int) -> Array:
    """Encode the delay, in rows, as the vector `[1, width]` that conditions the decoder."""
    angles = delay * DELAY_BASE ** -(np.arange(width // 2) / (width // 2))
    return np.concatenate([np.cos(angles), np.sin(angles)])[None]


class Bottleneck:
    """Two linear layers without biases, and a GELU between them."""

    def __init__(self, first: Scope, second: Scope, inputs: int, inner: int, outputs: int) -> None:
        self.first = Linear.named(first, inputs, inner, bias=False)
        self.second = Linear.named(second, inner, outputs, bias=False)

    def __call__(self, x: Tensor) -> Tensor:
        return self.second(ops.gelu(self.first(x)))


class Voxtral:
    """Voxtral's network: a causal audio encoder, and a decoder that writes a token for each of its rows."""

    def __init__(self, scope: Scope, config: Config) -> None:
        self.config = config
        tower, projector = scope["audio_tower"], scope["multi_modal_projector"]
        text = scope["language_model.model"]
        audio_width, width = config.encoder.width, config.decoder.width

        self.conv1 = Conv1d.of(tower["embedder.conv1"], config.mel_bins, audio_width, 3)
        self.conv2 = Conv1d.of(tower["embedder.conv2"], audio_width, audio_width, 3, stride=2)
        self.encoder = Decoder(tower, config.encoder)
        self.projector = Bottleneck(
            projector["linear_1"], projector["linear_2"], ROW_STEPS * audio_width, width, width
        )
        self.table = text.table(text.tensor("embed_tokens.weight", config.vocabulary, width))
        self.decoder = Decoder(text, config.decoder)
        layers = (text.at(FULL)["layers"][index]["ada_rms_norm"] for index in range(config.decoder.layers))
        self.conditioners = [
            Bottleneck(layer["linear1"], layer["linear2"], width, DELAY_WIDTH, width) for layer in layers
        ]

    def encode(self, mel: Tensor, begun: Tensor, at: Placement, cache: list[KeyValues]) -> Tensor:
        """Encode features `[B, T, mel_bins]` as rows `[B, rows, C]`.

        `begun [B, T, 1]` is 0 for frames before the start, where each convolution sees zeros.
        """
        x = ops.gelu(self.conv1(mel * begun))
        x = ops.gelu(self.conv2(x * begun[:, self.conv1.context :]))
        x = self.encoder(x, at, cache)
        return self.projector(x.reshape(x.shape[0], -1, ROW_STEPS * x.shape[2]))

    def condition(self, signal: Tensor, gains: Sequence[Slot]) -> None:
        """Fold the delay into the gain of each layer's second norm, so that steps pay nothing for it."""
        for block, conditioner, gain in zip(self.decoder.blocks, self.conditioners, gains, strict=True):
            gain.write(block.mlp_norm.gain * (1 + conditioner(signal)[0]))

    def decode(
        self, tokens: Tensor, rows: Tensor, at: Placement, cache: list[KeyValues], gains: Sequence[Slot]
    ) -> Tensor:
        """Turn `tokens [B, T]` and audio `rows [B, T, C]` into hidden states."""
        x = ops.embedding(self.table, tokens) + rows
        return self.decoder(x, at, cache, [gain.read() for gain in gains])

    def logits(self, hidden: Tensor) -> Tensor:
        return ops.linear(hidden, self.table)
