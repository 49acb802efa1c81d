"""Whisper over audio of any length: its options, its languages, its word times and live drafts.

Pieces end at pauses and are decoded without timestamps or earlier text. That lets several share a step,
and a loop in one cannot infect the next.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from engine.audio.gate import Piece
from engine.compute.tensor import Array
from engine.decoding.identifying import MOST_STRETCHES, LanguageIdentifier, Shares, Span
from engine.decoding.locating import located
from engine.decoding.pieces import PieceRecogniser
from engine.decoding.reconcile import Decoded
from engine.decoding.retries import Decode
from engine.decoding.words import group_words
from engine.errors import InputError
from engine.families.whisper.decoding import Decoder, DecodingOptions, Reading
from engine.families.whisper.language import (
    LIKELY,
    Language,
    judged_stretches,
    suspects,
)
from engine.families.whisper.model import ROW_SECONDS, features
from engine.families.whisper.timing import token_rows
from engine.live.drafting import Drafter, Request
from engine.profile import Stage
from engine.recogniser import Passage, RecogniserAbilities, RecognitionOptions, Word

# A draft left words out if one token spans this much speech, or if this much follows the text.
SKIPPED_SECONDS = 2
UNREAD_SECONDS = 0.8

# For live text the encoder's window is the shortest of these that leaves some silence after the speech.
# On 42 utterances whisper-tiny made 17.8% errors with 30 s, 17.5% with 22 s and 18.3% with 15 s.
DRAFT_WINDOWS_SECONDS = (20, 25)
DRAFT_SILENCE_SECONDS = 3
DRAFT_BEAMS = 4
BEAM_SECONDS = 6  # With more than this to read the computer is behind, and reads greedily.
UNFINISHED_WORD_SECONDS = 0.4
DRAFT_TOKENS_PER_SECOND = 24  # Ample for any script. A draft that runs on is cut off here.


def _is_unsure(reading: Reading, known: int = 0) -> bool:
    """Whether the mean log probability of the tokens is below the bound that OpenAI's decoder uses."""
    return not reading.tokens[known:] or float(np.log(reading.probabilities[known:]).mean()) < -1


def _is_noise(reading: Reading, known: int = 0) -> bool:
    """Music or a clatter that passed the gate: the model doubts that it is speech, and guesses."""
    return reading.no_speech > 0.6 and _is_unsure(reading, known)


def _skipped_speech(piece: Piece, edges: list[float], unread_limit: float) -> bool:
    spans = (piece.voiced_seconds(*span) for span in pairwise(edges))
    return max(spans, default=0) > SKIPPED_SECONDS or piece.voiced_seconds(edges[-1]) > unread_limit


