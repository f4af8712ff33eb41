"""Fans the change log out to this process's open streams, with one query for all of them.

A stream reads the log by itself until it has caught up, and is then attached. When its access is in doubt it is
detached and its queue dropped, so that it presents its credential again and reads on from what it last delivered.
"""

import asyncio
import logging
import math
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress

import anyio

from agent_memory.api.metrics import OPEN_STREAMS
from agent_memory.errors import TooManyRequests, Unavailable, without_text
from agent_memory.service.events.feed import START, Change, Feed, Page, Subscription

log = logging.getLogger(__name__)

MOST_BEHIND = 256
STREAMS_PER_USER = 1000
HEARTBEAT_SECONDS = 25.0
# How often the hub polls the log. A commit of this process, or one that the engine announces, wakes it at once.
_POLL_SECONDS = 1.0
# A detached stream has no queue to overflow, so its client is cut off if it stalls for this long.
STALL_SECONDS = 30.0


class Stream:
    """One client's open event stream, with the changes that wait to be sent to it."""

    def __init__(self, subscription: Subscription) -> None:
        self.subscription = subscription
        self.scope = anyio.CancelScope()
        """Cancelling this scope disconnects the client."""
        self.woken = asyncio.Event()
        self.waiting: list[Change] = []
        self.offered = subscription.position
        self.owes_heartbeat = subscription.is_from_now


class Hub:
    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._attached: set[Stream] = set()
        self._open: Counter[str] = Counter()
        self._pump: asyncio.Task[None] | None = None
        self._position = START
        self._is_closed = False

    @contextmanager
    def opened(self, subscription: Subscription) -> Iterator[Stream]:
        user, stream = subscription.viewer.id, Stream(subscription)
        if self._open[user] >= STREAMS_PER_USER:
            raise TooManyRequests("too_many_streams", f"A user has at most {STREAMS_PER_USER} open streams.", 30)
        self._open[user] += 1
        try:
            with stream.scope, OPEN_STREAMS.track_inprogress():
                yield stream
        finally:
            self._open[user] -= 1
            if not self._open[user]:
                del self._open[user]
            self._detach(stream)

    async def follow(self, stream: Stream) -> AsyncIterator[list[Change] | str]:
        """Yield batches of changes until the server stops. A heartbeat is yielded as a cursor to resume from."""
        subscription = stream.subscription
        while not self._is_closed:
            if stream in self._attached:
                await stream.woken.wait()
                stream.woken.clear()
                if stream not in self._attached:
                    continue
                to_send, stream.waiting, subscription.position = stream.waiting, [], stream.offered
            else:
                stream.scope.deadline = math.inf
                page = await asyncio.to_thread(subscription.pull)
                to_send, subscription.position = subscription.visible(page.changes), page.last
                if page.is_all and not self._is_closed:
                    self._try_to_attach(stream)
                if stream not in self._attached:
                    self._detach(stream)
            if to_send:
                yield to_send
            elif stream.owes_heartbeat and stream in self._attached:
                stream.owes_heartbeat = False
                yield self._feed.checkpoint(subscription.position)

    def close(self) -> None:
        self._is_closed = True
        self._detach(*self._attached)

    def _try_to_attach(self, stream: Stream) -> None:
        stream.offered = stream.subscription.position
        if self._pump is None or self._pump.done():
            self._position, self._pump = stream.offered, asyncio.create_task(self._run())
        if stream.offered >= self._position:
            self._attached.add(stream)

    def _detach(self, *streams: Stream) -> None:
        for stream in streams:
            self._attached.discard(stream)
            stream.waiting = []
            stream.scope.deadline = min(stream.scope.deadline, anyio.current_time() + STALL_SECONDS)
            stream.woken.set()

    async def _run(self) -> None:
        loop, committed = asyncio.get_running_loop(), asyncio.Event()

        def wake() -> None:
            with suppress(RuntimeError):  # The loop has just closed.
                loop.call_soon_threadsafe(committed.set)

        self._feed.listeners.append(wake)
        self._feed.listen()
        epoch, next_heartbeat = 0, time.monotonic() + HEARTBEAT_SECONDS
        try:
            while self._attached:
                committed.clear()
                page = await asyncio.to_thread(self._feed.page, self._position)
                if is_heartbeat := time.monotonic() >= next_heartbeat:
                    next_heartbeat = time.monotonic() + HEARTBEAT_SECONDS
                if page.last > self._position or page.epoch != epoch or is_heartbeat:
                    self._offer(page, is_heartbeat)
                self._position, epoch = page.last, page.epoch
                if page.is_all:
                    with anyio.move_on_after(_POLL_SECONDS):
                        await committed.wait()
        except Exception as error:
            if not isinstance(error, Unavailable):
                log.error("The change feed failed: %s", without_text(error))
        finally:
            self._feed.listeners.remove(wake)
            # Each detached stream reads the log itself, and so meets the same failure or starts a new pump.
            self._detach(*self._attached)

    def _offer(self, page: Page, is_heartbeat: bool) -> None:
        now = self._feed.clock()
        for stream in list(self._attached):
            subscription = stream.subscription
            stream.owes_heartbeat |= is_heartbeat
            to_send = subscription.visible(page.changes, after=stream.offered)
            if subscription.is_in_doubt(page.epoch, now):
                if to_send or is_heartbeat or page.epoch > subscription.epoch:
                    self._detach(stream)
                continue
            stream.waiting += to_send
            stream.offered = max(stream.offered, page.last)
            if len(stream.waiting) >= MOST_BEHIND:
                self._detach(stream)
                stream.scope.cancel()
            elif to_send or is_heartbeat:
                stream.woken.set()
