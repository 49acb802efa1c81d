"""Prompts whose ids are known from other programs that run the published tokenizer."""

from types import SimpleNamespace

import numpy as np
import pytest
from tokenizers import Regex, Tokenizer, models, pre_tokenizers

import backends
from engine.decoding.bpe import Vocabulary
from engine.families.higgs.delay import Delay
from engine.families.higgs.model import NO_TEXT
from engine.families.higgs.talker import HiggsTalker
from engine.speaking.parts import Hints, Voice
from tests.support import higgs

# The entries of Qwen's vocabulary that these prompts need.
WORDS = {"你好": 108_386, "Welcome": 13_936, " aboard": 36_506, ".": 13}
WELCOME = [13_936, 36_506, 13]


@pytest.fixture
def vocabulary(tmp_path):
    controls = {name: at for at, name in enumerate(higgs.CONTROLS, higgs.FIRST_CONTROL)}
    tokenizer = Tokenizer(models.WordLevel(WORDS | controls))
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(r" ?\p{L}+"), "isolated")
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    return Vocabulary(tmp_path / "tokenizer.json")


@pytest.mark.parametrize(
    ("voice", "text", "expected"),
    [
        (None, "你好", [151_667, 151_672, 108_386, 151_670]),
        (None, "Welcome aboard.", [151_667, 151_672, *WELCOME, 151_670]),
        (
            Voice(higgs.random_codes(2), "Welcome aboard."),
            "<|emotion:elation|>你好<|emotion:helplessness|>",
            [
                151_667,
                151_680,
                *WELCOME,
                151_679,
                *[NO_TEXT] * 9,
                151_672,
                151_681,
                108_386,
                151_701,
                151_670,
            ],
        ),
    ],
)
def test_prompts_have_the_known_ids(vocabulary, voice, text, expected):
    config = SimpleNamespace(context=8192, delay=Delay(8, 1024), vocabulary=151_936)
    model = SimpleNamespace(config=config, decoder=None)
    talker = HiggsTalker(backends.create("ggml", "cpu", threads=1), model, vocabulary)
    rows = np.concatenate([talker.voice_rows(voice), talker.text_rows(text, Hints())])
    assert rows[:, 0].tolist() == expected
