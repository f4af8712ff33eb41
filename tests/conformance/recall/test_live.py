"""Streams, watches and the polling feed."""

import asyncio
import json

import pytest
from websockets.exceptions import InvalidStatus

from agent_memory.api import hub
from agent_memory.api.app import build_app
from agent_memory.common.times import DAY, HOUR, MINUTE
from agent_memory.contract.write import PUT
from tests.support.listening import EVENT_STREAM, over_sse, over_websocket
from tests.support.world import ABSENT, SECRET, citing, eventually, new_id, ok, refusal, row


@pytest.fixture
def world(open_world, embeddings):
    return open_world(**embeddings.settings(), admission={"hubness": False})


@pytest.fixture(params=[over_sse, over_websocket])
def listen(request):
    return request.param


def polled(caller, cursor):
    return [(each["id"], each["kind"]) for each in caller.events(cursor)["events"]]


def test_each_kind_of_change_is_heard_in_order(ana, ben, listen):
    with listen(ben) as stream:
        old = ana.share()
        citer = ana.share(evidence=citing(old))
        ana.revise(old, title="Another")
        ana.revise(old, title="Another")
        new = ana.share(supersedes=[old])
        ana.withdraw(new)
        assert stream.until(ana.share()) == [
            *[(old, "created", 1), (citer, "created", 1), (old, "revised", 2)],
            *[(new, "created", 1), (old, "superseded", 3), (citer, "flagged", 2)],
            *[(new, "withdrawn", 2), (old, "restored", 4)],
        ]


def test_a_frame_is_an_unnamed_data_line_with_no_content(world, ana):
    with (
        world.http.stream("GET", f"{world.url}/Memory/", headers=ana.headers | EVENT_STREAM) as response,
        over_websocket(ana, "/Memory/") as socket,
    ):
        event = {"id": ana.remember(), "kind": "created", "revision": 1}
        lines = (line for line in response.iter_lines() if line and line[0] != ":")
        assert json.loads(next(lines).removeprefix("data: ")) == event
        assert next(lines).startswith("id: ")
        assert (socket.frame(), socket.cursor) == (event, None)


def test_nothing_is_heard_of_what_the_caller_may_not_have(ana, eve, root, listen):
    with listen(eve.agent()) as stream:
        team = ana.remember(scopes=["team:web"])
        citer = ana.share(evidence=citing(team))
        for hidden in (team, ana.share(content=SECRET), eve.remember(content=SECRET), ana.share(content="a\u202eb")):
            root.withdraw(hidden)
        root.import_rows(row(contentFlag={"since": "2029-01-01"}), row(status="withdrawn"))
        assert stream.until(ana.share()) == [(citer, "created", 1)]


def test_the_stream_of_one_memory_opens_alike_for_a_hidden_and_an_absent_one(ana, eve, listen):
    note = ana.remember()
    with listen(eve, f"/Memory/{note}") as hidden, listen(eve, f"/Memory/{ABSENT}") as absent:
        ana.revise(note, title="Still private")
        ana.revise(note, visibility="shared")
        ok(eve.put(ABSENT, title="Now", content="It is here."))
        assert (hidden.take(1), absent.take(1)) == ([(note, "revised", 3)], [(ABSENT, "created", 1)])


def test_a_changed_grant_applies_to_an_open_stream_from_any_node(world, ana, ben, listen):
    with listen(ben) as stream:
        for labels, expected in ((["global"], 0), (["global", "team:web"], 1)):
            world.grant("user:ben", labels)
            note = ana.remember(scopes=["team:web"])
            assert stream.until(ana.share()) == [(note, "created", 1)] * expected
        with world.another_node() as node:
            written = node.run(PUT, node.authenticator.by_token(ben.token), None, {"title": "A", "content": "B"})
        assert stream.take(1) == [(written.id, "created", 1)]


@pytest.mark.parametrize("ending", ["revoked", "removed", "expired"])
def test_a_stream_ends_with_its_credential(world, ana, ben, listen, ending):
    agent = ben.agent(expires_at=world.clock.now + HOUR)
    with listen(agent, after="now") as stream:
        assert stream.frame() == {}
        match ending:
            case "revoked":
                world.service.accounts.revoke_token(agent.token)
            case "removed":
                world.service.accounts.remove_user("ben")
            case "expired":
                world.clock.now += HOUR
        ana.share()
        assert list(stream) == []
        assert getattr(stream, "close_code", 4401) == 4401


