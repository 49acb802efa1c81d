import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.text.comparable import comparable
from engine.text.numbers import cardinal, year


@pytest.mark.parametrize(
    ("language", "meant", "heard"),
    [
        ("en", "Dr. Ray’s café, at 5 p.m.", "doctor rays cafe at five PM"),
        ("en", "By 3 May 2031", "by the 3rd of May, two thousand and thirty-one."),
        ("en", "Call 555-0142.", "call triple five, oh one four two"),
        ("en", "Call 555-0142.", "Call 5550142"),
        ("en", "$1,250.75", "a thousand two hundred and fifty dollars and 75 cents"),
        ("en", "In 1905, 50% ran 5 km.", "in nineteen oh five fifty per cent ran 5 kilometers"),
        ("en", "1,500 or 2 million", "fifteen hundred or 2,000,000"),
        ("en", "Chapter IV, the twenty-first", "chapter 4 the 21st"),
        ("de", "Es sind 21 km für 1.000 €.", "es sind einundzwanzig Kilometer für eintausend Euro"),
        ("fr", "Il a 80 ans.", "il a quatre-vingts ans"),
        ("ru", "Ещё 5 дней", "еще пять дней"),
        ("zh", "我有105本书。", "我有一百零五本书"),
    ],
)
def test_two_spellings_of_the_same_speech_agree(language, meant, heard):
    assert "".join(comparable(meant, language)) == "".join(comparable(heard, language))


@pytest.mark.parametrize(
    ("meant", "heard"), [("0.00042", "0.0042"), ("555-0142", "515-0142"), ("15", "fifty"), ("1.5", "15")]
)
def test_different_numbers_differ(meant, heard):
    assert comparable(meant, "en") != comparable(heard, "en")


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 10**15 - 1), st.integers(1100, 2099))
def test_a_number_in_words_comes_back_as_its_digits(number, date):
    for value, words in ((number, cardinal(number)), (number, f"{number:,}"), (date, year(date))):
        assert comparable(words, "en") == [cardinal(int(digit)) for digit in str(value)]
