"""The audit log over a period: its newest entries with their callers' names, and the agents' reads by outcome."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo
from typing import NamedTuple

from agent_memory.access.labels import is_subject
from agent_memory.contract.audit import LogEntry, LogQuery, Outcome
from agent_memory.errors import InvalidInput
from agent_memory.service.audit import concerning
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.handlers import UseCase
from agent_memory.service.review.periods import Period, start_of_days
from agent_memory.store.database import Transaction
from agent_memory.store.tables.usage import TokenName, UsageRows

LATELY_DAYS = 14
_LISTED = 50


class ActivityQuery(LogQuery):
    outcome: Outcome | None = None


class Happening(NamedTuple):
    entry: LogEntry
    outcome: Outcome
    token: TokenName | None
    """The token that the caller used, if the viewer may know its name."""

    @property
    def is_an_end_users(self) -> bool:
        return is_subject(self.entry.user or "")


class Interval(NamedTuple):
    since: int
    until: int
    reads: Counter[Outcome]


@dataclass(frozen=True, slots=True)
class Activity:
    happenings: list[Happening]
    has_more: bool
    period: Period
    intervals: list[Interval]


class Activities(UseCase):
    def read(self, viewer: Viewer, query: ActivityQuery, zone: tzinfo) -> Activity:
        """The days and hours of the intervals are those of `zone`."""
        core, user = self._core, concerning(viewer)
        core.audit.flush()
        until = core.clock() + 1 if query.until is None else query.until
        since = max(0, start_of_days(LATELY_DAYS, until, zone) if query.since is None else query.since)
        if since >= until:
            raise InvalidInput("invalid_since", "The period must begin before it ends.")
        period = Period(since, until, zone)
        query = query.model_copy(update={"since": since, "until": until, "limit": _LISTED + 1})
        intervals = [Interval(*each, Counter()) for each in period.intervals()]
        with core.database.read() as tx:
            entries = tx.decisions.newest_with_outcomes(query, user, query.outcome)
            for at, outcome, count in tx.decisions.tally_reads(query, user, query.outcome, period.grain):
                place = bisect_right(intervals, max(at, since), key=lambda each: each.since) - 1
                intervals[place].reads[outcome] += count
            return Activity(happenings(viewer, tx, entries[:_LISTED]), len(entries) > _LISTED, period, intervals)


def happenings(viewer: Viewer, tx: Transaction, entries: Sequence[tuple[LogEntry, Outcome]]) -> list[Happening]:
    """Entries with their tokens. A token's name is for its user and super users, and an application's for all."""
    ids = [(entry.credential or "").removeprefix("token:") for entry, _ in entries]
    known = {
        token_id: token
        for token_id, token in UsageRows(tx.connection).token_names(set(ids)).items()
        if token.user == viewer.id or viewer.principal.super_user or token.for_subjects
    }
    return [Happening(*each, known.get(token_id)) for each, token_id in zip(entries, ids, strict=True)]