def test_a_stream_resumes_with_no_gap_and_no_repeat_across_a_restart(world, ana, ben, root, listen):
    with listen(ben, after="now") as stream:
        assert stream.frame() == {}
    rows = [row() for _ in range(3 * hub.MOST_BEHIND)]
    root.import_rows(*rows)
    with listen(ben, after=stream.cursor) as stream:
        heard = stream.take(10)
    world.restart()
    with listen(ben, after=stream.cursor) as stream:
        heard += stream.until(ana.share())
    assert heard == [(each["id"], "created", 1) for each in rows]


def test_a_resumed_stream_applies_the_read_rule_as_it_is_now(world, ana, ben, listen):
    cursor = ben.events()["cursor"]
    ana.remember(scopes=["team:web"])
    ana.revise(ana.share(), visibility="private")
    world.grant("user:ben", ["global"])
    with listen(ben, after=cursor) as stream:
        assert stream.until(ana.share()) == []


def test_a_burst_does_not_cut_off_a_consumer_that_keeps_up(ana, root, listen):
    source = ana.share()
    root.import_rows(*(row(evidence=citing(source)) for _ in range(2 * hub.MOST_BEHIND)))
    with listen(ana, after="now") as stream:
        assert stream.frame() == {}
        ana.withdraw(source)
        assert len(stream.until(ana.share())) == 2 * hub.MOST_BEHIND + 1


async def stalled_consumer(caller, kind, after):
    """Straight on the ASGI application, as a socket's buffers would take tens of thousands of events first."""
    headers = [(name.lower().encode(), value.encode()) for name, value in (caller.headers | EVENT_STREAM).items()]
    query = f"after={after}".encode()
    scope = {"type": kind, "method": "GET", "path": "/Memory", "query_string": query, "headers": headers}
    stalled, incoming = asyncio.Event(), asyncio.Queue()
    incoming.put_nowait({"type": "websocket.connect" if kind == "websocket" else "http.request"})

    async def send(message):
        if message.get("text") or b"id:" in message.get("body", b""):
            stalled.set()
            await asyncio.Event().wait()

    serving = asyncio.create_task(build_app(caller.world.service)(scope, incoming.get, send))
    await stalled.wait()
    return serving


@pytest.mark.parametrize("kind", ["http", "websocket"])
def test_a_consumer_that_falls_behind_is_cut_off(ana, root, kind):
    async def scenario():
        serving = await stalled_consumer(ana, kind, "now")
        await asyncio.to_thread(root.import_rows, *(row() for _ in range(hub.MOST_BEHIND - 1)))
        await asyncio.to_thread(root.import_rows, row("ben", scopes=["user:ben"]))
        assert not (await asyncio.wait([serving], timeout=0.5))[0]
        await asyncio.to_thread(ana.share)
        await asyncio.wait_for(serving, 20)

    asyncio.run(scenario())


@pytest.mark.parametrize("kind", ["http", "websocket"])
def test_a_consumer_that_stalls_while_it_catches_up_is_cut_off(ana, root, kind, monkeypatch):
    monkeypatch.setattr(hub, "STALL_SECONDS", 0.2)
    cursor = ana.events()["cursor"]
    root.import_rows(*(row() for _ in range(200)))

    async def scenario():
        serving = await stalled_consumer(ana, kind, cursor)
        assert (await asyncio.wait([serving], timeout=20))[0] == {serving}

    asyncio.run(scenario())


def test_an_idle_stream_gets_heartbeats_and_with_after_a_cursor_in_each(world, ana, listen, monkeypatch):
    monkeypatch.setattr(hub, "HEARTBEAT_SECONDS", 0)
    with listen(ana, after="now") as stream:
        cursors = [stream.cursor for _ in range(3) if stream.frame() == {}]
    assert len(set(cursors)) == 3
    with world.http.stream("GET", f"{world.url}/MemoryEvents", headers=ana.headers | EVENT_STREAM) as response:
        assert ": alive" in response.iter_lines()


