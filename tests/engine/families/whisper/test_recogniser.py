"""whisper-tiny on real speech."""

from itertools import pairwise

import numpy as np
import pytest

import backends
from engine.audio.gate import speech_pieces
from engine.compute.host import Host
from engine.compute.precision import PrecisionChoice, WeightType
from engine.errors import InputError
from engine.families import load_recogniser
from engine.families.whisper import decoding
from engine.families.whisper.decoding import Reading
from engine.families.whisper.timing import first_rows
from engine.profile import Stage
from engine.recogniser import RecognitionOptions
from engine.weights.loader import LoadOptions
from tests.conftest import FAST_BACKENDS
from tests.support.data import hub_folder, joined, read_audio, shared, silence, utterances
from tests.support.whisper import text_of, word_error, words_of

pytestmark = pytest.mark.weights

WIZARD = " He began a confused complaint against the wizard who had vanished behind the curtain on the left."


def tiny_on(backend, weights=None):
    return load_recogniser(hub_folder("openai/whisper-tiny"), backend, LoadOptions(PrecisionChoice(weights)))


@pytest.fixture(scope="module")
def tiny():
    return tiny_on(backends.create("ggml", "cpu", 1))


@pytest.fixture
def wizard():
    return utterances("en/test-clean")[0].audio


@pytest.mark.parametrize("backend", FAST_BACKENDS, indirect=True)
@pytest.mark.parametrize("weights", [None, WeightType.F32, WeightType.F16, WeightType.BF16])
def test_a_sentence_is_transcribed_in_every_weight_type(backend, weights, wizard):
    assert word_error(WIZARD, text_of(tiny_on(backend, weights), wizard)) == 0


@pytest.mark.parametrize("backend", FAST_BACKENDS, indirect=True)
def test_two_minutes_come_out_whole_and_in_order_from_few_graphs(backend):
    audio, truth = joined(utterances("en/test-other/3331") + utterances("en/test-other/1998")[:4])
    words = words_of(tiny_on(backend), audio)
    assert word_error(truth, "".join(word.text for word in words)) < 16
    assert all(a.start <= a.end <= b.start for a, b in pairwise(words))
    assert len(audio) / 16_000 - 1 < words[-1].end <= len(audio) / 16_000
    assert backend.profile.graph_builds <= 16


@pytest.mark.parametrize(("language", "most_error"), [("de", 45), ("es", 30)])
def test_a_language_is_detected_and_transcribed(tiny, language, most_error):
    audio, truth = joined(utterances(f"other/fleurs-{language}")[2:6])
    passages = [passage for passage in tiny.transcribe([audio], RecognitionOptions()) if passage.words]
    assert {passage.language for passage in passages} == {language}
    assert word_error(truth, "".join(w.text for p in passages for w in p.words), language) < most_error


def test_chinese_has_words_without_spaces_or_broken_characters(tiny):
    words = words_of(tiny, utterances("other/aishell")[0].audio)
    assert "".join(word.text for word in words).startswith("很多")
    assert len(words) >= 8
    assert not any(" " in word.text.strip() or "\ufffd" in word.text for word in words)


def test_words_keep_their_times_across_silences_that_are_cut_out(tiny, wizard):
    alone = words_of(tiny, wizard)
    words = words_of(tiny, np.concatenate([silence(15), wizard, silence(10), wizard]))
    starts = [word.start + offset for offset in (15, 25 + len(wizard) / 16_000) for word in alone]
    assert [word.start for word in words] == pytest.approx(starts, abs=0.25)


@pytest.mark.parametrize("name", ["music-jazz.ogg", "music-strings.ogg", "kitchen-noise.flac"])
def test_music_and_noise_give_no_words(tiny, name):
    assert text_of(tiny, read_audio(shared(f"speech/nonspeech/{name}"))) == ""


