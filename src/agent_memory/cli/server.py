"""The `serve`, `stop` and `mcp` commands."""

import logging
import socket
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlsplit

import typer

from agent_memory.cli.caller import open_service
from agent_memory.cli.terminal import say
from agent_memory.common.connection import DEFAULT_PORT, checked_url, read_env_file, url_in
from agent_memory.common.logs import log_to_stderr
from agent_memory.common.projects import current_project
from agent_memory.errors import BadSetting, Conflict

if TYPE_CHECKING:
    from agent_memory.service.identity.accounts import Welcome
    from agent_memory.settings import Settings

commands = typer.Typer()


@commands.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = DEFAULT_PORT,
    workers: Annotated[int, typer.Option(min=1, max=256, help="Processes on this port. Needs PostgreSQL.")] = 1,
    log_json: Annotated[bool, typer.Option("--log-json", help="Log JSON lines, with one for each request.")] = False,
) -> None:
    """Run the server: REST, MCP over HTTP, and the console."""
    from agent_memory.api import server
    from agent_memory.api.stopping import StopSwitch

    log_to_stderr(as_json=log_json)
    # The first tokens are shown once, so they are not made until nothing else can fail.
    with ExitStack() as once_closed, open_service() as service, server.listen(host, port) as listener:
        if workers > 1 and not service.is_on_postgres:
            raise BadSetting("--workers needs PostgreSQL. Set AGENT_MEMORY_DATABASE_URL.")
        url = server.url_of(listener)
        where = f"agent-memory is at {url}, with its data in {'PostgreSQL' if service.is_on_postgres else service.home}"
        if log_json:
            # JSON logs are collected and kept, so no tokens are printed.
            logging.getLogger(__name__).info(where)
            service.accounts.first_administrator()
        else:
            welcome = service.accounts.welcome()
            print(where, *[_first_steps(welcome, url, service.settings)] if welcome else (), sep="\n", flush=True)
        if not service.is_on_postgres:
            switch = StopSwitch(service.home, listener.getsockname()[1])
            once_closed.callback(switch.release)
            switch.is_asked_to_stop()
            server.run(service, listener, switch.is_asked_to_stop)
        elif workers == 1:
            server.run(service, listener)
        else:
            service.close()
            server.run_workers(workers, listener, json_log=log_json)


@commands.command()
def stop(
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Stop this data folder's server on this port instead.")
    ] = None,
) -> None:
    """Stop the server that the plugin started, and wait until it has closed its store."""
    from agent_memory.api.stopping import StopSwitch
    from agent_memory.settings import data_folder

    if is_the_plugins := port is None:
        saved = read_env_file()
        if not (saved.get("AGENT_MEMORY_PROGRAM") and saved.get("AGENT_MEMORY_HOME")):
            say("No server was stopped: the plugin is not set up to start one. For one of your own, give --port.")
            return
        home, port = Path(saved["AGENT_MEMORY_HOME"]), urlsplit(checked_url(url_in(saved))).port
    else:
        home = data_folder()
    port = port or DEFAULT_PORT
    if StopSwitch(home, port).stop():
        say(f"Stopped the server on port {port}." + " The plugin starts it again when it is needed." * is_the_plugins)
    elif _is_listening(port):
        raise Conflict(
            "not_stopped",
            f"Port {port} is in use, but not by a server of {home} that can be asked to stop. It may be an earlier"
            " release, or another program. It was left running.",
        )
    else:
        say(f"No server is running on port {port}.")


@commands.command()
def mcp() -> None:
    """Speak MCP on standard input and output. No server is needed."""
    from agent_memory.mcp.server import serve_stdio

    project = current_project()
    with open_service() as service:
        service.authenticator.locally()
        service.worker.start()
        serve_stdio(service, project)


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(2)
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _first_steps(welcome: "Welcome", url: str, settings: "Settings") -> str:
    person, agent = (f"'Authorization: Bearer {token}'" for token in (welcome.person_token, welcome.agent_token))
    note = '{"title": "Deploy day", "content": "We ship to production on Fridays."}'
    connect = (
        f"--transport http agent-memory {url}/mcp --header {agent}"
        if settings.mcp
        else "agent-memory -- agent-memory mcp"
    )
    console = f"\nTo see and review memories, open {url}/console/ and log in with that token.\n" * settings.console
    return f"""
Here are two tokens for the administrator, {welcome.user}. They are shown only this once.

Store a note, then find it by meaning. This token is yours: it reads secrets, so give it to no agent.

  curl -X PUT '{url}/{settings.url_path}/my-first-memory-0001' -H {person} -d '{note}'
  curl '{url}/{settings.url_path}?q=when+do+releases+go+out' -H {person}
{console}
Connect Claude Code, or give this URL and header to any MCP client. This token is an agent's.

  claude mcp add {connect}

For more tokens: agent-memory token create {welcome.user} --kind agent
"""
