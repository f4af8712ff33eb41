"""Asks a chat model whether a new note replaces older ones. Long notes are compared in parts."""

from collections.abc import Mapping, Sequence

from agent_memory.contract.write import Relation
from agent_memory.models.asking import Answer, Asker, exactly
from agent_memory.models.parts import batches, most_tokens, parts

_TASK = """\
`new` is a note that was just written. For each of `older`, in order, say `supersedes` if the new note replaces it, so \
that the older one is no longer true or no longer needed; `refines` if it adds to it and both still hold; otherwise \
`unrelated`. When in doubt, do not say `supersedes`."""

_MOST_QUESTIONS = 16
"""The most questions for one write, which waits for them. Each part of a note is compared with each of another."""

Note = Mapping[str, str | None]


class _Verdicts(Answer):
    verdicts: list[Relation]


def compare(asker: Asker, new: Note, older: Sequence[Note]) -> list[Relation]:
    """Verdicts on as many of `older`, from the first, as a bounded number of questions can cover."""
    new_parts, room = parts_of_new(new, older, asker.room)
    while len(new_parts) * len(grouped := batches(older, room)) > _MOST_QUESTIONS:
        older = older[:-1]
    by_note: list[list[Sequence[Relation]]] = [[] for _ in older]
    for batch in grouped:
        answers = [_ask(asker, new_part, [part for _, part in batch]) for new_part in new_parts]
        for (position, _), verdicts in zip(batch, zip(*answers, strict=True), strict=True):
            by_note[position].append(verdicts)
    return [overall(each) for each in by_note]


def parts_of_new(new: Note, older: Sequence[Note], room: int) -> tuple[list[Note], int]:
    """The new note's parts, and the room that they leave for older notes in a question."""
    new_parts = parts(new, max(room // 2, room - most_tokens(older)))
    return new_parts, room - max(map(most_tokens, new_parts))


def overall(by_older_part: Sequence[Sequence[Relation]]) -> Relation:
    """An older note is superseded only if each of its parts is, by some part of the new note."""
    if all("supersedes" in verdicts for verdicts in by_older_part):
        return "supersedes"
    return "unrelated" if all(set(verdicts) == {"unrelated"} for verdicts in by_older_part) else "refines"


def _ask(asker: Asker, new: Note, older: Sequence[Note]) -> list[Relation]:
    data, count = {"new": new, "older": older}, len(older)
    return asker.ask(_TASK, data, _Verdicts, lambda said: len(said.verdicts) == count, verdicts=exactly(count)).verdicts
