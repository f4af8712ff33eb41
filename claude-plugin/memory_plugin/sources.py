"""The never-surface parts of files that the model reads without the server. The server's policy says which they are."""

from __future__ import annotations

import os
import re
import stat
import time

from memory_plugin import Failure, Json
from memory_plugin.files import Session
from memory_plugin.server import Server

# The server's limits for one request.
_FILE_CHARS, _ALL_CHARS, _MOST_FILES = 100_000, 200_000, 200
_MOST_WORDS = 500
_REST_SECONDS = 30


def scan(server: Server, session: Session, event: Json) -> None:
    """Ask about the files that are new or changed. Only the host's memory files are sent with their text."""
    state = session.read()
    stamps = state.get("stamps", {})
    memories = _memory_files(event)
    # A rule may name the path on either side of a symbolic link.
    named = [form for path in _named_files(event) for form in (path, os.path.realpath(path))]
    current = {path: _stamp(path) for path in [*memories, *state.get("unscanned", ()), *named]}
    due = [path for path, stamp in current.items() if stamp and stamp != stamps.get(path)]
    if not due:
        return
    with session as state:
        state["unscanned"] = list(dict.fromkeys([*state.get("unscanned", ()), *due]))
    if 0 <= time.time() - state.get("failedAt", 0) < _REST_SECONDS:
        return
    try:
        for batch in _batches([(path, _text(path) if path in memories else "") for path in due]):
            found = server.call("/Warrant/scan", {"files": [{"source": path, "content": text} for path, text in batch]})
            with session as state:
                for at, (path, text) in enumerate(batch):
                    state.setdefault("parts", {})[path] = _part(path, text, found["files"][at])
                    state.setdefault("stamps", {})[path] = current[path]
                state["parts"] = {path: part for path, part in state["parts"].items() if part}
                state["unscanned"] = [path for path in state["unscanned"] if path not in dict(batch)]
    except Failure:
        # Or each tool call would wait for a server that hangs.
        with session as state:
            state["failedAt"] = time.time()


def withheld(state: Json) -> list[Json]:
    """As records for the check: the latest, as far as one request takes them."""
    batch = next(iter(_batches(list(state.get("parts", {}).items())[::-1])), [])
    return [{"source": path, "content": text} for path, text in batch]


def strings_in(value: object) -> list[str]:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [value] if isinstance(value, str) else [text for each in inner for text in strings_in(each)]


def _part(path: str, text: str, verdict: Json) -> str:
    lines = text.split("\n")
    return _text(path) if verdict["whole"] else "\n".join(lines[number - 1] for number in verdict["lines"])


def _memory_files(event: Json) -> list[str]:
    host = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
    project = folder = os.environ.get("CLAUDE_PROJECT_DIR") or event["cwd"]
    found = [os.path.join(host, "CLAUDE.md"), os.path.join(project, ".claude", "CLAUDE.md")]
    while folder != os.path.dirname(folder):
        found += [os.path.join(folder, name) for name in ("CLAUDE.md", "CLAUDE.local.md")]
        folder = os.path.dirname(folder)
    notes = os.path.join(os.path.dirname(event.get("transcript_path") or host), "memory")
    for top in (notes, os.path.join(host, "rules"), os.path.join(project, ".claude", "rules")):
        found += [os.path.join(at, name) for at, _, names in os.walk(top) for name in names if name.endswith(".md")]
    return found


def _named_files(event: Json) -> list[str]:
    """Paths in a tool's input, before a colon in a search's output, or after an @ in a prompt."""
    given = event.get("tool_input", {})
    words = [given.get("file_path", ""), given.get("path", "")]
    if event.get("tool_name") in ("Bash", "Grep"):
        quoted = re.findall(r""""([^"\n]+)"|'([^'\n]+)'|([^\s"';|&<>()=]+)""", given.get("command", ""))
        words += map("".join, quoted)
        words += re.findall(r"(?m)^([^:\n]{1,300}):", "\n".join(strings_in(event.get("tool_response"))))
    if "@" in event.get("prompt", ""):
        words += (each.rstrip(".,;:?!)") for each in re.findall(r"(?<!\S)@(\S+)", event["prompt"]))
    distinct = [each for each in dict.fromkeys(words) if each and len(each) < 1000 and "\0" not in each]
    return [os.path.normpath(os.path.join(event["cwd"], os.path.expanduser(each))) for each in distinct[:_MOST_WORDS]]


def _stamp(path: str) -> list[int] | None:
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return None
    return [found.st_mtime_ns, found.st_size] if stat.S_ISREG(found.st_mode) and os.access(path, os.R_OK) else None


def _text(path: str) -> str:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return file.read(_FILE_CHARS)


def _batches(texts: list[tuple[str, str]]) -> list[list[tuple[str, str]]]:
    batches: list[list[tuple[str, str]]] = []
    size = 0
    for path, text in texts:
        if not batches or len(batches[-1]) == _MOST_FILES or size + len(text) > _ALL_CHARS:
            batches.append([])
            size = 0
        batches[-1].append((path, text))
        size += len(text)
    return batches
