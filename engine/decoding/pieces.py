"""A recogniser whose model decodes whole pieces of speech. Everything around that model is shared."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from engine.audio.ahead import ahead, read_ahead
from engine.audio.gate import Piece, speech_pieces
from engine.audio.voice import FRAME_SECONDS
from engine.compute.backend import Backend
from engine.compute.host import Host
from engine.compute.tensor import Array
from engine.decoding.reconcile import MEASURED_TIMES, ROUGH_TIMES, Reconciled, Tolerance, reconcile
from engine.decoding.retries import Decode, Padding, Retrier
from engine.live.drafting import Drafter, DraftingRecogniser, Request
from engine.live.overlap import after
from engine.profile import Stage
from engine.recogniser import Passage, RecognitionOptions

UNFINISHED_SECONDS = 1.0  # The latest of speech that goes on may lack words as yet.


class PieceRecogniser(DraftingRecogniser):
    """Gates and levels the audio, locates the words, retries missed speech and flags what stays missed.

    A family sets the attributes and writes `piece_decoder`.
    """

    backend: Backend
    batch_size: int  # The most pieces that are decoded together.
    # The first is for the first try, and the others for retries. They come on top of `longest_seconds`.
    paddings: tuple[Padding, ...] = ((0, 0),)
    whole_tails = False  # Whether to pad a piece that ends too soon after its speech.

    @abstractmethod
    def piece_decoder(self, options: RecognitionOptions) -> Decode:
        """Return the function that decodes batches of pieces, for one recording or one live stream."""

    def pieces(self, audio: Iterable[Array], options: RecognitionOptions, host: Host) -> Iterator[Piece]:
        return speech_pieces(audio, self.longest_seconds, host, options.voice_gate)

    def front_end(self, samples: Array) -> Array:
        """Turn a piece's samples into the model's input. Any thread may call."""
        return samples

    def features(
        self, pieces: Sequence[Piece], front_end: Callable[[Array], Array] | None = None
    ) -> list[Array]:
        front_end = front_end or self.front_end
        with self.backend.profile.stage(Stage.FRONT_END):
            return list(self.backend.host.map(lambda piece: piece.features(front_end), pieces))

    def _prepared(self, pieces: Iterator[Piece], host: Host) -> Iterator[Piece]:
        """Have spare threads make the pieces' features. Someone is waiting for the first, so it goes on."""

        def prepare(piece: Piece) -> Piece:
            if piece.frames and host.threads:
                piece = piece.padded(self.paddings[0], self.whole_tails)
                piece.features(self.front_end)
            return piece

        yield from islice(pieces, 1)
        yield from host.map(prepare, pieces)

    def transcribe(self, audio: Iterable[Array], options: RecognitionOptions) -> Iterator[Passage]:
        return self._transcribed(audio, options, replace(self.backend.host, threads=0))

    def transcribe_recording(self, audio: Iterable[Array], options: RecognitionOptions) -> Iterator[Passage]:
        """Beside a GPU, one thread decodes the file and another gates it, a batch ahead of the model."""
        return self._transcribed(audio, options, self.backend.host)

    def _transcribed(
        self, audio: Iterable[Array], options: RecognitionOptions, host: Host
    ) -> Iterator[Passage]:
        self.check(options)
        retrier = self._retrier(self.piece_decoder(options), options)
        with (
            read_ahead(host, audio) as blocks,
            ahead(host, self._prepared(self.pieces(blocks, options, host), host), self.batch_size) as pieces,
        ):
            yield from retrier.passages(
                self.backend.profile.each(Stage.FRONT_END, pieces), bool(host.threads)
            )

    def passages(
        self, pieces: Iterable[Piece], decode: Decode, options: RecognitionOptions
    ) -> Iterator[Passage]:
        """Transcribe pieces that are already gated."""
        return self._retrier(decode, options).passages(pieces)

    def _retrier(self, decode: Decode, options: RecognitionOptions) -> Retrier:
        return Retrier(decode, self.batch_size, self.paddings, self._tolerance(options), self.whole_tails)

    def drafter(self, options: RecognitionOptions) -> Drafter:
        decode, tolerance = self.piece_decoder(options), self._tolerance(options)

        def draft(request: Request) -> Passage:
            for padding in self.paddings:
                piece = request.piece.padded(padding, self.whole_tails and request.is_last)
                (decoded,) = decode([piece])
                result = reconcile(piece, decoded, tolerance)
                # Speech that goes on is soon read again anyway.
                if result.words or not result.faults or not request.is_last:
                    break
            doubtful = decoded.failed or (
                _skips_new_speech(request, result) if result.words else bool(result.faults)
            )
            return Passage(
                after(request.known, result.words), piece.heard_seconds, decoded.language, doubtful
            )

        return draft

    def _tolerance(self, options: RecognitionOptions) -> Tolerance:
        return ROUGH_TIMES if options.translate or self.abilities.estimated_times else MEASURED_TIMES


def _skips_new_speech(request: Request, result: Reconciled) -> bool:
    """Whether a draft wrote the known words, and left out speech after them. It may do better without."""
    if not request.known:
        return False
    latest = request.piece.heard_seconds - (0 if request.is_last else UNFINISHED_SECONDS)
    ends = (request.piece.numbers[fault[-1]] * FRAME_SECONDS for fault in result.faults)
    return any(request.known[-1].end < end <= latest for end in ends)
