"""Reads a transcript line by line, from where the last reading stopped."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import IO

from memory_plugin import Json
from memory_plugin.transcripts import claude_code, codex
from memory_plugin.transcripts.messages import BrokenLine, Message
from memory_plugin.transcripts.session import Session

_MOST_MIB = 64
_MOST_BYTES = _MOST_MIB << 20


def read(file: IO[bytes], state: Json, *, live: bool = False) -> Iterator[Message | BrokenLine]:
    """The messages after `state["offset"]`, or with an empty `state` those after the file's position.

    `state` is JSON, holds no text, and never runs ahead of what was yielded: save it once those messages are stored.
    It has `host` once a row of either host was seen. A `live` file is still being written, so its unfinished last line
    is left for the next call, and so is text of the agent's that may yet turn out to be commentary.
    """
    if "offset" in state:
        file.seek(state["offset"])
    session = Session({"offset": file.tell(), "line": 0, **state})
    for line, size in _lines(file, live):
        session.state["offset"] += size
        session.state["line"] += 1
        if reason := _take(line, session) if size <= _MOST_BYTES else f"longer than {_MOST_MIB} MiB":
            yield BrokenLine(session.state["line"], reason)
        yield from _settled(session, state)
    if not live:
        session.agent_stopped()
        yield from _settled(session, state)


def _settled(session: Session, state: Json) -> Iterator[Message]:
    ready, session.ready = session.ready, []
    yield from ready
    if not session.undecided:
        state.update(session.state)


def _lines(file: IO[bytes], live: bool) -> Iterator[tuple[bytes, int]]:
    """Each line with its size. Of a line that is too long, only the last piece is held."""
    size = 0
    while piece := file.readline(_MOST_BYTES):
        size += len(piece)
        if piece.endswith(b"\n") or (not live and len(piece) < _MOST_BYTES):
            yield piece, size
            size = 0


def _take(line: bytes, session: Session) -> str | None:
    """Hand a line to its host's reader, and return the reason if it cannot be read."""
    try:
        if not (text := line.decode("utf-8-sig").strip()):
            return None
        row = json.loads(text)
    except UnicodeDecodeError:
        return "not UTF-8"
    except (ValueError, RecursionError):
        return "not valid JSON"
    if not isinstance(row, dict):
        return "not a JSON object"
    try:
        if claude_code.is_its_row(row):
            session.state["host"] = "claude-code"
            claude_code.take(row, session)
        elif codex.is_its_row(row):
            session.state["host"] = "codex"
            codex.take(row, session)
        elif row.get("type") in ("user", "assistant"):
            return "a message of no session"
    except (AttributeError, LookupError, TypeError, ValueError):
        return "a field is missing or of the wrong type"
    return None
