"""The draft check against the store, and the gate for records that live elsewhere."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from agent_memory.common.times import MINUTE
from agent_memory.contract.consent import CHECK, GATE, Checked, CheckRequest, Gated, GateRequest, RecordView, Span
from agent_memory.domain.filters import Selection
from agent_memory.domain.memory import Memory
from agent_memory.errors import TooManyRequests
from agent_memory.service.audit import decision
from agent_memory.service.authz.key_cache import WithheldKeys
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.consent.secret_cache import EVERY_STATUS, Seen
from agent_memory.service.consent.taint import SEEN_FOR, seen_by_any_agent, seen_by_credential, withheld_of
from agent_memory.service.consent.turns import Turns
from agent_memory.service.core import Core
from agent_memory.service.handlers import handles
from agent_memory.warrant.draft_check.copies import unescaped
from agent_memory.warrant.draft_check.draft import Draft
from agent_memory.warrant.draft_check.secrets import Secret
from agent_memory.warrant.gate import Exchange, remainder
from agent_memory.warrant.library import GateResult
from agent_memory.warrant.policy import Policy
from agent_memory.warrant.record import Record

_CHECKS_PER_MINUTE = 120
_SESSION_TURNS = 50


class Checks:
    def __init__(self, core: Core, turns: Turns) -> None:
        self._core = core
        self._turns = turns

    @handles(GATE)
    def gate(self, viewer: Viewer, request: GateRequest) -> Gated:
        """Apply the warrant to records of another store that the caller sends. No stored memory is read."""
        core = self._core
        viewer, now = self._turns.enter(viewer, request.turn), core.clock()
        gate = core.current_gate()
        turn = viewer.turn
        exchange = Exchange(turn.message if turn else "", viewer.principal.audience, turn.consents if turn else ())
        rulings = gate.rule(gate.classify([each.record() for each in request.records]), exchange, now)
        result = GateResult.of(rulings)
        # Another store's id is the caller's text, so the log has the verdict and the reason alone.
        notable = dict.fromkeys((ruling.verdict, ruling.reason) for ruling in rulings if ruling.verdict != "pass")
        core.audit.record(
            [
                decision(
                    now, "given" if verdict == "minimal" else "withheld", f"another store: {reason}", verdict, viewer
                )
                for verdict, reason in notable
            ]
        )
        inform = result.inform if viewer.is_trusted else []
        return Gated(records=[*map(_view, result.records)], guidance=result.guidance, inform=tuple(map(_view, inform)))

    @handles(CHECK)
    def check(self, viewer: Viewer, request: CheckRequest, rehearsing: Viewer | None = None) -> Checked:
        """Check a draft for withheld text. A preview checks as `rehearsing`, but is counted and logged as `viewer`."""
        core = self._core
        is_person = not viewer.gated
        viewer = self._turns.enter(viewer, request.turn)
        self._count(viewer)
        gate, draft = core.current_gate(), Draft(request.draft, self._said(rehearsing or viewer))
        stored = self._compared_with(rehearsing or viewer, draft, gate.policy)
        supplied = [
            Secret.of(each.record(), gate.policy, seen=True, title_is_withheld=True) for each in request.withheld
        ]
        # A leading space keeps a supplied record's id from being taken for a stored memory's.
        secrets = [
            *(replace(secret, id=f" {secret.id}") for secret in supplied),
            *(secret for _, secret in stored.values()),
        ]
        result = gate.checker.check(draft, secrets, gate.judge)

        now = core.clock()
        about = {finding: stored[finding.id][0] if finding.id in stored else None for finding in result.findings}
        reasons = {
            finding: (result.failure if finding.reason == "failure" else None) or finding.reason for finding in about
        }
        core.audit.record(
            [decision(now, "check", reasons[each], "block", viewer, about[each]) for each in about],
            at_once=result.blocked,
        )
        spans = (
            Span(
                start=each.start,
                end=each.end,
                reason=each.reason,
                id=each.id.strip() or None if is_person or not about[each] else None,
            )
            for each in about
        )
        return Checked(
            verdict="block" if result.blocked else "allow",
            spans=tuple(dict.fromkeys(spans)) if viewer.is_trusted else (),
        )

    def _count(self, viewer: Viewer) -> None:
        """Log a check before it runs, and limit their rate, since a check can confirm a guess at a secret."""
        core = self._core
        core.audit.flush()
        with core.database.write() as tx:
            now = core.clock()
            checks = tx.decisions.checks_since(viewer.id, viewer.principal.credential, now - MINUTE, now)
            if checks >= _CHECKS_PER_MINUTE:
                raise TooManyRequests("too_many_checks", f"At most {_CHECKS_PER_MINUTE} checks a minute.", 30)
            tx.decisions.add([decision(now, "check", "a draft was checked", None, viewer)])

    def _said(self, viewer: Viewer) -> list[str]:
        """The user's messages in this session, if the caller is trusted to report them."""
        if not (viewer.turn and viewer.is_trusted):
            return []
        with self._core.database.read() as tx:
            # A preview's turn is not stored, so it stands in for its whole session.
            session = tx.turns.of_session(viewer.id, viewer.turn.session, _SESSION_TURNS) or [viewer.turn]
        return [each.message for each in session if each.is_trusted]

    def _compared_with(self, viewer: Viewer, draft: Draft, policy: Policy) -> dict[str, tuple[Memory, Secret]]:
        """By id, the stored memories that a draft must not reveal, less what the user's consents free."""
        core, agent = self._core, viewer.as_agent()
        unseen = self._unseen(agent, draft, policy) if viewer.is_trusted else []
        with core.database.read() as tx:
            keys = core.key_cache.admitted(tx, WithheldKeys(agent, or_with_parts=True))
            given = (seen_by_any_agent if viewer.is_trusted else seen_by_credential)(core, tx, viewer, keys)
            freed = tx.memories.many(memory_id for memory_id, _ in agent.allowances if memory_id in given)
            version, policy, now = tx.policies.version(), core.policies.gate(tx).policy, core.clock()

        def prepared(memory: Memory, record: Record, *, seen: bool, only_parts: bool) -> Seen:
            how = {"seen": seen, "only_parts": only_parts, "with_remarks": viewer.is_trusted}
            key = memory.id, memory.revision, version, record.title, record.content, tuple(how.values())
            make = partial(Seen.of, memory, record, policy, **how)
            return core.secret_caches.prepared.get(agent, key, make, now)._replace(memory=memory)

        compared = {
            each.id: prepared(
                each, kept.classed().record, seen=self._agent_wrote(viewer, each), only_parts=agent.may_read(each.key)
            )
            for each in unseen
            if each.id not in given and (kept := withheld_of(agent, each))
        }
        stored = {}
        for memory, record, secret, only_parts in (compared | given).values():
            consent = agent.consent_for(current := freed.get(memory.id, memory))
            if consent.variables:
                rest = _without(record, current, consent.variables)
                stored[memory.id] = memory, prepared(memory, rest, seen=secret.seen, only_parts=only_parts).secret
            elif not consent.covers_whole_memory:
                stored[memory.id] = memory, secret
        return stored

    def _unseen(self, agent: Viewer, draft: Draft, policy: Policy) -> list[Memory]:
        """The withheld memories that come close to a draft: sensitive ones, and those for another audience."""
        core = self._core
        with core.database.read() as tx, core.retrievers(tx, agent) as retrievers:
            withheld = core.key_cache.admitted(tx, WithheldKeys(agent))
            sensitive = core.key_cache.admitted(tx, WithheldKeys(agent, only_sensitive=True, or_with_parts=True))
            others = Selection(tuple(sorted(set(withheld) - set(sensitive))), EVERY_STATUS)
            most_similar = retrievers.relevant(unescaped(draft.text), None, others) if others.keys else []
            # A subject has few secrets. All are compared, so that the index need not keep those of every subject.
            own = {number for number, _ in tx.access_keys.of_subject(agent.id)}.intersection(sensitive)
            found = tx.memories.last_updated(Selection(tuple(own), EVERY_STATUS), None, owner=agent.id) if own else []
            found += tx.memories.numbered([at for at, _ in most_similar])
        return sorted(found + self._suspects(agent, draft, set(sensitive) - own, policy), key=lambda each: each.id)

    def _suspects(self, agent: Viewer, draft: Draft, keys: set[int], policy: Policy) -> list[Memory]:
        """The memories with these keys that a draft could reveal."""
        if not keys:
            return []
        with self._core.secret_caches.secrets.current(keys, policy) as index:
            copied, close, closest = index.suspects(draft, keys)
        with self._core.database.read() as tx:
            found = tx.memories.many(copied | closest).values()

        def can_count(memory: Memory) -> bool:
            """A distant claim counts only if it was seen, or if this check cuts the text otherwise than the index."""
            return self._agent_wrote(agent, memory) or bool(memory.parts or agent.consent_for(memory).variables)

        return [each for each in found if each.id in copied or each.id in close or can_count(each)]

    def _agent_wrote(self, viewer: Viewer, memory: Memory) -> bool:
        return viewer.an_agent_wrote(memory) and memory.updated_at > self._core.clock() - SEEN_FOR


def _without(record: Record, memory: Memory, freed: Sequence[str]) -> Record:
    """What is left of a memory's withheld text, once these parts and values are freed."""
    content = record.content
    for name in freed:
        if part := memory.named_parts.get(name):
            content = content.replace(part.words, "")
    return remainder(replace(record, content=content), [name.rpartition(":")[2] for name in freed])


def _view(record: Record) -> RecordView:
    return RecordView.model_validate(record, from_attributes=True)
