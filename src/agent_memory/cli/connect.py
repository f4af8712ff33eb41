"""The `connect` command, which sets up the hooks of Claude Code and Codex, and prints other hosts' MCP settings."""

import os
import platform
import shlex
import sys
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent_memory.access.principals import Kind
from agent_memory.cli import codex, hosts
from agent_memory.cli.caller import open_service
from agent_memory.cli.terminal import confirmed, say
from agent_memory.common import connection
from agent_memory.common.plugin import marketplace, plugin_module
from agent_memory.common.projects import current_project
from agent_memory.errors import AgentMemoryError, BadSetting, Conflict, NotAuthenticated

if TYPE_CHECKING:
    from agent_memory.contract.identity import Identity
    from agent_memory.service import Service

commands = typer.Typer()

_OFFER = """\
Claude Code can ask you, in its own dialog, to release one withheld memory. That takes a second token in the env file.
A model with a shell could read that file, and then release your secrets without asking. Allow releases?"""
_CAPTURE_OFFER = """\
Capture keeps what you type and what the agent answers from now on, so that later sessions can recall it. The messages
are stored on {place}, private to {user}, and secrets found in them are withheld from agents. Turn capture on?"""


class Host(StrEnum):
    CLAUDE_CODE = "claude-code"
    CURSOR = "cursor"
    VSCODE = "vscode"
    CODEX = "codex"
    CLAUDE_DESKTOP = "claude-desktop"


@commands.command()
def connect(
    host: Host,
    url: Annotated[
        str | None,
        typer.Option(envvar="AGENT_MEMORY_URL", help="A team's server. Without it, as before, or the local store."),
    ] = None,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="For the local server; 9926 at first.")] = None,
    release: Annotated[
        bool | None, typer.Option(help="Let Claude Code ask you to release a secret. Asked if not given.")
    ] = None,
    capture: Annotated[
        bool | None, typer.Option(help="Keep what you and the agent say in Claude Code or Codex. Asked if not given.")
    ] = None,
    hooks: Annotated[
        bool | None, typer.Option(help="Set up Codex's hooks too. The default at a terminal, or with --capture.")
    ] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Drop the env file's tokens for another server.")] = False,
) -> None:
    """Connect an agent's host. For a team's server, the token is read from AGENT_MEMORY_TOKEN, or asked for."""
    url = url and connection.checked_url(url).removesuffix("/mcp")
    if host is Host.CLAUDE_CODE:
        _write_env_file(host, url, port, release, capture, replace)
        say("Now run:")
        print(f"claude plugin marketplace add {shlex.quote(str(marketplace()))}")
        print("claude plugin install agent-memory@agent-memory")
        return
    if host is Host.CODEX and hooks is None and not (hooks := capture is not None or sys.stdin.isatty()):
        say("With no terminal, Codex's hooks are left as they are. --hooks sets them up.")
    if host is Host.CODEX and hooks and os.name == "posix":
        existing = codex.read_hooks()
        url = _write_env_file(host, url, port, release, capture, replace)
        codex.install(existing)
        say(f"The hooks are in {codex.hooks_file()}. {codex.TRUST}")
    elif capture is not None:
        raise BadSetting("Capture needs the hooks of Claude Code or Codex, on Linux, macOS or WSL.")
    project = current_project() if url else None
    place, settings = hosts.mcp_settings(host, url, program(), project)
    if url and not project and host is not Host.CLAUDE_DESKTOP:
        say("These settings look across all projects. Run this in a checkout for settings that keep to its own.")
    say(f"Add this to {place}:")
    print(settings)


def _write_env_file(
    host: Host, url: str | None, port: int | None, release: bool | None, capture: bool | None, replace: bool
) -> str | None:
    """Set up the env file, which the hooks of both hosts read. Returns the URL, unless the store is on this machine."""
    saved = connection.read_env_file()
    earlier = connection.url_in(saved) if "AGENT_MEMORY_TOKEN" in saved else None
    target = url or connection.local_url(port)
    if earlier and not (url or port or replace):
        target, url = earlier, None if "AGENT_MEMORY_PROGRAM" in saved else connection.checked_url(earlier)
    if earlier not in (None, target):
        if not replace:
            raise Conflict("connected_elsewhere", f"{connection.env_file()} is for another server. Add --replace.")
        saved = {}
    if release is None:
        release = "AGENT_MEMORY_RELEASE_TOKEN" in saved or (host is Host.CLAUDE_CODE and confirmed(_OFFER))
    user, values = _for_a_server(url, saved, release) if url else _for_this_machine(saved, release)
    agreed = _hosts_agreed_to(saved, user)
    if capture is None:
        capture = host in agreed or confirmed(_CAPTURE_OFFER.format(place=url or "this machine", user=user))
    captured = sorted(agreed | {host.value} if capture else agreed - {host.value})
    values |= {"CAPTURE": ",".join(captured) or None, "CAPTURE_USER": user if captured else None}
    unset = dict.fromkeys(["PROGRAM", "HOME", "RELEASE_TOKEN", "USER", "PASS"])
    connection.write_env_file(
        {f"AGENT_MEMORY_{name}": value for name, value in {"URL": target, **unset, **values}.items()}
    )
    plugin_module("capture.queue").keep_only(agreed.intersection(captured))
    state = "on" if host in captured else "off; --capture turns it on"
    say(f"Wrote {connection.env_file()}. For {host.value}, capture is {state}.")
    if host is Host.CLAUDE_CODE:
        say(f"Releases are {'on' if release else 'off; --release turns them on'}.")
    return url


