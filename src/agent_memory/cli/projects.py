"""The `project` and `move-project` commands, and the options that name a project."""

from pathlib import Path
from typing import Annotated

import typer

from agent_memory.cli.targets import TargetUrl, as_a_person, conclude, require
from agent_memory.cli.terminal import AsJson, inert, print_json, say
from agent_memory.common.projects import current_project, project_named, project_of

commands = typer.Typer()

Project = Annotated[str | None, typer.Option(help="A project's name or remote, in place of the one worked out.")]
NoProject = Annotated[bool, typer.Option("--no-project", help="For what holds in every project.")]


def chosen_project(project: str | None, no_project: bool) -> dict[str, str | None]:
    """The field `project` as the options give it, or no field if they leave it to be worked out."""
    require(project is None or not no_project, "Give either --project or --no-project.")
    require(project is None or project.strip(), "--project is empty. For no project, give --no-project.")
    return {"project": project_named(project or "")} if no_project or project is not None else {}


@commands.command("project")
def print_project(
    folder: Annotated[
        Path | None, typer.Argument(exists=True, file_okay=False, help="A folder in which Claude Code might start.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print the project that commands work in here, or the one that the plugin asks for in a folder."""
    project = project_of(folder) if folder else current_project()
    if as_json:
        print_json({"project": project})
    elif project:
        print(inert(project))
    else:
        say("No project: searches look across all, and new memories apply in all.")


@commands.command()
def move_project(old: str, new: str, target: TargetUrl = None) -> None:
    """As a person, move a project's memories to another, as when a repository has a new remote."""
    from agent_memory.transfer.projects import move

    require(old.strip() and new.strip(), "A project's name is empty. For no project, give none.")
    source, destination = project_named(old), project_named(new)
    require(source != destination, "OLD and NEW are the same project.")
    with as_a_person(target) as store:
        conclude(move(store, source, destination))
