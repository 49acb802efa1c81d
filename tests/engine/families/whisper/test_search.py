import numpy as np
import pytest

from engine.compute.precision import PrecisionChoice, WeightType
from engine.families import load_recogniser
from engine.families.whisper.decoding import DecodingOptions
from engine.families.whisper.model import features
from engine.weights.loader import LoadOptions
from tests.support.data import hub_folder, utterances
from tests.support.steps import assert_close


@pytest.mark.weights
def test_paths_that_share_a_lane_get_the_numbers_that_each_would_get_alone(backend):
    options = LoadOptions(PrecisionChoice(WeightType.F32))
    decoder = load_recogniser(hub_folder("openai/whisper-tiny"), backend, options)._decoder
    window = features(utterances("en/test-clean")[0].audio[:48_000], decoder.model.config, 750)
    (greedy,), (searched,) = (
        decoder.read([window], lambda *_: "en", DecodingOptions(rows=750, beams=beams)) for beams in (1, 4)
    )
    same = int(np.cumprod([a == b for a, b in zip(greedy.tokens, searched.tokens, strict=False)]).sum())
    assert same >= 4 and len(searched.queries) == len(searched.tokens) + 1
    assert_close(np.array(searched.probabilities[:same]), greedy.probabilities[:same], 1e-3)
    assert_close(np.array(searched.queries[: same + 1]), np.array(greedy.queries[: same + 1]), 1e-3)
