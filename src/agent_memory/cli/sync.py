"""The command that mirrors a folder of Markdown."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent_memory.cli.caller import JOBS_PER_COMMAND
from agent_memory.cli.imports import DryRun, MaxContentChars
from agent_memory.cli.memories import Scopes
from agent_memory.cli.projects import NoProject, Project, chosen_project
from agent_memory.cli.targets import TargetUrl, conclude, local_service, require, require_labels
from agent_memory.cli.terminal import inert, say

if TYPE_CHECKING:
    from agent_memory.transfer.target import Target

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

    require_labels(scopes or [])
    require(not (watch and (dry_run or overwrite)), "--watch goes with neither --dry-run nor --overwrite.")
    chosen = chosen_project(project, no_project)
    options = mirror.Options(scopes or [], chosen, max_content_chars, overwrite, dry_run, shows_progress=not watch)
    if not os.path.isdir(root := Path(os.path.realpath(path))):  # noqa: PTH112
        raise invalid(path, "no such folder, so nothing was changed")
    with _as_the_credential(target, stays_open=watch) as (store, address):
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


@contextmanager
def _as_the_credential(url: str | None, *, stays_open: bool) -> Iterator[tuple["Target", str]]:
    """The store and its address. With no token that is as an agent, so a sync needs nobody at the terminal."""
    from agent_memory.client import Client
    from agent_memory.embedded import LocalStore
    from agent_memory.transfer.target import PATIENCE, server_url

    if url := server_url(url):
        with Client(url, timeout=PATIENCE) as client:
            yield client, url.rstrip("/")
        return
    with local_service() as service:
        viewer = service.authenticator.locally()
        if stays_open:
            service.worker.start()
        else:
            service.worker.catch_up(JOBS_PER_COMMAND)
        yield LocalStore(service, lambda: viewer), "local"
