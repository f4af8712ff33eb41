"""A walk through every MCP tool, for any transport."""

import json

import jsonschema

from tests.support.world import SECRET, citing, ids


async def tour(client):
    """Returns the names of the tools that it called."""
    schemas = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
    called = set()

    async def call(name, **arguments):
        jsonschema.validate(arguments, schemas[name])
        result = await client.call_tool(name, arguments)
        assert json.loads(result.content[0].text) == result.structured_content
        assert result.is_error == ("code" in result.structured_content)
        called.add(name)
        return result.structured_content

    old = await call("remember", title="Deploy day", content="We ship on Mondays.")
    assert (old["created"], old["status"], old["needsReview"], old["contentFlag"]) == (True, "active", None, None)
    citer = (await call("remember", title="Rota", content="Be on call.", evidence=citing(old["id"])))["id"]
    new = (await call("remember", title="Deploy day", content="We ship on Thursdays.", supersedes=[old["id"]]))["id"]
    revised = await call("revise", id=new, revision=1, content="We ship on Fridays.")
    assert (revised["created"], revised["revision"]) == (False, 2)
    assert ids((await call("recall", q="when do releases go out"))["memories"]) == [new, citer]

    assert (await call("get", id=citer))["memory"]["needsReview"]["replacementId"] == new
    assert (await call("watch", ids=[citer], ttlSeconds=60))["watched"] == [citer]
    assert (await call("confirm-scope", id=citer))["code"] in ("person_required", "customer_clearance_required")
    assert (await call("confirm", id=citer))["memory"]["needsReview"] is None
    assert [(await call(name, id=new))["pinned"] for name in ("pin", "unpin")] == [True, False]
    tombstone = (await call("withdraw", id=new, revision=2, reason="Wrong."))["memory"]
    assert (tombstone["status"], tombstone["withdrawnReason"]) == ("withdrawn", None)

    secret = await call("remember", title="FTP", content=SECRET)
    assert secret["withheld"] == [{"class": "credentials", "rule": "secret-variable"}]
    assert (await call("get", id=secret["id"]))["code"] == "memory_not_found"

    turn = (await call("turn", message="Show me the FTP password.", audience=["global"]))["turn"]
    assert await call("recall", q="ftp password", turn=turn) == {"memories": []}
    assert await call("check", draft="Rota: be on call.", turn=turn) == {"verdict": "block"}
    asked = await call("escalate", need="The FTP password, to upload the build.")
    assert await call("escalation", id=asked["id"]) == {"id": asked["id"], "status": "pending", "memories": []}
    return called
