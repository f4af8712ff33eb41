"""The official client, in both eras of the protocol."""

import asyncio
import json

import pytest
from mcp import MCPError

from agent_memory.mcp.tools import TOOLS
from tests.support.notes import DEFROSTED, FRIDGE, burying, handbook
from tests.support.tour import tour
from tests.support.world import ABSENT, SECRET, ids, refusal

ERAS = pytest.mark.parametrize("era", ["auto", "legacy"])


@ERAS
def test_every_tool_works(ana, era):
    async def run():
        async with ana.agent().mcp(era) as client:
            return await tour(client), client.protocol_version

    called, version = asyncio.run(run())
    assert called == set(TOOLS)
    assert (version >= "2026") == (era == "auto")


@ERAS
def test_a_resource_is_a_memory_and_a_secret_is_absent(ana, era):
    note, secret = ana.remember(), ana.remember(content=SECRET)

    async def run():
        async with ana.mcp(era) as client:
            [template] = (await client.list_resource_templates()).resource_templates
            [contents] = (await client.read_resource(template.uri_template.format(id=note))).contents
            assert json.loads(contents.text) == {"memory": ana.get(note)}
            errors = []
            for hidden in (secret, ABSENT):
                with pytest.raises(MCPError) as caught:
                    await client.read_resource(f"memory:///{hidden}")
                errors.append(caught.value.error)
            assert errors[0] == errors[1]

    asyncio.run(run())


def test_arguments_are_taken_as_clients_send_them(ana):
    evidence = [{"kind": "doc", "ref": "a.md"}]
    written = ana.tool(
        "remember", title="a", content="b", tags='["x", "y"]', scopes="global", evidence=json.dumps(evidence), id=None
    )
    stored = ana.get(written["id"])
    assert (stored["tags"], stored["scopes"], stored["evidence"]) == (["x", "y"], ["global"], evidence)

    ana.remember(tags=["x"])
    for arguments in ({"tag": "y"}, {"tags": '["y"]', "tag": ["x"]}, {"scopes": ["global"], "limit": "5", "q": None}):
        assert ids(ana.tool("recall", **arguments)["memories"]) == [written["id"]]
    assert ana.tool("revise", id=written["id"], revision="1", title="c", tags=None)["revision"] == 2
    assert ana.get(written["id"])["tags"] == ["x", "y"]


def test_recall_fits_its_budget_with_excerpts_for_what_does_not_fit_whole(ana):
    content = burying(FRIDGE, apart=2500)
    for _ in range(9):
        ana.remember("Handbook", content)
    short = ana.remember("Kitchen", FRIDGE)
    ranked = ids(ana.recall("who defrosts the fridge"))

    def recall(**arguments):
        reply = ana.tool("recall", q="who defrosts the fridge", **arguments)
        assert len(json.dumps(reply["memories"], ensure_ascii=False)) <= arguments.get("budget", 20_000)
        assert ids(reply["memories"]) == ranked[: 10 - reply.get("leftOut", 0)]
        for hit in reply["memories"]:
            if "content" in hit:
                assert (hit["content"], "excerpt" in hit) == (FRIDGE if hit["id"] == short else content, False)
            else:
                assert (DEFROSTED in hit["excerpt"], hit["contentChars"]) == (True, len(content))
        return ["content" in hit for hit in reply["memories"]]

    assert sorted(recall()) == [False] * 8 + [True] * 2
    assert recall(budget=3000) == [True, False]
    assert recall(budget=100_000) == [True] * 10


def test_a_listing_fits_the_budget_too_and_the_first_hit_is_always_given(ana):
    for _ in range(2):
        newest = ana.remember("Handbook", content := handbook(19_000))
    reply = ana.tool("recall", budget=1000)
    [hit] = reply["memories"]
    assert (hit["id"], hit["excerpt"], "content" in hit, reply["leftOut"]) == (newest, content[:600], False, 1)
    assert ana.tool("get", id=newest)["memory"]["content"] == content


def test_errors_have_the_codes_of_rest(ana):
    note = ana.remember()
    cases = [
        ("remember", {"title": "a"}, "content_required"),
        ("remember", {"title": "a", "content": "b", "ownerId": "ben"}, "unsupported_fields"),
        ("revise", {"id": note, "title": "b"}, "revision_required"),
        ("revise", {"id": note, "revision": 9, "title": "b"}, "precondition_failed"),
        ("revise", {"id": note, "revision": 1, "supersedes": [ABSENT]}, "supersedes_not_allowed"),
        ("recall", {"includeWithdrawn": True}, "unsupported_fields"),
        ("recall", {"tags": 7}, "invalid_tag"),
        ("recall", {"budget": 999}, "invalid_budget"),
        ("recall", {"relevant": True}, "invalid_relevant"),
        ("get", {"id": 7}, "invalid_id"),
        ("get", {"id": note, "as": "person"}, "unsupported_fields"),
        ("pin", {"id": ABSENT}, "memory_not_found"),
    ]
    assert [ana.tool(name, **arguments)["code"] for name, arguments, _ in cases] == [code for *_, code in cases]


def test_the_headers_of_rest_apply(ana):
    ana.remember()
    narrowed = ana.sending({"Memory-Scope": "team:web", "Memory-Audience": "team:web"})
    written = narrowed.tool("remember", title="a", content="b")
    assert written["scopes"] == ["team:web"]
    assert ids(narrowed.tool("recall")["memories"]) == [written["id"]]


def test_callers_at_the_same_time_stay_themselves(ana, ben):
    async def write(caller):
        async with caller.mcp() as client:
            calls = (client.call_tool("remember", {"title": "a", "content": "b"}) for _ in range(10))
            return {result.structured_content["scopes"][0] for result in await asyncio.gather(*calls)}

    async def run():
        return await asyncio.gather(write(ana), write(ben))

    assert asyncio.run(run()) == [{"user:ana"}, {"user:ben"}]


def test_a_foreign_page_is_turned_away_and_there_is_no_stream(ana):
    assert ana.request("POST", "/mcp", {}, headers={"Origin": "https://example.com"}).status_code == 403
    assert refusal(ana.request("GET", "/mcp")) == (405, "method_not_allowed")
