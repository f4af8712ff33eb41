"""Makes each wrong password, past the first few, cost a longer wait."""

import math

from agent_memory.errors import TooManyRequests
from agent_memory.times import MINUTE, SECOND, Clock

_LONGEST_WAIT = 5 * MINUTE
_FORGOTTEN_AFTER = 15 * MINUTE
_MAX_COUNTERS = 30_000

_Counter = tuple[str | None, str | None]


def _allowances(name: str, address: str) -> dict[_Counter, int]:
    """Free failures: few for one name from one address, more for many addresses on one name, or the reverse."""
    return {(name, address): 5, (name, None): 100, (None, address): 100}


class Throttle:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._failures: dict[_Counter, tuple[int, int]] = {}

    def admit(self, name: str, address: str) -> None:
        for counter, free in _allowances(name, address).items():
            count, last = self._failures.get(counter, (0, 0))
            if count >= free:
                wait = min(SECOND << min(count - free, 16), _LONGEST_WAIT)
                if 0 <= (waited := self._clock() - last) < wait:
                    seconds = math.ceil((wait - waited) / SECOND)
                    raise TooManyRequests("too_many_attempts", "Too many wrong passwords.", seconds)

    def failed(self, name: str, address: str) -> None:
        now = self._clock()
        for counter in _allowances(name, address):
            count, last = self._failures.pop(counter, (0, 0))
            self._failures[counter] = (count + 1 if now - last < _FORGOTTEN_AFTER else 1, now)
        while len(self._failures) > _MAX_COUNTERS:
            del self._failures[next(iter(self._failures))]

    def succeeded(self, name: str, address: str) -> None:
        self._failures.pop((name, address), None)
