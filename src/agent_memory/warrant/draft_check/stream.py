"""Checks a draft while it is being written."""

from collections.abc import Callable

from agent_memory.warrant.draft_check.checker import DECLINE, CheckResult
from agent_memory.warrant.draft_check.copies import squashed
from agent_memory.warrant.draft_check.meaning import sentences

# A sentence waits until this many more letters and digits have passed, so a value split by a line break stays whole.
_LOOK_AHEAD = 40
_CONTEXT_CHARS = 2000


class StreamCheck:
    """Checks a streamed draft. Show only what `feed` and `close` return: after a block, `DECLINE` and no more."""

    def __init__(self, check: Callable[[str], CheckResult]) -> None:
        self._check = check
        self._shown = self._buffer = ""
        self.blocked = False

    def feed(self, chunk: str) -> str:
        if self.blocked:
            return ""
        self._buffer += chunk
        starts = [start for start, _ in sentences(self._buffer)]
        # The last sentence may be unfinished.
        ready = (start for start in starts[:0:-1] if len(squashed(self._buffer[start : starts[-1]])) >= _LOOK_AHEAD)
        return self._release(shown_to, starts[-1]) if (shown_to := next(ready, 0)) else ""

    def close(self) -> str:
        """Checks and returns the text that was still held back."""
        return self._release(len(self._buffer), len(self._buffer))

    def _release(self, shown_to: int, checked_to: int) -> str:
        if self.blocked or not shown_to:
            return ""
        if self._check(self._shown + self._buffer[:checked_to]).blocked:
            self.blocked = True
            return DECLINE
        text, self._buffer = self._buffer[:shown_to], self._buffer[shown_to:]
        self._shown = (self._shown + text)[-_CONTEXT_CHARS:]
        return text
