"""When each token was last used. A request only notes the time in memory, and the worker writes it."""

from contextlib import suppress
from dataclasses import replace

from agent_memory.access.principals import Token
from agent_memory.common.times import MINUTE, Clock
from agent_memory.errors import Unavailable
from agent_memory.store.database import Database

_GRAIN = 5 * MINUTE


class TokenUses:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database, self._clock = database, clock
        self._waiting: dict[str, int] = {}

    @property
    def are_waiting(self) -> bool:
        return bool(self._waiting)

    def note(self, token: Token) -> None:
        """Note a use, unless a recent one is known."""
        last, now = self.up_to_date(token).last_used_at, self._clock()
        if last is None or now - last >= _GRAIN:
            self._waiting[token.id] = now

    def up_to_date(self, token: Token) -> Token:
        """The token, with a use that this process has not yet written."""
        noted = self._waiting.get(token.id, 0)
        return replace(token, last_used_at=noted) if noted > (token.last_used_at or 0) else token

    def flush(self) -> None:
        """Write the noted uses. If the database cannot be written they stay noted, and nothing else fails for it."""
        if not (batch := self._waiting.copy()):
            return
        with suppress(Unavailable):
            with self._database.write() as tx:
                tx.accounts.record_uses(batch)
            for token_id, at in batch.items():
                if self._waiting.get(token_id) == at:
                    self._waiting.pop(token_id, None)
