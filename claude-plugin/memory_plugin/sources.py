"""The never-surface parts of the files that the model has read. The server's policy says which they are."""

from __future__ import annotations

import os

from memory_plugin import Failure, Json
from memory_plugin.files import Session
from memory_plugin.reads import memory_files, stamp, text_of, touched_files
from memory_plugin.server import Server

# The server's limits for one request.
_ALL_CHARS, _MOST_FILES = 200_000, 200


def scan(server: Server, session: Session, event: Json) -> list[str]:
    """Ask about the files that are new or changed, and return those that newly count.

    Only the host's memory files are sent with their text.
    """
    state, touched = session.read(), touched_files(event)
    memories = dict.fromkeys([*state.get("memories", ()), *memory_files(event, touched)])
    # A rule may name the path on either side of a symbolic link.
    named = [form for path in touched for form in (path, os.path.realpath(path))]
    current = {path: stamp(path) for path in [*memories, *state.get("unscanned", ()), *named]}
    due = [path for path, now in current.items() if now and now != state.get("stamps", {}).get(path)]
    if not due:
        return []
    known = list(state.get("parts", ()))
    with session as state:
        for name, more in (("unscanned", due), ("memories", list(memories))):
            state[name] = list(dict.fromkeys([*state.get(name, ()), *more]))
    try:
        for batch in _batches([(path, text_of(path) if path in memories else "") for path in due]):
            files = [{"source": path, "content": text} for path, text in batch]
            found = session.sparing(lambda: server.call("/Warrant/scan", {"files": files}))["files"]  # noqa: B023
            with session as state:
                for at, (path, text) in enumerate(batch):
                    state.setdefault("parts", {})[path] = _part(path, text, found[at])
                    state.setdefault("stamps", {})[path] = current[path]
                state["parts"] = {path: part for path, part in state["parts"].items() if part}
                state["unscanned"] = [path for path in state["unscanned"] if path not in dict(batch)]
    except Failure:
        pass
    return [path for path in state.get("parts", ()) if path not in known]


def withheld(state: Json) -> list[Json]:
    """As records for the check: the latest, as far as one request takes them."""
    batch = next(iter(_batches(list(state.get("parts", {}).items())[::-1])), [])
    return [{"source": path, "content": text} for path, text in batch]


def _part(path: str, text: str, verdict: Json) -> str:
    lines = text.split("\n")
    return text_of(path) if verdict["whole"] else "\n".join(lines[number - 1] for number in verdict["lines"])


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
