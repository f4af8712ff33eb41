"""The `tidy` command, which lists notes that may no longer earn their place, and acts on a choice."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from agent_memory.cli.caller import JOBS_PER_COMMAND, Person, acting
from agent_memory.cli.summaries import excerpt, state
from agent_memory.cli.targets import require
from agent_memory.cli.terminal import AsJson, confirmed, print_json, print_table, say
from agent_memory.cli.tidying import Tidying, go_through
from agent_memory.errors import Conflict

if TYPE_CHECKING:
    from agent_memory.contract.memory import MemoryView
    from agent_memory.contract.upkeep import Findings

commands = typer.Typer()

_MOST_PRINTED = 100
_NO_LOG = "Which notes were never given cannot be told: that takes {} days of audit log, and a token that may read it."


@commands.command()
def tidy(
    merge_identical: Annotated[
        bool, typer.Option("--merge-identical", help="Keep one of each set of identical notes.")
    ] = False,
    keep: Annotated[str | None, typer.Option(metavar="ID", help="Keep this note, in place of --over.")] = None,
    over: Annotated[list[str] | None, typer.Option(metavar="ID", help="A duplicate of --keep. Repeat it.")] = None,
    withdraw_expired: Annotated[bool, typer.Option("--withdraw-expired", help="This is for good.")] = False,
    withdraw_never_given: Annotated[bool, typer.Option("--withdraw-never-given", help="This is for good.")] = False,
    as_json: AsJson = False,
    _person: Person = False,
) -> None:
    """As a person, list your duplicate, expired, doubtful and unused notes. Only a choice changes anything."""
    require((keep is None) == (not over), "Give --keep and --over together.")
    has_choice = keep is not None or merge_identical or withdraw_expired or withdraw_never_given
    with acting(as_person=True) as (service, viewer):
        work = Tidying(service, viewer)
        found = service.upkeep.findings(viewer)
        if withdraw_never_given and found.never_given is None:
            raise Conflict("log_too_short", _NO_LOG.format(found.new_for_days))
        if keep is not None:
            work.keep((keep, None), [(each, None) for each in over or ()])
            found = service.upkeep.findings(viewer)
        # A note takes a limited number of copies at once, so a very large set needs another round.
        while merge_identical and any([work.merge(each, each.keepable[0]) for each in found.identical]):  # noqa: C419
            found = service.upkeep.findings(viewer)
        unwanted = found.expired * withdraw_expired + (found.never_given or []) * withdraw_never_given
        if sum(map(work.withdraw, unwanted)):
            found = service.upkeep.findings(viewer)
        if as_json:
            print_json(found.model_dump(mode="json") | {"done": work.done, "refused": work.refused})
        elif not has_choice:
            if _print(found) and confirmed("Go through them now?"):
                go_through(work, found)
        elif not (work.done or work.refused):
            say("There was nothing to do.")
        if work.done:
            service.worker.run_due(JOBS_PER_COMMAND)
    if work.refused:
        raise Conflict("incomplete", f"{len(work.refused)} of the changes could not be made.")


def _print(found: "Findings") -> bool:
    """Print each list that has anything in it, and say whether any has."""
    lists: dict[str, Sequence[Sequence[MemoryView]]] = {
        "Identical. --merge-identical keeps the first of each set": [each.notes for each in found.identical],
        "Similar. Read both, then --keep ID --over ID": [each.notes for each in found.similar],
        "Expired. --withdraw-expired withdraws them": [[each] for each in found.expired],
        "Need review. `confirm` or `edit` each": [[each] for each in found.needs_review],
        "Never given to an agent, as far back as the audit log goes. --withdraw-never-given withdraws them": [
            [each] for each in found.never_given or ()
        ],
    }
    for heading, sets in lists.items():
        if sets:
            print(f"{heading} ({len(sets)}):")
            rows = (_row(note, number) for number, notes in enumerate(sets[:_MOST_PRINTED], start=1) for note in notes)
            print_table(["id", "#", "title", "content", "scopes", "project"], rows)
            more = len(sets) - _MOST_PRINTED
            print(f"And {more} more, which --json lists.\n" if more > 0 else "")
    if not any(lists.values()):
        say("Nothing to tidy.")
    if found.never_given is None:
        say(_NO_LOG.format(found.new_for_days))
    return any(lists.values())


def _row(note: "MemoryView", number: int) -> list[str]:
    title = f"{note.title or ''}{state(note)}"
    return [note.id, str(number), title, excerpt(note), " ".join(note.scopes), note.project or ""]
