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

        runtime = engine.runtime
        runtime.automatic = True  # A model may have been recommended only with smaller weights.
        try:
            report = check(runtime, inventory.find(self.name), verified=self.verified)
        finally:
            runtime.automatic = False
        yield report
