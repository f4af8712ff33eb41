"""Limits the work of one check. The count ignores caches and clocks, so the same check always ends alike."""

from collections.abc import Callable

from agent_memory.errors import Unavailable
from agent_memory.models.onnx import Tokens

# Work is counted in tokens that the model reads. English at every limit of a check takes about half of this.
_MOST_TOKENS = 60_000
_TOKENS_PER_TEXT = 12
_SEARCHED_CHARS_PER_TOKEN = 30_000


class Effort:
    """Does a check's costly steps. Past the limit each raises `Unavailable`, which blocks the draft."""

    def __init__(self, encode: Callable[[str], Tokens]) -> None:
        self._encode = encode
        self._read: dict[str, Tokens] = {}
        self._spent = 0.0

    def encode(self, text: str) -> Tokens:
        if text not in self._read:
            self._spend(_TOKENS_PER_TEXT)
            self._read[text] = self._encode(text)
            self._spent += len(self._read[text].ids)
        return self._read[text]

    def finds(self, needle: str, text: str) -> bool:
        self._spend(len(text) / _SEARCHED_CHARS_PER_TOKEN)
        return needle in text

    def _spend(self, tokens: float) -> None:
        self._spent += tokens
        if self._spent > _MOST_TOKENS:
            raise Unavailable("There is too much to compare in one check. Check the draft in shorter pieces.")
