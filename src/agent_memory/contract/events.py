"""Watches and the event feed."""

from typing import Annotated, Literal

from pydantic import Field, StrictInt, StrictStr

from agent_memory.contract.operation import Operation, Retry
from agent_memory.contract.validation import Distinct, Id, Input
from agent_memory.contract.view import Moment, Omittable, View


class Watch(Input):
    ids: Annotated[list[Id], Field(min_length=1, max_length=100), Distinct]
    ttl_seconds: StrictInt = Field(3600, ge=1, le=86_400, description="An hour unless given.")


class FeedQuery(Input):
    after: StrictStr | None = Field(None, description="An event's id, or a cursor. Without one, the feed starts now.")


EventKind = Literal["created", "revised", "superseded", "withdrawn", "restored", "flagged"]


class Watched(View):
    watched: list[str]
    expires_at: Moment


class Event(View):
    id: str
    kind: EventKind
    revision: int
    event_id: Omittable[str | None] = None


class Events(View):
    events: list[Event]
    cursor: str


WATCH = Operation(
    "watch",
    "POST /Memory/watch",
    "Put these memories' changes on the user's event feed for a while.",
    Watched,
    Watch,
    Retry.SAFE,
)
WATCHED_EVENTS = Operation(
    "watched_events",
    "GET /MemoryEvents",
    "Changes to what the user watches, and flags on their own memories. Also as an event stream or a WebSocket.",
    Events,
    FeedQuery,
    headers=("Last-Event-ID",),
)
