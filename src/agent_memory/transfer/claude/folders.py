"""Works out the project that a folder of memory files is about."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Literal

from agent_memory.common.projects import is_in_a_checkout, project_of
from agent_memory.common.terms import normalized

_SLUG = re.compile(r"(?:[A-Za-z]-)?-[A-Za-z0-9-]*")
_SLUG_CHARS = 200
"""Claude Code cuts a longer slug here, and adds a digest."""
_LINES_READ, _LINE_BYTES = 50, 1 << 20


@dataclass(frozen=True, slots=True)
class Placement:
    """The project of some memory files, with the reason why it is a guess, if it is one."""

    project: str | None
    doubt: Literal["folder_gone", "several_folders", "no_checkout"] | None = None


class Folders:
    """Places memory files in projects, and works out each folder once."""

    def __init__(self) -> None:
        self._of_a_slug, self._of_a_folder = cache(_of_a_slug), cache(_of_a_folder)

    def placement(self, file: Path, named: Path) -> Placement:
        """`named` is the path by which the person chose the file: the file itself, or a folder above it."""
        for path in (file.absolute(), file.resolve()):
            if slug_folder := next((each.parent for each in path.parents if _is_claude_codes(each)), None):
                return self._of_a_slug(slug_folder)
        return self._of_a_folder(file.parent.resolve(), (named if named.is_dir() else named.parent).resolve())


def _is_claude_codes(folder: Path) -> bool:
    """Whether this is `projects/<slug>/memory`, in `~/.claude` or in a copy of it by any name."""
    projects = folder.parent.parent
    is_in_place = folder.name == "memory" and projects.name == "projects"
    return is_in_place and (projects.parent.name == ".claude" or bool(_SLUG.fullmatch(folder.parent.name)))


def _of_a_folder(folder: Path, named: Path) -> Placement:
    if is_in_a_checkout(folder):
        return Placement(project_of(folder))
    above = [folder, *folder.parents]
    if holder := next((each.parent for each in above if each.name == ".claude"), None):
        return Placement(project_of(holder))
    # This may be a backup, in whose folder no session will ever start.
    holders = (each.parent for each in above if each.name.lower() == "memory" and each.is_relative_to(named))
    return Placement(project_of(next(holders, named)), "no_checkout")


def _of_a_slug(folder: Path) -> Placement:
    """The slug is a path with all but letters and digits turned to `-`, so several paths may have the same one."""
    slug, recorded = folder.name[:_SLUG_CHARS], list(_working_folders(folder))
    # The memory of a checkout is under its top, wherever in it a session ran.
    matching = [each for path in recorded for each in (path, *path.parents) if _slug_of(each) == slug]
    on_disk = [each for each in matching if os.path.isdir(each)]  # noqa: PTH112
    visited = [] if on_disk else list(_folders_within(slug, Path(folder.anchor)))
    on_disk = on_disk or [each for each in visited if _slug_of(each) == slug]
    if projects := list(dict.fromkeys(map(project_of, on_disk))):
        return Placement(projects[0], "several_folders" if projects[1:] else None)
    if known := matching or recorded:
        return Placement(project_of(known[0]), None if os.path.isdir(known[0]) else "folder_gone")  # noqa: PTH112
    nearest = max(visited, key=lambda each: len(_slug_of(each)))
    return Placement(project_of(nearest / slug.removeprefix(_slug_of(nearest)).lstrip("-")), "folder_gone")


def _slug_of(path: Path) -> str:
    """The slug as Claude Code makes it. JavaScript counts a character past U+FFFF as two."""
    text = normalized("NFC", str(path))
    return re.sub(r"[^A-Za-z0-9]", lambda found: "--" if found[0] > "\uffff" else "-", text)[:_SLUG_CHARS]


def _folders_within(slug: str, folder: Path) -> Iterator[Path]:
    """This folder, and those below it whose own slug is `slug` or the start of it."""
    yield folder
    with suppress(OSError):
        for child in sorted(folder.iterdir()):
            if f"{slug}-".startswith(f"{_slug_of(child)}-") and _slug_of(folder) != slug and child.is_dir():
                yield from _folders_within(slug, child)


def _working_folders(folder: Path) -> Iterator[Path]:
    """The folder in which each session began, from the transcripts. One that cannot be read tells nothing."""
    for transcript in sorted(folder.glob("*.jsonl")):
        with suppress(OSError), transcript.open("rb") as file:
            lines = islice(iter(partial(file.readline, _LINE_BYTES), b""), _LINES_READ)
            yield from islice(filter(None, map(_working_folder, lines)), 1)


def _working_folder(line: bytes) -> Path | None:
    with suppress(ValueError, RecursionError):
        if isinstance(row := json.loads(line), dict) and isinstance(cwd := row.get("cwd"), str):
            return Path(cwd) if cwd.isprintable() and Path(cwd).is_absolute() else None
    return None
