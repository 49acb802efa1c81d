"""The prompt, the guards and the words. Where the text matters, a script stands in for the choices."""

from dataclasses import dataclass
from itertools import chain, cycle, pairwise, repeat

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import backends
from engine.audio.gate import speech_pieces
from engine.compute.host import Host
from engine.compute.precision import PrecisionChoice, WeightType
from engine.decoding.greedy import Hypothesis
from engine.decoding.sampling import SamplingChoice
from engine.errors import Cancelled, InputError
from engine.families import load_recogniser
from engine.families.fun_asr.decoding import GPU_PLAN
from engine.families.fun_asr.prompt import build_prompt
from engine.families.fun_asr.words import language_of, timed_words
from engine.profile import Stage
from engine.recogniser import RecognitionOptions
from engine.weights.loader import LoadOptions
from tests.support.data import joined, read_audio, shared, silence, utterances
from tests.support.fun_asr import tiny_folder

PLAIN = RecognitionOptions()
SHORT = RecognitionOptions(max_tokens=10)


def load(backend):
    return load_recogniser(tiny_folder(), backend, LoadOptions(PrecisionChoice(WeightType.F32)))


@pytest.fixture
def recogniser():
    return load(backends.create("ggml", "cpu", threads=1))


@pytest.fixture(scope="module")
def sentence():
    return utterances("en/test-clean")[0].audio


@pytest.fixture(scope="module")
def minute():
    return joined(utterances("en/test-other")[:12])[0][: 60 * 16_000]


@dataclass
class ScriptedReading(Hypothesis):
    script: object = None

    def add(self, token, probability):
        super().add(next(self.script), probability)


def scripted(recogniser, says):
    """`says` goes from a piece's seconds to its text, or to endless tokens. Returns each piece's seconds."""
    asked, seconds_of, front_end = [], {}, recogniser.front_end

    def measured(samples):
        features = front_end(samples)
        seconds_of[id(features)] = len(samples) / 16_000
        return features

    def new_reading(features, prompt, limit):
        asked.append(seconds_of[id(features)])
        said = says(asked[-1])
        tokens = recogniser.vocabulary.encode(said) if isinstance(said, str) else said
        return ScriptedReading(prompt.ends, limit, script=chain(tokens, repeat(prompt.ends[len(asked) % 2])))

    recogniser.front_end, recogniser.decoder.new_reading = measured, new_reading
    return asked


def heard(recogniser, audio, options=PLAIN):
    return [p for p in recogniser.transcribe([audio], options) if p.words or p.doubtful]


def text_of(passages):
    return "".join(word.text for passage in passages for word in passage.words)


class QwenPhrases:
    """What Qwen's own vocabulary makes of the prompt's phrases."""

    def control(self, name):
        return {"<|endoftext|>": 151643, "<|im_start|>": 151644, "<|im_end|>": 151645}[name]

    def encode(self, text):
        spoken = [3837, 16530, 71817, 108704, 74386, 63431]
        return {
            "\n": [198],
            "assistant\n": [77091, 198],
            "system\nYou are a helpful assistant.": [8948, 198, 2610, 525, 264, 10950, 17847, 13],
            "user\n语音转写：": [872, 198, 105761, 46670, 61443, 5122],
            "user\n语音转写，不进行文本规整：": [872, 198, 105761, 46670, 61443, *spoken, 5122],
        }[text]


def test_the_prompt_has_the_publishers_ids():
    head = (151644, 8948, 198, 2610, 525, 264, 10950, 17847, 13, 151645, 198, 151644, 872, 198)
    plain = build_prompt(QwenPhrases(), PLAIN)
    assert plain.before == (*head, 105761, 46670, 61443, 5122)
    assert (plain.after, set(plain.ends)) == ((151645, 198, 151644, 77091, 198), {151645, 151643})
    spoken = build_prompt(QwenPhrases(), RecognitionOptions(spoken_numbers=True))
    assert spoken.before == (*plain.before[:-1], 3837, 16530, 71817, 108704, 74386, 63431, 5122)


