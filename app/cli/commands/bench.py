import argparse
import json
from dataclasses import asdict
from pathlib import Path

from app.bench.lengths import LENGTHS
from app.cli.console import Console
from app.cli.options import MOST_THREADS, UsageError, within
from engine.compute.precision import WeightType

SUMMARY = "measure how fast models run on this computer, so that Sayso can recommend them"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    from backends import BACKENDS, DEVICES

    add = parser.add_argument
    add("--model", action="append", metavar="NAME|FOLDER", help="may be repeated (default: all installed)")
    add("--random", action="store_true", help="time the large models on random weights, with no download")
    add("--scratch", type=Path, metavar="FOLDER", help="keep the random weights here, for another run")
    add("--length", choices=list(LENGTHS), default="usual", help="how much to do (default: usual)")
    add("--json", action="store_true", help="print the figures as one JSON object")
    add = parser.add_argument_group("where the models run").add_argument
    add("--backend", choices=["auto", *BACKENDS], help="default: where they usually run")
    add("--device", choices=["auto", *DEVICES], help="default: where they usually run")
    add("--weights", type=str.lower, choices=list(map(str, WeightType)), metavar="TYPE", help="%(choices)s")
    add("--threads", type=within(int, 1, MOST_THREADS), metavar="N", help="threads on the CPU")


def run(arguments: argparse.Namespace, console: Console) -> int:
    if arguments.scratch and not arguments.random:
        raise UsageError("--scratch holds random weights; add --random, or leave it out")
    from app.bench import measure, scratch
    from app.bench.describe import describe_hardware, describe_model
    from app.bench.recommend import recommend
    from app.catalogue import Kind
    from app.files import OutputError, check_writable
    from app.settings import engine_settings

    items = measure.chosen(arguments.model or (), arguments.random)
    kept = arguments.scratch and arguments.scratch.expanduser().absolute()
    if kept:
        check_writable(kept / "random weights", overwrite=False)
    place = {name: getattr(arguments, name) for name in ("backend", "device", "threads")}
    settings = engine_settings(
        console.say, weights=arguments.weights and WeightType(arguments.weights), **place
    )
    # A long run that is cut short has then still shown its figures.
    show = (lambda text: console.say(text.rstrip())) if arguments.json else console.result
    results = []
    with scratch.working_folder() as folder:
        bench = measure.Bench(settings, LENGTHS[arguments.length], console.show, folder, kept)
        hardware = bench.hardware()
        show(describe_hardware(hardware))
        for item in items:
            results.append(bench.model(item, arguments.random, hardware))
            show(describe_model(results[-1]))
    if not items:
        console.say("No model is installed. Get one with “sayso models get”, or add --random.")

    stored = all(value is None or value == getattr(engine_settings(), name) for name, value in place.items())
    try:
        if stored:
            measure.remember(hardware, results)
        else:
            console.say("Recommendations ignore this run, since it chose where the models ran.")
    except OutputError as error:
        stored = False
        console.say(f"warning: {error}")
    recommended = {kind: recommend(kind) for kind in Kind}
    if arguments.json:
        found = {"hardware": asdict(hardware), "models": [*map(asdict, results)], "stored": stored}
        found["recommended"] = {kind: asdict(choice) for kind, choice in recommended.items()}
        console.result(json.dumps(found) + "\n")
    else:
        for kind, choice in recommended.items():
            weights = f" with --weights {choice.weights}" if choice.weights else ""
            console.result(f"\nRecommended {kind}: {choice.model}{weights}\n  {choice.reason}\n")
    return int(any(result.error for result in results))
