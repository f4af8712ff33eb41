"""Relays MCP between the host's stdio and the server, since the host cannot read the URL from the env file.

The relay adds the tool `release`. The server does not offer it, as it cannot know that a host really asks the user.
"""

from __future__ import annotations

import json
import os
import sys
import threading

from memory_plugin import Failure, Json
from memory_plugin.server import Server
from memory_plugin.settings import Settings, authorization

_CALL_SECONDS, _CONNECT_SECONDS = 120, 20
_VERSION = "io.modelcontextprotocol/protocolVersion"
_RELEASE = {
    "name": "release",
    "description": "Ask the user to let you have one withheld memory or value, when they want it used. Name it in"
    " `need` as they did, with no other words. They answer in a dialog. If nothing is released, do not try other"
    " names: say so, or use `escalate`.",
    "inputSchema": {
        "type": "object",
        "properties": {"need": {"type": "string", "description": "Such as: the staging FTP password"}},
        "required": ["need"],
    },
    "annotations": {"readOnlyHint": False, "destructiveHint": False, "openWorldHint": False},
    "_meta": {"anthropic/requiresUserInteraction": True},
}


class Relay:
    def __init__(self) -> None:
        self._printing = threading.Lock()
        self._agreed_version = ""

    def handle(self, message: Json) -> None:
        try:
            reply = self._reply(message)
        except Exception as error:
            cause = f"agent-memory: {error if isinstance(error, Failure) else 'the answer was not understood'}."
            if message["method"] == "tools/call":
                reply = _tool_result({"error": cause, "code": "unavailable"})
            else:
                reply = {"error": {"code": -32603, "message": cause}}
        with self._printing:
            print(json.dumps({**reply, "jsonrpc": "2.0", "id": message["id"]}), flush=True)

    def _reply(self, message: Json) -> Json:
        method, params = message["method"], message.get("params") or {}
        server = Server(Settings(), _CALL_SECONDS if method == "tools/call" else _CONNECT_SECONDS)
        harness = server.settings.saved.get("RELEASE_TOKEN")
        if harness and method == "tools/call" and params["name"] == "release":
            return _tool_result(_release(server, harness, params.get("arguments", {}).get("need")))
        headers = {
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": params.get("_meta", {}).get(_VERSION, self._agreed_version),
            "Mcp-Method": method,
            "Mcp-Name": params.get("name") or params.get("uri"),
        }
        status, reply = server.exchange("/mcp", message, {name: value for name, value in headers.items() if value})
        if not reply or "jsonrpc" not in reply:
            raise server.refusal(status, reply)
        if method == "initialize" and "result" in reply:
            self._agreed_version = reply["result"]["protocolVersion"]
        if harness and method == "tools/list" and "result" in reply:
            reply["result"]["tools"].append(_RELEASE)
        return reply


def _release(server: Server, harness: str, need: object) -> Json:
    """Record the user's consent as the harness, then fetch as the agent, so that the log shows what the agent got."""
    trusted = {"Authorization": authorization(harness)}
    turn = server.call("/Warrant/turns", {"session": os.urandom(16).hex()}, trusted)["turn"]
    server.call("/Warrant/consents", {"turn": turn, "need": need}, trusted)
    freed = server.call(f"/{server.settings.url_path}?withheld=true", None, {"Memory-Turn": turn})["memories"]
    if not freed:
        return {"error": "Those words name no single memory that can be released here.", "code": "nothing_released"}
    return {"memories": freed, "turn": turn}


def _tool_result(result: Json) -> Json:
    content = [{"type": "text", "text": json.dumps(result, ensure_ascii=False)}]
    fields = {"content": content, "structuredContent": result, "isError": "code" in result}
    return {"result": {**fields, "resultType": "complete"}}


def main() -> None:
    """Relay each request on a thread of its own. Notifications are dropped, since the server keeps no session."""
    relay = Relay()
    for line in sys.stdin.buffer:
        try:
            message = json.loads(line)
        except ValueError:
            continue
        if isinstance(message, dict) and "id" in message and "method" in message:
            threading.Thread(target=relay.handle, args=(message,), daemon=True).start()
