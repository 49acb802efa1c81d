import textwrap

import pytest
import sentencex
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.text.sentences import WINDOW, sentences

PROSE = (
    "Dr. Ray left St. Paul for the U.K. at 5 p.m. today. He is due in room 12. Will he find it? We hope so!"
)


def texts(text, language="en", **options):
    return [sentence.text for sentence in sentences(text, language, **options)]


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("en", ["Dr. Ray left St. Paul for the U.K. at 5 p.m. today.", "It cost $3.50 on Jan. 5th.", "Why?"]),
        ("en", ["Wait... what?", "🎉 He said “no.”", "I left."]),
        ("de", ["Am 3. Mai kam z. B. Dr. Ott.", "Dann ging er."]),
        ("unheard-of", ["One thing.", "Another."]),
    ],
)
def test_sentences_end_only_where_they_should(language, expected):
    assert texts(" ".join(expected), language) == expected


def test_chinese_needs_no_spaces():
    assert texts("你好。世界！再见", "zh") == ["你好。", "世界！", "再见"]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", " \n  "])
def test_wrapping_changes_nothing(newline):
    for width in range(8, 80):
        assert texts(newline.join(textwrap.wrap(PROSE, width))) == texts(PROSE)


def test_lines_without_words_part_paragraphs():
    found = list(sentences("Hi 🎉\n.\n***\nBye. Now.\n\nEnd", "en"))
    assert [(s.text, s.opens_paragraph) for s in found] == [
        ("Hi 🎉", True),
        ("Bye.", True),
        ("Now.", False),
        ("End", True),
    ]


def test_each_item_of_a_list_stands_alone():
    lines = ["Steps:", "1. Mix it", "2. Bake it", "- eggs", "# Notes"]
    assert texts("\n".join(lines)) == lines


def test_an_endless_sentence_is_cut_at_its_commas():
    parts = texts("and then we went on, " * 500, longest=100)
    assert all(25 <= len(part) <= 100 and part.endswith(",") for part in parts)


def test_sentences_survive_the_edges_of_windows():
    assert texts(f"{PROSE} " * 200) == texts(PROSE) * 200


def test_a_book_starts_after_one_window(monkeypatch):
    seen, split = [], sentencex.get_sentence_boundaries
    monkeypatch.setattr(
        sentencex, "get_sentence_boundaries", lambda *given: seen.append(given[1]) or split(*given)
    )
    assert next(sentences(f"{PROSE} " * 20_000, "en")).text.startswith("Dr. Ray")
    assert sum(map(len, seen)) <= WINDOW


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.text(st.sampled_from('aB1 ..,!?"“”()\n\r\t-*好。🎉é\ud800\0') | st.characters()), st.integers(4, 50)
)
def test_every_letter_is_kept_once_at_its_offset(text, longest):
    found = list(sentences(text, "en", longest))
    assert [c for s in found for c in s.text if c.isalnum()] == [c for c in text if c.isalnum()]
    for sentence in found:
        assert sentence.text.split() == text[sentence.start : sentence.stop].split()
        assert len(sentence.text) <= longest
