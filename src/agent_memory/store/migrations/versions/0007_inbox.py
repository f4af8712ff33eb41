"""What waits in an owner's inbox, and links from each memory to those whose classes it inherited."""

import json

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

    db, record = op.get_bind(), sa.table("memories", sa.column("record")).c.record
    links = sa.table("links", *map(sa.column, ["memory_id", "kind", "target"]))
    for memory in map(json.loads, db.scalars(sa.select(record).where(record.contains('"inherited":[{'))).all()):
        for source in {each["source_id"] for each in memory["classification"]["inherited"]} - {None}:
            db.execute(links.insert().values(memory_id=memory["id"], kind="inherits", target=source))
