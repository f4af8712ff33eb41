"""The `review` commands, for flagged and held memories and for the owner's own inbox."""

from typing import TYPE_CHECKING, Annotated

import typer

from agent_memory.cli.caller import Person, acting
from agent_memory.cli.summaries import came_back, causes, excerpt, why_in_review
from agent_memory.cli.terminal import AsJson, print_json, print_table, say
from agent_memory.errors import Conflict, InvalidInput

if TYPE_CHECKING:
    from agent_memory.contract.memory import MemoryView

commands = typer.Typer(
    help="Review flagged and held memories, and your inbox. This needs a yes at the terminal, or a person's"
    " AGENT_MEMORY_TOKEN.",
    no_args_is_help=True,
)

Revision = Annotated[int | None, typer.Option(min=1, help="Only if it is still at the revision that you read.")]


@commands.command("list")
def waiting(as_json: AsJson = False, _person: Person = False) -> None:
    """List the memories that wait for review, oldest first, and why."""
    with acting(as_person=True) as (service, viewer):
        found = list(service.reader.scan(viewer, {"flagged": True, "includeSuperseded": True, "includeExpired": True}))
    if as_json:
        print_json({"memories": [each.model_dump(mode="json") for each in found]})
    elif found:
        rows = (
            [each.id, str(each.revision), each.owner_id, why_in_review(each), each.title or "", excerpt(each)]
            for each in found
        )
        print_table(["id", "revision", "owner", "why", "title", "content"], rows)
    else:
        say("Nothing waits for review.")


@commands.command()
def release(id: str, revision: Revision = None, _person: Person = False) -> None:
    """Let a memory stay where it is: lift its hold, and confirm its scope."""
    with acting(as_person=True) as (service, viewer):
        memory = service.reader.get(viewer, id).memory
        steps = [service.lifecycle.release] * bool(memory.hold)
        steps += [service.lifecycle.confirm_scope] * bool(memory.content_flag)
        if not steps:
            raise Conflict("not_flagged", "The memory waits for no review.")
        for step in steps:
            revision = step(viewer, id, [revision or memory.revision]).memory.revision
    say(f"Released {id}.")


@commands.command()
def rescope(
    id: str,
    scopes: Annotated[list[str], typer.Option("--scope", help="A label such as customer:acme. Repeat for more.")],
    revision: Revision = None,
    _person: Person = False,
) -> None:
    """Move a flagged memory to the customers that it is about."""
    from agent_memory.contract.write import PUT

    if not all(scope.startswith("customer:") for scope in scopes):
        raise InvalidInput("invalid_scope_label", "A review can move a memory only to customer: labels.")
    with acting(as_person=True) as (service, viewer):
        service.run(PUT, viewer, id, {"scopes": scopes}, [revision or service.reader.get(viewer, id).memory.revision])
    say(f"Moved {id}.")


@commands.command()
def withdraw(id: str, reason: str = "", revision: Revision = None, _person: Person = False) -> None:
    """Withdraw a memory on behalf of its owner, who can read the reason."""
    from agent_memory.contract.write import WITHDRAW

    with acting(as_person=True) as (service, viewer):
        expected = [revision or service.reader.get(viewer, id).memory.revision]
        restored = service.run(WITHDRAW, viewer, id, {"reason": reason}, expected).memory.restored
    say(f"Withdrew {id}.{came_back(restored)}")


@commands.command()
def inbox(as_json: AsJson = False, _person: Person = False) -> None:
    """List your memories that another would replace, and those that a source has made sensitive."""
    with acting(as_person=True) as (service, viewer):
        found = service.inboxes.waiting(viewer)
    if as_json:
        print_json(found.model_dump(mode="json"))
        return
    if found.replaced:
        print_table(["id", "title", "would be replaced by", "until you decide"], map(_proposal, found.replaced))
        say("Some readers of each cannot be given its replacement. If you accept, they get neither memory.")
        say("Decide with `agent-memory review accept ID`, or keep yours with `agent-memory review restore ID`.")
    if found.withheld:
        print_table(
            ["id", "title", "withheld as"],
            ([each.id, each.title or "", causes(each.withheld)] for each in found.withheld),
        )
        say("To release them all: agent-memory warrant release --inbox")
        say("If a source was marked by mistake, its owner's release of it frees them too.")
    if not (found.replaced or found.withheld):
        say("None of your memories waits for a decision. Flagged and held ones are in `agent-memory review list`.")


@commands.command()
def accept(id: str, revision: Revision = None, _person: Person = False) -> None:
    """Let a newer memory hide this one of yours, though some of its readers cannot be given the newer."""
    with acting(as_person=True) as (service, viewer):
        service.linker.accept(viewer, id, [revision] if revision else None)
    say(f"{id} is superseded.")


@commands.command()
def restore(id: str, revision: Revision = None, _person: Person = False) -> None:
    """Keep this memory of yours active: cut the links that supersede it, or that propose to."""
    with acting(as_person=True) as (service, viewer):
        service.linker.restore(viewer, id, [revision] if revision else None)
    say(f"{id} is active.")


def _proposal(memory: "MemoryView") -> list[str]:
    newer = " ".join(memory.proposed_replacements or ["one that you may not read"])
    return [memory.id, memory.title or "", newer, "it stays active" if memory.status == "active" else "it stays hidden"]
