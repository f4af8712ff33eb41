"""The changes that `tidy` makes, and the questions by which a person chooses them at a terminal."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import unified_diff
from functools import partial
from typing import TYPE_CHECKING

import typer

from agent_memory.cli.summaries import came_back, state
from agent_memory.cli.terminal import inert, say
from agent_memory.errors import AgentMemoryError

if TYPE_CHECKING:
    from agent_memory.contract.memory import MemoryView
    from agent_memory.contract.upkeep import Duplicates, Findings
    from agent_memory.service import Service
    from agent_memory.service.authz.viewer import Viewer
    from agent_memory.service.review.upkeep import NamedNote

_Choices = Mapping[str, tuple[str, Callable[[], object]]]
"""By the key that a person types, what a choice is called and what it does."""


class Tidying:
    """Changes notes at the revisions that were listed, and records each change. One refusal does not stop the rest."""

    def __init__(self, service: "Service", viewer: "Viewer") -> None:
        self._service, self._viewer = service, viewer
        self.done: list[dict[str, object]] = []
        self.refused: list[dict[str, str]] = []

    def keep(self, kept: "NamedNote", others: Sequence["NamedNote"]) -> None:
        self._service.upkeep.keep(self._viewer, kept, others)
        ids = [each for each, _ in others]
        self._record(f"Kept {kept[0]} in place of {' '.join(ids)}.", action="kept", id=kept[0], over=ids)

    def merge(self, duplicates: "Duplicates", kept_id: str) -> bool:
        others = {each.id: each.revision for each in duplicates.notes}
        kept = kept_id, others.pop(kept_id)
        return self._attempt(kept_id, lambda: self.keep(kept, list(others.items())))

    def withdraw(self, note: "MemoryView") -> bool:
        from agent_memory.contract.write import WITHDRAW

        def change() -> None:
            back = self._service.run(WITHDRAW, self._viewer, note.id, {}, [note.revision]).memory.restored
            self._record(f"Withdrew {note.id}.{came_back(back)}", action="withdrawn", id=note.id, restored=back)

        return self._attempt(note.id, change)

    def confirm(self, note: "MemoryView") -> bool:
        def change() -> None:
            self._service.lifecycle.confirm(self._viewer, note.id, [note.revision])
            self._record(f"Confirmed {note.id}.", action="confirmed", id=note.id)

        return self._attempt(note.id, change)

    def renew(self, note: "MemoryView") -> bool:
        from agent_memory.contract.write import PUT

        def change() -> None:
            self._service.run(PUT, self._viewer, note.id, {"validUntil": None}, [note.revision])
            self._record(f"{note.id} no longer expires.", action="renewed", id=note.id)

        return self._attempt(note.id, change)

    def as_it_stands(self, listed: "MemoryView") -> "MemoryView":
        return self._service.reader.get(self._viewer, listed.id).memory

    def _record(self, remark: str, **entry: object) -> None:
        self.done.append(entry)
        say(remark)

    def _attempt(self, memory_id: str, change: Callable[[], None]) -> bool:
        try:
            change()
        except AgentMemoryError as error:
            if (entry := {"id": memory_id, "code": error.code, "error": str(error)}) not in self.refused:
                self.refused.append(entry)
                say(f"{memory_id} is unchanged: {error}")
            return False
        return True


def go_through(work: Tidying, found: "Findings") -> None:
    """Show each finding whole, and ask what to do. Enter skips it."""
    for heading, notes, choices in _questions(work, found):
        print(f"\n== {heading}")
        for number, note in enumerate(notes, start=1):
            facts = [note.id, *note.scopes, note.project, *note.tags, note.source, f"{note.updated_at:%Y-%m-%d}"]
            print(inert(f"\n[{number}] {note.title or ''}{state(note)}\n{', '.join(filter(None, facts))}"))
            if number == 1 or note.content != notes[0].content:
                print(inert(note.content))
        if len(notes) == 2 and all("\n" in each.content for each in notes):
            first, second = (each.content.splitlines() for each in notes)
            print(inert("\n".join(["", *unified_diff(first, second, "[1]", "[2]", lineterm="", n=0)])))
        offer = ", ".join([*(f"{key} {name}" for key, (name, _) in choices.items()), "s skip", "q quit"])
        while (key := typer.prompt(offer, default="s", err=True).strip().lower()) not in (*choices, "s", "q"):
            say("That is not one of the choices.")
        if key == "q":
            return
        if key in choices:
            choices[key][1]()


def _questions(work: Tidying, found: "Findings") -> Iterator[tuple[str, Sequence["MemoryView"], _Choices]]:
    """Each question is made when its turn comes, since an earlier answer may have changed or replaced its notes."""
    for heading, sets in (("Identical", found.identical), ("Similar, and they may differ in a fact", found.similar)):
        for listed in sets:
            now = listed.model_copy(update={"notes": list(map(work.as_it_stands, listed.notes))})
            if all(each.status == "active" for each in now.notes):
                choices = {
                    str(number): (f"keep only [{number}]", partial(work.merge, now, each.id))
                    for number, each in enumerate(now.notes, start=1)
                    if each.id in now.keepable
                }
                yield heading + ". Keeping only one would lose something" * (not choices), now.notes, choices
    asked = set()
    for heading, notes, keep in (
        ("Expired", found.expired, ("keep it with no expiry", work.renew)),
        ("Needs review, as a memory that it cites is gone", found.needs_review, ("it still holds", work.confirm)),
        ("Never given to an agent", found.never_given or [], ("keep it", work.confirm)),
    ):
        for note in map(work.as_it_stands, notes):
            if note.status == "active" and note.id not in asked:
                asked.add(note.id)
                withdraw = "withdraw it for good", partial(work.withdraw, note)
                yield heading, [note], {"k": (keep[0], partial(keep[1], note)), "w": withdraw}
