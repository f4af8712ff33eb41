"""The operations on the notes that distilling proposes. All are for a person, and concern their own proposals."""

from pydantic import Field, StrictBool

from agent_memory.contract.memory import Content, MemoryView, Title, Withholding
from agent_memory.contract.operation import Operation, Retry
from agent_memory.contract.validation import Input
from agent_memory.contract.view import Moment, View
from agent_memory.contract.write import Written
from agent_memory.domain.memory import Role


class Quote(View):
    """The words that support a proposal, as the server found them in a message."""

    text: str
    speaker: str
    role: Role
    message_id: str
    conversation: str
    at: Moment


class ProposalView(View):
    id: str
    title: str
    content: str
    scopes: list[str]
    project: str | None
    quote: Quote
    replaces: MemoryView | None
    """The note that accepting would supersede."""
    withheld: tuple[Withholding, ...]
    """Why the rules would withhold the note, or a part of it."""
    created_at: Moment


class ProposalList(View):
    proposals: list[ProposalView]
    accept_private: bool


class Acceptance(Input):
    title: Title | None = Field(None, description="In place of the proposed title.")
    content: Content | None = Field(None, description="In place of the proposed content.")
    keep_older: StrictBool = Field(False, description="Leave the note in `replaces` active.")


class Dismissed(View):
    id: str


class PreferenceInput(Input):
    accept_private: StrictBool = Field(description="Whether new proposals for your private notes skip your review.")


class Preference(View):
    accept_private: bool


PROPOSALS = Operation(
    "proposals",
    "GET /Proposals",
    "As a person, list the notes proposed from one's conversations, oldest first.",
    ProposalList,
    caller="person",
)
ACCEPT_PROPOSAL = Operation(
    "accept_proposal",
    "POST /Proposals/{id}/accept",
    "As a person, make a proposal a note with the same id, perhaps in other words.",
    Written,
    Acceptance,
    Retry.NEVER,
    "person",
)
DISMISS_PROPOSAL = Operation(
    "dismiss_proposal",
    "POST /Proposals/{id}/dismiss",
    "As a person, turn a proposal down, so that it is not made again.",
    Dismissed,
    None,
    Retry.SAFE,
    "person",
)
SET_PREFERENCE = Operation(
    "set_proposal_preference",
    "PUT /Proposals/preference",
    "As a person, choose whether proposals for one's private notes are accepted without review.",
    Preference,
    PreferenceInput,
    Retry.SAFE,
    "person",
)
