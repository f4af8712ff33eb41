"""What waits in an owner's inbox, and which archive a store was restored from."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    for name in ("has_proposals", "newly_withheld"):
        op.add_column("memories", sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false()))
        where = sa.text(name)
        op.create_index(
            f"memories_{name}", "memories", ["owner_id", "updated_at"], sqlite_where=where, postgresql_where=where
        )
    op.add_column("feed", sa.Column("restored", sa.Text()))
