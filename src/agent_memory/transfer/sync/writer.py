"""Brings the notes of one file up to date, with writes that an agent's credential may make."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count, takewhile

from agent_memory.contract.memory import MemoryView
from agent_memory.domain.memory import SYNCED
from agent_memory.errors import Conflict, Forbidden, InvalidInput, NotFound, PreconditionFailed, PreconditionRequired
from agent_memory.transfer.json_input import Row
from agent_memory.transfer.output import id_from
from agent_memory.transfer.sync.ledger import Ledger, Record
from agent_memory.transfer.sync.notes import Mark, fingerprint
from agent_memory.transfer.sync.steps import Step, taken_out
from agent_memory.transfer.target import Target, find
from agent_memory.transfer.withheld import Withheld, withheld_of

_REASON = "Its file has changed or is gone."
_MOST_UNSEEN_REVISIONS, _LARGEST_BOOTSTRAP = 100, 100_000


class Writer:
    """Takes the steps for the file `name`, and records each in the ledger first."""

    def __init__(self, target: Target, ledger: Ledger, name: str, prefix: str, *, overwrite: bool) -> None:
        self._target, self._ledger, self._name, self._prefix, self._overwrite = target, ledger, name, prefix, overwrite
        self._entry = ledger.entries[name]
        self.written: dict[str, Withheld] = {}
        """By id, what is withheld of each note that was created or revised."""
        self.taken_out = False
        """Whether someone has withdrawn or superseded a note, which then stays so."""

    def latest(self, number: int) -> MemoryView | None:
        """The note of a part that no listing has. If another machine has replaced it, the record follows that."""
        record = self._entry.notes[number]
        later = () if record.step else takewhile(lambda each: self._is_used(each[1]), self._series(number))
        for generation, memory_id in later:
            self._entry.generations[number] = generation
            self._entry.notes[number] = record.model_copy(update={"id": memory_id, "revision": 1, "is_adopted": True})
        copy = find(self._target, self._entry.notes[number].id)
        # A note of the series that is active, and that no listing gave to this part, has gone to another file.
        if copy and copy.status == "active" and copy.id != record.id:
            self._entry.notes[number] = record
            return find(self._target, record.id)
        return copy

    def take(self, steps: Mapping[int, Step], copies: Mapping[int, MemoryView | None], parts: Sequence[Row]) -> None:
        replaced = {copy.id: number for number, copy in copies.items() if copy and steps[number] is Step.REPLACE}
        pinned = {replaced.get(each) for each in self._pinned_ids()} if replaced and parts else set()
        # Notes that cannot be read come first, since only the attempt shows whether one is in conflict.
        for number in sorted(copies, key=lambda each: copies[each] is not None):
            if steps[number] is Step.REPLACE:
                self._withdraw(number, copies[number], is_expected=number <= len(parts) and not self._overwrite)
        for number, part in enumerate(parts, start=1):
            copy = copies.get(number)
            if steps[number] is Step.REPLACE:
                self._create(number, part)
                if number in pinned:
                    # The new note may be withheld whole, and then an agent cannot pin it.
                    with suppress(NotFound):
                        self._target.pin(self._entry.notes[number].id)
            elif copy is None:
                self._keep_unseen(number, part)
            elif steps[number] is Step.REVISE:
                self._revise(number, part, copy)
            else:
                self.taken_out |= copy.status != "active"
                revision = mark.revision if (mark := Mark.of(copy)) else 1
                is_adopted = self._entry.notes[number].is_adopted
                self._entry.notes[number] = self._record_of(copy.id, part, revision, is_adopted=is_adopted)

    def _pinned_ids(self) -> list[str]:
        started = self._target.bootstrap(budget=_LARGEST_BOOTSTRAP, tag=[SYNCED], all_projects=True)
        return [each.id for each in started.memories if each.section == "pinned"]

    def _revise(self, number: int, part: Row, copy: MemoryView) -> None:
        self._begin(number, "revising")
        saved = self._target.revise(copy.id, copy.revision, **Mark(self._name, number, copy.revision + 1).put_on(part))
        self._save(number, self._record_of(copy.id, part, saved.revision))
        self.written[copy.id] = withheld_of(saved)

    def _create(self, number: int, part: Row) -> None:
        """Write a part under the first free id of its series. A withdrawn note keeps its id for good."""
        copy = None
        for generation, memory_id in self._series(number):
            previous, copy = copy, find(self._target, memory_id)
            if not copy:
                if previous and _is_taken_out(previous) and not self._overwrite:
                    raise taken_out()
                self._entry.notes[number], self._entry.generations[number] = (
                    self._record_of(memory_id, part),
                    generation,
                )
                self._begin(number, "creating")
                if self._send(number, part) is None:
                    return

    def _series(self, number: int) -> Iterator[tuple[int, str]]:
        """The ids for a part's next note, the same on each machine. A renamed file's notes may hold some."""
        for generation in count(self._entry.generations.get(number, 0) + 1):
            memory_id = self._prefix + id_from(f"{self._name}\n{number}\n{generation}")
            if memory_id not in self._ledger.ids_at_the_start:
                yield generation, memory_id

    def _is_used(self, memory_id: str) -> bool:
        """Whether a note has this id, even one that the caller cannot read. None has revision 0, so none changes."""
        return (
            _refusal(self._target.withdraw, memory_id, 0) != "memory_not_found"
            or _refusal(self._target.revise, memory_id, 0, tags=[]) != "precondition_failed"
        )

    def _keep_unseen(self, number: int, part: Row) -> None:
        """Send again a note that the caller cannot read. That changes nothing, unless the store has lost the note."""
        refusal = self._send(number, part)
        if number not in self._entry.notes or (refusal == "memory_withdrawn" and self._overwrite):
            self._create(number, part)
        elif refusal == "memory_withdrawn":
            self.taken_out = True

    def _send(self, number: int, part: Row) -> str | None:
        """Create the recorded note, or repeat its creation. If its id has another note, return the refusal's code."""
        record = self._entry.notes[number]
        try:
            saved = self._target.remember(id=record.id, **Mark(self._name, number, 1).put_on(part))
        except (Conflict, PreconditionRequired) as refusal:
            if record.step == "creating":
                # The id has a withheld note of an older text, which this ledger did not know of.
                self._withdraw(number, None, is_expected=False)
            return refusal.code
        except (Forbidden, InvalidInput):
            self._save(number, None if record.step == "creating" else record)
            raise
        if saved.created or record.step:
            self._save(number, self._record_of(record.id, part))
            self.written[record.id] = withheld_of(saved)
        return None

    def _withdraw(self, number: int, copy: MemoryView | None, *, is_expected: bool) -> None:
        """With `is_expected`, it is a conflict if someone else has withdrawn a note that the caller cannot read."""
        record = self._entry.notes[number]
        self._begin(number, "withdrawing")
        try:
            if copy is None:
                if self._withdraw_unseen(record) == "memory_withdrawn" and is_expected and not record.step:
                    raise taken_out()
            elif copy.status != "withdrawn":
                self._target.withdraw(copy.id, copy.revision, reason=_REASON)
        except (Conflict, Forbidden, NotFound, PreconditionFailed):
            self._save(number, record)
            raise
        self._save(number, None)

    def _withdraw_unseen(self, record: Record) -> str | None:
        """The store allows this only to the credential that wrote the note last, so nobody else's edit is lost."""
        # A judge or a new rule may have added revisions, which the caller cannot read.
        for revision in range(record.revision, record.revision + _MOST_UNSEEN_REVISIONS):
            refusal = _refusal(self._target.withdraw, record.id, revision, reason=_REASON)
            if refusal in (None, "memory_withdrawn"):
                return refusal
            if refusal == "memory_not_found":
                if not self._is_used(record.id):
                    return refusal
                break
        raise Conflict(
            "out_of_reach", "Its note is withheld, and another credential wrote it last. Sync with a person's token."
        )

    def _record_of(self, memory_id: str, part: Row, revision: int = 1, *, is_adopted: bool = False) -> Record:
        written = fingerprint(self._name, part)
        return Record(
            id=memory_id, revision=revision, fingerprint=written, project=part["project"], is_adopted=is_adopted
        )

    def _begin(self, number: int, step: str) -> None:
        self._save(number, self._entry.notes[number].model_copy(update={"step": step}))

    def _save(self, number: int, record: Record | None) -> None:
        if record:
            self._entry.notes[number] = record
        else:
            del self._entry.notes[number]
        self._ledger.save(self._name)


def _is_taken_out(copy: MemoryView) -> bool:
    """Whether a note shows that no sync withdrew it. An agent is given neither its text nor the reason."""
    return copy.erased or (copy.status == "withdrawn" and bool(copy.content) and copy.withdrawn_reason != _REASON)


def _refusal(write: Callable[..., object], memory_id: str, revision: int, **fields: object) -> str | None:
    try:
        write(memory_id, revision, **fields)
    except (Conflict, NotFound, PreconditionFailed) as refusal:
        return refusal.code
    return None
