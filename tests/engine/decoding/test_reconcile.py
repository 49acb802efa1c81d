"""Every stretch of speech has words or a flag, and no word lies in a gap, whatever the model does."""

import threading
from functools import cache
from itertools import islice, pairwise, repeat

import numpy as np
import pytest

from engine.audio.gate import speech_pieces
from engine.compute.host import Host
from engine.decoding.drift import stray_words
from engine.decoding.locating import located
from engine.decoding.reconcile import MEASURED_TIMES, Decoded, reconcile
from engine.decoding.retries import Retrier
from engine.recogniser import RecognitionOptions, Word
from tests.support import mixes
from tests.support.data import read_audio, shared, silence
from tests.support.mixes import FAULTS, Faulty, clip

SEEDS = range(40)


@cache
def gated(seed):
    audio, sentences = mixes.mix(seed)
    return list(speech_pieces([audio])), sentences


def heard(seed, share=0.4, always=False):
    """The recogniser, its words, and the start and end of each flag."""
    pieces, sentences = gated(seed)
    random, options = np.random.default_rng(seed), RecognitionOptions()
    recogniser = Faulty(
        sentences, {s: random.choice(FAULTS) for s in sentences if random.random() < share}, always
    )
    passages = list(recogniser.passages(pieces, recogniser.piece_decoder(options), options))
    words = [word for passage in passages for word in passage.words]
    ends = [0, *(passage.heard_seconds for passage in passages)]
    assert ends == sorted(ends)
    assert all(a.start <= a.end <= b.start for a, b in pairwise(words))
    for passage, before in zip(passages, ends, strict=False):
        assert all(before <= word.start <= passage.heard_seconds for word in passage.words)
    return recogniser, words, [span for p, span in zip(passages, pairwise(ends), strict=True) if p.doubtful]


def assert_in_place(sentences, words):
    truth = {word.text: word for sentence in sentences for word in sentence.words}
    for word in words:
        if said := truth.get(word.text):
            assert said.start - 0.8 < word.start <= word.end < said.end + 0.5


@pytest.mark.parametrize("seed", SEEDS)
def test_a_sound_model_is_asked_once_and_nothing_is_flagged(seed):
    recogniser, words, flags = heard(seed, share=0)
    assert not flags
    assert_in_place(recogniser.sentences, words)
    assert len(recogniser.decoded) == sum(bool(piece.frames) for piece in gated(seed)[0])


@pytest.mark.parametrize("seed", SEEDS)
def test_faults_that_a_retry_can_mend_leave_each_word_once_and_no_flag(seed):
    recogniser, words, flags = heard(seed)
    assert not flags
    assert [word.text for word in words] == [w.text for each in recogniser.sentences for w in each.words]
    assert_in_place(recogniser.sentences, words)


@pytest.mark.parametrize("seed", SEEDS)
def test_every_stretch_has_its_words_or_a_flag_where_it_lies(seed):
    recogniser, words, flags = heard(seed, always=True)
    texts = [word.text for word in words]
    assert_in_place(recogniser.sentences, words)
    for sentence in recogniser.sentences:
        assert all(texts.count(word.text) <= 1 for word in sentence.words)
        is_flagged = any(start < sentence.end and sentence.start < end for start, end in flags)
        assert is_flagged or all(word.text in texts for word in sentence.words)
    for start, end in flags:
        assert any(each.start - 1 < end and start < each.end + 1 for each in recogniser.sentences)
    assert sum(piece.seconds for piece in recogniser.decoded) <= 6.01 * sum(p.seconds for p in gated(seed)[0])


@pytest.mark.parametrize("name", ["music-jazz.ogg", "music-strings.ogg", "kitchen-noise.flac"])
@pytest.mark.parametrize("gain", [1, 0.01])
def test_music_and_noise_need_no_words(name, gain):
    audio = read_audio(shared(f"speech/nonspeech/{name}"))[: 20 * 16_000] * gain
    assert not any(passage.doubtful for passage in Faulty([]).transcribe([audio], RecognitionOptions()))


