"""The server and stdio MCP as real processes: first starts, missing models, crashes and neighbours."""

import asyncio
import json
import re
import shlex
import subprocess
import sys

import mcp
import pytest

from agent_memory import AgentMemory
from agent_memory.mcp.tools import TOOLS
from tests.support.processes import PROGRAM
from tests.support.stand_ins import Hub
from tests.support.tour import tour
from tests.support.world import SECRET, Caller, eventually, ids, ok


@pytest.mark.slow
def test_the_first_start_shows_once_lines_that_work(command):
    server = command.serve()
    eventually(lambda: "For more tokens" in command.output)
    _, found = (
        subprocess.run([*shlex.split(line), "--fail", "--noproxy", "*"], capture_output=True, check=True).stdout
        for line in re.findall(r"^  (curl .*)", command.output, re.MULTILINE)
    )
    assert json.loads(found)["memories"][0]["title"] == "Deploy day"
    assert (
        "Log in" in command.http.get(re.search(r"open (\S+) and log in", command.output)[1], follow_redirects=True).text
    )

    url, token = re.search(r"claude mcp add .* (\S+) --header 'Authorization: Bearer (\w+)'", command.output).groups()
    agent = Caller(command, "admin", token)
    assert (url, ok(agent.request("GET", "/whoami"))["kind"]) == (f"{command.url}/mcp", "agent")
    agent.tool("remember", title="FTP", content=SECRET)
    assert len(agent.tool("recall", q="release")["memories"]) == 1
    assert SECRET not in command.output

    assert "already in use" in command.error("serve", "--port", command.url.rpartition(":")[2])
    server.terminate()
    server.wait()
    command.serve()
    assert "amt_" not in command.output


@pytest.mark.slow
def test_with_no_model_the_server_says_so_answers_by_words_and_catches_up(command, tmp_path):
    with Hub() as hub:
        hub.is_open = False
        command.serve(**hub.environment(tmp_path / "cache"))
        admin = eventually(lambda: "amt_" in command.output and command.first_person())
        note = admin.remember("Deploy day", "We ship to production on Fridays.")

        assert (ids(admin.recall("production")), admin.recall("releases")) == ([note], [])
        assert re.search("could not be fetched.*full text", command.output)
        assert ok(admin.request("GET", "/health"))["embedder"] == "down"

        hub.is_open = True
        assert ids(eventually(lambda: admin.recall("releases"))) == [note]
        assert "Traceback" not in command.output


@pytest.mark.slow
def test_eight_processes_write_at_once_while_another_reads(command, embeddings):
    command.configure(embeddings.settings())
    script = """
import os
from agent_memory import AgentMemory
with AgentMemory() as memory:
    for number in range(100):
        memory.remember(f"Note of {os.getpid()}", f"Number {number}")
"""
    writers = [subprocess.Popen([sys.executable, "-c", script], env=command.environment) for _ in range(8)]

    def everything(memory):
        notes = memory.recall(order="created", limit=50)
        while page := notes and memory.recall(
            order="created", limit=50, after=f"{notes[-1].created_at},{notes[-1].id}"
        ):
            notes += page
        return notes

    with AgentMemory(command.home) as reader:
        eventually(lambda: everything(reader))
        assert [writer.wait() for writer in writers] == [0] * 8
        assert len({note.id for note in everything(reader)}) == 800


@pytest.mark.parametrize("era", ["auto", "legacy"])
@pytest.mark.slow
def test_stdio_needs_no_server_and_no_set_up(command, era):
    async def run():
        program = mcp.StdioServerParameters(command=PROGRAM, args=["mcp"], env=command.environment)
        async with mcp.Client(program, mode=era) as client:
            return await tour(client)

    assert asyncio.run(run()) == set(TOOLS)
    assert "Deploy day" in command.run("recall")


@pytest.mark.slow
def test_stdio_refuses_a_message_past_the_limit_by_its_id_and_goes_on(command, embeddings):
    command.configure(embeddings.settings())
    huge = {"jsonrpc": "2.0", "method": "tools/call", "params": {"arguments": {"content": "x" * (5 << 20), "id": 9}}}
    messages = [{"id": 1, **huge}, {**huge, "id": "two"}, huge, {"jsonrpc": "2.0", "id": 4, "method": "ping"}]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    replies = []
    with subprocess.Popen([PROGRAM, "mcp"], env=command.environment, text=True, **pipes) as server:
        for message, expected in zip(messages, [1, "two", None, 4], strict=True):
            print(json.dumps(message), file=server.stdin, flush=True)
            replies.append(json.loads(server.stdout.readline()))
            assert replies[-1]["id"] == expected
            assert ("over 2 MiB" in str(replies[-1])) == (expected != 4)
    assert "result" in replies[-1]


@pytest.mark.slow
def test_stdout_is_json_rpc_alone_with_debug_logging_and_a_first_download(command, tmp_path):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "remember", "arguments": [SECRET]}},
        {
            "id": 3,
            "method": "tools/call",
            "params": {"name": "remember", "arguments": {"title": "a", "content": SECRET}},
        },
    ]
    script = "import logging, agent_memory.cli; logging.basicConfig(level=logging.DEBUG); agent_memory.cli.main()"
    log = tmp_path / "stderr"
    with (
        Hub() as hub,
        log.open("w") as stderr,
        subprocess.Popen(
            [sys.executable, "-c", script, "mcp"],
            env=command.environment | hub.environment(tmp_path / "cache"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
        ) as server,
    ):
        replies = []
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            replies += [json.loads(server.stdout.readline())] if "id" in message else []
        assert server.communicate()[0] == ""

    assert [reply["id"] for reply in replies] == [1, 2, 3]
    assert replies[2]["result"]["structuredContent"]["created"]
    assert "Fetching" in log.read_text()
    assert SECRET not in log.read_text()


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [("config.yaml", "limits: {titleChars: many}", "limits.titleChars"), ("memory.db", "x" * 4096, "SQLITE_NOTADB")],
)
def test_a_start_that_cannot_work_says_why_in_one_line(command, file, content, cause):
    command.home.mkdir()
    (command.home / file).write_text(content)
    assert cause in command.error("serve", "--port", "0")
    assert (command.home / file).read_text() == content


def test_the_command_line_alone_notices_a_change_of_model(command, embeddings):
    car = command.run("remember", "A car.")
    command.configure(embeddings.settings())
    assert ids(command.json("recall", "automobile")["memories"]) == [car]
