"""The change log as callers hear it. An event holds no text, and the read rule applies as it is delivered."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from agent_memory.errors import Gone
from agent_memory.memories.record import AccessKey
from agent_memory.memories.views import Event, EventKind, Events
from agent_memory.service.core import Core
from agent_memory.service.cursors import Cursors, Place
from agent_memory.service.viewer import Viewer
from agent_memory.store import changes
from agent_memory.store.database import Transaction

PAGE = 128
_MOST_POLLED = 500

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
    last: int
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
            seq, epoch = tx.changes.position()
        # After the epoch was read, so that no change of access falls between the two.
        viewer = authenticate()
        if after not in (None, "now"):
            place = self._cursors.open(after or "")
            if place.at < self.clock() - changes.KEPT_FOR:
                raise _expired()
            seq = place.seq
            self.page(seq, 1)
        return Subscription(self, authenticate, topic, viewer, epoch, seq, after == "now")

    def listen(self) -> None:
        """From now on, have the listeners hear of other processes' commits too, where the engine tells of them."""
        if not self._is_listening:
            self._is_listening = True
            self._core.database.listen(self._core.tell_listeners)

    def poll(self, authenticate: Callable[[], Viewer], after: str | None) -> Events:
        subscription = self.subscribe(authenticate, "watched", after)
        heard: list[Change] = []
        while len(heard) < _MOST_POLLED:
            page = subscription.pull()
            heard += subscription.heard(page.changes)
            subscription.seq = page.last
            if page.is_all:
                break
        cursor = heard[_MOST_POLLED - 1].cursor if len(heard) >= _MOST_POLLED else self.checkpoint(subscription.seq)
        return Events(events=[each.with_cursor for each in heard[:_MOST_POLLED]], cursor=cursor)

    def checkpoint(self, seq: int) -> str:
        return self._cursors.seal(Place(seq, self.clock()))

    def page(self, seq: int, size: int = PAGE) -> Page:
        """The entries that follow one, whoever may hear them."""
        with self._core.database.read() as tx:
            head, epoch = tx.changes.position()
            last = min(head, seq + size)
            entries = tx.changes.between(seq, last) if last > seq else []
            # Some were pruned, or the store was put back to a time before the cursor.
            if len(entries) != last - seq:
                raise _expired()
            return Page(self._changes(tx, entries) if entries else (), last, last == head, epoch)

    def _changes(self, tx: Transaction, entries: Sequence[changes.Entry]) -> list[Change]:
        highest = max(max(each.key_then, each.key_now, each.key_of_cause or 0) for each in entries)
        keys = self._core.keyring.keys(tx, highest)
        watches = defaultdict(list)
        for watch in tx.watches.of([each.memory_id for each in entries]):
            watches[watch.memory_id].append(watch)
        return [
            Change(
                seq,
                memory_id,
                kind,
                revision,
                self._cursors.seal(Place(seq, at)),
                keys[then],
                keys[now],
                keys[cause] if cause else None,
                frozenset(
                    each.user_name for each in watches[memory_id] if each.after_seq < seq and at < each.expires_at
                ),
            )
            for seq, memory_id, kind, revision, at, then, now, cause in entries
            if kind != "embedded"
        ]


@dataclass(slots=True)
class Subscription:
    _feed: Feed
    _authenticate: Callable[[], Viewer]
    _topic: Topic
    viewer: Viewer
    epoch: int
    seq: int
    """The last entry that was delivered or passed over."""
    is_from_now: bool
    """The caller asked for a cursor to start with, so as to miss nothing if the connection drops at once."""

    def pull(self) -> Page:
        """The next page. If access may have changed, the credential is presented again, which can fail."""
        page = self._feed.page(self.seq)
        if self.is_in_doubt(page.epoch, self._feed.clock()):
            self.viewer, self.epoch = self._authenticate(), page.epoch
        return page

    def is_in_doubt(self, epoch: int, now: int) -> bool:
        """Only the host knows when a credential of its own has ended."""
        me = self.viewer.principal
        return epoch > self.epoch or me.source == "host" or (me.expires_at is not None and me.expires_at <= now)

    def heard(self, changes: Sequence[Change], after: int = 0) -> list[Change]:
        viewer = self.viewer
        return [
            each
            for each in changes
            if each.seq > after
            and self._is_about(each)
            and viewer.hears(each.then, each.now, is_withdrawal=each.kind == "withdrawn")
            and (each.cause is None or viewer.knows_of(each.cause))
        ]

    def _is_about(self, change: Change) -> bool:
        if self._topic != "watched":
            return self._topic in ("all", change.id)
        user = self.viewer.id
        return user in change.watchers or (change.kind == "flagged" and change.now.owner == user)


def _expired() -> Gone:
    return Gone("cursor_expired", "The changes since this cursor are no longer kept. Start over without it.")
