"""Runs the application on a socket."""

import gc
import logging
import os
import signal
import socket
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import uvicorn
from fastapi import FastAPI
from uvicorn.supervisors import Multiprocess

from agent_memory.api.app import build_app
from agent_memory.api.connections import Connection, Listener, close_stalled_connections
from agent_memory.common.logs import log_to_stderr
from agent_memory.errors import BadSetting, Unavailable
from agent_memory.service import Service
from agent_memory.settings import data_folder

log = logging.getLogger(__name__)

_SWITCH_SECONDS = 0.0005


def listen(host: str, port: int) -> Listener:
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address[:2], family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        # The error's own words are used, because macOS and Windows number these errors apart from `os.strerror`.
        is_unknown_host = isinstance(error, socket.gaierror | UnicodeError)
        cause = "no such host" if is_unknown_host else str(getattr(error, "strerror", "")).partition(" (")[0]
        raise BadSetting(f"Cannot listen on {host}:{port}: {cause}. Choose another --host or --port.") from None
    # Connections inherit TCP_NODELAY. Without it, each reply on a kept connection waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    close_stalled_connections(listener)
    return Listener(fileno=listener.detach())


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def http_server(service: Service, is_asked_to_stop: Callable[[], bool] = bool) -> uvicorn.Server:
    app = build_app(service)

    class Server(uvicorn.Server):
        async def on_tick(self, counter: int) -> bool:
            return await super().on_tick(counter) or is_asked_to_stop()

        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            # Streams never end by themselves.
            app.state.hub.close()
            await super().shutdown(sockets)

    return Server(_config(app))


def run(service: Service, listener: Listener, is_asked_to_stop: Callable[[], bool] = bool) -> None:
    """Serve until a signal or a request to stop. Requests in progress then get ten seconds to finish."""
    _exit_on_sigterm()
    service.worker.start()
    server = http_server(service, is_asked_to_stop)
    _shorten_pauses()
    server.run([listener])


def run_workers(count: int, listener: Listener, *, json_log: bool) -> None:
    """Serve with several worker processes. Each opens the store for itself, and one that dies is replaced."""
    with tempfile.TemporaryDirectory(prefix="agent-memory-metrics-") as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        config = _config(partial(_worker_app, json_log), factory=True, workers=count, timeout_worker_healthcheck=60)
        _Workers(config, [listener]).run()


class _Workers(Multiprocess):
    def keep_subprocess_alive(self) -> None:
        # Close our copy of each worker's pipe end, or a health check on a dying worker would wait a whole minute.
        for each in self.processes:
            each.child_conn.close()
        super().keep_subprocess_alive()

    def terminate_all(self) -> None:
        # Close the listeners first, or the port would go on accepting connections that nobody answers.
        for each in self.sockets:
            each.close()
        super().terminate_all()


def _worker_app(json_log: bool) -> FastAPI:
    log_to_stderr(as_json=json_log)
    while True:
        try:
            service = Service(data_folder())
            break
        except Unavailable as cause:
            # A worker that failed to start would stop them all.
            log.warning("%s Trying again.", cause)
            time.sleep(2)
    service.worker.start()
    app = build_app(service)
    _shorten_pauses()

    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        with service:
            yield

    app.router.lifespan_context = lifespan
    return app


def _shorten_pauses() -> None:
    """Tune the interpreter of a process that only serves, so that one request's work delays the others less."""
    # A search gives up the interpreter about a hundred times. Beside a busy thread, it waits this long each time.
    sys.setswitchinterval(_SWITCH_SECONDS)
    # What is loaded by now stays, and a full collection would stop every thread while it looks through it.
    gc.freeze()


def _exit_on_sigterm() -> None:
    """Exit cleanly on SIGTERM. uvicorn raises it again when done, which would kill us before the store is closed."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))


def _config(app: Any, **more: Any) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        loop="asyncio",
        http=Connection,
        ws="websockets-sansio",
        # Clients send no messages, and a compressor for each socket would cost more than it saves.
        ws_max_size=4096,
        ws_per_message_deflate=False,
        log_config=None,
        # A request line holds the query, which is a user's text.
        access_log=False,
        server_header=False,
        # This outlasts a load balancer's idle timeout, so that it never sends on a connection that we are closing.
        timeout_keep_alive=75,
        timeout_graceful_shutdown=10,
        **more,
    )
