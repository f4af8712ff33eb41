"""The schema and its migrations."""

import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from agent_memory.errors import BadSetting
from agent_memory.service import Service
from agent_memory.store import schema
from agent_memory.store.database import Database
from agent_memory.store.sqlite import SQLite


def test_the_migrations_build_the_schema(engine, tmp_path):
    opened = engine(tmp_path)
    with closing(Database(opened)), opened.begin(write=False) as connection:
        of_postgres = "snapshot", "memories_by_creation_bytewise"
        of_sqlite = "slots", "free_slots", "tag_slots", "rewrites"
        shared = {"include_name": lambda name, *_: name not in of_postgres + of_sqlite}
        context = MigrationContext.configure(connection, opts=shared)
        assert compare_metadata(context, schema.metadata) == []
        assert context.get_current_revision() == schema.REVISION


@pytest.mark.parametrize(("revision", "cause"), [("9999", "newer"), ("0005", "0005, from a build before the first")])
def test_a_store_of_an_unknown_format_is_refused_and_left_as_it_is(tmp_path, revision, cause):
    Database(SQLite(tmp_path / "memory.db")).close()
    with closing(sqlite3.connect(tmp_path / "memory.db")) as database:
        with database:
            database.execute("UPDATE alembic_version SET version_num = ?", [revision])
        before = list(database.iterdump())
        with pytest.raises(BadSetting, match=cause):
            Service(tmp_path)
        assert list(database.iterdump()) == before
