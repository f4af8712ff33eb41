"""Writes and reads an archive file: a header, one JSON entry a line, and a last line with counts and a checksum."""

import codecs
import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import IO

from pydantic import TypeAdapter, ValidationError

from agent_memory.domain.archive import Entry
from agent_memory.errors import Conflict
from agent_memory.service import Service
from agent_memory.service.authz.viewer import HOST, Viewer
from agent_memory.transfer.json_input import Summary, invalid, validation_error
from agent_memory.transfer.output import progress

_FORMAT, _VERSION = "agent-memory", 2
_LONGEST_LINE = 64 << 20
_ENTRY: TypeAdapter[Entry] = TypeAdapter(Entry)


class _Checksum:
    """The counts and SHA-256 of an archive's entries. Line ends do not count, so converting them does no harm."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._hash = hashlib.sha256()

    def add(self, entry: Entry, line: bytes) -> None:
        self.counts[entry.type] += 1
        self._hash.update(line + b"\n")

    @property
    def summary(self) -> Summary:
        return {"counts": dict(self.counts), "sha256": self._hash.hexdigest()}


def export(service: Service, viewer: Viewer, file: IO[bytes]) -> Summary:
    file.write(_line({"type": "archive", "format": _FORMAT, "version": _VERSION}))
    summary = _written(service, viewer, "Exporting", file.write)
    file.write(_line({"type": "end", **summary}))
    return summary


def verify(path: Path) -> Summary:
    checksum = _Checksum()
    for _ in progress("Checking", _entries(path, checksum)):
        pass
    return checksum.summary


def restore(service: Service, path: Path, verified: Summary) -> Summary:
    try:
        with closing(progress("Restoring", _entries(path, _Checksum()), sum(verified["counts"].values()))) as entries:
            is_new = service.archiver.restore(entries, verified["sha256"])
    except Conflict:
        # The store is not empty. That is fine if it equals the archive.
        if _written(service, HOST, "Comparing", len) != verified:
            raise
        is_new = False
    return {"result": "restored" if is_new else "unchanged", **verified}


def _written(service: Service, viewer: Viewer, label: str, write: Callable[[bytes], object]) -> Summary:
    checksum = _Checksum()
    with closing(service.archiver.entries(viewer)) as entries, closing(progress(label, entries)) as shown:
        for entry in shown:
            checksum.add(entry, line := entry.model_dump_json().encode())
            write(line + b"\n")
    return checksum.summary


def _entries(path: Path, checksum: _Checksum) -> Iterator[Entry]:
    """Yield an archive's entries. Damage may show only at the end, so the caller must be able to roll back."""
    lines = _lines(path)
    header = _object(next(lines, (1, b""))[1])
    if (header.get("type"), header.get("format")) != ("archive", _FORMAT):
        raise invalid(f"{path}:1", "not an archive in UTF-8, as `agent-memory export` writes it")
    if header.get("version") not in range(1, _VERSION + 1):
        raise invalid(f"{path}:1", "this release cannot read that version of the archive. Upgrade to restore it")
    for number, line in lines:
        try:
            entry = _ENTRY.validate_json(line)
        except ValidationError as error:
            end, is_last = _object(line), next(lines, None) is None
            if is_last and not end:
                break
            if end.pop("type", None) != "end":
                raise validation_error(error, f"{path}:{number}") from None
            if end != checksum.summary or not is_last:
                raise invalid(f"{path}:{number}", "the archive has been changed, as its checksum shows") from None
            return
        checksum.add(entry, line)
        yield entry
    raise invalid(path, "the archive is cut off: its last line is missing")


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    try:
        with path.open("rb") as file:
            for number, line in enumerate(iter(partial(file.readline, _LONGEST_LINE), b""), start=1):
                if line := line.removeprefix(codecs.BOM_UTF8).strip():
                    yield number, line
    except OSError as error:
        raise invalid(path, str(error.strerror)) from None


def _object(line: bytes) -> Summary:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(line.decode()), dict):
            return value
    return {}


def _line(value: Summary) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode() + b"\n"
