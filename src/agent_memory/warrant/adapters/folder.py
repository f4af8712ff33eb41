"""Records from a `MEMORY.md` and its topic files."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

import yaml

from agent_memory.errors import InvalidInput
from agent_memory.files import read_text
from agent_memory.warrant.adapters.metadata import Pairs, described
from agent_memory.warrant.adapters.outline import by_line
from agent_memory.warrant.classification import plain
from agent_memory.warrant.decision import Sensitivity
from agent_memory.warrant.record import Record

_KEYS = ("tags", "labels", "sensitivity", "classes")
_LONGEST_YAML = 20_000

_FRONT_MATTER = re.compile(r"\s*+(?:---|\+\+\+).*\n(?s:.*?)(?:^(?:---|\.\.\.|\+\+\+)[ \t]*$|(?P<unclosed>\Z))", re.M)
# The keys, and near misses that were surely meant to restrict.
_KEY = re.compile(
    r"""(?: ^ | [{,] ) (?: [^\S\n] | ["'-] )*+
        (?: (?: tags? | labels? | sensitivity | class(?:es)? ) ["']? [ \t]*+ [:=：]
          | (?: private | sensitive ) [ \t"':=]++ (?: true | yes ) \b )""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
# YAML reads `tags: #private` as a comment.
_HASH_TAG = re.compile(r"^[ \t]*+(?:tags:|-).*[ \t]#\w", re.I | re.M)
_NAME = re.compile(r"^name:(.*)", re.M)
_LINK = re.compile(
    r"""\[\[ (?P<name> [^\[\]|\#\n]{1,300}+ )
      | \]\( [ <]{0,8} (?P<path> (?: [^()<>"\#\n] | \( [^()\n]{0,80}+ \) ){1,500}+ )
      | (?<![\w./%-]) (?P<bare> [\w./%-]{1,500} \.md ) \b""",
    re.VERBOSE,
)


def from_memory_folder(path: str | os.PathLike[str], by: Literal["file", "line"] = "file") -> list[Record]:
    """Every Markdown file under `path`. Ids are like `people.md`, and by line like `people.md:12`."""
    if by not in ("file", "line"):
        raise InvalidInput("invalid_by", "by: expected file or line.")
    folder = Path(path).expanduser().absolute()
    if not folder.is_dir() or not os.access(folder, os.R_OK):
        raise InvalidInput("invalid_folder", f"{os.fspath(path)}: not a folder that can be read.")
    files, unread = [], []
    for file in sorted(each for each in folder.rglob("*.[mM][dD]") if each.is_file()):
        place = _place(file.relative_to(folder).as_posix(), file)
        if file.resolve().is_relative_to(folder.resolve()):
            files.append(_read(place, read_text(file)))
        else:
            unread.append(place)
    linked = _linker([*(whole for whole, _ in files), *unread])
    return [record for whole, head in files for record in _records(whole, head, by, linked)]


def from_file(path: Path) -> Record:
    """One file of any kind. Markdown counts as it would in its folder: with its front matter, or as an index."""
    file = path.absolute()
    place, text = _place(file.name, file), read_text(path)
    if file.suffix.lower() != ".md":
        return replace(place, content=text)
    in_folder = from_memory_folder(file.parent) if file.name.lower() == "memory.md" else ()
    return next((each for each in in_folder if each.id == file.name), _read(place, text)[0])


def from_texts(files: Sequence[tuple[str, str]]) -> list[Record]:
    """By line, for the paths and texts of Markdown files on another machine. `original` is a file's position."""
    read = [_read(Record(path, "", source=path, original=at), text) for at, (path, text) in enumerate(files)]
    linked = _linker([whole for whole, _ in read])
    return [record for whole, head in read for record in _records(whole, head, "line", linked)]


def _place(name: str, file: Path) -> Record:
    """A rule may name the path on either side of a symbolic link."""
    real = file.resolve()
    linked = [] if real == file else [Record(name, "", source=str(real))]
    return Record(name, "", source=str(file), derived_from=linked, original=file)


def _records(whole: Record, head: Record, by: str, linked: Callable[[str], Record]) -> Iterator[Record]:
    file = Path(whole.path or "")

    def cited(text: str) -> list[Record]:
        """An index tells what its files hold. A link in a topic file is a mere link."""
        targets = _targets(text) if file.name.lower() == "memory.md" else ()
        return [linked(os.path.normpath(file.parent / target)) for target in targets]

    if by == "file":
        yield replace(whole, derived_from=[head, *cited(whole.content)])
        return
    if head.content:
        yield replace(whole, id=f"{whole.id}:1", content=head.content, derived_from=[head, *cited(head.content)])
    yield from by_line(whole.content.split("\n"), head.content.count("\n") + bool(head.content), head, cited)


def _targets(text: str) -> Iterator[str]:
    for link in _LINK.finditer(text):
        target = (link["name"] or link["path"] or link["bare"]).split(" '")[0].strip().replace("\\", "/")
        yield from {target, unquote(target)}
        if not target.lower().endswith(".md"):
            yield f"{target}.md"


def _linker(files: Sequence[Record]) -> Callable[[str], Record]:
    """What a path stands for: its own rules, and each file of that name. No link is ever opened."""
    named: dict[str, list[Record]] = {}
    for file in files:
        for name in (file.id, f"{file.title}.md") if file.title else (file.id,):
            named.setdefault(_last_name(name), []).append(file)
    together = {name: [Record(name, "", derived_from=each)] for name, each in named.items()}
    return cache(lambda path: Record(path, "", source=path, derived_from=together.get(_last_name(path), ())))


def _last_name(path: str) -> str:
    return plain(Path(path).name).casefold()


def _read(place: Record, text: str) -> tuple[Record, Record]:
    """The whole file, and its front matter."""
    match = _FRONT_MATTER.match(text)
    front = match[0] if match else ""
    said = _declared(place.id, front) or Record(place.id, "", sensitivity=Sensitivity.SENSITIVE)
    name = _NAME.search(front)
    # A model writes these files, so they can restrict and never widen: no `public`, and labels only meet rules.
    head = replace(
        place,
        content=front if match and match["unclosed"] is None else "",
        tags=said.tags,
        labels=said.labels,
        sensitivity=Sensitivity.INTERNAL if said.sensitivity is Sensitivity.PUBLIC else said.sensitivity,
        classes=said.classes,
    )
    title = name[1].strip(" \t\"'") if name else None
    return replace(head, content=text, title=title, labels=(), derived_from=[head]), head


def _declared(id: str, front: str) -> Record | None:
    """What front matter says, or None if it seems to hold a key that could not be read."""
    mentions = len(_KEY.findall(front))
    if not mentions:
        return Record(id, "")
    if len(front) <= _LONGEST_YAML and not _HASH_TAG.search(front):
        with suppress(yaml.YAMLError, RecursionError, ValueError, InvalidInput):
            # Aliases can multiply the work without bound.
            if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(front)):
                return None
            # Nodes keep both of two equal keys, and leave every value as text.
            found = _entries(next(yaml.compose_all(front, yaml.BaseLoader), None))
            if len(found) >= mentions:
                # `tags: ops private` may be one tag or two.
                spaced = (value for key, value in found if key == "tags" and isinstance(value, str))
                return described(id, "", [*found, *(("tags", ",".join(value.split())) for value in spaced)])
    return None


def _entries(node: yaml.Node | None, nested: bool = False) -> Pairs:
    found: Pairs = []
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        name = key.value.lower() if isinstance(key, yaml.ScalarNode) else None
        if name == "metadata" and not nested:
            found += _entries(value, nested=True)
        elif name in _KEYS:
            found.append(
                (name, list(map(_text, value.value)) if isinstance(value, yaml.SequenceNode) else _text(value))
            )
    return found


def _text(node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise ValueError("expected text")
    return str(node.value)
