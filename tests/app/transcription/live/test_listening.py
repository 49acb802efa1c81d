"""The streaming policy from the feed to the events, with a scripted recogniser and a fake clock."""

from dataclasses import replace
from itertools import pairwise
from statistics import median

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from app.audio.capture import GrowingWav
from app.base.events import Progress
from app.transcription.live.events import Listened, LiveText
from app.transcription.live.feeds import TakeFeed
from engine.audio.voice import FRAME_SAMPLES
from engine.errors import AudioError
from engine.recogniser import SAMPLE_RATE, Passage, RecogniserAbilities
from tests.support.live import FakeClock, Scripted, events_of, script, settled, texts
from tests.support.live import judged as judged
from tests.support.sound import pitch, tone

pytestmark = pytest.mark.usefixtures("judged")


def words_of(events):
    return [word for word, _ in settled(events)]


def test_a_long_quiet_changes_no_delay_doubles_no_word_and_costs_no_model_time(judged):
    (audio, truth), model = script(20, 45, 20), Scripted()
    heard = settled(events_of(model, audio))
    assert texts(word for word, _ in heard) == texts(truth)
    before, after = (median(at - w.end for w, at in heard if (w.end > 40) == late) for late in (False, True))
    assert before < 2 and after == pytest.approx(before, abs=0.1)
    assert not [request for request in model.requests if 22 < request.piece.heard_seconds < 65]
    assert sum(judged) == len(audio) // FRAME_SAMPLES


def test_a_word_is_tentative_first_and_a_misheard_one_never_settles():
    audio, truth = script(6, 2)
    updates = [event for event, _ in events_of(Scripted(), audio) if isinstance(event, LiveText)]
    shown = set()
    for update in updates:
        assert set(texts(update.settled)) <= shown
        shown |= set(texts(update.tentative))
    assert shown == {" um", *texts(truth)} and updates[-1].tentative == ()


def test_an_engine_slower_than_real_time_shows_its_lag_and_finishes_with_progress():
    (audio, truth), model = script(90), Scripted(cost_seconds=25)
    events = list(events_of(model, audio))
    assert texts(words_of(events)) == texts(truth)
    assert max(event.lag_seconds for event, _ in events if isinstance(event, LiveText)) > 20
    shares = [event.share for event, _ in events if isinstance(event, Progress) and event.total]
    assert len(shares) > 2 and shares == sorted(shares) and shares[-1] == pytest.approx(1)
    assert len(model.requests) < 12  # Larger pieces, in place of one for each half second.
    assert events[-1][0] == Listened(len(audio) / SAMPLE_RATE, False)


@settings(derandomize=True, max_examples=25, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.sampled_from([0.4, 0.8, 1.2, 3, 12, 33]), min_size=1, max_size=4),
    st.sampled_from([0.05, 0.7, 4, 40]),
    st.sampled_from([15, 30]),
)
def test_every_word_settles_once_and_in_order_within_a_bounded_buffer(seconds, cost, longest):
    (audio, truth), model = script(*seconds), Scripted(cost)
    model.longest_seconds = longest
    words = words_of(events_of(model, audio))
    assert texts(words) == texts(truth)
    assert all(one.start <= one.end <= other.start for one, other in pairwise(words))
    assert max(request.piece.seconds for request in model.requests) <= longest


@pytest.mark.parametrize("dies_after", [2, 4, 9, 13, 17, 26])
def test_a_second_run_goes_on_from_the_bookmark_without_losing_or_doubling(dies_after):
    audio, truth = script(6, 5, 6)
    first = list(events_of(Scripted(), audio))[:dies_after]
    second = events_of(Scripted(), audio, first[-1][0].bookmark)
    assert texts(words_of([*first, *second])) == texts(truth)


def test_a_model_that_stalls_after_earlier_speech_is_given_the_rest_alone():
    class Stalling(Scripted):
        def draft(self, request):
            passage = super().draft(request)
            if request.piece.numbers[0] < 100 and request.piece.heard_seconds > 5.5:
                return replace(passage, words=tuple(w for w in passage.words if w.end < 4), doubtful=True)
            return passage

    audio, truth = script(3.8, 0.5, 6)
    assert texts(words_of(events_of(Stalling(), audio))) == texts(truth)


def test_sound_that_yields_no_words_is_not_hoarded():
    class Deaf(Scripted):
        def draft(self, request):
            return replace(super().draft(request), words=())

    model = Deaf()
    assert not words_of(events_of(model, script(60)[0]))
    assert max(request.piece.seconds for request in model.requests) < 24


def test_a_replaced_phrase_may_straddle_two_updates():
    audio, truth = script(12)
    pairs = tuple(("".join(texts(truth[at : at + 3])).strip(), f"Name{at}") for at in (2, 9, 16))
    unfinished = (truth[-1].text.strip() + " more", "Never")
    expected = "".join(texts(truth))
    for heard, wanted in pairs:
        expected = expected.replace(heard, wanted)
    words = words_of(events_of(Scripted(), audio, replacements=(*pairs, unfinished)))
    assert "".join(texts(words)).strip() == expected.strip()


def test_a_model_that_streams_is_fed_directly_in_small_chunks():
    audio, truth = script(4)

    class Streaming(Scripted):
        abilities = RecogniserAbilities(("en",), streams=True)

        def transcribe(self, chunks, options):
            seconds = 0
            for chunk in chunks:
                before, seconds = seconds, seconds + len(chunk) / SAMPLE_RATE
                yield Passage(tuple(word for word in truth if before < word.end - 0.01 <= seconds), seconds)

    model = Streaming()
    heard = settled(events_of(model, audio))
    assert [word for word, _ in heard] == truth and not model.requests
    assert max(at - word.end for word, at in heard) < 0.15


@pytest.mark.parametrize("rate", [44_100, 48_000])
def test_a_take_is_read_while_it_grows_and_resampled(tmp_path, rate):
    sign, file = tmp_path / "sign", GrowingWav(tmp_path / "take.wav", rate)
    blocks = np.array_split(tone(440, 3, rate), 70)

    class Recording(FakeClock):
        def sleep(self, seconds):
            file.write(blocks.pop(0))
            if not blocks:
                sign.unlink()

    sign.touch()
    chunks = list(TakeFeed(tmp_path / "take.wav", rate, sign, Recording()).chunks(0, 0.5, lambda: None))
    file.close()
    assert len(chunks) == 6
    assert np.concatenate(chunks)[50:-50] == pytest.approx(tone(440, 3, SAMPLE_RATE)[50:-50], abs=1e-3)
    assert pitch(chunks[2], SAMPLE_RATE) == pytest.approx(440, abs=2)


def test_a_take_that_vanishes_is_an_error_that_names_it(tmp_path):
    with pytest.raises(AudioError, match=r"gone\.wav cannot be read"):
        next(TakeFeed(tmp_path / "gone.wav", 48_000, tmp_path).chunks(0, 0.5, lambda: None))
