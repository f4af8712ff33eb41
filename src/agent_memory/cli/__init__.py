"""The `agent-memory` command. What a command needs is imported when it runs, so that `--help` is quick."""

import atexit
import gc
import sys
from copy import copy
from importlib.metadata import version
from typing import Annotated

import typer
from typer.models import TyperInfo

from agent_memory.cli import (
    accounts,
    connect,
    conversations,
    demo,
    doctor,
    editing,
    imports,
    maintenance,
    memories,
    projects,
    proposals,
    review,
    server,
    subjects,
    sync,
    tidy,
    transfer,
    warrant,
)
from agent_memory.common.logs import log_to_stderr
from agent_memory.errors import reportable

_OBJECTS_PER_COLLECTION = 20_000
_BRIEF_COMMANDS = ("recall", "remember")
_OBJECTS_OF_A_BRIEF_COMMAND = 500_000
"""More than these commands make on a small store, so that they end before the first collection."""

app = typer.Typer(
    help="Shared, permissioned memory for AI agents and people. The data folder is AGENT_MEMORY_HOME.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(server.commands)
app.add_typer(connect.commands)
app.add_typer(doctor.commands)
app.add_typer(memories.commands)
app.add_typer(editing.commands)
app.add_typer(projects.commands)
app.add_typer(maintenance.commands)
app.add_typer(imports.commands)
app.add_typer(conversations.commands)
app.add_typer(sync.commands)
app.add_typer(tidy.commands)
app.add_typer(proposals.commands)
app.add_typer(transfer.commands)
app.add_typer(demo.commands)
app.add_typer(warrant.commands, name="warrant")
app.add_typer(review.commands, name="review")
app.add_typer(subjects.commands, name="subject")
app.add_typer(accounts.user, name="user")
app.add_typer(accounts.grant, name="grant")
app.add_typer(accounts.token, name="token")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"agent-memory {version('agent-memory')}")
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def _narrowed_to(command: str) -> typer.Typer:
    """The application with only the group that has this command, if any has. Typer builds every parser at each call."""
    narrowed = copy(app)
    narrowed.registered_groups = [group for group in app.registered_groups if command in _names_in(group)]
    return narrowed if narrowed.registered_groups else app


def _names_in(group: TyperInfo) -> list[str | None]:
    if group.name or not group.typer_instance:
        return [group.name]
    commands = group.typer_instance.registered_commands
    return [each.name or getattr(each.callback, "__name__", "").replace("_", "-") for each in commands]


def main() -> None:
    command = "".join(sys.argv[1:2])
    log_to_stderr()
    # Imports make many objects and no garbage. At Python's threshold of 700, a seventh of a command goes on looking.
    gc.set_threshold(_OBJECTS_OF_A_BRIEF_COMMAND if command in _BRIEF_COMMANDS else _OBJECTS_PER_COLLECTION)
    # Skip garbage collection at exit, which would take a fifth of a command's time.
    atexit.register(gc.freeze)
    try:
        _narrowed_to(command)(prog_name="agent-memory")
    except Exception as error:
        told = reportable(error)
        sys.exit(f"error: {told} ({told.code})")
