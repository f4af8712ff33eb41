"""Measures how soon 500 open streams hear of a commit, beside a bare broadcast, and what they cost while idle.

Each server is a process of its own that runs this file, so that it can tell the time of each commit.
"""

import asyncio
import os
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, ExitStack, contextmanager
from pathlib import Path

import httpx2
import numpy as np
import uvicorn
from starlette.applications import Starlette
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from agent_memory.api.server import http_server, listen
from agent_memory.service import Service
from benchmarks.harness import Figure, agent, fresh_store, memory_id

_STREAMS, _WRITES, _IDLE_SECONDS = 500, 100, 30


def measure(_data: Path | None) -> Iterator[Figure]:
    with fresh_store() as service, ExitStack() as stack:
        tokens = [agent(service, f"user-{number}", "global")[1] for number in range(_STREAMS)]
        servers = [stack.enter_context(_Server.started(*arguments)) for arguments in ([str(service.home)], [])]
        yield from asyncio.run(_compare(*servers, tokens))


async def _compare(ours: "_Server", bare: "_Server", tokens: list[str]) -> list[Figure]:
    async with AsyncExitStack() as stack:
        client = await stack.enter_async_context(httpx2.AsyncClient(trust_env=False, timeout=120))
        await ours.write(client, tokens[0], "warm")
        await asyncio.sleep(2)
        without = await ours.idle_share()
        for server in (ours, bare):
            for token in tokens:
                stack.callback((await server.open(token)).close)
        await asyncio.sleep(2)
        idle = await ours.idle_share()
        delays: dict[_Server, list[float]] = {ours: [], bare: []}
        for number in range(_WRITES):
            for server, taken in delays.items():
                taken += await server.write(client, tokens[0], str(number))
    mine, floor = (1000 * float(np.percentile(each, 95)) for each in delays.values())
    return [
        Figure(f"{_STREAMS} streams: commit to delivery, p95, ms", mine),
        Figure(f"{_STREAMS} streams: bare Starlette broadcast, p95, ms", floor),
        Figure("delivery / bare broadcast", mine / floor, at_most=3),
        Figure("idle with no streams, % of a core", 100 * without),
        Figure(f"idle with {_STREAMS} streams, % of a core", 100 * idle),
        Figure("idle streams add, % of a core", 100 * (idle - without), at_most=1),
    ]


class _Server:
    def __init__(self, process: subprocess.Popen) -> None:
        self._process = process
        self._port = int(process.stdout.readline())
        self._opened = 0
        self._arrivals: asyncio.Queue[float] = asyncio.Queue()

    @classmethod
    @contextmanager
    def started(cls, *arguments: str) -> Iterator["_Server"]:
        with subprocess.Popen([sys.executable, "-m", __name__, *arguments], stdout=subprocess.PIPE) as process:
            try:
                yield cls(process)
            finally:
                process.kill()

    async def open(self, token: str) -> asyncio.Transport:
        """Open an event stream on a bare socket, so that the client's own work adds little to the measurement."""
        arrivals, answered = self._arrivals, asyncio.Event()

        class Client(asyncio.Protocol):
            def data_received(self, data: bytes) -> None:
                answered.set()
                if b"data: " in data:
                    arrivals.put_nowait(time.monotonic())

        transport, _ = await asyncio.get_running_loop().create_connection(Client, "127.0.0.1", self._port)
        headers = f"Host: bench\r\nAccept: text/event-stream\r\nAuthorization: Bearer {token}"
        transport.write(f"GET /Memory HTTP/1.1\r\n{headers}\r\n\r\n".encode())
        await answered.wait()
        self._opened += 1
        return transport

    async def write(self, client: httpx2.AsyncClient, token: str, name: str) -> list[float]:
        """Write a memory, and return the seconds from its commit to its event's arrival on each stream."""
        await asyncio.sleep(0.05)
        note = {"title": f"Note {name}", "content": "We ship on Fridays.", "visibility": "shared"}
        url = f"http://127.0.0.1:{self._port}/Memory/{memory_id(name)}"
        (await client.put(url, json=note, headers={"Authorization": f"Bearer {token}"})).raise_for_status()
        async with asyncio.timeout(30):
            arrived = [await self._arrivals.get() for _ in range(self._opened)]
        committed = float(self._process.stdout.readline())
        return [each - committed for each in arrived]

    async def idle_share(self) -> float:
        def spent() -> float:
            user, system = Path(f"/proc/{self._process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
            return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

        before = spent()
        await asyncio.sleep(_IDLE_SECONDS)
        return (spent() - before) / _IDLE_SECONDS


def _tell_time() -> None:
    print(time.monotonic(), flush=True)


def _bare() -> uvicorn.Server:
    queues: list[asyncio.Queue[bytes]] = []

    async def frames() -> AsyncIterator[bytes]:
        queues.append(queue := asyncio.Queue())
        while True:
            yield await queue.get()

    async def stream(_request) -> Response:
        return StreamingResponse(frames(), media_type="text/event-stream")

    async def broadcast(request) -> Response:
        _tell_time()
        frame = f'data: {{"id":"{request.path_params["id"]}","kind":"created","revision":1}}\n\n'.encode()
        for queue in queues:
            queue.put_nowait(frame)
        return Response()

    app = Starlette(routes=[Route("/Memory", stream), Route("/Memory/{id}", broadcast, methods=["PUT"])])
    return uvicorn.Server(uvicorn.Config(app, loop="asyncio", log_level="error"))


def _ours(home: str) -> uvicorn.Server:
    service = Service(Path(home))
    service.feed.listeners.append(_tell_time)
    service.worker.start()
    return http_server(service)


if __name__ == "__main__":
    listener = listen("127.0.0.1", 0)
    server = _ours(sys.argv[1]) if sys.argv[1:] else _bare()
    print(listener.getsockname()[1], flush=True)
    server.run([listener])
