"""Stores Claude Code's memory files with ordinary writes, so that importing needs no administrator.

All text is stored first and all links after it, even where one write could do both. So a run that was cut short and
repeated leaves the same revisions as one that was not.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from pathlib import Path

from agent_memory.contract.memory import MemoryView
from agent_memory.errors import Conflict, Forbidden, InvalidInput, PreconditionFailed
from agent_memory.transfer.claude.files import MemoryFile, front_of, squeezed, text_of
from agent_memory.transfer.claude.identity import NO_FACTS
from agent_memory.transfer.claude.notes import Note, Notes
from agent_memory.transfer.claude.rows import all_text, is_withheld_there, text_evidence
from agent_memory.transfer.json_input import Row, Summary, invalid
from agent_memory.transfer.output import progress
from agent_memory.transfer.parts import MOST_EVIDENCE, link, part_id
from agent_memory.transfer.target import Target, find
from agent_memory.transfer.withheld import summarized, withheld_of

_REVISIONS_COMPARED = 200


class Migration:
    """Writes planned notes to the target, links them, and deletes their files if asked to."""

    def __init__(self, notes: Notes, target: Target) -> None:
        self._notes, self._target = notes, target
        self._stored: dict[Note, Row] = {}
        self._conflicts: list[Row] = []
        self._named: defaultdict[str, list[Note]] = defaultdict(list)
        for note in notes.notes:
            for name in {note.file.name.casefold(), note.file.path.stem.casefold()}:
                self._named[name].append(note)

    def require_migrated(self, paths: Sequence[Path]) -> None:
        """Refuse these missing files, unless an earlier run imported them and so may have deleted them."""
        sources = {each.source for each in self._target.iter_memories()} if paths else ()
        for path in paths:
            if str(path.parent.resolve() / path.name) not in sources:
                raise invalid(path, "No such file or directory")

    def run(self, *, delete: bool) -> Summary:
        self._each("Importing", self._notes.notes, self._store)
        self._each("Linking", list(self._stored), self._link)
        for index in self._notes.stored_indexes():
            self._target.withdraw(index.id, index.revision, reason=NO_FACTS)
        withheld = []
        for note, outcome in self._stored.items():
            copies = [self._target.get(part["id"]) for part in note.parts]
            kept_back = {copy.id: withheld_of(copy) for copy in copies}
            withheld.append((note.origin, kept_back))
            if self._notes.options.scopes and set(copies[0].scopes) != set(self._notes.options.scopes):
                outcome["keptScopes"] = copies[0].scopes
            if delete:
                why = (
                    "withheld"
                    if any(each.whole or each.parts for each in kept_back.values())
                    else _delete(note.file, copies)
                )
                outcome |= {"deleted": False, "kept": why} if why else {"deleted": True}
        return {
            "files": [note.origin | {"parts": len(note.parts)} | outcome for note, outcome in self._stored.items()],
            "skipped": self._notes.skipped,
            "refused": self._notes.refused,
            "conflicts": self._conflicts,
            "guessedProjects": self._notes.guessed_projects,
            **summarized(withheld),
        }

    def _each(self, label: str, notes: Sequence[Note], step: Callable[[Note], None]) -> None:
        for note in progress(label, notes):
            try:
                step(note)
            except (Conflict, Forbidden, InvalidInput, PreconditionFailed) as refusal:
                self._stored.pop(note, None)
                self._conflicts.append(note.origin | {"reason": refusal.code, "error": refusal.message})

    def _store(self, note: Note) -> None:
        target = self._target
        found = [(part, find(target, part["id"])) for part in note.parts]
        pairs = [(part, copy and self._placed(part, copy)) for part, copy in found]
        for part, copy in pairs:
            if copy:
                self._require_replaceable(part, copy)
        due = [(part, copy) for part, copy in pairs if not (copy and _has_same_text(copy, part))]
        is_withheld = due and is_withheld_there(target, note.file, note.parts, self._notes.policy)
        marks = {"sensitivity": "sensitive"} if is_withheld else {}
        for part, copy in due:
            fields: Row = part | marks | {"evidence": text_evidence(part)}
            if copy is None:
                target.remember(**fields)
                continue
            del fields["id"], fields["project"]
            fields["tags"] = [*part["tags"], *(tag for tag in copy.tags if not tag.startswith("type:"))]
            if copy.sensitivity == "sensitive" and "classes" in fields:
                fields["classes"] = [*fields["classes"], *copy.classes]
            if not (self._notes.options.scopes or note.file.is_private):
                del fields["scopes"]
            target.revise(copy.id, copy.revision, **fields)
        is_changed = bool(due) or pairs != found
        self._stored[note] = {"result": "unchanged" if not is_changed else "updated" if pairs[0][1] else "created"}
        if (first := pairs[0][1]) and first.project != note.project:
            self._stored[note]["keptProject"] = first.project

    def _placed(self, part: Row, copy: MemoryView) -> MemoryView:
        """Give a stored memory its file's path and project, even if its text then turns out to be in conflict."""
        if copy.status != "active" or copy.owner_id != self._notes.owner:
            return copy
        changes = {name: part[name] for name in ("source", "project") if part[name] != getattr(copy, name)}
        if not changes or (changes.keys() == {"project"} and self._was_moved_in_store(part, copy)):
            return copy
        self._target.revise(copy.id, copy.revision, **changes)
        return self._target.get(copy.id)

    def _was_moved_in_store(self, part: Row, copy: MemoryView) -> bool:
        """Whether someone took the memory out of its folder's project, or out of all. Only `--project` undoes that."""
        if self._notes.options.placement or not part["project"]:
            return False
        earlier = {each.project for each in self._target.history(copy.id, limit=_REVISIONS_COMPARED)}
        return part["project"] in earlier or (copy.project is None and any(earlier))

    def _require_replaceable(self, part: Row, copy: MemoryView) -> None:
        if copy.status != "active":
            raise Conflict(f"memory_{copy.status}", f"Its memory is {copy.status}.")
        if not _has_same_text(copy, part):
            earlier = self._target.history(copy.id, limit=_REVISIONS_COMPARED)
            if any(_has_same_text(each, part) for each in earlier):
                raise Conflict("edited_in_store", "Its memory has been revised since this text was imported.")

    def _link(self, note: Note) -> None:
        targets = [self._resolve(name, note) for name in note.file.links]
        links = [link(each) for each in dict.fromkeys(targets) if each and each != note.id]
        left_out = targets.count(None)
        for part in note.parts:
            copy = self._target.get(part["id"])
            wanted = [item for item in part["evidence"] if item["kind"] == "memory"] + links * (copy.id == note.id)
            missing = [item for item in wanted if item["ref"] not in copy.evidence_memory_ids]
            room = max(MOST_EVIDENCE - len(copy.evidence), 0)
            left_out += len(missing[room:])
            if missing[:room]:
                kept = [item.model_dump(mode="json") for item in copy.evidence]
                self._target.revise(copy.id, copy.revision, evidence=kept + missing[:room])
        for surplus in self._later_parts(note):
            self._target.withdraw(surplus.id, surplus.revision, reason="Its file has become shorter.")
        if left_out:
            self._stored[note]["linksLeftOut"] = left_out

    def _resolve(self, name: str, note: Note) -> str | None:
        """The memory id for a `[[name]]` link: of a file in this run, nearest first, else of an earlier import."""
        folder, bare = note.file.path.parent, name.removesuffix(".md")
        named = self._named.get(name.casefold()) or self._named.get(Path(bare).name.casefold())
        within = (each for each in named or () if each.project in (None, note.project) or not note.project)
        for other in sorted(within, key=lambda each: (each.file.path.parent != folder, each.file.name != name)):
            return other.id if other in self._stored else None
        earlier = self._notes.identities.named(bare)
        return next((each.id for each in earlier if Path(each.source or "").parent == folder), None)

    def _later_parts(self, note: Note) -> Iterator[MemoryView]:
        for number in count(len(note.parts) + 1):
            if not (copy := find(self._target, part_id(note.id, number))):
                return
            if copy.status != "withdrawn" and copy.owner_id == self._notes.owner:
                yield copy


def _has_same_text(copy: MemoryView, part: Row) -> bool:
    return copy.title == part["title"] and [*front_of(copy), copy.content] == all_text(part)


def _delete(file: MemoryFile, copies: Sequence[MemoryView]) -> str | None:
    """Delete the file if the store has all that it now says. Returns None, or the reason why the file is kept."""
    if file.is_named_as_index:
        return "index"
    if any(copy.status != "active" for copy in copies):
        return "not_active"
    try:
        now = MemoryFile.read(file.path)
        if squeezed(now.front, now.body) != text_of(copies):
            return "text_differs"
        file.path.unlink()
    except (OSError, InvalidInput):
        return "cannot_delete"
    return None
