"""Limits on the time and memory that a connection may use. uvicorn has none for a slow or endless request."""

import asyncio
import errno
import socket
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

PATIENCE_SECONDS = 30.0
_MAX_HEAD_BYTES = 64 * 1024
_LEAST_BYTES = 64 * 1024
"""The bytes that an unfinished request must send in each `PATIENCE_SECONDS`, or its connection is closed."""
_MOST_PIPELINED = 16


def close_stalled_connections(listener: socket.socket) -> None:
    """Have Linux drop a connection whose client stops reading. `close` would wait for ever to send what is left."""
    if option := getattr(socket, "TCP_USER_TIMEOUT", None):
        listener.setsockopt(socket.IPPROTO_TCP, option, int(PATIENCE_SECONDS * 1000))


class Listener(socket.socket):
    """A listening socket that reports running out of file descriptors once. asyncio would log it per backlog slot."""

    _has_run_out = False
    _plain_copy: socket.socket | None = None

    def accept(self) -> tuple[socket.socket, Any]:
        if self._has_run_out:
            self._has_run_out = False
            raise BlockingIOError
        try:
            return super().accept()
        except OSError as error:
            self._has_run_out = error.errno in (errno.EMFILE, errno.ENFILE)
            raise

    def __reduce__(self) -> tuple[Any, ...]:
        """Send the listener to a worker as a plain socket, which multiprocessing can pass on every system."""
        # The copy is kept, since it must still be open when the worker is spawned.
        self._plain_copy = self._plain_copy or socket.fromfd(self.fileno(), self.family, self.type)
        return _received, (self._plain_copy,)

    def close(self) -> None:
        if self._plain_copy:
            self._plain_copy.close()
        super().close()


def _received(plain: socket.socket) -> Listener:
    return Listener(fileno=plain.detach())


class Connection(HttpToolsProtocol):
    """uvicorn's HTTP protocol, with limits on header size, pipelined requests and slow senders."""

    _timer: asyncio.TimerHandle | None = None
    _since_timer = _head = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._head += len(data)
        self._since_timer += len(data)
        super().data_received(data)
        is_being_answered = self.cycle and not (self.cycle.more_body or self.cycle.response_complete)
        if self._head > _MAX_HEAD_BYTES:
            self.send_400_response("The request line and headers are over 64 KiB.")
        elif is_being_answered or self.transport.get_protocol() is not self:
            self._stop_timer()
        elif self._timer is None:
            self._start_timer()

    def on_headers_complete(self) -> None:
        self._head = 0
        if len(self.pipeline) >= _MOST_PIPELINED:
            # The client would take an error reply for that of an earlier request. Raising stops the parser.
            self.transport.abort()
            raise ConnectionAbortedError
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head = 0
        super().on_body(body)

    def _start_timer(self) -> None:
        self._since_timer, self._timer = 0, self.loop.call_later(PATIENCE_SECONDS, self._time_out)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _time_out(self) -> None:
        is_held_up_here = self.flow.read_paused
        if is_held_up_here or self._since_timer >= _LEAST_BYTES:
            self._start_timer()
        else:
            self.transport.abort()
