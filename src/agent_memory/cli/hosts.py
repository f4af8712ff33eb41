"""The MCP settings for hosts that have no plugin. The settings never contain a token."""

import json
import os
from typing import Any

_NAME, _TOKEN = "agent-memory", "AGENT_MEMORY_TOKEN"


def mcp_settings(host: str, url: str | None, program: str) -> tuple[str, str]:
    """The file in which `host` keeps its MCP settings, and the text to add to it."""
    local: dict[str, Any] = {"command": program, "args": ["mcp"]}
    if home := os.environ.get("AGENT_MEMORY_HOME"):
        local["env"] = {"AGENT_MEMORY_HOME": os.path.abspath(os.path.expanduser(home))}  # noqa: PTH100, PTH111
    endpoint = f"{url}/mcp"
    from_the_environment = f", and set {_TOKEN} to an agent token where it starts" if url else ""
    match host:
        case "cursor":
            remote = {"url": endpoint, "headers": {"Authorization": f"Bearer ${{env:{_TOKEN}}}"}}
            return f"~/.cursor/mcp.json{from_the_environment}", _json({"mcpServers": {_NAME: remote if url else local}})
        case "vscode":
            remote = {"type": "http", "url": endpoint, "headers": {"Authorization": f"Bearer ${{input:{_NAME}}}"}}
            asked = [{"type": "promptString", "id": _NAME, "description": "Your agent token", "password": True}]
            servers = {"servers": {_NAME: remote if url else {"type": "stdio", **local}}}
            return "mcp.json (MCP: Open User Configuration)", _json(servers | ({"inputs": asked} if url else {}))
        case "codex":
            entry: dict[str, Any] = {"url": endpoint, "bearer_token_env_var": _TOKEN} if url else local
            lines = [f"[mcp_servers.{_NAME}]"]
            for key, value in entry.items():
                pairs = {f"{key}.{name}": each for name, each in value.items()} if key == "env" else {key: value}
                lines += (f"{name} = {json.dumps(each, ensure_ascii=False)}" for name, each in pairs.items())
            return f"~/.codex/config.toml{from_the_environment}", "\n".join(lines)
    # Claude Desktop's settings can only start local programs, so a server is reached through mcp-remote.
    bridge = {
        "command": "npx",
        "args": ["-y", "mcp-remote", endpoint, "--header", "Authorization:${AUTHORIZATION}"],
        "env": {"AUTHORIZATION": "Bearer <your agent token>"},
    }
    place = "claude_desktop_config.json (Settings, Developer, Edit Config)" + ", with your token filled in" * bool(url)
    return place, _json({"mcpServers": {_NAME: bridge if url else local}})


def _json(settings: dict[str, Any]) -> str:
    return json.dumps(settings, indent=2, ensure_ascii=False)
