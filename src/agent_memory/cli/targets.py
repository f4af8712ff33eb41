"""What the import and transfer commands share: opening a server or the local store, and printing a summary."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Annotated

import typer

from agent_memory.access.principals import Kind
from agent_memory.cli.caller import JOBS_PER_COMMAND, the_person
from agent_memory.cli.terminal import print_json, say
from agent_memory.errors import Conflict, Forbidden, InvalidInput

if TYPE_CHECKING:
    from agent_memory.service import Service
    from agent_memory.service.authz.viewer import Viewer
    from agent_memory.transfer.target import Target

TargetUrl = Annotated[
    str | None, typer.Option("--target", metavar="URL", help="A server. Else AGENT_MEMORY_URL, else the local store.")
]
Concurrency = Annotated[int, typer.Option(min=1, max=16, help="Calls to the model at once.")]
BACK_ENDS = "claude, anthropic, or an entry of models.generative."


def local_service() -> "Service":
    """Open the local store and say where it is, since the user may have meant a server."""
    from agent_memory.service import Service
    from agent_memory.transfer.target import local_home

    home = local_home()
    say(f"Working on the store in {'PostgreSQL' if os.environ.get('AGENT_MEMORY_DATABASE_URL') else home}.")
    return Service(home)


@contextmanager
def opened(
    url: str | None, local_viewer: Callable[["Service"], "Viewer"], *, stays_open: bool = False
) -> Iterator["Target"]:
    """The server, with the environment's credential, or else the local store as `local_viewer`."""
    from agent_memory.client import Client
    from agent_memory.embedded import LocalStore
    from agent_memory.transfer.target import PATIENCE, server_url

    if url := server_url(url):
        with Client(url, timeout=PATIENCE) as client:
            yield client
        return
    with local_service() as service:
        viewer = local_viewer(service)
        if stays_open:
            service.worker.start()
        else:
            service.worker.catch_up(JOBS_PER_COMMAND)
        yield LocalStore(service, lambda: viewer)


@contextmanager
def as_a_person(url: str | None) -> Iterator["Target"]:
    with opened(url, the_person) as target:
        if target.whoami().kind is not Kind.PERSON:
            raise Forbidden("person_required", "This needs a person's credential in AGENT_MEMORY_TOKEN.")
        yield target


@contextmanager
def as_an_agent(
    url: str | None, audience: Sequence[str] | None = None, seconds: float = 30, project: str | None = None
) -> Iterator["Target"]:
    from agent_memory.client import Client
    from agent_memory.embedded import LocalStore
    from agent_memory.transfer.target import server_url

    if url := server_url(url):
        with Client(url, as_agent=True, audience=audience, project=project, timeout=seconds, retries=0) as client:
            yield client
        return
    with local_service() as service:
        viewer = service.authenticator.locally().as_agent().in_project(project)
        yield LocalStore(service, lambda: viewer if audience is None else viewer.speaking_to(audience))


class Destination(ExitStack):
    """The server or store that an import writes to. It is opened on first use, after the input has been read."""

    def __init__(self, url: str | None, user: str | None, dry_run: bool) -> None:
        super().__init__()
        self._url, self._user, self._dry_run = url, user, dry_run

    @cached_property
    def target(self) -> "Target":
        return self.enter_context((as_an_agent if self._dry_run else as_a_person)(self._url))

    def importer(self) -> str:
        if self._user and self._dry_run:
            return self._user
        if (name := self.target.whoami().id) != (self._user or name):
            raise Forbidden("wrong_user", f"The credential is that of {name}. Give that of --user in the environment.")
        return name

    def importer_and_target(self) -> tuple[str, "Target | None"]:
        """A dry run for a named user opens no target."""
        return self.importer(), None if self._user and self._dry_run else self.target


def require(is_sound: object, usage: str) -> None:
    """Fail with the message `usage` unless the command's options are sound."""
    if not is_sound:
        raise typer.BadParameter(usage)


def require_labels(scopes: Sequence[str]) -> None:
    from agent_memory.access.labels import MAX_SCOPES, are_scopes

    if not are_scopes(scopes):
        raise InvalidInput(
            "invalid_scope_label", f"--scope: at most {MAX_SCOPES} labels, each global or namespace:value."
        )


def conclude(summary: Mapping[str, object]) -> None:
    """Print the summary, then fail if it shows that the run left something undone."""
    print_json(summary)
    if faults := [name for name in ("conflicts", "refused", "missing", "differences") if summary.get(name)]:
        raise Conflict("incomplete", f"Not all could be done. See {' and '.join(faults)} in the summary.")
