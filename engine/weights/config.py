"""Reading a model's sizes from its JSON, so that a missing or senseless one fails by name."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeVar

from engine.errors import CheckpointError
from engine.weights.checkpoint import AGAIN, ModelFile, read_json

T = TypeVar("T")


@dataclass(frozen=True)
class Settings:
    """One JSON object. Keys may be dotted paths; unknown keys are ignored."""

    path: ModelFile
    values: dict[str, Any]
    prefix: str = ""

    @staticmethod
    def read(path: ModelFile) -> Settings:
        return Settings(path, read_json(path))

    def find(self, key: str) -> Any:
        value: Any = self.values
        for part in key.split("."):
            value = value.get(part) if isinstance(value, dict) else None
        return value

    def get(self, key: str, kind: type[T], default: T | None = None) -> T:
        value = self.find(key)
        if value is None:
            value = default
        if kind is float and isinstance(value, int):
            value = float(value)
        if not isinstance(value, kind):
            raise self.invalid(key)
        return value

    def size(self, key: str, default: int | None = None) -> int:
        value = self.get(key, int, default)
        if value <= 0:
            raise self.invalid(key)
        return value

    def section(self, key: str) -> Settings:
        return Settings(self.path, self.get(key, dict), f"{self.prefix}{key}.")

    def invalid(self, key: str) -> CheckpointError:
        return CheckpointError(f"{self.path} has no usable '{self.prefix}{key}'; {AGAIN}.")
