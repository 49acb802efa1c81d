"""Options that every command that runs a model shares."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, TypeVar

from app import catalogue
from app.cli.console import Console
from engine.compute.precision import DType, WeightType

if TYPE_CHECKING:
    from app.runtime import Runtime

Number = TypeVar("Number", int, float)

MOST_THREADS = 512  # ggml's own limit.


class UsageError(Exception):
    """The arguments do not make sense together. The exit status is 2."""


def within(kind: type[Number], low: Number, high: Number) -> Callable[[str], Number]:
    def parse(text: str) -> Number:
        try:
            if low <= (value := kind(text)) <= high:
                return value
        except ValueError:
            pass
        noun = "whole number" if kind is int else "number"
        raise argparse.ArgumentTypeError(f"'{text}' is not a {noun} from {low} to {high}")

    return parse


def add_engine_options(parser: argparse.ArgumentParser, kind: catalogue.Kind) -> None:
    from backends import BACKENDS, DEVICES

    names = ", ".join(model.name for model in catalogue.models(kind))
    floats = [str(dtype) for dtype in DType if dtype.is_float]
    add = parser.add_argument_group("where a model runs").add_argument
    add("--model", metavar="NAME|FOLDER", help=f"{names} (default: {catalogue.default(kind).name})")
    add("--backend", choices=["auto", *BACKENDS], default="auto", help="default: the best that works")
    add("--device", choices=["auto", *DEVICES], default="auto", help="default: the best that works")
    add(
        "--weights",
        type=str.lower,
        choices=list(map(str, WeightType)),
        metavar="TYPE",
        help="how weights are stored: %(choices)s (default: the model's own choice)",
    )
    add("--activations", choices=floats, help="precision of intermediate values")
    add("--cache", choices=floats, help="precision of attention caches")
    add("--max-tokens", type=within(int, 1, 1_000_000), metavar="N", help="for each piece of audio or text")
    add("--threads", type=within(int, 1, MOST_THREADS), metavar="N", help="threads on the CPU")
    add("--profile", action="store_true", help="afterwards, show the time that each stage took")


@contextmanager
def open_runtime(arguments: argparse.Namespace, console: Console) -> Iterator[Runtime]:
    from app.runtime import EngineSettings, Runtime

    settings = EngineSettings(
        backend=arguments.backend,
        device=arguments.device,
        weights=arguments.weights and WeightType(arguments.weights),
        threads=arguments.threads,
        activations=arguments.activations and DType(arguments.activations),
        cache=arguments.cache and DType(arguments.cache),
        profile=arguments.profile,
    )
    with closing(Runtime(settings, console.show)) as runtime:
        yield runtime
        if settings.profile and runtime.profile.calls:
            console.say(f"{runtime.backend.description}\n{runtime.profile.report()}")
