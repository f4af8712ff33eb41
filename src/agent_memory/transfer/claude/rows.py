"""Turns a Markdown file into the rows that are stored of it, for the import and for `sync`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from agent_memory.contract.validation import parse
from agent_memory.contract.write import Draft
from agent_memory.settings import Limits
from agent_memory.transfer.claude.files import MemoryFile
from agent_memory.transfer.json_input import Row, errors_at
from agent_memory.transfer.parts import EVIDENCE_CHARS, in_parts
from agent_memory.transfer.target import Target
from agent_memory.transfer.withheld import as_stored
from agent_memory.warrant.classification import plain
from agent_memory.warrant.policy import Policy
from agent_memory.warrant.record import Classed

TAG_CHARS = 64


def text_fields(file: MemoryFile, classed: Classed, own_tags: Iterable[str]) -> Row:
    """Front matter is kept word for word: as text evidence if it fits there, else at the start of the content."""
    is_apart = bool(file.body) and 0 < len(file.front) <= EVIDENCE_CHARS
    return {
        "content": file.body if is_apart else f"{file.front}\n\n{file.body}",
        "evidence": [{"kind": "text", "ref": file.front}] * is_apart,
        "tags": [*own_tags, *(tag for tag in classed.record.tags if len(tag) <= TAG_CHARS)][:20],
    }


def valid_parts(whole: Row, classed: Classed, max_content_chars: int, policy: Policy) -> list[Row]:
    """A file's row in parts that have the file's classes. Raises `InvalidInput` if a store would refuse one."""
    parts = in_parts(whole, max_content_chars, policy, classes_of_the_whole(classed, policy))
    limits = Limits.model_validate({"contentChars": max_content_chars})
    with errors_at(whole["source"]):
        for part in parts:
            parse(Draft, {name: value for name, value in part.items() if name != "id"}, limits)
    return parts


def classes_of_the_whole(classed: Classed, policy: Policy) -> frozenset[str | None]:
    """A file's classes, without those that the rules find in its text. The store withholds those by the block."""
    record, classification = classed
    in_text = {each.reason for each in policy.found_in(plain(record.content), plain(record.title or ""))}
    detected = tuple(each for each in classification.detected if each not in in_text)
    return replace(classification, detected=detected).passed_on


def is_withheld_there(target: Target, file: MemoryFile, parts: Sequence[Row], policy: Policy) -> bool:
    """Whether the target's rules mark any text that agents would get of a file in several parts, or of an index.

    A server may have rules that this machine lacks. By themselves, those would withhold only the part that they
    match, or only the file that an index sums up.
    """
    needs_asking = len(parts) > 1 or file.is_named_as_index
    if not needs_asking or any("sensitivity" in part for part in parts):
        return False
    given = (part | {"content": as_stored(part, policy).content} for part in parts)
    pieces = ({"source": part["source"], "content": text} for part in given for text in all_text(part))
    return any(found.lines for piece in pieces for found in target.scan([piece]))


def text_evidence(part: Row) -> list[Row]:
    return [item for item in part["evidence"] if item["kind"] == "text"]


def all_text(part: Row) -> list[str]:
    return [*(item["ref"] for item in text_evidence(part)), part["content"]]
