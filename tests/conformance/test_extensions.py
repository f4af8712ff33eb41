"""What a host program can add: sinks, a resolver, sections and annotators."""

from contextlib import ExitStack
from dataclasses import FrozenInstanceError

import pytest
from sqlalchemy import text

import agent_memory
from agent_memory import HostUser, can_read_labels, scan_memories
from tests.support.listening import over_sse
from tests.support.outbox import CREATE, READ, Outbox
from tests.support.world import SECRET, Caller, citing, ids, ok, refusal, row


@pytest.fixture
def undo():
    with ExitStack() as stack:
        yield stack.callback


def test_a_sink_hears_each_changed_row_once_and_no_no_op(world, ana, root, undo):
    world.query(text(CREATE))
    old = ana.share(content=SECRET)
    citer = ana.remember(evidence=citing(old))
    undo(agent_memory.register_memory_sink(Outbox()))

    new = ana.share(supersedes=[old])
    ana.revise(new, title="A title")
    ok(ana.post(new, "pin"))
    ok(ana.post(new, "erase"))
    root.import_rows(imported := row())

    assert world.query(text(READ)) == [
        *[("write", new, 1), ("write", old, 2), ("write", citer, 2)],
        *[("withdraw", new, 2), ("write", old, 3), ("write", imported["id"], 1)],
    ]


def test_a_sink_that_raises_rolls_everything_back(world, ana, undo, caplog):
    class Failing(Outbox):
        def write(self, memory, connection):
            super().write(memory, connection)
            if memory.status == "superseded":
                raise ValueError(memory.content)

    world.query(text(CREATE))
    old = ana.remember(content="walrus")
    undo(agent_memory.register_memory_sink(Failing()))
    assert refusal(ana.create(supersedes=[old])) == (500, "internal_error")
    assert (ids(ana.recall()), world.query(text(READ))) == ([old], [])
    assert "ValueError" in caplog.text
    assert "walrus" not in caplog.text


@pytest.fixture
def sessions(undo):
    """The host's own credentials, by the header `X-Session`."""
    known = {"kim": HostUser("kim", "dev", "person"), "bot": HostUser("kim", "dev")}

    def resolver(request, next):
        return known.get(request.headers["X-Session"]) if "X-Session" in request.headers else next()

    undo(agent_memory.set_principal_resolver(resolver))
    return known


def session(world, name):
    return Caller(world, "kim", "none", {"X-Session": name})


def test_a_resolver_maps_the_hosts_credentials_on_every_door(world, ana, sessions):
    world.grant("role:dev", ["global"], ["global"])
    kim, bot = session(world, "kim"), session(world, "bot")
    secret, note = kim.remember(content=SECRET), ana.share()
    assert kim.get(secret)["author"]["source"] == "host"
    assert ids(bot.recall()) == ids(kim.tool("recall")["memories"]) == [note]
    assert ids(kim.sending({"Memory-As": "agent"}).recall()) == [note]
    assert refusal(session(world, "unknown").search()) == (401, "principal_required")

    sessions["odd"] = {"id": "root"}
    assert refusal(session(world, "odd").search()) == (500, "internal_error")
    world.service.accounts.remove_user("kim")
    assert refusal(kim.search()) == (401, "principal_required")


def test_a_stream_ends_when_the_host_no_longer_knows_its_caller(world, ana, sessions):
    world.grant("role:dev", ["global"])
    with over_sse(session(world, "kim")) as stream:
        assert stream.until(ana.share()) == []
        del sessions["kim"]
        ana.share()
        assert list(stream) == []


def test_a_section_is_packed_in_its_place_and_through_the_viewer(ana, ben, undo, caplog):
    rule, own = ben.share(), ana.remember()
    hidden = [ben.remember(), ben.share(content=SECRET), ben.share(validUntil="2020-01-01"), "no such id"]
    asked = []

    def section(principal, q):
        asked.append((principal, q))
        return [*hidden, rule]

    undo(agent_memory.register_bootstrap_section("broken", lambda _principal, q: int(q)))
    undo(agent_memory.register_bootstrap_section("rules", section))
    packed = ana.agent().bootstrap(q="walrus")["memories"]
    assert [(each["id"], each["section"]) for each in packed] == [(rule, "rules"), (own, "relevant")]
    assert "section broken failed" in caplog.text
    assert "walrus" not in caplog.text

    [(principal, q)] = asked
    assert (principal.id, principal.super_user, principal.source, q) == ("ana", False, "token", "walrus")
    assert principal.read == principal.write == ("global", "team:web", "user:ana")
    assert [can_read_labels(principal, labels) for labels in (["team:ops", "global"], ["team:ops"])] == [True, False]
    with pytest.raises(FrozenInstanceError):
        principal.super_user = True
    with pytest.raises(TypeError):
        can_read_labels({"read": ["global"]}, ["global"])


def test_an_annotator_cannot_add_drop_reorder_or_change_hits(ana, undo, caplog):
    notes, secret = [ana.remember(tags=["a"]) for _ in range(2)], ana.remember(content=SECRET)

    def meddling(_principal, hits):
        hits.reverse()
        hits.pop().tags.clear()
        return {each.id: {"hits": len(hits)} for each in hits} | {secret: 1}

    undo(agent_memory.register_search_annotator("meddling", meddling))
    undo(agent_memory.register_search_annotator("odd", lambda _principal, hits: {hits[0].id: object()}))
    assert [(each["id"], each["tags"], each.get("annotations")) for each in ana.agent().recall()] == [
        (notes[1], ["a"], None),
        (notes[0], ["a"], {"meddling": {"hits": 1}}),
    ]
    assert "annotator odd failed" in caplog.text


def test_a_scan_gives_trusted_code_every_memory_in_order(ana, root):
    rows = [row(createdAt="2020-01-01", id=f"stored-memory-{number:04}") for number in range(120)]
    root.import_rows(*rows)
    secret, gone = ana.remember(content=SECRET), ana.remember()
    ana.withdraw(gone)
    assert [each.id for each in scan_memories()] == [*ids(rows), secret]
    after = f"2020-01-01T00:00:00Z,{rows[-1]['id']}"
    assert [each.id for each in scan_memories(after, include_inactive=True)] == [secret, gone]


def test_an_async_hook_is_refused_since_it_would_never_run():
    class Sink:
        async def write(self, memory, connection): ...

        withdraw = write

    with pytest.raises(TypeError, match="async"):
        agent_memory.register_memory_sink(Sink())
    with pytest.raises(TypeError, match="async"):
        agent_memory.register_search_annotator("mood", Sink().write)


def test_a_role_that_the_host_gave_once_is_not_kept(world):
    undo = agent_memory.set_principal_resolver(lambda request, next: HostUser("bob", role="super_user"))
    assert ok(world.http.get(f"{world.url}/whoami"))["read"] == ["*"]
    undo()
    assert ok(world.token("bob").request("GET", "/whoami"))["read"] == ["user:bob"]


def test_of_several_open_stores_one_must_be_named(world, ana, open_world):
    note = ana.remember()
    open_world()
    with pytest.raises(agent_memory.AgentMemoryError, match="home"):
        list(scan_memories())
    assert [each.id for each in scan_memories(home=world.home)] == [note]
