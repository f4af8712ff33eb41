"""The `subject` commands, which list, export and erase the end users of applications."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from agent_memory.access.principals import Kind
from agent_memory.cli.caller import Person, open_service, the_person
from agent_memory.cli.terminal import AsJson, confirmed, inert, print_json, print_table, say
from agent_memory.common.times import format_time
from agent_memory.errors import Conflict, InvalidInput

if TYPE_CHECKING:
    from agent_memory.contract.subjects import SubjectView
    from agent_memory.embedded import LocalStore

commands = typer.Typer(help="List, export and erase the end users of applications.", no_args_is_help=True)

User = Annotated[str | None, typer.Option(help="The user that the application runs as.")]


@commands.command("list")
def list_subjects(
    prefix: Annotated[str | None, typer.Option(help="Only ids that begin with this.")] = None,
    user: User = None,
    as_json: AsJson = False,
    _person: Person = False,
) -> None:
    """List the subjects for which anything is stored, by id."""
    with _store() as store:
        found = list(store.subjects(prefix=prefix, user=user))
    if as_json:
        print_json(found)
    elif found:
        print_table(("id", "user", "memories", "last written"), map(_row, found))
    else:
        say("No subjects.")


@commands.command()
def export(id: str, user: User = None, _person: Person = False) -> None:
    """Print all that is stored of a subject as JSON, with its secrets."""
    with _store() as store:
        subject = _named(store, id, user)
        print_json(store.export_subject(id, user=user))
    if not subject:
        say("No subject with this id has anything stored.")


@commands.command()
def erase(
    id: str,
    user: User = None,
    yes: Annotated[bool, typer.Option("--yes", help="Erase without asking.")] = False,
    as_json: AsJson = False,
    _person: Person = False,
) -> None:
    """Remove all that is stored of a subject, for good. Says how many memories it has, then asks."""
    with _store() as store:
        if subject := _named(store, id, user):
            say(inert(f"Memories of this subject of {subject.user}: {subject.memory_count}."))
        else:
            say("No subject with this id has anything stored.")
        if not yes and (as_json or not confirmed("Erase all of it for good? This cannot be undone.")):
            raise InvalidInput("yes_required", "Nothing was erased. To go ahead, add --yes.")
        erased = store.erase_subject(id, user=subject.user if subject else user)
    if as_json:
        print_json({"id": id, "erased": erased})
    else:
        say(f"Memories erased: {erased}.")


@contextmanager
def _store() -> Iterator["LocalStore"]:
    """The local store, as the application whose key is in the environment, or else as a person."""
    from agent_memory.embedded import LocalStore

    with open_service() as service:
        caller = service.authenticator.locally(Kind.PERSON)
        viewer = caller if caller.principal.awaits_subject else the_person(service)
        yield LocalStore(service, lambda: viewer)


def _named(store: "LocalStore", id: str, user: str | None) -> "SubjectView | None":
    from agent_memory.access.subjects import check_subject_id

    found = [each for each in store.subjects(prefix=check_subject_id(id), user=user) if each.id == id]
    if len(found) > 1:
        users = ", ".join(each.user for each in found)
        raise Conflict("user_required", f"Several applications have a subject with this id. Give --user: {users}.")
    return found[0] if found else None


def _row(subject: "SubjectView") -> tuple[str, ...]:
    last = format_time(subject.last_written_at) if subject.last_written_at else "-"
    return subject.id, subject.user, str(subject.memory_count), last
