"""Works out the memories that Claude Code's memory files will become, before anything is written."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from agent_memory.access.labels import own_label
from agent_memory.contract.validation import parse
from agent_memory.contract.write import Draft
from agent_memory.errors import InvalidInput
from agent_memory.service.consent.explanation import by_the_rules
from agent_memory.settings import Limits
from agent_memory.transfer.claude.files import MemoryFile, markdown_in
from agent_memory.transfer.json_input import Row, Summary, errors_at
from agent_memory.transfer.output import id_from
from agent_memory.transfer.parts import EVIDENCE_CHARS, in_parts
from agent_memory.transfer.withheld import predicted_causes
from agent_memory.warrant.adapters.folder import from_file, link_name, link_targets
from agent_memory.warrant.policy import Policy
from agent_memory.warrant.record import Classed

# A line of an index, with the indented lines that continue it.
_ENTRY = re.compile(r".*+(?:\n[ \t]++(?![-*+] ).++)*+\n?")


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class Note:
    """One memory file, and the rows that it becomes. A long file has several parts."""

    file: MemoryFile
    parts: list[Row]

    @property
    def id(self) -> str:
        return str(self.parts[0]["id"])

    @property
    def origin(self) -> Row:
        return {"id": self.id, "file": str(self.file.path)}


@dataclass(frozen=True, slots=True)
class Options:
    include_user: bool
    scopes: Sequence[str]
    project: str | None
    max_content_chars: int


class Notes:
    """Reads the files at `paths`, and sorts them into `notes` to import, `skipped` and `refused`."""

    def __init__(self, paths: Sequence[Path], importer: Callable[[], str], options: Options, policy: Policy) -> None:
        self.options, self._policy = options, policy
        self.skipped: list[Row] = []
        self.refused: list[Row] = []
        files, records = [], []
        for path, may_read in markdown_in(paths, self._refuse):
            with self._refusing(path):
                file = MemoryFile.read(path) if may_read else None
                if file and file.is_named_as_index and not file.is_an_index:
                    file = self._without_personal_entries(file)
                if reason := self._why_not(file):
                    self.skipped.append({"file": str(path), "reason": reason})
                elif file:
                    records.append(from_file(path))
                    files.append(file)
        self.owner = importer()
        self.notes: list[Note] = []
        for file, classed in zip(files, by_the_rules(records, policy), strict=True):
            with self._refusing(file.path):
                self.notes.append(self._note(file, classed))

    def id_of(self, name: str) -> str:
        return "cm_" + id_from(":".join(filter(None, [self.owner, self.options.project, name])))

    def dry_run(self) -> Summary:
        first: dict[str, Note] = {}
        repeated = [note for note in self.notes if first.setdefault(note.id, note) is not note]
        causes = predicted_causes([part for note in first.values() for part in note.parts], self._policy)
        return {
            "dryRun": True,
            "files": [note.origin | {"parts": len(note.parts)} for note in first.values()],
            "skipped": self.skipped,
            "refused": self.refused,
            "conflicts": [note.origin | {"reason": "name_taken"} for note in repeated],
            "withheld": [each.origin | {"causes": causes[each.id]} for each in first.values() if each.id in causes],
        }

    def _refuse(self, path: Path, error: InvalidInput) -> None:
        self.refused.append({"file": str(path), "reason": error.code, "error": error.message})

    @contextmanager
    def _refusing(self, path: Path) -> Iterator[None]:
        """Add the file to `refused` if the block finds it invalid, so that one bad file does not stop the others."""
        try:
            yield
        except InvalidInput as error:
            self._refuse(path, error)

    def _without_personal_entries(self, index: MemoryFile) -> MemoryFile:
        """The index without its entries for private files and skipped profiles, whose summaries would leak them."""
        personal: set[str] = set()
        for path, may_read in markdown_in([index.path.parent], lambda *_: None):
            names = {path.name}
            # A file that cannot be read counts as personal, since it may be a user profile.
            with suppress(InvalidInput):
                if may_read:
                    file = MemoryFile.read(path)
                    if not (file.is_private or self._why_not(file) == "type_user"):
                        continue
                    names.add(f"{file.name}.md")
            personal.update(map(link_name, names))
        entries = _ENTRY.findall(index.body)
        kept = (each for each in entries if personal.isdisjoint(map(link_name, link_targets(each))))
        return replace(index, body="".join(kept).strip())

    def _why_not(self, file: MemoryFile | None) -> str | None:
        if file is None:
            return "outside_folder"
        if not (file.front or file.body):
            return "empty"
        if file.is_an_index:
            return "index"
        return "type_user" if file.is_profile and not self.options.include_user else None

    def _note(self, file: MemoryFile, classed: Classed) -> Note:
        options = self.options
        # Front matter is kept word for word: as text evidence if it fits there, else at the start of the content.
        is_apart = bool(file.body) and 0 < len(file.front) <= EVIDENCE_CHARS
        own_tags = [f"{name}:{value}" for name, value in (("type", file.type), ("project", options.project)) if value]
        whole = {
            "id": self.id_of(file.name),
            "title": file.description or file.name,
            "content": file.body if is_apart else f"{file.front}\n\n{file.body}",
            "evidence": [{"kind": "text", "ref": file.front}] * is_apart,
            "tags": [*own_tags, *(tag for tag in classed.record.tags if len(tag) <= 64)][:20],
            "scopes": list(options.scopes) if options.scopes and not file.is_private else [own_label(self.owner)],
            "source": str(file.path),
        }
        parts = in_parts(whole, options.max_content_chars, classed.classification.passed_on, self._policy)
        limits = Limits.model_validate({"contentChars": options.max_content_chars})
        with errors_at(file.path):
            for part in parts:
                parse(Draft, {name: value for name, value in part.items() if name != "id"}, limits)
        return Note(file, parts)
