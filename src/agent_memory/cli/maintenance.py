"""The `erase` and `reembed` commands."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from agent_memory.cli.caller import Person, acting, open_service
from agent_memory.cli.memories import Scopes
from agent_memory.cli.summaries import came_back
from agent_memory.cli.terminal import AsJson, confirmed, given, inert, print_json, print_table, say
from agent_memory.errors import InvalidInput

if TYPE_CHECKING:
    from agent_memory.service.write.erasure import Plan

commands = typer.Typer()

_LISTED = 20


@commands.command()
def erase(
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...")] = None,
    scopes: Scopes = None,
    owner: Annotated[str | None, typer.Option(help="Only this user's memories.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Erase without asking.")] = False,
    as_json: AsJson = False,
    _person: Person = False,
) -> None:
    """Remove memories' text, history and vectors for good. Shows what would go, then asks."""
    from agent_memory.contract.validation import parse
    from agent_memory.contract.write import Erasure
    from agent_memory.embedded import LocalStore

    wanted = given({"ids": ids, "scopes": scopes, "owner": owner})
    parse(Erasure, wanted).require_a_filter()
    with acting(as_person=True) as (service, viewer):
        plan = service.eraser.plan(viewer, parse(Erasure, wanted))
        is_all_of_a_user = owner is not None and not (ids or scopes)
        subjects = sum(1 for _ in LocalStore(service, lambda: viewer).subjects(user=owner)) if is_all_of_a_user else 0
        if not as_json:
            _preview(plan)
        if subjects:
            say(
                f"Not included: the subjects of {owner}'s application, which number {subjects:,}. "
                f"List them with `agent-memory subject list --user {owner}`, and erase each with `subject erase`."
            )
        is_anything = bool(plan.memories or plan.revisions)
        is_agreed = yes or (is_anything and not as_json and confirmed("Erase for good? This cannot be undone."))
        # An empty plan is carried out too, since that finishes an earlier erasure that failed half-way.
        restored = service.eraser.carry_out(viewer, plan) if is_agreed or not is_anything else []
    if as_json:
        found = {"ids": [each.id for each in plan.memories], "revisions": plan.revisions, "mentions": plan.mentions}
        left = {"subjectsLeft": subjects} if subjects else {}
        print_json({"erased": is_agreed and is_anything, **found, "restored": restored, **left})
    elif is_anything and not is_agreed:
        raise InvalidInput("yes_required", "Nothing was erased. To go ahead, add --yes.")
    elif is_anything:
        say(f"Erased.{came_back(restored)}")


def _preview(plan: "Plan") -> None:
    if plan.memories:
        rows = ([each.id, each.owner_id, " ".join(each.scopes), each.title or ""] for each in plan.memories[:_LISTED])
        print_table(["id", "owner", "scopes", "title"], rows)
    scopes = Counter(scope for each in plan.memories for scope in each.scopes)
    counts = ", ".join(f"{count} in {scope}" for scope, count in scopes.most_common())
    say(inert(f"Memories to erase: {len(plan.memories)} ({counts})." if counts else "No memory matches."))
    if plan.revisions:
        say(f"Earlier revisions to erase, of memories that stay: {sum(map(len, plan.revisions.values()))}.")
    if plan.mentions:
        say(f"Flagged for that customer, but in other scopes, so not included: {' '.join(plan.mentions)}")


@commands.command()
def reembed(
    model: Annotated[str | None, typer.Option(help="An entry of models.embedding, to prepare a change to it.")] = None,
    drop_others: Annotated[bool, typer.Option("--drop-others", help="Then delete other models' vectors.")] = False,
) -> None:
    """Embed the memories that lack vectors, for the model in use or for the next one."""
    from rich.console import Console
    from rich.progress import Progress

    if model and drop_others:
        raise InvalidInput("invalid_payload", "--drop-others keeps the model in use, so it cannot go with --model.")
    done = 0
    console = Console(stderr=True)
    with open_service() as service, Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Embedding", total=None)
        for done, total in service.reembedder.fill(model):
            bar.update(task, completed=done, total=total)
        if drop_others:
            service.reembedder.drop_other_models()
    say(f"Memories embedded: {done}.")
