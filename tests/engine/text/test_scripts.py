import pytest

from engine.errors import InputError
from engine.text.scripts import Alphabet


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "Café, 2π, 5 µm, 1º, 𝐛𝐨𝐥𝐝"),
        ("ru", "Привет, Linux"),
        ("ja", "東京へようこそ、ラーメン"),
        ("el", "Γειά"),
    ],
)
def test_a_language_reads_its_own_script_and_latin(language, text):
    Alphabet(language).check(text)
    with pytest.raises(InputError, match="cannot read Thai"):
        Alphabet(language).check(f"{text} ไทย")


@pytest.mark.parametrize(
    ("text", "script"),
    [("你好，世界", "Chinese"), ("He said привет to me.", "Cyrillic"), ("مرحبا", "Arabic")],
)
def test_another_script_is_refused_by_name(text, script):
    with pytest.raises(InputError, match=f"cannot read {script} script"):
        Alphabet("en").check(text)


def test_one_foreign_word_in_a_long_text_is_not_skipped_unnoticed():
    with pytest.raises(InputError, match="λόγος"):
        Alphabet("en").check("Plain words. " * 100 + "The word λόγος is Greek.")
