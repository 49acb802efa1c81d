"""Byte-level BPE vocabularies, from a checkpoint's `tokenizer.json`."""

from tokenizers import Tokenizer

from engine.errors import CheckpointError
from engine.weights.checkpoint import AGAIN, ModelFile


def _byte_values() -> dict[str, int]:
    # Visible Latin-1 characters stand for themselves; the other bytes take the code points from 256 on.
    visible = [value for value in range(256) if chr(value).isprintable() and value != ord(" ")]
    hidden = [value for value in range(256) if value not in visible]
    return {chr(value): value for value in visible} | {
        chr(256 + at): value for at, value in enumerate(hidden)
    }


_BYTE_VALUES = _byte_values()


class Vocabulary:
    def __init__(self, path: ModelFile) -> None:
        self._path = path
        try:
            self._tokenizer = Tokenizer.from_buffer(path.read_bytes())
        except Exception as error:  # The library raises nothing more exact.
            raise CheckpointError(f"Cannot read the tokenizer {path} ({error}); {AGAIN}.") from error
        self.size: int = self._tokenizer.get_vocab_size()
        self._controls = set(self._tokenizer.get_added_tokens_decoder())
        self._plain: Tokenizer | None = None

    def find(self, token: str) -> int | None:
        return self._tokenizer.token_to_id(token)

    def control(self, token: str) -> int:
        """The id of a token that the model must have."""
        found = self.find(token)
        if found is None:
            raise CheckpointError(f"{self._path} has no token '{token}'; {AGAIN}.")
        return found

    def encode(self, text: str) -> list[int]:
        """Text stays text: a control token's name in it is spelt out like any other word."""
        if self._plain is None:
            self._plain = Tokenizer(self._tokenizer.model)
            self._plain.normalizer = self._tokenizer.normalizer
            self._plain.pre_tokenizer = self._tokenizer.pre_tokenizer
        return self._plain.encode(text.encode(errors="replace").decode()).ids

    def bytes_of(self, token: int) -> bytes:
        """Nothing for a control token."""
        spelling = "" if token in self._controls else self._tokenizer.id_to_token(token) or ""
        return bytes(_BYTE_VALUES[character] for character in spelling if character in _BYTE_VALUES)
