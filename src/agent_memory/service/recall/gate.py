"""The warrant's last step on a read: the judge's confidence, and the guidance given in place of withheld memories.

The Viewer has already kept withheld memories out of the search. This rules on what is left, and says what to log.
"""

from collections.abc import Sequence
from typing import NamedTuple

from agent_memory.common.terms import content_terms
from agent_memory.contract.memory import MemoryView
from agent_memory.contract.recall import Informed, Query
from agent_memory.domain.filters import Selection, unexpired
from agent_memory.domain.memory import Memory
from agent_memory.search.retrievers import Retrievers
from agent_memory.service.audit import decision, sensitive_text_given
from agent_memory.service.authz.key_cache import WithheldKeys
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.core import Core
from agent_memory.service.recall.selection import matches, project_of
from agent_memory.store.database import Transaction
from agent_memory.store.tables.audit import Decision
from agent_memory.store.tables.vectors import Vectors
from agent_memory.warrant.classification import Classification
from agent_memory.warrant.decision import Sensitivity, Verdict
from agent_memory.warrant.gate import Exchange, Gate, Ruling
from agent_memory.warrant.record import Classed, Record

_MOST_RELEVANT = 5


class Steering(NamedTuple):
    """A withheld memory that has something to give: its guidance, or its text for a harness to know and not to say."""

    memory: Memory
    informs: bool


class Outcome(NamedTuple):
    """What a read gives its caller, and the entries for the audit log that record it."""

    memories: list[MemoryView]
    guidance: tuple[str, ...] = ()
    inform: tuple[Informed, ...] = ()
    entries: tuple[Decision, ...] = ()


def gate_for(core: Core, viewer: Viewer, tx: Transaction) -> Gate | None:
    """The policy and its judge, for a read in a turn or by a harness. The Viewer withholds without them."""
    return core.policies.gate(tx) if viewer.turn or viewer.is_harness else None


def find_steering(
    core: Core,
    viewer: Viewer,
    tx: Transaction,
    gate: Gate | None,
    retrievers: Retrievers | None,
    query: Query,
    vector: Vectors | None,
) -> list[Steering]:
    """The withheld memories that are pinned or relevant. This search is separate, so it moves no visible hit."""
    informing = gate.policy.informing if gate and viewer.is_harness else frozenset()
    wanted = WithheldKeys(viewer, only_steering=True, informing=informing, project=project_of(viewer, query))
    keys = core.key_cache.admitted(tx, wanted, retrievers.highest_key if retrievers else None) if viewer.gated else ()
    if not keys:
        return []
    selection = Selection(keys, conditions=(unexpired(core.clock()),))
    # This runs on every search, and checking the pins' keys first is several times cheaper than loading them.
    found = [] if tx.pins.keys(viewer.id).isdisjoint(keys) else tx.pins.memories(viewer.id, selection)
    if retrievers:
        numbers = [number for number, _ in retrievers.relevant(query.q, vector, selection)[:_MOST_RELEVANT]]
        at_hand = [retrievers.guided[number] for number in numbers if number in retrievers.guided]
        relevant = at_hand if len(at_hand) == len(numbers) else tx.memories.numbered(numbers)
        found += (each for each in relevant if _is_guidance_safe(each, query.q))

    def informs(memory: Memory) -> bool:
        # The query's filters apply only to text. Filtering guidance would reveal a withheld memory's scopes and tags.
        may = viewer.may_be_informed(memory.key, informing) and memory.classification.is_only_in(informing)
        return may and matches(viewer, query, memory)

    # A readable memory can be found here by one of its parts, which have nothing to give.
    withheld = {each.id: each for each in found if not viewer.may_read_whole(each)}
    return [Steering(each, informs(each)) for each in withheld.values()]


def rule(viewer: Viewer, gate: Gate | None, views: list[MemoryView], steering: Sequence[Steering], now: int) -> Outcome:
    """Decide what a gated caller gets of a read. Call it outside any transaction, since it may ask the judge."""
    if not viewer.gated:
        return Outcome(views)
    rulings = _judged(viewer, gate, views, now)
    given, guidance, inform, entries = [], set[str](), [], []
    for view in views:
        ruling = rulings.get(view.id)
        if ruling and ruling.verdict is not Verdict.PASS:
            guidance.update([ruling.guidance] if ruling.guidance else [])
            entries.append(decision(now, "withheld", ruling.reason, ruling.verdict, viewer, view))
        elif _has_sensitive_text(view):
            given.append(view)
            entries.append(sensitive_text_given(now, viewer, view))
        else:
            given.append(view)
            entries.append(decision(now, "given", ruling.reason if ruling else view.sensitivity, "pass", viewer, view))
    for memory, informs in steering:
        if memory.approved_guidance:
            guidance.add(memory.approved_guidance)
            entries.append(decision(now, "given", viewer.why_withheld(memory), "guidance", viewer, memory))
        if informs:
            inform.append(Informed(id=memory.id, revision=memory.revision, title=memory.title, content=memory.content))
            entries.append(decision(now, "given", viewer.why_withheld(memory), "inform", viewer, memory))
    # Guidance is sorted, so that its order tells nothing of the memories behind it.
    return Outcome(given, tuple(sorted(guidance)), tuple(inform), tuple(entries))


def audited(core: Core, viewer: Viewer, outcome: Outcome) -> Outcome:
    """Record what a read gives, which is the last step before the reply."""
    if viewer.gated:
        core.audit.record_read(outcome.entries)
    return outcome


def _judged(viewer: Viewer, gate: Gate | None, views: Sequence[MemoryView], now: int) -> dict[str, Ruling]:
    """The judge's ruling on each hit that is neither public nor given by a consent, if it has the job `confidence`."""
    turn = viewer.turn
    if not (turn and gate and gate.judge_of("confidence")):
        return {}
    items = [
        _classed(view)
        for view in views
        if view.sensitivity is not Sensitivity.PUBLIC
        and not (_has_sensitive_text(view) and (view.id, view.revision) in viewer.allowances)
    ]
    exchange = Exchange(turn.message, viewer.principal.audience, turn.consents)
    return {ruling.record.id: ruling for ruling in gate.rule(items, exchange, now)}


def _classed(view: MemoryView) -> Classed:
    record = Record(view.id, view.content, view.title, view.source, view.tags, view.scopes, guidance=view.guidance)
    return Classed(record, Classification())


def _has_sensitive_text(view: MemoryView) -> bool:
    return view.sensitivity is Sensitivity.SENSITIVE or bool(view.parts_given)


def _is_guidance_safe(memory: Memory, query: str) -> bool:
    """A credential's guidance needs a word in common with the query, or a search could confirm a guessed secret."""
    if not memory.classification.is_a_credential:
        return True
    return not set(content_terms(query)).isdisjoint(content_terms(memory.guidance or ""))