@pytest.fixture(scope="module")
def two_sentences():
    """A piece with 20 s taken out, and the seconds of the piece where its first sentence ends."""
    piece = next(
        speech_pieces([np.concatenate([clip("61-70968-0000"), silence(20), clip("367-130732-0009")])])
    )
    return piece, piece.stretches()[0].stop * 0.032


@pytest.mark.parametrize(("start", "end"), [(-0.5, 0.75), (-0.8, 1.3), (-0.15, 0), (0.05, 0.2)])
def test_a_sentences_first_word_stays_with_it_though_it_is_timed_before_the_gap(two_sentences, start, end):
    piece, gap = two_sentences
    said = [
        Word(3, gap + start, " left."),
        Word(gap + start, gap + end, " Serve"),
        Word(gap + 1.3, gap + 2, " in"),
    ]
    last, first, _ = located(piece, said)
    assert last.end < 5 < 24.9 < first.start


def test_a_word_with_no_marks_around_it_is_not_kept_before_a_gap_by_a_sliver(two_sentences):
    piece, gap = two_sentences
    assert (
        located(piece, [Word(3, gap - 0.06, " left"), Word(gap - 0.06, gap + 0.6, " serve")])[1].start > 24.9
    )


def test_a_word_that_is_given_no_time_stays_where_it_is(two_sentences):
    said = [Word(1, 1.5, " So,"), Word(1.92, 1.92, " the"), Word(1.92, 2.3, " wizard")]
    assert [word.start for word in located(two_sentences[0], said)] == pytest.approx([1, 1.92, 1.92])


def test_only_a_skipped_sentence_is_decoded_again():
    pieces, sentences = next(each for each in map(gated, SEEDS) if len(each[1]) > 2 and len(each[0]) == 2)
    recogniser, options = Faulty(sentences, {sentences[1]: "skips"}), RecognitionOptions()
    list(recogniser.passages(pieces, recogniser.piece_decoder(options), options))
    assert len(recogniser.decoded) > 1
    for piece in recogniser.decoded[1:]:
        assert sentences[0].end < piece.numbers[0] * 0.032 < piece.numbers[-1] * 0.032 < sentences[2].start


@pytest.mark.parametrize(("confidence", "kept"), [(0.3, [" He"]), (0.9, [" So", " He"])])
def test_an_unsure_word_in_music_is_left_out_and_one_in_speech_is_kept(confidence, kept):
    jazz = read_audio(shared("speech/nonspeech/music-jazz.ogg"))[: 20 * 16_000]
    piece = next(speech_pieces([np.concatenate([jazz, clip("61-70968-0000")])]))
    said = (Word(0.5, 0.7, " So", confidence), Word(piece.seconds - 2, piece.seconds - 1.8, " He", 0.1))
    assert [word.text for word in reconcile(piece, Decoded(said), MEASURED_TIMES).words] == kept


def test_a_sentences_last_word_stays_with_it_though_it_is_timed_into_the_next(two_sentences):
    piece, gap = two_sentences
    assert located(piece, [Word(3, gap - 0.2, " the"), Word(gap - 0.2, gap + 2, " left.")])[1].end < 5


def test_clear_speech_is_a_fault_even_where_the_model_takes_it_for_noise(two_sentences):
    result = reconcile(two_sentences[0], Decoded((Word(0, 1, " You"),), no_speech=True), MEASURED_TIMES)
    assert (result.words, len(result.faults)) == ((), 2)


@pytest.mark.parametrize(
    ("text", "language", "strays"),
    [
        ("It was hard и все где", "en", ["все", "где"]),
        ("It was very hard где", None, ["где"]),
        ("Я купил iPhone вчера", "ru", []),
        ("Я купил вчера καλά", "ru", ["καλά"]),
        ("about 5 μm of naïve Việt", "en", []),
        ("私は AI です", "ja", []),
    ],
)
def test_words_in_an_alphabet_that_the_language_lacks_are_strays(text, language, strays):
    assert [w.text for w in stray_words([Word(0, 0, each) for each in text.split()], language)] == strays


