"""The commands that bring in conversations, and that list, show and erase them."""

from pathlib import Path
from textwrap import indent
from typing import Annotated

import typer

from agent_memory.cli.caller import AsPerson, Person, acting, persons_store
from agent_memory.cli.imports import DryRun, MaxContentChars
from agent_memory.cli.projects import NoProject, Project, chosen_project
from agent_memory.cli.targets import TargetUrl, as_a_person, conclude
from agent_memory.cli.terminal import AsJson, confirmed, inert, print_json, print_table, say
from agent_memory.common.projects import current_project
from agent_memory.common.times import format_time
from agent_memory.errors import InvalidInput

commands = typer.Typer()
group = typer.Typer(help="List, show and erase conversations.", no_args_is_help=True)
commands.add_typer(group, name="conversations")

Whose = Annotated[str | None, typer.Option("--owner", help="Whose conversation it is. Yours unless given.")]


@commands.command()
def import_conversations(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Transcripts, exports, or folders of them.")],
    dry_run: DryRun = False,
    project: Project = None,
    no_project: NoProject = False,
    max_content_chars: MaxContentChars = 20_000,
    target: TargetUrl = None,
) -> None:
    """Import what was said in Claude Code, Codex, ChatGPT and claude.ai. It is private to you."""
    from agent_memory.transfer.claude.folders import Placement
    from agent_memory.transfer.conversations.importer import Import

    chosen = chosen_project(project, no_project)
    job = Import(paths, Placement(chosen["project"]) if chosen else None, max_content_chars)
    if dry_run:
        summary = job.run(None)
    else:
        with as_a_person(target) as store:
            summary = job.run(store)
    if summary["guessedProjects"]:
        say("Some sessions' folders are gone, so their projects are guesses. See guessedProjects.")
    conclude(summary)


@group.command("list")
def list_conversations(
    all_projects: Annotated[bool, typer.Option("--all-projects", help="Look in other projects too.")] = False,
    limit: Annotated[int, typer.Option(help="At most 200.")] = 50,
    offset: Annotated[int, typer.Option(help="How many to skip.")] = 0,
    as_person: AsPerson = False,
    as_json: AsJson = False,
) -> None:
    """List this project's conversations, the last spoken in first."""
    from agent_memory.embedded import LocalStore

    with acting(as_person) as (service, viewer):
        here = viewer.in_project(current_project())
        found = LocalStore(service, lambda: here).conversations(all_projects=all_projects, limit=limit, offset=offset)
    if as_json:
        print_json(found)
    elif found:
        rows = ((c.id, c.owner_id, c.project or "-", str(c.message_count), format_time(c.last_at)) for c in found)
        print_table(("id", "owner", "project", "messages", "last"), rows)
    else:
        say("No conversations." if all_projects else "No conversations here. --all-projects looks in other projects.")


@group.command()
def show(id: str, owner: Whose = None, as_person: AsPerson = False, as_json: AsJson = False) -> None:
    """Print a conversation's messages, in order."""
    from agent_memory.embedded import LocalStore

    with acting(as_person) as (service, viewer):
        messages = LocalStore(service, lambda: viewer).messages(id, owner=owner)
    if as_json:
        return print_json(messages)
    for message in messages:
        # The text is indented, so that none of its lines can pass for the heading of another message.
        text = indent(inert(message.content), "    ")
        print(
            f"{inert(message.speaker or '')}  {format_time(message.at or message.created_at)}  {message.id}\n{text}\n"
        )
    return None


@group.command()
def erase(
    id: str,
    owner: Whose = None,
    yes: Annotated[bool, typer.Option("--yes", help="Erase without asking.")] = False,
    as_json: AsJson = False,
    _person: Person = False,
) -> None:
    """Remove a conversation's messages for good. Says how many there are, then asks."""
    with persons_store() as store:
        if not yes:
            question = f"Erase its {len(store.messages(id, owner=owner))} messages for good? This cannot be undone."
            if as_json or not confirmed(question):
                raise InvalidInput("yes_required", "Nothing was erased. To go ahead, add --yes.")
        erased = store.erase_conversation(id, owner=owner)
    if as_json:
        print_json({"id": id, "erased": erased})
    else:
        say(f"Erased {erased} messages. import-conversations will not bring them back.")
