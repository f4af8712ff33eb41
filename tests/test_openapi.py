"""`/openapi.json` says what the server really takes and sends."""

import json
import re

import httpx2
import pytest
from jsonschema import Draft202012Validator

from agent_memory.contract.operations import OPERATIONS
from tests.support.distilling import decide, distil, prefer, proposals, settings
from tests.support.listening import EVENT_STREAM
from tests.support.runbook import RUNBOOK
from tests.support.world import ABSENT, SECRET, citing, ids, new_id, ok, refusal, row

MESSAGE_ID = "the-first-message"
SAMPLES = {
    "If-Match": "*",
    "Last-Event-ID": "now",
    "Memory-Audience": "global, team:web",
    "Memory-Scope": "global",
    "Memory-Project": "github.com/acme/shop",
    "memory": ABSENT,
    "search after": f"2027-01-31T09:00:00Z,{ABSENT}",
    "log before": f"2027-01-31T09:00:00Z,{ABSENT}",
    "watched_events after": "now",
    "transcript after": MESSAGE_ID,
    "get after": "now",
}
"""Values for the parameters whose schemas allow more than the server can use."""
COMPANIONS = {("search", "after"): {"order": "created"}, ("search", "relevant"): {"q": "releases"}}


class Document:
    """The document of a server, which checks each later exchange with that server."""

    def __init__(self, world):
        self.whole = ok(world.http.get(f"{world.url}/openapi.json"))
        self.operations = {
            entry["operationId"]: (method.upper(), path, entry)
            for path, methods in self.whole["paths"].items()
            for method, entry in methods.items()
        }
        self.succeeded, self.statuses = {}, set()
        self._closed = {
            name: {**schema, "additionalProperties": False} if "properties" in schema else schema
            for name, schema in self.whole["components"]["schemas"].items()
        }
        world.http.event_hooks = {"response": [self._check]}

    def validator(self, schema, closed=False):
        return Draft202012Validator(
            schema | {"components": {"schemas": self._closed} if closed else self.whole["components"]}
        )

    def body_of(self, name):
        return self.validator(self.operations[name][2]["requestBody"]["content"]["application/json"]["schema"])

    def _check(self, response):
        request = response.request
        _, name, entry = min(
            ("{id}" in path, name, entry)
            for name, (method, path, entry) in self.operations.items()
            if method == request.method and re.fullmatch(path.replace("{id}", "[^/]+"), request.url.path)
        )
        promised = entry["responses"][str(response.status_code)]
        if "$ref" in promised:
            promised = self.whole["components"]["responses"][promised["$ref"].rpartition("/")[2]]
        media = response.headers["Content-Type"].partition(";")[0]
        schema = promised["content"][media]["schema"]
        self.statuses.add(response.status_code)
        if media == "application/json":
            self.validator(schema, closed=True).validate(json.loads(response.read()))
            assert {each for each in ("ETag", "Retry-After") if each in response.headers} == {
                *promised.get("headers", ())
            }
        if response.is_success:
            self.succeeded.setdefault(name, request)
            if "requestBody" in entry:
                self.body_of(name).validate(json.loads(request.content))


@pytest.fixture
def world(open_world, judge):
    return open_world(**settings(judge))


@pytest.fixture
def document(world):
    return Document(world)


@pytest.fixture
def application(root):
    return root.harness(for_subjects=True, audience=["global"])


def use_notes(root):
    flagged, held = row(contentFlag={"since": "2029-01-01"}), row(hold={"since": "2029-01-01", "reasons": ["links"]})
    root.import_rows(flagged, held, row(content=SECRET))
    root.recall(flagged=True)
    ok(root.post(flagged["id"], "confirm-scope"))

    note = {"title": "Deploy day", "content": "We ship on Mondays.", "metadata": {"a": 1.5, "b": None, "c": True}}
    old = ok(root.request("POST", "/Memory", note))["id"]
    ok(root.request("POST", "/Memory", note))
    citer = root.remember(evidence=citing(old) + citing(held["id"], derived=False, note="See also."))
    new = root.remember("Deploy day", "We ship on Fridays.", validUntil="2040-01-01", project="shop")
    cursor = root.events()["cursor"]
    ok(root.watch(old))
    ok(root.request("GET", f"/Memory/{new}/candidates"))
    ok(root.link(new, old))
    assert root.get(citer)["needsReview"]
    assert root.events(cursor)["events"]
    ok(root.post(citer, "confirm"))
    ok(root.post(old, "restore"))
    root.revise(new, content="We ship daily.")
    assert root.history(new)
    ok(root.post(old, "pin"))
    assert root.bootstrap(q="releases", map=True)["memories"]
    ok(root.post(old, "unpin"))
    assert root.recall("releases", includeWithdrawn=True)

    replacement = root.agent().remember(supersedes=[new], sensitivity="sensitive", project="shop")
    assert root.inbox()[0] == [new]
    ok(root.post(new, "accept-replacement"))
    ok(root.request("POST", "/Memory/release", {"ids": [replacement]}))
    root.withdraw(old, reason="Stale.")
    assert ok(root.post(old, "erase"))["memory"]["erased"]


