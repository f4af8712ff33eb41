"""Makes each wrong password, past the first few, cost a longer wait. The counts hold on every node."""

import math

from agent_memory.access.credentials import hash_token
from agent_memory.common.times import MINUTE, SECOND, SKEW, Clock
from agent_memory.errors import TooManyRequests
from agent_memory.store.database import Database

_LONGEST_WAIT = 5 * MINUTE
_FORGOTTEN_AFTER = 15 * MINUTE


def _free_failures(name: str, address: str) -> dict[str, int]:
    """The failures allowed before a wait, by counter: for this name and address, the name, and the address."""
    # The counters' names are hashed, since people sometimes type their password as the name.
    return {hash_token(f"{name}:{address}"): 5, hash_token(f"{name}:*"): 100, hash_token(f"*:{address}"): 100}


class Throttle:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    def admit(self, name: str, address: str) -> bool:
        """Raise if the attempt must wait. Otherwise return whether this name has failed from this address."""
        free, now = _free_failures(name, address), self._clock()
        with self._database.read() as tx:
            failures = tx.accounts.failures(list(free), now - _FORGOTTEN_AFTER)
        for counter, (count, last) in failures.items():
            if count >= free[counter]:
                wait = min(SECOND << min(count - free[counter], 16), _LONGEST_WAIT)
                if -SKEW < (waited := now - last) < wait:
                    raise TooManyRequests(
                        "too_many_attempts", "Too many wrong passwords.", math.ceil((wait - waited) / SECOND)
                    )
        return next(iter(free)) in failures

    def failed(self, name: str, address: str) -> None:
        now = self._clock()
        with self._database.write() as tx:
            tx.accounts.count_failure(list(_free_failures(name, address)), now - _FORGOTTEN_AFTER, now)

    def succeeded(self, name: str, address: str) -> None:
        with self._database.write() as tx:
            tx.accounts.clear_failures(next(iter(_free_failures(name, address))))
