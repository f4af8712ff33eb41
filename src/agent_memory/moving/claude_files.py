"""Reads Claude Code's memory files.

Front matter is read by line. Much of it is not valid YAML, and a parser would cut a description at ` #`.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import yaml

from agent_memory.files import read_text
from agent_memory.moving.reading import invalid
from agent_memory.terms import normalized

_OPENING = re.compile(r"\s*+---[ \t]*\n(?=(?:[ \t]*+(?:#.*)?\n)*+[ \t]*+[\"']?[\w-]+[\"']?[ \t]*:)")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*$", re.M)
_FIELD = re.compile(
    r"""^(?P<indent>[ \t]*+) ["']? (?P<key>name|description|type) ["']? [ \t]*+ :
        (?P<value> .*+ (?: \n+ (?P=indent) [ \t]++ .*+ )*+ )""",
    re.I | re.M | re.X,
)
_INLINE_TYPE = re.compile(r"^metadata:.*[{,][ \t]*[\"']?type[\"']?[ \t]*:[ \t\"']*([\w-]+)", re.I | re.M)
_WIKI_LINK = re.compile(r"\[\[([^\s\[\]|#][^\[\]|#\n]{0,299}+)[^\[\]\n]{0,300}+\]\]")
_INDEX_LINE = re.compile(
    r"""\s*+ (?: \#++ (?:\s.*)? | -{3,}
               | (?: [-*+] | \d+[.)] )? [\s*_]*+
                 (?: \[ [^\n]{0,300}? \]\( <? (?!\w+://) [^)\n]{1,500}? \.md [>\#)] | \[\[ ) .* )?""",
    re.I | re.X,
)


@dataclass(frozen=True, slots=True, repr=False)
class MemoryFile:
    path: Path
    front: str
    body: str
    name: str
    description: str
    type: str

    @classmethod
    def read(cls, path: Path) -> "MemoryFile":
        text, end = read_text(path), 0
        if opening := _OPENING.match(text):
            if not (closing := _CLOSING.search(text, opening.end())):
                raise invalid(f"{path}:1", "the front matter has no closing ---")
            end = closing.end()
        front = text[:end].strip()
        deepest_first = sorted(_FIELD.finditer(front), key=lambda each: -len(each["indent"]))
        said = {each["key"].lower(): _scalar(each["value"]) for each in deepest_first}
        kind = re.match(r"[\w-]{0,59}", said.get("type") or "".join(_INLINE_TYPE.findall(front)[:1]))
        name = normalized("NFC", said.get("name") or path.stem)
        return cls(path, front, text[end:].strip(), name, said.get("description", ""), kind[0].lower() if kind else "")

    @property
    def is_named_as_index(self) -> bool:
        return self.path.name.lower() == "memory.md"

    @property
    def is_an_index(self) -> bool:
        """Whether it holds nothing but headings and lines that point to other files."""
        return self.is_named_as_index and all(map(_INDEX_LINE.fullmatch, self.body.splitlines()))

    @property
    def links(self) -> list[str]:
        return list(dict.fromkeys(normalized("NFC", name.strip()) for name in _WIKI_LINK.findall(self.body)))


def markdown_in(paths: Sequence[Path]) -> Iterator[tuple[Path, bool]]:
    """Each file once, and whether it may be read: a link that leads out of a folder is not followed."""
    seen = set()
    for path in paths:
        is_folder = path.is_dir()
        for file in sorted(_walk(path)) if is_folder else [path]:
            if (placed := file.parent.resolve() / file.name) not in seen:
                seen.add(placed)
                yield placed, not is_folder or (file.is_file() and file.resolve().is_relative_to(path.resolve()))


def _walk(folder: Path) -> Iterator[Path]:
    """`rglob` would pass over a folder that cannot be read."""
    try:
        entries = list(folder.iterdir())
    except OSError as error:
        raise invalid(folder, str(error.strerror)) from None
    for entry in entries:
        if entry.is_dir() and not entry.is_symlink():
            yield from _walk(entry)
        elif entry.suffix.lower() == ".md" and not entry.name.startswith("._"):
            yield entry


def _scalar(raw: str) -> str:
    value = " ".join(re.sub(r"^\s*[>|][+-]?[ \t]*\n", "", raw).split())
    if value.startswith(("'", '"')):
        with suppress(yaml.YAMLError, ValueError, RecursionError):
            if isinstance(unquoted := yaml.load(value, yaml.BaseLoader), str):
                return unquoted.strip()
    return value
