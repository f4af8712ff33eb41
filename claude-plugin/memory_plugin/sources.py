"""Tracks the never-surface parts of the files that the model has read. The server's policy says which they are.

A session's state records where those parts are, and never their text:

- `marked` has, for each file with such parts, `whole` or their `lines`, and the `digests` of their text.
- `stamps` has the version of each file that the server ruled on, and `unscanned` the files that wait for a ruling.
- `removed` has the digests of marked text that is no longer in its file.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from memory_plugin import Json
from memory_plugin.files import Session
from memory_plugin.reads import memory_files, stamp, text_of, touched_files
from memory_plugin.server import Server

# The server's limits for one text and for one request.
_TEXT_CHARS, _ALL_CHARS, _MOST_TEXTS = 100_000, 200_000, 200
_LOOKS_MARKED = (
    # A label, and not the adjective of "private method" or "confidential data".
    r"(?im)\b(?:private|confidential)\b(?![ -](?!(?:and|notes?|memo|until|for)\b)[a-z])|(?-i:\bPRIVATE\b|CONFIDENTIAL)"
    r"|\bnda\b|embargo|in confidence|off the record|eyes only|internal (?:use )?only|never-surface"
    r"|not for (?:sharing|distribution|circulation|publication)|vertraulich|confidentiel|confidencial|社外秘|[机機]密"
    # A ban on telling this, and not a rule such as "never share state" or "HARD RULE: never force-push".
    r"|(?:never|not|n['’]t)(?: to)?(?: be)? (?:surface|publish|share|disclose|reveal|repeat|mention|quote|forward|tell"
    r"|discuss|distribute|circulate)(?:e?d)?"
    r"(?: (?:this|these|it|with|outside|anyone|the following)\b|\s?(?:[^\w\s]|$))"
    r"|(?:keep (?:this|it)|stays?) (?:between|quiet|secret|to yourself|under wraps)"
    r"|hard.rule[\s\S]{0,200}?"
    r"(?:stays? (?:in|within) .{1,60} only|never (?:mention|disclose|talk about) (?:the|our|my) )"
    r"|(?:pass|pwd|secret|token|key)\w*\W{0,3}(?:[=:]|is\b)|://\S+:\S+@"
)


def has_any(state: Json) -> bool:
    """Whether the session has anything to check a draft against."""
    return any(state.get(name) for name in ("marked", "unscanned", "removed"))


def scan(server: Server, session: Session, event: Json) -> list[str]:
    """Record the files that an event shows the model to have read, and return those that are newly marked."""
    state, touched = session.read(), touched_files(event)
    memories = list(dict.fromkeys([*state.get("memories", ()), *memory_files(event, touched)]))
    if memories != state.get("memories", []):
        with session as state:
            state["memories"] = list(dict.fromkeys([*state.get("memories", ()), *memories]))
    # A rule may name the path on either side of a symbolic link.
    state = refresh(server, session, [form for path in touched for form in (path, os.path.realpath(path))])
    if new := [path for path in state.get("marked", ()) if path not in state.get("announced", ())]:
        with session as state:
            state["announced"] = list(state["marked"])
    return new


def refresh(server: Server | None, session: Session, more: list[str]) -> Json:
    """Have the server scan the session's files, and `more`, if they are new or changed. Returns the session's state.

    Only the host's memory files are sent with their text. Of other files, only the path is sent.
    """
    state = session.read()
    memories = state.get("memories", ())
    current = {path: stamp(path) for path in [*memories, *state.get("marked", ()), *state.get("unscanned", ()), *more]}
    stamps, waiting = state.get("stamps", {}), state.get("unscanned", ())
    due = [path for path, now in current.items() if now != stamps.get(path) or path in waiting]
    if not due:
        return state
    removed = _removed(session, state, due)
    present = [path for path in due if current[path]]
    with session as state:
        state["removed"] = sorted({*state.get("removed", ()), *removed})
        for path in set(due) - set(present):
            state.get("marked", {}).pop(path, None)
            state.get("stamps", {}).pop(path, None)
        state["unscanned"] = [path for path in dict.fromkeys([*state.get("unscanned", ()), *present]) if stamp(path)]
    if server is None:
        return state
    # Whatever goes wrong with the server, the files that it has not ruled on stay in `unscanned`.
    with suppress(Exception):
        for marks in _marks(server, session, {path: text_of(path) if path in memories else "" for path in present}):
            with session as state:
                state.setdefault("stamps", {}).update({path: current[path] for path in marks})
                state["marked"] = {path: mark for path, mark in {**state.get("marked", {}), **marks}.items() if mark}
                state["unscanned"] = [path for path in state["unscanned"] if path not in marks]
    return state


def marked_parts(state: Json) -> dict[str, str]:
    """The never-surface text of each file that the server has ruled on, read from the file as it is now."""
    marked, waiting = state.get("marked", {}), state.get("unscanned", ())
    return {path: _part(text_of(path), mark) for path, mark in marked.items() if path not in waiting}


def suspected_parts(state: Json) -> dict[str, str]:
    """The text that may be never-surface in each unscanned file, by a rough copy of the server's built-in rules."""
    parts = {}
    for path in state.get("unscanned", ()):
        if path in state.get("marked", ()) or re.search(r"(?i)\.env\b[^/]*$", path):
            parts[path] = text_of(path)
        elif path in state.get("memories", ()):
            parts[path] = _suspected(text_of(path))
    return parts


