"""A call is repeated only where that is safe, and never misreports what became of a write."""

import logging
import socket
import traceback

import httpx2
import pytest

from agent_memory.client import (
    AgentMemoryError,
    NotAuthenticated,
    OutcomeUnknown,
    PreconditionFailed,
    TooManyRequests,
    Unavailable,
)
from tests.support.clients import NOWHERE
from tests.support.stand_ins import StandIn
from tests.support.world import ABSENT, SECRET

pytestmark = pytest.mark.usefixtures("pauses")


def refusal(status, code, seconds=None):
    headers = {} if seconds is None else {"Retry-After": str(seconds)}
    message = "Not now." + f" Try again in {seconds} s." * (status == 429)
    return httpx2.Response(status, json={"error": message, "code": code}, headers=headers)


class Stranger(StandIn):
    def __init__(self):
        self.reply, self.paths = None, []

    def answer(self, request, _body):
        self.paths.append(request.path.partition("?")[0])
        return self.reply


def test_a_lost_reply_neither_doubles_a_write_nor_fails_it(connect, ana, network):
    client = connect(ana, transport=network)
    network.faults = [network.LOST]
    note = client.remember("A", "B")
    assert note.created
    assert [each["id"] for each in ana.recall()] == [note.id]

    network.faults = [network.LOST]
    with pytest.raises(OutcomeUnknown) as raised:
        client.revise(note.id, 1, content="C")
    assert (raised.value.id, ana.get(note.id)["revision"]) == (note.id, 2)

    network.faults = [httpx2.ReadTimeout("It never arrived.")]
    assert client.revise(note.id, 2, content="D").revision == 3

    network.faults = [httpx2.ConnectError("Down."), refusal(429, "too_many_attempts", 1)]
    with pytest.raises(PreconditionFailed):
        client.revise(note.id, 1, content="E")

    network.faults = [network.LOST]
    with pytest.raises(OutcomeUnknown):
        client.withdraw(note.id, 3)
    assert ana.get(note.id)["status"] == "withdrawn"


def test_what_would_happen_twice_is_repeated_only_if_it_was_not_sent(connect, ana, network):
    client, secret = connect(ana, transport=network), ana.remember("Staging", SECRET)
    for call in (lambda: client.escalate("A password."), lambda: client.release(secret), client.open_turn):
        network.faults, network.requests = [network.LOST], []
        with pytest.raises(OutcomeUnknown):
            call()
        assert len(network.requests) == 1

    network.faults = [httpx2.ConnectError("Down.")]
    client.escalate("Another.")
    assert sorted(each.need for each in client.escalations()) == ["A password.", "Another."]


def test_pauses_grow_are_bounded_and_honour_retry_after(open_client, network, pauses):
    client = open_client(NOWHERE, "t", transport=network, retries=7)
    network.faults = [refusal(503, "unavailable") for _ in range(8)]
    with pytest.raises(Unavailable, match=r"^Not now\.$"):
        client.recall()
    assert (len(pauses), pauses[:5], max(pauses) <= 5) == (7, sorted(pauses[:5]), True)

    pauses.clear()
    network.faults = [refusal(503, "unavailable", 7), refusal(429, "too_many_checks", 9), refusal(429, "slow", 600)]
    with pytest.raises(TooManyRequests) as raised:
        client.check("A draft.")
    assert (pauses, raised.value.seconds, str(raised.value)) == ([7, 9], 600, "Not now. Try again in 600 s.")


def test_a_failure_of_the_server_is_not_repeated_and_leaves_a_write_in_doubt(open_client, network, pauses):
    client = open_client(NOWHERE, "t", transport=network)
    network.faults = [refusal(500, "internal_error"), refusal(500, "internal_error")]
    with pytest.raises(AgentMemoryError) as read:
        client.recall()
    with pytest.raises(AgentMemoryError) as write:
        client.remember("A", "B")
    assert (read.value.code, write.value.code, pauses) == ("internal_error", "outcome_unknown", [])


def test_a_dead_server_is_unavailable_and_nothing_is_in_doubt(open_client):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(Unavailable) as raised:
            open_client(f"http://127.0.0.1:{unheard.getsockname()[1]}", "t").remember("A", "B")
    assert raised.value.code == "unavailable"


def test_a_silent_server_runs_into_the_timeout(open_client):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        client = open_client(f"http://127.0.0.1:{silent.getsockname()[1]}", "t", timeout=0.02, retries=0)
        with pytest.raises(Unavailable, match="Timeout"):
            client.recall()


def test_an_answer_that_is_not_ours_is_unavailable_and_is_not_quoted(open_client):
    with Stranger() as stranger:
        client = open_client(stranger.url, "hush-token", retries=0)
        for reply in [
            (200, {}, b"<html>hush</html>"),
            (200, {}, b"{}"),
            (200, {}, b'{"verdict": "hush", "pinned": "hush"}'),
            (200, {"Content-Encoding": "gzip"}, b"hush"),
            (200, {"Content-Length": 99}, b'{"verdict": "allow"}'),
            (404, {}, b'{"detail": "hush"}'),
            (502, {"Retry-After": "soon"}, b"hush \xff"),
            (307, {"Location": f"{stranger.url}/elsewhere"}, b'{"verdict": "allow"}'),
        ]:
            stranger.reply = reply
            for call, kind in ((client.check, Unavailable), (client.pin, OutcomeUnknown)):
                with pytest.raises(Unavailable) as raised:
                    call(ABSENT)
                assert (type(raised.value), raised.value.__context__) == (kind, None)
                assert "hush" not in repr(raised.value)
    assert "/elsewhere" not in stranger.paths


def test_no_text_query_or_credential_reaches_a_log_or_an_error(connect, open_client, ana, caplog):
    caplog.set_level(logging.DEBUG)
    word, client = "zanzibar", connect(ana)
    note = client.remember(word, word)
    assert client.recall(word)
    client.withdraw(note.id, 1, reason=word)
    with pytest.raises(NotAuthenticated) as raised:
        open_client(ana.world.url, f"wrong-{word}").recall(word)

    # The server shares this process, and pytest's own handler switches its access log on.
    logged = [each.getMessage() for each in caplog.records if each.name != "uvicorn.access"]
    told = str(logged) + "".join(traceback.format_exception(raised.value)) + repr(client)
    assert "send_request_headers" in told
    assert word not in told
    assert ana.token not in told
