"""Works out the memories that Claude Code's memory files will become, before anything is written."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from agent_memory.access.labels import own_label
from agent_memory.contract.memory import MemoryView
from agent_memory.errors import InvalidInput
from agent_memory.service.consent.explanation import by_the_rules
from agent_memory.transfer.claude.files import Found, MemoryFile, markdown_in
from agent_memory.transfer.claude.folders import Folders, Placement
from agent_memory.transfer.claude.identity import PROJECT_TAG, Entry, Identities
from agent_memory.transfer.claude.index import facts_in, without_entries_for
from agent_memory.transfer.claude.rows import TAG_CHARS, text_fields, valid_parts
from agent_memory.transfer.json_input import Row, Summary
from agent_memory.transfer.target import Target
from agent_memory.transfer.withheld import predicted, summarized
from agent_memory.warrant.adapters.folder import from_file, link_name, link_targets
from agent_memory.warrant.policy import Policy
from agent_memory.warrant.record import Classed, Record


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class Note:
    """One memory file, and the rows that it becomes. A long file has several parts."""

    file: MemoryFile
    parts: list[Row]

    @property
    def id(self) -> str:
        return str(self.parts[0]["id"])

    @property
    def project(self) -> str | None:
        project: str | None = self.parts[0]["project"]
        return project

    @property
    def origin(self) -> Row:
        return {"id": self.id, "file": str(self.file.path), "project": self.project}


@dataclass(frozen=True, slots=True)
class Options:
    include_user: bool
    scopes: Sequence[str]
    placement: Placement | None
    """The project that the person gave for all the files, in place of each folder's own."""
    max_content_chars: int

    @property
    def project_tag(self) -> str | None:
        project = self.placement and self.placement.project
        return tag if project and len(tag := PROJECT_TAG + project) <= TAG_CHARS else None


class Notes:
    """Reads the files at `paths`, and sorts them into `notes` to import, `skipped` and `refused`.

    `destination` gives the importing user, and the target if there is one. It is called once the files have been read.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        destination: Callable[[], tuple[str, Target | None]],
        options: Options,
        policy: Policy,
    ) -> None:
        self.options, self.policy, self._folders = options, policy, Folders()
        self.skipped: list[Row] = []
        self.refused: list[Row] = []
        self._indexes: list[MemoryFile] = []
        records: dict[Entry, Record] = {}
        for found in markdown_in(paths, self._refuse):
            with self._refusing(found.path):
                if entry := self._entry(found):
                    records[entry] = _record_of(entry.file)
        self.owner, target = destination()
        series = options.project_tag and options.project_tag.removeprefix(PROJECT_TAG)
        self.identities = Identities(target, self.owner, series)
        self.identities.assign(list(records))
        self.notes: list[Note] = []
        for entry, classed in zip(records, by_the_rules(list(records.values()), policy), strict=True):
            with self._refusing(entry.file.path):
                if entry.id:
                    self.notes.append(self._note(entry, classed))
                else:
                    self.skipped.append({"file": str(entry.file.path), "reason": "duplicate"})
        guesses = {(each.folder, each.project): each.placement.doubt for each in records if each.project}
        self.guessed_projects: list[Row] = [
            {"folder": str(folder), "project": project, "reason": doubt}
            for (folder, project), doubt in guesses.items()
            if doubt
        ]

    def stored_indexes(self) -> Iterator[MemoryView]:
        """The memories that an earlier import made of a MEMORY.md, and that only point to other files."""
        for index in self._indexes:
            for memory in self.identities.named(index.name):
                is_its_memory = memory.source == str(index.path) and memory.status == "active"
                if is_its_memory and not facts_in(memory.content, _neighbours(index)):
                    yield memory

    def dry_run(self) -> Summary:
        withheld = predicted([part for note in self.notes for part in note.parts], self.policy)
        return {
            "dryRun": True,
            "files": [note.origin | {"parts": len(note.parts)} for note in self.notes],
            "skipped": self.skipped,
            "refused": self.refused,
            "conflicts": [],
            "guessedProjects": self.guessed_projects,
            **summarized(
                (note.origin, {each["id"]: withheld[each["id"]] for each in note.parts}) for note in self.notes
            ),
        }

    def _entry(self, found: Found) -> Entry | None:
        """Read a file and place it, or else add it to `skipped`."""
        file = MemoryFile.read(found.path) if found.may_read else None
        reason = self._why_not(file)
        if file and file.is_named_as_index and not reason:
            file = replace(file, body=self._facts_of(file))
            if not file.body:
                self._indexes.append(file)
                reason = "index"
        if reason or not file:
            self.skipped.append({"file": str(found.path), "reason": reason})
            return None
        placement = self.options.placement or self._folders.placement(found.as_reached, found.named)
        # A profile describes the person, and so holds in every project.
        return Entry(file, placement, None if file.is_profile else placement.project)

    def _refuse(self, path: Path, error: InvalidInput) -> None:
        self.refused.append({"file": str(path), "reason": error.code, "error": error.message})

    @contextmanager
    def _refusing(self, path: Path) -> Iterator[None]:
        """Add the file to `refused` if the block finds it invalid, so that one bad file does not stop the others."""
        try:
            yield
        except InvalidInput as error:
            self._refuse(path, error)

    def _facts_of(self, index: MemoryFile) -> str:
        """What an index says by itself, but for its entries for private files and skipped profiles, which leak them."""
        if not facts_in(index.body, neighbours := _neighbours(index)):
            return ""
        personal: set[str] = set()
        for path, may_read, *_ in markdown_in([index.path.parent], lambda *_: None):
            names = {path.name}
            # A file that cannot be read counts as personal, since it may be a user profile.
            with suppress(InvalidInput):
                if may_read:
                    file = MemoryFile.read(path)
                    if not (file.is_private or self._why_not(file) == "type_user"):
                        continue
                    names.add(f"{file.name}.md")
            personal.update(map(link_name, names))
        return facts_in(without_entries_for(personal, index.body), neighbours)

    def _why_not(self, file: MemoryFile | None) -> str | None:
        if file is None:
            return "outside_folder"
        if not (file.front or file.body):
            return "empty"
        return "type_user" if file.is_profile and not self.options.include_user else None

    def _note(self, entry: Entry, classed: Classed) -> Note:
        options, file = self.options, entry.file
        own_tags = filter(None, [file.type and f"type:{file.type}", options.project_tag])
        whole = {
            "id": entry.id,
            "project": entry.project,
            "title": file.description or file.name,
            **text_fields(file, classed, own_tags),
            "scopes": list(options.scopes) if options.scopes and not file.is_private else [own_label(self.owner)],
            "source": str(file.path),
        }
        return Note(file, valid_parts(whole, classed, options.max_content_chars, self.policy))


def _neighbours(index: MemoryFile) -> set[str]:
    return {link_name(each.path.name) for each in markdown_in([index.path.parent], lambda *_: None)}


def _record_of(file: MemoryFile) -> Record:
    """The record by which a file is classed. An index takes no class from the entries that are left out of its note."""
    record = from_file(file.path)
    if not file.is_named_as_index:
        return record
    text = f"{file.front}\n\n{file.body}"
    kept = set(map(link_name, [file.path.name, *link_targets(text)]))
    sources = [each for each in record.derived_from if isinstance(each, str) or link_name(each.id) in kept]
    return replace(record, content=text, derived_from=sources)
