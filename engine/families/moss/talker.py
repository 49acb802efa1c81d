"""The loop that makes frames: one compiled step each, with thirteen ids read back."""

import re
from collections.abc import Iterator

from engine.compute.backend import Backend, Result
from engine.compute.tensor import Array, Tensor
from engine.decoding.sampling import Sampling, draw
from engine.families.moss.model import Network
from engine.families.moss.prompt import LANGUAGES, Prompt
from engine.profile import Stage
from engine.speaking.parts import Hints, Talker, Turn, Voice
from engine.speaking.pieces import Tags

# Whatever the user chooses for the codes: a greedy stop head can go on for ever.
STOPPING = Sampling(temperature=1.0)


class MossTalker(Talker):
    sampling = Sampling(temperature=1.7, top_k=25, top_p=0.8)
    tags = Tags(("[pause 1.0s]",), re.compile(r"\[pause (?P<seconds>\d{1,6}(?:\.\d+)?)s\]"))
    languages = tuple(LANGUAGES)
    takes_duration = True

    def __init__(self, backend: Backend, network: Network, prompt: Prompt) -> None:
        self.network = network
        self.decoder = network.backbone
        self.context = network.config.context
        self._backend = backend
        self._prompt = prompt
        # Nothing in it outlives a step, so all turns share it.
        self.local_cache = network.local.new_cache(backend, 1, network.config.codebooks)
        self._step = backend.compile(network.next_row)

    def voice_rows(self, voice: Voice | None) -> Array:
        return self._prompt.voice_rows(voice)

    def text_rows(self, text: str, hints: Hints) -> Array:
        return self._prompt.text_rows(text, hints)

    def embed(self, rows: Tensor) -> Tensor:
        return self.network.embed(rows)

    def frames(self, turn: Turn) -> Iterator[Array]:
        for result in self._backend.ahead(self._rows(turn)):
            row = result.get()[0, 0]
            if row[0] == self.network.config.tokens.audio_end:
                return
            yield row[1:]

    def _rows(self, turn: Turn) -> Iterator[Result]:
        config = self.network.config
        row: Array | Result = turn.row
        for at in turn.places:
            with self._backend.profile.stage(Stage.SAMPLE):
                for_stop = draw(STOPPING, turn.random, 1, 2)
                for_codes = draw(turn.sampling, turn.random, 1, config.codebooks, config.codes)
            row = made = self._step(row, at, turn.cache, self.local_cache, for_stop, for_codes)
            yield made
