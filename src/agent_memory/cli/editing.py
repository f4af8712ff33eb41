"""The commands that change a stored memory: `edit`, `confirm`, `pin` and `unpin`."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent_memory.cli.caller import JOBS_PER_COMMAND, AsPerson, acting
from agent_memory.cli.memories import Scopes, Tags, say_what_became_of
from agent_memory.cli.projects import NoProject, Project, chosen_project
from agent_memory.cli.review import Revision
from agent_memory.cli.targets import require
from agent_memory.cli.terminal import AsJson, given, print_json, read_stdin, say
from agent_memory.common.files import read_text
from agent_memory.errors import Conflict, InvalidInput

if TYPE_CHECKING:
    from agent_memory.contract.memory import MemoryView

commands = typer.Typer()


@commands.command()
def edit(
    id: str,
    title: str | None = None,
    content: Annotated[str | None, typer.Option(help="The new content. - reads standard input.")] = None,
    file: Annotated[Path | None, typer.Option(help="Take the new content from this file.")] = None,
    guidance: Annotated[str | None, typer.Option(help="What agents get in its place. Empty removes it.")] = None,
    tags: Tags = None,
    scopes: Scopes = None,
    project: Project = None,
    no_project: NoProject = False,
    sensitivity: Annotated[str | None, typer.Option(help="public, internal or sensitive.")] = None,
    valid_until: Annotated[str | None, typer.Option(help="An ISO 8601 date, or never.")] = None,
    drop_withheld: Annotated[
        bool, typer.Option("--drop-withheld", help="As a person, let new content leave out withheld lines.")
    ] = False,
    revision: Revision = None,
    as_person: AsPerson = False,
    as_json: AsJson = False,
) -> None:
    """Change the fields that you give. With none, edit the content in $VISUAL or $EDITOR."""
    from agent_memory.contract.write import PUT
    from agent_memory.service.write.preconditions import stale

    require(content is None or file is None, "Give either --content or --file.")
    content = read_text(file) if file else read_stdin() if content == "-" else content
    fields: dict[str, object] = {
        **given({"title": title, "content": content, "guidance": guidance, "tags": tags, "scopes": scopes}),
        **given({"sensitivity": sensitivity}),
        **chosen_project(project, no_project),
    }
    if valid_until is not None:
        fields["validUntil"] = None if valid_until.lower() == "never" else valid_until
    has_editor = sys.stdin.isatty() or os.environ.get("VISUAL") or os.environ.get("EDITOR")
    require(fields or has_editor, "Give a field to change, such as --content, or set EDITOR.")
    with acting(as_person) as (service, viewer), ExitStack() as until_stored:
        memory = service.reader.get(viewer, id).memory
        if revision not in (None, memory.revision):
            raise stale()
        if content is not None and not drop_withheld:
            _require_parts_kept(memory, content)
        fields = fields or until_stored.enter_context(_from_the_editor(memory.content))
        if not fields:
            say(f"Nothing changed in {id}.")
            if as_json:
                print_json({"id": id, "revision": memory.revision})
            return
        written = service.run(PUT, viewer, id, fields, [memory.revision])
        until_stored.close()
        service.worker.run_due(JOBS_PER_COMMAND)
    if as_json:
        print_json(written)
    elif written.revision == memory.revision:
        say(f"Nothing changed in {id}.")
    else:
        say(f"{id} is now at revision {written.revision}.")
        say_what_became_of(written)


@commands.command()
def confirm(id: str, revision: Revision = None, as_person: AsPerson = False, as_json: AsJson = False) -> None:
    """Say that a memory still holds, so that it no longer needs review."""
    from agent_memory.contract.write import CONFIRM

    with acting(as_person) as (service, viewer):
        one = service.run(CONFIRM, viewer, id, expected=None if revision is None else [revision])
    _report(one, as_json, f"Confirmed {id}.")


@commands.command()
def pin(id: str, as_person: AsPerson = False, as_json: AsJson = False) -> None:
    """Put a memory first among those that your agents get as they start."""
    from agent_memory.contract.recall import PIN

    with acting(as_person) as (service, viewer):
        pinned = service.run(PIN, viewer, id)
    _report(pinned, as_json, f"Pinned {id}.")


@commands.command()
def unpin(id: str, as_person: AsPerson = False, as_json: AsJson = False) -> None:
    """Undo a pin."""
    from agent_memory.contract.recall import UNPIN
    from agent_memory.service.authz.viewer import memory_not_found

    with acting(as_person) as (service, viewer):
        unpinned = service.run(UNPIN, viewer, id)
    if unpinned.memory is None and viewer.gated:
        # An agent cannot unpin what it is not given, so the pin may still be there.
        raise memory_not_found()
    _report(unpinned, as_json, f"{id} is not pinned now.")


def _report(reply: object, as_json: bool, remark: str) -> None:
    if as_json:
        print_json(reply)
    else:
        say(remark)


def _require_parts_kept(memory: "MemoryView", content: str) -> None:
    """A person's content replaces the whole, but may have been made from an agent's view, which lacks the parts."""
    from agent_memory.contract.memory import lines_named
    from agent_memory.warrant.parts import lines_of

    old, new = lines_of(memory.content), {line.strip() for line in lines_of(content)} | {""}
    if lost := [each for each in memory.withheld_parts if any(old[at].strip() not in new for at in each.indexes)]:
        raise Conflict(
            "withheld_lines_dropped",
            f"The new content lacks what is withheld on {lines_named(lost)}. If you mean that, add --drop-withheld.",
        )


@contextmanager
def _from_the_editor(content: str) -> Iterator[dict[str, object]]:
    """Yield the field that the user's editor changed, if it did. If the block fails, the edited file is kept."""
    import click

    folder = Path(tempfile.mkdtemp(prefix="agent-memory-"))
    path = folder / "memory.md"
    path.write_text(content + "\n", encoding="utf-8", newline="")
    before, original = read_text(path).strip(), path.read_bytes()
    try:
        try:
            click.edit(filename=str(path))
        except (click.ClickException, ValueError) as failure:
            raise InvalidInput("editor_failed", f"Nothing was stored. {failure}.") from None
        yield {} if (after := read_text(path)).strip() == before else {"content": after}
    except BaseException:
        if path.exists() and path.read_bytes() != original:
            say(f"Your text was not stored. It is kept in {path}")
        else:
            shutil.rmtree(folder)
        raise
    shutil.rmtree(folder)
