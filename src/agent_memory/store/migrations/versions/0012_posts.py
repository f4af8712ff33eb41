"""The console's forms that have been sent."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.create_table(
        "posts", sa.Column("digest", sa.Text(), primary_key=True), sa.Column("at", sa.BigInteger(), nullable=False)
    )
    op.create_index("posts_by_time", "posts", ["at"])
