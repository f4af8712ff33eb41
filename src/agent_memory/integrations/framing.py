"""Formats stored text, and the outcome of a write, for a model to read."""

import json
from collections.abc import Iterable, Mapping, Sequence

from agent_memory.common.budget import Entry, within
from agent_memory.common.frames import framed, steering
from agent_memory.contract.memory import MemoryView, classed_by, lines_named
from agent_memory.contract.write import Receipt

_OF_A_MEMORY = {"id", "revision", "title", "content", "owner_id", "scopes", "status", "updated_at", "needs_review"}
_SHOWN_FIELDS = {*_OF_A_MEMORY, "relevance", "excerpt", "conversation", "role", "speaker", "at"}


def framed_entries(entries: Iterable[Mapping[str, object]], guidance: Sequence[str] = ()) -> str:
    """Frame the entries as one line of JSON each, so that no entry's text can pose as another entry."""
    lines = "\n".join(json.dumps(entry, ensure_ascii=False) for entry in entries)
    return "\n".join(filter(None, [framed(lines) if lines else "Nothing was found.", steering(guidance)]))


def framed_memories(memories: Iterable[MemoryView]) -> str:
    """Frame memories whole."""
    return framed_entries(map(_entry, memories))


def framed_hits(hits: Iterable[MemoryView], guidance: Sequence[str], budget: int) -> str:
    """Frame the hits that fit a budget of characters, with an excerpt for each that does not fit whole."""
    return framed_entries(within(budget, [_entry(each) for each in hits]), guidance)


def _entry(memory: MemoryView) -> Entry:
    return memory.model_dump(mode="json", include=_SHOWN_FIELDS, exclude_none=True)


def withheld_notice(receipts: Iterable[Receipt]) -> str:
    """A sentence that tells the model what is withheld of its writes, or "" if nothing is."""
    return "".join(dict.fromkeys(map(_notice, receipts)))


def _notice(receipt: Receipt) -> str:
    parts = () if receipt.withheld else receipt.withheld_parts
    if not (causes := receipt.withheld or [cause for part in parts for cause in part.causes]):
        return ""
    if classed_by(causes).flows_to_its_owner:
        what = f"a personal matter on {lines_named(parts)}" if parts else "a personal matter"
        return f" It is stored. It has {what}, which agents get only when they speak to the user alone. Tell the user."
    if parts:
        return f" It is stored, but agents, you too, will read it without {lines_named(parts)}. Tell the user."
    return " It is stored, but withheld from agents: you cannot read it back. Tell the user."
