import numpy as np
import pytest

from engine.compute.precision import PrecisionChoice, WeightType
from engine.families import load_recogniser
from engine.families.whisper.decoding import DecodingOptions
from engine.families.whisper.model import features
from engine.weights.loader import LoadOptions
from tests.support.data import hub_folder
from tests.support.steps import normal


@pytest.mark.weights
@pytest.mark.parametrize("backend", ["ggml:cpu"], indirect=True)
def test_a_window_that_overflows_does_not_spoil_the_next(backend):
    options = LoadOptions(PrecisionChoice(WeightType.F32))
    decoder = load_recogniser(hub_folder("openai/whisper-tiny"), backend, options)._decoder

    def read(samples, hints=()):
        options = DecodingOptions(max_tokens=2, hints=hints, rows=50)
        return decoder.read([features(samples, decoder.model.config, 50)], lambda *_: "en", options)[0]

    sound = normal(16_000)
    before = read(sound)
    # The hints take it further into the cache than the next window goes.
    assert read(np.full(16_000, np.nan, np.float32), hints=(97,) * 8).failed
    after = read(sound)
    assert before.tokens
    assert (after.tokens, after.probabilities) == (before.tokens, before.probabilities)