class WhisperRecogniser(PieceRecogniser, LanguageIdentifier):
    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self.backend, self.batch_size = decoder.backend, decoder.lanes
        config, tokens = decoder.model.config, decoder.tokens
        options = {"language", "max_tokens"}
        if tokens.previous:
            options.add("hotwords")
        # The models with a pruned decoder, such as turbo, were retrained on transcription alone.
        if tokens.translate and tokens.languages and config.decoder.layers >= config.encoder.layers:
            options.add("translate")
        self.abilities = RecogniserAbilities(tuple(tokens.languages) or ("en",), frozenset(options))
        self.longest_seconds = config.encoder.positions * ROW_SECONDS

    def check(self, options: RecognitionOptions) -> None:
        super().check(options)
        most = self._decoder.model.config.decoder.positions // 2  # As in training.
        if len(self._decoding_options(options).hints) > most:
            raise InputError(
                f"The hotwords take more than this model's limit of {most - 1} tokens", "give fewer"
            )

    def front_end(self, samples: Array, rows: int | None = None) -> Array:
        return features(samples, self._decoder.model.config, rows, self.backend.host)

    def piece_decoder(self, options: RecognitionOptions) -> Decode:
        return partial(self._decode, Language(options.language), self._decoding_options(options))

    def drafter(self, options: RecognitionOptions) -> Drafter:
        return partial(self._draft, Language(options.language), self._decoding_options(options))

    def identify(self, piece: Piece, spans: Sequence[Span]) -> list[Shares]:
        self._decoder.encode(self.features([piece]))
        (found,) = self._stretch_languages([piece], [spans])
        return [found[span] for span in spans]

    def _decoding_options(self, options: RecognitionOptions) -> DecodingOptions:
        return DecodingOptions(
            options.max_tokens, self._decoder.tokens.hints(options.hotwords), options.translate
        )

    def _read(self, language: Language, decoding: DecodingOptions, pieces: list[Piece]) -> list[Reading]:
        return self._decoder.read(
            self.features(pieces, partial(self.front_end, rows=decoding.rows) if decoding.rows else None),
            lambda lane, shares: language.choose(shares, pieces[lane].voiced_seconds()),
            decoding,
        )

    def _draft(self, language: Language, decoding: DecodingOptions, request: Request) -> Passage:
        """The settled words are forced as the start of the text, so that the model goes on from them."""
        piece, config = request.piece, self._decoder.model.config
        known = self._decoder.tokens.vocabulary.encode("".join(word.text for word in request.known))
        known = known[-(config.decoder.positions // 4) :]
        windows = (round(seconds / ROW_SECONDS) for seconds in DRAFT_WINDOWS_SECONDS)
        needed = (piece.seconds + DRAFT_SILENCE_SECONDS) / ROW_SECONDS
        rows = next((rows for rows in windows if needed <= rows < config.encoder.positions), None)
        unread = piece.heard_seconds - request.known[-1].end if request.known else piece.seconds
        most = round(DRAFT_TOKENS_PER_SECOND * max(1, min(unread, piece.seconds)))
        asked = replace(
            decoding,
            max_tokens=min(most, decoding.max_tokens or most),
            known=tuple(known),
            rows=rows,
            beams=DRAFT_BEAMS if unread < BEAM_SECONDS else 1,
        )
        (reading,) = self._read(language, asked, [piece])
        if _is_noise(reading, len(known)):
            return Passage((), piece.heard_seconds)
        with self.backend.profile.stage(Stage.DECODE):
            edges = self._token_edges((reading, piece))
            words = located(piece, self._words(reading, edges, len(known)))
        # Speech that is still going on may end in a word that cannot be made out yet.
        unread_limit = UNREAD_SECONDS + (0 if request.is_last else UNFINISHED_WORD_SECONDS)
        skipped = _skipped_speech(piece, edges[max(0, min(len(known), len(edges)) - 1) :], unread_limit)
        stalled = (skipped and not decoding.translate) or (reading.failed and request.is_last)
        return Passage(words, piece.heard_seconds, reading.language, stalled)

    def _decode(
        self, language: Language, decoding: DecodingOptions, pieces: list[Piece]
    ) -> Iterator[Decoded]:
        readings = self._read(language, decoding, pieces)
        detects = language.fixed is None and len(self.abilities.languages) > 1
        stretches = self._stretch_languages(pieces, [judged_stretches(p) if detects else [] for p in pieces])
        edges = self.backend.host.map(self._token_edges, list(zip(readings, pieces, strict=True)))
        for reading, languages in zip(readings, stretches, strict=True):
            with self.backend.profile.stage(Stage.DECODE):
                words = self._words(reading, next(edges))
            yield Decoded(
                words,
                reading.language,
                reading.failed,
                at_users_limit=len(reading.tokens) == decoding.max_tokens,
                no_speech=_is_noise(reading),
                suspect=suspects(languages, reading.language),
                guessed=detects and reading.language_share < LIKELY and _is_unsure(reading),
            )

    def _stretch_languages(
        self, pieces: list[Piece], spans: list[Sequence[Span]]
    ) -> list[dict[Span, Shares]]:
        """Detect the language of each span of the pieces that were last encoded."""
        if not any(spans):
            return [{} for _ in pieces]
        seconds = np.arange(self._decoder.model.config.encoder.positions) * ROW_SECONDS
        heard = np.ones((len(pieces), MOST_STRETCHES, len(seconds)), bool)
        for lane, piece in enumerate(pieces):
            for index, (start, end) in enumerate(spans[lane]):
                # Without the silence that ends the window, the model often names a far-fetched language.
                heard[lane, index] = (start <= seconds) & (seconds < end) | (seconds >= piece.seconds)
        codes, found = self.abilities.languages, self._decoder.languages_within(heard).tolist()
        return [
            {span: dict(zip(codes, shares, strict=True)) for span, shares in zip(*pair, strict=False)}
            for pair in zip(spans, found, strict=True)
        ]

    def _token_edges(self, read: tuple[Reading, Piece]) -> list[float]:
        """When each token begins in the piece, and then when the text ends."""
        reading, piece = read
        keys = reading.keys[: max(1, round(piece.seconds / ROW_SECONDS))]
        return [row * ROW_SECONDS for row in token_rows(np.array(reading.queries), keys, self.backend.host)]

    def _words(self, reading: Reading, edges: list[float], known: int = 0) -> tuple[Word, ...]:
        """Return the words that begin after the `known` tokens, timed within the piece."""
        spans = group_words([*map(self._decoder.tokens.vocabulary.bytes_of, reading.tokens)])
        return tuple(
            Word(
                edges[word.first],
                edges[word.spoken_stop],
                word.text,
                min(reading.probabilities[word.first : word.spoken_stop]),
            )
            for word in spans
            if word.first >= known
        )
