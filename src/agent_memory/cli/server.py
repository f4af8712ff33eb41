"""The `serve` and `mcp` commands."""

import logging
from typing import TYPE_CHECKING, Annotated

import typer

from agent_memory.cli.caller import open_service
from agent_memory.common.connection import DEFAULT_PORT
from agent_memory.common.logs import log_to_stderr
from agent_memory.common.projects import current_project
from agent_memory.errors import BadSetting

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

    log_to_stderr(as_json=log_json)
    # The first tokens are shown once, so they are not made until nothing else can fail.
    with open_service() as service, server.listen(host, port) as listener:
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
        if workers == 1:
            server.run(service, listener)
        else:
            service.close()
            server.run_workers(workers, listener, json_log=log_json)


@commands.command()
def mcp() -> None:
    """Speak MCP on standard input and output. No server is needed."""
    from agent_memory.mcp.server import serve_stdio

    project = current_project()
    with open_service() as service:
        service.authenticator.locally()
        service.worker.start()
        serve_stdio(service, project)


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
