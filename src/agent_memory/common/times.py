"""Times are milliseconds since 1970 in the code and the store, and ISO 8601 in UTC on the wire."""

import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

Clock = Callable[[], int]

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

SKEW = MINUTE
"""How far the clocks of two nodes may differ. A stored time that is further ahead came from a wrong clock."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


def system_clock() -> int:
    return time.time_ns() // 1_000_000


def parse_time(text: str) -> int:
    """Read an ISO 8601 date or time, as UTC if it names no offset. Raises `ValueError`."""
    moment = datetime.fromisoformat(text.strip().upper())
    try:
        return (moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC) - _EPOCH) // _MILLISECOND
    except OverflowError:
        raise ValueError("out of range") from None


def to_datetime(milliseconds: int) -> datetime:
    return _EPOCH + milliseconds * _MILLISECOND


def format_time(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def iso(milliseconds: int | None) -> str | None:
    return None if milliseconds is None else format_time(to_datetime(milliseconds))
