"""Tells the facts in a MEMORY.md from its lines that only point to other files."""

import re
from collections.abc import Container
from typing import Literal

from agent_memory.warrant.adapters.folder import link_name, link_targets

_FENCED = r"[ \t]*+(?P<fence>```|~~~)(?s:.*?)(?:\n[ \t]*+(?P=fence).*+\n?|\Z)"
_CONTINUED = r"(?:\n[ \t]++(?![-*+] |\d+[.)] |```|~~~).++)*+"
_COMMENT = r"<!--(?:(?!-->)[^<]){0,500}+-->[ \t]*+(?:\n|\Z)"
_ENTRY = re.compile(rf"{_FENCED}|{_COMMENT}|\#.*+\n?|.++{_CONTINUED}\n?|\n")
_HEADING = re.compile(r"(\#{1,6})(?:\s|$)")
_RULE = re.compile(r"[-=*_|: \t\n]*+")
_TABLE_RULE = re.compile(r"\|[-|: \t]++\n?")
_BELOW_HEADINGS = 7

_BULLET = r"(?:[-*+|]|\d+[.)])?"
_EMPHASIS = r"[ \t*_`]*+"
_SEE = r"(?:[^\n:\[—–]{1,40}?(?::|\ [-—–]))?[\s*_]*+(?:see(?:\ also)?:?|→|->)"
_LINK = r"\[[^\n]{0,300}?\]\(<?(?!\w+://)[^)\n]{1,500}?\.md(?:[>\#][^)\n]{0,300}+)?\)|\[\[[^\]\n]{1,600}+\]\]"
_FILE_NAME = r"(?P<bare>[\w./-]{1,300}\.md)"
_HINT = r"(?:[-—–:|(→]|for\b|\.?\s*\Z)"
_POINTER = re.compile(
    rf"\s*+{_BULLET}(?:{_SEE})?{_EMPHASIS}(?:{_LINK}|{_FILE_NAME}){_EMPHASIS}\s*+{_HINT}", re.IGNORECASE
)

_INDEX_TITLE = re.compile(r"\#\s.*\bindex\s*$", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")
_ABOUT_THE_FOLDER = re.compile(r"\b(?:memories|pointers?|entries|(?:each|this|memory)\s+(?:file|entry))\b|\.md\)", re.I)

_Kind = Literal["fact", "pointer", "heading", "spacing"]


def without_entries_for(names: Container[str], body: str) -> str:
    """An index without its entries that link to any of these files, which are named as by `link_name`."""
    kept = (each for each in _entries(body) if not any(link_name(target) in names for target in link_targets(each)))
    return "".join(kept).strip()


def facts_in(body: str, neighbours: Container[str]) -> str:
    """What an index says by itself, with the headings and entries that it stands under. An index may say nothing.

    `neighbours` are the files in its folder. A file's bare name is a pointer only if it names one of them.
    """
    entries = _entries(body)
    kinds = [_kind(each, neighbours) for each in entries]
    for at in _introduction(entries, kinds):
        kinds[at] = "pointer"
    if "pointer" not in kinds:
        return body if "fact" in kinds else ""
    kept: list[str] = []
    # Going upwards, an entry that is shallower than the last one kept, and than all since, is what that stands under.
    needed_above = 0
    for entry, kind in zip(reversed(entries), reversed(kinds), strict=True):
        if kind == "spacing":
            kept += [entry] * (bool(kept) and kept[-1] != entry)
        elif kind == "fact" or _depth(entry) < needed_above:
            kept.append(entry)
            needed_above = _depth(entry)
    return "".join(reversed(kept)).strip()


def _entries(body: str) -> list[str]:
    """Each fenced block and comment, and each other line with the indented lines that continue it."""
    return [found[0] for found in _ENTRY.finditer(body)]


def _kind(entry: str, neighbours: Container[str]) -> _Kind:
    if _HEADING.match(entry):
        return "heading"
    if _RULE.fullmatch(entry) or re.fullmatch(_COMMENT, entry):
        return "spacing"
    found = _POINTER.match(entry)
    return "pointer" if found and (not found["bare"] or link_name(found["bare"]) in neighbours) else "fact"


def _introduction(entries: list[str], kinds: list[_Kind]) -> list[int]:
    """The positions of lines that only introduce pointers: the heads of their tables, and an index's preface."""
    found = [
        line
        for at in range(1, len(entries) - 1)
        if _TABLE_RULE.fullmatch(entries[at]) and _is_a_table_of_pointers(entries, kinds, at + 1)
        for line in (at - 1, at)
    ]
    if "pointer" in kinds and _INDEX_TITLE.match(entries[0]):
        end = next(at for at in range(1, len(kinds)) if kinds[at] in ("heading", "pointer"))
        preface = [at for at in range(1, end) if kinds[at] == "fact" and at not in found]
        sentences = _SENTENCE_END.split("".join(entries[at] for at in preface).strip())
        found += preface * all(map(_ABOUT_THE_FOLDER.search, sentences))
    return found


def _is_a_table_of_pointers(entries: list[str], kinds: list[_Kind], first_row: int) -> bool:
    at = first_row
    while at < len(entries) and entries[at].startswith("|"):
        if kinds[at] != "pointer":
            return False
        at += 1
    return at > first_row


def _depth(entry: str) -> int:
    heading = _HEADING.match(entry)
    return len(heading[1]) if heading else _BELOW_HEADINGS + len(entry) - len(entry.lstrip())
