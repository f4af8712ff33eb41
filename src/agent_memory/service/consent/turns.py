"""Turns, and the consents that live in them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from agent_memory.access.credentials import hash_token, new_handle
from agent_memory.access.labels import is_subject
from agent_memory.common.times import HOUR
from agent_memory.contract.consent import CONSENT, OPEN_TURN, NewConsent, NewTurn, TurnView
from agent_memory.domain.filters import Selection, unexpired
from agent_memory.domain.memory import AccessKey, Memory
from agent_memory.domain.turns import AGENT_SESSION, Allowance, Turn
from agent_memory.errors import InvalidInput, NotFound
from agent_memory.service.audit import decision
from agent_memory.service.authz.key_cache import WithheldKeys
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.consent.coverage import freed_by
from agent_memory.service.handlers import UseCase, handles
from agent_memory.store.database import Transaction
from agent_memory.store.tables.audit import Decision
from agent_memory.warrant.consent import CONSENT_LASTS, Consent
from agent_memory.warrant.judge import JudgeFailed
from agent_memory.warrant.policy import Policy

_TURNS_PER_USER = 2000
_CONSENTS_PER_TURN = 50
_MEMORIES_PER_CONSENT = 1000

_Covered = Sequence[tuple[Memory, tuple[str, ...]]]
_Keys = Mapping[int, AccessKey]


class Turns(UseCase):
    @handles(OPEN_TURN)
    def open(self, viewer: Viewer, wanted: NewTurn) -> TurnView:
        """Begin a turn. The reply does not reveal whether the message consents to any memory."""
        handle = new_handle()
        turn, entries = self.planned(viewer, wanted, handle)
        with self._core.database.write() as tx:
            tx.turns.begin(turn, _TURNS_PER_USER)
            viewer.enrol(tx)
            tx.decisions.add(entries)
        return TurnView(turn=handle, expires_at=turn.expires_at)

    def planned(self, viewer: Viewer, wanted: NewTurn, handle: str) -> tuple[Turn, list[Decision]]:
        """Build a turn, with any consent in its message, and its audit log entries. Nothing is stored yet."""
        core, now = self._core, self._core.clock()
        if wanted.audience is not None:
            viewer = viewer.speaking_to(wanted.audience)
        session = f"named: {wanted.session}" if wanted.session else viewer.principal.credential
        turn = Turn(
            hash_token(handle),
            viewer.id,
            session if viewer.is_trusted else AGENT_SESSION + session,
            now,
            now + HOUR,
            wanted.message or "",
            viewer.is_trusted,
            viewer.audience,
        )
        viewer = viewer.within(turn, now)
        gate = core.current_gate()
        entries: list[Decision] = []
        try:
            consent = gate.hear(turn.message, now) if turn.is_trusted else None
        except JudgeFailed as failure:
            consent, entries = None, [decision(now, "judge", failure.message, "block", viewer)]
        if consent:
            covered = self._covered(viewer, consent)
            turn, entries = _with_consent(turn, consent, covered), _logged(viewer, covered, "the user's message", now)
        return turn, entries

    @handles(CONSENT)
    def consent(self, viewer: Viewer, given: NewConsent) -> TurnView:
        """Record the user's explicit consent. The reply does not reveal which memories it covers."""
        core = self._core
        if not given.ids and (given.variables or not (given.classes or given.need)):
            raise InvalidInput("ids_required", "Name classes, ids or a need. variables needs ids.")
        viewer, now = self.enter(viewer, given.turn), core.clock()
        named = tuple(given.classes), tuple(given.ids), tuple(given.variables)
        consent = Consent(now + CONSENT_LASTS, *named, need=given.need or "")
        covered = self._covered(viewer, consent)
        with core.database.write() as tx:
            turn = _open_turn(tx, viewer, given.turn, now)
            if len(turn.consents) >= _CONSENTS_PER_TURN:
                raise InvalidInput("consents_too_many", f"A turn takes at most {_CONSENTS_PER_TURN} consents.")
            tx.turns.update(_with_consent(turn, consent, covered))
            reason = " ".join(["an explicit yes", *given.classes])
            tx.decisions.add(_logged(viewer, covered, reason, now) or [decision(now, "consent", reason, None, viewer)])
        return TurnView(turn=given.turn, expires_at=turn.expires_at)

    def enter(self, viewer: Viewer, handle: str | None) -> Viewer:
        """The viewer within a turn. An ended turn is an error, since going on without it would drop its audience."""
        if handle is None:
            return viewer
        viewer.require("any")
        now = self._core.clock()
        with self._core.database.read() as tx:
            return viewer.within(_open_turn(tx, viewer, handle, now), now)

    def _covered(self, viewer: Viewer, consent: Consent) -> _Covered:
        """The memories that a consent frees. Words match only current ones, as old ones would be ambiguous."""
        core = self._core
        with core.database.read() as tx:
            policy, by_id = core.policies.gate(tx).policy, list(tx.memories.many(consent.ids).values())
            numbers = core.key_cache.admitted(tx, WithheldKeys(viewer, only_allowable=True, or_with_parts=True))
            known = core.key_cache.keys(tx, numbers)
        keys = {number: known[number] for number in numbers}
        # A message that repeats a note must not make the words for that note ambiguous.
        of_notes = {number: key for number, key in keys.items() if key.kind == "note"}
        covered = [] if consent.classes else self._freed(viewer, consent, by_id, of_notes, policy)
        if consent.classes or (not covered and len(of_notes) < len(keys)):
            covered = self._freed(viewer, consent, by_id, keys, policy)
        return covered

    def _freed(self, viewer: Viewer, consent: Consent, by_id: list[Memory], keys: _Keys, policy: Policy) -> _Covered:
        """What a consent frees of the memories that it has the ids of, and of the current ones with these keys."""
        classes, names = consent.classes_and_names(policy)
        found = by_id + self._named(names, keys, policy)
        of_classes = (number for number, key in keys.items() if key.has_parts or classes.issuperset(key.classes))
        selection = Selection(tuple(of_classes) if classes else (), conditions=(unexpired(self._core.clock()),))
        # The newest are mostly enough to fill a consent.
        for most in (_MEMORIES_PER_CONSENT * 3 // 2, None):
            with self._core.database.read() as tx:
                newest = tx.memories.last_updated(selection, most) if selection.keys else []
            memories = {memory.id: memory for memory in found + newest}
            covers = freed_by(viewer, consent, memories.values(), policy)
            if len(newest) != most or len(covers) >= _MEMORIES_PER_CONSENT:
                break
        return [(memories[memory_id], freed) for memory_id, freed in covers.items()][:_MEMORIES_PER_CONSENT]

    def _named(self, names: Sequence[str], keys: _Keys, policy: Policy) -> list[Memory]:
        """The current memories with these keys that the names could fit."""
        if not names:
            return []
        core, now = self._core, self._core.clock()
        # A subject has few secrets. All are read, so that the index need not keep those of every subject.
        own = tuple(number for number, key in keys.items() if is_subject(key.owner))
        ids: set[str] = set()
        if shared := keys.keys() - own:
            with core.secret_caches.names.current(shared, policy) as index:
                ids.update(*(index.candidates(name, shared) for name in names))
        with core.database.read() as tx:
            found = tx.memories.last_updated(Selection(own), None) if own else []
            return [each for each in (*found, *tx.memories.many(ids).values()) if each.is_current(now)]


def _open_turn(tx: Transaction, viewer: Viewer, handle: str, now: int) -> Turn:
    turn = tx.turns.open(hash_token(handle.strip()), now)
    if turn is None or turn.user != viewer.id:
        raise NotFound("turn_not_found", "No such turn, or it has ended. Open a new one.")
    return turn


def _with_consent(turn: Turn, consent: Consent, covered: _Covered) -> Turn:
    allowances = (Allowance(memory.id, memory.revision, names, consent.until) for memory, names in covered)
    return replace(turn, consents=(*turn.consents, consent), allowances=(*turn.allowances, *allowances))


def _logged(viewer: Viewer, covered: _Covered, reason: str, now: int) -> list[Decision]:
    return [decision(now, "consent", reason, None, viewer, memory, names) for memory, names in covered]
