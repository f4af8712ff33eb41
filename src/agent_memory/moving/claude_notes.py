"""What each of Claude Code's memory files becomes, worked out before anything is written."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from agent_memory.access.labels import own_label
from agent_memory.memories.inputs import Draft
from agent_memory.memories.validation import parse
from agent_memory.moving import withholding
from agent_memory.moving.claude_files import MemoryFile, markdown_in
from agent_memory.moving.parts import EVIDENCE_CHARS, in_parts
from agent_memory.moving.reading import Row, Summary, placed
from agent_memory.moving.writing import id_from
from agent_memory.service.inspecting import by_the_rules
from agent_memory.settings import Limits
from agent_memory.warrant.adapters.folder import from_file
from agent_memory.warrant.policy import Policy
from agent_memory.warrant.record import Classed


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class Note:
    file: MemoryFile
    parts: list[Row]

    @property
    def id(self) -> str:
        return str(self.parts[0]["id"])

    @property
    def origin(self) -> Row:
        return {"id": self.id, "file": str(self.file.path)}


@dataclass(frozen=True, slots=True)
class Wanted:
    include_user: bool
    scopes: Sequence[str]
    project: str | None
    max_content_chars: int


class Notes:
    def __init__(self, paths: Sequence[Path], importer: Callable[[], str], wanted: Wanted, policy: Policy) -> None:
        self.wanted, self._policy = wanted, policy
        self.skipped: list[Row] = []
        files = []
        for path, may_read in markdown_in(paths):
            file = MemoryFile.read(path) if may_read else None
            if reason := self._why_not(file):
                self.skipped.append({"file": str(path), "reason": reason})
            elif file:
                files.append(file)
        classed = by_the_rules([from_file(each.path) for each in files], policy)
        self.owner = importer()
        self.notes = [self._note(*each) for each in zip(files, classed, strict=True)]

    def id_of(self, name: str) -> str:
        return "cm_" + id_from(":".join(filter(None, [self.owner, self.wanted.project, name])))

    def dry_run(self) -> Summary:
        first: dict[str, Note] = {}
        repeated = [note for note in self.notes if first.setdefault(note.id, note) is not note]
        causes = withholding.foreseen([part for note in first.values() for part in note.parts], self._policy)
        return {
            "dryRun": True,
            "files": [note.origin | {"parts": len(note.parts)} for note in first.values()],
            "skipped": self.skipped,
            "conflicts": [note.origin | {"reason": "name_taken"} for note in repeated],
            "withheld": [each.origin | {"causes": causes[each.id]} for each in first.values() if each.id in causes],
        }

    def _why_not(self, file: MemoryFile | None) -> str | None:
        if file is None:
            return "outside_folder"
        if not (file.front or file.body):
            return "empty"
        if file.is_an_index:
            return "index"
        return "type_user" if file.type == "user" and not self.wanted.include_user else None

    def _note(self, file: MemoryFile, classed: Classed) -> Note:
        wanted = self.wanted
        # Front matter is kept word for word: beside the body if it fits there, else at its head.
        is_apart = bool(file.body) and 0 < len(file.front) <= EVIDENCE_CHARS
        own_tags = [f"{name}:{value}" for name, value in (("type", file.type), ("project", wanted.project)) if value]
        whole = {
            "id": self.id_of(file.name),
            "title": file.description or file.name,
            "content": file.body if is_apart else f"{file.front}\n\n{file.body}",
            "evidence": [{"kind": "text", "ref": file.front}] * is_apart,
            "tags": [*own_tags, *(tag for tag in classed.record.tags if len(tag) <= 64)][:20],
            "scopes": list(wanted.scopes) or [own_label(self.owner)],
            "source": str(file.path),
        }
        parts = in_parts(whole, wanted.max_content_chars, classed.classification.passed_on, self._policy)
        limits = Limits.model_validate({"contentChars": wanted.max_content_chars})
        with placed(file.path):
            for part in parts:
                parse(Draft, {name: value for name, value in part.items() if name != "id"}, limits)
        return Note(file, parts)
