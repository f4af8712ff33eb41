"""The blocking and the async transport, which are all that differs between the two clients.

Requests go straight to a transport. An `httpx2.Client` would log each URL, and a search's URL holds its query.
"""

import time
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager

import anyio
import httpx2

# Idle connections expire before a server's or proxy's do, or a write could be sent on one that is closing.
_LIMITS = httpx2.Limits(max_connections=None, max_keepalive_connections=20, keepalive_expiry=3)


class BlockingTransport:
    def __init__(self, transport: httpx2.BaseTransport | None) -> None:
        self._transport = transport or httpx2.HTTPTransport(limits=_LIMITS)

    @contextmanager
    def blocking(self) -> Iterator["BlockingTransport"]:
        yield self

    @asynccontextmanager
    async def opened(self, request: httpx2.Request) -> AsyncIterator[httpx2.Response]:
        with closing(self._transport.handle_request(request)) as response:
            response.request = request
            yield response

    async def read(self, response: httpx2.Response) -> None:
        response.read()

    async def frames(self, response: httpx2.Response) -> AsyncGenerator[httpx2.ServerSentEvent, None]:
        for frame in httpx2.EventSource(response):
            yield frame

    async def pause(self, seconds: float) -> None:
        time.sleep(seconds)

    async def close(self) -> None:
        self._transport.close()


class AwaitingTransport:
    def __init__(self, transport: httpx2.AsyncBaseTransport | None) -> None:
        self._transport = transport or httpx2.AsyncHTTPTransport(limits=_LIMITS)
        self._is_direct = transport is None

    @contextmanager
    def blocking(self) -> Iterator[BlockingTransport | None]:
        """A blocking transport to the same server. There is none if the caller gave its own, such as a proxy's."""
        if not self._is_direct:
            yield None
            return
        with httpx2.HTTPTransport() as transport:
            yield BlockingTransport(transport)

    @asynccontextmanager
    async def opened(self, request: httpx2.Request) -> AsyncIterator[httpx2.Response]:
        response = await self._transport.handle_async_request(request)
        try:
            response.request = request
            yield response
        finally:
            await response.aclose()

    async def read(self, response: httpx2.Response) -> None:
        await response.aread()

    async def frames(self, response: httpx2.Response) -> AsyncGenerator[httpx2.ServerSentEvent, None]:
        async for frame in httpx2.EventSource(response):
            yield frame

    async def pause(self, seconds: float) -> None:
        await anyio.sleep(seconds)

    async def close(self) -> None:
        await self._transport.aclose()


Transport = BlockingTransport | AwaitingTransport
