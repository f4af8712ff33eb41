"""Reads Claude Code's memory files."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from agent_memory.common.files import markdown_under, read_text
from agent_memory.common.terms import normalized
from agent_memory.contract.memory import MemoryView
from agent_memory.errors import InvalidInput
from agent_memory.transfer.json_input import invalid, is_shareable
from agent_memory.warrant.adapters.front_matter import FrontMatter

_USER_TYPE = re.compile(r"user(?![a-z])")
_WIKI_LINK = re.compile(r"\[\[([^\s\[\]|#][^\[\]|#\n]{0,299}+)[^\[\]\n]{0,300}+\]\]")


@dataclass(frozen=True, slots=True, repr=False)
class MemoryFile:
    path: Path
    front: str
    body: str
    name: str
    description: str
    type: str
    is_profile: bool
    """Whether any `type` in the front matter is `user`, whatever another one says."""
    is_private: bool
    """Whether a `visibility` in the front matter keeps the file to its owner."""

    @classmethod
    def read(cls, path: Path) -> "MemoryFile":
        text = read_text(path)
        matter = FrontMatter.of(text)
        if matter.has_keys and not matter.blocks:
            raise invalid(f"{path}:1", "the front matter has no closing ---")
        front, said = (matter.text, matter.fields) if matter.has_keys else ("", {})
        types = matter.words("type")
        kind = re.match(r"[\w-]{0,59}", said.get("type") or "".join(types[:1] if front else ()))
        return cls(
            path,
            front=front.strip(),
            body=text[len(front) :].strip(),
            name=normalized("NFC", said.get("name") or path.stem),
            description=said.get("description", ""),
            type=kind[0].lower() if kind else "",
            is_profile=any(map(_USER_TYPE.match, types)),
            is_private=not all(map(is_shareable, matter.words("visibility"))),
        )

    @property
    def is_named_as_index(self) -> bool:
        return self.path.name.lower() == "memory.md"

    @property
    def links(self) -> list[str]:
        return list(dict.fromkeys(normalized("NFC", name.strip()) for name in _WIKI_LINK.findall(self.body)))


class Found(NamedTuple):
    path: Path
    """The file's path, with the symbolic links among its folders resolved."""
    may_read: bool
    """False for a symbolic link that leaves its folder."""
    as_reached: Path
    named: Path
    """The path that the person gave: this file, or a folder above it."""


def markdown_in(paths: Sequence[Path], on_unlisted: Callable[[Path, InvalidInput], None]) -> Iterator[Found]:
    """Yield each Markdown file once."""
    seen = set()
    for path in paths:
        if not os.path.lexists(path):
            raise invalid(path, "No such file or directory")
        is_folder = path.is_dir()
        for file in markdown_under(path, on_unlisted) if is_folder else [path]:
            if (placed := file.parent.resolve() / file.name) not in seen:
                seen.add(placed)
                is_inside = file.is_file() and file.resolve().is_relative_to(path.resolve())
                yield Found(placed, is_inside or not is_folder, file, path)


def front_of(copy: MemoryView) -> list[str]:
    """The front matter of an imported file, which its memory keeps as text evidence."""
    return [item.ref for item in copy.evidence if item.kind == "text"]


def text_of(copies: Sequence[MemoryView]) -> str:
    """The text of a file as its memories hold it, to compare with `squeezed` text."""
    return squeezed(*(text for copy in copies for text in (*front_of(copy), copy.content)))


def squeezed(*texts: str) -> str:
    """The texts as one, without white space, which cutting a file into parts may change."""
    return "".join(word for text in texts for word in text.split())
