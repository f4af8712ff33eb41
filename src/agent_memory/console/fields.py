"""Converts between a memory and the text fields of its edit form."""

import csv
import hashlib
import io
import json
import re
from collections.abc import Callable, Iterable, Mapping

from agent_memory.access.labels import split_labels
from agent_memory.contract.memory import EvidenceView, MemoryView
from agent_memory.errors import InvalidInput

LABELS = {
    "title": "Title",
    "content": "Content",
    "scopes": "Scopes",
    "project": "Project",
    "tags": "Tags",
    "sensitivity": "Sensitivity",
    "classes": "Classes",
    "guidance": "Guidance",
    "validUntil": "Valid until",
    "source": "Source",
    "evidence": "Evidence",
}

_MERE_LINK = "link"


def as_fields(memory: MemoryView) -> dict[str, str]:
    """A memory's form fields, each exactly as a browser would submit it if the person left it untouched."""
    lines = {
        "title": memory.title or "",
        "scopes": joined_labels(memory.scopes),
        "project": memory.project or "",
        "tags": joined_tags(memory.tags),
        "sensitivity": memory.sensitivity.value,
        "classes": " ".join(memory.classes),
        "validUntil": memory.valid_until.isoformat(timespec="seconds")[:16] if memory.valid_until else "",
        "source": memory.source or "",
    }
    evidence = "\n".join(map(_evidence_line, memory.evidence))
    areas = {"content": memory.content, "guidance": memory.guidance or "", "evidence": evidence}
    texts = {name: re.sub(r"[\r\n]+", " ", text) for name, text in lines.items()}
    texts |= {name: re.sub(r"\r\n?", "\n", text) for name, text in areas.items()}
    return {name: texts[name] for name in LABELS}


def as_draft(typed: Mapping[str, str]) -> dict[str, object]:
    readers: dict[str, Callable[[str], object]] = {
        "scopes": split_labels,
        "classes": split_labels,
        "tags": split_tags,
        "evidence": lambda text: [_evidence(row) for row in _rows(text, " ") if any(row)],
        **dict.fromkeys(["project", "validUntil", "source", "guidance"], lambda text: text.strip() or None),
    }
    return {name: readers.get(name, str)(text) for name, text in typed.items()}


def fingerprint(text: str) -> str:
    """A digest of a field's original text. The form sends it back, to tell whether the person changed the field."""
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def joined_labels(labels: Iterable[str]) -> str:
    text = " ".join(labels)
    return text if split_labels(text) == text.split() else json.dumps(text.split())


def joined_tags(tags: Iterable[str]) -> str:
    return _row(tags, ",")


def split_tags(text: str) -> list[str]:
    return [tag for row in _rows(text, ",") for tag in row if tag.strip()]


def _evidence_line(item: EvidenceView) -> str:
    kind = _MERE_LINK if item.kind == "memory" and not item.derived else item.kind
    return _row(filter(None, [kind, item.ref, item.note]), " ")


def _evidence(row: list[str]) -> dict[str, object]:
    kind, ref, *note = *row, ""
    link = {"kind": "memory", "derived": False} if kind == _MERE_LINK else {}
    return {"kind": kind, "ref": ref, "note": " ".join(note).strip() or None, **link}


def _row(cells: Iterable[str], delimiter: str) -> str:
    def quoted(cell: str) -> str:
        return '"' + cell.replace('"', '""') + '"' if re.search(f'[{delimiter}"\r\n]', cell) else cell

    return f"{delimiter.strip()} ".join(map(quoted, cells))


def _rows(text: str, delimiter: str) -> list[list[str]]:
    try:
        rows = csv.reader(io.StringIO(text.strip()), delimiter=delimiter, strict=True, skipinitialspace=True)
        return list(rows)
    except csv.Error:
        raise InvalidInput(
            "invalid_payload", "In the tags or the evidence, a quotation mark is out of place."
        ) from None
