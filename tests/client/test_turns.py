"""A turn's block reads through the gate, and what was allowed in it ends with it."""

import asyncio

import httpx2
import pytest

from agent_memory.client import Client, NotFound, Unavailable
from tests.support.world import DIVORCE, ENV_FILE, SECRET, refusal


def test_a_turn_gates_even_a_person_and_checks_for_its_audience(connect, ana):
    ana.remember("Dave", DIVORCE, tags=["private"], guidance="Keep small talk to work.", scopes=["global"])
    ana.remember("Mine", "Dave likes tea.")
    shared, client = ana.share("Dave's desk", "Dave sits by the window."), connect(ana)
    with client.turn("Who is Dave?", audience=["global"]) as turn:
        found = turn.recall("Dave")
        assert ([each.id for each in found], found.guidance) == ([shared], ("Keep small talk to work.",))
        assert [each.id for each in turn.iter_memories()] == [shared]
        assert (turn.check(DIVORCE).verdict, turn.check("He sits by the window.").verdict) == ("block", "allow")
        turn.close()
    assert len(client.recall("Dave")) == 3


def test_a_consent_holds_in_its_own_block_and_no_longer(connect, ana):
    secret, client = ana.remember("Staging", ENV_FILE), connect(ana.harness())
    with client.turn("Show me the staging FTP password.") as asked, client.turn("Hello.") as other:
        assert (asked.get(secret).content, other.recall("staging")) == (SECRET, [])
        other.consent(ids=[secret])
        assert other.get(secret).content == ENV_FILE
    with pytest.raises(ZeroDivisionError), client.turn(session="chat") as named:
        raise ZeroDivisionError

    assert refusal(ana.joining(asked.handle).fetch(secret)) == (404, "turn_not_found")
    with pytest.raises(NotFound, match="No such turn"):
        named.recall()


def test_a_check_that_fails_raises(connect, ana, network, pauses):
    with connect(ana, transport=network).turn() as turn:
        network.faults = [httpx2.ReadTimeout("Slow.") for _ in range(3)]
        with pytest.raises(Unavailable):
            turn.check("Anything.")


def test_the_blocking_client_works_inside_an_event_loop(ana):
    note = ana.remember()

    async def as_in_a_notebook():
        with Client(ana.world.url, ana.token) as client, client.turn() as turn:
            return [each.id for each in turn.iter_memories()]

    assert asyncio.run(as_in_a_notebook()) == [note]
