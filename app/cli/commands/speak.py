import argparse
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from app.cli.console import Console
from app.cli.options import UsageError, open_runtime
from app.cli.voice_options import add_voice_options, voice_choice
from app.events import Event, Progress, Sound
from app.speak import SpeakJob, speak
from app.text_input import read_stream, read_text
from app.transcript import clock
from engine.errors import AudioError

SUMMARY = "read text aloud, through the speakers or into a sound file"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("text", nargs="*", metavar="TEXT", help="what to say, or - to read standard input")
    add("--file", metavar="PATH", help="a text file to read")
    add(
        "-o", "--output", type=Path, metavar="FILE", help=".wav, .flac, .mp3 or .opus (default: the speakers)"
    )
    add("--overwrite", action="store_true", help="replace the output file if it exists")
    add_voice_options(parser)


def run(arguments: argparse.Namespace, console: Console) -> int:
    from app import audio_output

    output = arguments.output
    if output and output.suffix[1:].lower() not in audio_output.FORMATS:
        raise UsageError(f"--output must end with one of: .{', .'.join(audio_output.FORMATS)}")
    text = _text(arguments, console)
    job = SpeakJob(text, voice_choice(arguments))
    with open_runtime(arguments, console) as runtime:
        sounds = _sounds(speak(runtime, job), console)
        if output:
            seconds = audio_output.save(sounds, output, arguments.overwrite)
            console.say(f"Wrote {output} ({clock(round(seconds))})")
        else:
            _play(sounds)
    return 0


def _text(arguments: argparse.Namespace, console: Console) -> str:
    if bool(arguments.text) == (arguments.file is not None):
        raise UsageError("give one of: TEXT, --file PATH, or - for standard input")
    if arguments.text == ["-"] or arguments.file == "-":
        text, remark = read_stream(sys.stdin.buffer, "Standard input")
    elif arguments.text:
        # Bytes that are not in the locale's encoding arrive as surrogates, which no tokenizer takes.
        return " ".join(arguments.text).encode(errors="ignore").decode()
    else:
        text, remark = read_text(Path(arguments.file))
    if remark:
        console.say(remark)
    return text


def _sounds(events: Iterable[Event], console: Console) -> Iterator[Sound]:
    for event in events:
        if isinstance(event, Sound):
            yield event
            console.show(Progress("Speaking", event.progress, 1.0))
        else:
            console.show(event)


def _play(sounds: Iterator[Sound]) -> None:
    from app import devices
    from app.playback import Player

    try:
        devices.find("output")  # Before a download, not after it.
    except AudioError as error:
        raise AudioError(f"{error} Or save the speech with --output FILE.") from error
    if first := next(sounds, None):
        with Player(first.sample_rate, first.samples.shape[1]) as player:
            player.play(sound.samples for sound in chain([first], sounds))
