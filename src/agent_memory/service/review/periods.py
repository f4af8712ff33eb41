"""Cuts a period into the minutes, hours or days of a time zone, for a chart."""

from dataclasses import dataclass
from datetime import tzinfo
from itertools import pairwise

from agent_memory.common.times import DAY, HOUR, MINUTE, SECOND, parse_time, to_datetime

_MOST_INTERVALS = 32
_STEPS = (MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 6 * HOUR, *(DAY * 2**each for each in range(18)))
# Every zone's offset from UTC is a multiple of this.
_QUARTER = 15 * MINUTE
# Past this, a zone's offset could lead out of the years that `datetime` has.
LATEST = parse_time("9999-01-01")


@dataclass(frozen=True, slots=True)
class Period:
    since: int
    until: int
    """The first moment after it."""
    zone: tzinfo

    @property
    def step(self) -> int:
        """The length of an interval. A day is an hour longer or shorter when the clocks change."""
        return next(each for each in _STEPS if (self.until - self.since) / each < _MOST_INTERVALS - 1)

    @property
    def grain(self) -> int:
        """A length whose multiples include every bound between two intervals."""
        return min(self.step, _QUARTER)

    def intervals(self) -> list[tuple[int, int]]:
        step, offset = self.step, _offset(self.since, self.zone)
        first = self.since + offset - (self.since + offset) % step
        on_the_clock = range(first + step, self.until + offset + step, step)
        # Short steps ignore a change of the clocks, so that an hour which comes twice has two intervals.
        bounds = (each - offset if step <= HOUR else _moment(each, self.zone) for each in on_the_clock)
        return list(pairwise([self.since, *(each for each in bounds if self.since < each < self.until), self.until]))


def start_of_days(days: int, until: int, zone: tzinfo) -> int:
    """The midnight that begins the last `days` days before a time, of which the last may be unfinished."""
    today = (until - 1 + _offset(until - 1, zone)) // DAY
    return _moment((today + 1 - days) * DAY, zone)


def _offset(at: int, zone: tzinfo) -> int:
    offset = to_datetime(min(max(at, 0), LATEST)).astimezone(zone).utcoffset()
    return round(offset.total_seconds()) * SECOND if offset else 0


def _moment(on_the_clock: int, zone: tzinfo) -> int:
    """The time at which a zone's clocks show what UTC's show at `on_the_clock`."""
    offset = zone.utcoffset(to_datetime(min(max(on_the_clock, 0), LATEST)).replace(tzinfo=None))
    return on_the_clock - (round(offset.total_seconds()) * SECOND if offset else 0)
