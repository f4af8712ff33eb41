"""The schema, its migrations, and stores that earlier releases wrote."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from agent_memory.contract.recall import BOOTSTRAP, HISTORY
from agent_memory.errors import BadSetting
from agent_memory.service import Service
from agent_memory.store import schema
from agent_memory.store.database import Database

STORES = Path(__file__).with_name("stores")


def test_the_migrations_build_the_schema(engine, tmp_path):
    opened = engine(tmp_path)
    with closing(Database(opened)), opened.begin(write=False) as connection:
        # The retrievers and the index in bytewise order are PostgreSQL's alone.
        shared = {
            "include_name": lambda name, *_: name not in ("postings", "passages", "memories_by_creation_bytewise")
        }
        context = MigrationContext.configure(connection, opts=shared)
        assert compare_metadata(context, schema.metadata) == []
        assert context.get_current_revision() == schema.REVISION


def test_a_store_from_a_newer_release_is_refused(tmp_path):
    Service(tmp_path).close()
    with closing(sqlite3.connect(tmp_path / "memory.db")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(BadSetting, match="newer"):
        Service(tmp_path)


def test_guidance_that_an_older_store_had_not_approved_reaches_the_inbox(tmp_path):
    with closing(sqlite3.connect(tmp_path / "memory.db")) as database, database:
        database.executescript((STORES / "0003.sql").read_text(encoding="utf-8"))
        [(waiting,)] = database.execute(
            "UPDATE memories SET owner_id = 'root',"
            " record = json_set(record, '$.guidance', 'Be brief.', '$.guidance_approved', json('false'))"
            " WHERE id = (SELECT min(id) FROM memories WHERE status = 'active') RETURNING id"
        )
    with Service(tmp_path) as service:
        inbox = service.inboxes.of(service.authenticator.by_password("root", "fixture", "test"))
    assert [each.memory.id for each in inbox.to_approve.tasks] == [waiting]


@pytest.mark.parametrize("dump", sorted(STORES.glob("*.sql")), ids=lambda path: path.stem)
def test_a_store_of_each_format_opens_whole(tmp_path, dump):
    """Each dump has beside it what its release answered. Never change either; add a pair for a new format."""
    with closing(sqlite3.connect(tmp_path / "memory.db")) as database:
        database.executescript(dump.read_text(encoding="utf-8"))
    then = json.loads(dump.with_suffix(".json").read_text(encoding="utf-8"))

    with Service(tmp_path) as service:
        person = service.authenticator.by_password("root", "fixture", "test")
        for memory in then["memories"]:
            assert service.reader.get(person, memory["id"]).memory.model_dump(mode="json").items() >= memory.items()
        agent = service.authenticator.by_token(then["token"])
        assert [[each.id, each.section] for each in service.run(BOOTSTRAP, agent, fields={}).memories] == then[
            "bootstrap"
        ]
        for memory_id, revisions in then.get("history", {}).items():
            kept = service.run(HISTORY, person, memory_id, {}).model_dump(mode="json")["revisions"]
            assert all(now.items() >= old.items() for now, old in zip(kept, revisions, strict=True))
