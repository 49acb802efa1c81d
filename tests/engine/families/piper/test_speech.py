from contextlib import closing

import numpy as np
import pytest

import backends
from engine.errors import Cancelled, InputError
from engine.families import load_synthesiser
from engine.families.piper import speech
from engine.synthesiser import SpeechOptions
from engine.weights.loader import LoadOptions
from tests.support.piper import MEDIUM, published_voice


@pytest.fixture(scope="module")
def piper(tiny_voice):
    with closing(
        load_synthesiser(tiny_voice.parent, backends.create("ggml", "cpu", 1), LoadOptions())
    ) as piper:
        yield piper


def sound(piper, text, seed=1, **options):
    return np.concatenate([part.samples for part in piper.speak(text, SpeechOptions(seed=seed, **options))])


def test_a_seed_repeats_and_another_differs(piper):
    first = sound(piper, "Hello there. Goodbye.")
    assert np.array_equal(first, sound(piper, "Hello\r\nthere.  Goodbye.\n"))
    assert not np.array_equal(first, sound(piper, "Hello there. Goodbye.", seed=-2))


def test_speakers_go_by_name(piper):
    assert piper.abilities.speakers == ("ash", "birch", "cedar")
    assert np.array_equal(sound(piper, "Hello."), sound(piper, "Hello.", speaker="ash"))
    assert not np.array_equal(sound(piper, "Hello."), sound(piper, "Hello.", speaker="cedar"))


def test_progress_rises_to_the_whole(piper):
    progress = [part.progress for part in piper.speak("One thing. And then another.\n\n***", SpeechOptions())]
    assert progress == sorted(progress) and 0 < progress[0] < 0.5 and progress[-1] == 1


def test_abbreviations_do_not_break_a_sentence(piper):
    (utterance,) = piper.utterances("Dr. Ray left St. Paul for the U.K. at 5 p.m. today.")
    assert utterance.ids.count(*piper.voice.phoneme_ids["."]) == 1


def test_marks_between_words_become_a_pause(piper):
    assert np.array_equal(sound(piper, "Hi 🎉\n.\n***\nBye"), sound(piper, "Hi.\n\nBye."))
    pauses = [utterance.pause_seconds for utterance in piper.utterances("Hi.\n***\nBye. Now.")]
    assert pauses == [0, speech.PARAGRAPH_PAUSE_SECONDS, speech.SENTENCE_PAUSE_SECONDS]
    assert (sound(piper, "Hi\n\nBye") == 0).sum() >= speech.PARAGRAPH_PAUSE_SECONDS * 16_000


def test_the_voices_own_markers_stay_text(piper):
    (utterance,) = piper.utterances("a ^ b $ c _ [[d]]")
    assert [utterance.ids.count(*piper.voice.phoneme_ids[marker]) for marker in "^$"] == [1, 1]


@pytest.mark.parametrize("text", ["word " * 2000, "7" * 3000, "777,777,777 " * 200, "x" * 3000])
def test_endless_sentences_come_in_bounded_pieces(piper, text):
    sizes = [len(utterance.ids) for utterance in piper.utterances(text)]
    assert len(sizes) > 5 and max(sizes) <= 2 * speech.MOST_PHONEMES + 3


@pytest.mark.parametrize(
    ("text", "options", "reason"),
    [
        ("", {}, "nothing that can be spoken"),
        (" ... *** 🎉\n", {}, "nothing that can be spoken"),
        ("你好，世界。", {}, "cannot read Chinese"),
        ("Hello", {"speaker": "dale"}, "no speaker 'dale'.*ash, birch"),
        ("Hello", {"speed": 0}, "speed"),
        ("Hello", {"speed": float("nan")}, "speed"),
    ],
)
def test_what_cannot_be_said_is_refused_before_any_sound(piper, text, options, reason):
    with pytest.raises(InputError, match=reason):
        next(piper.speak(text, SpeechOptions(**options)))


def test_a_limit_on_tokens_is_refused_rather_than_ignored(piper):
    with pytest.raises(InputError, match="does not take a limit on tokens"):
        piper.check(SpeechOptions(max_tokens=5))


def test_speaking_works_again_after_a_cancel(piper, monkeypatch):
    expected = sound(piper, "Hello.")
    stream = piper.speak("A sentence that is long enough for several chunks.", SpeechOptions())
    next(stream)
    with monkeypatch.context() as patch, pytest.raises(Cancelled):
        patch.setattr(piper.network.backend, "cancelled", lambda: True)
        list(stream)
    assert np.array_equal(sound(piper, "Hello."), expected)


@pytest.mark.weights
def test_a_published_voice_has_a_good_level_and_follows_the_speed():
    backend = backends.create("ggml", "cpu", 1)
    with closing(load_synthesiser(published_voice(MEDIUM), backend, LoadOptions())) as piper:
        normal, quick, slow = (sound(piper, "Good morning to you all.", speed=s) for s in (1, 1.5, 0.5))
    assert normal.dtype == np.float32 and normal.shape[1] == 1
    assert 0.4 < np.abs(normal).max() <= 1
    assert len(quick) / len(normal) == pytest.approx(1 / 1.5, rel=0.02)
    assert len(slow) / len(normal) == pytest.approx(2, rel=0.02)