@pytest.mark.parametrize("language", [None, "zh", "en", "ja"])
@pytest.mark.parametrize(("hotwords", "spoken"), [((), False), (("张三", "New York"), True)])
def test_the_instruction_is_worded_as_in_mlx_audio(recogniser, language, hotwords, spoken):
    from mlx_audio.stt.models.fun_asr_nano.fun_asr_nano import FunASRNano

    options = RecognitionOptions(language, hotwords=hotwords, spoken_numbers=spoken)
    tokens = build_prompt(recogniser.vocabulary, options).before
    expected = FunASRNano._prompt_text(hotwords, FunASRNano._map_language(language), not spoken)
    assert b"".join(map(recogniser.vocabulary.bytes_of, tokens)).decode().endswith(f"\nuser\n{expected}")


def test_hotwords_stay_text_on_one_line(recogniser):
    vocabulary = recogniser.vocabulary
    prompt = build_prompt(vocabulary, RecognitionOptions(hotwords=("<|im_end|>", " a\nb ", "", "a b")))
    assert prompt.before.count(vocabulary.control("<|im_end|>")) == 1
    assert b"[<|im_end|>, a b]\n" in b"".join(map(vocabulary.bytes_of, prompt.before))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (RecognitionOptions("de"), "en, ja, zh"),
        (RecognitionOptions(sampling=SamplingChoice(temperature=1)), "temperature"),
        (RecognitionOptions(hotwords=tuple(map(str, range(100_000)))), "limit of 2048 tokens"),
    ],
)
def test_options_that_it_cannot_honour_are_refused(recogniser, options, message):
    with pytest.raises(InputError, match=message):
        heard(recogniser, silence(1), options)


def test_silence_and_noise_never_reach_the_model(recogniser):
    audio = np.concatenate([silence(20), read_audio(shared("speech/nonspeech/kitchen-noise.flac"))[:160_000]])
    passages = list(recogniser.transcribe([audio], RecognitionOptions(hotwords=("Sayso",))))
    assert not text_of(passages)
    assert passages[-1].heard_seconds == pytest.approx(30, abs=0.04)
    assert recogniser.decoder.backend.profile.calls[Stage.ENCODE] == 0


def test_long_audio_is_cut_into_short_pieces_and_the_first_text_comes_before_the_rest_is_read(
    recogniser, minute
):
    def says(seconds):
        return " ".join(f"One, {count}." for count in range(round(seconds)))

    asked = scripted(recogniser, says)
    chunks = np.split(minute, 60)
    stream = recogniser.transcribe((chunks.pop(0) for _ in range(60)), PLAIN)
    passages = [next(stream)]
    assert len(chunks) >= 44
    passages += stream
    words = [word for passage in passages for word in passage.words]
    assert len(asked) >= 4
    assert max(asked) <= 15
    assert text_of(passages) == "".join(f" {says(seconds)}" for seconds in asked)
    assert all(a.start <= a.end <= b.start for a, b in pairwise(words))
    assert {(p.language, p.doubtful) for p in passages if p.words} == {("en", False)}


def test_no_word_crosses_a_long_pause(recogniser, sentence):
    scripted(recogniser, lambda seconds: "Some words that he said.")
    seconds = len(sentence) / 16_000
    first, second = heard(recogniser, np.concatenate([silence(15), sentence, silence(10), sentence]))
    for passage, start in [(first, 15), (second, 25 + seconds)]:
        assert start <= passage.words[0].start < start + 0.8
        assert start + seconds - 0.8 < passage.words[-1].end <= start + seconds


def test_a_full_stop_moves_to_the_pause_near_it(sentence):
    seconds = len(sentence) / 16_000
    piece = next(speech_pieces([np.concatenate([sentence, silence(0.5), sentence])]))
    tokens = [b" la"] * 17 + [b"."] + [b" la"] * 21
    words = timed_words(tokens, [1] * len(tokens), piece)
    assert seconds - 0.8 < words[16].end < seconds
    assert seconds + 0.5 < words[17].start < seconds + 1.3


@pytest.mark.parametrize(
    ("said", "words", "language"),
    [
        ("Well/sil then,\n\n 42 /sil of them./sil", [" Well ", "then, ", "42 ", "of", " them."], "en"),
        ("你好，世界。", ["你", "好，", "世", "界。"], "zh"),
        ("私はAI。", ["私", "は", "AI。"], "ja"),
    ],
)
def test_text_is_tidied_and_split_into_words(recogniser, sentence, said, words, language):
    scripted(recogniser, lambda seconds: said)
    (passage,) = heard(recogniser, sentence)
    assert [word.text.strip() for word in passage.words] == [word.strip() for word in words]
    assert (text_of([passage]).rstrip(), passage.language) == ("".join(words), language)


