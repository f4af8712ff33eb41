"""Works out which files the model has read directly, which the server cannot know."""

from __future__ import annotations

import os
import re
import stat
from itertools import islice

from memory_plugin import Json
from memory_plugin.repository import folders_above

MOST_BYTES = 2_000_000
_MOST_FILES = 500
_IMPORT_DEPTH = 5


def memory_files(event: Json, touched: list[str]) -> list[str]:
    """The instruction and memory files that the host loads: the project's, touched folders', and their imports."""
    host = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
    project = os.environ.get("CLAUDE_PROJECT_DIR") or event["cwd"]
    folders = {folder for each in (project, *map(os.path.dirname, touched)) for folder in folders_above(each)}
    names = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md")
    found = [os.path.join(host, "CLAUDE.md"), *(os.path.join(each, name) for each in sorted(folders) for name in names)]
    found = latest = list(filter(stamp, found))
    for _ in range(_IMPORT_DEPTH):
        imported = (_resolved(os.path.dirname(path), name) for path in latest for name in _mentions(text_of(path)))
        latest = [
            path for path in dict.fromkeys(imported) if path.endswith(".md") and path not in found and stamp(path)
        ]
        found = found + latest
    notes = os.path.join(os.path.dirname(event.get("transcript_path") or host), "memory")
    for top in (notes, os.path.join(host, "rules"), os.path.join(project, ".claude", "rules")):
        found += [os.path.join(at, name) for at, _, files in os.walk(top) for name in files if name.endswith(".md")]
    return found


def touched_files(event: Json) -> list[str]:
    """The files that a tool call or a prompt names. For a command or a search, those whose text is in its output."""
    given, here = event.get("tool_input", {}), event["cwd"]
    if event.get("tool_name") not in ("Bash", "PowerShell", "Monitor", "Grep"):
        named = [_resolved(here, each) for each in (*strings_in(given), *_mentions(event.get("prompt", "")))]
        return list(filter(stamp, named[:_MOST_FILES]))
    import glob

    output = "\n".join(strings_in([event.get("tool_response"), event.get("error")]))
    quoted = re.findall(r""""([^"\n]+)"|'([^'\n]+)'|([^\s"';|&<>()=]+)""", given.get("command", ""))
    words = list(dict.fromkeys([given.get("path", ""), *map("".join, quoted)]))[:_MOST_FILES]
    folders = [here, *islice(filter(os.path.isdir, (_resolved(here, each) for each in words)), 10)]
    words += re.findall(r"(?m)^([^:\n]{1,300}):", output)
    paths = dict.fromkeys(_resolved(folder, word) for word in dict.fromkeys(words) for folder in folders)
    matches = (found for path in paths if len(path) < 1000 and "\0" not in path for found in (path, *glob.iglob(path)))
    found = list(islice(filter(stamp, dict.fromkeys(islice(matches, 10_000))), _MOST_FILES))
    # A background command prints later, where no hook sees it, so every file that it names counts as read.
    if event["tool_name"] == "Monitor" or given.get("run_in_background"):
        return found
    # A search puts a file's name and a line's number before the line.
    shown = {*_pieces(output), *_pieces(re.sub(r"(?m)^(?:[^:\n]*:)?(?:\d+[:-])?", "", output))}
    return [path for path in found if _shows(path, output, shown)]


def strings_in(value: object) -> list[str]:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [value] if isinstance(value, str) else [text for each in inner for text in strings_in(each)]


def stamp(path: str) -> list[int] | None:
    """A file's modification time and size, to detect changes. None unless it is a regular file that can be read."""
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return None
    return [found.st_mtime_ns, found.st_size] if stat.S_ISREG(found.st_mode) and os.access(path, os.R_OK) else None


def text_of(path: str) -> str:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return file.read(MOST_BYTES)


def _shows(path: str, output: str, shown: set[str]) -> bool:
    """Whether the output shows text of the file at `path`. `shown` has the output's own `_pieces`."""
    pieces = _pieces(text_of(path))
    return not shown.isdisjoint(pieces) or any(piece in output for piece in pieces[:1000])


def _pieces(text: str) -> list[str]:
    """A text's lines and long words, of 8 characters or more. Words count since a command may print just a value."""
    lines = re.findall(r".{8,}", text)
    return [piece for line in lines for piece in (line, *re.findall(r"[^\s:=\"']{8,}", line))]


def _mentions(text: str) -> list[str]:
    return [each.rstrip(".,;:?!)") for each in re.findall(r"(?<!\S)@(\S+)", text)] if "@" in text else []


def _resolved(folder: str, name: str) -> str:
    return os.path.normpath(os.path.join(folder, os.path.expanduser(name.replace("\0", ""))))
