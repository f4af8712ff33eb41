"""One run of `sync`: compares a folder with its notes, and makes the notes follow."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from agent_memory.access.principals import Kind
from agent_memory.common.projects import is_in_a_checkout, project_of
from agent_memory.contract.identity import Identity
from agent_memory.domain.memory import SYNCED
from agent_memory.errors import AgentMemoryError, Conflict, Forbidden, InvalidInput, NotFound, PreconditionFailed
from agent_memory.transfer.claude.files import MemoryFile
from agent_memory.transfer.claude.rows import is_withheld_there
from agent_memory.transfer.json_input import Row, Summary, invalid
from agent_memory.transfer.output import id_from, progress
from agent_memory.transfer.sync.folder import identity_of, listing_of
from agent_memory.transfer.sync.ledger import Entry, Ledger, Record, ledger_at
from agent_memory.transfer.sync.notes import Mark, digests_of, fingerprint, parts_of
from agent_memory.transfer.sync.steps import Step, Wanted, step_for
from agent_memory.transfer.sync.writer import Writer
from agent_memory.transfer.target import Target, local_home, local_policy
from agent_memory.transfer.withheld import Withheld, predicted, summarized

CHANGES = ("created", "updated", "renamed", "withdrawn")


@dataclass(frozen=True, slots=True)
class Options:
    scopes: Sequence[str]
    chosen: Mapping[str, str | None]
    """The field `project`, if the person gave it."""
    max_content_chars: int
    overwrite: bool
    dry_run: bool
    shows_progress: bool


def sync(root: Path, target: Target, address: str, options: Options) -> Summary:
    """Mirror the folder `root` into the store at `address`."""
    me = target.whoami()
    prefix = f"sy_{id_from(f'{me.id} {identity_of(root)}')[:16]}_"
    with ledger_at(local_home() / "sync" / f"{id_from(address + prefix)}.db", dry_run=options.dry_run) as ledger:
        return _Run(root, target, ledger, me, prefix, options).summary()


class _Run:
    def __init__(self, root: Path, target: Target, ledger: Ledger, me: Identity, prefix: str, options: Options) -> None:
        self._root, self._target, self._ledger, self._me, self._options = root, target, ledger, me, options
        self._prefix, self._policy = prefix, local_policy()
        self._project = project_of(root) if is_in_a_checkout(root) else None
        listed = target.iter_memories(tag=[SYNCED], include_expired=True, include_superseded=True)
        self._listed = {each.id: each for each in listed if each.id.startswith(prefix) and each.owner_id == me.id}
        self._lists: dict[str, list[Row]] = {name: [] for name in (*CHANGES, "skipped", "refused", "conflicts")}
        self._withheld: list[tuple[Row, dict[str, Withheld]]] = []
        self._digests: dict[str, str] = {}
        self._unchanged = 0

    def summary(self) -> Summary:
        listing = listing_of(self._root)
        if self._root in listing.unreadable:
            raise listing.unreadable[self._root]
        if not listing.files:
            raise invalid(self._root, "it has no Markdown that is neither hidden nor ignored, so nothing was changed")
        self._lists["skipped"] += ({"file": self._name(each), "reason": "link"} for each in listing.links)
        files = self._read(listing.files, listing.unreadable)
        self._lists["refused"] += (_fault(self._name(path), error) for path, error in listing.unreadable.items())
        self._digests = digests_of(files)
        self._adopt()
        gone = [name for name in sorted(self._ledger.entries.keys() - files) if self._is_gone(name, listing.unreadable)]
        renamed = self._follow_renames(files, gone)
        for name in progress("Syncing", files) if self._options.shows_progress else files:
            with self._reporting(name):
                self._update(name, files[name], renamed.get(name))
        for name in (each for each in gone if self._ledger.entries[each].notes):
            with self._reporting(name):
                self._write(name, [])
                self._lists["withdrawn"].append({"file": name})
        return (
            {"dryRun": self._options.dry_run, "unchanged": self._unchanged} | self._lists | summarized(self._withheld)
        )

    def _name(self, path: Path) -> str:
        return path.relative_to(self._root).as_posix()

    def _read(self, paths: Sequence[Path], unreadable: dict[Path, InvalidInput]) -> dict[str, MemoryFile]:
        files = {}
        for path in paths:
            try:
                if any("\ud800" <= each <= "\udfff" for each in str(path)):
                    raise invalid(path, "its name is not UTF-8")
                if (file := MemoryFile.read(path)).front or file.body:
                    files[self._name(path)] = file
                else:
                    self._lists["skipped"].append({"file": self._name(path), "reason": "empty"})
            except InvalidInput as error:
                unreadable[path] = error
        return files

    def _adopt(self) -> None:
        """Take over the notes that were written for this folder elsewhere, or before the ledger was lost."""
        for copy in self._listed.values():
            if copy.id not in self._ledger.ids_at_the_start and (mark := Mark.of(copy)):
                found = Entry(source=copy.source or "", scopes=copy.scopes, project=copy.project)
                entry = self._ledger.entries.setdefault(mark.name, found)
                # The fingerprint stays, so a file that has not changed here does not undo what was synced there.
                if (record := entry.notes.get(mark.number, Record(id=""))).id not in self._listed:
                    entry.notes[mark.number] = Record(
                        id=copy.id, revision=mark.revision, fingerprint=record.fingerprint, is_adopted=True
                    )

    def _is_gone(self, name: str, unreadable: Mapping[Path, object]) -> bool:
        """Whether a file's absence ends its notes. It does not if they came from a clone that may still have it."""
        entry, path = self._ledger.entries[name], self._root / name
        if not entry.notes or any(each in unreadable for each in (path, *path.parents)):
            return False
        was_seen_here = any(each.fingerprint for each in entry.notes.values())
        return entry.source == str(path) or (was_seen_here and not os.path.lexists(entry.source))

    def _follow_renames(self, files: Mapping[str, MemoryFile], gone: Sequence[str]) -> dict[str, str]:
        """Give each new file the notes of a vanished one with the same text. Returns the old names by the new."""
        entries, renamed = self._ledger.entries, {}
        by_text = defaultdict(list)
        for name in gone:
            by_text[entries[name].digest].append(name)
        for name in files:
            if not (name in entries and entries[name].notes) and (candidates := by_text[self._digests[name]]):
                old = renamed[name] = candidates.pop(0)
                generations = entries[name].generations if name in entries else {}
                entries[name] = entries[old].model_copy(update={"generations": generations, "digest": ""})
                entries[old].notes = {}
                self._ledger.save(old, name)
        return renamed

    def _update(self, name: str, file: MemoryFile, old_name: str | None) -> None:
        options = self._options
        entry = self._ledger.entries.setdefault(name, Entry(source=str(file.path), project=self._project))
        listed = [self._listed[each.id] for each in entry.notes.values() if each.id in self._listed]
        scopes = list(options.scopes or entry.scopes)
        project = options.chosen.get("project", (listed[0] if listed else entry).project)
        is_as_before = (self._digests[name], scopes, project) == (entry.digest, entry.scopes, entry.project)
        if is_as_before and len(listed) == len(entry.notes) > 0 and not options.overwrite:
            self._unchanged += 1
            return
        parts = parts_of(file, name, self._me.id, scopes, options.max_content_chars, self._policy)
        if is_withheld_there(self._target, file, parts, self._policy):
            parts = [part | {"sensitivity": "sensitive"} for part in parts]
        change = "renamed" if old_name else "updated" if entry.notes else "created"
        entry.scopes, entry.project, entry.digest = scopes, project, ""
        if not is_as_before:
            entry.source = str(file.path)
        written, is_taken_out = self._write(name, [part | {"project": project} for part in parts])
        entry.digest = self._digests[name]
        self._ledger.save(name)
        if written is not None:
            ids = {} if options.dry_run else {"ids": [entry.notes[each].id for each in sorted(entry.notes)]}
            self._lists[change].append({"file": name, **({"from": old_name} if old_name else {}), **ids})
            self._withheld.append(({"file": name}, written))
        elif is_taken_out:
            self._lists["skipped"].append({"file": name, "reason": "taken_out"})
        else:
            self._unchanged += 1

    def _write(self, name: str, parts: Sequence[Row]) -> tuple[dict[str, Withheld] | None, bool]:
        """Returns what is withheld of the notes written, or None if nothing changed, and whether one is taken out."""
        records, overwrite = self._ledger.entries[name].notes, self._options.overwrite
        writer = Writer(self._target, self._ledger, name, self._prefix, overwrite=overwrite)
        copies = {at: self._listed.get(records[at].id) or writer.latest(at) for at in list(records)}
        withheld = predicted(parts, self._policy) if records or self._options.dry_run else {}
        steps = dict.fromkeys(range(1, len(parts) + 1), Step.REPLACE)
        for number, record in records.items():
            part = parts[number - 1] if number <= len(parts) else None
            wanted = Wanted(fingerprint(name, part), part["project"], any(withheld[part["id"]])) if part else None
            is_person = self._me.kind is Kind.PERSON
            steps[number] = step_for(record, copies[number], wanted, is_person=is_person, overwrite=overwrite)
        is_changed = any(step is not Step.KEEP for step in steps.values())
        if self._options.dry_run:
            return withheld if is_changed else None, any(each and each.status != "active" for each in copies.values())
        writer.take(steps, copies, parts)
        return writer.written if is_changed or writer.written else None, writer.taken_out

    @contextmanager
    def _reporting(self, name: str) -> Iterator[None]:
        """List a file's failure, so that it does not stop the others."""
        try:
            yield
        except InvalidInput as error:
            self._lists["refused"].append(_fault(name, error))
        except (Conflict, Forbidden, NotFound, PreconditionFailed) as error:
            self._lists["conflicts"].append(_fault(name, error))


def _fault(name: str, error: AgentMemoryError) -> Row:
    return {"file": name, "reason": error.code, "error": error.message}
