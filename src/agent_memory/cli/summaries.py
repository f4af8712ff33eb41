"""Short texts for the terminal: a memory's excerpt, and why it is withheld or in review."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agent_memory.contract.memory import MemoryView, Withholding


def excerpt(memory: "MemoryView") -> str:
    return "\n".join(textwrap.wrap((memory.excerpt or memory.content)[:400], 100, max_lines=2, placeholder=" …"))


def causes(withheld: Sequence["Withholding"]) -> str:
    return "; ".join(
        f"{each.class_name or 'sensitive'}, by the rule {each.rule}"
        + (f" from {each.source_id}" if each.source_id else "")
        for each in withheld
    )


def why_in_review(memory: "MemoryView") -> str:
    flag = memory.content_flag
    detail = [" ".join([f"customer detail, by {flag.source}", *flag.labels])] if flag else []
    return "; ".join([*detail, *(memory.hold.reasons if memory.hold else ())])


def came_back(restored: Sequence[str]) -> str:
    """A sentence to add to the report of a change that has made superseded memories active again."""
    return f" Active again: {' '.join(restored)}" if restored else ""