class Noting(Faulty):
    """Notes the size of each batch as it is begun."""

    def __init__(self, seed, threads, batch_size):
        _, sentences = gated(seed)
        super().__init__(sentences, dict.fromkeys(sentences, FAULTS[0]))
        self.backend.host, self.longest_seconds, self.batch_size = Host(threads), 6, batch_size
        self.batches = []

    def piece_decoder(self, options):
        decode = super().piece_decoder(options)
        return lambda pieces: self.batches.append(len(pieces)) or decode(pieces)


@pytest.mark.parametrize("seed", range(6))
def test_threads_and_batches_change_no_passage(seed):
    audio, options = np.array_split(mixes.mix(seed)[0], 30), RecognitionOptions()
    alone, together = Noting(seed, 0, 1), Noting(seed, 2, 4)
    assert list(together.transcribe_recording(audio, options)) == list(alone.transcribe([*audio], options))
    assert sum(together.batches) == len(alone.batches)


def test_spare_threads_make_the_features_of_all_but_the_first_piece_and_none_is_made_twice():
    recogniser, makers = Noting(0, 2, 4), []
    recogniser.front_end = lambda samples: makers.append(threading.current_thread()) or samples

    def decode(pieces):
        recogniser.batches += map(len, recogniser.features(pieces))
        return [Decoded((), at_users_limit=True)] * len(pieces)

    recogniser.piece_decoder = lambda options: decode
    audio = np.tile(clip("61-70968-0000"), 8)
    assert list(recogniser.transcribe_recording([audio], RecognitionOptions()))
    assert len(makers) == len(recogniser.batches) > 5
    assert makers.count(threading.current_thread()) == 1


@pytest.mark.parametrize("taken", [1, 4])
def test_a_recording_that_is_left_unfinished_leaves_no_thread_and_is_read_no_further(taken):
    recogniser, before, speech = Noting(0, 2, 4), set(threading.enumerate()), clip("61-70968-0000")
    recogniser.piece_decoder = lambda _: lambda pieces: [Decoded((), at_users_limit=True)] * len(pieces)
    audio = repeat(speech, 2000)
    passages = recogniser.transcribe_recording(audio, RecognitionOptions())
    assert len(list(islice(passages, taken))) == taken
    assert set(threading.enumerate()) > before
    passages.close()
    assert set(threading.enumerate()) <= before
    assert len(list(audio)) > 1900


def test_the_retries_of_a_batch_share_batches():
    piece = next(speech_pieces([clip("61-70968-0000")]))
    sizes = []

    def decode(pieces):
        sizes.append(len(pieces))
        return [Decoded((), failed=True)] * len(pieces)

    retrier = Retrier(decode, 64, ((0, 0), (1, 1)), MEASURED_TIMES)
    list(retrier.passages([piece] * 6))
    alone = sizes[: len(sizes) // 2]
    assert len(alone) > 1
    assert sizes == [*alone, *(5 * size for size in alone)]


@pytest.mark.parametrize("works_ahead", [False, True])
def test_a_batch_may_be_begun_before_the_text_of_the_last_but_a_fault_waits_for_that(works_ahead):
    piece, begun = next(speech_pieces([clip("61-70968-0000")])), []

    def pieces():
        yield from [piece] * 5
        raise OSError("gone")

    def decode(batch):
        begun.append(len(batch))
        return [Decoded((), at_users_limit=True, failed=True)] * len(batch)

    seen = []
    with pytest.raises(OSError, match="gone"):
        passages = Retrier(decode, 2, ((0, 0),), MEASURED_TIMES).passages(pieces(), works_ahead)
        seen.extend(len(begun) for passage in passages if passage.doubtful)
    assert seen == ([1, 3, 3, 3, 3] if works_ahead else [1, 2, 2, 3, 3])
