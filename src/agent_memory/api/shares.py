"""Gives each caller a share of the server's threads, so that one who floods it with writes delays nobody else.

A request waits for its turn on the event loop, where it holds no thread.
"""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

import anyio

from agent_memory.errors import TooManyRequests

_LARGE_BYTES = 8 << 10
_PATIENCE_SECONDS, _RETRY_SECONDS = 20, 5


def _past_its_share() -> TooManyRequests:
    return TooManyRequests(
        "too_many_requests", "Too many of your requests wait. Send fewer at once, and this one again.", _RETRY_SECONDS
    )


@dataclass
class _Queue:
    running: anyio.Semaphore
    size: int = 0


class _Share:
    """For each caller, some requests run and some more wait. The rest are refused."""

    def __init__(self, running: int, in_all: int) -> None:
        self._running, self._in_all = running, in_all
        self._queues: dict[str, _Queue] = {}

    @asynccontextmanager
    async def turn(self, caller: str) -> AsyncIterator[None]:
        queue = self._queues.setdefault(caller, _Queue(anyio.Semaphore(self._running, fast_acquire=True)))
        if queue.size >= self._in_all:
            raise _past_its_share()
        queue.size += 1
        try:
            async with queue.running:
                yield
        finally:
            queue.size -= 1
            if not queue.size:
                del self._queues[caller]


class Shares:
    def __init__(self) -> None:
        self._small, self._large = _Share(running=8, in_all=256), _Share(running=1, in_all=24)
        # Scanning a long text holds the interpreter, so more of them at once would only slow every search.
        self._all_large = anyio.Semaphore(2)

    @asynccontextmanager
    async def turn(self, caller: str, written_bytes: int) -> AsyncIterator[None]:
        """Wait for the turn of a user's or a subject's request, which stores about so much text."""
        async with AsyncExitStack() as held:
            with anyio.move_on_after(_PATIENCE_SECONDS) as waiting:
                if written_bytes < _LARGE_BYTES:
                    await held.enter_async_context(self._small.turn(caller))
                else:
                    await held.enter_async_context(self._large.turn(caller))
                    await held.enter_async_context(self._all_large)
            if waiting.cancelled_caught:
                raise _past_its_share()
            yield
