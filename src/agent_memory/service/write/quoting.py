"""Cuts quotations of erased memories out of the stored turn messages and escalation needs."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import islice

from agent_memory.access.labels import is_subject
from agent_memory.access.principals import Kind
from agent_memory.domain.memory import AccessKey, Memory
from agent_memory.domain.quotations import Quotations
from agent_memory.domain.turns import Escalation, Turn
from agent_memory.service.identity.authentication import holder_of
from agent_memory.store.database import Transaction


@dataclass
class _Erased:
    """The erased memories of one subject, or of none, and what has been worked out for them."""

    memories: dict[tuple[AccessKey, tuple[str, ...]], Memory] = field(default_factory=dict)
    quotations: dict[frozenset[AccessKey], Quotations] = field(default_factory=dict)
    clean: set[str] = field(default_factory=set)
    """The records of the turns and escalations that quote none of them."""

    def add(self, memory: Memory) -> None:
        if (words := (memory.key, memory.wording)) not in self.memories:
            self.memories[words] = memory
            self.quotations.clear()
            self.clean.clear()

    def cut_for(self, readable: frozenset[AccessKey]) -> Callable[[str], str]:
        if readable not in self.quotations:
            every = self.memories.values()
            self.quotations[readable] = Quotations((each for each in every if each.key in readable), every)
        return self.quotations[readable].cut_from


class QuotationCutter:
    """Cuts the quotations of all memories that it has been shown. It searches a message that has none only once."""

    def __init__(self) -> None:
        # A subject's memories were given to nobody else, so the same words in another's message are their own.
        self._by_subject: dict[str | None, _Erased] = {}

    def look_ahead(self, tx: Transaction, erased: Iterable[Memory]) -> int:
        """Count the messages to cut in a read transaction, so that `cut` need not search the others under the lock."""
        return sum(1 for _ in self._reworded(tx, erased))

    def cut(self, tx: Transaction, erased: Iterable[Memory] = (), most: int | None = None) -> None:
        for each in islice(self._reworded(tx, erased), most):
            if isinstance(each, Turn):
                tx.turns.update(each)
            else:
                tx.escalations.save(each)

    def _reworded(self, tx: Transaction, erased: Iterable[Memory]) -> Iterator[Turn | Escalation]:
        for each in erased:
            self._by_subject.setdefault(each.owner_id if is_subject(each.owner_id) else None, _Erased()).add(each)
        for subject, some in self._by_subject.items():
            edit_for = _edits(tx, some, subject)
            yield from tx.turns.reworded(edit_for, subject, some.clean)
            yield from tx.escalations.reworded(edit_for, subject, some.clean)


def _edits(tx: Transaction, erased: _Erased, subject: str | None) -> Callable[[str], Callable[[str], str]]:
    keys = {key for key, _ in erased.memories}

    @cache
    def edit_for(user: str) -> Callable[[str], str]:
        if is_subject(user):
            return erased.cut_for(frozenset(keys if subject else ()))
        # A removed user counts as a reader of everything, since they cannot use a cut to confirm a guess.
        person = holder_of(tx, user, "local", Kind.PERSON)
        return erased.cut_for(frozenset(key for key in keys if not person or person.may_know_of(key)))

    return edit_for
