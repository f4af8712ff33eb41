"""The command that mirrors a folder of Markdown."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from agent_memory.cli.imports import DryRun, MaxContentChars
from agent_memory.cli.memories import Scopes
from agent_memory.cli.projects import NoProject, Project, chosen_project
from agent_memory.cli.targets import TargetUrl, conclude, opened, require, require_labels
from agent_memory.cli.terminal import inert, say

commands = typer.Typer()


@commands.command()
def sync(
    path: Annotated[Path, typer.Argument(help="A folder of Markdown, such as docs/ or an Obsidian vault.")],
    watch: Annotated[bool, typer.Option("--watch", help="Keep running, and follow each change.")] = False,
    dry_run: DryRun = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Let the files win over notes that were edited or withdrawn.")
    ] = False,
    scopes: Scopes = None,
    project: Project = None,
    no_project: NoProject = False,
    max_content_chars: MaxContentChars = 20_000,
    target: TargetUrl = None,
) -> None:
    """Mirror a folder of Markdown into notes. They are private unless you give a scope."""
    from agent_memory.transfer.json_input import invalid
    from agent_memory.transfer.sync import mirror
    from agent_memory.transfer.sync.watching import keep_in_step
    from agent_memory.transfer.target import server_url

    require_labels(scopes or [])
    require(not (watch and (dry_run or overwrite)), "--watch goes with neither --dry-run nor --overwrite.")
    chosen = chosen_project(project, no_project)
    options = mirror.Options(scopes or [], chosen, max_content_chars, overwrite, dry_run, shows_progress=not watch)
    if not os.path.isdir(root := Path(os.path.realpath(path))):  # noqa: PTH112
        raise invalid(path, "no such folder, so nothing was changed")
    address = (server_url(target) or "local").rstrip("/")
    # With no token this acts as an agent, so a sync needs nobody at the terminal.
    with opened(target, lambda service: service.authenticator.locally(), stays_open=watch) as store:
        if not watch:
            return conclude(mirror.sync(root, store, address, options))

        def run() -> None:
            summary = mirror.sync(root, store, address, options)
            if any(summary[name] for name in (*mirror.CHANGES, "refused", "conflicts")):
                print(json.dumps({name: value for name, value in summary.items() if value}), flush=True)

        say(inert(f"Watching {root}. Press Ctrl-C to stop."))
        with suppress(KeyboardInterrupt):
            keep_in_step(root, run, lambda cause: say(inert(f"{cause} Trying again.")))
        return None
