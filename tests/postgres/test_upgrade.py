"""The upgrade of a released store, which was searched in tables of its own with pgvector."""

import sqlite3
from contextlib import closing

import psycopg
from sqlalchemy import inspect

from agent_memory.contract.recall import SEARCH
from agent_memory.service import Service
from agent_memory.store.database import Database
from agent_memory.store.postgres import PostgreSQL
from tests.conformance.test_released_formats import RELEASED, THEN, check
from tests.support.world import Clock


def released_store(postgres):
    """The schema that the release made on PostgreSQL, with the rows of its store on SQLite."""
    with closing(sqlite3.connect(":memory:")) as source, psycopg.connect(url := postgres.database()) as target:
        source.executescript((RELEASED / "0006.sql").read_text(encoding="utf-8"))
        target.execute((RELEASED / "0006.postgres.sql").read_text(encoding="utf-8"))
        # Foreign keys are then not checked, so the tables can come in any order.
        target.execute("SET session_replication_role = replica")
        for (table,) in source.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            rows = source.execute(f"SELECT * FROM {table}")
            columns = [each[0] for each in rows.description]
            with target.cursor().copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
            if "number" in columns:
                target.execute(f"SELECT setval('{table}_number_seq', max(number)) FROM {table}")
    return url


def tables(database):
    with database.read() as tx:
        return {*inspect(tx.connection).get_table_names()}


def test_the_released_store_opens_whole_and_needs_the_extension_no_more(postgres, url, tmp_path):
    old = released_store(postgres)
    with Service(tmp_path, clock=(clock := Clock()), engine=PostgreSQL(old)) as service:
        with psycopg.connect(old) as connection:
            connection.execute("DROP EXTENSION vector")
        with closing(Database(PostgreSQL(url))) as new:
            assert tables(service.core.database) == tables(new)
        ana = service.authenticator.by_token(THEN["tokens"]["ana"]["person"])
        found = service.run(SEARCH, ana, fields={"q": "Fridays"}).memories
        assert found[0].id == "released-fridays"
        check(service, clock)


def test_a_new_store_leaves_another_programs_tables_alone(postgres):
    with psycopg.connect(url := postgres.database()) as connection:
        connection.execute("CREATE TABLE postings (job text); CREATE TABLE passages (verse text)")
    with closing(Database(PostgreSQL(url))) as database:
        assert {"postings", "passages"} <= tables(database)
