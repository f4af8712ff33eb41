"""Tells which messages a forked session inherited. They are stored under its ancestors' conversations, not its own."""

from __future__ import annotations

import json
import mmap
import os
from glob import escape, glob

from memory_plugin import Json

_MOST_ANCESTORS = 20


def has_inherited(transcript: str | None, message: Json) -> bool:
    """Whether the fork has this message already. While its transcript is not written yet, it may have any."""
    try:
        with open(transcript or "", "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as rows:
            # Claude Code copies its parent's rows with their times. Codex only names the parent, in its first row.
            if rows.find(f'"{message["at"]}"'.encode()) >= 0:
                return True
        forked_at = _ancestors(file.name).get(message["conversation"])
    except (OSError, ValueError):
        return True
    return bool(forked_at and message["at"] <= forked_at)


def _ancestors(rollout: str) -> dict[str, str]:
    """The ancestors of a Codex session, each with the time at which its child was forked."""
    found: dict[str, str] = {}
    sessions = escape(os.path.normpath(os.path.join(rollout, "../../../..")))
    while rollout and len(found) < _MOST_ANCESTORS:
        with open(rollout, "rb") as file:
            header = json.loads(file.readline())
        if not (parent := header.get("payload", {}).get("forked_from_id")) or parent in found:
            break
        found[parent] = header["timestamp"]
        rollout = next(iter(glob(f"{sessions}/*/*/*/rollout-*-{escape(parent)}.jsonl")), "")
    return found
