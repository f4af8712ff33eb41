"""Finds the files under the paths that a person named, and reads each into messages."""

import os
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path, PurePath
from typing import IO
from zipfile import BadZipFile, ZipFile

from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TimeElapsedColumn

from agent_memory.transfer.conversations import exports
from agent_memory.transfer.conversations.plugin import transcripts
from agent_memory.transfer.conversations.streaming import Unreadable, items_in
from agent_memory.transfer.json_input import Row, invalid

_SUFFIXES = (".json", ".jsonl")
_MOST_NAMED = 100
_NOTHING_THERE = "no transcript of Claude Code or Codex, and no export of ChatGPT or claude.ai, as valid JSON in UTF-8"
# `zipfile` raises RuntimeError for a file that is encrypted, or compressed in a way that it lacks.
_READ_ERRORS = (OSError, BadZipFile, EOFError, RuntimeError, zlib.error)


@dataclass(frozen=True, slots=True)
class Fault:
    """Something that could not be imported, by file and line or conversation. The reason quotes nothing."""

    place: str
    reason: str


@dataclass(slots=True)
class Source:
    """A file, on disk or in a zip file."""

    name: str
    size: int
    opened: Callable[[], AbstractContextManager[IO[bytes]]]
    is_ours: bool = False
    """Whether it is known to hold conversations. A fault in any other file that a folder holds is of no concern."""
    offset: int = 0

    def read(self) -> Iterator[transcripts.Message | Fault]:
        reader = self._export if self.name.lower().endswith(".json") else self._transcript
        try:
            with self.opened() as file:
                for found in reader(file):
                    self.offset = file.tell()
                    yield found
        except _READ_ERRORS as error:
            self.is_ours = True
            yield Fault(self.name, getattr(error, "strerror", None) or "the zip file is damaged or encrypted")

    def _transcript(self, file: IO[bytes]) -> Iterator[transcripts.Message | Fault]:
        state: Row = {}
        for found in transcripts.read(file, state):
            yield (
                found if isinstance(found, transcripts.Message) else Fault(f"{self.name}:{found.number}", found.reason)
            )
        self.is_ours = "host" in state

    def _export(self, file: IO[bytes]) -> Iterator[transcripts.Message | Fault]:
        self.is_ours = PurePath(self.name.lower()).match("conversations*.json")
        number = 0
        try:
            for number, item in enumerate(items_in(file), start=1):
                self.is_ours = self.is_ours or exports.is_a_conversation(item)
                try:
                    yield from exports.messages_of(item)
                except ValueError:
                    yield Fault(f"{self.name}, conversation {number}", "a field is missing or of the wrong type")
        except Unreadable as reason:
            yield Fault(f"{self.name}, from conversation {number + 1} on", str(reason))


class Reading:
    """One pass over the files under some paths, with a progress bar, which notes what could not be read."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._sources = {path: _sources_at(path) for path in paths}
        self.files = self.other_files = 0
        self.faults: list[Fault] = []

    def messages(self) -> Generator[transcripts.Message, None, None]:
        columns = ("Importing", BarColumn(), DownloadColumn(), TimeElapsedColumn())
        with Progress(*columns, console=Console(stderr=True), redirect_stdout=False, refresh_per_second=2) as bar:
            task, done = bar.add_task("", total=sum(each.size for each in chain(*self._sources.values()))), 0
            for path, sources in self._sources.items():
                for source in sources:
                    for message in self._messages_in(source):
                        yield message
                        bar.update(task, completed=done + source.offset)
                    bar.update(task, completed=(done := done + source.size))
                if not any(each.is_ours for each in sources):
                    self.faults.append(Fault(str(path), _NOTHING_THERE))

    def _messages_in(self, source: Source) -> Iterator[transcripts.Message]:
        named: list[Fault] = []
        count = 0
        for found in source.read():
            if not isinstance(found, Fault):
                yield found
            elif (count := count + 1) <= _MOST_NAMED:
                named.append(found)
        if count > _MOST_NAMED:
            named.append(Fault(source.name, f"{count - _MOST_NAMED} more faults"))
        if source.is_ours:
            self.files += 1
            self.faults += named
        else:
            self.other_files += 1


def _sources_at(path: Path) -> list[Source]:
    """The file itself, or the JSON files of a folder or zip file, in an order that is the same in each run."""
    if path.is_dir():
        return [source for file in _files_under(path) for source in _sources_in(file)]
    if not path.is_file():
        raise invalid(path, "no such file or folder")
    return _sources_in(path)


def _files_under(top: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise invalid(error.filename, error.strerror or "cannot be read")

    for folder, folders, names in os.walk(top, onerror=refuse):
        folders.sort()
        files = (Path(folder, name) for name in sorted(names) if name.lower().endswith((*_SUFFIXES, ".zip")))
        yield from filter(Path.is_file, files)


def _sources_in(path: Path) -> list[Source]:
    if path.suffix.lower() != ".zip":
        return [Source(str(path), path.stat().st_size, lambda: path.open("rb"))]
    try:
        with ZipFile(path) as archive:
            sizes = {each.filename: each.file_size for each in archive.infolist()}
    except _READ_ERRORS:
        # Reading this source fails in the same way, and so names the file among the faults.
        return [Source(str(path), 0, partial(_member, path, ""))]
    names = sorted(name for name in sizes if name.lower().endswith(_SUFFIXES))
    return [Source(f"{path}/{name}", sizes[name], partial(_member, path, name)) for name in names]


@contextmanager
def _member(path: Path, name: str) -> Iterator[IO[bytes]]:
    with ZipFile(path) as archive, archive.open(name) as file:
        yield file
