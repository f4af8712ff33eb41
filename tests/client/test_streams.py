"""A stream goes on with no gap and no repeat, or says why it cannot."""

from itertools import islice

import httpx2
import pytest

from agent_memory.api.server import listen
from agent_memory.client import Gone, InvalidInput, NotAuthenticated, Unavailable
from agent_memory.common.times import DAY
from tests.support.clients import NOWHERE
from tests.support.world import SECRET


def heard(events, count):
    return [(each.id, each.kind) for each in islice(events, count)]


def frames(text):
    return httpx2.Response(200, headers={"Content-Type": "text/event-stream"}, content=text.encode())


def test_a_stream_misses_and_repeats_nothing_across_a_restart(connect, world, ana, monkeypatch):
    port = httpx2.URL(world.url).port
    monkeypatch.setattr("tests.support.world.listen", lambda host, _: listen(host, port))
    client = connect(ana, as_agent=True)
    ana.remember()
    with client.stream() as events:
        first, _ = ana.remember(), ana.remember("Staging", SECRET)
        seen = next(events)
        world.restart()
        second = ana.remember()
        ana.withdraw(first)
        assert [seen.id, *heard(events, 2)] == [first, (second, "created"), (first, "withdrawn")]
    with client.stream(after=seen.event_id) as events:
        assert heard(events, 1) == [(second, "created")]


def test_a_stream_can_be_of_one_memory_or_of_the_watched(connect, ana):
    client, (one, watched, other) = connect(ana), (ana.remember() for _ in range(3))
    client.watch([watched])
    with client.stream(one) as of_one, client.stream(watched=True) as of_watched:
        for each in (other, one, watched):
            ana.withdraw(each)
        assert heard(of_one, 1) + heard(of_watched, 1) == [(one, "withdrawn"), (watched, "withdrawn")]
    with pytest.raises(InvalidInput), client.stream(one, watched=True):
        pass


def test_an_old_cursor_and_a_lost_credential_end_a_stream(connect, world, ana, pauses):
    client = connect(ana)
    cursor = client.events().cursor
    world.clock.now += 31 * DAY
    with client.stream(after=cursor) as events, pytest.raises(Gone):
        next(events)
    with connect(ana.agent(expires_at=world.clock.now + DAY)).stream() as events:
        note = ana.remember()
        assert next(events).id == note
        world.clock.now += 2 * DAY
        ana.remember()
        with pytest.raises(NotAuthenticated):
            next(events)


def test_a_stream_resumes_from_the_last_whole_frame_and_gives_up_in_the_end(open_client, network, pauses):
    event = 'data: {"id": "m", "kind": "created", "revision": 1}\n'
    network.faults = [
        frames(f": open\n\n{event}id: c1\n\nid: c2\n\n{event}id: cut-of"),
        httpx2.Response(502, headers={"Retry-After": "9"}),
        httpx2.Response(200, text="A portal."),
        frames("data: junk\nid: c9\n\n"),
        frames(f"{event}id: c3\n\n"),
        *(httpx2.ConnectError("Down.") for _ in range(20)),
    ]
    with open_client(NOWHERE, "t", transport=network).stream(after="c0", patience=20) as events:
        assert [each.event_id for each in islice(events, 2)] == ["c1", "c3"]
        with pytest.raises(Unavailable):
            next(events)
    assert [each.url.params["after"] for each in network.requests[:6]] == ["c0", "c2", "c2", "c2", "c2", "c3"]
    assert pauses[1] == 9
    assert 15 <= sum(pauses[4:]) <= 20
