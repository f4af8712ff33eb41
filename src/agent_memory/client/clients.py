"""The blocking and the async client. Only their context managers are written twice, for `with` and `async with`."""

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import aclosing, asynccontextmanager, closing, contextmanager
from typing import Self

import httpx2

from agent_memory.client.arguments import SubjectId
from agent_memory.client.drivers import Awaiting, Blocking, finished, iterated
from agent_memory.client.streams import Streams
from agent_memory.client.subjects import SubjectMethods, bound
from agent_memory.client.transports import AwaitingTransport, BlockingTransport
from agent_memory.contract.events import Event

_PATIENCE = 300


class Client(Streams[httpx2.BaseTransport], Blocking):
    """One caller's access to a server. It can be shared between threads.

    Without `url` or `token`, they come from the environment or the env file. `scope` is where new memories go when
    they name none, and `project` is the project that it works in. `allow_http` says that plain HTTP to a private host
    is intended. Every failure is an `AgentMemoryError`.
    """

    _transport_type = BlockingTransport

    def subject(self, id: SubjectId) -> "Subject":
        """With an application's key, a client for one end user. It costs nothing, so make one for each request."""
        return bound(self, Subject, id)

    @contextmanager
    def turn(
        self, message: str = "", *, audience: Sequence[str] | None = None, session: str | None = None
    ) -> Iterator[Self]:
        """Open a turn, and yield a client that works within it. There even a person is a gated caller."""
        yield from iterated(self._in_turn(message, audience, session))

    @contextmanager
    def stream(
        self, id: str | None = None, *, watched: bool = False, after: str | None = None, patience: float = _PATIENCE
    ) -> Iterator[Iterator[Event]]:
        """Stream changes from now or from a cursor: all of them, those of one memory, or those of watched ones."""
        with closing(iterated(finished(self._stream(id, watched, after, patience)))) as events:
            yield events

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(Streams[httpx2.AsyncBaseTransport], Awaiting):
    """The same as `Client`, with methods that are awaited. Use it within one event loop."""

    _transport_type = AwaitingTransport

    def subject(self, id: SubjectId) -> "AsyncSubject":
        return bound(self, AsyncSubject, id)

    @asynccontextmanager
    async def turn(
        self, message: str = "", *, audience: Sequence[str] | None = None, session: str | None = None
    ) -> AsyncIterator[Self]:
        async with aclosing(self._in_turn(message, audience, session)) as turn:
            yield await anext(turn)

    @asynccontextmanager
    async def stream(
        self, id: str | None = None, *, watched: bool = False, after: str | None = None, patience: float = _PATIENCE
    ) -> AsyncIterator[AsyncIterator[Event]]:
        async with aclosing(await self._stream(id, watched, after, patience)) as events:
            yield events

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class Subject(SubjectMethods, Client):
    """A client that acts for one end user of an application."""


class AsyncSubject(SubjectMethods, AsyncClient):
    """The same as `Subject`, with methods that are awaited."""
