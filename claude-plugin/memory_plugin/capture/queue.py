"""The sessions that are captured, in one folder for both hosts, so that any session catches up for all the others.

Hooks write a transcript's *entry*, and the worker writes its *cursor*. Neither holds a message. An entry's `spans` are
the times at which capture was on, each with its project. The last has no `end` while the session goes on.
"""

from __future__ import annotations

import os
import sys
import time

from memory_plugin import CLAUDE_CODE, Failure, Json, files
from memory_plugin.files import Session
from memory_plugin.settings import Settings

# Claude Code may stamp a new session's first prompt while the hook for its start is still loading.
_HEAD_START_SECONDS = 60
LAG_SECONDS = 2
"""A host may write a turn's last lines after it has run the hook for the turn's end."""


def path_of(*names: str) -> str:
    return files.path_under(files.shared_folder(), "capture", *names)


def entries() -> dict[str, Json]:
    """The entries by name. A file with a dot in its name is still being written."""
    names = filter(str.isalnum, os.listdir(os.path.dirname(path_of("entries", "any"))))
    return {name: entry for name in names if (entry := files.read(path_of("entries", name)))}


def has_unread(name: str, entry: Json) -> bool:
    """Whether the worker's cursor is not at the transcript's end."""
    offset = files.read(path_of("cursors", name)).get("reader", {}).get("offset", 0)
    try:
        return bool(os.path.getsize(entry["transcript"]) != offset)
    except FileNotFoundError:
        return False


def is_live(entry: Json) -> bool:
    """Whether the host may still be writing the transcript. One that was killed never reports the session's end."""
    return bool(time.time() - entry["seenAt"] < (files.DAY if _open_span(entry) else LAG_SECONDS))


def forget(name: str) -> None:
    for folder in ("entries", "cursors"):
        files.remove(path_of(folder, name))


def keep_only(hosts: set[str]) -> None:
    """Forget the sessions of all other hosts, so that a later yes to capture does not send what still waits."""
    for name, entry in entries().items() if _exists() else ():
        if entry["host"] not in hosts:
            forget(name)


def _exists() -> bool:
    return os.path.exists(os.path.join(files.shared_folder(), "capture"))


def note(host: str, event: Json, session: Session) -> None:
    """Record whether the session is captured as of this event, and start the worker unless a prompt is waiting."""
    # A session that its host does not save has no transcript, and what a sub-agent is told is not the user's.
    if not event.get("transcript_path") or event.get("agent_id"):
        return
    name, settings = event["hook_event_name"], settings_if_on(host, event["cwd"])
    if not settings and not _exists():
        return
    path = path_of("entries", session.id)
    if not settings and not os.path.exists(path):
        return
    with files.Locked(path) as entry:
        if settings:
            _note_on(entry, host, event, settings)
            entry.update(host=host, transcript=event["transcript_path"], session=session.id, state=session.path)
        elif span := _open_span(entry):
            # The prompt that finds capture off may be stamped before this hook runs.
            span["end"] = entry["seenAt"]
    if settings and name != "UserPromptSubmit":
        _start_worker()


def settings_if_on(host: str, folder: str) -> Settings | None:
    try:
        return settings if (settings := Settings()).captures(host, folder) else None
    except (Failure, OSError):
        return None


def _note_on(entry: Json, host: str, event: Json, settings: Settings) -> None:
    name, now = event["hook_event_name"], time.time()
    if entry.get("account") != settings.account:
        entry.update(account=settings.account, spans=[])
    span = _open_span(entry)
    if span and (name == "SessionEnd" or span["project"] != settings.project):
        span["end"] = now
    if name in ("SessionStart", "UserPromptSubmit") and not _open_span(entry):
        is_new = host == CLAUDE_CODE and event.get("source") in ("startup", "clear")
        entry["spans"].append({"start": now - _HEAD_START_SECONDS * is_new, "project": settings.project})
    entry["seenAt"] = now


def _open_span(entry: Json) -> Json | None:
    return next((each for each in entry.get("spans", ()) if "end" not in each), None)


def _start_worker() -> None:
    """Detach it, since a host ends its hooks as it exits. It serves all sessions, so it gets the settings of none."""
    import subprocess

    plugin = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    subprocess.Popen(
        [sys.executable, "-ES", os.path.join(plugin, "run.py"), "capture"],
        cwd="/",
        env={name: value for name, value in os.environ.items() if not name.startswith(("AGENT_MEMORY_", "CLAUDE_"))},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