def _hosts_agreed_to(saved: dict[str, str], user: str) -> set[str]:
    """The hosts for which capture is on already. A yes holds for one host, and for one user on one server."""
    is_same_user = saved.get("AGENT_MEMORY_CAPTURE_USER", user) == user
    return set(plugin_module("settings").hosts_in(saved.get("AGENT_MEMORY_CAPTURE", "")) if is_same_user else ())


def program() -> str:
    """The absolute path of this command. A host starts it with another PATH and no virtual environment."""
    return str(Path(sys.argv[0]).absolute())


def _for_this_machine(saved: dict[str, str], release: bool) -> tuple[str, dict[str, str | None]]:
    """The user, and the env file's values."""
    with open_service() as service:
        if service.is_on_postgres:
            raise BadSetting("The plugin starts only a SQLite server. Run `agent-memory serve`, and give its --url.")
        if not service.settings.mcp:
            raise BadSetting("The plugin's tools need the setting mcp, which config.yaml turns off.")
        user = service.authenticator.locally().id
        agent, harness = (
            _if_valid(service, saved.get(f"AGENT_MEMORY_{name}"), user) for name in ("TOKEN", "RELEASE_TOKEN")
        )
        if harness and not release:
            service.accounts.revoke_token(harness)
        # This downloads the embedding model now, so that the first session does not wait for it.
        service.health.embedder_failure()
        machine = platform.node()[:100] or "this machine"
        agent = agent or service.accounts.create_token(user, name=f"Coding agents on {machine}")
        if release and not harness:
            harness = service.accounts.create_token(user, Kind.HARNESS, name=f"Releases in Claude Code on {machine}")
        return user, {
            "TOKEN": agent,
            "RELEASE_TOKEN": harness if release else None,
            "PROGRAM": program(),
            "HOME": str(service.home.absolute()),
            "URL_PATH": None if service.settings.url_path == "Memory" else service.settings.url_path,
        }


def _if_valid(service: "Service", token: str | None, user: str) -> str | None:
    with suppress(AgentMemoryError):
        if token and service.authenticator.by_token(token).id == user:
            return token
    return None


def _for_a_server(url: str, saved: dict[str, str], release: bool) -> tuple[str, dict[str, str | None]]:
    """The user, and the env file's values."""
    from agent_memory.client import Client

    def whoami(token: str) -> "Identity":
        with Client(url, token) as client:
            return client.whoami()

    found: dict[str, str | None] = {}
    users = set()
    for name, kind in [("TOKEN", Kind.AGENT), *[("RELEASE_TOKEN", Kind.HARNESS)] * release]:
        variable = f"AGENT_MEMORY_{name}"
        token = os.environ.get(variable) or saved.get(variable)
        if token and variable not in os.environ:
            try:
                whoami(token)
            except NotAuthenticated:
                token = None
        if not token:
            if not sys.stdin.isatty():
                raise BadSetting(f"Set {variable} to a token from `agent-memory token create USER --kind {kind}`.")
            token = typer.prompt(f"Your {kind} token", hide_input=True, err=True)
        found[name] = token = token.strip()
        me = whoami(token)
        users.add(me.id)
        if kind is Kind.HARNESS and (me.kind is not kind or len(users) > 1):
            raise BadSetting(f"{variable} must be a harness token of the same user.")
        if me.kind is not kind:
            say(f"This is a {me.kind}'s credential. The plugin lowers it, but a model's shell could read it whole.")
    if url_path := os.environ.get("AGENT_MEMORY_URL_PATH"):
        found["URL_PATH"] = url_path
    return users.pop(), found
