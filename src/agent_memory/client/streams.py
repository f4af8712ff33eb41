"""Server-sent events, resumed from the last cursor whenever the connection ends."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

import httpx2

from agent_memory.client.caller import Call, Caller
from agent_memory.client.replies import Failure, failure_of, parsed, unreached
from agent_memory.contract.events import Event, Events
from agent_memory.errors import InvalidInput, Unavailable

_EVENT_STREAM = "text/event-stream"
_HEARTBEAT_SECONDS = 25


class Streams(Caller):
    async def _stream(
        self, id: str | None, watched: bool, after: str | None, patience: float
    ) -> AsyncGenerator[Event, None]:
        if watched and id is not None:
            raise InvalidInput("invalid_watched", "A stream is of one memory or of the watched ones, not both.")
        path = "/MemoryEvents" if watched else "/Memory" if id is None else "/Memory/{id}"
        # Fixed now, so that nothing is missed between this call and the first read.
        if after in (None, "", "now"):
            after = (await self._ask(Events, Call("GET", "/MemoryEvents"))).cursor
        return self._follow(path, id, after, patience)

    async def _follow(
        self, path: str, id: str | None, cursor: str | None, patience: float
    ) -> AsyncGenerator[Event, None]:
        failures, waited = 0, 0.0
        while True:
            # As a parameter and not a header, which makes each heartbeat a cursor, so that a quiet one never expires.
            request = self._request(
                Call("GET", path, id=id, query={"after": cursor}), _EVENT_STREAM, _HEARTBEAT_SECONDS
            )
            failure = Failure(Unavailable("The stream keeps ending."), False)
            try:
                async with self._wire.opened(request) as response, aclosing(self._wire.frames(response)) as frames:
                    if not response.is_success:
                        await self._wire.read(response)
                        failure = failure_of(response)
                    else:
                        async for frame in frames:
                            event = parsed(Event, frame.data) if frame.data else None
                            if not frame.id or (frame.data and not event):
                                raise httpx2.DecodingError("Not an event.")
                            cursor, failures, waited = frame.id, 0, 0.0
                            if event:
                                yield event.model_copy(update={"event_id": cursor})
            except httpx2.RequestError as error:
                failure = unreached(error)
            pause = failure.pause(failures)
            failures, waited = failures + 1, waited + pause
            if not failure.may_pass or waited > patience:
                raise failure.error
            await self._wire.pause(pause)
