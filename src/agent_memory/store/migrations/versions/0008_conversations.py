"""The conversation that a memory is a message of."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("memories", sa.Column("conversation", sa.Text()))
    where = sa.text("conversation IS NOT NULL")
    columns = ["conversation", "owner_id", "created_at", "number"]
    op.create_index("memories_by_conversation", "memories", columns, sqlite_where=where, postgresql_where=where)
