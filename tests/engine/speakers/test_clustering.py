"""The analysis and the clustering, with stand-ins for the models: each person is a tone."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from engine.compute.host import Host
from engine.errors import InputError
from engine.speakers import Speakers, analysis, clustering, matching
from engine.speakers.analysis import Analyser, Findings
from engine.speakers.diariser import tell_apart
from engine.speakers.embedding import SIZE
from engine.speakers.segmentation import CLASSES, FIRST_FRAME_SAMPLE, FRAME_SAMPLES, WINDOW_FRAMES
from tests.support.conversations import RATE, Conversation, error_rate

PEOPLE = 12
BINS = 6 + 8 * np.arange(PEOPLE)  # Each person's tone, in the spectrum of one frame.


def levels(samples):
    return np.abs(np.fft.rfft(samples.reshape(-1, FRAME_SAMPLES))[:, BINS]) / (FRAME_SAMPLES / 2)


def segment(windows, hears_changes=True):
    """Number the people of each window in order of first speech, as the real model might."""
    classes = []
    for window in windows:
        active = levels(window[FIRST_FRAME_SAMPLE:][: WINDOW_FRAMES * FRAME_SAMPLES]) > 0.05
        local = np.zeros((WINDOW_FRAMES, 3))
        for slot, person in enumerate(
            sorted(np.flatnonzero(active.any(0)), key=lambda p: active[:, p].argmax())
        ):
            local[active[:, person], slot % 3 * hears_changes] = 1
        classes.append(np.eye(7)[np.abs(local[:, None] - CLASSES).sum(2).argmin(1)])
    return np.array(classes, np.float32)


@pytest.fixture
def analyser(monkeypatch):
    """A clip's vector is its people's voices, a part that all share, and chance that fades with length."""
    monkeypatch.setattr(analysis, "features", lambda samples, gain, host: levels(samples))

    def make(shared=0.0, hears_changes=True, seed=0):
        *voices, common = np.random.default_rng(seed).standard_normal((PEOPLE + 1, SIZE))

        def vector(clip):
            chance = np.random.default_rng([seed, int(clip.sum() * 1e3)]).standard_normal(SIZE)
            return clip.sum(0) / clip.sum() @ voices + shared * common + chance * np.sqrt(70 / len(clip))

        return Analyser(
            lambda windows: segment(windows, hears_changes),
            lambda clips: np.array([*map(vector, clips)]).reshape(-1, SIZE),
        )

    return make


def sounded(turns):
    audio = np.zeros(round((max(end for _, end, _ in turns) + 0.5) * RATE), np.float32)
    for start, end, person in turns:
        at = np.arange(round(start * RATE), round(end * RATE))
        # It swells, and so is quietest at its ends, as speech is.
        swell = 0.1 + 0.05 * np.sin(np.pi * (at - at[0]) / len(at)) ** 0.3
        audio[at] += swell * np.sin(2 * np.pi * BINS[person] * at / FRAME_SAMPLES)
    return Conversation(audio, turns, [])


def taking_turns(people, count, seed, gap=0.4):
    rng = np.random.default_rng(seed)
    edges = np.cumsum([1, *rng.uniform(1.2, 5, count)])
    order = np.resize(rng.permutation(people), count)
    return sounded([(a, b - gap, int(who)) for (a, b), who in zip(pairwise(edges), order, strict=True)])


def spans(found):
    return [(turn.start, turn.end, turn.speaker) for turn in found.turns]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("people", [1, 2, 5, 12])
def test_any_number_of_people_is_found_and_numbered_by_first_speech(analyser, people, seed):
    truth = taking_turns(people, 48, seed)
    found = tell_apart(list(analyser(seed=seed)([truth.audio])))
    assert list(dict.fromkeys(turn.speaker for turn in found.turns)) == list(range(people))
    np.testing.assert_allclose(np.linalg.norm(found.voiceprints, axis=1), np.ones(people), atol=1e-5)
    assert error_rate(truth, spans(found)) < 0.02


@pytest.mark.parametrize("seed", range(3))
def test_people_who_share_a_room_that_colours_their_voices_stay_apart(analyser, seed):
    truth = taking_turns(4, 60, seed)
    assert len(tell_apart(list(analyser(shared=1, seed=seed)([truth.audio]))).voiceprints) == 4


@pytest.mark.parametrize("seed", range(3))
def test_changes_that_the_segmentation_misses_are_found_by_the_voices(analyser, seed):
    truth = taking_turns(3, 30, seed, gap=0)
    found = tell_apart(list(analyser(hears_changes=False, seed=seed)([truth.audio])))
    assert len(found.voiceprints) == 3 and error_rate(truth, spans(found)) < 0.05


def test_overlaps_are_kept_and_given_to_both_people(analyser):
    truth = sounded([(1, 8, 0), (6, 14, 1), (15, 24, 2), (18, 19, 1), (22.5, 40, 0), (33, 35, 2)])
    found = spans(tell_apart(list(analyser()([truth.audio]))))
    np.testing.assert_allclose(found, truth.turns, atol=0.05)


@pytest.mark.parametrize("count", [1, 2, 3, 5])
def test_a_given_count_is_kept(analyser, count):
    assert len(tell_apart(list(analyser()([taking_turns(3, 18, 0).audio])), count).voiceprints) == count


def test_a_count_beyond_the_speech_gives_those_that_there_are_and_none_is_refused(analyser):
    analyses = list(analyser()([sounded([(1, 1.6, 0)]).audio]))
    assert len(tell_apart(analyses, 1000).voiceprints) == 1
    with pytest.raises(InputError, match="0 speakers"):
        tell_apart(analyses, 0)


@pytest.mark.parametrize("samples", [0, 1, 500, 160_000, 700_000])
def test_silence_has_no_speakers(analyser, samples):
    analyses = list(analyser()([np.zeros(samples, np.float32)]))
    assert tell_apart(analyses) == Speakers((), ())
    assert sum(each.end - each.start for each in analyses) == pytest.approx(samples / RATE)


def test_resuming_or_cutting_the_audio_otherwise_changes_nothing(analyser):
    audio = taking_turns(3, 36, 0).audio
    whole = list(analyser()([audio]))
    assert len(whole) > 2
    for done in range(len(whole) + 1):
        start = whole[done - 1].end if done else 0
        rest = list(analyser()(np.array_split(audio[round(start * RATE) :], 37), start))
        assert [each.end for each in rest] == pytest.approx([each.end for each in whole[done:]])
        np.testing.assert_equal(vars(Findings.of(whole[:done] + rest)), vars(Findings.of(whole)))


def test_stretches_in_groups_and_on_several_threads_give_the_same(analyser):
    audio = taking_turns(3, 36, 0).audio
    alone, together = (
        list(each([audio])) for each in (analyser(), replace(analyser(), together=2, host=Host(2)))
    )
    assert [(each.start, each.end) for each in together] == [(each.start, each.end) for each in alone]
    np.testing.assert_equal(vars(Findings.of(together)), vars(Findings.of(alone)))


def test_audio_is_read_only_a_little_ahead(analyser):
    seconds = iter(np.zeros((200, RATE), np.float32))
    first = next(analyser()(seconds))
    assert 200 - len(list(seconds)) < first.end + 10


def test_a_long_recording_is_grouped_in_blocks_and_keeps_someone_who_speaks_once(analyser, monkeypatch):
    sizes, ward = [], clustering._ward
    monkeypatch.setattr(clustering, "_ward", lambda *given: sizes.append(len(given[0])) or ward(*given))
    turns = taking_turns(3, 300, 0).turns
    end = turns[-1][1]
    found = tell_apart(list(analyser()([sounded([*turns, (end + 1, end + 9, 7)]).audio])))
    assert len(found.voiceprints) == 4 and found.turns[-1].speaker == 3
    assert max(sizes) <= clustering.BLOCK < sum(sizes) / 2


def test_each_known_voice_names_one_speaker_and_doubt_names_nobody():
    a, b, c, other = np.eye(4, dtype=np.float32)
    mostly_a, either = matching.merged([2 * a, other]), matching.merged([b, c])
    known = {"first": a, "second": b, "third": c}
    assert matching.match([mostly_a, a, either, other], known) == [None, "first", None, None]
    assert matching.match([mostly_a], {"first": a}) == ["first"]
    assert matching.match([a], {}) == [None] and matching.match([], known) == []
