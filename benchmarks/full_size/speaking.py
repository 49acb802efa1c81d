"""What the synthesisers' full-size benchmarks share: the measurements, and a stand-in for a tokenizer."""

import statistics
import time
from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from pathlib import Path
from string import ascii_lowercase

import numpy as np
from tokenizers import AddedToken, Tokenizer, decoders, models, normalizers, pre_tokenizers

from engine.compute.backend import Backend
from engine.compute.tensor import Array
from engine.families import load_synthesiser
from engine.speaking.pieces import pieces
from engine.speaking.synthesiser import CodeSynthesiser
from engine.synthesiser import SpeechOptions, VoiceSample
from engine.weights.loader import LoadOptions

SAMPLE_RATE = 16_000
# Each takes about 10 s to say.
SENTENCE = (
    "The ferry left the harbour a little after seven, when the fog had thinned enough "
    "to show the breakwater and the two children who stood on it."
)
SAMPLE_TEXT = (
    "To make bread, mix the flour with water, salt and a little yeast, leave the dough overnight, "
    "and bake it in a very hot oven until it sounds hollow."
)


def write_tokenizer(path: Path, controls: Mapping[str, int]) -> None:
    """A byte-level `tokenizer.json` with `controls` at their ids, which are 256 or more.

    Where the ids leave room, pairs of letters are tokens too. Even so a text takes about twice the tokens
    that a real vocabulary needs, so prompts are on the slow side.
    """
    vocabulary = {letter: index for index, letter in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}
    room = min(controls.values()) - len(vocabulary)
    merges = list(product("Ġ" + ascii_lowercase, ascii_lowercase))[:room]
    vocabulary |= {"".join(pair): index for index, pair in enumerate(merges, len(vocabulary))}
    names = {index: name for name, index in controls.items()}
    unused = range(len(vocabulary), max(names) + 1)
    vocabulary |= {names.get(index, f"<unused{index}>"): index for index in unused}
    tokenizer = Tokenizer(models.BPE(vocabulary, merges))
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens([AddedToken(name, special=True, normalized=False) for name in controls])
    tokenizer.save(str(path), pretty=False)


def _voice(audio: Array | None, seconds: int) -> VoiceSample:
    if audio is None:
        audio = np.random.default_rng(0).normal(0, 0.1, seconds * SAMPLE_RATE)
    samples = np.resize(audio, seconds * SAMPLE_RATE).astype(np.float32)
    return VoiceSample(samples[:, None], SAMPLE_RATE, SAMPLE_TEXT)


def _timed(model: CodeSynthesiser, text: str, seconds: float, options: SpeechOptions) -> tuple[float, float]:
    """The time to the first sound and the real-time factor, in which pauses between pieces do not count."""
    count = len(list(pieces(text, "en", model.talker.tags)))
    frames = round(seconds * model.codec.frame_rate / count)
    began = time.perf_counter()
    arrivals = [
        (time.perf_counter() - began, len(speech.samples))
        for speech in model.speak(text, replace(options, max_tokens=frames))
        if speech.samples.any()
    ]
    elapsed = time.perf_counter() - began
    made = sum(size for _, size in arrivals)
    if made != count * frames * model.codec.frame_samples:
        raise RuntimeError("The model stopped early or was silent; its random weights must never say stop.")
    return arrivals[0][0], elapsed * model.codec.sample_rate / made


def measure(
    folder: Path, backend: Backend, options: LoadOptions, audio: Array | None, quick: bool
) -> dict[str, float]:
    """Speech in a cloned voice, codec included, from weights that never stop by themselves.

    The first request loads the encoder, encodes the voice and builds the graphs. By its first sound the
    encoder has left the device.
    """
    model = load_synthesiser(folder, backend, options)
    assert isinstance(model, CodeSynthesiser)
    asked = SpeechOptions(seed=0, voice=_voice(audio, 2 if quick else 10))
    if quick:
        cold, _ = _timed(model, "Hello there.", 1, asked)
        first, factor = _timed(model, "Good morning.", 1, asked)
        return {"new_voice_first_audio_ms": 1000 * cold, "first_audio_ms": 1000 * first, "rtf_1s": factor}

    paragraph = f"{SENTENCE} {SENTENCE}"
    cold, _ = _timed(model, SENTENCE, 10, asked)
    _timed(model, paragraph, 20, asked)  # Builds the graphs for longer pieces.
    _, short = _timed(model, SENTENCE, 10, asked)
    _, long = _timed(model, "\n\n".join([paragraph] * 3), 60, asked)
    first = statistics.median(_timed(model, SENTENCE, 1, asked)[0] for _ in range(5))
    return {
        "new_voice_first_audio_ms": 1000 * cold,
        "first_audio_ms": 1000 * first,
        "rtf_10s": short,
        "rtf_60s": long,
    }
