"""Parakeet as a recogniser: timed words from tokens, kept in the script of the language being spoken."""

import math
from collections.abc import Iterator, Sequence

from engine.audio.gate import Piece
from engine.compute.backend import Backend
from engine.compute.tensor import Array
from engine.decoding.pieces import PieceRecogniser
from engine.decoding.reconcile import Decoded
from engine.decoding.retries import Decode
from engine.decoding.words import group_words
from engine.families.parakeet.boosting import hotword_tree
from engine.families.parakeet.decoding import Decoder, Emission, Hypothesis
from engine.families.parakeet.encoding import FRAME_SECONDS, Encoder
from engine.families.parakeet.features import features
from engine.families.parakeet.model import Parakeet
from engine.families.parakeet.tokens import CYRILLIC, GREEK, LATIN, SCRIPTS, Tokens
from engine.profile import Stage
from engine.recogniser import RecogniserAbilities, RecognitionOptions, Word
from engine.text.language import language_of

_WRITTEN_IN = {
    LATIN: "cs da de en es et fi fr hr hu it lt lv mt nl pl pt ro sk sl sv",
    CYRILLIC: "bg ru uk",
    GREEK: "el",
}
LANGUAGES = {code: script for script, codes in _WRITTEN_IN.items() for code in codes.split()}

GPU_BATCH_SIZE = 32
TELLING_TOKENS = 16  # From this many, a piece shows its own script and language. Shorter ones drift.
MOST_SCRIPT_COST = 2.0  # What keeping to the script may cost in log probability, for each token outside it.


class ParakeetRecogniser(PieceRecogniser):
    abilities = RecogniserAbilities(tuple(LANGUAGES), frozenset({"language", "max_tokens", "hotwords"}))
    longest_seconds = 30
    # Features are standardised over the clip, so a pause around it changes them, and an empty result with it.
    paddings = ((0, 0), (1.0, 1.0), (0.5, 2.0), (3.0, 3.0))
    whole_tails = True  # Speech that stops short is taken to go on: it gets a comma, or even a "but".

    def __init__(self, backend: Backend, model: Parakeet, tokens: Tokens) -> None:
        self.backend, self.model, self.tokens = backend, model, tokens
        self.batch_size = GPU_BATCH_SIZE if backend.rows_are_cheap else 1
        self.encoder = Encoder(backend, model)
        self.decoder = Decoder(backend, model, tokens)

    def front_end(self, samples: Array) -> Array:
        return features(samples, self.model.config.mel_bins, self.backend.host)

    def piece_decoder(self, options: RecognitionOptions) -> Decode:
        return _Recording(self, options).decode


class _Recording:
    """Decodes the pieces of one recording, and remembers its language for those too short to show it."""

    def __init__(self, recogniser: ParakeetRecogniser, options: RecognitionOptions) -> None:
        self._recogniser, self._options = recogniser, options
        self._hotwords = hotword_tree(options.hotwords, set("".join(recogniser.tokens.texts)))
        self._language = options.language

    def decode(self, pieces: list[Piece]) -> Iterator[Decoded]:
        return self._decoded(self._recogniser.encoder(self._recogniser.features(pieces)))

    def _decoded(self, queued: Iterator[Array]) -> Iterator[Decoded]:
        with self._recogniser.backend.profile.stage(Stage.ENCODE):
            clips = list(queued)
        for clip, free in zip(clips, self._search(clips, SCRIPTS), strict=True):
            best = self._in_one_script(clip, free)
            if not math.isfinite(best.log_probability):
                yield Decoded((), failed=True)
                continue
            with self._recogniser.backend.profile.stage(Stage.DECODE):
                language, words = self._language_of(best), timed_words(best.emissions)
            yield Decoded(words, language, at_users_limit=len(best.emissions) == self._options.max_tokens)

    def _search(self, clips: Sequence[Array], scripts: tuple[str, ...]) -> list[Hypothesis]:
        return self._recogniser.decoder(clips, self._hotwords, scripts, self._options.max_tokens)

    def _in_one_script(self, clip: Array, free: Hypothesis) -> Hypothesis:
        """Decodes the frames again with other scripts ruled out, if the text has drifted into one."""
        counts = self._recogniser.tokens.count_scripts(emission.token for emission in free.emissions)
        if not counts:
            return free
        main = counts.most_common(1)[0][0]
        known = self._options.language or (self._language if counts.total() < TELLING_TOKENS else None)
        script = LANGUAGES[known] if known else main
        allowed = (script, LATIN) if main == script else (script,)  # Every language borrows names in Latin.
        strays = sum(count for each, count in counts.items() if each not in allowed)
        if not strays:
            return free
        (kept,) = self._search([clip], allowed)
        # Unless the user named the language, the speaker may truly have changed to another.
        is_plausible = free.log_probability - kept.log_probability < MOST_SCRIPT_COST * strays
        return kept if self._options.language or is_plausible else free

    def _language_of(self, best: Hypothesis) -> str | None:
        """Returns the language of the text, since the model names none."""
        if self._options.language:
            return self._options.language
        counts = self._recogniser.tokens.count_scripts(emission.token for emission in best.emissions)
        if not counts:
            return None
        is_telling = counts.total() >= TELLING_TOKENS
        if self._language and not is_telling:  # So a few words that stay in a foreign script are flagged.
            return self._language
        found = language_of("".join(emission.text for emission in best.emissions), tuple(LANGUAGES))
        if is_telling:
            self._language = found
        return found


def timed_words(emissions: Sequence[Emission]) -> tuple[Word, ...]:
    """Groups tokens into words. A word lasts until its last token ends, or the next word begins."""
    spans = group_words([emission.text.encode() for emission in emissions])
    limits = [*(emissions[span.first].frame for span in spans[1:]), math.inf]
    words = []
    for span, limit in zip(spans, limits, strict=False):
        spoken = emissions[span.first : span.spoken_stop]
        end = min(spoken[-1].frame + max(spoken[-1].duration, 1), limit)
        confidence = min(emission.probability for emission in spoken)
        words.append(Word(spoken[0].frame * FRAME_SECONDS, end * FRAME_SECONDS, span.text, confidence))
    return tuple(words)
