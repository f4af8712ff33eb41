"""Console sessions, and what lets its lists skip the rest of the store."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "sessions",
        sa.Column("hash", sa.Text(), primary_key=True),
        sa.Column("user_name", sa.Text(), sa.ForeignKey("users.name"), nullable=False),
        sa.Column("credential", sa.Text(), nullable=False),
        sa.Column("password_mark", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.BigInteger(), nullable=False),
    )
    op.create_index("sessions_by_user", "sessions", ["user_name", "expires_at"])

    op.add_column("memories", sa.Column("awaits_approval", sa.Boolean(), nullable=False, server_default=sa.false()))
    memories, db = sa.table("memories", *map(sa.column, ["id", "record", "awaits_approval"])), op.get_bind()
    for record in db.scalars(sa.select(memories.c.record).where(memories.c.record.contains('"guidance":"'))).all():
        memory = json.loads(record)
        if memory.get("guidance") and not memory.get("guidance_approved"):
            db.execute(memories.update().filter_by(id=memory["id"]).values(awaits_approval=sa.true()))
    op.create_index("memories_to_approve", "memories", ["owner_id", "awaits_approval", "updated_at"])

    standing, columns = sa.text("status <> 'withdrawn'"), ["access_key", "updated_at", "number"]
    op.create_index("memories_by_key", "memories", columns, sqlite_where=standing, postgresql_where=standing)
