"""Every route has a method, which gives what the embedded one gives."""

import inspect
import re
import subprocess
import sys
from datetime import UTC, datetime

import httpx2
import pytest

from agent_memory import AgentMemory
from agent_memory.client import Client, Conflict, InvalidInput, NotFound, PreconditionFailed
from tests.support.clients import NOWHERE, examples_of, run_example
from tests.support.distilling import distil, settings
from tests.support.world import ABSENT, ENV_FILE, SECRET, new_id, ok, row


def test_every_route_of_the_server_is_reached(connect, open_world, judge, network):
    world = open_world(**settings(judge))
    root = world.user("root", role="super_user")
    client = connect(root, transport=network)
    assert (client.health().status, client.whoami().id) == ("ok", "root")
    assert client.set_grants([{"id": "role:dev", "read": ["global"]}]).upserted_hashes == ["role:dev"]
    imported = {"id": new_id(), "owner_id": "ana", "content": "Old.", "scopes": ["global"], "status": "active"}
    imported["content_flag"] = {"since": datetime(2029, 1, 1, tzinfo=UTC)}
    assert [each.result for each in client.import_rows([imported])] == ["created"]
    assert client.confirm_scope(imported["id"]).scope_confirmed.by == "root"

    assert (len(client.recall("old")), client.ready().status) == (1, "ok")

    old = client.remember(
        "Deploy day", "We ship on Mondays.", tags=["ops"], valid_until=datetime(2040, 1, 1, tzinfo=UTC)
    )
    new = client.remember("Deploy day", "We ship on Fridays.", id=new_id())
    assert (old.created, new.created, client.get(old.id).valid_until.year) == (True, True, 2040)
    assert not client.remember("Deploy day", "We ship on Fridays.", id=new.id).created
    assert [each.id for each in client.candidates(new.id)] == [old.id]
    assert client.supersede(new.id, 1, [old.id], revisions={old.id: 1}).supersedes == [old.id]
    assert client.restore(old.id).status == "active"
    assert [each.id for each in client.recall("releases", tag=["ops"])] == [old.id]

    cursor = client.events().cursor
    client.watch([new.id], ttl_seconds=60)
    revised = client.revise(new.id, client.get(new.id).revision, content="We ship daily.")
    assert [(each.id, each.revision) for each in client.events(cursor).events] == [(new.id, revised.revision)]
    assert client.history(new.id, limit=1)[0].content == "We ship on Fridays."
    assert client.confirm(new.id).confirmed.by == "root"
    client.pin(old.id)
    assert client.bootstrap().memories[0].section == "pinned"
    client.unpin(old.id)
    assert client.bootstrap().memories[0].section == "recent"
    assert client.withdraw(old.id, client.get(old.id).revision, reason="Stale.").withdrawn_reason == "Stale."
    client.erase(old.id)
    assert client.get(old.id).erased

    secret = client.remember("Staging", ENV_FILE, guidance="Ask the operations team.")
    assert secret.withheld[0].class_name == "credentials"
    assert client.approve_guidance(secret.id).guidance_approved
    turn = client.open_turn("Hello.")
    assert client.check(SECRET, turn=turn).verdict == "block"
    client.consent(turn, need="the staging FTP password")
    assert client.get(secret.id, turn=turn).content == SECRET
    gated = client.gate([{"id": "a", "content": "Lunch."}, {"id": "b", "content": "Tea.", "derived_from": ["gone"]}])
    assert [each.id for each in gated.records] == ["a"]
    assert client.scan([{"source": ".env"}])[0].whole
    agent = connect(root.agent())
    wanted, unwanted = agent.escalate("The staging password."), client.escalate("Anything.")
    assert {each.id for each in client.escalations()} == {wanted, unwanted}
    client.approve(wanted, [secret.id], variables=["FTP_PASS"])
    client.deny(unwanted)
    assert (agent.escalation(wanted).memories[0].content, client.escalation(unwanted).status) == (SECRET, "denied")
    assert not client.release(secret.id).withheld
    assert client.log(memory=secret.id, limit=1)[0].event == "release"
    proposal = agent.remember("Deploy day", "We ship hourly.", supersedes=[new.id], sensitivity="sensitive")
    assert [each.id for each in client.inbox().replaced] == list(proposal.pending_supersedes) == [new.id]
    assert client.accept_replacement(new.id).status == "superseded"
    client.release_all([proposal.id])
    assert not client.get(proposal.id).withheld

    chat = new_id()
    assert client.add_messages(chat, [{"role": "user", "content": "Hello.", "at": datetime.now(UTC)}]).added == 1
    assert ([each.id for each in client.conversations()], client.messages(chat)[0].speaker) == ([chat], "user")
    assert client.erase_conversation(chat) == 1

    client.add_messages(chat, [{"role": "user", "content": each} for each in ("Logs go to Loki.", "Tests run in CI.")])
    distil(world)
    first, second = client.proposals().proposals
    assert client.get(client.accept_proposal(first.id, title="Logs").id).content == first.quote.text
    client.dismiss_proposal(second.id)
    client.set_proposal_preference(accept_private=True)
    assert (client.proposals().proposals, client.proposals().accept_private) == ([], True)

    assert "Loki" in client.context("Where do logs go?")
    assert (list(client.subjects()), client.export_subject(chat).memories, client.erase_subject(chat)) == ([], [], 0)

    paths = ok(root.request("GET", "/openapi.json"))["paths"]
    reached = {(each.method.lower(), re.sub("[0-9a-f]{32}", "{id}", each.url.path)) for each in network.requests}
    assert reached == {(method, path) for path in paths for method in paths[path]}


