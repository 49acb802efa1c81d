"""The Tekken vocabulary. The prompt holds no text, so tokens are only ever read, never made."""

from base64 import b64decode

from engine.weights.checkpoint import ModelFile
from engine.weights.config import Settings

BEGIN = 1
END = 2
PAD = 32  # Nothing to write yet.
WORD = 33  # Words follow that have now been heard.


def read_vocabulary(path: ModelFile, size: int) -> list[bytes]:
    """The bytes of each of `size` ids; control tokens have none. The file lists more than the model uses."""
    settings = Settings.read(path)
    controls = settings.size("config.default_num_special_tokens")
    if not WORD < controls < size:
        raise settings.invalid("config.default_num_special_tokens")
    try:
        texts = [b64decode(entry["token_bytes"]) for entry in settings.get("vocab", list)[: size - controls]]
    except (KeyError, TypeError, ValueError) as error:
        raise settings.invalid("vocab") from error
    if controls + len(texts) < size:
        raise settings.invalid("vocab")
    return [b""] * controls + texts
