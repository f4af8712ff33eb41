"""A token's name and last use, and whether it is an application's key."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("tokens", sa.Column("name", sa.Text()))
    op.add_column("tokens", sa.Column("last_used_at", sa.BigInteger()))
    op.add_column("tokens", sa.Column("for_subjects", sa.Boolean(), nullable=False, server_default=sa.false()))
