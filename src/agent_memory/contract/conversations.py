"""The operations on conversations, with their requests and replies."""

from typing import Annotated, Literal

from pydantic import Field, StrictStr, model_validator
from pydantic.alias_generators import to_snake

from agent_memory.contract.memory import MemoryView, Name, Project, Scopes
from agent_memory.contract.metadata import Metadata
from agent_memory.contract.operation import Operation, Retry
from agent_memory.contract.validation import Id, Input, Time, check_conversation_id, text
from agent_memory.contract.view import Moment, Omittable, View

MAX_MESSAGES = 500
_SILENT_ROLES = "system", "developer", "tool"
_NOT_SAID = "tool_calls", "function_call", "refusal", "annotations", "audio"
"""The other keys that chat APIs put on a message."""


class Message(Input):
    role: Literal["user", "assistant", "system", "developer", "tool"] = Field(
        description="Only what a user or an assistant said is kept."
    )
    content: Annotated[StrictStr, text(lambda limits: limits.content_chars, blank=True)] | None = None
    name: Annotated[StrictStr, text(lambda limits: limits.title_chars, blank=True)] | None = Field(
        None, description="Who spoke."
    )
    at: Time | None = Field(None, description="When it was said: now, unless given.")
    id: Id | None = Field(None, description="The id of the memory that it becomes.")
    metadata: Metadata = Field(default_factory=dict, description="Named values to filter by, beside the request's.")

    def __hash__(self) -> int:
        return hash((self.role, self.content, self.id))

    @model_validator(mode="before")
    @classmethod
    def _only_what_was_said(cls, raw: object) -> object:
        """Take a message as chat APIs have it. Instructions, tools' traffic and pictures are left out."""
        if not isinstance(raw, dict):
            return raw
        if raw.get("role") in _SILENT_ROLES:
            return {"role": raw["role"]}
        said = {key: value for key, value in raw.items() if to_snake(str(key)) not in _NOT_SAID}
        if isinstance(blocks := raw.get("content"), list) and all(isinstance(each, dict) for each in blocks):
            said["content"] = "\n\n".join(each["text"] for each in blocks if isinstance(each.get("text"), str))
        return said


class Messages(Input):
    entries = {"messages": Message}  # noqa: RUF012

    messages: list[Message] = Field(min_length=1, max_length=MAX_MESSAGES)
    scopes: Scopes = Field(default_factory=list, description="Who may read them: you alone, unless given.")
    project: Project | None = Field(None, description="The current project unless given. Null for none.")
    metadata: Metadata = Field(default_factory=dict, description="Named values to filter by, for all the messages.")


class Recorded(View):
    id: str | None
    result: Literal["created", "unchanged", "ignored"]
    withheld: Omittable[Literal[True] | None] = None
    """Whether the sender's own agent will lack some or all of a new message."""


class Added(View):
    conversation: str
    added: int
    messages: list[Recorded]


class ConversationsQuery(Input):
    all_projects: bool = Field(False, description="Look in other projects too.")
    limit: int = Field(50, ge=1, le=200, description="50 unless given.")
    offset: int = Field(0, ge=0, lt=1 << 31, description="How many to skip.")


class ConversationView(View):
    """A conversation, as far as the caller may read its messages."""

    id: str
    owner_id: str
    project: str | None
    message_count: int
    started_at: Moment
    last_at: Moment


class ConversationList(View):
    conversations: list[ConversationView]


class Whose(Input):
    owner: Name | None = Field(None, description="Whose conversation it is: yours, unless given.")


class TranscriptQuery(Whose):
    limit: int = Field(200, ge=1, le=MAX_MESSAGES, description="200 unless given.")
    after: Id | None = Field(None, description="The `next` of the page before.")


class Transcript(View):
    id: str
    owner_id: str
    messages: list[MemoryView]
    next: Omittable[str | None] = None


class ErasedConversation(View):
    id: str
    erased: int


ADD_MESSAGES = Operation(
    "add_messages",
    "POST /Conversations/{id}/messages",
    "Keep what was said. A retry adds nothing.",
    Added,
    Messages,
    Retry.SAFE,
    check_id=check_conversation_id,
)
CONVERSATIONS = Operation(
    "conversations",
    "GET /Conversations",
    "List conversations, the last spoken in first.",
    ConversationList,
    ConversationsQuery,
)
TRANSCRIPT = Operation(
    "transcript",
    "GET /Conversations/{id}",
    "Read a conversation's messages, in order.",
    Transcript,
    TranscriptQuery,
    check_id=check_conversation_id,
)
ERASE_CONVERSATION = Operation(
    "erase_conversation",
    "DELETE /Conversations/{id}",
    "As a person or for a subject, erase every message of a conversation for good.",
    ErasedConversation,
    Whose,
    Retry.SAFE,
    "owner",
    check_id=check_conversation_id,
)
