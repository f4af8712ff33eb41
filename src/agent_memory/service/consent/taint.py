"""Finds the withheld memories that an agent was recently given, and the new notes that restate them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from agent_memory.common.times import DAY
from agent_memory.domain.memory import Memory
from agent_memory.service.authz.key_cache import WithheldKeys
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.core import Core
from agent_memory.store.database import Transaction
from agent_memory.warrant import variables
from agent_memory.warrant.consent import merged
from agent_memory.warrant.draft_check.checker import MAX_DRAFT_CHARS
from agent_memory.warrant.draft_check.secrets import Secret
from agent_memory.warrant.gate import Gate
from agent_memory.warrant.record import Record

SEEN_FOR = DAY
# Every write reads the log, so this limits the entries read for text that became sensitive after it was given.
_ORDINARY_ENTRIES = 1000

Seen = tuple[Memory, Record]
"""A memory, and the part of it that an agent was given."""


def shown(
    core: Core, tx: Transaction, viewer: Viewer, keys: Sequence[int], most_ordinary: int | None = None
) -> Iterator[Seen]:
    """The recently given memories that have these keys. An agent gets only what its own credential was given."""
    credential = None if viewer.is_trusted else viewer.principal.credential
    entries = tx.decisions.shown(viewer.id, credential, core.clock() - SEEN_FOR, keys, most_ordinary) if keys else []
    memories = tx.memories.many(memory_id for memory_id, _, _ in entries)
    given: dict[str, list[Record]] = {}
    for (memory_id, revision), names in sorted(
        merged(((at, n), tuple(names.split())) for at, n, names in entries).items()
    ):
        if then := _as_shown(tx, memories[memory_id], revision):
            given.setdefault(memory_id, []).append(_part(then, () if viewer.is_trusted else names))
    for memory_id, parts in given.items():
        yield memories[memory_id], replace(parts[-1], content="\n".join(dict.fromkeys(each.content for each in parts)))


def _as_shown(tx: Transaction, memory: Memory, revision: int) -> Memory | None:
    """A memory as it read when it was given. Text that has since been edited counts only if it was sensitive."""
    if revision >= memory.text_revision:
        return None if memory.erased else memory
    earlier = tx.revisions.older(memory.id, revision + 1, 1)
    return next((each for each in earlier if each.revision == revision and each.classification.reasons), None)


def lately_seen(core: Core, tx: Transaction, viewer: Viewer) -> list[Seen]:
    """The sensitive memories that a writer was lately shown, each with the part of it that was."""
    keys = core.key_cache.admitted(tx, WithheldKeys(viewer.as_agent(), only_sensitive=True))
    if not keys:
        return []
    seen = {each.id: (each, record) for each, record in shown(core, tx, viewer, keys, _ORDINARY_ENTRIES)}
    # A harness may have fetched them for the model that now writes in the same turn.
    for each in tx.memories.many(memory_id for memory_id, _ in viewer.allowances).values():
        if (consent := viewer.consent_for(each)).covers_anything:
            seen.setdefault(each.id, (each, _part(each, consent.variables)))
    return [seen[each] for each in sorted(seen)]


def new_words(stored: Memory | None, memory: Memory) -> str:
    return "\n".join(each for each in memory.wording if not (stored and each in stored.wording))


def restated(gate: Gate, seen: Sequence[Seen], text: str, memory_id: str) -> list[Memory]:
    """The memories in `seen` that new text gives away. It runs a model, so call it outside any transaction."""
    secrets = [Secret.of(record, gate.policy, seen=True) for each, record in seen if each.id != memory_id]
    drafts = (text[at : at + MAX_DRAFT_CHARS] for at in range(0, len(text), MAX_DRAFT_CHARS) if secrets)
    found = {finding.id for draft in drafts for finding in gate.checker.check(draft, secrets).findings}
    return [each for each, _ in seen if each.id in found]


def _part(memory: Memory, names: Sequence[str]) -> Record:
    return Record(memory.id, variables.only(memory.content, names)) if names else memory.classed().record
