"""A person's inbox: the escalations and memories that wait for their decision."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from itertools import islice

from agent_memory.access.labels import is_subject
from agent_memory.access.principals import Subject
from agent_memory.contract.memory import MemoryView
from agent_memory.contract.write import INBOX, MAX_RELEASED, Waiting
from agent_memory.domain.filters import Selection
from agent_memory.domain.memory import AccessKey, Memory, Status
from agent_memory.errors import Forbidden
from agent_memory.service.authz.key_cache import KeyFilter
from agent_memory.service.authz.redaction import redact
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.consent.escalations import count_waiting
from agent_memory.service.distilling.proposals import pending_for
from agent_memory.service.handlers import UseCase, handles
from agent_memory.service.review.browser import actions
from agent_memory.store.database import Transaction
from agent_memory.store.tables.memories import InboxReason

_LISTED, _RELEASED_AT_ONCE = 10, 100
_BY_OTHERS: tuple[InboxReason, InboxReason] = ("has_proposals", "newly_withheld")


@dataclass(frozen=True, slots=True)
class Task:
    """A memory in the inbox, with the actions offered on it."""

    memory: MemoryView
    actions: frozenset[str]


@dataclass(frozen=True, slots=True)
class Pile:
    """One section of the inbox."""

    tasks: list[Task]
    has_more: bool

    @classmethod
    def of(cls, tasks: list[Task], most: int = _LISTED) -> "Pile":
        return cls(tasks[:most], len(tasks) > most)


@dataclass(frozen=True, slots=True)
class Inbox:
    escalations: int
    """Only their number, since finding each one's matches takes a search. `Escalator.requests` does that."""
    quarantined: Pile
    to_review: Pile
    to_approve: Pile
    replaced: Pile
    withheld: Pile
    """The newly withheld memories. This section lists more than the others, as they are released together."""
    proposals: int

    @property
    def _piles(self) -> tuple[Pile, ...]:
        return self.quarantined, self.to_review, self.to_approve, self.replaced, self.withheld

    @property
    def count(self) -> int:
        return self.escalations + self.proposals + sum(len(pile.tasks) for pile in self._piles)

    @property
    def has_more(self) -> bool:
        return any(pile.has_more for pile in self._piles)


class Inboxes(UseCase):
    def of(self, viewer: Viewer) -> Inbox:
        viewer.require_person()
        with self._core.database.read() as tx:
            return Inbox(
                count_waiting(viewer, tx),
                Pile.of(_tasks(viewer, tx, self._quarantined(viewer, tx))),
                _own(viewer, tx, "needs_review"),
                _own(viewer, tx, "awaits_approval"),
                _own(viewer, tx, "has_proposals"),
                _own(viewer, tx, "newly_withheld", _RELEASED_AT_ONCE),
                len(pending_for(viewer, tx)),
            )

    def subjects(self, viewer: Viewer, names: Iterable[str]) -> dict[str, Subject]:
        """The subjects that have these names. Only an administrator answers their escalations, or learns their ids."""
        with self._core.database.read() as tx:
            found = {
                each: tx.subjects.named(each) for each in set(names) if viewer.is_administrator and is_subject(each)
            }
        return {name: subject for name, subject in found.items() if subject}

    @handles(INBOX)
    def waiting(self, viewer: Viewer) -> Waiting:
        """The inbox's sections `replaced` and `withheld`, for REST and the command line."""
        with self._core.database.read() as tx:
            replaced, withheld = (
                [task.memory for task in _own(viewer, tx, reason, MAX_RELEASED).tasks] for reason in _BY_OTHERS
            )
        return Waiting(replaced=replaced, withheld=withheld)

    def _quarantined(self, viewer: Viewer, tx: Transaction) -> list[Memory]:
        """The flagged and held memories that the viewer may review, or can reword."""
        key_cache = self._core.key_cache
        seen = key_cache.admitted(tx, KeyFilter(viewer, only_flagged=True))
        keys = key_cache.keys(tx, seen)
        wanted = tuple(each for each in seen if _may_reword(viewer, keys[each]) or viewer.may_review(keys[each]))
        standing = frozenset({Status.ACTIVE, Status.SUPERSEDED})
        return tx.memories.page(Selection(wanted, standing), _LISTED + 1) if wanted else []


def _own(viewer: Viewer, tx: Transaction, reason: InboxReason, most: int = _LISTED) -> Pile:
    tasks: list[Task] = []
    with closing(tx.memories.waiting_for(reason, viewer.id)) as memories:
        while len(tasks) <= most and (batch := list(islice(memories, most + 1))):
            if reason != "has_proposals":
                # Deciding these takes writing the memory's scopes. A note that its owner cannot decide does not wait.
                batch = [each for each in batch if _may_reword(viewer, each.key)]
            if reason == "newly_withheld":
                # Releasing the section must not free what is sensitive in its own right, or a memory's parts.
                batch = [each for each in batch if each.classification.is_only_inherited and not each.parts]
            # `needsReview` is not shown if its source is hidden, so such a memory must not be counted.
            tasks += (
                each for each in _tasks(viewer, tx, batch) if each.memory.needs_review or reason != "needs_review"
            )
    return Pile.of(tasks, most)


def _may_reword(viewer: Viewer, key: AccessKey) -> bool:
    if key.owner != viewer.id:
        return False
    try:
        viewer.require_writable(key.labels)
    except Forbidden:
        return False
    return True


def _tasks(viewer: Viewer, tx: Transaction, memories: list[Memory]) -> list[Task]:
    stored = {each.id: each for each in memories}
    return [Task(view, actions(viewer, stored[view.id])) for view in redact(viewer, tx, memories)]
