import json
import shutil
import subprocess
import sys
import time
from contextlib import closing, suppress
from dataclasses import replace

import psutil
import pytest
from piper.phoneme_ids import phonemes_to_ids
from piper.phonemize_espeak import EspeakPhonemizer

from engine.errors import BackendUnavailable
from engine.families.piper import phonemes
from engine.families.piper.phonemes import Phonemiser
from engine.families.piper.voice import Voice
from tests.support.piper import MEDIUM, published_voice

HELLO = ["həlˈəʊ, wˈɜːld."]
TEXTS = {
    "en": [
        "Hello, world.",
        "Is it the only one? Yes: take it; go!",
        "A naïve café, 42 times",
        '"Go," I said.',
    ],
    "de": ["Größere Bäume wachsen langsam, sagt das Team."],
    "fr": ["Un bon vin blanc pour le week-end."],
    "ru": ["Привет, Linux!"],
}


def espeak_children(parent=None):
    return [
        child for child in psutil.Process(parent).children() if "espeak_child" in " ".join(child.cmdline())
    ]


@pytest.mark.weights
@pytest.mark.parametrize("language", TEXTS)
def test_ids_equal_those_of_piper_tts(language):
    voice = Voice.open(published_voice(MEDIUM))
    with closing(Phonemiser(language)) as phonemiser:
        for text in TEXTS[language]:
            theirs = EspeakPhonemizer().phonemize(language, text)
            expected = [phonemes_to_ids(sentence, voice.phoneme_ids) for sentence in theirs]
            assert [voice.ids(sentence) for sentence in phonemiser(text)] == expected != []


def test_vowel_clusters_merge_as_in_piper_tts(tiny_voice, tmp_path):
    clusters, text = [["a", "ɪ"], ["ə", "ʊ"]], "I know my boat."
    settings = json.loads(tiny_voice.with_suffix(".onnx.json").read_text())
    (tmp_path / "new.onnx.json").write_text(json.dumps(settings | {"vowel_clusters": clusters}))
    voice = Voice.open(tmp_path / "new.onnx")
    (theirs,) = EspeakPhonemizer().phonemize("en", text, set(map(tuple, clusters)))
    with closing(Phonemiser("en")) as phonemiser:
        (ours,) = phonemiser(text)
    assert (
        voice.ids(ours) == phonemes_to_ids(theirs, voice.phoneme_ids) != replace(voice, clusters=()).ids(ours)
    )


def test_a_dead_child_is_replaced_and_a_closed_one_is_gone():
    others = set(espeak_children())
    with closing(Phonemiser("en")) as phonemiser:
        assert phonemiser("Hello, world.") == HELLO
        (child,) = set(espeak_children()) - others
        child.kill()
        assert phonemiser("Hello, world.") == HELLO
    assert set(espeak_children()) <= others


def test_a_voice_that_espeak_lacks_is_a_clear_error():
    with (
        closing(Phonemiser("zz-nowhere")) as phonemiser,
        pytest.raises(BackendUnavailable, match="zz-nowhere"),
    ):
        phonemiser("Hello")


def test_espeak_works_from_a_long_path_with_accents(tmp_path, monkeypatch):
    bridge, data = phonemes._espeak_files()
    folder = tmp_path.joinpath(*["Zoë " + "x" * 100] * 4, data.name)
    shutil.copytree(
        data, folder, ignore=lambda _, names: [n for n in names if "_dict" in n and n != "en_dict"]
    )
    monkeypatch.setattr(phonemes, "_espeak_files", lambda: (bridge, folder))
    with closing(Phonemiser("en")) as phonemiser:
        assert phonemiser("Hello, world.") == HELLO


def test_the_child_ends_with_a_killed_parent_that_never_imported_onnxruntime():
    program = (
        "import sys; from engine.families.piper import Phonemiser; speak = Phonemiser('en'); speak('Hi');"
        "print('onnxruntime' in sys.modules, flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as parent:
        assert parent.stdout.readline().strip() == b"False"
        (child,) = espeak_children(parent.pid)
        parent.kill()
    deadline = time.monotonic() + 20
    with suppress(psutil.NoSuchProcess):
        while child.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.02)
