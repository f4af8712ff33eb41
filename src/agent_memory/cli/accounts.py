"""The `user`, `grant` and `token` commands. They work on the store directly, even while a server runs."""

import re
from typing import Annotated

import typer

from agent_memory.access.grants import Grant, grant_ids
from agent_memory.access.labels import typed_patterns
from agent_memory.access.principals import Kind
from agent_memory.cli.caller import open_service
from agent_memory.cli.terminal import AsJson, print_records, read_stdin, say
from agent_memory.common.times import DAY, HOUR, MINUTE, SECOND, iso, parse_time, system_clock
from agent_memory.errors import InvalidInput

user = typer.Typer(help="Add, list and remove users.", no_args_is_help=True)
grant = typer.Typer(help="Say which labels a user or a role reads and writes.", no_args_is_help=True)
token = typer.Typer(help="Create, list and revoke tokens.", no_args_is_help=True)

PasswordStdin = Annotated[bool, typer.Option("--password-stdin", help="Read the password from standard input.")]
_UNITS = {"s": SECOND, "m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY}


@user.command("add")
def add_user(
    name: str,
    role: Annotated[str, typer.Option(help="Any name. super_user may do everything.")] = "member",
    password_stdin: PasswordStdin = False,
) -> None:
    """Add a user. A user with no password can sign in only with a token."""
    password = _piped_password() if password_stdin else None
    with open_service() as service:
        service.accounts.add_user(name, role, password)
    say(f"Added {name}, in the role {role}.")


@user.command("list")
def list_users(as_json: AsJson = False) -> None:
    """List the users."""
    with open_service() as service:
        users = service.accounts.users()
    print_records(
        [{"name": each.name, "role": each.role, "createdAt": iso(each.created_at)} for each in users],
        as_json,
        "No users yet. Add one with `agent-memory user add`.",
    )


@user.command()
def passwd(name: str, password_stdin: PasswordStdin = False) -> None:
    """Set a user's password."""
    asked = not password_stdin
    password = typer.prompt("Password", hide_input=True, confirmation_prompt=True) if asked else _piped_password()
    with open_service() as service:
        service.accounts.set_password(name, password)
    say(f"Set the password of {name}.")


@user.command("remove")
def remove_user(name: str) -> None:
    """Remove a user and revoke their tokens. Their memories and subjects stay, and the name is never reused."""
    with open_service() as service:
        service.accounts.remove_user(name)
    say(f"Removed {name}.")


@grant.command("set")
def set_grant(
    holder: Annotated[str, typer.Argument(help="user:NAME or role:NAME.")],
    read: Annotated[list[str] | None, typer.Option(help="A label or namespace:*. Repeat for more.")] = None,
    write: Annotated[list[str] | None, typer.Option(help="The same, for writing.")] = None,
) -> None:
    """Replace a grant. A list that is left out becomes empty."""
    new = Grant(holder, _patterns(read) or [], _patterns(write) or [])
    with open_service() as service:
        service.accounts.set_grant(new)
        held = {name for each in service.accounts.users() for name in grant_ids(each.name, each.role)}
    say(f"{holder} reads {' '.join(new.read) or 'nothing more'} and writes {' '.join(new.write) or 'nothing more'}.")
    if holder not in held:
        say("No user has this name or role yet.")


@grant.command("list")
def list_grants(as_json: AsJson = False) -> None:
    """List the grants."""
    with open_service() as service:
        grants = service.accounts.grants()
    print_records(
        [{"id": each.id, "read": each.read, "write": each.write} for each in grants],
        as_json,
        "No grants yet. Set one with `agent-memory grant set`.",
    )


@token.command("create")
def create_token(
    user: Annotated[str, typer.Argument(metavar="USER")],
    name: Annotated[str | None, typer.Option(help="What it is for, to tell it from others in lists.")] = None,
    kind: Annotated[Kind, typer.Option(case_sensitive=False, help="Only a person's reads secrets.")] = Kind.AGENT,
    audience: Annotated[
        list[str] | None, typer.Option(help="A label that those who see the output may read, or `none` for the public.")
    ] = None,
    read: Annotated[list[str] | None, typer.Option(help="Read only this label or namespace:*, or `none`.")] = None,
    write: Annotated[list[str] | None, typer.Option(help="Write only this label or namespace:*, or `none`.")] = None,
    expires: Annotated[str | None, typer.Option(help="A span such as 12h or 30d, or an ISO 8601 date.")] = None,
    subjects: Annotated[
        bool, typer.Option("--subjects", help="Make an application's key, which names an end user with each request.")
    ] = False,
) -> None:
    """Print a new token, which is shown only this once. Options that take a label repeat."""
    with open_service() as service:
        print(
            service.accounts.create_token(
                user,
                kind,
                name=name,
                read=_patterns(read),
                write=_patterns(write),
                audience=_patterns(audience),
                expires_at=None if expires is None else _expiry(expires),
                for_subjects=subjects,
            )
        )


@token.command("list")
def list_tokens(name: Annotated[str | None, typer.Argument(metavar="[USER]")] = None, as_json: AsJson = False) -> None:
    """List the tokens that are not revoked."""
    with open_service() as service:
        tokens = [each for each in service.accounts.tokens() if name in (None, each.user)]
    print_records(
        [
            {
                **{
                    field: getattr(each, field) for field in ("id", "name", "user", "kind", "read", "write", "audience")
                },
                "for": "subjects" if each.for_subjects else None,
                "createdAt": iso(each.created_at),
                "expiresAt": iso(each.expires_at),
                "lastUsedAt": iso(each.last_used_at),
            }
            for each in tokens
        ],
        as_json,
        "No tokens. Create one with `agent-memory token create`.",
    )


@token.command("revoke")
def revoke_token(id: Annotated[str, typer.Argument(help="An id from `token list`, or the token itself.")]) -> None:
    """Revoke a token, from its next request on."""
    with open_service() as service:
        service.accounts.revoke_token(id)
    say("Revoked.")


def _piped_password() -> str:
    return read_stdin().rstrip("\r\n")


def _patterns(options: list[str] | None) -> list[str] | None:
    return options and [pattern for option in options for pattern in typed_patterns(option)]


def _expiry(text: str) -> int:
    if span := re.fullmatch(r"([0-9]{1,5}) ?([smhdw])", text.strip().lower()):
        return system_clock() + int(span[1]) * _UNITS[span[2]]
    try:
        return parse_time(text)
    except ValueError:
        raise InvalidInput(
            "invalid_expires", "--expires takes a span such as 30d, or a date such as 2027-01-31."
        ) from None