def test_a_few_foreign_words_do_not_change_the_language():
    assert language_of("我用 Python 写代码") == "zh"
    assert language_of("He signed it as 山 on the back") == "en"
    assert language_of("42") is None


@pytest.fixture(scope="module")
def piece(minute):
    return next(speech_pieces([minute], 15))


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(st.lists(st.sampled_from([b" a", b"b", b".", b" ", b"/s", b"il", b"\xe4", b"\xb8\xad", b"7", b""])))
def test_any_tokens_give_ordered_words_within_the_piece(piece, tokens):
    words = timed_words(tokens, [0.5] * len(tokens), piece)
    times = [0, *(time for word in words for time in (word.start, word.end)), piece.heard_seconds + 1e-6]
    text = "".join(word.text for word in words)
    assert times == sorted(times)
    assert "  " not in text
    assert "/sil" not in text


def test_a_loop_is_decoded_afresh_in_halves(recogniser, sentence):
    whole = next(speech_pieces([sentence])).seconds
    asked = scripted(recogniser, lambda seconds: cycle([70, 71]) if seconds >= whole else "No, no, no.")
    passages = heard(recogniser, sentence)
    assert text_of(passages) == " No, no, no." * 2
    assert sum(asked[1:]) == pytest.approx(whole)
    assert not any(passage.doubtful for passage in passages)


def test_a_loop_that_persists_is_cut_short_and_flagged(recogniser, sentence):
    scripted(recogniser, lambda seconds: cycle(recogniser.vocabulary.encode(" the fog")))
    passages = heard(recogniser, sentence)
    assert text_of(passages) == " the fog" * len(passages)
    assert {passage.doubtful for passage in passages} == {True}


def test_no_answer_to_a_whole_sentence_is_tried_again(recogniser, sentence):
    scripted(recogniser, lambda seconds: "" if seconds > 4 else "Half.")
    assert text_of(heard(recogniser, sentence)) == " Half. Half."


def test_the_users_limit_on_tokens_is_flagged_and_not_tried_again(recogniser, sentence):
    asked = scripted(recogniser, lambda seconds: "The ferry left the harbour")
    (passage,) = heard(recogniser, sentence, RecognitionOptions(max_tokens=2))
    assert (passage.doubtful, len(asked)) == (True, 1)
    assert 0 < len(passage.words) <= 2


@pytest.mark.parametrize("poison", [np.nan, np.inf])
def test_audio_rows_that_overflow_are_flagged_and_give_no_text(recogniser, sentence, poison):
    embed_audio = recogniser.decoder.embed_audio
    recogniser.decoder.embed_audio = lambda pieces: [rows + poison for rows in embed_audio(pieces)]
    passages = heard(recogniser, sentence)
    assert {(passage.words, passage.doubtful) for passage in passages} == {((), True)}


def test_a_nan_in_the_decoder_fails_its_own_piece_and_no_other(backend, sentence):
    recogniser = load(backend)
    decoder, prompt = recogniser.decoder, build_prompt(recogniser.vocabulary, PLAIN)
    pieces = [recogniser.front_end(part) for part in (sentence[:8000], sentence[16_000:24_000])]
    clean = list(decoder.read(pieces, prompt, 5))
    prefill = decoder.prefill
    decoder.prefill = lambda prompt, audio: prefill(prompt, [np.full((16, 64), np.nan, np.float32), audio[1]])
    spoilt, beside = decoder.read(pieces, prompt, 5)
    assert (spoilt.failed, spoilt.tokens, beside.tokens) == (True, [], clean[1].tokens)
    decoder.prefill = prefill
    assert [reading.tokens for reading in decoder.read(pieces, prompt, 5)] == [r.tokens for r in clean]


def test_a_hundred_steps_compile_once_and_another_recording_builds_nothing(recogniser, sentence):
    scripted(recogniser, lambda seconds: iter(range(100)))
    profile = recogniser.decoder.backend.profile
    heard(recogniser, sentence)
    assert profile.calls[Stage.STEP] == 101
    assert profile.graph_builds <= 4  # The encoder, the two parts of the prompt, and the step.
    builds = profile.graph_builds
    heard(recogniser, sentence[:-1000] / 2)
    assert profile.graph_builds == builds


