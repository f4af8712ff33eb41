"""Runs the application on a socket."""

import os
import socket

import uvicorn

from agent_memory.api.app import build_app
from agent_memory.errors import BadSetting
from agent_memory.service import Service


def listen(host: str, port: int) -> socket.socket:
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address[:2], family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number) if number > 0 else "no such host"
        raise BadSetting(f"Cannot listen on {host}:{port}: {cause}. Choose another --host or --port.") from None
    # Connections inherit this. Without it, each reply on a kept connection waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def http_server(service: Service) -> uvicorn.Server:
    app = build_app(service)

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            # Streams never end by themselves.
            app.state.hub.close()
            await super().shutdown(sockets)

    config = uvicorn.Config(
        app,
        loop="asyncio",
        ws="websockets-sansio",
        # Clients have nothing to say, and a compressor for each would cost more than the events.
        ws_max_size=4096,
        ws_per_message_deflate=False,
        log_config=None,
        # A request line holds the query, which is a user's text.
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=10,
    )
    return Server(config)
