"""Hints, translation, and going on from settled words."""

from dataclasses import replace

import pytest

import backends
from engine.audio.gate import speech_pieces
from engine.errors import InputError
from engine.families import load_recogniser
from engine.families.whisper.recogniser import WhisperRecogniser
from engine.live.drafting import Request
from engine.live.overlap import letters
from engine.recogniser import RecognitionOptions, Word
from engine.weights.loader import LoadOptions
from tests.support.data import hub_folder, utterances
from tests.support.whisper import text_of

pytestmark = pytest.mark.weights


@pytest.fixture(scope="module")
def tiny():
    return load_recogniser(
        hub_folder("openai/whisper-tiny"), backends.create("ggml", "cpu", 1), LoadOptions()
    )


def test_a_hint_mends_a_spelling_and_is_not_itself_written(tiny):
    (said,) = [each for each in utterances("en/test-") if "APOMORPHINE" in each.text]
    assert "Apomorphine" not in text_of(tiny, said.audio)
    hinted = text_of(tiny, said.audio, hotwords=("Apomorphine", "Zanzibar", "<|translate|>"))
    assert "Apomorphine" in hinted and "Zanzibar" not in hinted


def test_more_hints_than_the_model_can_take_are_refused(tiny):
    with pytest.raises(InputError, match="limit of 223 tokens"):
        tiny.check(RecognitionOptions(hotwords=tuple(f"name{number}" for number in range(100_000))))


def test_translation_writes_english(tiny):
    said = utterances("other/fleurs-es")[0]
    english = {"the", "and", "of", "is", "to", "in", "that"}
    assert not english & set(text_of(tiny, said.audio).lower().split())
    assert len(english & set(text_of(tiny, said.audio, translate=True).lower().split())) > 1


def test_english_only_and_pruned_models_do_not_offer_translation(tiny, monkeypatch):
    decoder = tiny._decoder
    assert {"translate", "hotwords"} <= tiny.abilities.options
    with monkeypatch.context() as patch:
        patch.setattr(decoder, "tokens", replace(decoder.tokens, languages={}))
        assert WhisperRecogniser(decoder).abilities.options == tiny.abilities.options - {"translate"}
    config = decoder.model.config
    monkeypatch.setattr(decoder.model, "config", replace(config, decoder=replace(config.decoder, layers=2)))
    with pytest.raises(InputError, match="translation"):
        WhisperRecogniser(decoder).check(RecognitionOptions(translate=True))


def test_a_draft_in_a_short_window_goes_on_from_the_settled_words(tiny):
    (said,) = [each for each in utterances("en/test-") if "CONFUSED COMPLAINT" in each.text]
    known = tuple(Word(0, 2, text) for text in (" He", " began", " a", " confused", " complaint"))
    piece = next(speech_pieces([said.audio]))
    words = tiny.drafter(RecognitionOptions())(Request(piece, known, is_last=False)).words
    assert [letters(word.text) for word in words] == said.text.lower().split()[5:]
    assert 1.6 < words[0].start < 2.3
