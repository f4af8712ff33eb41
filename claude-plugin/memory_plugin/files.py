"""The state that hooks keep between calls, in files that only the user can read. None holds a memory's text."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable

from memory_plugin import Failure, Json

DAY = 86_400
_BACKOFF_SECONDS = 60


def shared_folder() -> str:
    """The folder that both hosts and the `agent-memory` command can find. Claude Code gives its plugin another."""
    return os.path.expanduser("~/.cache/agent-memory")


def mark_of_codex() -> str:
    """A file that exists once Codex has run the hooks."""
    return os.path.join(shared_folder(), "codex")


def path_of(*names: str) -> str:
    return path_under(os.environ.get("CLAUDE_PLUGIN_DATA") or shared_folder(), *names)


def path_under(folder: str, *names: str) -> str:
    path = os.path.join(folder, *("".join(filter(str.isalnum, name))[:100] for name in names))
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    return path


def read(path: str) -> Json:
    try:
        with open(path, "rb") as file:
            return dict(json.load(file))
    except (FileNotFoundError, ValueError):
        return {}


def write(path: str, value: Json) -> None:
    draft = f"{path}.{os.getpid()}"
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        file.write(json.dumps(value))
    os.replace(draft, path)


def remove(path: str) -> None:
    try:
        os.unlink(path)
    except FileNotFoundError:
        return


def sweep(folder: str, seconds: float) -> None:
    for entry in os.scandir(os.path.dirname(path_of(folder, "any"))):
        try:
            if entry.stat().st_mtime < time.time() - seconds:
                remove(entry.path)
        except FileNotFoundError:
            continue


def upgrade() -> None:
    """Delete the folders in which version 0.1.0 kept text. Its sessions go on, and their files are scanned anew."""
    for name in ("cache", "messages", "sessions"):
        if not os.path.isdir(folder := path_of(name)):
            continue
        import shutil
        from contextlib import suppress

        # Another session's hook may be doing the same.
        with suppress(FileNotFoundError):
            for session in filter(str.isalnum, os.listdir(folder) if name == "sessions" else ()):
                if old := read(os.path.join(folder, session)):
                    unscanned = [*old.get("unscanned", ()), *old.pop("parts", ())]
                    with Session({"session_id": session}) as state:
                        state.update({**old, "stamps": {}, "unscanned": unscanned})
        shutil.rmtree(folder, ignore_errors=True)


class Locked:
    """A file of JSON. Hooks run concurrently, so `with` locks it for a change, which must be quick."""

    def __init__(self, path: str) -> None:
        self.path = path

    def read(self) -> Json:
        return read(self.path)

    def __enter__(self) -> Json:
        # Windows lacks this module, and the `agent-memory` command loads this file there too.
        import fcntl

        self._lock = os.open(os.path.dirname(self.path), os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        self._state = self.read()
        return self._state

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if not failure:
                write(self.path, self._state)
        finally:
            os.close(self._lock)


class Session(Locked):
    """One session's saved state."""

    def __init__(self, event: Json, path: str = "") -> None:
        self.id: str = event["session_id"]
        super().__init__(path or path_of("state", self.id))

    def with_backoff(self, ask: Callable[[], Json]) -> Json:
        """Call `ask`, but fail at once for a minute after a time-out, so that a hung server delays few tool calls."""
        if 0 <= time.time() - self.read().get("timedOutAt", 0) < _BACKOFF_SECONDS:
            raise Failure("the server did not answer in time", 408)
        try:
            return ask()
        except Failure as failure:
            if failure.status == 408:
                with self as state:
                    state["timedOutAt"] = time.time()
            raise
