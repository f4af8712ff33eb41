"""A token's name on the command line, and the lines that the console shows with a new token."""

import html
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.testclient import TestClient

from agent_memory.api.app import build_app
from tests.support.console import Tab, hidden_fields
from tests.support.world import new_id, ok


def recipes(page):
    found = re.findall(r'<h2>([\w ]+)</h2>\s*<p class="hint">.*?<pre[^>]*>(.*?)</pre>', page.text, re.DOTALL)
    return {name: html.unescape(text) for name, text in found}


def test_the_list_has_each_tokens_name_and_last_use(command):
    command.run("user", "add", "ana")
    token = command.run("token", "create", "ana", "--name", "Nightly build")
    command.run("token", "create", "ana", "--kind", "harness", "--subjects")
    command.run("remember", "Deploy day", "We ship on Fridays.", AGENT_MEMORY_TOKEN=token)
    listed = [(each["name"], each["for"], bool(each["lastUsedAt"])) for each in command.json("token", "list")]
    assert listed == [("Nightly build", None, True), (None, "subjects", False)]
    command.run("connect", "claude-code", "--release")
    names = [each["name"].partition(" on ")[0] for each in command.json("token", "list")[2:]]
    assert names == ["Coding agents", "Releases in Claude Code"]


@pytest.mark.slow
@pytest.mark.parametrize("url_path", ["Memory", "notes"])
def test_each_line_works_as_it_is_shown(open_world, open_tab, tmp_path, url_path):
    def run(*command):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment = os.environ | {"HOME": str(tmp_path), "PATH": path, "no_proxy": "127.0.0.1"}
        done = subprocess.run(
            command, env=environment, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    world = open_world(urlPath=url_path)
    ana = world.user("ana", "global")
    note = {"title": "Deploy day", "content": "Releases go out on Fridays.", "scopes": ["global"]}
    ok(ana.request("PUT", f"/{url_path}/{new_id()}", note))
    tab = open_tab(world, ana)
    for kind in ("application", "agent"):
        shown = recipes(tab.post("/tokens", kind=kind, audience="global"))
        assert "Deploy day" in run("sh", "-c", shown["curl"])
        assert "Deploy day" in run(sys.executable, "-c", shown["Python"])

    server = json.loads(shown["MCP"])["mcpServers"]["agent-memory"]
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    headers = server["headers"] | {"Accept": "application/json, text/event-stream"}
    assert "inputSchema" in world.http.post(server["url"], json=call, headers=headers).text

    assert "claude plugin install" in run("sh", "-c", shown["Claude Code"])
    assert "Deploy day" in run(
        sys.executable, "-c", "from agent_memory.client import Client; print(Client().recall('releases'))"
    )


def test_the_lines_suit_the_kind_of_token_and_the_address_in_the_browser(world, ana):
    with TestClient(Starlette(routes=[Mount("/a;b", build_app(world.service))]), "http://10.0.0.1:9926") as client:
        tab = Tab("/a;b", client)
        client.cookies.set("agent_memory_console", world.service.logins.begin_by_token(ana.token))

        def shown(kind, origin):
            form = hidden_fields(tab.get("/tokens")) | {"kind": kind}
            return recipes(client.post(f"{tab.url}/tokens", data=form, headers={"Origin": origin}))

        lines = shown("agent", "https://[::1]:8443")
        assert list(lines) == ["Claude Code", "MCP", "Python", "curl"]
        assert lines["Claude Code"].endswith(" --url 'https://[::1]:8443/a%3Bb'")
        for kind in ("harness", "person", "application"):
            assert list(shown(kind, "https://memory.example.com")) == ["Python", "curl"]
        lines = shown("agent", "https://a'; echo")
        assert list(lines) == ["MCP", "curl"]
        assert shlex.split(lines["curl"])[1].startswith("http://10.0.0.1:9926/a%3Bb/Memory?")
