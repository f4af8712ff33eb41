"""Checks what the model says or sends against the never-surface parts of files that it has read."""

from __future__ import annotations

import os
import re

from memory_plugin import Failure, Json, digests, drafts, sources
from memory_plugin.files import Session
from memory_plugin.reads import MOST_BYTES
from memory_plugin.server import Server
from memory_plugin.settings import Settings

# The check must be quick, since the host shows the unchecked message if a hook takes over 30 seconds.
_CHECK_SECONDS = 8
_GIVES_AWAY = "it may give away something that is marked never to surface"
_PLUGIN_FAILED = "it could not be checked, as the plugin failed"
_COMMON = {
    "about",
    "been",
    "from",
    "have",
    "into",
    "that",
    "their",
    "there",
    "they",
    "this",
    "when",
    "will",
    "with",
    "your",
}


class _Unchecked(Failure):
    """The server did not check a draft, and the rough check that stands in for it cannot clear the draft."""


def gives_away(session: Session, draft: str) -> bool:
    """For a caller that can wait for the server: raises `Failure` where `objection` objects out of doubt."""
    return bool(_reason(session, draft, ""))


def objection_to_call(session: Session, event: Json) -> str:
    """Why a tool call needs the person's approval, or "". A file's own text may be written back to that file."""
    arguments = event["tool_input"]
    target = arguments.get("file_path") if event["tool_name"] in ("Edit", "Write") else None
    written = os.path.realpath(os.path.join(event["cwd"], target)) if target else ""
    return objection(session, "\n".join(_texts(list(arguments.values()))), written)


def displayed(session: Session, event: Json) -> str:
    """The text to display for a part of a message: nothing until the last part, then all of it or a notice."""
    try:
        if not event["final"]:
            drafts.hold(event)
            return ""
        message = drafts.assembled(event)
        why = objection(session, message)
    except Exception:
        why = _PLUGIN_FAILED
    return f"[agent-memory withheld this message: {why}. Ctrl+O shows it.]" if why else message


def objection(session: Session, draft: str, written: str = "") -> str:
    """Why a draft must not go out, or "". The draft is not checked against the file at `written`."""
    try:
        why = _reason(session, draft, written) if draft.strip() else ""
    except _Unchecked as doubt:
        why = str(doubt)
    except Exception:
        why = _PLUGIN_FAILED
    return why and f"{why} (AGENT_MEMORY_CHECK=off turns this check off)"


def _reason(session: Session, draft: str, written: str) -> str:
    """Check a draft against the session's marked files: by the server, or by shared words where that fails."""
    server, cause = None, "the server has not ruled on that file"
    try:
        if (settings := Settings()).is_off("CHECK"):
            return ""
        server = Server(settings, _CHECK_SECONDS)
    except Failure as failure:
        cause = str(failure)
    state = sources.refresh(server, session, [])
    if digests.found_in(draft, set(state.get("removed", ())), session.id):
        return _GIVES_AWAY
    marked, unchecked = (
        {path: part for path, part in parts.items() if os.path.realpath(path) != written}
        for parts in (sources.marked_parts(state), sources.suspected_parts(state))
    )
    if too_long := [path for path in marked if os.path.getsize(path) > MOST_BYTES]:
        return f"the marked file {too_long[0]!a} has over {MOST_BYTES:,} bytes, too many to check against"
    for records in sources.batches(marked):
        try:
            if server is None:
                raise Failure(cause)
            if session.with_backoff(lambda: _check(server, state, draft, records))["verdict"] != "allow":  # noqa: B023
                return _GIVES_AWAY
        except Exception as error:
            cause = str(error) if isinstance(error, Failure) else "the answer was not understood"
            unchecked.update(marked)
            break
    if any(_shares_words(draft, part) for part in unchecked.values()):
        raise _Unchecked(f"it shares words with a file that may be marked, and could not be checked, as {cause}")
    return ""


def _texts(value: object) -> list[str]:
    """Every key, string and number in a JSON value."""
    if isinstance(value, dict):
        return _texts([list(item) for item in value.items()])
    if isinstance(value, list):
        return [text for each in value for text in _texts(each)]
    return [] if value is None or isinstance(value, bool) else [str(value)]


def _shares_words(draft: str, part: str) -> bool:
    """A strict stand-in for the server's check: whether the draft has a value, or two words of a line, of `part`."""

    def stems(text: str) -> set[str]:
        # Text without spaces counts by pairs of characters.
        return {word[:5] for word in re.findall(r"[a-zà-ÿа-я\d]{4,}|[^\x00-\u052f\W]{2}", text.casefold())} - _COMMON

    said, squashed = stems(draft), re.sub(r"\W", "", draft)
    values = (re.sub(r"\W", "", each) for each in re.findall(digests.ASSIGNED_VALUE, part))
    return any(len(each) >= 6 and each in squashed for each in values) or any(
        len(stems(line) & said) >= 2 for line in part.split("\n")
    )


def _check(server: Server, state: Json, draft: str, records: list[Json]) -> Json:
    """Have the server check a draft. It goes with the last release's turn, so what the user released may be said."""
    request = {"draft": draft, "withheld": records}
    try:
        return server.call("/Warrant/check", {**request, "turn": state.get("turn")})
    except Failure as failure:
        if failure.status != 404:
            raise
    return server.call("/Warrant/check", request)