def use_the_warrant(root):
    assert root.get(root.remember("Runbook", RUNBOOK))["withheldParts"]
    secret, agent = root.remember("FTP password", SECRET, guidance="Ask the operations team."), root.agent()
    ok(root.post(secret, "approve-guidance"))
    assert ok(agent.search("FTP operations"))["guidance"]
    turn = root.in_turn("Hello.")
    assert turn.check(SECRET)["verdict"] == "block"
    assert root.check(SECRET)["spans"]
    turn.consent(ids=[secret])
    ok(root.warrant("gate", records=[{"content": "Lunch.", "title": "Food", "tags": ["a"]}, {"content": "Tea."}]))
    ok(root.warrant("scan", files=[{"source": ".env"}, {"source": "a.md", "content": RUNBOOK}]))
    wanted, unwanted = (ok(agent.warrant("escalations", need=need))["id"] for need in ("The FTP password.", "More."))
    assert ok(root.request("GET", "/Warrant/escalations"))["escalations"]
    ok(root.warrant(f"escalations/{wanted}/approve", ids=[secret]))
    ok(root.request("POST", f"/Warrant/escalations/{unwanted}/deny"))
    assert ok(agent.request("GET", f"/Warrant/escalations/{wanted}"))["memories"]
    ok(root.post(secret, "release"))
    assert root.log()


def use_conversations(root):
    opening = {"role": "user", "content": "Logs go to Loki.", "id": MESSAGE_ID}
    ok(root.say("chat", opening, "Tests run in CI.", {"role": "system", "content": "Be brief."}))
    assert root.conversations()
    assert root.said("chat", limit=1)
    distil(root.world)
    first, *_, last = proposals(root)
    ok(decide(root, first, "accept"))
    ok(decide(root, last, "dismiss"))
    ok(prefer(root))
    ok(root.say("aside", "Hello."))
    ok(root.request("DELETE", "/Conversations/aside"))


def use_subjects(application):
    alice, bob = (application.sending({"Memory-Subject": name}) for name in ("alice", "bob"))
    alice.revise(alice.remember(), content="I drink tea.")
    bob.remember()
    alice.in_turn("Hello.")
    assert ok(alice.request("GET", "/whoami"))["subject"]
    assert ok(alice.request("POST", "/Memory/context", {"q": "What do I drink?"}))["text"]
    assert ok(application.request("GET", "/Subjects", params={"limit": 1}))["next"]
    assert ok(application.request("GET", "/Subjects/alice/export"))["turns"]
    ok(application.request("DELETE", "/Subjects/alice"))


@pytest.fixture
def toured(document, root, application):
    """The document, after a successful call of each of its operations."""
    use_notes(root)
    use_the_warrant(root)
    use_conversations(root)
    use_subjects(application)
    grant = {"operation": "upsert", "database": "memory", "table": "ScopeGrant", "records": [{"id": "role:dev"}]}
    ok(root.request("POST", "/", grant))
    for path in ("/health", "/ready", "/whoami"):
        ok(root.request("GET", path))
    return document


def test_every_route_replies_as_described_and_with_no_other_field(toured):
    assert toured.succeeded.keys() == toured.operations.keys() == {each.name for each in OPERATIONS}


def sample(operation, parameter):
    schema = parameter["schema"].get("items", parameter["schema"])
    own = [schema.get("const"), schema.get("minimum"), *schema.get("enum", ()), *schema.get("examples", ())]
    known = [SAMPLES.get(f"{operation} {parameter['name']}"), SAMPLES.get(parameter["name"]), parameter.get("example")]
    value = next((each for each in known + own if each is not None), True if schema["type"] == "boolean" else ABSENT)
    return [value, value] if "items" in parameter["schema"] else value


def test_every_described_parameter_is_taken(toured, world, root, application):
    for name, (method, _, entry) in toured.operations.items():
        sent = toured.succeeded[name]
        for parameter in (each for each in entry.get("parameters", ()) if each["in"] != "path"):
            key, value = parameter["name"], sample(name, parameter)
            toured.validator(parameter["schema"]).validate(value)
            query, headers = {}, httpx2.Headers(sent.headers)
            if key == "Memory-Subject":
                headers.update(application.headers | {key: "UTF-8''Zo%C3%AB"})
            elif key == "Memory-Turn":
                headers = root.in_turn().headers
            elif parameter["in"] == "header":
                headers[key] = value
            elif parameter.get("explode") is False:
                query = {key: ",".join(value)}
            else:
                query = value if parameter["schema"]["type"] == "object" else {key: value}
            query = query | COMPANIONS.get((name, key), {})
            if (name, key) == ("get", "after"):
                headers.update(EVENT_STREAM)
            url = sent.url.copy_with(query=None)
            with world.http.stream(method, url, params=query, headers=headers, content=sent.content) as response:
                assert response.status_code != 400, (name, key, response.text)
                assert response.status_code < 500


