"""A note that distilling proposes. The field names are the stored format: add fields with defaults, and rename none."""

from dataclasses import dataclass

from agent_memory.domain.memory import Memory, Status


@dataclass(frozen=True, slots=True)
class Replaced:
    """The note that a proposal would supersede, as it read then."""

    id: str
    text_revision: int


@dataclass(frozen=True, slots=True, repr=False)
class Proposal:
    """It has no readers or project of its own: the note takes those of the message."""

    id: str
    """The id that the note will have."""
    owner_id: str
    content: str
    message_id: str
    quote: str
    """Whole sentences of the message, letter for letter."""
    created_at: int
    replaces: Replaced | None = None
    dismissed: bool = False

    def rests_on(self, message: Memory) -> bool:
        """Whether the message still says what was quoted, outside any withheld part."""
        return message.status is Status.ACTIVE and self.quote in message.content
