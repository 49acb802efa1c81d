"""Recordings that trip other speech apps, through the real command and real whisper-tiny."""

import json
import re
import subprocess
import sys
from itertools import pairwise

import jiwer
import numpy as np
import pytest
import soundfile

from app.cli import main
from tests.support.data import joined, read_audio, shared, silence, utterances
from tests.support.media import RATE, cut, hum, write_media

pytestmark = pytest.mark.weights

OPTIONS = ["--model", "whisper-tiny", "--threads", "1"]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture
def transcribe(home, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SAYSO_HOME", str(home))  # So that the weights are converted only once.

    def transcribe(audio, *options, format="json"):
        if isinstance(audio, list):
            soundfile.write(tmp_path / "a.wav", np.concatenate(audio), RATE)
            audio = tmp_path / "a.wav"
        status = main(["transcribe", str(audio), "--format", format, *OPTIONS, *options])
        out, transcribe.messages = capsys.readouterr()
        assert status == 0, transcribe.messages
        return json.loads(out) if format == "json" else parse_srt(out)

    return transcribe


def trimmed(samples):
    """From the first loud moment to the last."""
    loud = np.flatnonzero(np.abs(samples) > 0.08 * np.abs(samples).max())
    return samples[loud[0] : loud[-1]]


@pytest.fixture(scope="module")
def sentence():
    (utterance,) = utterances("en/test-clean")
    return trimmed(utterance.audio), utterance.text


def parse_srt(text):
    def seconds(stamp):
        hours, minutes, rest = stamp.replace(",", ".").split(":")
        return int(hours) * 3600 + int(minutes) * 60 + float(rest)

    blocks = [block.splitlines() for block in text.split("\n\n") if block]
    return [(*map(seconds, block[1].split(" --> ")), block[2:]) for block in blocks]


def word_error(reference, heard):
    return jiwer.wer(*(re.sub(r"[^\w\s']", " ", text.lower()) for text in (reference, heard)))


def music(name):
    return read_audio(shared(f"speech/nonspeech/{name}"))


@pytest.mark.parametrize("lead_in", ["zeros", "faint noise", "music"])
def test_three_minutes_without_speech_then_a_sentence(transcribe, sentence, lead_in):
    before = silence(180)
    if lead_in == "faint noise":
        before += np.random.default_rng(0).normal(0, 0.003, len(before))
    elif lead_in == "music":
        before += np.resize(
            np.concatenate([music("music-jazz.ogg"), music("music-strings.ogg")]), len(before)
        )
    result = transcribe([before, sentence[0], silence(1)])
    assert word_error(sentence[1], result["text"]) < 0.1
    assert result["segments"][0]["start"] == pytest.approx(180, abs=0.3)
    assert result["segments"][-1]["end"] == pytest.approx(180 + len(sentence[0]) / RATE, abs=0.5)


@pytest.mark.parametrize("name", [None, "music-jazz.ogg", "music-strings.ogg", "kitchen-noise.flac"])
def test_no_speech_is_an_empty_transcript_and_a_remark(transcribe, name):
    result = transcribe(shared(f"speech/nonspeech/{name}") if name else [silence(20)])
    assert (result["text"], result["segments"], result["language"]) == ("", [], None)
    assert "No speech was found" in transcribe.messages


def test_words_at_5_30_and_90_seconds_come_once_each(transcribe):
    audio = silence(95)
    places = {
        5: ("61-70968-0000", "wizard"),
        30: ("2033-164914-0005", "happened"),
        90: ("367-130732-0008", "constantly"),
    }
    for second, (name, _) in places.items():
        (said,) = [trimmed(part.audio) for part in utterances("en/test-") if part.path.stem == name]
        audio[second * RATE :][: len(said)] = said
    result = transcribe([audio])
    words = [word for segment in result["segments"] for word in segment["words"]]
    for second, (_, known) in places.items():
        (word,) = [word for word in words if known in word["word"].lower()]
        assert second - 0.3 < word["start"] < second + 5
    assert result["duration"] == 95


def test_a_sentence_truly_said_three_times_stays(transcribe, sentence):
    assert transcribe([sentence[0], silence(0.5)] * 3)["text"].lower().count("wizard") == 3


def test_cues_start_with_the_speech_and_gaps_stay_empty(transcribe, sentence):
    length = len(sentence[0]) / RATE
    cues = transcribe([silence(15), sentence[0], silence(10), sentence[0], silence(3)], format="srt")
    groups = [
        [cue for cue in cues if at - 0.3 <= cue[0] and cue[1] <= at + length + 0.5]
        for at in (15, 25 + length)
    ]
    assert [group[0][0] for group in groups] == pytest.approx([15, 25 + length], abs=0.3)
    assert sum(map(len, groups)) == len(cues)


def test_two_minutes_without_a_pause_make_readable_cues(transcribe):
    parts = utterances("en/test-other/2033") + utterances("en/test-other/3331")[:9]
    audio = [trimmed(part.audio) for part in parts]
    assert sum(map(len, audio)) > 120 * RATE
    cues = transcribe(audio, format="srt")
    for start, end, lines in cues:
        assert 0 < round(end - start, 3) <= 7 and len(lines) <= 2 and max(map(len, lines)) <= 42
    assert all(before[1] <= after[0] for before, after in pairwise(cues))
    assert np.mean([not lines[-1][-1].isalnum() for *_, lines in cues]) > 0.6
    heard = " ".join(line for *_, lines in cues for line in lines)
    assert word_error(joined(parts)[1], heard) < 0.3


def test_speech_on_a_second_track_can_be_chosen(transcribe, sentence, tmp_path):
    path = write_media(tmp_path / "film.mp3", "matroska", "libopus", [hum(5), sentence[0]], video_seconds=5)
    assert transcribe(path)["text"] == ""
    assert "2 audio tracks" in transcribe.messages and "--track" in transcribe.messages
    assert word_error(sentence[1], transcribe(path, "--track", "2")["text"]) < 0.1


def test_a_cut_off_file_gives_its_first_part_and_a_warning(transcribe, sentence, tmp_path):
    audio = np.concatenate([sentence[0], silence(4), sentence[0]])
    result = transcribe(cut(write_media(tmp_path / "a.mp3", "mp3", "libmp3lame", [audio])))
    assert word_error(sentence[1], result["text"]) < 0.1
    assert "cut off" in result["warnings"][0] and "warning:" in transcribe.messages


def test_a_closed_pipe_ends_the_command_quietly(home, monkeypatch):
    monkeypatch.setenv("SAYSO_HOME", str(home))
    command = [sys.executable, "-m", "app.cli", "transcribe", utterances("en/test-clean")[0].path, *OPTIONS]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as child:
        child.stdout.close()
        assert not re.search("(?i)error|traceback", child.stderr.read())
    assert child.returncode == 1
