"""How `agent-memory stop` reaches a server: through its data folder, and with no signal.

A process id can come to name another process. A lock cannot outlive its holder, and only a server reads the request.
"""

import time
from pathlib import Path

from filelock import FileLock, Timeout

from agent_memory.errors import Unavailable

_PATIENCE_SECONDS = 30


class StopSwitch:
    """The two files of the server on one port: a lock that it holds, and a request that it stop."""

    def __init__(self, home: Path, port: int) -> None:
        self._request = home / f"server-{port}.stop"
        self._lock = FileLock(home / f"server-{port}.lock", mode=0o600, blocking=False, thread_local=False)

    def is_asked_to_stop(self) -> bool:
        """For the server to poll. It takes the lock as soon as it can, since an earlier server may still be closing."""
        if self._lock.is_locked:
            return self._request.exists()
        if self._take_lock():
            self._request.unlink(missing_ok=True)
        return False

    def release(self) -> None:
        self._lock.release()

    def stop(self) -> bool:
        """Ask the server to stop, and wait until it has closed its store. False if none runs."""
        if not self._is_running():
            return False
        deadline = time.monotonic() + _PATIENCE_SECONDS
        try:
            while self._is_running():
                if time.monotonic() > deadline:
                    raise Unavailable(f"The server has not stopped after {_PATIENCE_SECONDS} seconds.")
                self._request.touch(mode=0o600)
                time.sleep(0.05)
        finally:
            self._request.unlink(missing_ok=True)
        return True

    def _is_running(self) -> bool:
        if not Path(self._lock.lock_file).exists():
            return False
        is_free = self._take_lock()
        self.release()
        return not is_free

    def _take_lock(self) -> bool:
        try:
            self._lock.acquire()
        except Timeout:
            return False
        return True
