"""Piper beside piper-tts on onnxruntime: speed, time to first sound, and how well it is understood."""

import json
import re
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import jiwer
import numpy as np
import onnxruntime
import soxr
from huggingface_hub import hf_hub_download, snapshot_download
from piper.config import PiperConfig
from piper.voice import PiperVoice

import backends
from benchmarks.comparison import OURS, Comparison
from engine.compute.tensor import Array
from engine.families import load_recogniser, load_synthesiser
from engine.recogniser import SAMPLE_RATE, RecognitionOptions
from engine.synthesiser import SpeechOptions
from engine.weights.loader import LoadOptions

MEDIUM = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
HIGH = "en/en_GB/cori/high/en_GB-cori-high.onnx"
PEER = "piper-tts"

LEAST_SPEED = 1  # As a share of the peer's.
MOST_FIRST_SOUND = 0.5  # As a share of the peer's time for the sentence.
MOST_EXTRA_WORD_ERROR = 1.0  # Points.
TAKES = 3  # Both sides sample, and one take of these sentences is only some 200 words.
SETTLE_SECONDS = 0.3  # Idle threads of both runtimes spin for a while, and would slow the other's turn.

TWENTY_WORDS = (
    "The old lighthouse keeper climbed the narrow stairs every evening "
    "to light the lamp before the fishing boats came home."
)
SENTENCES = (
    "Please leave the parcel with my neighbour if nobody answers the door.",
    "The train was late again, so we walked along the river instead.",
    "Could you send me the notes from this morning's meeting?",
    "She planted tomatoes and beans at the bottom of the garden.",
    "I forgot my umbrella, and of course it rained all afternoon.",
    "The library closes early on Friday during the summer.",
    "Turn left after the bridge and look for a small white house.",
    "My brother has been learning to play the piano since last winter.",
    "We need more milk, some bread, and a bag of apples.",
    "The children were asleep long before the film had finished.",
    "How long does it take to drive from here to the coast?",
    "He wrote the address on the back of an old envelope.",
    "The doctor told her to rest and drink plenty of water.",
    "Our new kitchen is much brighter than the one we had before.",
    "Remember to switch off the lights when you leave the office.",
    "A strong wind blew the leaves across the empty street.",
    "They are saving money for a long holiday in the mountains.",
    "This soup would taste better with a little more salt.",
    "Nobody expected the match to end so quickly.",
    "Thank you for waiting, and I hope you enjoy the rest of your evening.",
)

Speaker = Callable[[str, int], Iterator[Array]]  # A text and a seed, to chunks of mono sound.


@contextmanager
def _speakers(voice: str, threads: int) -> Iterator[tuple[dict[str, Speaker], int]]:
    """Both sides, and their sample rate."""
    settings, weights = (Path(hf_hub_download("rhasspy/piper-voices", voice + end)) for end in (".json", ""))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    onnxruntime.set_seed(0)
    peer = PiperVoice(
        session=onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"]),
        config=PiperConfig.from_dict(json.loads(settings.read_bytes())),
    )
    with closing(load_synthesiser(weights, backends.create("ggml", "cpu", threads), LoadOptions())) as ours:
        speakers: dict[str, Speaker] = {
            OURS: lambda text, seed: (s.samples[:, 0] for s in ours.speak(text, SpeechOptions(seed=seed))),
            PEER: lambda text, seed: (chunk.audio_float_array for chunk in peer.synthesize(text)),
        }
        yield speakers, ours.abilities.sample_rate


def _ratio(values: dict[str, list[float]]) -> float:
    return statistics.median(values[OURS]) / statistics.median(values[PEER])


def speed(voice: str, threads: int, repeats: int) -> list[Comparison]:
    """From text to samples, with the voice loaded and after one unmeasured turn each."""
    factors: dict[str, list[float]] = {OURS: [], PEER: []}
    waits: dict[str, list[float]] = {OURS: [], PEER: []}
    with _speakers(voice, threads) as (speakers, rate):
        for turn in range(repeats + 1):
            for side, speak in speakers.items():
                time.sleep(SETTLE_SECONDS)
                began = time.perf_counter()
                arrivals = [(time.perf_counter() - began, len(chunk)) for chunk in speak(TWENTY_WORDS, turn)]
                if turn:
                    waits[side].append(1000 * arrivals[0][0])
                    factors[side].append(arrivals[-1][0] * rate / sum(size for _, size in arrivals))
    name, pace, wait = Path(voice).stem, 1 / _ratio(factors), _ratio(waits)
    return [
        Comparison(
            f"{name}, real-time factor",
            factors,
            f"{pace:.2f} of the peer's speed, target {LEAST_SPEED} or more",
            pace >= LEAST_SPEED,
        ),
        Comparison(
            f"{name}, ms to first sound",
            waits,
            f"{wait:.2f} of the peer's time, target under {MOST_FIRST_SOUND}",
            wait < MOST_FIRST_SOUND,
        ),
    ]


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.lower().replace("'", "").replace("bour", "bor")))


def round_trip(threads: int, takes: int = TAKES) -> Comparison:
    """Each sentence is spoken, then transcribed alone by whisper-base."""
    folder = snapshot_download("openai/whisper-base", allow_patterns=["*.json", "*.txt", "model.safetensors"])
    recogniser = load_recogniser(Path(folder), backends.create("ggml", "cpu", threads), LoadOptions())

    def heard(chunks: Iterator[Array], rate: int) -> str:
        audio = soxr.resample(np.concatenate(list(chunks)), rate, SAMPLE_RATE)
        passages = recogniser.transcribe([audio], RecognitionOptions("en"))
        return _words("".join(word.text for passage in passages for word in passage.words))

    errors: dict[str, list[float]] = {OURS: [], PEER: []}
    with _speakers(MEDIUM, threads) as (speakers, rate):
        for take in range(takes):
            for side, speak in speakers.items():
                # One seed for a whole take would give every sentence the same noise, and so the same luck.
                seeded = enumerate(SENTENCES, take * len(SENTENCES))
                transcripts = [heard(speak(sentence, seed), rate) for seed, sentence in seeded]
                errors[side].append(100 * jiwer.wer([_words(text) for text in SENTENCES], transcripts))
    extra = statistics.mean(errors[OURS]) - statistics.mean(errors[PEER])
    return Comparison(
        f"{Path(MEDIUM).stem}, % word error when transcribed back",
        errors,
        f"{extra:+.2f} points over all takes, target {MOST_EXTRA_WORD_ERROR:+g} or less",
        extra <= MOST_EXTRA_WORD_ERROR,
    )


PARTS: dict[str, Callable[[int, int], list[Comparison]]] = {
    "medium": lambda threads, repeats: speed(MEDIUM, threads, repeats),
    "high": lambda threads, repeats: speed(HIGH, threads, repeats),
    "round-trip": lambda threads, repeats: [round_trip(threads, min(repeats, TAKES))],
}
