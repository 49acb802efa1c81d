"""Import this before a transformers model that needs torchaudio's Kaldi features or its resampler.

Both are pure Python, but the package will not import if its native libraries fail to load, and on Linux
those need a CUDA build of torch. It does import when it finds none, so they are hidden from its search.
"""

from pathlib import Path
from unittest import mock

_glob = Path.glob


def _without_native_libraries(folder, *arguments, **options):
    return iter(()) if folder.match("torchaudio/lib") else _glob(folder, *arguments, **options)


with mock.patch.object(Path, "glob", _without_native_libraries):
    import torchaudio

__all__ = ["torchaudio"]
