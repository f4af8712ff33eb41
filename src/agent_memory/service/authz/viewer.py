"""The one place that decides what a caller gets: first by its grants, then by the warrant."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from agent_memory.access.labels import (
    ALL_CUSTOMERS,
    MAX_SCOPES,
    NOWHERE,
    SUBJECT_PREFIX,
    UNLIMITED,
    Patterns,
    are_scopes,
    audience_of,
    is_a_subjects_label,
    is_own_label,
    is_subject,
    own_label,
)
from agent_memory.access.principals import Kind, Principal, Subject
from agent_memory.access.subjects import check_subject_id
from agent_memory.contract.operation import Caller
from agent_memory.domain.memory import AccessKey, Memory, Stamp, Status
from agent_memory.domain.projects import check_project
from agent_memory.domain.turns import Allowance, Turn
from agent_memory.errors import Forbidden, InvalidInput, NotFound
from agent_memory.store.database import Transaction
from agent_memory.warrant.consent import merged
from agent_memory.warrant.decision import Sensitivity, Verdict, decide

GATED = " gated"


def memory_not_found() -> NotFound:
    return NotFound("memory_not_found", "No such memory.")


def application_key_required() -> Forbidden:
    return Forbidden(
        "application_key_required",
        "This needs an application's key. Make one with: agent-memory token create USER --kind harness --subjects",
    )


class Consented(NamedTuple):
    """What the user's consents free of one withheld memory."""

    covers_whole_memory: bool = False
    variables: tuple[str, ...] = ()
    """The names of the single values or parts that are freed, if the whole is not."""

    @property
    def covers_anything(self) -> bool:
        return self.covers_whole_memory or bool(self.variables)


