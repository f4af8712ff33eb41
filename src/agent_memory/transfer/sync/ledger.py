"""This machine's record of the notes that it has written for one folder.

An agent's credential cannot list a withheld note, or see that a note has withheld lines. So the store alone cannot
tell it what to withdraw. Each step is recorded before it is taken, and the next run finishes one that was cut short.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import BaseModel, Field

from agent_memory.errors import InvalidInput


class Record(BaseModel):
    """One note, as a sync last wrote it."""

    id: str
    revision: int = 1
    fingerprint: str = ""
    """Of the part as this machine last had it. It is empty if the note was only found in the store."""
    is_adopted: bool = False
    """Whether the note was written elsewhere, and so may have withheld lines that this machine never had."""
    project: str | None = None
    step: Literal["creating", "revising", "withdrawing"] | None = None
    """The write that was begun, and may or may not have been made."""


class Entry(BaseModel):
    """One file. Its entry outlives it, so that a file which comes back goes on to an unused id."""

    source: str
    """The file's path in the clone that last wrote its notes."""
    digest: str = ""
    """Of the file's text. It is empty while the notes are being brought up to date."""
    scopes: list[str] = Field(default_factory=list)
    project: str | None = None
    generations: dict[int, int] = Field(default_factory=dict)
    """By the number of the part, how far its series of ids has been used."""
    notes: dict[int, Record] = Field(default_factory=dict)
    """By the number of the part."""


class Ledger:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.execute("CREATE TABLE IF NOT EXISTS files (name TEXT PRIMARY KEY, entry TEXT NOT NULL)")
        rows = database.execute("SELECT name, entry FROM files")
        self.entries = {name: Entry.model_validate_json(entry) for name, entry in rows}
        """By the file's path within the folder."""
        self.ids_at_the_start = {record.id for entry in self.entries.values() for record in entry.notes.values()}

    def save(self, *names: str) -> None:
        with self._database:
            rows = [(name, self.entries[name].model_dump_json()) for name in names]
            self._database.executemany("REPLACE INTO files VALUES (?, ?)", rows)


@contextmanager
def ledger_at(path: Path, *, dry_run: bool) -> Iterator[Ledger]:
    """Open a ledger once no other sync has it. A dry run gets a copy in memory."""
    try:
        for folder in (path.parent.parent, path.parent):
            folder.mkdir(0o700, parents=True, exist_ok=True)
        with (
            FileLock(path.with_suffix(".lock")),
            closing(sqlite3.connect(path)) as database,
            closing(sqlite3.connect(":memory:")) as copy,
        ):
            if dry_run:
                database.backup(copy)
            yield Ledger(copy if dry_run else database)
    except (sqlite3.Error, PermissionError) as error:
        raise InvalidInput("unwritable_file", f"The ledger {path} cannot be used: {error}.") from None
