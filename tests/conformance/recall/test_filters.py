"""A filter works under each of its names, or is refused. None is ever ignored."""

import pytest

from tests.support.world import ids, ok, refusal


def test_scopes_and_tags_filter_a_search_and_a_bootstrap(ana):
    wanted = ana.remember(scopes=["team:web"], tags=["ops", "db"])
    for other in (ana.remember(scopes=["team:web"], tags=["ops"]), ana.share(tags=["ops", "db"])):
        ok(ana.post(other, "pin"))
    for filters in (
        {"scopes": "team:web", "tags": ["ops", "db"]},
        {"scope": "team:web", "tag": "ops", "tags": "db"},
        {"scopes": "team:web,team:ops", "tags": "ops, db"},
        {"scopes": '["team:web"]', "tags": '["ops", "db"]'},
    ):
        assert ids(ana.recall("content", **filters)) == [wanted]
        assert ids(ana.bootstrap(q="content", **filters)["memories"]) == [wanted]
        assert ids(ana.tool("recall", **filters)["memories"]) == [wanted]


@pytest.mark.parametrize("path", ["/Memory", "/Memory/", "/Memory/bootstrap"])
def test_an_unknown_or_empty_parameter_is_refused_with_the_nearest_right_one(ana, path):
    for query, code, named in [
        ("audience=global", "unknown_parameter", "mean the header Memory-Audience"),
        ("turn=abc", "unknown_parameter", "mean the header Memory-Turn"),
        ("user_id=ben", "unknown_parameter", "mean scope=user:<name>"),
        ("scope[]=global", "unknown_parameter", "mean scope"),
        ("Tag=ops", "unknown_parameter", "mean tag"),
        ("hunter2+is+my+password", "unknown_parameter", "takes tag, scope, allProjects, since"),
        ("scope=", "empty_parameter", "scope is empty"),
        ("tags=ops&tags=+", "empty_parameter", "tags is empty"),
        ("scopes=[]", "empty_parameter", "scopes is empty"),
        ("q=y", "repeated_parameter", "q takes one"),
    ]:
        response = ana.request("GET", f"{path}?q=x&{query}")
        assert refusal(response) == (400, code)
        assert named in response.json()["error"]
        assert "hunter2" not in response.text


def test_no_route_or_stream_ignores_a_parameter(ana):
    note = ana.remember()
    paths = ok(ana.request("GET", "/openapi.json"))["paths"]
    routes = [(method, path) for path in paths for method in paths[path] if path not in ("/health", "/ready")]
    for method, path in [*routes, ("post", "/mcp")]:
        response = ana.request(method, path.format(id=note), {}, params={"audience": "global"})
        assert refusal(response) == (400, "unknown_parameter"), (method, path)
    for path in ("/Memory", f"/Memory/{note}", "/MemoryEvents"):
        response = ana.request("GET", path, params={"scope": "global"}, headers={"Accept": "text/event-stream"})
        assert refusal(response) == (400, "unknown_parameter")


def test_a_misspelt_header_is_refused(ana):
    response = ana.sending({"Memory-Audiance": "global"}).search()
    assert refusal(response) == (400, "unknown_header")
    assert "Memory-Audience" in response.json()["error"]


def test_an_empty_filter_is_refused_over_mcp_too(ana):
    assert ana.tool("recall", scopes="")["code"] == "invalid_scope_label"
