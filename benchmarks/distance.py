"""A loopback proxy that puts PostgreSQL at a distance, and times the write lock from what passes through it."""

import asyncio
import multiprocessing
import selectors
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.sharedctypes import Synchronized
from typing import NamedTuple
from urllib.parse import urlsplit

_LOCK, _COMMITTED = b"pg_advisory_xact_lock(1634559341, 0)", b"COMMIT\0"


class Distant(NamedTuple):
    url: str
    locked_seconds: Synchronized
    """The sum of the times from asking the server for the write lock until it reports the commit."""


@contextmanager
def at_a_distance(url: str, round_trip_ms: float) -> Iterator[Distant]:
    """The database of a local server, behind a proxy in another process, which delays each direction by half."""
    port, processes = urlsplit(url).port, multiprocessing.get_context("spawn")
    locked_seconds = processes.Value("d")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        proxy = processes.Process(target=_run, args=(listener, port, round_trip_ms / 2000, locked_seconds))
        proxy.start()
        try:
            yield Distant(url.replace(f":{port}/", f":{listener.getsockname()[1]}/"), locked_seconds)
        finally:
            proxy.kill()
            proxy.join()


def _run(listener: socket.socket, port: int, delay: float, locked_seconds: Synchronized) -> None:
    # `select` waits for parts of a millisecond, which `epoll` rounds up.
    loop = asyncio.SelectorEventLoop(selectors.SelectSelector())

    async def connect(from_node: asyncio.StreamReader, to_node: asyncio.StreamWriter) -> None:
        to_node.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        from_server, to_server = await asyncio.open_connection("127.0.0.1", port)
        asked_at = None

        def ask(data: bytes) -> None:
            nonlocal asked_at
            if _LOCK in data:
                asked_at = time.perf_counter()
            to_server.write(data)

        async def requests() -> None:
            while data := await from_node.read(1 << 20):
                loop.call_later(delay, ask, data)
            loop.call_later(delay, to_server.close)

        async def replies() -> None:
            nonlocal asked_at
            while data := await from_server.read(1 << 20):
                if asked_at and _COMMITTED in data:
                    locked_seconds.value += time.perf_counter() - asked_at
                    asked_at = None
                loop.call_later(delay, to_node.write, data)
            loop.call_later(delay, to_node.close)

        with suppress(ConnectionError):
            await asyncio.gather(requests(), replies())

    server = loop.run_until_complete(asyncio.start_server(connect, sock=listener))
    loop.run_until_complete(server.serve_forever())