def test_a_gpus_padded_batch_gives_the_words_and_times_of_each_window_alone(monkeypatch):
    def timed(results):
        return [[(word.text, word.start, word.end) for word in each.words] for each in results]

    monkeypatch.setattr(decoding, "GPU_WINDOWS", 4)
    backend = backends.create("ggml", "cpu")
    monkeypatch.setattr(type(backend), "rows_are_cheap", True)
    backend.host = Host(2)
    pieces = list(speech_pieces([joined(utterances("en/test-other/3331")[:5])[0]], 5))[:5]
    decode = tiny_on(backend, WeightType.F32).piece_decoder(RecognitionOptions(hotwords=("wizard",)))
    together = timed(decode(pieces))
    assert backend.profile.calls[Stage.ENCODE] == 2
    assert all(together)
    assert [together[0], together[4]] == timed([*decode(pieces[:1]), *decode(pieces[4:])])


@pytest.mark.parametrize(("free_megabytes", "lanes"), [(8000, 32), (250, 10), (1, 1)])
def test_a_gpu_gets_the_lanes_that_fit_in_half_of_its_free_memory(tiny, monkeypatch, free_megabytes, lanes):
    monkeypatch.setattr(type(tiny.backend), "rows_are_cheap", True)
    monkeypatch.setattr(tiny.backend, "free_bytes", lambda: free_megabytes * 10**6)
    assert decoding.Decoder(tiny.backend, tiny._decoder.model, tiny._decoder.tokens).lanes == lanes


def test_a_phrase_truly_said_three_times_stays(tiny, wizard):
    assert text_of(tiny, np.concatenate([wizard, silence(0.3)] * 3)).lower().count("curtain") == 3


def stick(monkeypatch, tiny, longer_than_seconds):
    """Make the decoder repeat its first tokens for ever, on long windows."""
    add = Reading.add
    read = tiny._read

    def stuck(reading, token, *rest):
        add(reading, reading.tokens[-3] if len(reading.tokens) > 4 else token, *rest)

    def reading(language, decoding, pieces):
        monkeypatch.setattr(Reading, "add", stuck if pieces[0].seconds > longer_than_seconds else add)
        return read(language, decoding, pieces)

    monkeypatch.setattr(tiny, "_read", reading)


def test_a_span_that_loops_is_decoded_afresh(tiny, monkeypatch):
    audio, truth = joined(utterances("en/test-other/3331")[1:5])
    stick(monkeypatch, tiny, longer_than_seconds=0.8 * len(audio) / 16_000)
    passages = list(tiny.transcribe([audio], RecognitionOptions()))
    assert len([passage for passage in passages if passage.words]) == 2
    assert not any(passage.doubtful for passage in passages)
    assert word_error(truth, "".join(w.text for p in passages for w in p.words)) < 25


def test_a_span_that_always_loops_is_flagged_and_cut_to_one_turn(tiny, monkeypatch, wizard):
    stick(monkeypatch, tiny, longer_than_seconds=0)
    passages = [passage for passage in tiny.transcribe([wizard], RecognitionOptions()) if passage.words]
    assert passages
    assert all(passage.doubtful and len(passage.words) <= 5 for passage in passages)


@pytest.mark.parametrize(("options", "named"), [({"language": "xx"}, "'xx'"), ({"delay_ms": 480}, "a delay")])
def test_an_option_that_whisper_cannot_honour_is_refused(tiny, options, named):
    with pytest.raises(InputError, match=named):
        text_of(tiny, silence(1), **options)


@pytest.mark.parametrize("seed", range(20))
def test_time_warping_finds_the_path_of_a_cell_by_cell_search(seed):
    random = np.random.default_rng(seed)
    affinity = random.standard_normal(random.integers(1, 12, 2))
    best = {(-1, -1): (0, [])}
    for (token, row), value in np.ndenumerate(affinity):
        origins = [
            cell for cell in ((token - 1, row - 1), (token - 1, row), (token, row - 1)) if cell in best
        ]
        origin = max(origins, key=lambda cell: best[cell][0])
        best[token, row] = (best[origin][0] + value, best[origin][1] + [row] * (origin[0] < token))
    assert first_rows(affinity) == best[token, row][1]
