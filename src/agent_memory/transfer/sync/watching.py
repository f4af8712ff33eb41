"""Runs a sync whenever a folder changes, and again until it has succeeded."""

import os
import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from pathlib import Path

import watchfiles

from agent_memory.errors import AgentMemoryError, Forbidden, InvalidInput, NotAuthenticated

# An editor that saves by renaming leaves the folder without the file for a moment. A run waits for this much quiet.
_QUIET_MS, _LONGEST_BURST_MS = 400, 5000
_TICK_MS, _LONGEST_PAUSE = 1000, 30


def keep_in_step(
    root: Path, run: Callable[[], None], on_failure: Callable[[str], None], stop: threading.Event | None = None
) -> None:
    """Call `run` now and after each change. Only a refused credential ends this. A lasting failure is told once."""
    due: float | None = None
    pause, told = 1, None
    with closing(_ticks(root, stop or threading.Event())) as ticks:
        for has_changed in ticks:
            if has_changed or (due is not None and due <= time.monotonic()):
                try:
                    run()
                    due, pause, told = None, 1, None
                except (NotAuthenticated, Forbidden):
                    raise
                except AgentMemoryError as error:
                    due, pause = time.monotonic() + pause, min(2 * pause, _LONGEST_PAUSE)
                    if error.message != told:
                        on_failure(told := error.message)


def _ticks(root: Path, stop: threading.Event) -> Generator[bool, None, None]:
    """About once a second, whether anything has changed. A folder that is replaced is watched anew."""
    while not stop.is_set():
        watched, is_new = _inode(root), True
        try:
            for changes in watchfiles.watch(
                root,
                watch_filter=None,
                step=_QUIET_MS,
                debounce=_LONGEST_BURST_MS,
                rust_timeout=_TICK_MS,
                yield_on_timeout=True,
                stop_event=stop,
                ignore_permission_denied=True,
            ):
                # The first tick counts as a change. The watch has begun by then, so no save falls between the two.
                yield is_new or any(_matters(root, Path(path)) for _, path in changes)
                is_new = False
                if _inode(root) != watched or (watchfiles.Change.deleted, str(root)) in changes:
                    break
        except FileNotFoundError:
            stop.wait(_TICK_MS / 1000)
        except OSError as error:
            raise InvalidInput("invalid_file", f"{root} cannot be watched: {error}.") from None


def _matters(root: Path, path: Path) -> bool:
    if path.name == ".gitignore":
        return True
    is_hidden = any(each.startswith(".") for each in path.parts[len(root.parts) :])
    # A path that is gone may have been a folder.
    return not is_hidden and (path.suffix.lower() == ".md" or not os.path.isfile(path))  # noqa: PTH113


def _inode(folder: Path) -> int | None:
    with suppress(OSError):
        return folder.stat().st_ino
    return None
