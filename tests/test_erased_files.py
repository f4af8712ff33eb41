"""On SQLite, erased text is in no file of the data folder, though the database is not rewritten."""

import random
import re
import sqlite3
import threading
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from alembic.command import upgrade
from alembic.config import Config
from sqlalchemy import create_engine, func, select

from agent_memory import register_memory_sink
from agent_memory.contract.write import Erasure
from agent_memory.domain.filters import HasValue, Selection, Tagged
from agent_memory.domain.memory import Memory, Stamp
from agent_memory.domain.metadata import as_data
from agent_memory.service import Service
from agent_memory.service.authz.viewer import HOST
from agent_memory.store import schema
from agent_memory.store.slotted import Slotted
from agent_memory.store.sqlite import SQLite
from agent_memory.store.tables.audit import Decision
from agent_memory.store.tables.memories import encode

AUTHOR = Stamp("ana", "import", 0)


@pytest.fixture
def service(tmp_path):
    with Service(tmp_path, engine=SQLite(tmp_path / "memory.db")) as service:
        yield service


def marks_in(home):
    """The numbers of the notes that have left any fragment in a file."""
    return {int(each) for path in home.iterdir() for each in re.findall(rb"q(\d{4})[a-z]z", path.read_bytes())}


def id_of(number):
    return f"{number * 7919 % 10007:016}"


def note(number, chance):
    """A note of any length up to several pages, each of whose fields is made of its mark."""

    def words(letter, most):
        return f"q{number:04}{letter}z" * chance.randint(1, most)

    title, content = (
        words("t", 3),
        words("c", chance.choice([3, 10, 30, 30, 100, 100, 1500])) + "é" * chance.randrange(9),
    )
    tags = tuple({"shared", words("g", 5), words("h", 5)})
    metadata = as_data({words("k", 4): words("v", 30), "amount": number / 7, "empty": ""})
    return Memory(id_of(number), "ana", title, content, ("global",), AUTHOR, 0, tags=tags, metadata=metadata)


def write(service, number, chance):
    with service.core.changing() as change:
        [memory] = change.save(note(number, chance))
        change.tx.vectors.save(memory.id, "model", np.frombuffer(b"q%04dez." % number * 48, "<f4")[None])
        variables = f"q{number:04}vz" * chance.randint(1, 20)
        change.tx.decisions.add(
            [Decision(chance.randrange(100), "given", "", memory_id=memory.id, variables=variables)]
        )


def query(home, sql):
    with closing(sqlite3.connect(home / "memory.db")) as database:
        return [each for (each,) in database.execute(sql)]


@pytest.mark.parametrize("seed", [1, *(pytest.param(each, marks=pytest.mark.slow) for each in range(2, 5))])
def test_no_fragment_of_an_erased_note_is_left_in_a_store_that_has_been_churned(service, tmp_path, seed):
    chance, standing, erased = random.Random(seed), [], set()
    for number in range(300):
        standing.append(number)
        write(service, number, chance)
        if number % 3 == 0:
            write(service, chance.choice(standing), chance)
        if number % 150 == 149:
            with service.core.database.write() as tx:
                tx.decisions.prune(before=chance.randrange(60), routine_per_user=1000)
            chance.shuffle(standing)
            while len(standing) > 20:
                some, standing = standing[:10], standing[10:]
                wanted = Erasure.model_construct(ids=[*map(id_of, some)])
                service.eraser.carry_out(HOST, service.eraser.plan(HOST, wanted))
                erased.update(some)
                assert marks_in(tmp_path) == set(standing)
    # A number may be found by chance only if it has few digits.
    whole = (tmp_path / "memory.db").read_bytes()
    assert [each for each in erased if each % 7 and np.array(each / 7, ">f8").tobytes() in whole] == []


def test_each_slot_is_either_in_use_or_zeroed_and_free(service, tmp_path):
    chance = random.Random(1)
    for number in (*range(30), *range(30)):
        write(service, number, chance)
    for number in range(10):
        service.eraser.erase(HOST, id_of(number))

    slotted = [each for table in schema.metadata.tables.values() for each in table.c if isinstance(each.type, Slotted)]
    used = [
        int(slot)
        for each in slotted
        for slot in query(tmp_path, f"SELECT DISTINCT {each.name} FROM {each.table.name} WHERE {each.name} <> ''")
    ]
    free = query(tmp_path, "SELECT slot FROM free_slots JOIN slots ON number = slot WHERE body = zeroblob(slots.size)")
    assert sorted([0, *used, *free]) == query(tmp_path, "SELECT number FROM slots")
    triggers = query(tmp_path, "SELECT name FROM sqlite_master WHERE type = 'trigger'")
    assert {f"{each.table.name}_deleted" for each in slotted} <= set(triggers)


