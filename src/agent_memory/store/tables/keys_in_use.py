"""Which access keys are in use. A key keeps its row after its last memory has been moved or withdrawn."""

from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, exists, select

from agent_memory.store.schema import STANDING, access_keys, memories


def keys_in_use(connection: Connection, numbers: Sequence[int]) -> list[int]:
    """Those of the keys that a memory has which is not withdrawn."""
    number = access_keys.c.number
    is_listed = number.in_(bindparam("keys", list(numbers), literal_execute=True))
    return list(
        connection.scalars(select(number).where(is_listed, exists().where(memories.c.access_key == number, STANDING)))
    )
