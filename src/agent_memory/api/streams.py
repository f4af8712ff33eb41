"""Serves the event feed as server-sent events and over WebSocket."""

import json
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial

import anyio
from fastapi import APIRouter, Request, Response, WebSocket, WebSocketDisconnect
from fastapi.concurrency import run_in_threadpool
from sse_starlette import EventSourceResponse
from starlette.requests import HTTPConnection
from starlette.types import Receive, Scope, Send

from agent_memory.api.hub import Hub, Stream
from agent_memory.api.parameters import query
from agent_memory.api.requests import caller
from agent_memory.contract.events import WATCHED_EVENTS, FeedQuery
from agent_memory.contract.recall import GET, SEARCH
from agent_memory.contract.validation import check_id, parse
from agent_memory.errors import reportable
from agent_memory.service import Service
from agent_memory.service.events.feed import Subscription, Topic

TOPICS = {SEARCH: "all", GET: "", WATCHED_EVENTS: "watched"}
"""The operations whose paths also serve an event stream, with its topic. A path with an id has that as its topic."""
_TRY_AGAIN_LATER = 1013

memory = APIRouter()
events = APIRouter()


def is_asked_for(request: Request) -> bool:
    accepted = ",".join(request.headers.getlist("Accept")).lower()
    return "text/event-stream" in accepted and "application/json" not in accepted


def resuming_after(connection: HTTPConnection) -> str | None:
    """The cursor to resume from. `Last-Event-ID` beats `after`, since a client reconnects to the same URL."""
    after = parse(FeedQuery, query(connection, FeedQuery)).after
    return connection.headers.get("Last-Event-ID") or after


def _wants_checkpoints(connection: HTTPConnection) -> bool:
    """Whether to send frames that hold only a cursor. They would break a client that did not ask with `after`."""
    return bool(connection.query_params.get("after"))


def _subscribe(connection: HTTPConnection, topic: Topic) -> Subscription:
    service: Service = connection.app.state.service
    return service.feed.subscribe(partial(caller, connection, service), topic, resuming_after(connection))


class EventStream(Response):
    """A response of server-sent events. Create it on a worker thread, since subscribing reads the database."""

    def __init__(self, request: Request, topic: Topic) -> None:
        super().__init__()
        self._hub: Hub = request.app.state.hub
        self._subscription = _subscribe(request, topic)
        self._wants_checkpoints = _wants_checkpoints(request)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._hub.opened(self._subscription) as stream:
            await EventSourceResponse(self._frames(stream), ping=0)(scope, receive, send)

    async def _frames(self, stream: Stream) -> AsyncIterator[bytes]:
        yield b": open\n\n"
        try:
            async for batch in self._hub.follow(stream):
                if isinstance(batch, list):
                    yield "".join(f"data: {each.json}\nid: {each.cursor}\n\n" for each in batch).encode()
                else:
                    yield f"id: {batch}\n\n".encode() if self._wants_checkpoints else b": alive\n\n"
        except Exception as error:
            # The status has been sent already. The client reconnects, and then gets the error as an HTTP status.
            yield f": {reportable(error).code}\n\n".encode()


@memory.websocket("")
@memory.websocket("/")
async def every_change(socket: WebSocket) -> None:
    await _serve(socket, "all")


@memory.websocket("/{id}")
async def changes_of_one(socket: WebSocket, id: str) -> None:
    await _serve(socket, check_id(id))


@events.websocket("")
@events.websocket("/")
async def watched_changes(socket: WebSocket) -> None:
    await _serve(socket, "watched")


async def _serve(socket: WebSocket, topic: Topic) -> None:
    hub: Hub = socket.app.state.hub
    subscription = await run_in_threadpool(_subscribe, socket, topic)
    code, reason = _TRY_AGAIN_LATER, ""
    with suppress(WebSocketDisconnect):
        with hub.opened(subscription) as stream:
            await socket.accept()
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(_until_closed, socket, stream)
                try:
                    await _send(socket, hub, stream)
                except WebSocketDisconnect:
                    pass
                except Exception as error:
                    told = reportable(error)
                    code, reason = 4000 + told.status, told.code
                tasks.cancel_scope.cancel()
        with anyio.move_on_after(1), suppress(RuntimeError):  # The client has closed it.
            await socket.close(code, reason)


async def _send(socket: WebSocket, hub: Hub, stream: Stream) -> None:
    """Send events over a WebSocket. Frames have no id, so a client that gave `after` gets the cursor in a field."""
    after = resuming_after(socket)
    async for batch in hub.follow(stream):
        if isinstance(batch, str):
            frames = [json.dumps({"eventId": batch})] if _wants_checkpoints(socket) else []
        else:
            frames = [each.with_cursor.model_dump_json() if after else each.json for each in batch]
        for frame in frames:
            await socket.send_text(frame)


async def _until_closed(socket: WebSocket, stream: Stream) -> None:
    while (await socket.receive())["type"] != "websocket.disconnect":
        pass
    stream.scope.cancel()
