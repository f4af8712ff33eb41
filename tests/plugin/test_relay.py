"""The plugin's MCP server, through the official client."""

import asyncio
import sys

import mcp
import pytest

from agent_memory.mcp.tools import TOOLS
from tests.support.plugin import PLUGIN
from tests.support.tour import tour
from tests.support.world import ENV_FILE, SECRET, ok


def through(machine, use, era="auto", **env):
    program = mcp.StdioServerParameters(
        command=sys.executable, args=["-ES", str(PLUGIN / "run.py"), "mcp"], env=machine.environment | env
    )

    async def run():
        async with mcp.Client(program, mode=era) as client:
            return await use(client)

    return asyncio.run(run())


def release(machine, need, **env):
    return through(machine, lambda client: client.call_tool("release", {"need": need}), **env).structured_content


@pytest.mark.parametrize("era", ["auto", "legacy"])
def test_every_tool_works_and_release_is_not_assumed(connected, era):
    assert through(connected, tour, era) == set(TOOLS)
    assert {each.name for each in through(connected, lambda client: client.list_tools(), era).tools} == set(TOOLS)


def test_a_release_keeps_to_the_need_and_the_audience_and_cannot_be_laundered(machine, world, ana):
    ana.remember("Staging", ENV_FILE)
    machine.connect(world.url, (agent := ana.agent()).token, RELEASE_TOKEN=ana.harness().token)
    need = "the staging FTP password"
    assert release(machine, need, AGENT_MEMORY_AUDIENCE="global") == release(machine, "the production FTP password")
    assert release(machine, "every secret")["code"] == "nothing_released"
    assert [each["content"] for each in release(machine, need)["memories"]] == [SECRET]
    assert ok(agent.create("Upload", "Try tr0ub4dor-and-3"))["withheld"]


def test_a_call_fails_plainly_while_the_server_is_down(connected, world):
    async def use(client):
        await client.list_tools()
        await asyncio.to_thread(world.stop)
        return await client.call_tool("recall", {"q": "deploys"})

    result = through(connected, use)
    assert (result.is_error, "cannot be reached" in result.structured_content["error"]) == (True, True)
