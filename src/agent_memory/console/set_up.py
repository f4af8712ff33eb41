"""The lines that put a new token to use, for the address at which the person has reached this server."""

import json
import re
import shlex
from typing import NamedTuple

from agent_memory.access.principals import Kind
from agent_memory.common.connection import checked_url
from agent_memory.console.context import PageContext
from agent_memory.errors import BadSetting
from agent_memory.settings import Settings

_QUESTION = "when do releases go out"


class Recipe(NamedTuple):
    name: str
    hint: str
    text: str


def server_url(ctx: PageContext) -> str:
    """A posted form's `Origin` is the address in the browser, whatever a proxy has made of the scheme and the host."""
    origin, seen = ctx.request.headers.get("Origin", ""), ctx.request.url
    is_usable = re.fullmatch(r"https?://[\w.:\[\]-]+", origin, re.ASCII)
    # Behind a TLS proxy the request is plain HTTP. A forged header changes only what the forger is shown.
    scheme = "https" if ctx.request.headers.get("X-Forwarded-Proto", "").startswith("https") else seen.scheme
    return (origin if is_usable else f"{scheme}://{seen.netloc}") + ctx.base.removesuffix("/console")


def is_safe_for_tokens(url: str) -> bool:
    """Whether the client and the plugin would send a token there."""
    try:
        return bool(checked_url(url))
    except BadSetting:
        return False


def recipes(url: str, secret: str, kind: Kind, for_subjects: bool, settings: Settings) -> list[Recipe]:
    """Only an agent's token is offered to a model's host. Nothing is offered that would refuse this address."""
    is_safe, is_for_hosts = is_safe_for_tokens(url), kind is Kind.AGENT and settings.mcp
    variables = variables_for(settings)
    offered = [
        (is_for_hosts and is_safe, _claude_code(url, {"AGENT_MEMORY_TOKEN": secret, **variables})),
        (is_for_hosts, _mcp(url, secret)),
        (is_safe, _python(url, secret, for_subjects, variables)),
        (True, _curl(f"{url}/{settings.url_path}", secret, for_subjects)),
    ]
    return [recipe for works, recipe in offered if works]


def variables_for(settings: Settings) -> dict[str, str]:
    """The environment that a client of this server needs, apart from its token."""
    return {} if settings.url_path == "Memory" else {"AGENT_MEMORY_URL_PATH": settings.url_path}


def connect_line(url: str, variables: dict[str, str]) -> str:
    assignments = "".join(f"{name}={shlex.quote(value)} " for name, value in variables.items())
    return f"{assignments}agent-memory connect claude-code --url {shlex.quote(url)}"


def _claude_code(url: str, variables: dict[str, str]) -> Recipe:
    return Recipe(
        "Claude Code",
        "Run this where agent-memory is installed, and then the two commands that it prints.",
        connect_line(url, variables),
    )


def _mcp(url: str, secret: str) -> Recipe:
    server = {"type": "http", "url": f"{url}/mcp", "headers": {"Authorization": f"Bearer {secret}"}}
    return Recipe(
        "MCP",
        "Add this to the settings of a host that speaks MCP over HTTP. Keep that file out of version control.",
        json.dumps({"mcpServers": {"agent-memory": server}}, indent=2),
    )


def _python(url: str, secret: str, for_subjects: bool, variables: dict[str, str]) -> Recipe:
    client = f"Client({json.dumps(url)}, {json.dumps(secret)})"
    lines = [*["import os"] * bool(variables), "from agent_memory.client import Client", ""]
    lines += (f"os.environ[{json.dumps(name)}] = {json.dumps(value)}" for name, value in variables.items())
    if for_subjects:
        lines += [f'alice = {client}.subject("alice")', f'print(alice.context("{_QUESTION}"))']
        return Recipe(
            "Python", "In place of alice, give the id that your application has for the end user.", "\n".join(lines)
        )
    lines += [f"with {client} as memory:", f'    print(memory.recall("{_QUESTION}"))']
    return Recipe("Python", "This searches the memories that the token may read.", "\n".join(lines))


def _curl(memories_url: str, secret: str, for_subjects: bool) -> Recipe:
    subject = ["-H", "Memory-Subject: alice"] * for_subjects
    address = f"{memories_url}?q={_QUESTION.replace(' ', '+')}"
    hint = "Each request names its end user." if for_subjects else "This searches over REST."
    return Recipe("curl", hint, shlex.join(["curl", address, "-H", f"Authorization: Bearer {secret}", *subject]))
