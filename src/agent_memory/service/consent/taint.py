"""Finds the withheld memories that an agent was recently given, and the new notes that restate them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from agent_memory.common.times import DAY
from agent_memory.domain.memory import PART_SIGN, Memory
from agent_memory.service.authz.key_cache import WithheldKeys
from agent_memory.service.authz.parts import text_of
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.consent.secret_cache import Seen
from agent_memory.service.core import Core
from agent_memory.store.database import Transaction
from agent_memory.store.tables.audit import Given
from agent_memory.warrant import variables
from agent_memory.warrant.draft_check.draft import MAX_DRAFT_CHARS, Draft
from agent_memory.warrant.gate import Gate
from agent_memory.warrant.policy import Policy

SEEN_FOR = DAY
# Every write reads the log, so this limits the entries read for text that became sensitive after it was given.
_ORDINARY_ENTRIES = 1000


def seen_by_any_agent(core: Core, tx: Transaction, viewer: Viewer, keys: Sequence[int]) -> dict[str, Seen]:
    """By id, all that is withheld of each memory with one of these keys that any agent of the user was lately given."""
    return _seen(core, tx, viewer.as_agent(), _lately_given(core, tx, viewer, keys), in_full=True)


def seen_by_credential(core: Core, tx: Transaction, viewer: Viewer, keys: Sequence[int]) -> dict[str, Seen]:
    """By id, what this credential was lately given of the memories with these keys. It confirms no guess at more."""
    entries = (each for each in _lately_given(core, tx, viewer, keys) if each.credential == viewer.principal.credential)
    return _seen(core, tx, viewer.as_agent(), entries)


def seen_by_writer(core: Core, tx: Transaction, viewer: Viewer, said_at: int | None = None) -> list[Seen]:
    """The sensitive text that was lately given to a writer's credential, or in the turn in which it writes.

    Messages may be stored long after they were said, from `said_at` on, and by a caller other than the one who spoke.
    """
    # What is written may be read by others, so a personal matter counts although its owner's agent gets it.
    agent = viewer.as_agent().reticent()
    keys = core.key_cache.admitted(tx, WithheldKeys(agent, only_sensitive=True, or_with_parts=True))
    if not keys:
        return []
    now = core.clock()
    entries = tx.decisions.given(viewer.id, min(now, said_at or now) - SEEN_FOR, keys, _ORDINARY_ENTRIES)
    is_for_others = said_at is not None and viewer.reports_for_other_agents
    seen = _seen(core, tx, agent, (each for each in entries if is_for_others or _went_to(viewer, each)))
    # A harness may have fetched what a consent frees, for the model that now writes in the same turn.
    for memory in tx.memories.many(memory_id for memory_id, _ in viewer.allowances if memory_id not in seen).values():
        if (consent := viewer.consent_for(memory)).covers_anything:
            names = consent.variables or tuple(memory.named_parts)
            prepare = partial(_prepared, agent, memory, [(memory, names)], core.policies.gate(tx).policy, in_full=False)
            key = memory.id, memory.revision, names, agent, tx.policies.version()
            if freed := core.secret_caches.prepared.get(agent, key, prepare, now):
                seen[memory.id] = freed
    return [seen[each] for each in sorted(seen)]


def unseen_parts(tx: Transaction, viewer: Viewer, memory: Memory, now: int) -> set[str]:
    """The names of the parts that a revision keeps. An agent can change only those that it got or wrote, and gets."""
    if not (viewer.gated and memory.parts):
        return set()
    if viewer.wrote_last(memory) and memory.last_editor is None:
        return set(viewer.withheld_parts(memory))
    entries = tx.decisions.given(viewer.id, now - SEEN_FOR, [tx.access_keys.number(memory.key)], 0)
    of_this_text = (each for each in entries if each.memory_id == memory.id and each.revision == memory.revision)
    given = {name for each in of_this_text if _went_to(viewer, each) for name in each.variables.split()}
    return (memory.named_parts.keys() - given) | set(viewer.hidden_parts(memory))


def new_words(stored: Memory | None, memory: Memory) -> str:
    """The text that a write adds, without its parts, which are withheld already."""
    return "\n".join(each for each in replace(memory, parts=()).wording if not (stored and each in stored.wording))


def restated(gate: Gate, seen: Sequence[Seen], text: str, memory_id: str) -> list[Memory]:
    """The memories in `seen` that new text gives away. It runs a model, so call it outside any transaction."""
    secrets = [each.secret for each in seen if each.memory.id != memory_id or each.is_only_parts]
    drafts = (text[at : at + MAX_DRAFT_CHARS] for at in range(0, len(text), MAX_DRAFT_CHARS) if secrets)
    found = {finding.id for draft in drafts for finding in gate.checker.check(Draft(draft), secrets).findings}
    return [each.memory for each in seen if each.memory.id in found]


def withheld_of(agent: Viewer, memory: Memory) -> Memory | None:
    """What the warrant keeps of a memory from an agent, consents aside: the whole, some parts, or nothing."""
    if not agent.may_read(memory.key):
        return memory.whole() if agent.withholds(memory.key) else None
    names = agent.withheld_parts(memory)
    return memory.of_parts([memory.named_parts[name] for name in names]) if names else None


def _went_to(viewer: Viewer, entry: Given) -> bool:
    _, credential, turn, _ = viewer.in_the_log
    return entry.credential == credential or (turn is not None and entry.turn == turn)


def _lately_given(core: Core, tx: Transaction, viewer: Viewer, keys: Sequence[int]) -> list[Given]:
    return tx.decisions.given(viewer.id, core.clock() - SEEN_FOR, keys, None) if keys else []


def _seen(
    core: Core, tx: Transaction, agent: Viewer, entries: Iterable[Given], *, in_full: bool = False
) -> dict[str, Seen]:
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
        as_read = ((_at_revision(tx, memory, at, with_parts=bool(names)), names.split()) for at, names in sorted(given))
        return _prepared(agent, memory, [(then, names) for then, names in as_read if then], policy, in_full=in_full)

    found = (
        core.secret_caches.prepared.get(
            agent, (*state, frozenset(given), agent, in_full, version), partial(load, state[0], given), now
        )
        for state, given in by_memory.items()
    )
    return {each.memory.id: each for each in found if each}


def _prepared(
    agent: Viewer, memory: Memory, given: Sequence[tuple[Memory, Sequence[str]]], policy: Policy, *, in_full: bool
) -> Seen | None:
    """One secret of all that was given of a memory. `given` has it as it read each time, with the log's names."""
    only_parts = agent.may_read(memory.key)
    pieces = [piece for then, names in given if (piece := _piece(agent, then, names, only_parts, in_full=in_full))]
    if not pieces:
        return None
    texts = dict.fromkeys(each.content for each in pieces)
    record = replace(max(pieces, key=lambda each: each.title is not None).classed().record, content="\n".join(texts))
    classes = tuple(dict.fromkeys(reason for each in pieces for reason in each.classification.detected))
    source = (
        replace(memory, classification=replace(memory.classification, detected=classes)) if memory.parts else memory
    )
    return Seen.of(source, record, policy, seen=True, with_remarks=in_full, only_parts=only_parts)


