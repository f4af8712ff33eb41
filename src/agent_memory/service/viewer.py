"""The one place that decides what a caller gets: the read rule, then the warrant."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from agent_memory.access.labels import ALL_CUSTOMERS, UNLIMITED, Patterns, is_label, is_pattern
from agent_memory.access.principals import Kind, Principal
from agent_memory.errors import Forbidden, InvalidInput, NotFound
from agent_memory.memories.record import AccessKey, Memory, Stamp
from agent_memory.memories.views import Identity
from agent_memory.store.database import Transaction
from agent_memory.warrant.decision import Verdict, decide

_MAX_AUDIENCE = 256


def memory_not_found() -> NotFound:
    return NotFound("memory_not_found", "No such memory.")


@dataclass(frozen=True, slots=True)
class Viewer:
    principal: Principal
    in_turn: bool = False
    default_scopes: tuple[str, ...] = ()

    def as_agent(self) -> "Viewer":
        return replace(self, principal=replace(self.principal, kind=Kind.AGENT))

    def within_a_turn(self) -> "Viewer":
        return replace(self, in_turn=True)

    def speaking_to(self, audience: Sequence[str]) -> "Viewer":
        if len(audience) > _MAX_AUDIENCE or not all(map(is_pattern, audience)):
            raise InvalidInput("invalid_audience", f"An audience is at most {_MAX_AUDIENCE} labels or namespace:*.")
        return replace(self, principal=self.principal.speaking_to(Patterns.of(audience)))

    def writing_to(self, scopes: Sequence[str]) -> "Viewer":
        if len(set(scopes)) > 16 or not all(map(is_label, scopes)):
            raise InvalidInput("invalid_scope_label", "A default scope is at most 16 labels.")
        return replace(self, default_scopes=tuple(sorted(set(scopes))))

    @property
    def id(self) -> str:
        return self.principal.id

    @property
    def gated(self) -> bool:
        """Whether what this caller reads may reach a model."""
        return self.principal.kind is not Kind.PERSON or self.in_turn or self.principal.audience is not None

    @property
    def is_administrator(self) -> bool:
        """A super user, as a person, with a credential that narrows nothing."""
        return not self.gated and self.principal.read == self.principal.write == UNLIMITED

    @property
    def signature(self) -> str:
        """Marks a write as this credential's own. Lowered to an agent's, a person's credential counts as another."""
        return f"{self.principal.credential}{' gated' * self.gated}"

    def stamp(self, now: int) -> Stamp:
        return Stamp(self.id, self.principal.source, now)

    def identity(self) -> Identity:
        me = self.principal
        return Identity(id=me.id, kind=me.kind, read=sorted(me.read.entries), write=sorted(me.write.entries))

    def sees(self, key: AccessKey) -> bool:
        """Whether the caller may be given a memory. One that it may not must look absent."""
        if key.withdrawn and not (self.is_administrator or (key.owner == self.id and self.principal.audience is None)):
            return False
        return self.knows_of(key)

    def knows_of(self, key: AccessKey) -> bool:
        """The same, but for withdrawal: a former reader may still meet the id in another memory."""
        me = self.principal
        if not (_reaches(me.read, key) or (key.owner == me.id and me.read_own.covers_any(key.labels))):
            return False
        heard = me.audience is None or _reaches(me.audience, key)
        return not self.gated or decide(key.sensitivity, audience_may_read=heard) is Verdict.PASS

    @property
    def sees_customer_labels(self) -> bool:
        audience = self.principal.audience
        return self.principal.read.covers(ALL_CUSTOMERS) and (audience is None or audience.covers(ALL_CUSTOMERS))

    def find(self, tx: Transaction, memory_id: str) -> Memory | None:
        memory = tx.memories.get(memory_id)
        return memory if memory and self.sees(memory.key) else None

    def fetch(self, tx: Transaction, memory_id: str) -> Memory:
        if memory := self.find(tx, memory_id):
            return memory
        raise memory_not_found()

    def wrote(self, memory: Memory) -> bool:
        return memory.written_with == self.signature

    def require_person(self) -> None:
        if self.gated:
            raise Forbidden("person_required", "Only a person may do this, not an agent or a harness.")

    def require_administrator(self) -> None:
        self.require_person()
        if not self.is_administrator:
            raise Forbidden("super_user_required", "Only a super user may do this, with a credential of full reach.")

    def require_owner(self, memory: Memory) -> None:
        if memory.owner_id != self.id and not self.principal.super_user:
            raise Forbidden("not_memory_owner", "Only the owner of a memory may do this.")

    def require_editor(self, memory: Memory) -> None:
        self.require_owner(memory)
        _require_covered(self.principal.write_own, memory.scopes)

    def require_writable(self, scopes: Iterable[str]) -> None:
        _require_covered(self.principal.write, scopes)


def _reaches(patterns: Patterns, key: AccessKey) -> bool:
    return patterns.covers_any(key.labels) and (not key.flagged or patterns.covers(ALL_CUSTOMERS))


def _require_covered(patterns: Patterns, scopes: Iterable[str]) -> None:
    if not all(map(patterns.covers, scopes)):
        raise Forbidden("scope_not_writable", "You may not write to every scope of this memory.")
