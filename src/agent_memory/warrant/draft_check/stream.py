"""Checks a draft while it is being written."""

from collections.abc import Callable

from agent_memory.warrant.draft_check.checker import DECLINE, CheckResult
from agent_memory.warrant.draft_check.copies import squashed
from agent_memory.warrant.draft_check.meaning import sentences

# A sentence waits until this many more letters and digits have passed, so a value split by a line break stays whole.
_LOOK_AHEAD = 40
_CONTEXT_CHARS = 2000


class StreamCheck:
    """Give it each chunk, and show only what it returns. Once blocked, it returns the decline and then nothing."""

    def __init__(self, check: Callable[[str], CheckResult]) -> None:
        self._check = check
        self._shown = self._held = ""
        self.blocked = False

    def feed(self, chunk: str) -> str:
        if self.blocked:
            return ""
        self._held += chunk
        starts = [start for start, _ in sentences(self._held)]
        # The last sentence may be unfinished.
        ripe = (start for start in starts[:0:-1] if len(squashed(self._held[start : starts[-1]])) >= _LOOK_AHEAD)
        return self._release(shown_to, starts[-1]) if (shown_to := next(ripe, 0)) else ""

    def close(self) -> str:
        """What was still held back."""
        return self._release(len(self._held), len(self._held))

    def _release(self, shown_to: int, checked_to: int) -> str:
        if self.blocked or not shown_to:
            return ""
        if self._check(self._shown + self._held[:checked_to]).blocked:
            self.blocked = True
            return DECLINE
        text, self._held = self._held[:shown_to], self._held[shown_to:]
        self._shown = (self._shown + text)[-_CONTEXT_CHARS:]
        return text
