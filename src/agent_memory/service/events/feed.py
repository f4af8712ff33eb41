"""The event feed, read from the change log. An event holds no text, and access is checked as it is delivered."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from agent_memory.access.labels import is_subject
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
"""The position before the first entry. Its checksum has the usual length, so that all cursors look alike."""

Topic = str
"""What a stream follows: `all` notes, `watched` (with the flags on the user's own memories), or one memory's id."""


@dataclass(frozen=True)
class Change:
    """An entry of the change log, with the access keys that decide who may be told of it."""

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
        """The event as JSON. It is made once, however many streams carry it."""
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
    """A counter of changes to users, tokens and grants, read in the same snapshot as the page."""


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
        """Subscribe from a cursor or from now. It succeeds whether or not the topic's memory exists or is hidden."""
        with self._core.database.read() as tx:
            head, epoch = tx.changes.position()
            position = next(map(_position, tx.changes.between(head - 1, head)), START)
        # Authenticate after reading the epoch, so that no change of access is missed between the two.
        viewer = authenticate()
        viewer.require("any")
        if after not in (None, "now"):
            place = self._cursors.open(after or "")
            if place.at < self.clock() - changes.KEPT_FOR:
                raise _expired()
            position = place.position
            self.page(position, 1)
        return Subscription(self, authenticate, topic, viewer, epoch, position, after == "now")

    def listen(self) -> None:
        """Have the listeners called for other processes' commits too, if the engine announces them."""
        if not self._is_listening:
            self._is_listening = True
            self._core.database.listen(self._core.tell_listeners)

    @handles(WATCHED_EVENTS)
    def poll(self, viewer: Viewer, query: FeedQuery) -> Events:
        subscription = self.subscribe(lambda: viewer, "watched", query.after)
        to_send: list[Change] = []
        while len(to_send) < _MOST_POLLED:
            page = subscription.pull()
            to_send += subscription.visible(page.changes)
            subscription.position = page.last
            if page.is_all:
                break
        is_full = len(to_send) >= _MOST_POLLED
        cursor = to_send[_MOST_POLLED - 1].cursor if is_full else self.checkpoint(subscription.position)
        return Events(events=[each.with_cursor for each in to_send[:_MOST_POLLED]], cursor=cursor)

    def checkpoint(self, position: Position) -> str:
        return self._cursors.seal(Place(position, self.clock()))

    def page(self, after: Position, size: int = PAGE, viewer: Viewer | None = None) -> Page:
        """The next entries of the change log, not yet filtered. For a viewer, other subjects' may be skipped."""
        with self._core.database.read() as tx:
            head, epoch = tx.changes.position()
            found = self._from_the_cursor(tx, after, min(head, after.seq + size))
            entries = [each for each in found if each.seq > after.seq]
            reached = _position(found[-1]) if found else after
            if viewer and reached.seq < head:
                seq = tx.changes.end_of_silence(reached.seq, viewer.id if viewer.is_subject else None)
                reached = _position(tx.changes.between(seq - 1, seq)[0])
            return Page(self._changes(tx, entries) if entries else (), reached, reached.seq == head, epoch)

    def _from_the_cursor(self, tx: Transaction, cursor: Position, last: int) -> list[changes.Entry]:
        """The entries up to `last`, with the cursor's own if that is still kept."""
        found = tx.changes.between(cursor.seq - 1, last)
        at_the_cursor = [each for each in found[:1] if each.seq == cursor.seq]
        # Some were pruned, or the store was put back to a time before the cursor.
        if len(found) - len(at_the_cursor) != last - cursor.seq:
            raise _expired()
        # The store was put back, and other changes have since taken the numbers up to the cursor's.
        if any(not (each.is_blank or _position(each).checksum.startswith(cursor.checksum)) for each in at_the_cursor):
            raise _expired()
        return found

    def _changes(self, tx: Transaction, entries: Sequence[changes.Entry]) -> list[Change]:
        entries = [each for each in entries if not each.is_blank]
        numbers = {key for each in entries for key in (each.key_then, each.key_now, each.key_of_cause) if key}
        keys = self._core.key_cache.keys(tx, numbers)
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
    """One caller's topic and position in the event feed."""

    _feed: Feed
    _authenticate: Callable[[], Viewer]
    _topic: Topic
    viewer: Viewer
    epoch: int
    position: Position
    """The last entry that was delivered or passed over."""
    is_from_now: bool
    """Whether the caller wants a cursor at once, so as to miss nothing if the connection drops early."""

    def pull(self) -> Page:
        """The next page. If access may have changed, the credential is presented again, which can fail."""
        page = self._feed.page(self.position, viewer=self.viewer)
        if self.is_in_doubt(page.epoch, self._feed.clock()):
            self.viewer, self.epoch = self._authenticate(), page.epoch
        return page

    def is_in_doubt(self, epoch: int, now: int) -> bool:
        """Whether to authenticate again. A host's credential always needs it, as only the host knows its expiry."""
        me = self.viewer.principal
        return epoch > self.epoch or me.source == "host" or (me.expires_at is not None and me.expires_at <= now)

    def visible(self, changes: Sequence[Change], after: Position = START) -> list[Change]:
        """The changes that are on this topic, and that the viewer may be told of."""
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
        user, project = self.viewer.id, self.viewer.project
        if is_subject(change.now.owner) and change.now.owner != user:
            return False
        is_in_project = change.then.applies_in(project) or change.now.applies_in(project)
        if self._topic != "watched":
            return self._topic == change.id or (self._topic == "all" and is_in_project and change.now.kind == "note")
        return user in change.watchers or (change.kind == "flagged" and change.now.owner == user and is_in_project)


def _position(entry: changes.Entry) -> Position:
    identity = f"{entry.memory_id} {entry.kind} {entry.revision} {entry.at}"
    return Position(entry.seq, zlib.crc32(identity.encode()).to_bytes(4))


def _expired() -> Gone:
    return Gone("cursor_expired", "The changes since this cursor are no longer kept. Start over without it.")
