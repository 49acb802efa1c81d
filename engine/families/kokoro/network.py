"""Kokoro 82M, which is StyleTTS 2 without its diffusion: from phoneme ids and a voice's style to sound.

`predict` and `latents` read a whole utterance. `spectra`, which is nine tenths of the work, makes the sound
of any stretch of it. It normalises over the stretch, so stretches come close to the whole but differ.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import starmap

import numpy as np

from engine.compute import ops
from engine.compute.backend import Backend, Result
from engine.compute.host import padded_stack
from engine.compute.precision import FULL, DType, WeightType
from engine.compute.tensor import Array, Tensor
from engine.errors import CheckpointError
from engine.families.kokoro import waves
from engine.families.kokoro.config import SPECTRUM_STEPS, UPSAMPLING, KokoroConfig
from engine.families.kokoro.decoder import Decoder, Generator
from engine.families.kokoro.encoders import Albert, TextConvolutions
from engine.families.kokoro.export import LSTM_PARTS
from engine.families.kokoro.styled import StyledBlock, StyledNorm, doubled
from engine.layers.attention import bucket
from engine.layers.basic import Linear
from engine.layers.conv import Conv1d
from engine.layers.recurrent import BidirectionalLstm, LstmWeights
from engine.profile import Stage
from engine.weights.checkpoint import AGAIN, Checkpoint
from engine.weights.loader import LoadOptions, Scope

# A CPU pads ids and frames to multiples of these.
ID_BUCKET, CONTOUR_BUCKET, CPU_DECODER_BUCKET = 16, 64, 8
GPU_BUCKET, GPU_GENERATOR_BUCKET = 64, 32
LANES = 16  # The rows of the LSTMs when they are given more than one phrase.


@dataclass(frozen=True)
class Phrase:
    """What the network is told of an utterance."""

    ids: Sequence[int]  # With the pad at each end.
    style: Array  # The voice's row for an utterance of this length.
    speed: float = 1.0


@dataclass(frozen=True)
class Prosody:
    frames: Array  # How many each id lasts. Their sum is `F`.
    text: Array  # [F, C]
    pitch: Array  # [2 F], in hertz
    energy: Array  # [2 F]


def _lstm(scope: Scope, inputs: int, outputs: int) -> BidirectionalLstm:
    size = outputs // 2
    shapes = ((2, 4 * size, inputs), (2, 4 * size, size), (2, 8 * size))
    given, hidden, bias = (scope.tensor(part, *shape) for part, shape in zip(LSTM_PARTS, shapes, strict=True))
    return BidirectionalLstm(scope, *(LstmWeights.from_onnx(given, hidden, bias, side) for side in (0, 1)))


class Contour:
    """Predicts the pitch or the energy of each half frame."""

    def __init__(self, scope: Scope, name: str, config: KokoroConfig) -> None:
        size, half, style = config.hidden_size, config.hidden_size // 2, config.style_size
        self._first = StyledBlock(scope[name][0], style, size, size)
        self._doubling = StyledBlock(scope[name][1], style, size, half, doubles=True)
        self._last = StyledBlock(scope[name][2], style, half, half)
        self._project = Conv1d.of(scope[f"{name}_proj"], half, 1, 1)

    def __call__(self, x: Tensor, style: Tensor, mask: Tensor) -> Tensor:
        x = self._doubling(self._first(x, style, mask), style, mask)
        return self._project(self._last(x, style, doubled(mask)))


def _padded(steps: Array, length: int) -> Array:
    """`[T, C]` as a batch of one row, with zeros up to `length`."""
    return padded_stack([steps], length)


def _with_idle(lengths: list[int]) -> list[int]:
    """The length of each row of a batch, which has one row or `LANES`."""
    return lengths if len(lengths) == 1 else lengths + [0] * (LANES - len(lengths))


def _batch(rows: Sequence[Array]) -> Array:
    """Stack `[T, C]` of any lengths, with zeros after each and in the idle rows."""
    lengths = _with_idle([len(row) for row in rows])
    return padded_stack([*rows, *[rows[0][:0]] * (len(lengths) - len(rows))], max(lengths))


def _mask(real: int, length: int) -> Array:
    return _padded(np.ones((real, 1), np.float32), length)


def _rounded_up(count: int, multiple: int) -> int:
    return count + -count % multiple


def at_speed(frames: Array, speed: float) -> Array:
    """Whole frames for each id, and at least one, with what rounding takes from one given to the next.

    Most ids last two or three frames, so rounding each alone made a speed of 1.25 into 1.13.
    """
    least = np.arange(1, len(frames) + 1)
    spare = np.maximum.accumulate(np.maximum(np.round(frames.cumsum() / speed) - least, 0))
    return np.diff(least + spare, prepend=0).astype(int)


class Network:
    def __init__(
        self, checkpoint: Checkpoint, config: KokoroConfig, backend: Backend, options: LoadOptions
    ) -> None:
        self.backend, self.config, self._label = backend, config, checkpoint.label
        size, styled_size = config.hidden_size, config.hidden_size + config.style_size
        scope = Scope(checkpoint, options.precision.resolve(WeightType.F32, DType.F16))
        exact = scope.at(FULL)  # Durations are rounded, and an error in the pitch builds up in its phase.
        predictor = exact["predictor"]

        self._bert = Albert(exact["bert"], config)
        self._bert_encoder = Linear.named(exact["bert_encoder"], config.bert_hidden_size, size)
        self._text = TextConvolutions(exact["text_encoder"], config)
        layers, depths = predictor["text_encoder.lstms"], range(0, 2 * config.encoder_layers, 2)
        norms = [StyledNorm(layers[depth + 1], config.style_size, size) for depth in depths]
        self._duration_bins = Linear.named(
            predictor["duration_proj.linear_layer"], size, config.duration_bins
        )
        self._contours = [Contour(predictor, name, config) for name in ("F0", "N")]
        decoder, generator = Decoder(scope["decoder"], config), Generator(scope["decoder.generator"], config)
        self.excitation = waves.Excitation(scope["decoder.generator.m_source.l_linear"])

        self._text_lstm = _lstm(exact["text_encoder.lstm"], size, size).compile(backend, Stage.ENCODE)
        self._duration_lstm, self._shared_lstm, *self._encoder_lstms = (
            _lstm(part, styled_size, size).compile(backend, Stage.ENCODE)
            for part in (predictor["lstm"], predictor["shared"], *(layers[depth] for depth in depths))
        )
        scope.refuse_unused("decoder.generator.stft.*")
        scope.load(backend, options)

        self._encode = backend.compile(self._encode_step, Stage.ENCODE)
        self._norms = [backend.compile(norm.over_channels, Stage.ENCODE) for norm in norms]
        self._durations = backend.compile(self._durations_step, Stage.ENCODE)
        self._shape_contours = backend.compile(self._contours_step, Stage.STEP)
        self._decode = backend.compile(decoder, Stage.STEP)
        self._generate = backend.compile(generator, Stage.DECODE)
        self._bucket = GPU_GENERATOR_BUCKET if backend.rows_are_cheap else CPU_DECODER_BUCKET

    def _encode_step(self, ids: Tensor, visible: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        return self._bert_encoder(self._bert(ids, visible)), self._text(ids, mask)

    def _durations_step(self, x: Tensor) -> Tensor:
        return ops.total(ops.sigmoid(self._duration_bins(x)))

    def _contours_step(self, x: Tensor, style: Tensor, mask: Tensor) -> list[Tensor]:
        return [contour(x, style, mask) for contour in self._contours]

    def _length(self, count: int, cpu_bucket: int) -> int:
        """The padded length of a step's input. Padding costs a CPU more, and a new graph a GPU."""
        return bucket(count, GPU_BUCKET) if self.backend.rows_are_cheap else _rounded_up(count, cpu_bucket)

    def predict(self, phrases: Sequence[Phrase]) -> list[Prosody]:
        """Predict the timing and melody of up to `LANES` phrases, which share the LSTMs' many small steps."""
        styles = [phrase.style[None, None, self.config.style_size :] for phrase in phrases]
        counts = [len(phrase.ids) for phrase in phrases]
        results = [self._encoded(phrase.ids) for phrase in phrases]
        encoded, text = ([pair[side].get()[0] for pair in results] for side in (0, 1))
        features, durations = self._read(encoded, counts, styles)
        frames = [
            at_speed(np.maximum(np.round(own[:count]), 1), phrase.speed)
            for own, count, phrase in zip(durations, counts, phrases, strict=False)
        ]
        owners = [np.repeat(np.arange(len(own)), own) for own in frames]
        totals = [len(own) for own in owners]
        spread = _batch([row[own] for row, own in zip(features, owners, strict=False)])
        shared = self._shared_lstm(spread, _with_idle(totals))
        contours = []
        for row, total, style in zip(shared, totals, styles, strict=False):
            length = self._length(total, CONTOUR_BUCKET)
            contours.append(self._shape_contours(_padded(row[:total], length), style, _mask(total, length)))
        texts = self._text_lstm(_batch(text), _with_idle(counts))
        return [
            Prosody(lasting, row[own], *(contour.get()[0, : 2 * len(own), 0] for contour in pair))
            for lasting, row, own, pair in zip(frames, texts, owners, contours, strict=False)
        ]

    def _encoded(self, ids: Sequence[int]) -> tuple[Result, Result]:
        count, steps = len(ids), self._length(len(ids), ID_BUCKET)
        visible = np.broadcast_to(np.arange(steps) < count, (1, steps, steps))
        return self._encode(np.pad(ids, (0, steps - count))[None], visible, _mask(count, steps))

    def _read(self, encoded: list[Array], counts: list[int], styles: list[Array]) -> tuple[Array, Array]:
        """From ALBERT's output to each id's features `[B, T, C]`, and the frames that it lasts `[B, T]`."""
        style, lengths = _batch([each[0] for each in styles]), _with_idle(counts)

        def with_style(x: Array) -> Array:
            return np.concatenate([x, np.repeat(style, x.shape[1], axis=1)], axis=2)

        features = with_style(_batch(encoded))
        for lstm, norm in zip(self._encoder_lstms, self._norms, strict=True):
            features = with_style(norm(lstm(features, lengths), style).get())
        durations = self._durations(self._duration_lstm(features, lengths)).get()[..., 0]
        if not np.isfinite(durations).all():
            raise CheckpointError(f"{self._label} gives durations that are not numbers", AGAIN)
        return features, durations

    def latents(self, prosodies: Sequence[Prosody], styles: Sequence[Array]) -> list[Array]:
        """What the generator makes each utterance's sound from, as `[2 F, C]`."""
        queued = []
        for prosody, style in zip(prosodies, styles, strict=True):
            frames = len(prosody.text)
            length = self._length(frames, CPU_DECODER_BUCKET)
            pitch, energy = (_padded(part[:, None], 2 * length) for part in (prosody.pitch, prosody.energy))
            text, mask = _padded(prosody.text, length), _mask(frames, length)
            queued.append((self._decode(text, pitch, energy, self._timbre(style), mask), frames))
        return [result.get()[0, : 2 * frames] for result, frames in queued]

    def spectra(self, stretches: Iterable[tuple[Array, Array, Array]]) -> Iterator[Array]:
        """The generator's output for each stretch of whole frames, from its latents, harmonics and style."""
        for result, steps in self.backend.ahead(starmap(self._spectrum, stretches)):
            yield result.get()[0, :steps]

    def _spectrum(self, latents: Array, harmonics: Array, style: Array) -> tuple[Result, int]:
        halves = _rounded_up(len(latents), 2 * self._bucket)
        steps = SPECTRUM_STEPS * halves // 2 + 1
        masks = [_mask(UPSAMPLING[0] * len(latents), UPSAMPLING[0] * halves), _mask(len(harmonics), steps)]
        inputs = _padded(latents, halves), _padded(harmonics, steps), self._timbre(style), masks
        return self._generate(*inputs), len(harmonics)

    def samples(self, spectrum: Array) -> Array:
        """Turn the generator's output into sound, on the host."""
        samples = waves.synthesise(spectrum)
        if not np.isfinite(samples).all():
            raise CheckpointError(
                f"{self._label} gives sound that is not numbers", f"use f32 weights, or {AGAIN}"
            )
        return samples

    def _timbre(self, style: Array) -> Array:
        return style[None, None, : self.config.style_size]
