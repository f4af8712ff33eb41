"""On PostgreSQL, access keys are numbered from the clock.

Nodes remember what each number means. A standby that missed the last writes would give their numbers out again.
"""

from alembic import op

revision = "0006"
down_revision = "0005"

NUMBERING = """
ALTER TABLE access_keys ALTER number SET DEFAULT setval(
  'access_keys_number_seq',
  greatest(nextval('access_keys_number_seq'), (1000 * extract(epoch FROM clock_timestamp()))::bigint)
)
"""


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":
        op.execute(NUMBERING)
