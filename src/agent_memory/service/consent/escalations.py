"""Escalations: an agent says what it needs, and a person picks what it gets. A denial looks like no answer."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from agent_memory.access.labels import is_subject
from agent_memory.access.principals import Kind
from agent_memory.common.times import HOUR, SECOND
from agent_memory.contract.consent import (
    APPROVE,
    DENY,
    ESCALATE,
    ESCALATION,
    ESCALATIONS,
    Approval,
    EscalationResult,
    Escalations,
    EscalationView,
    NewEscalation,
    OpenEscalation,
)
from agent_memory.contract.validation import check_id
from agent_memory.domain.filters import Selection, unexpired
from agent_memory.domain.turns import Allowance, Escalation
from agent_memory.errors import Conflict, InvalidInput, NotFound, TooManyRequests
from agent_memory.hooks import call_escalation_hooks
from agent_memory.service.audit import decision
from agent_memory.service.authz.key_cache import WithheldKeys
from agent_memory.service.authz.redaction import redact
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.consent.coverage import freed_by
from agent_memory.service.consent.turns import Turns
from agent_memory.service.consent.webhook import WEBHOOK_JOB, notice_of
from agent_memory.service.core import Core
from agent_memory.service.handlers import handles
from agent_memory.service.identity.authentication import holder_of
from agent_memory.service.recall.gate import rule
from agent_memory.service.recall.selection import selections_by_kind
from agent_memory.service.write.preconditions import Revisions, require_if_named
from agent_memory.store.database import Transaction
from agent_memory.store.tables.escalation_queue import count_pending, token_name
from agent_memory.warrant.consent import CONSENT_LASTS, Consent
from agent_memory.warrant.variables import variables

_PER_USER_AND_HOUR = 60
_LISTED, _MATCHES = 50, 5


@dataclass(frozen=True, slots=True)
class Asker:
    """The credential with which an agent asked, as it is now."""

    source: str
    """How it proved who it is: `token`, `password`, `host` or `local`."""
    token_id: str | None
    token_name: str | None
    audience: tuple[str, ...] | None
    expires_at: int | None
    lapse: Literal["expired", "revoked"] | None
    """Why it could no longer fetch an answer, if so."""


@dataclass(frozen=True, slots=True)
class Request:
    escalation: OpenEscalation
    asker: Asker


class Escalator:
    def __init__(self, core: Core, turns: Turns) -> None:
        self._core = core
        self._turns = turns

    @handles(ESCALATE)
    def ask(self, viewer: Viewer, asked: NewEscalation) -> EscalationView:
        """Store a new escalation. No memory is read, so the reply cannot reveal whether one matches."""
        core = self._core
        viewer = self._turns.enter(viewer, asked.turn)
        with core.database.write() as tx:
            now = core.clock()
            if tx.escalations.count_since(viewer.id, now - HOUR, now) >= _PER_USER_AND_HOUR:
                raise TooManyRequests("too_many_escalations", f"At most {_PER_USER_AND_HOUR} escalations an hour.", 600)
            me = viewer.principal
            host_role = me.role if me.source == "host" else None
            new = Escalation(
                uuid.uuid4().hex, me.id, me.credential, now, asked.need, viewer.audience, host_role=host_role
            )
            tx.escalations.save(new)
            viewer.enrol(tx)
            tx.decisions.add([decision(now, "escalation", new.id, "pending", viewer)])
            if core.settings.escalation_webhook:
                tx.jobs.add(WEBHOOK_JOB, new.id, now)
        call_escalation_hooks(notice_of(new))
        return EscalationView(id=new.id, status="pending")

    @handles(ESCALATION)
    def result(self, viewer: Viewer, escalation_id: str) -> EscalationResult:
        core = self._core
        with core.database.read() as tx:
            escalation = tx.escalations.get(check_id(escalation_id))
            if escalation and not viewer.gated and _may_answer(viewer, escalation):
                return EscalationResult(id=escalation.id, status=escalation.status, memories=[])
            if escalation is None or (escalation.user, escalation.credential) != (
                viewer.id,
                viewer.principal.credential,
            ):
                raise _not_found()
            asker = _as_asked(viewer, escalation).allowing(escalation.allowances, core.clock())
            picked = tx.memories.many(memory_id for memory_id, _ in asker.allowances)
            views = redact(asker, tx, [picked[memory_id] for memory_id in sorted(picked)])
        # A person picked these memories, so the judge is not asked about them.
        outcome = rule(replace(asker, turn=None), None, views, (), core.clock())
        core.audit.record_read(outcome.entries)
        status = "approved" if escalation.status == "approved" else "pending"
        return EscalationResult(id=escalation.id, status=status, memories=outcome.memories)

    @handles(ESCALATIONS)
    def pending(self, viewer: Viewer) -> Escalations:
        return Escalations(escalations=[each.escalation for each in self.requests(viewer)])

    def requests(self, viewer: Viewer) -> list[Request]:
        """The newest escalations that wait for the viewer, each with its matches and who asked."""
        viewer.require_person()
        with self._core.database.read() as tx:
            waiting = tx.escalations.pending(_whose(viewer), _LISTED)
        return [self._request(viewer, each) for each in waiting]

    def seconds_to_fetch(self, viewer: Viewer, escalation_id: str) -> int:
        """How long the asker can still fetch what was approved. Its token may expire before the approval does."""
        with self._core.database.read() as tx:
            escalation, now = _answerable(tx, viewer, escalation_id), self._core.clock()
            asker = _asker(tx, escalation)
        until = max((each.until for each in escalation.allowances), default=now)
        return max(min(until, asker.principal.expires_at or until) - now, 0) // SECOND if asker else 0

    @handles(APPROVE)
    def approve(
        self, viewer: Viewer, escalation_id: str, approval: Approval, seen: Mapping[str, Revisions] | None = None
    ) -> EscalationView:
        """Give the asking agent the chosen memories. `seen` has, by id, the revisions that the person saw."""
        with self._core.database.write() as tx:
            escalation, now = _unanswered(tx, viewer, escalation_id), self._core.clock()
            asker = _asker(tx, escalation)
            if asker is None or _has_expired(asker, now):
                raise Conflict(
                    "beyond_consent", "The asker's token has expired or is revoked, so nothing was approved."
                )
            allowances: list[Allowance] = []
            for memory in (viewer.fetch(tx, each) for each in dict.fromkeys(approval.ids)):
                require_if_named(memory, seen.get(memory.id) if seen else None)
                if not (asker.consent_could_free(memory.key) or asker.may_read(memory.key)):
                    raise Conflict("beyond_consent", "The asker or its audience may not read one of these memories.")
                consent = Consent(now, ids=(memory.id,), variables=tuple(approval.variables))
                if memory.parts and asker.may_read(memory.key):
                    names = freed_by(asker, consent, [memory], self._core.policies.gate(tx).policy).get(memory.id, ())
                else:
                    names = tuple(name for name in variables(memory.whole_content) if name in approval.variables)
                if approval.variables and not names:
                    raise InvalidInput("invalid_variables", "variables: each memory must have one of them, once.")
                allowances.append(Allowance(memory.id, memory.revision, names, now + CONSENT_LASTS))
                tx.decisions.add([decision(now, "escalation", escalation.id, "approved", viewer, memory, names)])
            if set(approval.variables) - {name.rpartition(":")[2] for each in allowances for name in each.variables}:
                raise InvalidInput("invalid_variables", "variables: each must be in one of the memories, once.")
            tx.escalations.save(replace(escalation, status="approved", allowances=tuple(allowances)))
        return EscalationView(id=escalation.id, status="approved")

    @handles(DENY)
    def deny(self, viewer: Viewer, escalation_id: str) -> EscalationView:
        with self._core.database.write() as tx:
            escalation = _unanswered(tx, viewer, escalation_id)
            tx.escalations.save(replace(escalation, status="denied"))
            tx.decisions.add([decision(self._core.clock(), "escalation", escalation.id, "denied", viewer)])
        return EscalationView(id=escalation.id, status="denied")

    def _request(self, viewer: Viewer, escalation: Escalation) -> Request:
        core = self._core
        vector = core.embed_query(escalation.need)
        subject = escalation.user if is_subject(escalation.user) else None
        with core.database.read() as tx, core.index.current(tx, subject) as retrievers:
            asker = _asker(tx, escalation)
            keys = core.key_cache.admitted(tx, WithheldKeys(asker, only_allowable=True)) if asker else ()
            by_kind = selections_by_kind(
                core, asker or viewer, tx, Selection(keys, conditions=(unexpired(core.clock()),))
            )
            ranking = [hit for some in by_kind.values() for hit in retrievers.relevant(escalation.need, vector, some)]
            matches = redact(viewer, tx, tx.memories.numbered([number for number, _ in ranking[:_MATCHES]]))
            described = _described(viewer, tx, escalation, asker, core.clock())
        return Request(OpenEscalation(**dict(notice_of(escalation)), matches=matches), described)


def count_waiting(viewer: Viewer, tx: Transaction) -> int:
    return count_pending(tx.connection, _whose(viewer))


def _whose(viewer: Viewer) -> str | None:
    """The user whose escalations the viewer answers, or `None` for everyone's."""
    return None if viewer.is_administrator else viewer.id


