"""Whisper in transformers, and word error as its authors count it."""

import jiwer
import torch
from transformers import WhisperForConditionalGeneration, WhisperProcessor
from transformers.models.whisper.english_normalizer import BasicTextNormalizer, EnglishTextNormalizer

from engine.recogniser import RecognitionOptions
from engine.weights.checkpoint import read_json
from tests.support.data import hub_folder


def words_of(recogniser, audio, **options):
    passages = recogniser.transcribe([audio], RecognitionOptions(**options))
    return [word for passage in passages for word in passage.words]


def text_of(recogniser, audio, **options):
    return "".join(word.text for word in words_of(recogniser, audio, **options))


def word_error(truths, transcripts, language="en"):
    """In per cent, of one text or of a list."""
    spellings = read_json(hub_folder("openai/whisper-tiny") / "normalizer.json")
    normalise = EnglishTextNormalizer(spellings) if language == "en" else BasicTextNormalizer()
    texts = ([side] if isinstance(side, str) else side for side in (truths, transcripts))
    return 100 * jiwer.wer(*[[normalise(text) for text in side] for side in texts])


def reference_transcripts(folder, clips):
    """Greedy, in f32, for clips of up to 30 s."""
    processor = WhisperProcessor.from_pretrained(folder)
    model = WhisperForConditionalGeneration.from_pretrained(folder, dtype=torch.float32)
    texts = []
    for clip in clips:
        features = processor(clip, sampling_rate=16_000, return_tensors="pt").input_features
        texts += processor.batch_decode(model.generate(features, language="en"), skip_special_tokens=True)
    return texts