@pytest.mark.parametrize(
    "row",
    [
        "memories (id, record, access_key, owner_id, status, needs_review, created_at, updated_at)"
        " VALUES ('id', '{}', 1, 'ana', 'active', 0, 0, 0)",
        "turns VALUES (1, 'id', 'ana', 'session', 0, 0, '{}')",
        "escalations VALUES ('id', 'ana', 'pending', 0, '{}')",
    ],
)
def test_an_older_release_that_still_has_the_store_open_cannot_write_to_it(service, tmp_path, row):
    with pytest.raises(sqlite3.IntegrityError, match="Upgrade and restart"):
        query(tmp_path, f"INSERT INTO {row}")


def test_the_space_of_old_values_is_used_again(service, tmp_path):
    chance, sizes = random.Random(1), []
    notes = [note(number, chance) for number in range(100)]
    for _ in range(20):
        with service.core.database.write() as tx:
            for each in notes:
                tx.memories.save(replace(each, content="x" * chance.randrange(3000)), tx.memories.get(each.id))
        sizes += query(tmp_path, "SELECT sum(size) FROM slots")
    assert sizes[-1] < 2 * sizes[0]


def test_an_erasure_does_not_rewrite_the_database(service, tmp_path):
    write(service, 1, random.Random(1))
    before = query(tmp_path, "PRAGMA schema_version")
    service.eraser.erase(HOST, id_of(1))
    assert query(tmp_path, "PRAGMA schema_version") == before


def test_what_a_sink_deletes_from_its_own_table_is_in_no_file(service, tmp_path):
    class Sink:
        def withdraw(self, _memory, connection):
            # This stands for the copies that SQLite leaves as it moves rows between pages.
            connection.exec_driver_sql("PRAGMA secure_delete = OFF")
            connection.exec_driver_sql("DELETE FROM copies")
            connection.exec_driver_sql("PRAGMA secure_delete = ON")

        write = withdraw

    write(service, 1, random.Random(1))
    with service.core.database.write() as tx:
        tx.connection.exec_driver_sql(
            "CREATE TABLE copies AS SELECT ? AS text", (tx.memories.get(id_of(1)).title * 900,)
        )
    undo = register_memory_sink(Sink())
    try:
        service.eraser.erase(HOST, id_of(1))
    finally:
        undo()
    assert marks_in(tmp_path) == set()


def test_others_write_while_an_erasure_waits_for_a_long_read(service, tmp_path, monkeypatch):
    chance, is_waiting, checkpoint = random.Random(1), threading.Event(), SQLite._checkpoint
    monkeypatch.setattr(SQLite, "_checkpoint", lambda *arguments: is_waiting.set() or checkpoint(*arguments))
    write(service, 1, chance)
    erasing = threading.Thread(target=service.eraser.erase, args=[HOST, id_of(1)])
    with service.core.database.read() as tx:
        assert tx.memories.get(id_of(1))
        erasing.start()
        assert is_waiting.wait(30)
        for _ in range(20):
            write(service, 2, chance)
        assert erasing.is_alive()
    erasing.join()
    assert marks_in(tmp_path) == {2}


def test_an_upgraded_store_keeps_its_values_and_loses_old_copies_by_its_first_erasure(tmp_path):
    gone = note(1, random.Random(1))
    # The keys and tags look like the numbers of slots.
    numbers = [str(each) for each in range(20)]
    kept = replace(note(2, random.Random(1)), tags=tuple(numbers), metadata=as_data(dict.fromkeys(numbers, 1.5)))
    engine = create_engine(f"sqlite:///{tmp_path / 'memory.db'}")
    with engine.begin() as connection:
        config, run = Config(attributes={"connection": connection}), connection.exec_driver_sql
        config.set_main_option("script_location", "agent_memory.store:migrations")
        upgrade(config, "0012")
        for each in gone, kept:
            columns = "id, record, access_key, owner_id, status, needs_review, created_at, updated_at"
            run(f"INSERT INTO memories ({columns}) VALUES (?, ?, 1, 'ana', 'active', 0, 0, 0)", (each.id, encode(each)))
            run("INSERT INTO tags VALUES (?, ?)", [(each.id, tag) for tag in each.tags])
            rows = [(each.id, datum.key, datum.literal, datum.text, datum.number) for datum in each.metadata]
            run("INSERT INTO data VALUES (?, ?, ?, ?, ?)", rows)
        run("PRAGMA secure_delete = OFF")
        run("INSERT INTO posts VALUES (?, 0)", (gone.title * 30,))
        run("DELETE FROM posts WHERE at = 0")
    engine.dispose()

    with Service(tmp_path, engine=SQLite(tmp_path / "memory.db")) as service:
        service.eraser.erase(HOST, gone.id)
        assert marks_in(tmp_path) == {2}
        with service.core.database.read() as tx:
            wanted = (*map(Tagged, numbers), *(HasValue(each, ("1.5",)) for each in numbers))
            assert tx.memories.last_updated(Selection((1,), conditions=wanted), None) == [kept]
            assert tx.connection.scalar(select(func.count()).where(schema.data.c.number == 1.5)) == 20
