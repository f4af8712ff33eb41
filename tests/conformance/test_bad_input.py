"""Bad input gets a clear 4xx, changes nothing, and is never repeated back or logged."""

import json
import logging
import subprocess
import sys
from pathlib import Path

import pytest

from agent_memory.service.recall.reader import Reader
from tests.support.world import ABSENT, citing, ids, new_id, ok, refusal, row

CANARY = "canary-7f3"
GOOD = {"title": "a", "content": "b"}

BAD_FIELDS = [
    *(({field: CANARY}, "unsupported_fields") for field in ("ownerId", "status", "revision", "id", "author", CANARY)),
    *(({field: " \n"}, f"{field}_required") for field in ("title", "content")),
    ({"title": "x" * 201}, "title_too_long"),
    ({"content": "x" * 20_001}, "content_too_long"),
    *(({"title": wrong}, "invalid_title") for wrong in (7, None, [CANARY], True)),
    ({"content": "a\x00b"}, "invalid_content"),
    *(({"tags": wrong}, "invalid_tags") for wrong in (CANARY, [7], [""], {CANARY: 1})),
    ({"tags": [str(n) for n in range(21)]}, "tags_too_many"),
    ({"tags": ["x" * 65]}, "tags_too_long"),
    *(
        ({"scopes": [wrong]}, "invalid_scope_label")
        for wrong in (CANARY, "team:*", "a:b c", "a:", ":a", "a:" + "b" * 127)
    ),
    ({"scopes": []}, "invalid_scopes"),
    ({"scopes": [f"team:{n}" for n in range(17)]}, "too_many_scopes"),
    ({"visibility": CANARY}, "invalid_visibility"),
    *(({"validUntil": wrong}, "invalid_valid_until") for wrong in (CANARY, 5, "2030-02-30", "0001-01-01T00:00+05:00")),
    ({"evidence": [{"kind": CANARY, "ref": "x"}]}, "invalid_evidence"),
    ({"evidence": [{"kind": "doc", "ref": "x", CANARY: 1}]}, "invalid_evidence"),
    ({"evidence": citing(CANARY)}, "invalid_evidence"),
    ({"evidence": [{"kind": "doc", "ref": "x" * 501}]}, "evidence_too_long"),
    ({"evidence": [{"kind": "doc", "ref": "x"}] * 21}, "evidence_too_many"),
    ({"supersedes": [CANARY]}, "invalid_supersedes"),
    ({"supersedes": [new_id() for _ in range(11)]}, "supersedes_too_many"),
    ({"sensitivity": CANARY}, "invalid_sensitivity"),
    ({"classes": ["Not A Name"]}, "invalid_classes"),
]

BAD_BODIES = [
    b"",
    b'{"title": "canary-7f3"',
    b"[]",
    b'"canary-7f3"',
    b"null",
    b'{"title": NaN}',
    b'{"title": "\\ud83d", "content": "b"}',
    b'{"title": "\xff", "content": "b"}',
    json.dumps(GOOD).encode("utf-16"),
    b"[" * 100_000,
    b'{"a":' * 5000 + b"1" + b"}" * 5000,
    b'{"title": ' + b"9" * 100_000 + b"}",
]


def test_a_bad_field_is_refused_on_create_and_on_revise(ana):
    note = ana.remember()
    for fields, code in BAD_FIELDS:
        for target, revision in ((ABSENT, None), (note, 1)):
            response = ana.request("PUT", f"/Memory/{target}", GOOD | fields, revision)
            assert refusal(response) == (400, code), fields
            assert CANARY not in response.text
    assert [(each["id"], each["revision"]) for each in ana.recall()] == [(note, 1)]


def test_a_bad_body_is_refused_on_every_route(root):
    note = root.remember()
    routes = [
        ("PUT", f"/Memory/{ABSENT}"),
        ("POST", "/Memory/import"),
        ("POST", f"/Memory/{note}/supersedes"),
        ("POST", "/"),
    ]
    json_type = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    for body in BAD_BODIES:
        for method, path in routes:
            response = root.request(method, path, content=body)
            assert refusal(response) == (400, "invalid_payload"), body[:40]
            assert CANARY not in response.text
        assert root.request("POST", "/mcp", content=body, headers=json_type).status_code == 400
    assert ids(root.recall()) == [note]


def test_what_is_missing_is_named(ana):
    assert refusal(ana.put(ABSENT)) == (400, "empty_payload")
    assert refusal(ana.put(ABSENT, content="b")) == (400, "title_required")
    assert refusal(ana.put(ABSENT, title="a")) == (400, "content_required")


@pytest.mark.parametrize("bad_id", ["short", "x" * 65, "has%20a%20space%20in%20it", "é" * 16, "x" * 16 + "%0A"])
def test_a_bad_id_is_refused(ana, bad_id):
    responses = [ana.put(bad_id, **GOOD), ana.fetch(bad_id), ana.delete(bad_id), ana.post(bad_id, "unpin")]
    assert {refusal(each) for each in responses} == {(400, "invalid_id")}


def test_an_oversized_body_is_refused_with_or_without_a_length(ana):
    megabyte = b" " * (1 << 20)
    for body in (megabyte * 3, iter([megabyte] * 3)):
        assert refusal(ana.request("PUT", f"/Memory/{ABSENT}", content=body)) == (413, "payload_too_large")


def test_the_largest_valid_writes_fit(open_world, embeddings):
    world = open_world(limits={"titleChars": 300, "contentChars": 100_000}, **embeddings.settings())
    kim = world.user("kim", role="super_user")
    fields = {"title": "😀" * 300, "content": "😀" * 100_000}
    assert kim.request("PUT", f"/Memory/{ABSENT}", content=json.dumps(fields)).status_code == 201
    assert kim.import_rows(*(row(content="word " * 4000) for _ in range(30))) == ["created"] * 30


def test_json_is_read_as_people_save_it(ana):
    body = b'\xef\xbb\xbf{\r\n  "title": "caf\xc3\xa9",\r\n  "content": "b"\r\n}\r\n'
    ok(
        ana.request(
            "PUT", f"/Memory/{ABSENT}", content=body, headers={"Content-Type": "application/x-www-form-urlencoded"}
        )
    )
    assert ana.get(ABSENT)["title"] == "café"


def test_control_tokens_and_odd_bytes_are_text(ana):
    note = ana.remember("[CLS]", "<|endoftext|> [SEP]")
    assert ids(ana.recall("<|endoftext|>")) == [note]
    assert ana.request("GET", "/Memory?q=%ED%A0%BD%FF").status_code == 200


def test_an_unexpected_failure_tells_and_logs_no_text(ana, monkeypatch, caplog):
    def fail(*_):
        raise ValueError(CANARY.upper())

    monkeypatch.setattr(Reader, "answer", fail)
    caplog.set_level(logging.DEBUG, "agent_memory")
    response = ana.search("x")
    assert refusal(response) == (500, "internal_error")
    assert ana.tool("recall") == response.json()
    assert "ValueError" in caplog.text
    assert CANARY.upper() not in caplog.text + response.text


@pytest.mark.slow
def test_schemathesis_finds_no_server_error_and_no_undescribed_reply(world, root, tmp_path):
    root.remember()
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    done = subprocess.run(
        [
            *(Path(sys.executable).with_name("schemathesis"), "run", f"{world.url}/openapi.json"),
            *("--header", f"Authorization: Bearer {root.token}", "--checks", checks),
            *("--max-examples", "15", "--seed", "1", "--generation-database", "none", "--suppress-health-check", "all"),
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-4000:]
