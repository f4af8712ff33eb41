"""The rules of access, supersession, provenance and sensitivity, written as plainly as they can be."""

from contextlib import contextmanager
from dataclasses import dataclass, field


class Refused(Exception):
    pass


@dataclass
class Note:
    owner: str
    scopes: set
    cites: list
    supersedes: list
    declared_sensitive: bool
    writer: "Actor"
    held: bool = False
    expired: bool = False
    inherited: bool = False
    withdrawn: bool = False
    accepted: set = field(default_factory=set)
    review_sources: list = field(default_factory=list)

    @property
    def sensitive(self):
        return self.declared_sensitive or self.inherited


@dataclass(frozen=True)
class Actor:
    user: str
    is_agent: bool


class Reference:
    def __init__(self, labels):
        self.labels = labels
        self.notes = {}
        self.pins = set()

    def holds(self, actor):
        return {*self.labels[actor.user], f"user:{actor.user}"}

    def knows(self, actor, key):
        note = self.notes[key]
        readable = note.owner == actor.user or bool(note.scopes & self.holds(actor))
        is_kept_back = note.sensitive or (note.held and note.owner != actor.user)
        return readable and not (actor.is_agent and is_kept_back)

    def sees(self, actor, key):
        return self.knows(actor, key) and (not self.notes[key].withdrawn or self.notes[key].owner == actor.user)

    def newer(self, key):
        return [other for other, note in self.notes.items() if key in note.supersedes]

    def can_have(self, readers_of, key):
        """Whether whoever is given one note can be given another."""
        old, new = self.notes[readers_of], self.notes[key]
        only_the_owners_agents = old.held or old.scopes == {f"user:{old.owner}"}
        return (
            old.scopes <= new.scopes
            and (old.sensitive or not new.sensitive)
            and (old.expired or not new.expired)
            and (not new.held or (old.owner == new.owner and only_the_owners_agents))
        )

    def successors(self, key, via=None, accepted=None):
        """Each standing note that supersedes this one, directly or through a chain, and whether it hides it."""
        via, accepted, owner = via or key, accepted or key, self.notes[key].owner
        for other in self.newer(via):
            note = self.notes[other]
            is_accepted = any(
                other in self.notes[each].accepted for each in (key, via) if self.notes[each].owner == owner
            )
            last_accepted = other if is_accepted else accepted
            hides = not note.withdrawn and (self.can_have(key, other) or self.can_have(last_accepted, other))
            if not note.withdrawn:
                yield other, hides
            if not hides and (note.withdrawn or note.sensitive or note.held or note.expired):
                yield from self.successors(key, other, last_accepted)

    def replacements(self, key):
        return sorted({other for other, hides in self.successors(key) if hides})

    def proposals(self, key):
        """What waits in the owner's inbox."""
        return sorted(other for other, _ in self.successors(key)) if self.status(key) == "active" else []

    def status(self, key):
        return "withdrawn" if self.notes[key].withdrawn else "superseded" if self.replacements(key) else "active"

    def view(self, actor, key):
        note, status = self.notes[key], self.status(key)
        replacements = [each for each in self.replacements(key) if self.sees(actor, each)]
        waiting = sorted(each for each, _ in self.successors(key) if self.sees(actor, each))
        is_asked = self.proposals(key) and actor == Actor(note.owner, False)
        return {
            "status": status,
            "scopes": sorted(note.scopes),
            "sensitivity": "sensitive" if note.sensitive else "internal",
            "supersedes": [each for each in note.supersedes if self.knows(actor, each)],
            "evidenceMemoryIds": []
            if actor.is_agent and note.withdrawn
            else [each for each in note.cites if self.knows(actor, each)],
            "supersededBy": (replacements or waiting or [None])[-1] if status == "superseded" else None,
            "pendingSupersedes": [
                each
                for each in note.supersedes
                if self.knows(actor, each) and self.status(each) == "active" and not note.withdrawn
            ]
            or None,
            "proposedReplacements": sorted(set(waiting))[::-1] if is_asked else None,
            "review": next((each for each in note.review_sources if self.knows(actor, each)), None),
        }

    def create(self, actor, key, scopes, cites, supersedes, trouble):
        require(scopes <= self.holds(actor), "scope_not_writable")
        require(all(self.sees(actor, each) for each in cites), "invalid_evidence")
        for old in supersedes:
            self._replaceable(actor, old, scopes)
        with self._side_effects():
            self.notes[key] = Note(actor.user, scopes, cites, [], False, actor)
            self._write(key, trouble)
            self._link(actor, key, supersedes)

    def revise(self, actor, key, scopes, trouble):
        note = self.notes[key]
        if not self.sees(actor, key):
            require(note.writer == actor, "id_unavailable")
            raise Refused("memory_withdrawn" if note.withdrawn else "id_unavailable")
        self._own(actor, key)
        require(self.status(key) == "active", "memory_superseded")
        require(scopes <= self.holds(actor), "scope_not_writable")
        live = (self.notes[old] for old in note.supersedes if not self.notes[old].withdrawn)
        require(all(old.scopes & note.scopes <= scopes for old in live), "supersede_scope_narrowing")
        with self._side_effects():
            note.scopes, note.writer, note.review_sources = scopes, actor, self._unanswered(actor, note)
            self._write(key, trouble)

    def withdraw(self, actor, key):
        note = self.notes[key]
        require(self.sees(actor, key) or note.writer == actor, "memory_not_found")
        reviews_its_hold = (
            note.held and note.owner != actor.user and note.scopes - {f"user:{note.owner}"} <= self.holds(actor)
        )
        require(note.owner == actor.user or reviews_its_hold, "not_memory_owner")
        require(not note.withdrawn, "memory_withdrawn")
        self._flag(key, is_withdrawal=True)
        with self._side_effects():
            note.withdrawn = True

    def confirm(self, actor, key):
        self._editable(actor, key)
        require(self.status(key) == "active", "memory_superseded")
        self.notes[key].review_sources = self._unanswered(actor, self.notes[key])

    def link(self, actor, key, old):
        require(key != old, "self_supersede")
        self._editable(actor, key)
        if not (old in self.notes[key].supersedes and self.knows(actor, old)):
            self._replaceable(actor, old, self.notes[key].scopes)
            require(not self._leads_to(old, key), "supersede_cycle")
        with self._side_effects():
            self._link(actor, key, [old])

    def accept(self, actor, key):
        require(not actor.is_agent, "person_required")
        require(self.sees(actor, key), "memory_not_found")
        self._own(actor, key)
        require(self.proposals(key), "no_proposal")
        with self._side_effects():
            self.notes[key].accepted.update(self.proposals(key))

    def restore(self, actor, key):
        require(not actor.is_agent, "person_required")
        require(self.sees(actor, key), "memory_not_found")
        self._own(actor, key)
        with self._side_effects():
            self.notes[key].accepted.clear()
            for other in self.newer(key):
                if not self.notes[other].withdrawn or self.newer(other):
                    self.notes[other].supersedes.remove(key)

    def pin(self, actor, key):
        require(self.sees(actor, key), "memory_not_found")
        require(not self.notes[key].withdrawn, "memory_withdrawn")
        self.pins.add((actor.user, key))

    def _unanswered(self, actor, note):
        return [source for source in note.review_sources if actor.is_agent and not self.knows(actor, source)]

    def _own(self, actor, key):
        require(self.notes[key].owner == actor.user, "not_memory_owner")
        require(not self.notes[key].withdrawn, "memory_withdrawn")

    def _editable(self, actor, key):
        require(self.sees(actor, key), "memory_not_found")
        self._own(actor, key)
        require(self.notes[key].scopes <= self.holds(actor), "scope_not_writable")

    def _replaceable(self, actor, old, scopes):
        require(self.sees(actor, old), "memory_not_found")
        require(not self.notes[old].withdrawn, "memory_withdrawn")
        require(self.notes[old].scopes <= scopes, "supersede_scope_narrowing")

    def _leads_to(self, start, goal):
        return start == goal or any(self._leads_to(each, goal) for each in self.notes[start].supersedes)

    def _write(self, key, trouble):
        note = self.notes[key]
        note.declared_sensitive, note.expired = trouble == "sensitive", trouble == "expired"
        note.held = trouble == "held" and note.scopes != {f"user:{note.owner}"}

    def _link(self, actor, key, older):
        for old in older:
            self.notes[key].supersedes += [old] * (old not in self.notes[key].supersedes)
            if actor == Actor(self.notes[old].owner, False):
                self.notes[old].accepted.add(key)

    @contextmanager
    def _side_effects(self):
        were_active = [key for key in self.notes if self.status(key) == "active"]
        yield
        self._inherit()
        for key in were_active:
            if self.status(key) == "superseded":
                self._flag(key)

    def _flag(self, source, is_withdrawal=False):
        for key, note in self.notes.items():
            replaces_it = source in note.supersedes or (self.replacements(source)[-1:] == [key] and not is_withdrawal)
            if source in note.cites and not replaces_it and self.status(key) == "active":
                sources = (self.notes[each] for each in [source, *note.review_sources])
                readers = [(each.scopes, each.sensitive, each.held) for each in sources]
                note.review_sources += [source] * (readers[0] not in readers[1:])

    def _inherit(self):
        for _ in self.notes:
            for note in self.notes.values():
                note.inherited |= any(self.notes[source].sensitive for source in note.cites + note.supersedes)


def require(condition, code):
    if not condition:
        raise Refused(code)