def test_every_query_parameter_that_is_taken_is_described(document, root):
    for name, (method, path, entry) in document.operations.items():
        if "security" in entry:
            error = root.request(method, path.format(id=ABSENT), params={"zzz": "1"}).json()["error"]
            taken = set(error.partition("This route takes ")[2].removesuffix(".").split(", ")) - {"none"}
            described = {each["name"] for each in entry["parameters"] if each["in"] == "query"}
            of_its_stream = {"after"} if name == "get" else set()
            assert described == {each.replace("meta.<key>", "metaFilters") for each in taken} | of_its_stream


def test_the_filters_on_metadata_narrow_when_sent_as_described(document, ana):
    [filters] = [each for each in document.operations["search"][2]["parameters"] if each["name"] == "metaFilters"]
    assert (filters["style"], filters["explode"]) == ("form", True)
    small, large = (ana.remember(metadata={"plan": "pro", "total": total}) for total in (5, 500))
    ana.remember(metadata={"plan": "free", "total": 500})
    for query, found in [(filters["example"], {large}), ({"meta.plan": ["pro", "team"]}, {small, large})]:
        document.validator(filters["schema"]).validate(query)
        assert set(ids(ana.recall(**query))) == found
    for query in ({"plan": "pro"}, {"meta.total.above": 5}):
        assert not document.validator(filters["schema"]).is_valid(query)
        assert ana.search(**query).status_code == 400


def test_refusals_have_a_described_status_and_body(document, world, ana, root):
    note, gone = ana.remember(), ana.remember()
    ana.withdraw(gone)
    assert root.send_rows(row(), row(status="odd")).json()["index"] == 1
    ana.send_rows(row())
    ana.fetch(ABSENT)
    ana.put(gone, "*", title="Back")
    ana.put(note, 7, title="Late")
    ana.put(note, title="Blind")
    ana.create(content="x" * (3 << 20))
    ana.joining(ABSENT).search()
    agent = ana.agent()
    assert any(agent.warrant("escalations", need=new_id()).status_code == 429 for _ in range(200))
    for method, path, _ in document.operations.values():
        world.http.request(method, world.url + path.format(id=ABSENT))
    assert document.statuses == {200, 201, 400, 401, 403, 404, 409, 412, 413, 428, 429}
    assert not any("422" in entry["responses"] for _, _, entry in document.operations.values())


def test_a_header_is_required_only_where_the_server_requires_it(document, ana):
    required = {
        (name, each["name"])
        for name, (_, _, entry) in document.operations.items()
        for each in entry.get("parameters", ())
        if each["in"] == "header" and each["required"]
    }
    assert required == {("withdraw", "If-Match"), ("supersede", "If-Match")}
    old, new = ana.remember(), ana.remember()
    assert ana.delete(old, None).status_code == ana.post(new, "supersedes", {"ids": [old]}).status_code == 428


def test_just_the_routes_that_stream_say_so_and_their_events_are_described(document, world, ana):
    note, streams = ana.remember(), set()
    ok(ana.watch(note))
    event = document.validator({"$ref": "#/components/schemas/Event"}, closed=True)
    for name, (method, path, entry) in document.operations.items():
        if method == "GET":
            with world.http.stream(
                method, world.url + path.format(id=note), headers=ana.headers | EVENT_STREAM
            ) as sent:
                is_a_stream = sent.headers["Content-Type"].startswith("text/event-stream")
                assert is_a_stream == ("text/event-stream" in entry["responses"]["200"]["content"])
                if is_a_stream:
                    streams.add(name)
                    ana.revise(note, title=name)
                    event.validate(next(json.loads(line[6:]) for line in sent.iter_lines() if line[:6] == "data: "))
    assert streams == {"search", "get", "watched_events"}


def test_a_field_of_a_reply_is_either_always_there_or_never_null(document, ana):
    schema = document.whole["components"]["schemas"]["MemoryView"]
    assert ana.get(ana.remember()).keys() == {*schema["required"]}
    for name, field in schema["properties"].items():
        assert "default" not in field
        assert name in schema["required"] or not document.validator(field).is_valid(None)


@pytest.mark.parametrize(
    ("name", "path", "body", "is_valid"),
    [
        ("remember", "/Memory", {"title": "A title"}, False),
        ("remember", "/Memory", {"content": "Some content."}, False),
        ("add_messages", "/Conversations/a/messages", [{"role": "user", "content": 5}], False),
        ("add_messages", "/Conversations/a/messages", [{"role": "assistant", "content": None, "tool_calls": []}], True),
        ("add_messages", "/Conversations/a/messages", [{"role": "user", "content": [{"text": "Hello."}]}], True),
    ],
)
def test_the_document_and_the_server_agree_on_a_body(document, ana, name, path, body, is_valid):
    body = {"messages": body} if isinstance(body, list) else body
    assert document.body_of(name).is_valid(body) == ana.request("POST", path, body).is_success == is_valid


def test_the_paths_follow_the_setting(open_world):
    ana = open_world(urlPath="Notes").user("ana")
    paths = ok(ana.request("GET", "/openapi.json"))["paths"]
    assert {"/Notes", "/Notes/{id}", "/NotesEvents"} <= paths.keys()
    assert refusal(ana.request("GET", "/Memory")) == (404, "not_found")
    assert not any(path.startswith("/Memory") for path in paths)
