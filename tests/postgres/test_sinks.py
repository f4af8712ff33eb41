"""A sink has an ordinary connection, though the write's own statements are sent in batches."""

from contextlib import suppress

import pytest
from sqlalchemy import text

from agent_memory import register_memory_sink
from agent_memory.store.tables.changes import ChangeLog
from tests.support.world import ids, refusal


@pytest.fixture
def sink(request):
    def register(use):
        class Sink:
            write = withdraw = staticmethod(use)

        request.addfinalizer(register_memory_sink(Sink()))

    return register


def several_statements(memory, connection):
    connection.exec_driver_sql(f"DELETE FROM outbox; INSERT INTO outbox VALUES ('{memory.id}')")


def copying(memory, connection):
    with connection.connection.cursor() as cursor, cursor.copy("COPY outbox FROM STDIN") as copy:
        copy.write_row([memory.id])


def streaming(memory, connection):
    for (its_id,) in connection.execute(text("SELECT id FROM memories").execution_options(stream_results=True)).all():
        connection.execute(text("INSERT INTO outbox VALUES (:id)"), {"id": its_id})


def after_a_savepoint(memory, connection):
    with suppress(Exception), connection.begin_nested():
        connection.execute(text("SELECT 1 / 0"))
    connection.execute(text("INSERT INTO outbox VALUES (:id)"), {"id": memory.id})


@pytest.mark.parametrize("use", [several_statements, copying, streaming, after_a_savepoint])
def test_a_sink_finds_the_memory_stored_however_it_uses_the_connection(world, ana, sink, use):
    world.query(text("CREATE TABLE outbox (id text REFERENCES memories (id))"))
    sink(use)
    note = ana.remember()
    assert world.query(text("SELECT id FROM outbox")) == [(note,)]


def test_a_sink_that_ignores_errors_cannot_swallow_that_of_the_write(world, ana, sink, monkeypatch):
    """The driver refuses a NUL before it sends the statement, so the server knows of no failure."""

    def careless(_memory, connection):
        with suppress(Exception):
            connection.execute(text("SELECT 1"))

    sink(careless)
    append = ChangeLog.append
    monkeypatch.setattr(ChangeLog, "append", lambda log, _kind, *rest: append(log, "\0", *rest))
    assert refusal(ana.create()) == (503, "unavailable")
    assert not ids(ana.recall())
