"""Which restrictive licences the user has accepted, and the credit that each requires."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from app import catalogue, download, paths
from app.catalogue import Model
from app.files import atomic_path

VERSION = 1


def _file() -> Path:
    return paths.home() / "licences.json"


def _acceptances() -> dict[str, Any]:
    """By the licence's address, which is pinned, so that new terms are put to the user again."""
    try:
        return dict(json.loads(_file().read_bytes())["accepted"])
    except (OSError, ValueError, KeyError, TypeError):  # The user is simply asked again.
        return {}


def accepted(model: Model) -> bool:
    return model.licence.url in _acceptances()


def accept(model: Model) -> None:
    record = {"model": model.name, "when": datetime.now(UTC).isoformat(timespec="seconds")}
    document = {"version": VERSION, "accepted": _acceptances() | {model.licence.url: record}}
    with atomic_path(_file(), overwrite=True) as partial:
        partial.write_text(json.dumps(document, indent=1), encoding="utf-8")


def awaits_acceptance(model: Model) -> bool:
    """Whether using it would need a download that the user has not yet allowed."""
    return (
        model.licence.needs_acceptance
        and not accepted(model)
        and not all(map(download.installed, model.sources))
    )


def credit(model_type: str) -> str:
    """Empty if none is required. A copy in the user's own folder is under the same terms."""
    return next((model.licence.credit for model in catalogue.models() if model.model_type == model_type), "")
