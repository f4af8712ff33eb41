"""The audit log over a stretch of time: its newest entries, and how many there are of each verdict."""

from collections import Counter
from dataclasses import dataclass

from agent_memory.common.times import DAY, HOUR, MINUTE
from agent_memory.contract.audit import LogEntry, LogQuery
from agent_memory.errors import InvalidInput
from agent_memory.service.audit import concerning
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.handlers import UseCase

_LISTED = 50
_DEFAULT_DAYS = 14
_MOST_STRETCHES = 48
_STEPS = (MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 6 * HOUR, *(DAY * 2**each for each in range(18)))


@dataclass(frozen=True, slots=True)
class Activity:
    entries: list[LogEntry]
    has_more: bool
    since: int
    step: int
    counts: dict[int, Counter[str | None]]
    """The count of entries by verdict, for each interval of `step` milliseconds. The keys are start times, in order."""


class Activities(UseCase):
    def read(self, viewer: Viewer, query: LogQuery) -> Activity:
        core, user = self._core, concerning(viewer)
        core.audit.flush()
        last = core.clock() if query.until is None else query.until - 1
        since = max(0, (last // DAY + 1 - _DEFAULT_DAYS) * DAY if query.since is None else query.since)
        if since > last:
            raise InvalidInput("invalid_since", "The period must begin before it ends.")
        query = query.model_copy(update={"since": since, "until": last + 1, "limit": _LISTED + 1})
        step = next(each for each in _STEPS if last // each - since // each < _MOST_STRETCHES)
        counts: dict[int, Counter[str | None]] = {at: Counter() for at in range(since - since % step, last + 1, step)}
        with core.database.read() as tx:
            entries = tx.decisions.newest(query, user)
            for stretch, verdict, count in tx.decisions.tally(query, user, step):
                counts[stretch * step][verdict] = count
        return Activity(entries[:_LISTED], len(entries) > _LISTED, since, step, counts)
