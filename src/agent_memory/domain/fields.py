"""What the product does with each text field. `Memory` declares it on the field, and every list derives from that."""

from dataclasses import dataclass
from typing import Literal, get_type_hints


@dataclass(frozen=True, slots=True)
class Text:
    """Marks a field that holds users' text."""

    scanned: bool
    """Whether the policy's rules and the judge read the field."""
    indexed: bool
    """Whether full-text search finds it. Only text that agents get is indexed, or a search could reveal the rest."""
    embedded: bool
    """Whether the field goes into the memory's vectors, for search by meaning."""
    shown_to_agents: Literal["always", "once approved", "never"]
    blank: object = None
    """The field's value once the text is erased or taken out of a reply."""
    editable: bool = True
    """Whether a memory's author can set and revise the field."""


def text_fields(record: type) -> dict[str, Text]:
    """The fields of a class that are annotated with a `Text`, by name."""
    hints = get_type_hints(record, include_extras=True).items()
    return {name: each for name, hint in hints for each in getattr(hint, "__metadata__", ()) if isinstance(each, Text)}
