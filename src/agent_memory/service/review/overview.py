"""Whether the store helps: what agents were lately given and not given, and which notes they use.

It reads only the latest entries of the audit log, so that it takes no longer as the log and the store grow.
"""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import UTC

from agent_memory.access.principals import Kind
from agent_memory.contract.audit import Outcome
from agent_memory.contract.memory import MemoryView
from agent_memory.contract.recall import Query
from agent_memory.contract.validation import parse
from agent_memory.service.audit import concerning
from agent_memory.service.authz.key_cache import KeyFilter
from agent_memory.service.authz.redaction import redact
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.core import Core
from agent_memory.service.identity.accounts import Accounts
from agent_memory.service.recall.selection import selection_for
from agent_memory.service.review.activity import LATELY_DAYS, Happening, happenings
from agent_memory.service.review.periods import start_of_days
from agent_memory.store.database import Transaction
from agent_memory.store.tables.usage import UsageRows

MOST_ENTRIES, MOST_COUNTED = 5000, 1000
_LISTED = 5
_NOTES = parse(Query, {"kind": "note"})
_MESSAGES = parse(Query, {"kind": "message"})
_SENSITIVE_NOTES = parse(Query, {"kind": "note", "withheld": True})


@dataclass(frozen=True, slots=True)
class Usage:
    """The reads of one user's agents, or for a super user of everyone's. The lists have only readable memories."""

    user: str | None
    since: int
    is_cut_short: bool
    """Whether the period is under `LATELY_DAYS` long, because the log has over `MOST_ENTRIES` in those."""
    totals: Counter[Outcome]
    given: list[Happening]
    kept: list[Happening]
    most_used: list[tuple[str, int]]
    named: dict[str, MemoryView]
    """By id, the memories of `given`, `kept` and `most_used`."""
    unused: list[MemoryView]
    """Some of the viewer's own notes that their agents may have, and were not given since `unused_since`."""
    unused_since: int
    """0 if the whole log was read."""


@dataclass(frozen=True, slots=True)
class Overview:
    is_empty: bool
    has_an_agent_called: bool
    sensitive: int
    """How many notes are sensitive, wholly or in part. The count stops at `MOST_COUNTED`."""
    usage: Usage | None
    """None for a narrowed credential, which may not read the log."""


class Overviews:
    def __init__(self, core: Core, accounts: Accounts) -> None:
        self._core, self._accounts = core, accounts

    def of(self, viewer: Viewer) -> Overview:
        viewer.require_person()
        core, has_called = self._core, self.has_an_agent_called(viewer)
        core.audit.flush()
        with core.database.read() as tx:
            rows = UsageRows(tx.connection)
            return Overview(
                not any(rows.count(selection_for(core, viewer, tx, each), 1) for each in (_NOTES, _MESSAGES)),
                has_called,
                rows.count(selection_for(core, viewer, tx, _SENSITIVE_NOTES), MOST_COUNTED),
                None if viewer.is_narrowed else self._usage(viewer, tx),
            )

    def has_an_agent_called(self, viewer: Viewer) -> bool:
        """A call that finds nothing is not in the log, but uses a token. A local agent has none, but is in the log."""
        viewer.require_person()
        if viewer.is_narrowed:
            return False
        user = concerning(viewer)
        if any(each.last_used_at and each.kind is not Kind.PERSON for each in self._accounts.unexpired_tokens(user)):
            return True
        self._core.audit.flush()
        with self._core.database.read() as tx:
            rows = UsageRows(tx.connection)
            return rows.has_reads(user, rows.start_of_latest(user, MOST_ENTRIES))

    def _usage(self, viewer: Viewer, tx: Transaction) -> Usage:
        core, rows, user = self._core, UsageRows(tx.connection), concerning(viewer)
        start, lately = rows.start_of_latest(user, MOST_ENTRIES), start_of_days(LATELY_DAYS, core.clock(), UTC)
        since, readable = max(start, lately), core.key_cache.admitted(tx, KeyFilter(viewer))
        given = happenings(viewer, tx, rows.latest(user, since, ("given", "consented"), readable, _LISTED))
        kept = happenings(viewer, tx, rows.latest(user, since, ("steered", "withheld"), readable, _LISTED))
        most_used, totals = rows.most_used(user, since, readable, _LISTED), Counter(rows.totals(user, since))
        ids = [*(each.entry.memory_id or "" for each in given + kept), *dict(most_used)]
        named = {each.id: each for each in redact(viewer, tx, list(tx.memories.many(ids).values()))}

        givable = selection_for(core, viewer.as_agent(), tx, _NOTES)
        keys = core.key_cache.keys(tx, givable.keys)
        own = replace(givable, keys=tuple(each for each in givable.keys if keys[each].owner == viewer.id))
        unused = redact(viewer, tx, tx.memories.numbered(rows.unused(own, user, start, _LISTED)))
        return Usage(user, since, start > lately, totals, given, kept, most_used, named, unused, start)