def test_each_embedded_method_with_a_route_is_there_with_its_parameters(network):
    with Client(NOWHERE, "unused", transport=network) as client:
        for name in (name for name in dir(AgentMemory) if name[0] != "_" and name != "erase_all"):
            embedded = list(inspect.signature(getattr(AgentMemory, name)).parameters)[1:]
            assert [
                each for each in inspect.signature(getattr(client, name)).parameters if each in embedded
            ] == embedded


def test_paging_gives_everything_once_and_in_order(connect, root):
    rows = [row("root", createdAt=f"2029-01-01T00:00:0{at % 3}Z", tags=["old"]) for at in range(101)]
    root.import_rows(*rows)
    note = root.remember()
    for at in range(3):
        root.revise(note, tags=[f"t{at}"])
    client = connect(root)
    in_order = [each["id"] for each in sorted(rows, key=lambda each: (each["createdAt"], each["id"]))]

    assert [each.id for each in client.iter_memories()] == [*in_order, note]
    assert [each.revision for each in client.iter_history(note)] == [3, 2, 1]
    agent = connect(root, as_agent=True)
    for _ in range(2):
        assert [each.id for each in agent.iter_memories(tag=["old"])] == in_order
    assert list(client.iter_log(user="root")) == client.log(user="root", limit=1000)
    assert len(client.log(user="root", limit=1000)) > 200


def test_the_options_narrow_the_credential(connect, world):
    ana = world.user("ana", "global", "team:café,x")
    secret, shared = ana.remember("Staging", SECRET), ana.share()
    scoped = connect(ana, scope=["team:café,x"]).remember("Ours", "For the team.").id

    assert ana.get(scoped)["scopes"] == ["team:café,x"]
    assert {each.id for each in connect(ana).recall()} == {secret, shared, scoped}
    assert {each.id for each in connect(ana, as_agent=True).recall()} == {shared, scoped}
    assert [each.id for each in connect(ana, audience="global").recall()] == [shared]
    assert connect(ana, audience=[]).recall() == []


def test_a_server_with_another_path_is_found_through_the_environment(open_world, monkeypatch):
    ana = open_world(urlPath="Notes").user("ana")
    monkeypatch.setenv("AGENT_MEMORY_URL_PATH", "Notes")
    with Client(ana.world.url, ana.token) as client:
        assert client.get(client.remember("A", "B").id).content == "B"
        assert client.events().events == []


def test_a_refusal_has_its_class_code_and_index(connect, root):
    client = connect(root)
    note = client.remember("A", "B")
    with pytest.raises(PreconditionFailed):
        client.revise(note.id, 7, content="C")
    with pytest.raises(NotFound, match="No such memory"):
        client.get(ABSENT)
    with pytest.raises(Conflict) as conflict:
        client.approve_guidance(note.id)
    with pytest.raises(InvalidInput) as invalid:
        client.import_rows([row(), row(content="")])
    assert (conflict.value.code, invalid.value.code, invalid.value.index) == ("no_guidance", "content_required", 1)


@pytest.mark.parametrize(
    ("use", "code"),
    [
        *((lambda c, id=id: c.get(id), "invalid_id") for id in ("", "..", "bootstrap", f"{ABSENT}/history", "a?b#c")),
        (lambda c: c.remember("A", "B", id=""), "invalid_id"),
        (lambda c: c.recall(tagz=["misspelt"]), "unsupported_fields"),
        (lambda c: c.recall("hush " * 20_000), "invalid_payload"),
        (lambda c: c.recall("hush \ud800"), "invalid_payload"),
        (lambda c: c.remember("hush \ud800", "B"), "invalid_payload"),
        (lambda c: c.remember("hush", object()), "invalid_payload"),
        (lambda c: c.recall(turn="hush\r\nMemory-As: x"), "turn_not_found"),
    ],
)
def test_what_could_become_another_request_is_not_sent(use, code, network):
    with (
        Client(NOWHERE, "t", transport=network) as client,
        pytest.raises((InvalidInput, NotFound)) as raised,
    ):
        use(client)
    assert (raised.value.code, raised.value.__context__, network.requests) == (code, None, [])
    assert "hush" not in repr(raised.value)


def test_a_newer_servers_fields_are_kept(open_client, network):
    network.faults = [httpx2.Response(200, json={"id": "ana", "kind": "agent", "read": [], "write": [], "quota": 5})]
    assert open_client(NOWHERE, "t", transport=network).whoami().model_extra == {"quota": 5}


def test_importing_the_client_loads_no_server_database_or_model():
    code = "import sys, agent_memory.client; print(*sys.modules)"
    loaded = set(
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    )
    heavy = {"fastapi", "starlette", "uvicorn", "mcp", "sqlalchemy", "sqlite3", "onnxruntime", "tokenizers"}
    assert "httpx2" in loaded
    assert not loaded & {*heavy, "huggingface_hub"}


@pytest.mark.parametrize("code", examples_of("client"), ids=lambda _: "example")
def test_an_example_of_the_manual_runs(code, ana, monkeypatch):
    run_example(code, ana.harness(), monkeypatch)
