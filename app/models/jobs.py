"""Work on models that is done in the engine's process."""

from collections.abc import Iterator
from dataclasses import dataclass

from app.worker.job import Engine, Job


@dataclass(frozen=True)
class Checking(Job):
    """Yields one `CheckReport`."""

    name: str
    verified: bool = False  # Its files were, a moment ago.

    def run(self, engine: Engine) -> Iterator[object]:
        from app.models import inventory
        from app.models.check import check

        yield check(engine.runtime, inventory.find(self.name), verified=self.verified, as_recommended=True)
