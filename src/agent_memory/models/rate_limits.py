"""Keeps to the pauses that a service asks for. Background work waits them out, while a request soon gives up."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from agent_memory.errors import Unavailable

log = logging.getLogger(__name__)

_SHORTEST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 3600
_LONGEST_GUESS_SECONDS = 60
_BACKGROUND_PATIENCE_SECONDS = 300
"""Background work gives up on a service that refuses every call for this long."""

_T = TypeVar("_T")
_background: ContextVar[threading.Event | None] = ContextVar("background", default=None)


class RateLimited(Unavailable):
    """A service asked its caller to retry later. `seconds` is the pause, if it named one."""

    def __init__(self, message: str, seconds: float | None) -> None:
        super().__init__(message)
        self.seconds = None if seconds is None else min(max(_SHORTEST_PAUSE_SECONDS, seconds), _LONGEST_PAUSE_SECONDS)


@contextmanager
def waiting_out_rate_limits(stopping: threading.Event | None = None) -> Iterator[None]:
    """Marks this thread's calls as background work, which waits through pauses until `stopping` is set."""
    token = _background.set(stopping or threading.Event())
    try:
        yield
    finally:
        _background.reset(token)


class RateLimit:
    """Tracks one service's rate limit for all the threads that call it.

    A pause caused by background work does not delay a request, whose small call may well be within the limit.
    """

    def __init__(self) -> None:
        self._background_resumes_at = self._requests_resume_at = 0.0
        self._refused_since: float | None = None
        self._cause = ""

    def call(self, send: Callable[[], _T], patience: float = 0) -> _T:
        """Calls `send` until it is not rate limited. A request waits for up to `patience` seconds in all."""
        stopping, deadline = _background.get(), time.monotonic() + patience
        while True:
            if stopping:
                deadline = (self._refused_since or time.monotonic()) + _BACKGROUND_PATIENCE_SECONDS
            resumes_at = self._background_resumes_at if stopping else self._requests_resume_at
            if (pause := resumes_at - time.monotonic()) > 0:
                if resumes_at > deadline or (stopping or threading.Event()).wait(pause):
                    raise RateLimited(self._cause, pause)
                continue
            try:
                result = send()
            except RateLimited as refusal:
                self._pause(refusal, is_background=stopping is not None)
            else:
                self._refused_since = None
                return result

    def _pause(self, refusal: RateLimited, *, is_background: bool) -> None:
        now, since = time.monotonic(), self._refused_since
        if since is None or now > self._background_resumes_at + _LONGEST_GUESS_SECONDS:
            since = self._refused_since = now
            log.info("A model's endpoint asks for a pause (%s).", refusal)
        # If the service names no pause, wait as long as the refusals have lasted, which is exponential backoff.
        resumes_at = now + (refusal.seconds or min(max(1, now - since), _LONGEST_GUESS_SECONDS))
        self._cause = refusal.message
        self._background_resumes_at = max(self._background_resumes_at, resumes_at)
        if not is_background:
            self._requests_resume_at = max(self._requests_resume_at, resumes_at)
