"""On SQLite, moves the values that an erasure must clear into slots."""

import zlib

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"

SLOTTED = {
    "memories": ["record"],
    "revisions": ["record"],
    "vectors": ["data"],
    "data": ["key", "literal", "text", "number"],
    "proposals": ["record"],
    "turns": ["record"],
    "escalations": ["record"],
    "decisions": ["variables"],
}

TABLES = [
    # `body` has no type, so that SQLite converts no value, and each takes exactly `size` bytes.
    "CREATE TABLE slots (number INTEGER PRIMARY KEY, size INTEGER NOT NULL, body NOT NULL)",
    "CREATE TABLE free_slots (size INTEGER, slot INTEGER, PRIMARY KEY (size, slot)) WITHOUT ROWID",
    "CREATE TABLE tag_slots (slot INTEGER PRIMARY KEY, bucket INTEGER NOT NULL)",
    "CREATE INDEX tag_slots_by_bucket ON tag_slots (bucket)",
    "CREATE TABLE rewrites (number INTEGER PRIMARY KEY AUTOINCREMENT)",
    # A table's first page is copied when it overflows, and a VACUUM without `secure_delete` would leave the original.
    "INSERT INTO slots VALUES (0, 4050, zeroblob(4050))",
]
FREE = "INSERT INTO free_slots SELECT size, number FROM slots WHERE number = old.{};"
TRIGGERS = [
    """CREATE TRIGGER slot_freed AFTER INSERT ON free_slots
    BEGIN UPDATE slots SET body = zeroblob(size) WHERE number = new.slot; END""",
    f"""CREATE TRIGGER tags_deleted AFTER DELETE ON tags WHEN NOT EXISTS (SELECT 1 FROM tags WHERE tag = old.tag)
    BEGIN DELETE FROM tag_slots WHERE slot = old.tag; {FREE.format("tag")} END""",
    # A process of 0.1.0 does not notice the upgrade. Nobody could read its records, and a tag of digits that it wrote
    # would be taken for the number of another value's slot.
    *(
        f"""CREATE TRIGGER {table}_inserted BEFORE INSERT ON {table}
        WHEN NOT EXISTS (SELECT 1 FROM slots WHERE number = new.record)
        BEGIN SELECT RAISE(ABORT, 'The format of the store has changed. Upgrade and restart.'); END"""
        for table in ("memories", "turns", "escalations")
    ),
]
# The pages of a store that has been used hold stale copies, which only a rewrite clears.
REWRITE = [
    "INSERT INTO rewrites SELECT NULL FROM memories LIMIT 1",
    "INSERT OR IGNORE INTO jobs (kind, subject, attempts, run_at) SELECT 'scrub', '', 0, 0 FROM rewrites",
]


def upgrade() -> None:
    where = sa.text("variables <> ''")
    op.create_index("decisions_with_variables", "decisions", ["memory_id"], sqlite_where=where, postgresql_where=where)
    if (db := op.get_bind()).dialect.name != "sqlite":
        return
    for statement in TABLES:
        db.exec_driver_sql(statement)
    _move_tags(db)
    for table, columns in SLOTTED.items():
        for column in columns:
            _move(db, table, column)
            db.exec_driver_sql(
                f"CREATE TRIGGER {table}_{column}_updated AFTER UPDATE OF {column} ON {table}"
                f" WHEN old.{column} IS NOT new.{column} BEGIN {FREE.format(column)} END"
            )
        frees = " ".join(map(FREE.format, columns))
        db.exec_driver_sql(f"CREATE TRIGGER {table}_deleted AFTER DELETE ON {table} BEGIN {frees} END")
    for statement in TRIGGERS + REWRITE:
        db.exec_driver_sql(statement)


def _move(db: sa.Connection, table: str, column: str) -> None:
    last = db.exec_driver_sql("SELECT max(number) FROM slots").scalar_one()
    size, has_value = "8" if column == "number" else f"length(CAST({column} AS BLOB))", f"{column} <> ''"
    db.exec_driver_sql(
        f"INSERT INTO slots SELECT {last} + rowid, {size}, {column} FROM {table} WHERE {has_value} ORDER BY rowid"
    )
    if column == "key":
        # A slot's number could equal another key of the memory, which a blob cannot.
        db.exec_driver_sql(f"UPDATE {table} SET key = CAST(rowid AS BLOB) WHERE {has_value}")
    db.exec_driver_sql(f"UPDATE {table} SET {column} = {last} + rowid WHERE {has_value}")


def _move_tags(db: sa.Connection) -> None:
    for slot, tag in enumerate(db.exec_driver_sql("SELECT DISTINCT tag FROM tags").scalars().all(), start=1):
        db.exec_driver_sql("INSERT INTO slots VALUES (?, ?, ?)", (slot, len(tag.encode()), tag))
        db.exec_driver_sql("INSERT INTO tag_slots VALUES (?, ?)", (slot, zlib.crc32(tag.encode()) & 0xFF))
        db.exec_driver_sql("UPDATE tags SET tag = CAST(? AS BLOB) WHERE tag = ?", (slot, tag))
    db.exec_driver_sql("UPDATE tags SET tag = CAST(tag AS TEXT)")
