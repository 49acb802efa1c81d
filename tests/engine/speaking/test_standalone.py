import pytest

from engine.families.fish.prompt import TAGS as FISH
from engine.families.higgs.tags import TAGS as HIGGS
from engine.speaking.standalone import standalone_sentences

AWE, FEAR, ONE, TWO = "<|emotion:awe|>", "<|emotion:fear|>", "<|speaker:0|>", "<|speaker:1|>"


@pytest.mark.parametrize(
    ("tags", "text", "expected"),
    [
        (HIGGS, f"{AWE}Look. So big.\n\n{FEAR}\n\nRun.", [f"{AWE}Look.", f"{AWE}So big.", f"{FEAR}Run."]),
        (
            FISH,
            f"{ONE}Hi there. Well? {TWO}No. Go.",
            [f"{ONE}Hi there.", f"{ONE}Well?", f"{TWO}No.", f"{TWO}Go."],
        ),
        (FISH, "It is [low. Very low] late.\n\n[sigh]", ["It is [low. Very low] late.[sigh]"]),
        (FISH, "[sigh]", []),
    ],
)
def test_each_sentence_carries_the_tags_in_force(tags, text, expected):
    assert [sentence.text for sentence in standalone_sentences(text, "en", tags)] == expected