def batches(texts: dict[str, str]) -> list[list[Json]]:
    """The texts as records, in as many requests as the server's limits need. A long text makes several records."""
    requests: list[list[Json]] = []
    size = 0
    for path, text in texts.items():
        for piece in _pieces(text):
            if not requests or len(requests[-1]) == _MOST_TEXTS or size + len(piece) > _ALL_CHARS:
                requests.append([])
                size = 0
            requests[-1].append({"source": path, "content": piece})
            size += len(piece)
    return requests


def _pieces(text: str) -> list[str]:
    """Split a text into pieces within the server's limit, at line ends where possible."""
    pieces = []
    while len(text) > _TEXT_CHARS:
        end = text.rfind("\n", 0, _TEXT_CHARS) + 1 or _TEXT_CHARS
        pieces.append(text[:end])
        text = text[end:]
    return [*pieces, text]


def _marks(server: Server, session: Session, texts: dict[str, str]) -> Iterator[dict[str, Json]]:
    """Scan the texts, and yield entries for `marked` after each request, so that a time-out loses little."""
    rulings: dict[str, list[tuple[str, Json]]] = {path: [] for path in texts}
    for batch in batches(texts):
        found = session.with_backoff(lambda: server.call("/Warrant/scan", {"files": batch}))["files"]  # noqa: B023
        marks = {}
        for at, sent in enumerate(batch):
            path = sent["source"]
            rulings[path].append((sent["content"], found[at]))
            if sum(len(piece) for piece, _ in rulings[path]) == len(texts[path]):
                marks[path] = _mark(session, path, rulings[path])
        yield marks


def _mark(session: Session, path: str, pieces: list[tuple[str, Json]]) -> Json:
    """A file's entry in `marked`, which is empty if the file has no never-surface text."""
    mark = {"whole": pieces[0][1]["whole"], "lines": _lines(pieces)}
    if not any(mark.values()):
        return {}
    from memory_plugin import digests

    return {**mark, "digests": sorted(digests.of_marked(_part(text_of(path), mark), session.id))}


def _lines(pieces: list[tuple[str, Json]]) -> list[int]:
    """The marked lines of a file, from the rulings on its pieces.

    A heading or front matter marks what follows it, so a mark that reaches a piece's end holds to the end of the file.
    """
    lines: set[int] = set()
    before, is_open = 0, False
    for text, ruling in pieces:
        last = text.rstrip().count("\n") + 1
        lines.update(before + number for number in (range(1, last + 1) if is_open else ruling["lines"]))
        is_open = is_open or last in ruling["lines"]
        before += text.count("\n")
    return sorted(lines)


def _part(text: str, mark: Json) -> str:
    lines = text.split("\n")
    return text if mark["whole"] else "\n".join(lines[number - 1] for number in mark["lines"] if number <= len(lines))


def _suspected(text: str) -> str:
    """Each paragraph that looks marked, and all that follows a heading or front matter that does."""
    paragraphs = re.split(r"\n\s*\n", text)
    parts: list[str] = []
    for at, paragraph in enumerate(paragraphs):
        headings = paragraph if paragraph.startswith("---") else "\n".join(re.findall(r"(?m)^#.*", paragraph))
        if re.search(_LOOKS_MARKED, headings):
            return "\n".join(parts + paragraphs[at:])
        if re.search(_LOOKS_MARKED, paragraph):
            parts.append(paragraph)
    return "\n".join(parts)


def _removed(session: Session, state: Json, changed: list[str]) -> set[str]:
    """The digests of marked text that these files no longer hold. The model has still read it."""
    removed: set[str] = set()
    for path in state.get("marked", {}).keys() & changed:
        from memory_plugin import digests

        before = set(state["marked"][path]["digests"])
        removed |= before - digests.found_in(text_of(path) if stamp(path) else "", before, session.id)
    return removed
