"""A write makes few round trips under the lock, and sending statements together changes no outcome."""

from contextlib import suppress
from dataclasses import replace

import pytest
from sqlalchemy import event, text

from agent_memory.contract.conversations import ADD_MESSAGES
from agent_memory.contract.write import PUT
from agent_memory.errors import Unavailable
from tests.support.world import ids, refusal


def test_a_write_needs_one_round_trip_once_it_has_the_lock(world, ana):
    service, sent = world.service, []
    viewer = service.authenticator.by_token(ana.token)
    ana.remember("Lunch", "Soup.")
    # Each statement that passes through SQLAlchemy is a round trip, and takes those along that wait.
    event.listen(service.core.database._engine._engine, "before_cursor_execute", lambda *each: sent.append(each[2]))

    def under_the_lock():
        first = sent.index("SELECT")
        count = sent.index("COMMIT", first) - first
        sent.clear()
        return count

    note = service.run(PUT, viewer, None, {"title": "Lunch", "content": "Soup and bread.", "tags": ["a", "b"]})
    assert under_the_lock() == 1
    service.run(PUT, viewer, note.id, {"content": "Salad.", "tags": ["c"]}, [1])
    assert under_the_lock() == 1

    counts = []
    for size in (1, 2, 20):
        messages = [{"role": "user", "content": f"Message {each} of {size}."} for each in range(size)]
        service.run(ADD_MESSAGES, viewer, "chat", {"messages": messages})
        counts.append(under_the_lock())
    assert counts[1] == counts[2], counts


@pytest.mark.parametrize("table", ["memories", "changes"])
def test_a_statement_that_fails_after_it_waited_fails_the_whole_write(world, ana, table, caplog):
    kept = ana.remember()
    world.query(text(f"ALTER TABLE {table} ADD CONSTRAINT refusing CHECK (false) NOT VALID"))
    assert refusal(reply := ana.create("Doomed", "The quokka incident.")) == (503, "unavailable")
    assert "quokka" not in reply.text + caplog.text

    world.query(text(f"ALTER TABLE {table} DROP CONSTRAINT refusing"))
    later = ana.remember()
    assert ids(ana.recall()) == [later, kept]


def test_a_second_failure_in_one_round_trip_is_not_logged(world, ana, caplog):
    note = ana.remember()
    world.query(text("ALTER TABLE memories ADD CONSTRAINT refusing CHECK (false) NOT VALID"))

    def write():
        with world.service.core.database.write() as tx:
            tx.memories.save(replace(stored := tx.memories.get(note), title="Quokka"), stored)
            tx.memories.get("no\0id")

    with pytest.raises(Unavailable):
        write()
    assert not caplog.records


def test_nothing_of_an_abandoned_write_is_left_on_its_connection(world, ana):
    database, note = world.service.core.database, ana.remember()
    with suppress(KeyError), database.write(lambda tx: tx.memories.get(note)) as tx:
        tx.changes.append("embedded", tx.memories.get(note), 0)
        raise KeyError
    with database.write(lambda tx: tx.memories.get(note)) as tx:
        assert tx.changes.head() == 1
    with world.another_node() as other:
        other.run(PUT, other.authenticator.by_token(ana.token), note, {"title": "New"}, [1])
    with database.read() as tx:
        assert tx.memories.get(note).title == "New"


def test_an_expected_read_is_made_again_after_a_change(world, ana):
    note = ana.remember()
    with world.service.core.database.write(lambda tx: tx.memories.get(note)) as tx:
        assert tx.memories.get(note).title == "A title"
        tx.connection.execute(text("UPDATE memories SET record = replace(record, 'A title', 'New')"))
        assert tx.memories.get(note).title == "New"
    with world.service.core.database.write(lambda tx: tx.memories.get(note)) as tx:
        tx.memories.save(replace(stored := tx.memories.get(note), title="Newer"), stored)
        assert tx.memories.get(note).title == "Newer"


def test_a_write_whose_connection_is_lost_before_its_commit_says_so(world, ana, postgres, url):
    note = ana.remember()

    def write():
        with world.service.core.database.write() as tx:
            tx.changes.append("embedded", tx.memories.get(note), 0)
            postgres.disconnect(url)

    with pytest.raises(Unavailable):
        write()
    assert ana.create().is_success
    assert world.query(text("SELECT kind FROM changes")) == [("created",)] * 2
