"""What the product does with each text field. `Memory` declares it on the field, and every list derives from that."""

from dataclasses import dataclass
from typing import Literal, get_type_hints


@dataclass(frozen=True, slots=True)
class Text:
    """Marks a field that holds users' text."""

    scanned: bool
    """Whether the never-surface rules and the judge read it."""
    indexed: bool
    """Whether a search by words finds it. Only what agents are shown is indexed, or a search could probe the rest."""
    embedded: bool
    """Whether a search by meaning finds it."""
    shown_to_agents: Literal["always", "once approved", "never"]
    blank: object = None
    """Its value once the text is erased or taken out of a reply."""
    editable: bool = True
    """Whether its author writes and revises it."""


def text_fields(record: type) -> dict[str, Text]:
    """The fields of a class that are annotated with a `Text`, by name."""
    hints = get_type_hints(record, include_extras=True).items()
    return {name: each for name, hint in hints for each in getattr(hint, "__metadata__", ()) if isinstance(each, Text)}
