"""The notes that distilling proposes, the messages that it has read, and who accepts proposals unseen."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("users", sa.Column("accepts_proposals", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("memories", sa.Column("distilled", sa.Boolean(), nullable=False, server_default=sa.false()))
    where = sa.text("conversation IS NOT NULL AND NOT distilled")
    op.create_index("memories_to_distil", "memories", ["owner_id"], sqlite_where=where, postgresql_where=where)
    op.create_table(
        "proposals",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("id", sa.Text(), nullable=False, unique=True),
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("message_id", sa.Text(), sa.ForeignKey("memories.id"), nullable=False),
        sa.Column("dismissed", sa.Boolean(), nullable=False),
        sa.Column("record", sa.Text(), nullable=False),
    )
    op.create_index("proposals_by_owner", "proposals", ["owner_id", "dismissed"])
    op.create_index("proposals_by_message", "proposals", ["message_id"])