def test_a_stream_that_cannot_open_says_why(world, ana, monkeypatch):
    old = ana.events()["cursor"]
    world.clock.now += 31 * DAY
    cases = [
        (ana.sending({"Authorization": ""}), "/Memory", "", (401, "principal_required")),
        (ana, "/Memory/short", "", (400, "invalid_id")),
        (ana, "/MemoryEvents", "17", (400, "invalid_cursor")),
        (ana, "/Memory", old, (410, "cursor_expired")),
        (ana, "/Memory", "", (429, "too_many_streams")),
    ]
    monkeypatch.setattr(hub, "STREAMS_PER_USER", 1)
    with over_sse(ana):
        for caller, path, after, refused in cases:
            assert refusal(caller.request("GET", path, params={"after": after}, headers=EVENT_STREAM)) == refused
            with pytest.raises(InvalidStatus) as caught, over_websocket(caller, path, after):
                pass
            assert (caught.value.response.status_code, json.loads(caught.value.response.body)["code"]) == refused
    eventually(lambda: not world.service.feed.listeners)


def test_a_cursor_from_before_a_pruned_change_is_expired_even_if_the_clock_went_back(world, ana):
    start, cursor = world.clock.now, ana.events()["cursor"]
    ana.remember()
    ana.remember()
    world.clock.now += 31 * DAY
    world.service.worker.plan()
    assert world.service.worker.run_due()
    world.clock.now = start
    assert refusal(ana.request("GET", "/MemoryEvents", params={"after": cursor})) == (410, "cursor_expired")


def test_open_streams_end_when_the_server_stops(world, ana, listen, caplog):
    with listen(ana) as stream:
        world.restart()
        assert list(stream) == []
    assert caplog.text == ""


def test_the_event_feed_carries_watched_changes_and_flags_on_ones_own(ana, ben, listen):
    watched, other, last = ana.share(), ana.share(), ana.share()
    own = ben.remember(evidence=citing(other))
    with listen(ben, "/MemoryEvents") as stream:
        ana.revise(watched, title="Before the watch")
        assert ok(ben.watch(watched, last))["watched"] == [watched, last]
        ben.revise(own, title="Not a flag")
        ana.revise(watched, title="After it")
        ana.withdraw(other)
        ana.withdraw(watched)
        ana.withdraw(last)
        assert stream.until(last) == [(watched, "revised", 3), (own, "flagged", 3), (watched, "withdrawn", 4)]


def test_of_two_expiries_the_later_stands(world, ana):
    note, cursor = ana.remember(), ana.events()["cursor"]
    ok(ana.watch(note, ttlSeconds=600))
    ok(ana.watch(note, ttlSeconds=1))
    for title in ("In time", "Too late"):
        world.clock.now += 6 * MINUTE
        ana.revise(note, title=title)
    assert [each["revision"] for each in ana.events(cursor)["events"]] == [2]


@pytest.mark.parametrize(
    "read", [lambda c: c.recall(watch=True), lambda c: c.bootstrap(watch=True), lambda c: c.tool("recall", watch=True)]
)
def test_a_read_can_watch_what_it_returns(ana, read):
    note, secret, cursor = ana.remember(), ana.remember(content=SECRET), ana.events()["cursor"]
    read(ana.agent())
    ana.withdraw(secret)
    ana.withdraw(note)
    assert polled(ana, cursor) == [(note, "withdrawn")]


def test_one_unreadable_id_fails_a_watch_whole(ana, eve):
    shared, cursor = ana.share(), eve.events()["cursor"]
    assert eve.watch(shared, ana.remember()).text == eve.watch(shared, ABSENT).text == eve.fetch(ABSENT).text
    ana.withdraw(shared)
    assert polled(eve, cursor) == []
    assert refusal(ana.watch(*(new_id() for _ in range(101)))) == (400, "ids_too_many")
    for seconds in (0, 86_401, True):
        assert refusal(ana.watch(shared, ttlSeconds=seconds)) == (400, "invalid_ttl_seconds")


def test_a_poller_pages_through_the_same_feed(ana, root):
    source = ana.share()
    rows = [row(evidence=citing(source)) for _ in range(600)]
    root.import_rows(*rows)
    cursor, pages = ana.events()["cursor"], []
    ana.withdraw(source)
    for _ in range(3):
        page = ana.events(cursor)
        cursor, pages = page["cursor"], [*pages, page["events"]]
    assert list(map(len, pages)) == [500, 100, 0]
    assert [each["id"] for each in pages[0] + pages[1]] == [each["id"] for each in rows]
    assert ana.events(pages[1][-2]["eventId"])["events"] == pages[1][-1:]
