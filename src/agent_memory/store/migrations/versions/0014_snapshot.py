"""On PostgreSQL, a snapshot of the nodes' search index takes the place of the tables that were searched."""

from alembic import op

revision = "0014"
down_revision = "0013"

# A new store never had those tables, and their names may be another program's.
HAS_OLD_TABLES = "SELECT 1 FROM pg_indexes WHERE schemaname = current_schema() AND indexname = 'passages_by_key'"
# The table is a cache, so it is kept out of the write-ahead log. Its data hardly compresses.
STATEMENTS = """
CREATE UNLOGGED TABLE snapshot (
  name text, start bigint, saved_at bigint NOT NULL, data bytea, PRIMARY KEY (name, start)
);
ALTER TABLE snapshot ALTER data SET STORAGE EXTERNAL
"""


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":
        if op.get_bind().exec_driver_sql(HAS_OLD_TABLES).first():
            op.execute("DROP TABLE postings, passages")
        for statement in STATEMENTS.split(";"):
            op.execute(statement.strip())