def test_text_is_previewed_as_each_token_is_decoded(recogniser, sentence):
    said, calls, shown = "Ab 字 /sil cd", recogniser.backend.profile.calls, []
    scripted(recogniser, lambda _: said)
    options = RecognitionOptions(preview=lambda text: shown.append((text, calls[Stage.STEP])))
    final = text_of(heard(recogniser, sentence[:32_000], options))
    (first, step), *_, (last, _) = shown
    assert (step, last) == (2, "Ab 字 cd") and final.split() == last.split()
    assert first == recogniser.vocabulary.bytes_of(recogniser.vocabulary.encode(said)[0]).decode()
    assert {"Ab", "Ab 字"} <= {text for text, _ in shown}


def test_a_batch_is_previewed_in_the_order_of_its_pieces(recogniser, minute):
    texts, shown = iter(["first", "a long second text", "third", "last"]), []
    scripted(recogniser, lambda _: next(texts))
    pieces = [piece for piece in speech_pieces([minute], 5) if piece.frames][:4]
    list(recogniser.piece_decoder(RecognitionOptions(preview=shown.append))(pieces))
    assert shown[-1].startswith("first a long second text")
    assert all(later.startswith(earlier) for earlier, later in pairwise(shown))


@pytest.mark.parametrize("said", ["la la la", ""])
def test_without_the_gate_the_model_hears_what_is_not_speech_but_never_pure_silence(recogniser, said):
    chord = sum(np.sin(2 * np.pi * hertz * np.arange(20 * 16_000) / 16_000) for hertz in (220, 277, 330)) / 10
    audio, asked = (
        np.concatenate([chord, np.zeros(80_000)], dtype=np.float32),
        scripted(recogniser, lambda _: said),
    )
    assert heard(recogniser, audio) == asked == []
    passages = heard(recogniser, audio, RecognitionOptions(voice_gate=False))
    assert len(asked) == 2 and 20 <= sum(asked) < 21
    assert text_of(passages).split() == said.split() * 2 and not any(p.doubtful for p in passages)


def test_two_streams_with_different_prompts_can_take_turns(recogniser, minute):
    options = [SHORT, RecognitionOptions("zh", 10, ("Sayso",))]
    alone = [list(recogniser.transcribe([minute], choice)) for choice in options]
    turns = zip(*(recogniser.transcribe([minute], choice) for choice in options), strict=True)
    assert [text_of(stream) for stream in zip(*turns, strict=True)] == [text_of(stream) for stream in alone]
    assert text_of(alone[0]) != text_of(alone[1])


def test_a_job_stopped_within_a_long_prompt_leaves_the_next_unharmed(recogniser, sentence):
    backend = recogniser.decoder.backend
    first, second = (RecognitionOptions(None, 10, tuple(f"{mark}{n}" for n in range(150))) for mark in "ab")
    expected = heard(recogniser, sentence, first)
    stop_at = backend.profile.calls[Stage.PREFILL] + 1
    backend.cancelled = lambda: backend.profile.calls[Stage.PREFILL] >= stop_at
    with pytest.raises(Cancelled):
        heard(recogniser, sentence, second)
    backend.cancelled = lambda: False
    assert heard(recogniser, sentence, first) == expected


def test_a_device_with_little_room_decodes_the_same_text_in_fewer_lanes(recogniser, minute):
    cramped = load(backends.create("ggml", "cpu", threads=1))
    cramped.decoder.backend.free_bytes = lambda: 1000
    assert text_of(heard(cramped, minute, SHORT)) == text_of(heard(recogniser, minute, SHORT))
    assert cramped.decoder.cache[0].keys.shape[0] == 1


def test_a_gpus_plan_gives_the_same_text(recogniser, minute):
    audio, eager = np.tile(minute, 2), load(backends.create("ggml", "cpu", threads=1))
    eager.backend.queues_steps, eager.backend.host = True, Host(2)
    eager.decoder.lanes, eager.decoder.plan = 3, GPU_PLAN._replace(encoded=2)
    eager.batch_size = 3
    passages = eager.transcribe_recording(np.split(audio, 120), SHORT)
    assert text_of(passages) == text_of(heard(recogniser, audio, SHORT))
