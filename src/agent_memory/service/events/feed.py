"""The change log as callers hear it. An event holds no text, and the read rule applies as it is delivered."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from agent_memory.contract.events import WATCHED_EVENTS, Event, EventKind, Events, FeedQuery
from agent_memory.domain.memory import AccessKey
from agent_memory.errors import Gone
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.core import Core
from agent_memory.service.events.cursors import Cursors, Place, Position
from agent_memory.service.handlers import handles
from agent_memory.store.database import Transaction
from agent_memory.store.tables import changes

PAGE = 128
_MOST_POLLED = 500
START = Position(0, bytes(4))
"""Before the first entry. Its checksum is as long as any other, so that all cursors look alike."""

Topic = str
"""`all`, `watched` (with the flags on the user's own memories), or the id of one memory."""


@dataclass(frozen=True)
class Change:
    seq: int
    id: str
    kind: EventKind
    revision: int
    cursor: str
    then: AccessKey
    now: AccessKey
    cause: AccessKey | None
    watchers: frozenset[str]

    @cached_property
    def event(self) -> Event:
        return Event(id=self.id, kind=self.kind, revision=self.revision)

    @cached_property
    def json(self) -> str:
        """Made once, however many streams carry it."""
        return self.event.model_dump_json()

    @property
    def with_cursor(self) -> Event:
        return self.event.model_copy(update={"event_id": self.cursor})


@dataclass(frozen=True, slots=True)
class Page:
    changes: Sequence[Change]
    last: Position
    is_all: bool
    epoch: int
    """Of users, tokens and grants, in the same snapshot."""


class Feed:
    def __init__(self, core: Core) -> None:
        self._core = core
        self.clock, self.listeners = core.clock, core.commit_listeners
        self._is_listening = False

    @cached_property
    def _cursors(self) -> Cursors:
        with self._core.database.read() as tx:
            return Cursors(tx.changes.cursor_key())

    def subscribe(self, authenticate: Callable[[], Viewer], topic: Topic, after: str | None) -> "Subscription":
        """From a cursor, or from now. A stream of one memory opens whether or not there is one to read."""
        with self._core.database.read() as tx:
            head, epoch = tx.changes.position()
            position = next(map(_position, tx.changes.between(head - 1, head)), START)
        # After the epoch was read, so that no change of access falls between the two.
        viewer = authenticate()
        if after not in (None, "now"):
            place = self._cursors.open(after or "")
            if place.at < self.clock() - changes.KEPT_FOR:
                raise _expired()
            position = place.position
            self.page(position, 1)
        return Subscription(self, authenticate, topic, viewer, epoch, position, after == "now")

    def listen(self) -> None:
        """From now on, have the listeners hear of other processes' commits too, where the engine tells of them."""
        if not self._is_listening:
            self._is_listening = True
            self._core.database.listen(self._core.tell_listeners)

    @handles(WATCHED_EVENTS)
    def poll(self, viewer: Viewer, query: FeedQuery) -> Events:
        subscription = self.subscribe(lambda: viewer, "watched", query.after)
        heard: list[Change] = []
        while len(heard) < _MOST_POLLED:
            page = subscription.pull()
            heard += subscription.heard(page.changes)
            subscription.position = page.last
            if page.is_all:
                break
        is_full = len(heard) >= _MOST_POLLED
        cursor = heard[_MOST_POLLED - 1].cursor if is_full else self.checkpoint(subscription.position)
        return Events(events=[each.with_cursor for each in heard[:_MOST_POLLED]], cursor=cursor)

    def checkpoint(self, position: Position) -> str:
        return self._cursors.seal(Place(position, self.clock()))

    def page(self, after: Position, size: int = PAGE) -> Page:
        """The entries that follow one, whoever may hear them."""
        with self._core.database.read() as tx:
            head, epoch = tx.changes.position()
            last = min(head, after.seq + size)
            found = tx.changes.between(after.seq - 1, last)
            entries = [each for each in found if each.seq > after.seq]
            # Some were pruned, or the store was put back to a time before the cursor.
            if len(entries) != last - after.seq:
                raise _expired()
            # The store was put back, and other changes have since taken the numbers up to the cursor's.
            if len(found) > len(entries) and not _position(found[0]).checksum.startswith(after.checksum):
                raise _expired()
            reached = _position(found[-1]) if found else after
            return Page(self._changes(tx, entries) if entries else (), reached, last == head, epoch)

    def _changes(self, tx: Transaction, entries: Sequence[changes.Entry]) -> list[Change]:
        highest = max(max(each.key_then, each.key_now, each.key_of_cause or 0) for each in entries)
        keys = self._core.key_cache.keys(tx, highest)
        watches = defaultdict(list)
        for watch in tx.watches.of([each.memory_id for each in entries]):
            watches[watch.memory_id].append(watch)
        return [
            Change(
                entry.seq,
                entry.memory_id,
                entry.kind,
                entry.revision,
                self._cursors.seal(Place(_position(entry), entry.at)),
                keys[entry.key_then],
                keys[entry.key_now],
                keys[entry.key_of_cause] if entry.key_of_cause else None,
                frozenset(
                    each.user_name
                    for each in watches[entry.memory_id]
                    if each.after_seq < entry.seq and entry.at < each.expires_at
                ),
            )
            for entry in entries
            if entry.kind != "embedded"
        ]


@dataclass(slots=True)
class Subscription:
    _feed: Feed
    _authenticate: Callable[[], Viewer]
    _topic: Topic
    viewer: Viewer
    epoch: int
    position: Position
    """The last entry that was delivered or passed over."""
    is_from_now: bool
    """The caller asked for a cursor to start with, so as to miss nothing if the connection drops at once."""

    def pull(self) -> Page:
        """The next page. If access may have changed, the credential is presented again, which can fail."""
        page = self._feed.page(self.position)
        if self.is_in_doubt(page.epoch, self._feed.clock()):
            self.viewer, self.epoch = self._authenticate(), page.epoch
        return page

    def is_in_doubt(self, epoch: int, now: int) -> bool:
        """Only the host knows when a credential of its own has ended."""
        me = self.viewer.principal
        return epoch > self.epoch or me.source == "host" or (me.expires_at is not None and me.expires_at <= now)

    def heard(self, changes: Sequence[Change], after: Position = START) -> list[Change]:
        viewer = self.viewer
        return [
            each
            for each in changes
            if each.seq > after.seq
            and self._is_about(each)
            and viewer.may_be_told(each.then, each.now, is_withdrawal=each.kind == "withdrawn")
            and (each.cause is None or viewer.may_know_of(each.cause))
        ]

    def _is_about(self, change: Change) -> bool:
        if self._topic != "watched":
            return self._topic in ("all", change.id)
        user = self.viewer.id
        return user in change.watchers or (change.kind == "flagged" and change.now.owner == user)


def _position(entry: changes.Entry) -> Position:
    identity = f"{entry.memory_id} {entry.kind} {entry.revision} {entry.at}"
    return Position(entry.seq, zlib.crc32(identity.encode()).to_bytes(4))


def _expired() -> Gone:
    return Gone("cursor_expired", "The changes since this cursor are no longer kept. Start over without it.")
