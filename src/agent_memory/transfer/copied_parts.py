"""Keeps a copy from giving agents what its source withheld by rule, since the target scans each text anew."""

from collections.abc import Iterable

from agent_memory.client import Client
from agent_memory.contract.memory import MemoryView, WithheldPart, Withholding, classed_by
from agent_memory.errors import NotFound
from agent_memory.service.consent.explanation import by_the_rules
from agent_memory.transfer.json_input import Row
from agent_memory.transfer.target import find
from agent_memory.transfer.withheld import Withheld, predicted
from agent_memory.warrant.adapters.folder import from_texts
from agent_memory.warrant.policy import Policy

_BUILT_IN = Policy()
_SCANNED_AS = "copy.md"


def left_to_the_rules(memory: Row) -> Withheld | None:
    """What a listed memory withholds that a row cannot state: its parts, or a personal matter that its owner gets."""
    found = withheld_in(memory)
    is_left = classed_by(found.whole).flows_to_its_owner if found.whole else found.parts
    return found if is_left else None


def withheld_in(memory: Row) -> Withheld:
    whole = tuple(map(Withholding.model_validate, memory.get("withheld", ())))
    return Withheld(whole, tuple(map(WithheldPart.model_validate, memory.get("withheldParts", ()))))


def covers(copied: Withheld, original: Withheld) -> bool:
    """Whether every agent is kept from as much of the copy as of the original."""
    if copied.whole and not classed_by(copied.whole).flows_to_its_owner:
        return True
    from_others = bool(copied.whole) or (not original.whole and _lines(original.parts) <= _lines(copied.parts))
    return from_others and _lines(_from_all(original)) <= _lines(_from_all(copied))


def sealing(withheld: Withheld) -> Row:
    """The fields that withhold a whole memory, in the classes of all that its source withheld."""
    causes = [*withheld.whole, *(cause for part in withheld.parts for cause in part.causes)]
    return {"sensitivity": "sensitive", "classes": list(classed_by(causes).classes)}


def guarded(row: Row, withheld: Withheld, target: Client) -> Row:
    """The row for the target's rules to class, if they can be expected to find as much. Otherwise, sealed."""
    if withheld.whole:
        row = {name: value for name, value in row.items() if name not in ("sensitivity", "classes")}
    if earlier := find(target, row["id"]):
        is_trusted = not any(cause.rule == "author" for cause in earlier.withheld)
    else:
        is_trusted = _is_found_here(row, withheld) and _has_the_rules(row, withheld, target)
    return row if is_trusted else row | sealing(withheld)


def seal_if_looser(copied: MemoryView, withheld: Withheld, target: Client) -> None:
    """Withhold a stored copy whole if the target found less after all. Only an active memory can be revised."""
    if copied.status == "active" and not covers(Withheld(copied.withheld, copied.withheld_parts), withheld):
        target.revise(copied.id, copied.revision, **sealing(withheld))


def _is_found_here(row: Row, withheld: Withheld) -> bool:
    """Whether the built-in rules find as much. They miss a part whose telling context has been edited away."""
    alone = row | {"supersedes": [], "evidence": [each for each in row.get("evidence", ()) if each["kind"] != "memory"]}
    # What a memory inherited, it inherits again through its links.
    own = withheld._replace(whole=tuple(each for each in withheld.whole if each.rule != "inherited"))
    return covers(predicted([alone], _BUILT_IN)[row["id"]], own)


def _has_the_rules(row: Row, withheld: Withheld, target: Client) -> bool:
    """Whether the target's scan finds all that the built-in rules find in the parts. A disabled rule shows this way."""
    try:
        [scan] = target.scan([{"source": _SCANNED_AS, "content": row["content"]}])
    except NotFound:
        return False
    by_line = by_the_rules(from_texts([(_SCANNED_AS, row["content"].replace("\r\n", "\n"))]), _BUILT_IN)
    expected = {int(record.id.rpartition(":")[2]) - 1 for record, classed in by_line if classed.reasons}
    return scan.whole or expected & _lines(withheld.parts) <= {line - 1 for line in scan.lines}


def _from_all(withheld: Withheld) -> list[WithheldPart]:
    """The parts that not even their owner's agents get."""
    return [each for each in withheld.parts if not classed_by(each.causes).flows_to_its_owner]


def _lines(parts: Iterable[WithheldPart]) -> set[int]:
    return {line for part in parts for line in part.indexes}
