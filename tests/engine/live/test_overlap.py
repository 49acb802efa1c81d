import pytest

from engine.live.overlap import after
from engine.recogniser import Word


def words(text):
    return [Word(0, 0, part) for part in text.split()]


@pytest.mark.parametrize(
    ("known", "fresh", "new"),
    [
        ("", "one two", "one two"),
        ("the cat", "", ""),
        ("the cat sat", "The cat sat, and slept.", "and slept."),
        ("long ago the cat sat", "cat sat on the mat", "on the mat"),
        ("cat sat", "ago the cat sat on it", "on it"),
        ("we met Katherine", "we met Catherine at noon", "at noon"),
        ("go to day", "go today to town", "to town"),
        ("no no", "no no no", "no"),
        ("今天 天气", "今 天天气 很 好", "很 好"),
    ],
)
def test_only_the_words_past_the_settled_ones_are_new(known, fresh, new):
    assert list(after(words(known), words(fresh))) == words(new)