@dataclass(frozen=True, slots=True)
class Viewer:
    """A caller, with its turn and audience. Equality ignores consents, so equal viewers read the same access keys."""

    principal: Principal
    in_turn: bool = False
    is_reticent: bool = False
    """Whether the caller goes without its user's personal matters, as if others were listening."""
    default_scopes: tuple[str, ...] = field(default=(), compare=False)
    project: str | None = field(default=None, compare=False)
    """The project that the request comes from. It narrows searches and listings, and is no permission."""
    turn: Turn | None = field(default=None, compare=False)
    allowances: Mapping[tuple[str, int], tuple[str, ...]] = field(default_factory=dict, compare=False)
    """The consents in force, by memory id and revision: the names of the freed values, or `()` for the whole memory."""

    def as_agent(self) -> "Viewer":
        return replace(self, principal=replace(self.principal, kind=Kind.AGENT))

    def through_the_gate(self) -> "Viewer":
        """This viewer as a gated caller, even if it is a person."""
        return replace(self, in_turn=True)

    def reticent(self) -> "Viewer":
        return replace(self, is_reticent=True)

    def within(self, turn: Turn, now: int) -> "Viewer":
        viewer = self if turn.audience is None else self.speaking_to(turn.audience)
        return replace(viewer.allowing(turn.allowances, now), turn=turn)

    def allowing(self, allowances: Sequence[Allowance], now: int) -> "Viewer":
        in_force = (((each.memory_id, each.revision), each.variables) for each in allowances if now < each.until)
        return replace(self, in_turn=True, allowances=merged(in_force))

    def speaking_to(self, audience: Sequence[str]) -> "Viewer":
        """This viewer, limited to what an audience may read."""
        return replace(self, principal=self.principal.speaking_to(audience_of(audience)))

    def writing_to(self, scopes: Sequence[str]) -> "Viewer":
        if not are_scopes(scopes):
            raise InvalidInput("invalid_scope_label", f"A default scope is at most {MAX_SCOPES} labels.")
        return replace(self, default_scopes=tuple(sorted(set(scopes))))

    def in_project(self, project: str | None) -> "Viewer":
        return replace(self, project=None if project is None else check_project(project))

    def for_subject(self, subject_id: str) -> "Viewer":
        """This application, acting for one end user. A local process needs no key, as it can open the store anyway."""
        me = self.principal
        if me.subject:
            if me.subject.id != subject_id:
                raise InvalidInput("invalid_subject", "A request is for one subject.")
            return self
        if not (me.awaits_subject or me.source == "local"):
            raise application_key_required()
        application = me if me.awaits_subject else me.as_application()
        return replace(self, principal=application.acting_for(check_subject_id(subject_id)))

    def in_person(self) -> "Viewer":
        """For a subject, the viewer that erases: it reads all that is the subject's, and nothing else."""
        return self.as_subject_in_person(self.principal.subject, NOWHERE) if self.principal.subject else self

    def as_subject_in_person(self, subject: Subject, shared: Patterns) -> "Viewer":
        """A subject as an ungated caller, who also reads what this viewer may of `shared`."""
        application = replace(self.principal, id=subject.user, audience=None).as_application(shared)
        return Viewer(replace(application.acting_for(subject.id), kind=Kind.PERSON))

    def without_what_it_owns(self) -> "Viewer":
        """For a subject, a viewer that reads the same shared memories, and is equal for all subjects of a key."""
        me = self.principal
        anyone = replace(me, id=SUBJECT_PREFIX, subject=None).as_application(
            Patterns(me.read.entries - me.read_own.entries)
        )
        return Viewer(replace(anyone, kind=me.kind), self.in_turn, self.is_reticent)

    @property
    def id(self) -> str:
        return self.principal.id

    @property
    def is_subject(self) -> bool:
        return is_subject(self.id)

    @property
    def gated(self) -> bool:
        """Whether what this caller reads may reach a model."""
        return self.principal.kind is not Kind.PERSON or self.in_turn or self.principal.audience is not None

    @property
    def is_trusted(self) -> bool:
        """Whether the caller is trusted to report what the user said: a person or a harness, never an agent."""
        return self.principal.kind is not Kind.AGENT

    @property
    def reports_for_other_agents(self) -> bool:
        """Whether its messages are checked against what any of its user's agents got. That lets it confirm a guess."""
        return self.is_trusted or self.principal.source == "local"

    @property
    def is_harness(self) -> bool:
        return self.principal.kind is Kind.HARNESS

    @property
    def is_narrowed(self) -> bool:
        """Whether the caller's token was made to read less than its user may."""
        return self.principal.read_own != UNLIMITED

    @property
    def audience(self) -> tuple[str, ...] | None:
        return None if self.principal.audience is None else tuple(sorted(self.principal.audience.entries))

    @property
    def in_the_log(self) -> tuple[str, str, str | None, str | None]:
        """How the audit log names this caller: the user, the credential, the turn and the audience."""
        audience = self.audience
        turn = self.turn.id[:12] if self.turn else None
        return self.id, self.principal.credential, turn, None if audience is None else " ".join(audience)

    @property
    def is_administrator(self) -> bool:
        """Whether the caller is a super user who acts as a person, with a credential that is not narrowed."""
        return not self.gated and self.principal.read == self.principal.write == UNLIMITED

    @property
    def signature(self) -> str:
        """The credential's name as it is stored with a write. Its gated and ungated uses get different names."""
        return self.principal.credential + GATED * self.gated

    def stamp(self, now: int) -> Stamp:
        return Stamp(self.id, self.principal.source, now)

    def may_read(self, key: AccessKey) -> bool:
        """Whether the caller may be given a memory. One that it may not must look absent."""
        if key.withdrawn and not (self.is_administrator or (key.owner == self.id and self.principal.audience is None)):
            return False
        return self.may_know_of(key)

    def may_know_of(self, key: AccessKey) -> bool:
        """Whether the caller may see a memory's id. It is `may_read`, but also holds for a withdrawn memory."""
        return self._has_access(key) and (not self.gated or self._verdict(key) is Verdict.PASS)

    def may_be_told(self, then: AccessKey, now: AccessKey, *, is_withdrawal: bool) -> bool:
        """Whether the caller gets an event. It needs access to the memory both just after the change and now."""
        return (self.may_know_of(then) if is_withdrawal else self.may_read(then)) and (
            now is then or self.may_know_of(now)
        )

    def withholds(self, key: AccessKey) -> bool:
        """Whether the user may read a memory, and only the warrant keeps it from this caller."""
        return self._has_access(key) and (not key.withdrawn or key.owner == self.id) and not self.may_read(key)

    def why_withheld(self, memory: Memory) -> str:
        return memory.classification.why or "audience"

    def consent_could_free(self, key: AccessKey) -> bool:
        """Whether a consent would free a withheld memory. It never widens read rights or an audience."""
        return self.withholds(key) and not key.withdrawn and self._verdict(key, consented=True) is Verdict.MINIMAL

    def withheld_parts(self, memory: Memory) -> dict[str, Memory]:
        """By name, the parts of a memory that the caller does not get without a consent, each as a memory."""
        parts = {name: memory.of_parts([part]) for name, part in memory.named_parts.items()}
        return {name: part for name, part in parts.items() if not self.may_read(part.key)}

    def hidden_parts(self, memory: Memory) -> list[str]:
        """The names of the parts that the caller does not get, even by the consents in force."""
        consent = self.consent_for(memory)
        return [
            name
            for name, part in self.withheld_parts(memory).items()
            if not ((consent.covers_whole_memory or name in consent.variables) and self.consent_could_free(part.key))
        ]

    def consent_for(self, memory: Memory) -> Consented:
        variables = self.allowances.get((memory.id, memory.revision))
        if variables is None or not self.consent_could_free(memory.whole().key):
            return Consented()
        return Consented(covers_whole_memory=not variables, variables=variables)

    def may_read_whole(self, memory: Memory) -> bool:
        """Whether the caller may be given the whole of a memory, by a consent or without."""
        return self.may_read(memory.key) or self.consent_for(memory).covers_whole_memory

    def readable_part(self, memory: Memory) -> Memory:
        """A memory without the text that no model gets: all of a withdrawn one, and guidance that nobody approved."""
        if not self.gated:
            return memory
        if memory.status is Status.WITHDRAWN:
            return memory.without_text()
        hidden = [name for name in memory.hidden_from_agents if getattr(memory, name)]
        return memory.without_text(hidden) if hidden else memory

    def may_be_informed(self, key: AccessKey, informing: frozenset[str]) -> bool:
        """Whether a harness may get a withheld memory's text, for its model to know but not to say."""
        return (
            self.is_harness and bool(key.classes) and informing.issuperset(key.classes) and self.consent_could_free(key)
        )

    def _has_access(self, key: AccessKey) -> bool:
        """Whether grants, ownership, a flag and a hold let the caller read a memory, before the warrant applies."""
        me = self.principal
        if key.held and self.gated and key.owner != me.id:
            return False
        by_grant = self.reads_any(key.labels) and _is_cleared_for(me.read, key)
        return by_grant or (key.owner == me.id and me.read_own.covers_any(key.labels))

    def reads_any(self, labels: Iterable[str]) -> bool:
        """The label rule: whether the caller may read at least one of these labels."""
        return any(self._is_granted(self.principal.read, label) for label in labels)

    def _is_granted(self, granted: Patterns, label: str) -> bool:
        """Whether a grant covers a label. A gated caller never gets another user's private scope."""
        is_closed = self.gated and is_own_label(label) and label != own_label(self.id)
        return granted.covers(label) and not is_closed

    def _verdict(self, key: AccessKey, *, consented: bool = False) -> Verdict:
        audience = self.principal.audience
        may_read = audience is None or (audience.covers_any(key.labels) and _is_cleared_for(audience, key))
        is_at_home = key.flows_to_its_owner and key.owner == self.id and self._speaks_to_its_user_alone
        sensitivity = Sensitivity.INTERNAL if is_at_home else key.sensitivity
        # A personal matter is its owner's to give away, and a subject can give away nothing but its own.
        is_theirs_to_give = key.owner == self.id or not (key.flows_to_its_owner or self.is_subject)
        return decide(sensitivity, audience_may_read=may_read, consented=consented and is_theirs_to_give)

    @property
    def _speaks_to_its_user_alone(self) -> bool:
        return not self.is_reticent and self.audience in (None, (own_label(self.id),))

    @property
    def sees_customer_labels(self) -> bool:
        """Whether the caller and its audience may see which customers a flagged memory names."""
        audience = self.principal.audience
        return self.principal.read.covers(ALL_CUSTOMERS) and (audience is None or audience.covers(ALL_CUSTOMERS))

    def enrol(self, tx: Transaction) -> None:
        """List a subject, as anything is stored for it. An administrator can then find it by its id, to erase it."""
        if subject := self.principal.subject:
            tx.subjects.add(subject)

    def find(self, tx: Transaction, memory_id: str) -> Memory | None:
        memory = tx.memories.get(memory_id)
        return memory if memory and self.may_read(memory.key) else None

    def fetch(self, tx: Transaction, memory_id: str) -> Memory:
        if memory := self.find(tx, memory_id):
            return memory
        raise memory_not_found()

    def wrote_last(self, memory: Memory) -> bool:
        """Whether this credential made the last edit, and may still act for the memory's owner."""
        return memory.written_with == self.signature and (memory.owner_id == self.id or self.reads_any(memory.scopes))

    def an_agent_wrote(self, memory: Memory) -> bool:
        """Whether the memory is this user's, and a gated caller made its last edit."""
        return memory.owner_id == self.id and (memory.written_with or "").endswith(GATED)

    def require(self, caller: Caller) -> None:
        """Refuse a caller that is not of the kind that an operation needs."""
        if self.principal.awaits_subject and caller != "application":
            raise InvalidInput(
                "subject_required",
                "An application's key acts for one end user at a time. Name one with Memory-Subject, or with subject()"
                " in Python. For anything else, use another token.",
            )
        match caller:
            case "application" if self.in_turn or not (self._is_an_application or self._has_full_reach_in_person):
                raise application_key_required()
            case "owner" if self.in_turn or not (self.is_subject and self.is_trusted):
                self.require_person()
            case "trusted" if not self.is_trusted:
                raise Forbidden(
                    "person_required", "Only a person or a harness may do this. Nothing an agent says is consent."
                )
            case "person":
                self.require_person()
            case "administrator":
                self.require_administrator()

    @property
    def _is_an_application(self) -> bool:
        me = self.principal
        return me.source == "local" or (self.is_trusted and (me.awaits_subject or self.is_subject))

    @property
    def _has_full_reach_in_person(self) -> bool:
        return not self.gated and self.principal.read_own == self.principal.write_own == UNLIMITED

    def require_person(self) -> None:
        if self.gated:
            raise Forbidden("person_required", "Only a person may do this, not an agent or a harness.")

    def require_super_user(self) -> None:
        """Require a super user who acts as a person. Unlike an administrator's, the credential may be narrowed."""
        self.require_person()
        if not self.principal.super_user:
            raise Forbidden("super_user_required", "Only a super user may do this.")

    def require_administrator(self) -> None:
        self.require_person()
        if not self.is_administrator:
            raise Forbidden("super_user_required", "Only a super user may do this, with a credential of full reach.")

    def acts_as_owner(self, memory: Memory) -> bool:
        return memory.owner_id == self.id or self.principal.super_user

    @property
    def is_cleared(self) -> bool:
        """Whether the caller may review flagged memories, which takes reading and writing `customer:*`."""
        return self.principal.read.covers(ALL_CUSTOMERS) and self.principal.write.covers(ALL_CUSTOMERS)

    def may_review(self, key: AccessKey) -> bool:
        """Whether a memory waits for a review that this caller's user may give. Nobody reviews their own hold."""
        if key.flagged and self.is_cleared:
            return True
        return key.held and self.may_lift_hold(key)

    def may_lift_hold(self, key: AccessKey) -> bool:
        """Whether the caller writes all of a memory's shared scopes, and is a super user or not its owner."""
        is_another = key.owner != self.id or self.principal.super_user
        return is_another and all(map(self.principal.write.covers, key.shared_with))

    def require_owner(self, memory: Memory) -> None:
        if not self.acts_as_owner(memory):
            raise Forbidden("not_memory_owner", "Only the owner of a memory may do this.")

    def require_editor(self, memory: Memory) -> None:
        self.require_owner(memory)
        if not all(map(self.principal.write_own.covers, memory.scopes)):
            raise _not_writable()

    def require_writable(self, scopes: Iterable[str]) -> None:
        for label in scopes:
            is_anothers = is_a_subjects_label(label) and label != own_label(self.id)
            if is_anothers or not self._is_granted(self.principal.write, label):
                raise _not_writable()


HOST = Viewer(Principal("host", Kind.PERSON, "local", "local:host", True, UNLIMITED, UNLIMITED))
"""The viewer for trusted code in this process. It has full access, as that code could read the database anyway."""


def _is_cleared_for(patterns: Patterns, key: AccessKey) -> bool:
    """Whether these patterns pass a memory's flag. A flagged memory is only for readers of `customer:*`."""
    return not key.flagged or patterns.covers(ALL_CUSTOMERS)


def _not_writable() -> Forbidden:
    return Forbidden("scope_not_writable", "You may not write to every scope of this memory.")
