"""How far back the audit log is kept, measured so that a clock which jumps ahead cannot empty it."""

from sqlalchemy import Connection, func, select

from agent_memory.common.times import DAY
from agent_memory.store.schema import decisions

_LONGEST_SILENCE = 7 * DAY


def oldest_time_kept(connection: Connection, now: int, kept_for: int) -> int:
    """The cut-off time for keeping `kept_for` milliseconds of the audit log.

    A clock jump looks just like a long gap between entries, so a gap of over a week counts as one day.
    """
    at = decisions.c.at
    reached, left = now, kept_for
    while True:
        within_a_week = connection.scalar(select(func.min(at)).where(at >= reached - _LONGEST_SILENCE, at < reached))
        earlier: int | None = within_a_week or connection.scalar(select(func.max(at)).where(at < reached))
        if earlier is None:
            return reached - left
        counted = reached - earlier if within_a_week else DAY
        if counted > left:
            return reached - left
        reached, left = earlier, left - counted
