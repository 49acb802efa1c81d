"""Making Fish's frames: one compiled step each, with all of its codes sampled on the device."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from engine.compute import ops
from engine.compute.backend import Backend, Result
from engine.compute.precision import DType
from engine.compute.tensor import Array, Tensor
from engine.decoding.sampling import COLDEST, Draw, Sampling, draw, sample
from engine.families.fish.model import LanguageModel
from engine.families.fish.prompt import TAGS, Prompt
from engine.layers.attention import KeyValues, Placement
from engine.profile import Stage
from engine.speaking.parts import Hints, Talker, Turn, Voice

# A semantic code that was among this many before it is drawn again, with these settings.
RECENT_FRAMES = 10
REDRAW_TEMPERATURE, REDRAW_TOP_P = 1.0, 0.9
_ONLY_THE_BEST = 1e-30  # As a top-p.


def semantic_draw(sampling: Sampling, random: np.random.Generator, choices: int) -> Draw:
    """On the host: the draw and the redraw as two rows of one, so that they share their kernels."""
    again = replace(sampling, temperature=REDRAW_TEMPERATURE, top_p=REDRAW_TOP_P)
    first = sampling if sampling.temperature >= COLDEST else replace(again, top_p=_ONLY_THE_BEST)
    rows = [draw(settings, random, choices) for settings in (first, again)]
    if rows[0].noise is None:
        return rows[0]
    no_limit = np.full_like(rows[1].limits, 2)
    return replace(
        rows[0],
        noise=np.stack([row.noise for row in rows]),
        coldness=np.stack([row.coldness for row in rows]),
        limits=np.stack([no_limit if row.limits is None else row.limits for row in rows]),
    )


def sample_semantic(logits: Tensor, given: Draw, recent: Tensor) -> Tensor:
    """Inside a step: `[1, V]` to a code `[1, 1]`. `recent [1, RECENT_FRAMES]` holds codes as f32."""
    picks = sample(ops.concat([logits, logits], axis=0), given).reshape(1, 2)
    repeats = ops.total(ops.step(0.5 - ops.absolute(recent - picks[:, :1].astype(DType.F32))))
    return ops.take(picks, ops.step(repeats).astype(DType.I32))


class FishTalker(Talker):
    sampling = Sampling(temperature=0.8, top_k=30, top_p=0.8, filters_first=True)
    tags = TAGS
    needs_sample_text = True

    def __init__(self, backend: Backend, model: LanguageModel, prompt: Prompt) -> None:
        self.model = model
        self.decoder = model.slow
        self.context = model.config.context
        self._backend = backend
        self._prompt = prompt
        # Nothing in it outlasts a step, so every turn can use the same one.
        self._fast_cache = model.fast.new_cache(backend, 1, model.config.codebooks)
        self._embed = backend.compile(self.embed, Stage.PREFILL)
        self._frame = backend.compile(self._step)

    def voice_rows(self, voice: Voice | None) -> Array:
        return self._prompt.system(voice)

    def text_rows(self, text: str, hints: Hints) -> Array:
        return self._prompt.request(text)

    def embed(self, rows: Tensor) -> Tensor:
        return self.model.embed_prompt(rows).astype(self.decoder.precision.activations)

    def frames(self, turn: Turn) -> Iterator[Array]:
        for result in self._backend.ahead(self._steps(turn)):
            codes = result.get()[0]
            if codes[0] == self.model.end_code:
                return
            yield codes

    def _steps(self, turn: Turn) -> Iterator[Result]:
        config = self.model.config
        x, recent = self._embed(turn.row), np.full((1, RECENT_FRAMES), -1.0)
        for at in turn.places:
            with self._backend.profile.stage(Stage.SAMPLE):
                semantic = semantic_draw(turn.sampling, turn.random, config.codes + 1)
                others = draw(turn.sampling, turn.random, 1, config.codebooks - 1, config.codes)
            codes, x, recent = self._frame(x, recent, semantic, others, at, turn.cache, self._fast_cache)
            yield codes

    def _step(
        self,
        x: Tensor,
        recent: Tensor,
        semantic: Draw,
        others: Draw,
        at: Placement,
        cache: list[KeyValues],
        fast_cache: list[KeyValues],
    ) -> tuple[Tensor, Tensor, Tensor]:
        """A frame's codes, and the next step's `x` and `recent`, which need not wait for the host."""

        def choose(codebook: int, logits: Tensor) -> Tensor:
            if codebook == 0:
                return sample_semantic(logits, semantic, recent)
            return sample(logits, others.part(codebook - 1))

        codes = self.model.frame(x, at, cache, fast_cache, choose)
        recent = ops.concat([recent[:, 1:], codes[:, :1].astype(DType.F32)], axis=1)
        return codes, self.model.embed_frames(codes[:, None]), recent
