"""The memory tool under the real tool runner, and its files."""

import asyncio
import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from anthropic import Anthropic, AsyncAnthropic
from anthropic.lib.tools import ToolError

from agent_memory.integrations.anthropic import AsyncMemoryTool, MemoryTool
from tests.support.runbook import ALLERGY, REST, RUNBOOK, STATED, VPN
from tests.support.world import ENV_FILE, SECRET, ids

REQUEST = {"model": "scripted", "max_tokens": 100, "messages": [{"role": "user", "content": "Hello."}]}


class Files:
    def __init__(self, client):
        self.tool = MemoryTool(client)

    def __call__(self, command, path=None, **more):
        return self.tool.call({"command": command, "path": path, **more})

    def write(self, path, text="Text."):
        return self("create", path, file_text=text)

    def lines(self, path, **more):
        inside = re.search(r"<(stored-memory-\w+)>\n(.*)\n</\1>$", self("view", path, **more), re.DOTALL)[2]
        return [line.partition("\t")[2] for line in inside.split("\n")]

    def refusal(self, *given, **more):
        with pytest.raises(ToolError) as raised:
            self(*given, **more)
        return raised.value.content


@pytest.fixture
def files(connect, ana):
    return Files(connect(ana))


def blocking(client):
    with Anthropic() as anthropic:
        anthropic.beta.messages.tool_runner(tools=[MemoryTool(client)], **REQUEST).until_done()


def awaiting(client):
    async def run():
        async with AsyncAnthropic() as anthropic:
            await anthropic.beta.messages.tool_runner(tools=[AsyncMemoryTool(client)], **REQUEST).until_done()

    asyncio.run(run())


@pytest.mark.parametrize("run", [blocking, awaiting])
def test_the_model_keeps_files_and_never_gets_a_stored_secret(run, files, connect, ana, claude):
    files.write("/memories/staging.md", ENV_FILE)
    claude.commands = [
        {"command": "create", "path": "/memories/deploys.md", "file_text": "Mondays.\n"},
        {"command": "str_replace", "path": "/memories/deploys.md", "old_str": "Mon", "new_str": "Fri"},
        {"command": "view", "path": "/memories/deploys.md"},
        {"command": "view", "path": "/memories"},
        {"command": "view", "path": "/memories/staging.md"},
        {"command": "view", "path": "/memories/absent.md"},
    ]
    run(connect(ana))

    *_, viewed, listed, withheld, absent = claude.results
    assert claude.requests[0]["tools"] == [{"type": "memory_20250818", "name": "memory"}]
    assert "     1\tFridays." in viewed["content"]
    assert ("deploys.md" in listed["content"], "staging" in listed["content"]) == (True, False)
    assert (withheld["is_error"], withheld["content"]) == (True, absent["content"])
    assert "tr0ub4dor" not in json.dumps(claude.requests)


def test_a_file_keeps_its_exact_text(files):
    for text in ["", "\n", "  indented\n\n", "¶", "¶\nx\n¶", "a\r\nb", "plain"]:
        files.write("/memories/a", text)
        assert files.lines("/memories/a") == text.split("\n")


def test_edits_change_one_place_or_nothing(files):
    path = "/memories/list.md"
    files.write(path, "one\ntwo\n")
    files("insert", path, insert_line=0, insert_text="zero\n")
    files("insert", path, insert_line=3, insert_text="three")
    assert "appears 3 times" in files.refusal("str_replace", path, old_str="o", new_str="0")
    assert "appears 0 times" in files.refusal("str_replace", path, old_str="four", new_str="4")
    assert "from 0 to 4" in files.refusal("insert", path, insert_line=5, insert_text="x")
    assert "content_too_long" in files.refusal("insert", path, insert_line=0, insert_text="word " * 5000)
    assert "No file" in files.refusal("insert", "/memories/absent", insert_line=0, insert_text="x")
    assert files.lines(path) == ["zero", "one", "two", "three", ""]
    assert files.lines(path, view_range=[2, 3]) == ["one", "two"]
    assert files.lines(path, view_range=[4, -1]) == ["three", ""]


def test_concurrent_edits_all_land(files):
    files.write("/memories/log", "")
    with ThreadPoolExecutor(5) as pool:
        list(pool.map(lambda at: files("insert", "/memories/log", insert_line=0, insert_text=str(at)), range(5)))
    assert sorted(files.lines("/memories/log")) == ["", *"01234"]


def test_directories_are_listed_renamed_and_deleted(files):
    assert files.lines("/memories") == ["/memories/"]
    for path in ("/memories/a/b/c/deep.md", "/memories//a/./50% é.md", "/memories/ab"):
        files.write(path)
    files("rename", old_path="/memories/a", new_path="/memories/z")
    listing = ["/memories/", "/memories/ab", "/memories/z/", "/memories/z/50% é.md", "/memories/z/b/"]
    assert files.lines("/memories/") == listing
    assert files.lines("/memories/z/b/c/deep.md") == ["Text."]

    for old, new in [("ab", "z"), ("z", "ab"), ("z", "z/in"), ("z", "ab/in"), ("absent", "new"), ("", "new")]:
        files.refusal("rename", old_path=f"/memories/{old}", new_path=f"/memories/{new}")
    for path in ("/memories", "/memories/z", "/memories/ab/in"):
        files.refusal("create", path, file_text="x")
    for path in ("/memories/../etc", "/memories/z/../ab", "/memoriesx/a", "memories/a", "/memories/a\nb", "/", None):
        assert "A path starts" in files.refusal("view", path)
    files.refusal("delete", "/memories")
    assert files.lines("/memories") == listing

    files("delete", "/memories/z")
    files.write("/memories/z")
    assert files.lines("/memories") == ["/memories/", "/memories/ab", "/memories/z"]
    files.tool.clear_all_memory()
    assert files.lines("/memories") == ["/memories/"]


def test_a_withheld_file_is_reported_and_its_path_is_free_again(files, connect, ana, ben):
    files.write("/memories/a")
    assert "withheld" in files("insert", "/memories/a", insert_line=1, insert_text=SECRET)
    assert "withheld" not in files.write("/memories/a", "Anew.")
    Files(connect(ben)).write("/memories/a", "Ben's.")
    assert files.lines("/memories/a") == ["Anew."]
    assert "withheld" in files("rename", old_path="/memories/a", new_path="/memories/.env")
    assert files.lines("/memories") == ["/memories/"]
    assert len(ids(ana.recall(withheld=True))) == 2


def test_the_model_is_told_which_lines_are_withheld_and_its_edits_keep_them(files, ana):
    assert "without lines 4, 8-9" in files.write("/memories/runbook.md", f"\n{RUNBOOK}\n")
    assert "\n".join(files.lines("/memories/runbook.md")) == f"\n{REST}\n"

    files("str_replace", "/memories/runbook.md", old_str="Friday", new_str="Monday")
    files("insert", "/memories/runbook.md", insert_line=0, insert_text="# Runbook")
    files("rename", old_path="/memories/runbook.md", new_path="/memories/releases.md")
    files.write("/memories/releases.md", "We release when the tests pass.")

    assert files.lines("/memories/releases.md") == ["We release when the tests pass."]
    assert all(each in ana.recall()[0]["content"] for each in (STATED, VPN))


def test_the_model_is_not_told_that_it_cannot_read_a_personal_matter_that_it_can(connect, ana):
    files = Files(connect(ana, scope="global"))
    assert "only when they speak to the user alone" in files.write("/memories/me.md", ALLERGY)
    assert files.lines("/memories/me.md") == [ALLERGY]