def _described(viewer: Viewer, tx: Transaction, escalation: Escalation, asker: Viewer | None, now: int) -> Asker:
    source, _, name = escalation.credential.partition(":")
    # A narrowed credential is not shown its user's other tokens.
    token_id = name if source == "token" and not viewer.is_narrowed else None
    return Asker(
        source,
        token_id,
        token_id and token_name(tx.connection, token_id),
        asker.audience if asker else escalation.audience,
        asker.principal.expires_at if asker else None,
        "revoked" if asker is None else "expired" if _has_expired(asker, now) else None,
    )


def _has_expired(asker: Viewer, now: int) -> bool:
    return asker.principal.expires_at is not None and asker.principal.expires_at <= now


def _as_asked(viewer: Viewer, escalation: Escalation) -> Viewer:
    return viewer if escalation.audience is None else viewer.speaking_to(escalation.audience)


def _asker(tx: Transaction, escalation: Escalation) -> Viewer | None:
    agent = holder_of(tx, escalation.user, escalation.credential, Kind.AGENT, escalation.host_role)
    return agent and _as_asked(agent, escalation)


def _may_answer(viewer: Viewer, escalation: Escalation) -> bool:
    return escalation.user == viewer.id or viewer.is_administrator


def _answerable(tx: Transaction, viewer: Viewer, escalation_id: str) -> Escalation:
    escalation = tx.escalations.get(check_id(escalation_id))
    if escalation is None or not _may_answer(viewer, escalation):
        raise _not_found()
    return escalation


def _unanswered(tx: Transaction, viewer: Viewer, escalation_id: str) -> Escalation:
    escalation = _answerable(tx, viewer, escalation_id)
    if escalation.status != "pending":
        raise Conflict("escalation_answered", "The escalation has been answered.")
    return escalation


def _not_found() -> NotFound:
    return NotFound("escalation_not_found", "No such escalation.")
