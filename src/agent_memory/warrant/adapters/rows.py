"""Records from Chroma results, SQL rows, content-addressed hits and digests."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any
from uuid import UUID

from agent_memory.errors import InvalidInput
from agent_memory.warrant.adapters.metadata import FIELDS, FLAGS, described, field_name, identifier, with_metadata
from agent_memory.warrant.decision import Sensitivity
from agent_memory.warrant.record import Record

Row = Mapping[str, Any]

_CHROMA_KEYS = {"ids": "id", "documents": "document", "metadatas": "metadata", "distances": "distance"}


def from_chroma(result: Row) -> list[Record]:
    """The hits of a collection's `query()` or `get()`, in order. One that several queries found comes once."""
    if not isinstance(result, Mapping) or any(result.get(key) is None for key in ("ids", "documents", "metadatas")):
        raise InvalidInput("invalid_result", 'Expected a Chroma result with include=["documents", "metadatas"].')
    columns = {name: _flat(result[key]) for key, name in _CHROMA_KEYS.items() if result.get(key) is not None}
    if len(set(map(len, columns.values()))) > 1:
        raise InvalidInput("invalid_result", "The lists of this Chroma result differ in length.")
    hits = (dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True))
    records: dict[str, Record] = {}
    for record in from_rows(hits, content="document"):
        records.setdefault(record.id, record)
    return list(records.values())


def from_rows(rows: Iterable[Row], *, id: str = "id", content: str = "content", **columns: str) -> list[Record]:
    """Records from SQL rows. Columns named like a field, and `metadata`, are read. Map others as `source="path"`."""
    names = {field: field for field in (*FIELDS, "metadata")}
    if not columns.keys() <= names.keys():
        raise InvalidInput("invalid_column", f"Columns can be named for id, content, {', '.join(names)}.")
    names |= columns | {flag: flag for flag in FLAGS}
    records = []
    for row in _having(rows, id, content, *columns.values()):
        found = [
            (field, value)
            for key, value in row.items()
            for field, column in names.items()
            if field_name(key) == field_name(column)
        ]
        if all(field in ("title", *FLAGS) for field, _ in found):
            raise InvalidInput("invalid_row", "Select or name the columns that class a row: metadata, source, tags...")
        records.append(described(row[id], row[content], with_metadata(found), row))
    return records


def from_hashes(hits: Iterable[Row]) -> list[Record]:
    """Records from hits with `hash`, `content` and `source`. Duplicates merge, and share the classes of their hash."""
    copies: dict[str, list[Record]] = {}
    firsts: dict[tuple[str, str], Record] = {}
    for hit in _having(hits, "hash", "content"):
        record = described(hit["hash"], hit["content"], with_metadata(list(hit.items())), hit)
        if not (record.path or "").strip():
            record = replace(record, sensitivity=Sensitivity.SENSITIVE)
        copies.setdefault(record.id, []).append(record)
        firsts.setdefault((record.id, record.content), record)
    together = {key: Record(key, "", derived_from=records) for key, records in copies.items()}
    return [replace(record, derived_from=[together[record.id]]) for record in firsts.values()]


def digest(id: str | int | UUID, content: str, sources: Iterable[Record | str | int | UUID] | None) -> Record:
    """The record of a summary, which inherits from `sources`: records, or ids of records gated in the same call."""
    name = identifier(id)
    given = sources if isinstance(sources, Iterable) and not isinstance(sources, str | bytes) else [sources]
    cited = [each if isinstance(each, Record) else identifier(each) for each in given if sources is not None]
    is_sourced = any(each != name for each in cited)
    return Record(name, content, sensitivity="internal" if is_sourced else "sensitive", derived_from=cited)


def _flat(column: Iterable[object]) -> list[object]:
    """Flattens a Chroma column: `query()` gives a list for each query, while `get()` gives one list."""
    return [value for each in column for value in (each if isinstance(each, list) else [each])]


def _having(rows: Iterable[Row], *columns: str) -> Iterator[Row]:
    for row in rows:
        if not isinstance(row, Mapping):
            raise InvalidInput("invalid_row", "Expected a list of mappings. With psycopg, use row_factory=dict_row.")
        if missing := [column for column in columns if column not in row]:
            raise InvalidInput("invalid_row", f"A row has no {', '.join(missing)}.")
        yield row
