"""The one time zone in which a page shows its times and reads those that are typed."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from agent_memory.common.times import to_datetime
from agent_memory.service.review.periods import LATEST


@dataclass(frozen=True, slots=True)
class Zone:
    name: str
    rules: tzinfo

    @classmethod
    def named(cls, name: str) -> "Zone":
        """The zone with this name, or else UTC. A page says which zone it is in, so it is right either way."""
        try:
            return cls(name, ZoneInfo(name))
        except (ZoneInfoNotFoundError, ValueError, OSError):
            return cls("UTC", UTC)

    def show(self, at: int | datetime, form: str = "%d %b %Y, %H:%M") -> str:
        return self._local(at).strftime(form)

    def exact(self, at: int) -> str:
        """A time with its offset, for a link. Without one, the hour that comes twice in autumn would be ambiguous."""
        return self._local(at).isoformat(timespec="milliseconds" if at % 60_000 else "minutes")

    def in_a_field(self, at: int) -> str:
        return self.show(at, "%Y-%m-%dT%H:%M")

    def read(self, typed: str) -> str:
        """A typed time with this zone's offset, unless it has its own. What is no time is left for the service."""
        with suppress(ValueError):
            moment = datetime.fromisoformat(typed)
            return moment.replace(tzinfo=moment.tzinfo or self.rules).isoformat()
        return typed

    def _local(self, at: int | datetime) -> datetime:
        return (to_datetime(min(at, LATEST)) if isinstance(at, int) else at).astimezone(self.rules)
