"""Fetching a model's files from Hugging Face, into its shared cache."""

import errno
import io
import logging
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from app.catalogue import Source
from app.events import Progress
from engine.errors import SaysoError

ANSWER_SECONDS = 30  # How long the hub may take to say what it has.


class DownloadError(SaysoError):
    """A model could not be fetched."""


def _cache() -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE)


def _snapshots(repository: str) -> Path:
    return _cache() / f"models--{repository.replace('/', '--')}" / "snapshots"


def cached(repository: str, pattern: str) -> list[Path]:
    """The downloaded files that match a glob, in any revision."""
    return list(_snapshots(repository).glob(f"*/{pattern}"))


def installed(source: Source) -> Path | None:
    """The folder that holds all of the source's files, if there is one. Uses no network."""
    snapshots = _snapshots(source.repository)
    # The cache's own note of `main` moves on with each download, leaving earlier files behind it.
    candidates = sorted(snapshots.glob("*")) if source.revision == "main" else [snapshots / source.revision]
    return next((path for path in candidates if all((path / name).is_file() for name in source.files)), None)


def download(source: Source, label: str, advance: Callable[[Progress], None]) -> Path:
    """Fetch what is missing and return its folder. `advance` may raise to stop."""
    import huggingface_hub as hub

    hub.logging.set_verbosity(logging.ERROR)  # Its remarks on tokens and retries are not for our users.
    activity = f"Downloading {label}"
    advance(Progress(activity, unit="bytes"))
    try:
        # Asking first gives one total for the progress, and fails at once where a download would retry.
        revision, sizes = source.revision, {}
        for name in source.files:
            url = hub.hf_hub_url(source.repository, name, revision=revision)
            found = hub.get_hf_file_metadata(url, timeout=ANSWER_SECONDS)
            revision = found.commit_hash or revision  # Every file must come from one revision.
            if not isinstance(hub.try_to_load_from_cache(source.repository, name, revision=revision), str):
                sizes[name] = found.size or 0
        total, done = sum(sizes.values()), 0
        _require_space(total, label)

        def advance_file(count: float) -> None:
            advance(Progress(activity, done + count, total, "bytes"))

        for name, size in sizes.items():
            hub.hf_hub_download(source.repository, name, revision=revision, tqdm_class=_meter(advance_file))
            done += size
            advance_file(0)
    except SaysoError:
        raise
    except Exception as error:  # The hub's client raises its own classes, its transport's and its storage's.
        raise DownloadError(f"Cannot download {label}: {_explain(error, source)}.") from error
    folder = installed(replace(source, revision=revision))
    if folder is None:
        raise DownloadError(f"The download of {label} is incomplete; try again.")
    return folder


def _meter(advance: Callable[[float], None]) -> Any:
    """A progress bar class that shows nothing, which is how the hub's client lets us watch."""
    from tqdm import tqdm

    class Meter(tqdm):  # type: ignore[misc]
        monitor_interval = 0

        def __init__(self, **options: Any) -> None:
            super().__init__(
                total=options.get("total"), initial=options.get("initial", 0), file=io.StringIO()
            )

        def update(self, n: float = 1) -> None:
            self.n += n
            advance(self.n)

        def update_transfer(self, n: float) -> None:
            """Without this, the client makes a second bar for bytes on the wire."""

        def set_transfer_postfix_str(self, *_: Any, **__: Any) -> None:
            pass

    return Meter


def _require_space(size: int, label: str) -> None:
    cache = _cache()
    free = shutil.disk_usage(next(path for path in (cache, *cache.parents) if path.exists())).free
    if size > free:
        raise DownloadError(
            f"Cannot download {label}: it needs {size / 1e6:,.0f} MB, and {cache} has "
            f"{free / 1e6:,.0f} MB free; make room, or set HF_HOME to a folder on another disk."
        )


def _explain(error: BaseException, source: Source) -> str:
    from huggingface_hub import constants, errors

    page = f"{constants.ENDPOINT}/{source.repository}"
    cause: BaseException | None = error
    while cause is not None:
        status = getattr(getattr(cause, "response", None), "status_code", None)
        if status == 401:
            return f"the hub wants a valid login (401); set HF_TOKEN to a token that may read {page}"
        if status == 403:
            return f"the hub refused access (403); accept any terms at {page}, and set HF_TOKEN"
        if status == 404:
            return f"the hub does not have it (404); check the name against {page}"
        if status == 429:
            return "the hub is limiting requests (429); wait a few minutes, or set HF_TOKEN"
        if status:
            return f"the hub answered with an error ({status}); try again later"
        if isinstance(cause, errors.OfflineModeIsEnabled):
            return "HF_HUB_OFFLINE forbids it; unset that, or give a model's folder with --model"
        if isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT):
            return f"the disk that holds {_cache()} is full; make room, or set HF_HOME to another disk"
        if isinstance(cause, OSError) and cause.filename:
            return f"{cause.filename} cannot be written ({cause.strerror}); set HF_HOME to another folder"
        cause = cause.__cause__
    return (
        f"the connection to {constants.ENDPOINT} failed ({str(error).partition(chr(10))[0] or 'no answer'}); "
        "check the network and try again, or give a model's folder with --model"
    )
