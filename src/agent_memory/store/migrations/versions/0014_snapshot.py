"""On PostgreSQL, a snapshot of the nodes' search index takes the place of the tables that were searched."""

from alembic import op

revision = "0014"
down_revision = "0013"

# The table is a cache, so it is kept out of the write-ahead log. Its data hardly compresses.
STATEMENTS = """
DROP TABLE IF EXISTS postings, passages;
CREATE UNLOGGED TABLE snapshot (
  name text, start bigint, saved_at bigint NOT NULL, data bytea, PRIMARY KEY (name, start)
);
ALTER TABLE snapshot ALTER data SET STORAGE EXTERNAL
"""


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":
        for statement in STATEMENTS.split(";"):
            op.execute(statement.strip())
