"""Greedy decoding of several pieces at once, each in its own lane of the cache and at its own position."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from engine.compute.backend import Backend
from engine.compute.host import padded_stack
from engine.compute.tensor import Array, Tensor
from engine.decoding.greedy import Hypothesis, decode_greedily
from engine.decoding.sampling import Draw, sample_with_probability
from engine.families.fun_asr.model import FunAsr, kept_rows
from engine.families.fun_asr.prompt import Prompt
from engine.layers.attention import SPAN_STEP, KeyValues, Placement, batch_rows
from engine.profile import Stage

MOST_LANES = 64
CACHE_BYTES = 4 << 30  # A long prompt or a small device gets fewer lanes.


class Plan(NamedTuple):
    """How the encoder's work is batched."""

    encoded: int  # Pieces encoded together.
    grain: int  # The encoder's rows are padded to a multiple of this.


# The CPU pays for every padded row; a GPU pays for every launch and every new shape.
CPU_PLAN = Plan(encoded=1, grain=32)
GPU_PLAN = Plan(encoded=16, grain=128)


class BatchDecoder:
    """Decodes batches of pieces. Nothing of them stays in its cache, so many streams can share one."""

    def __init__(self, backend: Backend, model: FunAsr) -> None:
        self.backend = backend
        self.model = model
        self.plan = GPU_PLAN if backend.rows_are_cheap else CPU_PLAN
        self.lanes = backend.lanes(MOST_LANES)
        self.cache: list[KeyValues] = []
        self._kept: list[tuple[int, ...]] = []  # The start of the prompt that each lane holds.
        self._embed_audio = backend.compile(model.embed_audio, Stage.ENCODE)
        self._prefill = backend.compile(model.prefill, Stage.PREFILL)
        self._step = backend.compile(self._choose, Stage.STEP)

    def read(
        self,
        pieces: Sequence[Array],
        prompt: Prompt,
        limit: int,
        meanwhile: Callable[[list[Hypothesis]], None] | None = None,
    ) -> Iterator[Hypothesis]:
        """Decode at most `limit` tokens from each piece's features. Steps show `meanwhile` the results.

        The encoder is queued now, and the rest is done when the first result is taken.
        """
        readings = [self.new_reading(features, prompt, limit) for features in pieces]
        return self._filled(readings, self.embed_audio(pieces), prompt, limit, meanwhile)

    def _filled(
        self,
        readings: list[Hypothesis],
        queued: Iterable[Array],
        prompt: Prompt,
        limit: int,
        meanwhile: Callable[[list[Hypothesis]], None] | None,
    ) -> Iterator[Hypothesis]:
        with self.backend.profile.stage(Stage.ENCODE):
            audio = list(queued)
        for reading, rows in zip(readings, audio, strict=True):
            if not np.isfinite(rows).all():
                reading.add(0, math.nan)
        live = [index for index, reading in enumerate(readings) if not reading.done]
        lanes = self.reserve(len(prompt.before) + max(map(len, audio)) + len(prompt.after) + limit)
        for first in range(0, len(live), lanes):
            group = live[first : first + lanes]
            starts = self.prefill(prompt, _filled_up([audio[index] for index in group], lanes))
            own = [readings[index] for index in group]
            self._generate(
                own, prompt.after[-1], starts, limit, lambda: meanwhile(readings) if meanwhile else None
            )
        yield from readings

    def new_reading(self, features: Array, prompt: Prompt, limit: int) -> Hypothesis:
        return Hypothesis(prompt.ends, limit)

    def embed_audio(self, pieces: Sequence[Array]) -> Iterator[Array]:
        """Queue each piece's features, to become the rows `[N, C]` that stand for it in the prompt."""
        plan, heard = self.plan, []
        for first in range(0, len(pieces), plan.encoded):
            with self.backend.profile.stage(Stage.FRONT_END):
                group = pieces[first : first + plan.encoded]
                inputs = padded(_filled_up(group, plan.encoded), plan.grain)
            heard.append((group, self._embed_audio(*inputs)))
        return (
            rows[: kept_rows(len(given))]
            for group, result in heard
            for given, rows in zip(group, result.get(), strict=False)
        )

    def reserve(self, positions: int) -> int:
        """Make sure that the cache has room for this many positions, and return its lanes."""
        length = -(-positions // SPAN_STEP) * SPAN_STEP
        # The longer one stays when it costs no lanes: a new cache means new graphs.
        lanes, held = self.cache[0].keys.shape[:2] if self.cache else (0, 0)
        if held < length or (held > length and lanes < self.lanes):
            self.cache = []  # The device may not hold both.
            decoder = self.model.decoder
            lanes = decoder.lanes_that_fit(self.backend, length, self.lanes, CACHE_BYTES)
            self.cache, self._kept = decoder.new_cache(self.backend, lanes, length), [()] * lanes
        return lanes

    def prefill(self, prompt: Prompt, audio: Sequence[Array]) -> Array:
        """Cache each lane's prompt and audio but for the last token, and return where that goes."""
        count, width, start = len(audio), self.model.config.decoder.width, len(prompt.before)
        if self._kept[:count] != [prompt.before] * count:
            self._kept[:count] = [()] * count  # In case the job is stopped halfway through.
            self._fill([np.zeros((0, width), np.float32)] * count, prompt.before, 0)
            self._kept[:count] = [prompt.before] * count
        self._fill(audio, prompt.after[:-1], start)
        return np.array([start + len(rows) + len(prompt.after) - 1 for rows in audio])

    def _fill(self, audio: Sequence[Array], tokens: Sequence[int], start: int) -> None:
        """Cache each lane's audio and then the tokens. Steps overwrite padding before they see it."""
        counts = np.array([len(rows) for rows in audio])[:, None]
        offsets = np.arange(counts.max() + len(tokens)) - counts  # [B, N], from the end of the audio
        rows = padded_stack(audio, offsets.shape[1])
        inputs = (np.take(tokens, offsets, mode="clip"), rows, (offsets[..., None] < 0).astype(np.float32))
        for chunk in self.model.decoder.chunks(self.cache, np.full(len(audio), start), offsets.shape[1]):
            self._prefill(*map(chunk.of, inputs), chunk.at, self.cache)

    def _choose(self, tokens: Tensor, at: Placement, cache: list[KeyValues]) -> tuple[Tensor, Tensor]:
        return sample_with_probability(self.model.logits(tokens, at, cache), Draw())

    def _generate(
        self, readings: list[Hypothesis], first: int, starts: Array, limit: int, meanwhile: Callable[[], None]
    ) -> None:
        def steps() -> Iterator[Any]:
            tokens = np.full((len(starts), 1), first)
            for done in range(limit + 1):
                at = self.model.decoder.place(self.cache, starts + done)
                tokens, shares = self._step(tokens, at, self.cache)
                yield tokens, shares

        if not decode_greedily(self.backend, steps(), readings, meanwhile):
            self.backend.reset(self.cache)
            self._kept = [()] * len(self._kept)


def _filled_up(items: Sequence[Array], most: int) -> list[Array]:
    """Repeat the last item until the batch has one of a few sizes."""
    return [items[row] for row in batch_rows(len(items), most)]


def padded(group: Sequence[Array], grain: int) -> tuple[Array, Array, Array]:
    """Pad features of any lengths into the arguments of `FunAsr.encode`."""
    counts = np.array([len(rows) for rows in group])
    length = -(-counts.max() // grain) * grain
    real = np.arange(length) < counts[:, None]
    return (
        padded_stack(group, length),
        real[..., None].astype(np.float32),
        np.repeat(real[:, None], length, 1),
    )
