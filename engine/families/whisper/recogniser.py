"""Whisper over audio of any length: gating, language, second tries and word times.

Pieces end at pauses and are decoded without timestamps or earlier text. That lets several share a step,
and a loop in one cannot infect the next.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from engine.audio.gate import Piece, batches, speech_pieces
from engine.compute.tensor import Array
from engine.decoding.words import spell
from engine.families.whisper.decoding import Decoder, Reading
from engine.families.whisper.model import ROW_SECONDS
from engine.families.whisper.timing import attention_map, first_rows
from engine.profile import Stage
from engine.recogniser import Passage, Recogniser, RecogniserAbilities, RecognitionOptions, Word

RETRIES = 2  # How often a piece may be halved.
SHORTEST_RETRY_SECONDS = 3
# Words were left out if one token spans this much speech, or if this much follows the text.
SKIPPED_SECONDS = 2
UNREAD_SECONDS = 0.8


class _Language:
    """The language of one recording. It changes only on clear evidence, which short pieces lack."""

    def __init__(self, fixed: str | None) -> None:
        self._fixed = fixed
        self._current: str | None = None

    def choose(self, shares: dict[str, float], voiced_seconds: float) -> str:
        if self._fixed or not shares:
            return self._fixed or "en"
        best = max(shares, key=shares.__getitem__)
        is_clear = shares[best] > 0.8 and voiced_seconds > 4
        if is_clear or (self._current is None and voiced_seconds > 4):
            self._current = best
        return self._current or best


def _is_noise(reading: Reading, piece: Piece) -> bool:
    """Music or a clatter that passed the gate: the model doubts that it is speech, and guesses."""
    certainty = float(np.log(reading.probabilities).mean()) if reading.tokens else -np.inf
    return reading.no_speech > 0.6 and certainty < -1


def _skipped_speech(piece: Piece, edges: list[float]) -> bool:
    spans = (piece.voiced_seconds(*span) for span in pairwise(edges))
    return max(spans, default=0) > SKIPPED_SECONDS or piece.voiced_seconds(edges[-1]) > UNREAD_SECONDS


class WhisperRecogniser(Recogniser):
    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self.abilities = RecogniserAbilities(languages=tuple(decoder.tokens.languages) or ("en",))

    def transcribe(self, audio: Iterable[Array], options: RecognitionOptions) -> Iterator[Passage]:
        self.check(options)
        language = _Language(options.language)
        window_seconds = self._decoder.model.config.encoder.positions * ROW_SECONDS
        pieces = self._decoder.backend.profile.each(Stage.FRONT_END, speech_pieces(audio, window_seconds))
        for batch in batches(pieces, self._decoder.lanes):
            if batch[0].frames:
                yield from self._passages(batch, language, options, RETRIES)
            else:
                yield Passage((), batch[0].heard_seconds)

    def _passages(
        self, pieces: list[Piece], language: _Language, options: RecognitionOptions, retries: int
    ) -> Iterator[Passage]:
        readings = self._decoder.read(
            [piece.samples for piece in pieces],
            lambda lane, shares: language.choose(shares, pieces[lane].voiced_seconds()),
            options.max_tokens,
        )
        for piece, reading in zip(pieces, readings, strict=True):
            if _is_noise(reading, piece):
                yield Passage((), piece.heard_seconds)
                continue
            with self._decoder.backend.profile.stage(Stage.DECODE):
                edges = self._token_edges(reading, piece)
                words = self._words(reading, piece, edges)
            skipped = _skipped_speech(piece, edges)
            at_users_limit = len(reading.tokens) == options.max_tokens
            can_retry = retries > 0 and piece.seconds > SHORTEST_RETRY_SECONDS and not at_users_limit
            if (reading.failed or skipped) and can_retry:
                halves = piece.split(piece.seconds / 3, piece.seconds * 2 / 3)
                spoken = [half for half in halves if half.voiced_seconds()]
                yield from self._passages(spoken, language, options, retries - 1)
            else:
                yield Passage(words, piece.heard_seconds, reading.language, reading.failed or skipped)

    def _token_edges(self, reading: Reading, piece: Piece) -> list[float]:
        """When each token begins in the piece, and then when the text ends."""
        keys = reading.keys[: max(1, round(piece.seconds / ROW_SECONDS))]
        return [row * ROW_SECONDS for row in first_rows(attention_map(np.stack(reading.queries), keys))]

    def _words(self, reading: Reading, piece: Piece, edges: list[float]) -> tuple[Word, ...]:
        words: list[Word] = []
        for word in spell([self._decoder.tokens.vocabulary.bytes_of(token) for token in reading.tokens]):
            start, end = piece.locate(edges[word.first], edges[word.spoken_stop])
            start = max(start, words[-1].end) if words else start
            confidence = min(reading.probabilities[word.first : word.spoken_stop])
            words.append(Word(start, max(start, end), word.text, confidence))
        return tuple(words)
