"""The published weights on real speech."""

from itertools import pairwise

import numpy as np
import pytest

import backends
from engine.compute.precision import PrecisionChoice, WeightType
from engine.families import load_recogniser
from engine.families.parakeet import stand_in
from engine.families.parakeet.boosting import Prefix
from engine.families.parakeet.config import Config
from engine.live.bookmark import Bookmark
from engine.live.follow import follow
from engine.recogniser import RecognitionOptions
from engine.weights.config import Settings
from engine.weights.loader import LoadOptions
from tests.conftest import FAST_BACKENDS
from tests.support import parakeet
from tests.support.data import joined, read_audio, shared, silence, utterances
from tests.support.mixes import clip
from tests.support.steps import assert_close
from tests.support.whisper import text_of, word_error, words_of

pytestmark = pytest.mark.weights

WIZARD = "61-70968-0000"


def load(name, weights=None):
    backend = backends.create(*name.split(":"), threads=1)
    return load_recogniser(parakeet.published_folder(), backend, LoadOptions(PrecisionChoice(weights)))


@pytest.fixture(scope="module", params=FAST_BACKENDS)
def recogniser(request):
    return load(request.param)


@pytest.mark.parametrize("name", FAST_BACKENDS)
def test_f32_gives_the_frames_tokens_and_times_of_transformers(name):
    reference, audio = parakeet.published_reference(), clip(WIZARD)
    frames, tokens = parakeet.reference_frames(reference, audio), parakeet.reference_tokens(reference, audio)
    del reference
    exact = load(name, WeightType.F32)
    (encoded,) = exact.encoder([exact.front_end(audio)])
    assert_close(encoded, frames, 1e-4)
    (best,) = exact.decoder([encoded], Prefix())
    assert [(each.token, each.frame, each.duration) for each in best.emissions] == tokens
    assert tokens[0] == (813, 3, 2)


def test_the_stand_in_has_the_published_sizes(recogniser):
    assert Config.read(Settings(None, stand_in.PUBLISHED)) == recogniser.model.config


def test_a_recording_of_several_pieces_loses_no_sentence_and_times_each_word_within_its_own(recogniser):
    parts = utterances("en/test-other")[1::7]
    audio, truth = joined(parts, gap_seconds=1)
    passages = list(recogniser.transcribe(np.array_split(audio, 40), RecognitionOptions()))
    words = [word for passage in passages for word in passage.words]
    assert len(audio) > 16_000 * 1.5 * recogniser.longest_seconds
    assert word_error(truth, "".join(word.text for word in words)) < 8
    assert not any(passage.doubtful for passage in passages)
    assert {passage.language for passage in passages if passage.words} == {"en"}
    assert all(one.start <= one.end <= other.start for one, other in pairwise(words))
    assert np.median([word.confidence for word in words]) > 0.9
    edges = np.cumsum([0, *(len(part.audio) / 16_000 + 1 for part in parts)])
    within = [
        "".join(w.text for w in words if start <= w.start and w.end <= end - 1)
        for start, end in pairwise(edges)
    ]
    assert word_error([part.text for part in parts], within) < 8


@pytest.mark.parametrize("language", ["de", "es"])
def test_another_language_is_written_down_and_named(recogniser, language):
    audio, truth = joined(utterances(f"other/fleurs-{language}")[:5])
    passages = [each for each in recogniser.transcribe([audio], RecognitionOptions()) if each.words]
    assert word_error(truth, "".join(word.text for each in passages for word in each.words), language) < 10
    assert {each.language for each in passages} == {language}


def test_the_openings_of_utterances_give_words_with_or_without_silence_after(recogniser):
    cuts = [part.audio[8000:32_000] for part in utterances("en/test-other")[::7]]
    assert all(
        text_of(recogniser, np.concatenate([cut, silence(after)])) for cut in cuts for after in (0, 0.5)
    )


def test_a_sentence_whose_recording_stops_at_its_last_word_is_not_taken_to_go_on(recogniser):
    def stopped_short(audio):
        peaks = np.abs(audio[: len(audio) // 160 * 160].reshape(-1, 160)).max(axis=1)
        return audio[: 160 * (np.flatnonzero(peaks > 0.08 * np.quantile(peaks, 0.95))[-1] + 6)]

    endings = ("IS AT HAND", "THE RECITER", "OUT TO ME", "THEE THE TRUTH")
    parts = [part for part in utterances("en/test-") if part.text.endswith(endings)]
    assert [text_of(recogniser, stopped_short(part.audio))[-1] for part in parts] == ["."] * 4


def test_music_gives_no_words(recogniser):
    assert not words_of(recogniser, read_audio(shared("speech/nonspeech/music-jazz.ogg"))[: 8 * 16_000])


def test_hotwords_mend_most_rare_names_and_leave_clear_words_that_are_like_them(recogniser):
    names = {
        "2033-164914-0005": "Zau al Makan",
        "3331-159605-0000": "Puttel",
        "1088-134315-0003": "Remington Kara",
    }
    hotwords = (*names.values(), "Lizard", "Curtis")

    def heard(**options):
        return sum(name in text_of(recogniser, clip(stem), **options) for stem, name in names.items())

    assert heard(hotwords=hotwords) >= heard() + 2
    hinted = text_of(recogniser, clip(WIZARD), hotwords=hotwords)
    assert "wizard" in hinted and "curtain" in hinted


def test_live_text_is_drafted_and_settles_on_the_sentence(recogniser):
    (said,) = utterances("en/test-clean")
    updates = list(follow(recogniser, np.array_split(said.audio, 5), RecognitionOptions(), Bookmark()))
    assert any(update.tentative for update in updates) and not updates[-1].tentative
    assert word_error(said.text, "".join(word.text for update in updates for word in update.settled)) < 10
