"""The notes that a file becomes, and the mark by which a sync knows them in the store."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from agent_memory.access.labels import own_label
from agent_memory.contract.memory import MemoryView
from agent_memory.domain.memory import SYNCED
from agent_memory.service.consent.explanation import by_the_rules
from agent_memory.transfer.claude.files import MemoryFile, front_of
from agent_memory.transfer.claude.rows import all_text, classes_of_the_whole, text_evidence, text_fields, valid_parts
from agent_memory.transfer.json_input import Row, invalid
from agent_memory.transfer.output import digest, id_from
from agent_memory.transfer.parts import EVIDENCE_CHARS
from agent_memory.warrant.adapters.folder import from_file
from agent_memory.warrant.adapters.front_matter import FrontMatter
from agent_memory.warrant.classification import PRIVATE
from agent_memory.warrant.policy import Policy

_MARK = re.compile(r"Synced: part (\d{1,9}), revision (\d{1,9})")
# Only the first line is taken, since a later heading may be inside code or inside a private span.
_HEADING = re.compile(r"#{1,6}[ \t]+(\S.*)")


class Mark(NamedTuple):
    """Which file and part a note mirrors, and the revision that a sync gave it. It is kept as evidence."""

    name: str
    number: int
    revision: int

    @classmethod
    def of(cls, copy: MemoryView) -> "Mark | None":
        for item in copy.evidence:
            if item.kind == "doc" and (found := _MARK.fullmatch(item.note or "")):
                return cls(item.ref, int(found[1]), int(found[2]))
        return None

    def put_on(self, part: Row) -> Row:
        """The fields to send for a part."""
        mark = {"kind": "doc", "ref": self.name, "note": f"Synced: part {self.number}, revision {self.revision}"}
        return {name: part[name] for name in part if name != "id"} | {"evidence": [mark, *text_evidence(part)]}


def parts_of(file: MemoryFile, name: str, owner: str, scopes: Sequence[str], limit: int, policy: Policy) -> list[Row]:
    """A file's rows. One that is marked as private stays in its owner's scope, whatever `scopes` are."""
    if len(name) > EVIDENCE_CHARS:
        raise invalid(file.path, f"its path within the folder is over {EVIDENCE_CHARS} characters")
    [classed] = by_the_rules([from_file(file.path)], policy)
    is_private = file.is_private or file.is_profile or classes_of_the_whole(classed, policy) & {None, PRIVATE}
    whole = {
        "id": id_from(name),
        "title": _title(file) or name,
        **text_fields(file, classed, [SYNCED]),
        "scopes": list(scopes) if scopes and not is_private else [own_label(owner)],
        "source": str(file.path),
    }
    return valid_parts(whole, classed, limit, policy)


def digests_of(files: Mapping[str, MemoryFile]) -> dict[str, str]:
    """By name, a digest of each file's text. An index's covers the files below it too, since it takes their classes."""
    own = {name: digest(f"{file.front}\n{file.body}") for name, file in files.items()}
    indexes = {name: name.removesuffix(file.path.name) for name, file in files.items() if file.is_named_as_index}
    return own | {
        index: digest("".join(own[name] for name in own if name.startswith(folder)))
        for index, folder in indexes.items()
    }


def fingerprint(name: str, part: Row) -> str:
    """A digest of what a sync writes. It stays on this machine, since it would let a reader guess a withheld line."""
    return _fingerprint(name, part["title"], all_text(part), part["tags"], part["scopes"], "sensitivity" in part)


def fingerprint_of(copy: MemoryView) -> str:
    """The fingerprint of a stored note. It is that of its part only if none of it was edited, or is hidden."""
    name = mark.name if (mark := Mark.of(copy)) else ""
    is_restricted = copy.sensitivity == "sensitive" or bool(copy.guidance or copy.valid_until)
    return _fingerprint(name, copy.title, [*front_of(copy), copy.content], copy.tags, copy.scopes, is_restricted)


def _fingerprint(
    name: str, title: str | None, texts: list[str], tags: list[str], scopes: list[str], is_restricted: bool
) -> str:
    return digest(json.dumps([name.strip(), title, texts, sorted(set(tags)), sorted(set(scopes)), is_restricted]))


def _title(file: MemoryFile) -> str | None:
    stated, heading = FrontMatter.of(file.front).fields, _HEADING.match(file.body)
    return stated.get("title") or (heading and heading[1]) or file.description or stated.get("name")