def _piece(agent: Viewer, then: Memory, names: Sequence[str], only_parts: bool, *, in_full: bool) -> Memory | None:
    """The withheld text that one entry of the log stands for."""
    if only_parts and not names:
        return None
    if in_full:
        return withheld_of(agent, then) if only_parts else then.whole()
    if names and not names[0].startswith(PART_SIGN):
        return replace(then.whole().without_text(), content=variables.only(then.whole_content, names))
    withheld = agent.withheld_parts(then)
    names = [name for name in names if name.partition(":")[0] in withheld]
    parts = then.of_parts([then.named_parts[name.partition(":")[0]] for name in names])
    text = "\n\n".join(filter(None, [None if only_parts else then.content, text_of(then, names)]))
    return replace(parts, content=text) if text else None


def _at_revision(tx: Transaction, memory: Memory, revision: int, *, with_parts: bool) -> Memory | None:
    """A memory as it read when it was given. Text that has since been edited counts only if it was sensitive."""
    if revision == memory.revision or (revision >= memory.text_revision and not memory.parts):
        return None if memory.erased else memory
    earlier = (each for each in tx.revisions.older(memory.id, revision + 1, 1) if each.revision == revision)
    is_unedited = revision >= memory.text_revision
    return next((each for each in earlier if is_unedited or with_parts or each.classification.reasons), None)
