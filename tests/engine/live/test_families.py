"""The other families' real code on the live path. Their weights are random, so only form can be judged."""

from itertools import pairwise

import numpy as np
import pytest

import backends
from engine.families import load_recogniser
from engine.live.bookmark import Bookmark
from engine.live.follow import follow
from engine.recogniser import RecognitionOptions
from tests.support import fun_asr, voxtral
from tests.support.data import utterances


def loaded(family):
    return load_recogniser(family.tiny_folder(), backends.create("ggml", "cpu", 1), voxtral.F32)


@pytest.fixture(scope="module")
def audio():
    return utterances("en/test-clean")[0].audio


def test_voxtral_writes_live_what_it_writes_from_the_file(audio):
    recogniser, options = loaded(voxtral), RecognitionOptions()
    updates = list(follow(recogniser, np.array_split(audio, 50), options, Bookmark()))
    whole = [word.text for passage in recogniser.transcribe([audio], options) for word in passage.words]
    assert whole and [word.text for update in updates for word in update.settled] == whole
    assert not any(update.tentative for update in updates)


def test_fun_asr_drafts_and_then_settles_in_order(audio):
    updates = list(
        follow(loaded(fun_asr), np.array_split(audio, 5), RecognitionOptions(max_tokens=12), Bookmark())
    )
    words = [word for update in updates for word in update.settled]
    assert words and updates[0].tentative and not updates[-1].tentative
    assert all(one.start <= one.end <= other.start for one, other in pairwise(words))
