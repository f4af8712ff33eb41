"""What the inbox shows, with a version of each card, by which an open page learns that the card has changed."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from agent_memory.access.principals import Subject
from agent_memory.contract.memory import MemoryView
from agent_memory.contract.proposals import ProposalView
from agent_memory.service import Service
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.consent.escalations import Request
from agent_memory.service.review.inbox import Inbox, Pile

_PROPOSALS_LISTED = 10
_SHORT_CHARS, _SHORT_LINES = 700, 10


@dataclass(frozen=True, slots=True)
class Cards:
    inbox: Inbox
    requests: list[Request]
    proposals: list[ProposalView]
    named: dict[str, MemoryView]
    """By id, the other memories that the cards speak of."""
    subjects: dict[str, Subject]
    """By name, the end users whose agents ask."""

    @classmethod
    def of(cls, service: Service, viewer: Viewer) -> "Cards":
        inbox, requests = service.inboxes.of(viewer), service.escalator.requests(viewer)
        linked = (each for pile in _piles(inbox).values() for task in pile.tasks for each in _linked(task.memory))
        return cls(
            inbox,
            requests,
            service.proposals.oldest(viewer, _PROPOSALS_LISTED),
            service.browser.named(viewer, linked),
            service.inboxes.subjects(viewer, (each.escalation.user for each in requests)),
        )

    def versions(self) -> dict[str, str]:
        """By each card's id on the page, a digest. It is made only of what the viewer is shown."""
        shown: dict[str, object] = {}
        for request in self.requests:
            shown[f"escalation-{request.escalation.id}"] = request.asker, _revisions(request.escalation.matches)
        for name, pile in _piles(self.inbox).items():
            for task in pile.tasks:
                linked = (self.named[each] for each in _linked(task.memory) if each in self.named)
                shown[f"{name}-{task.memory.id}"] = _revisions([task.memory, *linked]), sorted(task.actions)
        for proposal in self.proposals:
            shown[f"proposal-{proposal.id}"] = proposal.model_dump_json()
        return {card: hashlib.sha256(repr(value).encode()).hexdigest()[:16] for card, value in shown.items()}

    def cut_short(self) -> list[str]:
        """The sections that list only their newest cards, so that a card can leave them without being decided."""
        piles = [name for name, pile in _piles(self.inbox).items() if pile.has_more]
        return [*piles, "escalation"] if self.inbox.escalations > len(self.requests) else piles


def is_long(memory: MemoryView) -> bool:
    """Whether all of a memory's words would make its card push the others far down the page."""
    evidence = (text for each in memory.evidence for text in (each.ref, each.note))
    metadata = (f"{name}: {value}" for name, value in memory.metadata.items())
    words = "\n".join(filter(None, [memory.content, memory.source, memory.guidance, *evidence, *metadata]))
    return len(words) > _SHORT_CHARS or len(words.splitlines()) > _SHORT_LINES


def _piles(inbox: Inbox) -> dict[str, Pile]:
    return {
        "quarantined": inbox.quarantined,
        "replaced": inbox.replaced,
        "withheld": inbox.withheld,
        "review": inbox.to_review,
        "guidance": inbox.to_approve,
    }


def _linked(memory: MemoryView) -> Iterator[str]:
    yield from memory.supersedes
    yield from memory.proposed_replacements or ()
    yield from (each.source_id for each in memory.withheld if each.source_id)
    if memory.needs_review:
        yield memory.needs_review.source_id


def _revisions(memories: Iterable[MemoryView]) -> list[tuple[str, int]]:
    return sorted((each.id, each.revision) for each in memories)
