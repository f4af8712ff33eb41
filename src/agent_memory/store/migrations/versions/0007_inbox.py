"""What waits in an owner's inbox."""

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
