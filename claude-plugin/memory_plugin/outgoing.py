"""Checks what the model says or sends against the never-surface parts of files that it has read."""

from __future__ import annotations

import os
import re
import time

from memory_plugin import Failure, Json, files
from memory_plugin.files import Session
from memory_plugin.server import Server
from memory_plugin.settings import Settings
from memory_plugin.sources import withheld

# The host shows the original if a hook runs past its 30 seconds.
_CHECK_SECONDS, _STRAGGLER_SECONDS = 8, 3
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


def objection(session: Session, draft: str) -> str:
    """Why a draft must not go out, or nothing."""
    state = session.read()
    if not draft.strip():
        return ""
    try:
        if session.sparing(lambda: _check(Server(Settings(), _CHECK_SECONDS), state, draft))["verdict"] == "allow":
            return ""
        why = "it may give away something that is marked never to surface"
    except Exception as error:
        if not any(_echoes(draft, part) for part in state["parts"].values()):
            return ""
        cause = error if isinstance(error, Failure) else "the answer was not understood"
        why = f"it shares words with a marked file, and could not be checked, as {cause}"
    return f"{why} (AGENT_MEMORY_CHECK=off turns this check off)"


def _echoes(draft: str, part: str) -> bool:
    """In place of the server's check, and far quicker to object: one value, or two words of one line, will do."""

    def stems(text: str) -> set[str]:
        # Text without spaces counts by pairs of characters.
        return {word[:5] for word in re.findall(r"[a-zà-ÿа-я\d]{4,}|[^\x00-\u052f\W]{2}", text.casefold())} - _COMMON

    said, squashed = stems(draft), re.sub(r"\W", "", draft)
    values = (re.sub(r"\W", "", each) for each in re.findall(r"[=:][ \t]*(\S+)", part))
    return any(len(each) >= 6 and each in squashed for each in values) or any(
        len(stems(line) & said) >= 2 for line in part.split("\n")
    )


def displayed(session: Session, event: Json) -> str:
    """A message is held until its last lines arrive, and checked whole. The calls for it overlap, in any order."""
    try:
        paths = [files.path_of("messages", f"{at}x{event['message_id']}") for at in range(event["index"] + 1)]
        if not event["final"]:
            files.write(paths[-1], {"delta": event["delta"]})
            return ""
        deadline = time.monotonic() + _STRAGGLER_SECONDS
        while not all(map(os.path.exists, paths[:-1])) and time.monotonic() < deadline:
            time.sleep(0.02)
        message = "".join([*(files.read(path).get("delta", "[…]\n") for path in paths[:-1]), event["delta"]])
        for path in paths:
            files.remove(path)
        why = objection(session, message)
    except Exception:
        why = "it could not be checked, as the plugin failed"
    return f"[agent-memory withheld this message: {why}. Ctrl+O shows it.]" if why else message


def _check(server: Server, state: Json, draft: str) -> Json:
    """Within the turn of a release, what the user has just said yes to is not held against the draft."""
    request = {"draft": draft, "withheld": withheld(state)}
    try:
        return server.call("/Warrant/check", {**request, "turn": state.get("turn")})
    except Failure as failure:
        if failure.status != 404:
            raise
    return server.call("/Warrant/check", request)
