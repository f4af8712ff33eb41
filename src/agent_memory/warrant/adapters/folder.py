"""Records from a `MEMORY.md` and its topic files."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from agent_memory.common.files import markdown_under, read_text
from agent_memory.errors import InvalidInput
from agent_memory.warrant.adapters.front_matter import FrontMatter
from agent_memory.warrant.adapters.outline import by_line
from agent_memory.warrant.classification import plain
from agent_memory.warrant.decision import Sensitivity
from agent_memory.warrant.record import Record

_LINK = re.compile(
    r"""\[\[ (?P<name> [^\[\]|\#\n]{1,300}+ )
      | \]\( [ <]{0,8} (?P<path> (?: [^()<>"\#\n] | \( [^()\n]{0,80}+ \) ){1,500}+ )
      | (?<![\w./%-]) (?P<bare> [\w./%-]{1,500} \.md ) \b""",
    re.VERBOSE,
)


def from_memory_folder(path: str | os.PathLike[str], by: Literal["file", "line"] = "file") -> list[Record]:
    """Read the Markdown under `path` as one record for each file (id `people.md`) or each line (`people.md:12`)."""
    if by not in ("file", "line"):
        raise InvalidInput("invalid_by", "by: expected file or line.")
    folder = Path(path).expanduser().absolute()
    if not folder.is_dir() or not os.access(folder, os.R_OK):
        raise InvalidInput("invalid_folder", f"{os.fspath(path)}: not a folder that can be read.")
    records, failures = _read_folder(folder, by)
    if failures:
        raise failures[0]
    return records


def _read_folder(folder: Path, by: str) -> tuple[list[Record], list[InvalidInput]]:
    """A folder's records, and the errors of its unreadable files. A line that links to such a file is sensitive."""
    files, unread, failures = [], [], []
    for file in filter(os.path.isfile, markdown_under(folder, lambda _, error: failures.append(error))):
        place = _path_record(file.relative_to(folder).as_posix(), file)
        if not file.resolve().is_relative_to(folder.resolve()):
            unread.append(place)
            continue
        try:
            files.append(_read(place, read_text(file)))
        except InvalidInput as error:
            failures.append(error)
            unread.append(replace(place, sensitivity=Sensitivity.SENSITIVE))
    linked = _linker([*(whole for whole, _ in files), *unread])
    return [record for whole, head in files for record in _records(whole, head, by, linked)], failures


def from_file(path: Path) -> Record:
    """The record of one file. Markdown is classed as in its folder: by its front matter, or an index by its links."""
    file = path.absolute()
    place, text = _path_record(file.name, file), read_text(path)
    if file.suffix.lower() != ".md":
        return replace(place, content=text)
    in_folder = _read_folder(file.parent, "file")[0] if file.name.lower() == "memory.md" else ()
    return next((each for each in in_folder if each.id == file.name), _read(place, text)[0])


def from_texts(files: Sequence[tuple[str, str]]) -> list[Record]:
    """A record for each line of Markdown files given as (path, text). `original` is the file's position in `files`."""
    read = [_read(Record(path, "", source=path, original=at), text) for at, (path, text) in enumerate(files)]
    linked = _linker([whole for whole, _ in read])
    return [record for whole, head in read for record in _records(whole, head, "line", linked)]


def _path_record(name: str, file: Path) -> Record:
    """An empty record for a file's path. It derives from a symbolic link's target, so that rules match either path."""
    real = file.resolve()
    linked = [] if real == file else [Record(name, "", source=str(real))]
    return Record(name, "", source=str(file), derived_from=linked, original=file)


def _records(whole: Record, head: Record, by: str, linked: Callable[[str], Record]) -> Iterator[Record]:
    file = Path(whole.path or "")

    def cited(text: str) -> list[Record]:
        """The files that `text` links to, if this is a `MEMORY.md`. Only an index summarizes what it links to."""
        targets = link_targets(text) if file.name.lower() == "memory.md" else ()
        return [linked(os.path.normpath(file.parent / target)) for target in targets]

    if by == "file":
        yield replace(whole, derived_from=[head, *cited(whole.content)])
        return
    if head.content:
        yield replace(whole, id=f"{whole.id}:1", content=head.content, derived_from=[head, *cited(head.content)])
    yield from by_line(whole.content.split("\n"), head.content.count("\n") + bool(head.content), head, cited)


def link_targets(text: str) -> Iterator[str]:
    """Every path that a link or a bare file name in an index could mean."""
    for link in _LINK.finditer(text):
        target = (link["name"] or link["path"] or link["bare"]).split(" '")[0].strip().replace("\\", "/")
        yield from {target, unquote(target)}
        if not target.lower().endswith(".md"):
            yield f"{target}.md"


def _linker(files: Sequence[Record]) -> Callable[[str], Record]:
    """Returns a function from a link's path to a record that derives from every file of that name. It opens none."""
    named: dict[str, list[Record]] = {}
    for file in files:
        for name in (file.id, f"{file.title}.md") if file.title else (file.id,):
            named.setdefault(link_name(name), []).append(file)
    together = {name: [Record(name, "", derived_from=each)] for name, each in named.items()}
    return cache(lambda path: Record(path, "", source=path, derived_from=together.get(link_name(path), ())))


def link_name(path: str) -> str:
    """What a link and a file are matched by: the last part of the path, in any letter case."""
    return plain(Path(path).name).casefold()


def _read(place: Record, text: str) -> tuple[Record, Record]:
    """Two records for a file: one of its whole text, and one of its front matter."""
    front = FrontMatter.of(text)
    said = front.markings(place.id)
    # A model writes these files, so they may only restrict: `public` is ignored, and labels only trigger rules.
    head = replace(
        place,
        content=front.text,
        tags=said.tags,
        labels=said.labels,
        sensitivity=Sensitivity.INTERNAL if said.sensitivity is Sensitivity.PUBLIC else said.sensitivity,
        classes=said.classes,
    )
    title = front.fields.get("name") or None
    return replace(head, content=text, title=title, labels=(), derived_from=[head]), head
