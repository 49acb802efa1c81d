"""Fun-ASR-Nano over audio of any length. It invents words in silence, so it hears only gated speech."""

from collections.abc import Callable, Iterable, Iterator

from engine.audio.gate import Piece
from engine.compute.host import Host
from engine.compute.tensor import Array
from engine.decoding.bpe import Vocabulary
from engine.decoding.greedy import Hypothesis
from engine.decoding.pieces import PieceRecogniser
from engine.decoding.reconcile import Decoded
from engine.decoding.retries import Decode
from engine.families.fun_asr.decoding import BatchDecoder
from engine.families.fun_asr.features import features
from engine.families.fun_asr.prompt import LANGUAGES, build_prompt
from engine.families.fun_asr.words import SILENCE, language_of, timed_words, unbroken
from engine.profile import Stage
from engine.recogniser import RecogniserAbilities, RecognitionOptions

PIECE_SECONDS = 15  # On longer pieces the model loops far more often.
USUAL_TOKENS = 192  # Thrice what a piece takes; with the plain prompt, it fits the shortest cache.
MOST_TOKENS = 512


class _Preview:
    """Shows the text of one batch as it grows. A piece's text waits until those before it have ended."""

    def __init__(self, vocabulary: Vocabulary, show: Callable[[str], None]) -> None:
        self._vocabulary, self._show = vocabulary, show
        self._text = b""
        self._piece = self._tokens = 0  # The first that has not been shown.

    def follow(self, readings: list[Hypothesis]) -> None:
        """Show the text again if it has new tokens."""
        before = self._text
        for reading in readings[self._piece :]:
            self._text += b"".join(map(self._vocabulary.bytes_of, reading.tokens[self._tokens :]))
            self._tokens = len(reading.tokens)
            if not reading.done:
                break
            self._text, self._piece, self._tokens = self._text + b" ", self._piece + 1, 0
        if self._text.rstrip() != before.rstrip():
            self._show(" ".join(self._text.replace(SILENCE, b" ").decode(errors="ignore").split()))


class FunAsrRecogniser(PieceRecogniser):
    longest_seconds = PIECE_SECONDS
    abilities = RecogniserAbilities(
        languages=tuple(LANGUAGES),
        options=frozenset({"language", "max_tokens", "hotwords", "spoken_numbers", "voice_gate", "preview"}),
        estimated_times=True,
    )

    def __init__(self, decoder: BatchDecoder, vocabulary: Vocabulary) -> None:
        self.decoder = decoder
        self.vocabulary = vocabulary
        self.backend, self.batch_size = decoder.backend, decoder.lanes

    def pieces(self, audio: Iterable[Array], options: RecognitionOptions, host: Host) -> Iterator[Piece]:
        return unbroken(super().pieces(audio, options, host))

    def front_end(self, samples: Array) -> Array:
        config = self.decoder.model.config
        return features(samples, config.mel_bins, config.stacked, self.backend.host)

    def piece_decoder(self, options: RecognitionOptions) -> Decode:
        prompt = build_prompt(self.vocabulary, options)
        limit = min(options.max_tokens or USUAL_TOKENS, MOST_TOKENS)

        def decode(pieces: list[Piece]) -> Iterator[Decoded]:
            follow = _Preview(self.vocabulary, options.preview).follow if options.preview else None
            readings = self.decoder.read(self.features(pieces), prompt, limit, follow)
            return (self._decoded(*pair, options) for pair in zip(pieces, readings, strict=True))

        return decode

    def _decoded(self, piece: Piece, reading: Hypothesis, options: RecognitionOptions) -> Decoded:
        with self.backend.profile.stage(Stage.DECODE):
            tokens = [self.vocabulary.bytes_of(token) for token in reading.tokens]
            words = timed_words(tokens, reading.probabilities, piece)
            language = options.language or language_of("".join(word.text for word in words))
        at_limit = len(reading.tokens) == options.max_tokens
        # Without the gate, a piece with no words may well be music.
        no_speech = not (options.voice_gate or words or reading.failed)
        return Decoded(words, language, reading.failed, at_limit, no_speech)
