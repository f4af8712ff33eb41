"""An application's subjects, and the metadata of memories."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table(
        "subjects",
        sa.Column("owner", sa.Text(), primary_key=True),
        sa.Column("user_name", sa.Text(), nullable=False),
        sa.Column("id", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), nullable=False),
        sa.Column("since_seq", sa.BigInteger(), nullable=False),
    )
    op.create_index("subjects_by_id", "subjects", ["id", "user_name"])
    op.create_index("subjects_by_user", "subjects", ["user_name", "id"])
    op.add_column("access_keys", sa.Column("subject", sa.Text()))
    for name, column, condition in (("by_subject", "subject", "IS NOT NULL"), ("shared", "number", "IS NULL")):
        where = sa.text(f"subject {condition}")
        op.create_index(f"access_keys_{name}", "access_keys", [column], sqlite_where=where, postgresql_where=where)
    op.add_column("changes", sa.Column("subject", sa.Text()))
    op.create_index("changes_by_subject", "changes", ["subject", "seq"])
    op.create_table(
        "data",
        sa.Column("memory_id", sa.Text(), sa.ForeignKey("memories.id"), primary_key=True),
        sa.Column("key", sa.Text(), primary_key=True),
        sa.Column("literal", sa.Text(), nullable=False),
        sa.Column("text", sa.Text()),
        sa.Column("number", sa.Double()),
    )
