"""Decoding, hotwords and scripts, with a model whose scores are written out: its frames are its logits."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import backends
from engine.decoding.drift import stray_words
from engine.families.parakeet.boosting import Prefix, hotword_tree
from engine.families.parakeet.recogniser import ParakeetRecogniser
from engine.families.parakeet.tokens import Tokens
from engine.recogniser import RecognitionOptions

VOCABULARY = "<unk> ▁ . , ' s n a t y е ▁the ▁ca ▁ka ▁Ka ▁new ▁work ▁york ▁da ▁да ▁net ▁нет ▁Ал на 1 2"
PIECES = VOCABULARY.split()
BLANK, DURATIONS = len(PIECES), (0, 1, 2, 3, 4)


@pytest.fixture(scope="module")
def recogniser():
    sizes = {"blank": BLANK, "vocabulary": BLANK + 1, "predictor_layers": 1, "predictor_width": 1}
    model = SimpleNamespace(
        config=SimpleNamespace(**sizes, durations=DURATIONS, max_tokens_per_frame=10),
        predict=lambda last, state: (None, state + 1),
        joint=lambda frames, predicted: frames,
    )
    made = ParakeetRecogniser(backends.create("ggml", "cpu", 1), model, Tokens(PIECES))
    made.encoder = lambda clips: clips
    return made


def frame(scores, duration=1):
    """`scores` is one piece, or several with their logits. The blank is `_`."""
    logits = np.full(BLANK + 1 + len(DURATIONS), -40, np.float32)
    for piece, logit in ({scores: 0} if isinstance(scores, str) else scores).items():
        logits[[*PIECES, "_"].index(piece)] = logit
    logits[BLANK + 1 + duration] = 0
    return logits


def piece(*frames):
    rows = np.stack([each if isinstance(each, np.ndarray) else frame(each) for each in frames])
    return SimpleNamespace(features=lambda front_end: rows)


def decoded(recogniser, *pieces, **options):
    decode = recogniser.piece_decoder(RecognitionOptions(**options))
    return [result for each in pieces for result in decode([each])]


def text(recogniser, *pieces, **options):
    results = decoded(recogniser, *pieces, **options)
    return "".join(word.text for result in results for word in result.words).strip()


def test_a_word_runs_from_its_first_frame_to_the_end_of_its_last_token_without_its_punctuation(recogniser):
    frames = [
        frame("_", 2),
        "▁the",
        {"▁ca": 0, "▁ka": 0 - np.log(3)},
        frame("t", 3),
        "s",
        "s",
        ",",
        "_",
        "▁",
        "1",
        "2",
    ]
    (result,) = decoded(recogniser, piece(*frames))
    assert [word.text for word in result.words] == [" cat,", " 12"]
    times = [(word.start / 0.08, word.end / 0.08) for word in result.words]
    np.testing.assert_allclose(times, [(2, 6), (8, 11)])
    np.testing.assert_allclose([word.confidence for word in result.words], [0.75, 1], atol=1e-4)


def test_decoding_moves_on_after_a_blank_of_no_duration_and_after_ten_tokens_on_one_frame(recogniser):
    assert text(recogniser, piece(frame("_", 0), "▁ca", frame("a", 0), "t")) == "ca" + "a" * 10 + "t"


def test_a_control_token_gives_way_to_the_next_best(recogniser):
    assert text(recogniser, piece("▁Ал", {"<unk>": 0, "е": -3}, "на")) == "Алена"


def test_the_users_limit_on_tokens_is_kept_and_reported(recogniser):
    (result,) = decoded(recogniser, piece("▁the", "▁new", "▁work"), max_tokens=2)
    assert [word.text for word in result.words] == [" the", " new"] and result.at_users_limit


@pytest.mark.parametrize("hotwords", [(), ("Katy",)])
def test_scores_that_are_not_numbers_are_a_failure(recogniser, hotwords):
    (result,) = decoded(recogniser, piece("▁the", frame("t") * np.nan, "▁new"), hotwords=hotwords)
    assert result.failed


CAT = ({"▁ca": 0, "▁ka": -1}, "t")


@pytest.mark.parametrize(
    ("frames", "hotwords", "expected"),
    [
        ([*CAT, "y", "▁the"], ["Katy"], "Katy the"),
        ([*CAT, "y"], ["KATY"], "KATY"),
        ([*CAT, "y", "'", "s"], ["Katy"], "Katy's"),
        ([*CAT, "_", "y", "."], ["Kata", "Katy", ""], "Katy."),
        (["▁new", {"▁work": 0, "▁york": -4}], ["New  York"], "New York"),
        (["▁Ал", {"_": 0, "е": -1}, "на"], ["Алёна"], "Алёна"),
        ([*CAT, "▁the"], ["Katy"], "cat the"),
        ([*CAT], ["Katy"], "cat"),
        ([*CAT, "y", "s"], ["Katy"], "catys"),
        ([{"▁ca": 0, "▁ka": -9}, "t", "y"], ["Katy"], "caty"),
        (["▁the", "▁work"], ["Work"], "the work"),
        ([*CAT], ["北京", "ka京t"], "cat"),
    ],
)
def test_a_hotword_is_written_as_given_only_where_all_of_it_fits_the_sound(
    recogniser, frames, hotwords, expected
):
    assert text(recogniser, piece(*frames), hotwords=tuple(hotwords)) == expected


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 2**32), st.lists(st.text("katyn '", max_size=6), max_size=4))
def test_hotwords_that_cannot_be_finished_change_nothing(recogniser, seed, beginnings):
    frames = np.random.default_rng(seed).normal(0, 2, (15, BLANK + 1 + len(DURATIONS))).astype(np.float32)
    frames[:, PIECES.index("2")] = -500
    hotwords = hotword_tree([f"{each}2" for each in beginnings], set("".join(recogniser.tokens.texts)))
    plain, hinted = (recogniser.decoder([frames], tree)[0] for tree in (Prefix(), hotwords))
    assert hinted.emissions == plain.emissions


ENGLISH = piece(*["▁the", "▁new", "▁work"] * 6)
DRIFTED = piece({"▁да": 0, "▁da": -1}, {"▁нет": 0, "▁net": -1})
RUSSIAN = piece({"▁да": 0, "▁da": -9}, {"▁нет": 0, "▁net": -9})


def test_a_named_language_keeps_its_script_and_the_words_that_this_forced_are_doubtful(recogniser):
    (result,) = decoded(recogniser, RUSSIAN, language="pl")
    assert [word.text for word in result.words] == [" da", " net"] and result.language == "pl"
    assert all(word.confidence < 0.01 for word in result.words)
    assert text(recogniser, piece({"▁da": 0, "▁да": -9}), language="ru") == "да"


def test_a_word_whose_script_is_banned_is_not_lost_to_the_blank(recogniser):
    assert (
        text(recogniser, piece({"▁да": 0, "_": -2, ",": -3, "▁da": -5}, {"_": 0, "▁net": -1}), language="pl")
        == "da"
    )


def test_a_name_in_latin_letters_stays_in_russian(recogniser):
    assert text(recogniser, piece("▁да", "▁нет", {"▁york": 0, "▁да": -1}), language="ru") == "да нет york"


def test_a_short_piece_keeps_to_the_recordings_script_unless_it_is_clearly_in_another(recogniser):
    assert text(recogniser, ENGLISH, DRIFTED).endswith("work da net")
    assert text(recogniser, ENGLISH, RUSSIAN).endswith("work да нет")
    assert text(recogniser, DRIFTED) == "да нет"


def test_a_piece_that_strays_from_its_own_script_is_brought_back(recogniser):
    assert text(recogniser, piece("▁the", "▁new", {"▁нет": 0, "▁net": -1})) == "the new net"


def test_a_short_piece_has_the_recordings_language_so_that_another_script_is_flagged(recogniser):
    results = decoded(recogniser, piece("▁da"), ENGLISH, piece("▁da"), piece("_"), RUSSIAN)
    assert [result.language for result in results] == [None, "en", "en", None, "en"]
    assert len(stray_words(results[-1].words, results[-1].language)) == 2
