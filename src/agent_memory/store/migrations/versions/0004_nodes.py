"""Counts of wrong passwords, and on PostgreSQL the search index."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

FILTERED = "number bigint NOT NULL, access_key bigint NOT NULL, valid_until bigint NOT NULL"
LANES = f"""
CREATE TABLE postings (
  {FILTERED}, length integer NOT NULL, count smallint NOT NULL, status text NOT NULL, term text COLLATE "C" NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_insert_scale_factor = 0.02);
CREATE INDEX postings_by_term ON postings (term, access_key) INCLUDE (number, valid_until, length, count, status);
CREATE INDEX postings_by_memory ON postings (number);
CREATE TABLE passages (
  {FILTERED}, space bigint NOT NULL, position integer NOT NULL, status text NOT NULL,
  signs varbit NOT NULL, embedding halfvec NOT NULL, PRIMARY KEY (number, space, position)
) WITH (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_insert_scale_factor = 0.02);
CREATE INDEX passages_by_key ON passages (space, access_key) INCLUDE (number, valid_until, position, status, signs);
CREATE INDEX memories_by_creation_bytewise ON memories (created_at, id COLLATE "C", access_key)
"""


def upgrade() -> None:
    op.create_table(
        "failures",
        sa.Column("counter", sa.Text(), primary_key=True),
        sa.Column("count", sa.Integer(), nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
    )
    op.create_index("failures_by_time", "failures", ["at"])
    for statement in LANES.split(";") if op.get_bind().dialect.name == "postgresql" else ():
        op.execute(statement)
