"""The operations that read memories, with their requests and replies."""

from typing import Annotated, Literal

from pydantic import Field, StrictStr

from agent_memory.contract.memory import Cursor, MemoryView, OneMemory, Tags
from agent_memory.contract.metadata import MetaFilter, conditions_of
from agent_memory.contract.operation import Operation, Retry
from agent_memory.contract.validation import ConversationId, Input, Label, Time, text
from agent_memory.contract.view import Omittable, View
from agent_memory.domain.filters import Above, Below, Condition, Outside, Tagged
from agent_memory.domain.memory import MemoryKind

MAX_QUERY_CHARS = 1000
QueryText = Annotated[StrictStr, text(MAX_QUERY_CHARS, blank=True)]


class Filters(Input):
    """What narrows both a search and a bootstrap."""

    plurals = {"tags": "tag", "scopes": "scope"}  # noqa: RUF012

    tag: Tags = Field(default_factory=list, description="Every one must match.")
    scope: list[Label] = Field(default_factory=list, max_length=64, description="Any one may match.")
    all_projects: bool = Field(False, description="Look in other projects too.")
    since: Time | None = Field(None, description="Only what was said or written at this time or later.")
    until: Time | None = Field(None, description="Only what was said or written before this time.")
    meta: MetaFilter = Field(
        default_factory=dict,
        description='By key, what the metadata must have: a value, a list of values, or a range such as {"gte": 5}.',
    )

    @property
    def conditions(self) -> tuple[Condition, ...]:
        """The filters on a memory's own fields. Those on its access key, such as `scope`, are in `KeyFilter`."""
        since = [] if self.since is None else [Above("created_at", self.since - 1)]
        until = [] if self.until is None else [Below("created_at", self.until)]
        return *map(Tagged, self.tag), *since, *until, *conditions_of(self.meta)


class Query(Filters):
    q: QueryText = Field("", description="Plain words. Without them, the last updated come first.")
    limit: int = Field(10, ge=1, le=50, description="10 unless given.")
    relevant: bool = Field(False, description="Only hits that bear on `q`. There may be none.")
    include_superseded: bool = False
    include_expired: bool = False
    flagged: bool = Field(False, description="Only memories that wait for review.")
    watch: bool = Field(False, description="Watch the hits for an hour.")
    withheld: bool = Field(False, description="Only sensitive memories. For a person, or in a turn.")
    include_withdrawn: bool = Field(False, description="For a super user, as a person.")
    order: Literal["created"] | None = Field(None, description="Oldest first. Not with `q`.")
    after: Cursor | None = Field(None, description="`<createdAt>,<id>`, with `order=created`.")
    kind: MemoryKind | None = Field(None, description="Only notes, or only the messages of conversations.")
    except_conversation: ConversationId | None = Field(None, description="No messages of this conversation.")

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return super().conditions + ((Outside(self.except_conversation),) if self.except_conversation else ())

    @property
    def only_kind(self) -> MemoryKind | None:
        """A listing has notes alone, unless it is of what needs attention or of all that there is."""
        has_both = self.q or self.flagged or self.withheld or self.include_withdrawn
        return self.kind or (None if has_both else "note")


class BootstrapQuery(Filters):
    q: QueryText = ""
    budget: int = Field(8000, ge=1, le=100_000, description="Characters of title and content; 8,000 unless given.")
    map: bool = Field(False, description="List the project's memories by title, in place of the recent ones in full.")
    watch: bool = Field(False, description="Watch the entries for an hour.")


class ContextQuery(Filters):
    q: Annotated[StrictStr, text(100_000, blank=True)] = Field(description="What the user has just said.")
    budget: int = Field(4000, ge=500, le=100_000, description="The most characters of `text`; 4,000 unless given.")
    except_conversation: ConversationId | None = Field(None, description="No messages of this conversation.")


class Context(View):
    text: str
    """For a model's prompt. It is empty if nothing is pinned or bears on the message."""


class HistoryQuery(Input):
    limit: int = Field(50, ge=1, le=200, description="50 unless given.")
    before: int | None = Field(None, ge=1, lt=1 << 31, description="Only revisions below this one.")


class History(View):
    revisions: list[MemoryView]


class Informed(View):
    """Text that a harness may let its model know, and must not let it say."""

    id: str
    revision: int
    title: str | None
    content: str


class _Found(View):
    memories: list[MemoryView]
    guidance: Omittable[tuple[str, ...]] = ()
    inform: Omittable[tuple[Informed, ...]] = ()


class Memories(_Found):
    include_withdrawn: Omittable[Literal[True] | None] = None


class Recalled(list[MemoryView]):
    """The hits of a search, with the guidance that is given in place of withheld memories."""

    def __init__(self, found: Memories) -> None:
        super().__init__(found.memories)
        self.guidance: tuple[str, ...] = found.guidance
        self.inform: tuple[Informed, ...] = found.inform


class Listed(View):
    """A line of a map."""

    id: str
    title: str


class Bootstrap(_Found):
    listed: Omittable[tuple[Listed, ...]] = ()
    budget: int
    used: int


class Pin(View):
    pinned: bool
    memory_id: str
    memory: Omittable[MemoryView | None] = None


SEARCH = Operation(
    "search",
    "GET /Memory",
    "Search by meaning and by words, or list. As an event stream or a WebSocket: every readable change.",
    Memories,
    Query,
)
BOOTSTRAP = Operation(
    "bootstrap",
    "GET /Memory/bootstrap",
    "What an agent should know as it starts, packed into a budget.",
    Bootstrap,
    BootstrapQuery,
)
CONTEXT = Operation(
    "context",
    "POST /Memory/context",
    "What is pinned, and what bears on a message, as framed text for a model's prompt.",
    Context,
    ContextQuery,
)
GET = Operation("get", "GET /Memory/{id}", "Read a memory. As an event stream or a WebSocket: its changes.", OneMemory)
HISTORY = Operation(
    "history",
    "GET /Memory/{id}/history",
    "As a person, the earlier revisions, newest first.",
    History,
    HistoryQuery,
    caller="person",
)
PIN = Operation("pin", "POST /Memory/{id}/pin", "Put a memory first in the user's bootstrap.", Pin, retry=Retry.SAFE)
UNPIN = Operation("unpin", "POST /Memory/{id}/unpin", "Undo a pin.", Pin, retry=Retry.SAFE)
