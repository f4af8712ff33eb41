"""Finds the withheld memories that an agent was recently given, and the new notes that restate them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from agent_memory.common.times import DAY
from agent_memory.domain.memory import Memory
from agent_memory.service.authz.key_cache import WithheldKeys
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.consent.secret_cache import Seen
from agent_memory.service.core import Core
from agent_memory.store.database import Transaction
from agent_memory.store.tables.audit import Given
from agent_memory.warrant import variables
from agent_memory.warrant.consent import merged
from agent_memory.warrant.draft_check.checker import MAX_DRAFT_CHARS
from agent_memory.warrant.gate import Gate
from agent_memory.warrant.record import Record

SEEN_FOR = DAY
# Every write reads the log, so this limits the entries read for text that became sensitive after it was given.
_ORDINARY_ENTRIES = 1000


def seen_by_any_agent(core: Core, tx: Transaction, viewer: Viewer, keys: Sequence[int]) -> dict[str, Seen]:
    """By id, the whole of each memory with one of these keys that any agent of the user was lately given."""
    entries = [each._replace(variables="") for each in _lately_given(core, tx, viewer, keys)]
    return _seen(core, tx, entries, with_remarks=True)


def seen_by_credential(core: Core, tx: Transaction, viewer: Viewer, keys: Sequence[int]) -> dict[str, Seen]:
    """By id, what this credential was lately given of the memories with these keys. It confirms no guess at more."""
    entries = _lately_given(core, tx, viewer, keys)
    return _seen(core, tx, [each for each in entries if each.credential == viewer.principal.credential])


def seen_by_writer(core: Core, tx: Transaction, viewer: Viewer) -> list[Seen]:
    """The sensitive text that was lately given to a writer's credential, or in the turn in which it writes."""
    keys = core.key_cache.admitted(tx, WithheldKeys(viewer.as_agent(), only_sensitive=True))
    if not keys:
        return []
    _, credential, turn, _ = viewer.in_the_log
    entries = _lately_given(core, tx, viewer, keys, _ORDINARY_ENTRIES)
    seen = _seen(core, tx, [each for each in entries if each.credential == credential or (turn and each.turn == turn)])
    # A harness may have fetched what a consent frees, for the model that now writes in the same turn.
    for memory in tx.memories.many(memory_id for memory_id, _ in viewer.allowances if memory_id not in seen).values():
        if (consent := viewer.consent_for(memory)).covers_anything:
            record, policy = _part(memory, consent.variables), core.policies.gate(tx).policy
            seen[memory.id] = Seen.of(memory, record, policy, seen=True, with_remarks=False)
    return [seen[each] for each in sorted(seen)]


def new_words(stored: Memory | None, memory: Memory) -> str:
    return "\n".join(each for each in memory.wording if not (stored and each in stored.wording))


def restated(gate: Gate, seen: Sequence[Seen], text: str, memory_id: str) -> list[Memory]:
    """The memories in `seen` that new text gives away. It runs a model, so call it outside any transaction."""
    secrets = [each.secret for each in seen if each.memory.id != memory_id]
    drafts = (text[at : at + MAX_DRAFT_CHARS] for at in range(0, len(text), MAX_DRAFT_CHARS) if secrets)
    found = {finding.id for draft in drafts for finding in gate.checker.check(draft, secrets).findings}
    return [each.memory for each in seen if each.memory.id in found]


def _lately_given(
    core: Core, tx: Transaction, viewer: Viewer, keys: Sequence[int], most_ordinary: int | None = None
) -> list[Given]:
    return tx.decisions.given(viewer.id, core.clock() - SEEN_FOR, keys, most_ordinary) if keys else []


def _seen(core: Core, tx: Transaction, entries: Sequence[Given], *, with_remarks: bool = False) -> dict[str, Seen]:
    """By id, the text that these entries of the log gave. A memory is read again only if it has changed."""
    by_memory: dict[tuple[str, int, int], set[tuple[int, str]]] = {}
    for each in entries:
        by_memory.setdefault((each.memory_id, each.updated_at, each.access_key), set()).add(
            (each.revision, each.variables)
        )
    if not by_memory:
        return {}
    version, policy, now = tx.policies.version(), core.policies.gate(tx).policy, core.clock()

    def load(memory_id: str, given: set[tuple[int, str]]) -> Seen | None:
        memory = tx.memories.many([memory_id])[memory_id]
        record = _as_given(tx, memory, given)
        return record and Seen.of(memory, record, policy, seen=True, with_remarks=with_remarks)

    found = (
        core.given_secrets.get((state, frozenset(given), with_remarks, version), partial(load, state[0], given), now)
        for state, given in by_memory.items()
    )
    return {each.memory.id: each for each in found if each}


def _as_given(tx: Transaction, memory: Memory, given: set[tuple[int, str]]) -> Record | None:
    """One record of all that was given of a memory. `given` has each revision, with the variables if not all was."""
    revisions = sorted(merged((revision, tuple(names.split())) for revision, names in sorted(given)).items())
    parts = [_part(then, names) for revision, names in revisions if (then := _at_revision(tx, memory, revision))]
    return replace(parts[-1], content="\n".join(dict.fromkeys(each.content for each in parts))) if parts else None


def _at_revision(tx: Transaction, memory: Memory, revision: int) -> Memory | None:
    """A memory as it read when it was given. Text that has since been edited counts only if it was sensitive."""
    if revision >= memory.text_revision:
        return None if memory.erased else memory
    earlier = tx.revisions.older(memory.id, revision + 1, 1)
    return next((each for each in earlier if each.revision == revision and each.classification.reasons), None)


def _part(memory: Memory, names: Sequence[str]) -> Record:
    return Record(memory.id, variables.only(memory.content, names)) if names else memory.classed().record
