"""Server-sent events, resumed from the last cursor whenever the connection ends."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

import httpx2

from agent_memory.client.http import HttpMethods, HttpxTransport
from agent_memory.client.methods import Call
from agent_memory.client.replies import Failure, failure_of, parsed, unreached
from agent_memory.contract.events import WATCHED_EVENTS, Event
from agent_memory.contract.operation import Operation
from agent_memory.contract.recall import GET, SEARCH
from agent_memory.contract.view import View
from agent_memory.errors import InvalidInput, Unavailable

_EVENT_STREAM = "text/event-stream"
_HEARTBEAT_SECONDS = 25


class Streams(HttpMethods[HttpxTransport]):
    async def _stream(
        self, id: str | None, watched: bool, after: str | None, patience: float
    ) -> AsyncGenerator[Event, None]:
        if watched and id is not None:
            raise InvalidInput("invalid_watched", "A stream is of one memory or of the watched ones, not both.")
        operation = WATCHED_EVENTS if watched else SEARCH if id is None else GET
        # Get the starting cursor now, so that no change is missed between this call and the first read.
        if after in (None, "", "now"):
            after = (await self._send(Call(WATCHED_EVENTS))).cursor
        return self._follow(operation, id, after, patience)

    async def _follow(
        self, operation: Operation[View], id: str | None, cursor: str | None, patience: float
    ) -> AsyncGenerator[Event, None]:
        failures, waited = 0, 0.0
        while True:
            # With `after` as a parameter, each heartbeat carries a cursor, so a quiet stream's cursor never expires.
            request = self._request(Call(operation, id, {"after": cursor}), _EVENT_STREAM, _HEARTBEAT_SECONDS)
            failure = Failure(Unavailable("The stream keeps ending."), False)
            try:
                async with (
                    self._transport.opened(request) as response,
                    aclosing(self._transport.frames(response)) as frames,
                ):
                    if not response.is_success:
                        await self._transport.read(response)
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
            await self._transport.pause(pause)
