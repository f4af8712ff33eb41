"""The `review` commands, for flagged and held memories and for the owner's own inbox."""

from typing import TYPE_CHECKING, Annotated

import typer

from agent_memory.cli.caller import Person, persons_store
from agent_memory.cli.summaries import came_back, causes, excerpt, state, why_in_review, why_withheld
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
    with persons_store() as store:
        found = list(store.iter_memories(flagged=True, include_superseded=True, include_expired=True))
    if as_json:
        print_json({"memories": found})
    elif found:
        rows = (
            [
                each.id,
                str(each.revision),
                each.owner_id,
                why_in_review(each),
                (each.title or "") + state(each),
                excerpt(each),
            ]
            for each in found
        )
        print_table(["id", "revision", "owner", "why", "title", "content"], rows)
    else:
        say("Nothing waits for review.")


@commands.command()
def release(id: str, revision: Revision = None, _person: Person = False) -> None:
    """Let a memory stay where it is: lift its hold, and confirm its scope."""
    with persons_store() as store:
        memory = store.get(id)
        steps = [store.release] * bool(memory.hold)
        steps += [store.confirm_scope] * bool(memory.content_flag)
        if not steps:
            raise Conflict("not_flagged", "The memory waits for no review.")
        for step in steps:
            revision = step(id, revision or memory.revision).revision
    say(f"Released {id}.")
    for why in why_withheld(memory.withheld, memory.withheld_parts):
        say(f"Still withheld from agents: {why}.")


@commands.command()
def rescope(
    id: str,
    scopes: Annotated[list[str], typer.Option("--scope", help="A label such as customer:acme. Repeat for more.")],
    revision: Revision = None,
    _person: Person = False,
) -> None:
    """Move a flagged memory to the customers that it is about."""
    if not all(scope.startswith("customer:") for scope in scopes):
        raise InvalidInput("invalid_scope_label", "A review can move a memory only to customer: labels.")
    with persons_store() as store:
        moved = store.revise(id, revision or store.get(id).revision, scopes=scopes)
    say(f"Moved {id}." + " It stays flagged, since it names another customer." * bool(moved.content_flag))


@commands.command()
def withdraw(id: str, reason: str = "", revision: Revision = None, _person: Person = False) -> None:
    """Withdraw a memory on behalf of its owner, who can read the reason."""
    with persons_store() as store:
        restored = store.withdraw(id, revision or store.get(id).revision, reason=reason).restored
    say(f"Withdrew {id}.{came_back(restored)}")


@commands.command()
def inbox(as_json: AsJson = False, _person: Person = False) -> None:
    """List your memories that another would replace, and those that a source has made sensitive."""
    with persons_store() as store:
        found, proposals = store.inbox(), store.proposals().proposals
    if as_json:
        print_json(found)
        return
    if found.replaced:
        print_table(["id", "title", "would be replaced by", "until you decide"], map(_proposal, found.replaced))
        say(
            "Each replacement lacks a withheld part of yours, or some readers cannot be given it and would get neither."
        )
        say("Decide with `agent-memory review accept ID`, or keep yours with `agent-memory review restore ID`.")
    if found.withheld:
        print_table(
            ["id", "title", "withheld as"],
            ([each.id, each.title or "", causes(each.withheld)] for each in found.withheld),
        )
        say("To release them all: agent-memory warrant release --inbox")
        say("If a source was marked by mistake, its owner's release of it frees them too.")
    if proposals:
        say(f"Proposed notes that wait: {len(proposals)}. See `agent-memory proposals list`.")
    elif not (found.replaced or found.withheld):
        say("None of your memories waits for a decision. Flagged and held ones are in `agent-memory review list`.")


@commands.command()
def accept(id: str, revision: Revision = None, _person: Person = False) -> None:
    """Let a newer memory hide this one of yours, though some of its readers cannot be given the newer."""
    with persons_store() as store:
        store.accept_replacement(id, revision)
    say(f"{id} is superseded.")


@commands.command()
def restore(id: str, revision: Revision = None, _person: Person = False) -> None:
    """Keep this memory of yours active: cut the links that supersede it, or that propose to."""
    with persons_store() as store:
        store.restore(id, revision)
    say(f"{id} is active.")


def _proposal(memory: "MemoryView") -> list[str]:
    newer = " ".join(memory.proposed_replacements or ["one that you may not read"])
    return [memory.id, memory.title or "", newer, "it stays active" if memory.status == "active" else "it stays hidden"]
