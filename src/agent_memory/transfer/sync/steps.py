"""Decides what a sync does with one note.

A note is revised only if the caller sees all of it. Any other is withdrawn and written anew, since an agent's revision
keeps the lines that it was not shown, and cannot change a note that is withheld whole.
"""

from enum import Enum, auto
from typing import NamedTuple

from agent_memory.contract.memory import MemoryView
from agent_memory.errors import Conflict
from agent_memory.transfer.sync.ledger import Record
from agent_memory.transfer.sync.notes import Mark, fingerprint_of


class Step(Enum):
    KEEP = auto()
    REVISE = auto()
    REPLACE = auto()
    """Withdraw the note if there is one, and create one if the file has that part."""


class Wanted(NamedTuple):
    """What a part of a file is to become."""

    fingerprint: str
    project: str | None
    is_withheld: bool
    """Whether this machine's rules withhold any of it."""


def step_for(
    record: Record, copy: MemoryView | None, wanted: Wanted | None, *, is_person: bool, overwrite: bool
) -> Step:
    """`copy` is the note, if the caller can read it. Raises `Conflict` if the step would undo what someone did."""
    is_placed = wanted is not None and wanted.project == (copy or record).project
    is_as_written = wanted is not None and wanted.fingerprint == record.fingerprint and record.step != "revising"
    if record.step == "withdrawing":
        return Step.REPLACE
    if copy is None:
        return Step.KEEP if is_as_written and is_placed else Step.REPLACE
    if copy.status != "active":
        if wanted is None or overwrite or record.step == "creating":
            return Step.REPLACE
        if is_as_written or not record.fingerprint:
            return Step.KEEP
        raise taken_out(copy.status)
    seen, mark = fingerprint_of(copy), Mark.of(copy)
    revision = mark and mark.revision
    is_edited = copy.last_editor is not None and revision != copy.revision and seen != record.fingerprint
    is_as_wanted = wanted is not None and seen == wanted.fingerprint
    if is_edited and overwrite:
        return Step.REPLACE
    # A note that this ledger wrote may look as wanted only because the file has lost a withheld line.
    is_from_elsewhere = not record.fingerprint or revision != record.revision
    if is_placed and (is_as_written or (is_as_wanted and is_from_elsewhere)):
        return Step.KEEP
    if is_edited and not is_as_wanted:
        raise Conflict("edited_in_store", "Its note has been edited. Make the file the same, or give --overwrite.")
    is_seen_whole = is_person or (seen == record.fingerprint and not record.is_adopted)
    is_plain = wanted and not wanted.is_withheld and copy.sensitivity != "sensitive"
    return Step.REVISE if is_seen_whole and is_plain else Step.REPLACE


def taken_out(status: str = "withdrawn") -> Conflict:
    return Conflict(f"memory_{status}", f"Its note has been {status}. To write the file again, give --overwrite.")
