"""Checks what the model says or sends against the never-surface parts of files that it has read."""

from __future__ import annotations

import os
import time

from memory_plugin import Failure, Json, files
from memory_plugin.server import Server
from memory_plugin.settings import Settings
from memory_plugin.sources import withheld

# The host shows the original if a hook runs past its 30 seconds.
_CHECK_SECONDS, _STRAGGLER_SECONDS = 15, 3


def objection(state: Json, draft: str) -> str:
    """Why a draft must not go out, or nothing. Whatever goes wrong is an objection."""
    if not draft.strip():
        return ""
    try:
        verdict = _verdict(Server(Settings(), _CHECK_SECONDS), state, draft)
    except Exception as error:
        return f"it could not be checked, as {error if isinstance(error, Failure) else 'the plugin failed'}"
    return "" if verdict == "allow" else "it may give away something that is marked never to surface"


def displayed(state: Json, event: Json) -> str:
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
        why = objection(state, message)
    except Exception:
        why = "it could not be checked, as the plugin failed"
    return f"[agent-memory withheld this message: {why}. Ctrl+O shows it.]" if why else message


def _verdict(server: Server, state: Json, draft: str) -> object:
    """Within the turn of a release, what the user has just said yes to is not held against the draft."""
    request = {"draft": draft, "withheld": withheld(state)}
    try:
        return server.call("/Warrant/check", {**request, "turn": state.get("turn")})["verdict"]
    except Failure as failure:
        if failure.status != 404:
            raise
    return server.call("/Warrant/check", request)["verdict"]
