"""Opens the local store for a command, and decides whether the command acts as a person or as their agent."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from agent_memory.access.principals import Kind
from agent_memory.cli.terminal import confirmed, say
from agent_memory.errors import Forbidden

if TYPE_CHECKING:
    from agent_memory.embedded import LocalStore
    from agent_memory.service import Service
    from agent_memory.service.authz.viewer import Viewer

AsPerson = Annotated[bool, typer.Option("--person", help="Act as yourself, not as your agent. Asks at the terminal.")]
ForSubject = Annotated[str | None, typer.Option("--subject", help="Act for this end user of an application.")]
# A hidden `--person` that does nothing, so that commands which always act as a person accept the flag too.
Person = Annotated[bool, typer.Option("--person", hidden=True)]

# This hint is printed whatever the store holds, so it does not reveal whether anything was withheld.
_HINT = "Acting as an agent, which is never given sensitive memories. Use --person to act as yourself."
JOBS_PER_COMMAND = 20


def open_service() -> "Service":
    from agent_memory.service import Service
    from agent_memory.settings import data_folder

    return Service(data_folder())


def _open_with_the_model() -> "Service":
    from agent_memory.models.onnx import loading_meanwhile
    from agent_memory.settings import data_folder, load_settings

    with loading_meanwhile(load_settings(data_folder()).embedder):
        return open_service()


@contextmanager
def acting(
    as_person: bool, subject: str | None = None, *, embeds: bool = False
) -> Iterator[tuple["Service", "Viewer"]]:
    """Open the local store, and yield it with the viewer that the command acts as: for a subject, its agent.

    For a command that `embeds` a text, the model is loaded while the service opens.
    """
    if as_person and subject is not None:
        raise typer.BadParameter("--subject acts as an agent. `subject export` shows a person all of a subject.")
    with _open_with_the_model() if embeds else open_service() as service:
        viewer = the_person(service) if as_person else service.authenticator.locally()
        is_local = viewer.principal.source == "local"
        if subject is not None:
            if is_local:
                say(f"Acting for a subject of {viewer.id}. For another application, put its key in AGENT_MEMORY_TOKEN.")
            viewer = viewer.for_subject(subject).as_agent()
        elif is_local and not as_person:
            say(_HINT)
        # Embed what was written while the embedder was down, since there may be no server to do it.
        service.worker.catch_up(JOBS_PER_COMMAND)
        yield service, viewer


@contextmanager
def persons_store() -> Iterator["LocalStore"]:
    """Open the local store, and yield its Python methods, which act as the person who runs the command."""
    from agent_memory.embedded import LocalStore

    with acting(as_person=True) as (service, viewer):
        yield LocalStore(service, lambda: viewer)


def the_person(service: "Service") -> "Viewer":
    """The viewer of the person who runs the command. Without a person's token, they must confirm at a terminal."""
    viewer = service.authenticator.locally(Kind.PERSON)
    viewer.require_person()
    if viewer.principal.source == "local" and not confirmed("Act as yourself, with access to secrets?"):
        raise Forbidden("person_required", "This needs a yes at a terminal, or a person's AGENT_MEMORY_TOKEN.")
    return viewer
