"""The MCP settings for hosts that have no plugin. The settings never contain a token."""

import json
import os
from typing import Any

_NAME, _TOKEN = "agent-memory", "AGENT_MEMORY_TOKEN"


def mcp_settings(host: str, url: str | None, program: str, project: str | None) -> tuple[str, str]:
    """The file in which `host` keeps its MCP settings, and the text to add to it.

    A local program works out its own project. A server must be told, so settings with a `project` go in its checkout.
    """
    local: dict[str, Any] = {"command": program, "args": ["mcp"]}
    if home := os.environ.get("AGENT_MEMORY_HOME"):
        local["env"] = {"AGENT_MEMORY_HOME": os.path.abspath(os.path.expanduser(home))}  # noqa: PTH100, PTH111
    remote: dict[str, Any]
    endpoint = f"{url}/mcp"
    from_the_environment = f", and set {_TOKEN} to an agent token where it starts" if url else ""
    in_project = {"Memory-Project": project} if project else {}
    match host:
        case "cursor":
            # Cursor may start a user's servers in the home folder.
            local["env"] = {**local.get("env", {}), "CLAUDE_PROJECT_DIR": "${workspaceFolder}"}
            remote = {"url": endpoint, "headers": {"Authorization": f"Bearer ${{env:{_TOKEN}}}", **in_project}}
            place = ".cursor/mcp.json in this checkout" if project else "~/.cursor/mcp.json"
            return place + from_the_environment, _json({"mcpServers": {_NAME: remote if url else local}})
        case "vscode":
            headers = {"Authorization": f"Bearer ${{input:{_NAME}}}", **in_project}
            remote = {"type": "http", "url": endpoint, "headers": headers}
            asked = [{"type": "promptString", "id": _NAME, "description": "Your agent token", "password": True}]
            servers = {"servers": {_NAME: remote if url else {"type": "stdio", **local}}}
            place = ".vscode/mcp.json in this checkout" if project else "mcp.json (MCP: Open User Configuration)"
            return place, _json(servers | ({"inputs": asked} if url else {}))
        case "codex":
            remote = {"url": endpoint, "bearer_token_env_var": _TOKEN, "http_headers": in_project}
            lines = [f"[mcp_servers.{_NAME}]"]
            for key, value in (remote if url else local).items():
                is_table = isinstance(value, dict)
                pairs = {f"{key}.{name}": each for name, each in value.items()} if is_table else {key: value}
                lines += (f"{name} = {json.dumps(each, ensure_ascii=False)}" for name, each in pairs.items())
            place = ".codex/config.toml in this checkout" if project else "~/.codex/config.toml"
            return place + from_the_environment, "\n".join(lines)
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
