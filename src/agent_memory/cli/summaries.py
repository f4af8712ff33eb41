"""Short texts for the terminal: a memory's excerpt, and why it is withheld or in review."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agent_memory.contract.memory import MemoryView, WithheldPart, Withholding


def excerpt(memory: "MemoryView") -> str:
    return "\n".join(textwrap.wrap((memory.excerpt or memory.content)[:400], 100, max_lines=2, placeholder=" …"))


def causes(withheld: Sequence["Withholding"]) -> str:
    return "; ".join(
        f"{each.class_name or 'sensitive'}, by the rule {each.rule}"
        + (f" from {each.source_id}" if each.source_id else "")
        for each in withheld
    )


def why_withheld(withheld: Sequence["Withholding"], parts: Sequence["WithheldPart"] = ()) -> list[str]:
    """One entry for the causes of the whole, if it has any, and one for each part."""
    from agent_memory.contract.memory import classed_by, lines_named

    entries = [("", withheld)] * bool(withheld) + [(f"{lines_named([each])}: ", each.causes) for each in parts]
    return [
        where + causes(why) + " (its owner's own agents get it)" * classed_by(why).flows_to_its_owner
        for where, why in entries
    ]


def state(memory: "MemoryView") -> str:
    """What a table adds to a title: a status that is not `active`, and what is withheld."""
    from agent_memory.contract.memory import classed_by, lines_named

    notes: list[str] = [memory.status] * (memory.status != "active")
    if memory.withheld:
        notes.append("personal" if classed_by(memory.withheld).flows_to_its_owner else "withheld")
    if memory.withheld_parts:
        notes.append(f"{lines_named(memory.withheld_parts)} withheld")
    return f" ({'; '.join(notes)})" if notes else ""


def why_in_review(memory: "MemoryView") -> str:
    flag = memory.content_flag
    detail = [" ".join([f"customer detail, by {flag.source}", *flag.labels])] if flag else []
    return "; ".join([*detail, *(memory.hold.reasons if memory.hold else ())])


def came_back(restored: Sequence[str]) -> str:
    """A sentence to add to the report of a change that has made superseded memories active again."""
    return f" Active again: {' '.join(restored)}" if restored else ""
