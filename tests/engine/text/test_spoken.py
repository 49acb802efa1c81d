import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.text.spoken import spoken_form


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("Dr. Ray left St. Paul for the U.K. today.", "Dr Ray left St Paul for the U.K today."),
        ("“Hello. How are you?” she asked.", "“Hello. How are you?” she asked."),
        ("John A. Smith came on Jan. 5th.", "John A-Smith came on January 5th."),
        ("Jan met Mar at No. 5 on 2 Sept. last year.", "Jan met Mar at number 5 on 2 September last year."),
        ("Wait... what", "Wait, what"),
        ("Well… I wonder…", "Well, I wonder."),
        ("It costs $3.50.", "It costs 3 dollars and 50 cents."),
        ("Pay $4,096,310.75 now", "Pay 4,096,310 dollars and 75 cents now"),
        ("£1, £0.01 or €2.00", "1 pound, 1 penny or 2 euros"),
        ("$1.5m or $2 billion or $0.125", "1.5 million dollars or 2 billion dollars or 0.125 dollars"),
        ("$HOME and $5x", "$HOME and $5x"),
        ("Hi 🎉 👩‍👩‍👧 👍🏽 ❤️ !", "Hi!"),
        ("## **Very** _bold_ 2*3 at 20°C", "Very bold 2 × 3 at 20°C"),
        ("\ufeffso\u00adfa ﬁne ｈｉ\x01\0there", "sofa fine hi there"),
        ("one—two", "one — two"),
    ],
)
def test_english_is_mended(written, spoken):
    assert spoken_form(written, "en") == spoken


def test_other_languages_get_no_english_words():
    assert spoken_form("Am 3. Jan. zahlt Dr. Ott $5.", "de") == "Am 3. Jan zahlt Dr Ott $5."


@settings(derandomize=True, deadline=None)
@given(st.text(st.sampled_from("123456789.,$£ *-#…\ud800\0") | st.characters(max_codepoint=0x2FF)))
def test_no_digit_is_lost_and_no_control_is_left(text):
    spoken = spoken_form(text, "en")
    assert [c for c in spoken if c in "123456789"] == [c for c in text if c in "123456789"]
    assert spoken.isprintable()
