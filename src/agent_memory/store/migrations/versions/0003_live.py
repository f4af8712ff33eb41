"""History, watches, and what the feed needs to know of each change."""

import os

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("changes", sa.Column("access_key", sa.BigInteger()))
    op.add_column("changes", sa.Column("cause", sa.Text()))
    op.create_table(
        "revisions",
        sa.Column("memory_id", sa.Text(), sa.ForeignKey("memories.id"), primary_key=True),
        sa.Column("revision", sa.Integer(), primary_key=True),
        sa.Column("access_key", SERIAL, sa.ForeignKey("access_keys.number"), nullable=False),
        sa.Column("record", sa.Text(), nullable=False),
    )
    op.create_table(
        "watches",
        sa.Column("memory_id", sa.Text(), sa.ForeignKey("memories.id"), primary_key=True),
        sa.Column("user_name", sa.Text(), primary_key=True),
        sa.Column("after_seq", sa.BigInteger(), nullable=False),
        sa.Column("expires_at", sa.BigInteger(), nullable=False),
    )
    op.create_index("watches_by_user", "watches", ["user_name", "expires_at"])
    feed = op.create_table(
        "feed",
        sa.Column("cursor_key", sa.LargeBinary(), nullable=False),
        sa.Column("access_epoch", sa.BigInteger(), nullable=False),
    )
    op.bulk_insert(feed, [{"cursor_key": os.urandom(32), "access_epoch": 0}])
    disclosed = sa.text("verdict IN ('minimal', 'inform')")
    op.create_index(
        "decisions_disclosed", "decisions", ["user_name", "at"], sqlite_where=disclosed, postgresql_where=disclosed
    )
