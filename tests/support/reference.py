"""The rules of access, supersession, provenance and sensitivity, written as plainly as they can be."""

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
    inherited: bool = False
    withdrawn: bool = False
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
        return readable and not (actor.is_agent and note.sensitive)

    def sees(self, actor, key):
        return self.knows(actor, key) and (not self.notes[key].withdrawn or self.notes[key].owner == actor.user)

    def replacements(self, key):
        return [other for other, note in self.notes.items() if key in note.supersedes and not note.withdrawn]

    def status(self, key):
        return "withdrawn" if self.notes[key].withdrawn else "superseded" if self.replacements(key) else "active"

    def view(self, actor, key):
        note, status = self.notes[key], self.status(key)
        replacements = [each for each in self.replacements(key) if self.sees(actor, each) and status == "superseded"]
        return {
            "status": status,
            "scopes": sorted(note.scopes),
            "sensitivity": "sensitive" if note.sensitive else "internal",
            "supersedes": [each for each in note.supersedes if self.knows(actor, each)],
            "evidenceMemoryIds": [each for each in note.cites if self.knows(actor, each)],
            "supersededBy": replacements[-1] if replacements else None,
            "review": next((each for each in note.review_sources if self.knows(actor, each)), None),
        }

    def create(self, actor, key, scopes, cites, supersedes, sensitive):
        require(scopes <= self.holds(actor), "scope_not_writable")
        require(all(self.sees(actor, each) for each in cites), "invalid_evidence")
        for old in supersedes:
            self._replaceable(actor, old, scopes)
        self.notes[key] = Note(actor.user, scopes, cites, [], sensitive, actor)
        self._link(key, supersedes)

    def revise(self, actor, key, scopes, sensitive):
        note = self.notes[key]
        if not self.sees(actor, key):
            require(note.writer == actor, "id_unavailable")
            raise Refused("memory_withdrawn" if note.withdrawn else "id_unavailable")
        self._own(actor, key)
        require(self.status(key) == "active", "memory_superseded")
        require(scopes <= self.holds(actor), "scope_not_writable")
        live = (self.notes[old] for old in note.supersedes if not self.notes[old].withdrawn)
        require(all(old.scopes <= scopes for old in live), "supersede_scope_narrowing")
        note.scopes, note.declared_sensitive, note.writer, note.review_sources = (
            scopes,
            sensitive,
            actor,
            self._unanswered(actor, note),
        )
        self._inherit()

    def withdraw(self, actor, key):
        require(self.sees(actor, key) or self.notes[key].writer == actor, "memory_not_found")
        self._own(actor, key)
        self._flag(key)
        self.notes[key].withdrawn = True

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
            self._link(key, [old])

    def restore(self, actor, key):
        require(not actor.is_agent, "person_required")
        require(self.sees(actor, key), "memory_not_found")
        self._own(actor, key)
        for replacement in self.replacements(key):
            self.notes[replacement].supersedes.remove(key)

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
        note = self.notes[start]
        return start == goal or (not note.withdrawn and any(self._leads_to(each, goal) for each in note.supersedes))

    def _link(self, key, older):
        were_active = [old for old in older if self.status(old) == "active"]
        self.notes[key].supersedes += older
        for old in were_active:
            self._flag(old)
        self._inherit()

    def _flag(self, source):
        for key, note in self.notes.items():
            if source in note.cites and source not in note.supersedes and self.status(key) == "active":
                readers = [
                    (self.notes[each].scopes, self.notes[each].sensitive) for each in [source, *note.review_sources]
                ]
                note.review_sources += [source] * (readers[0] not in readers[1:])

    def _inherit(self):
        for _ in self.notes:
            for note in self.notes.values():
                note.inherited |= any(self.notes[source].sensitive for source in note.cites + note.supersedes)


def require(condition, code):
    if not condition:
        raise Refused(code)
