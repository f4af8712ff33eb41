"""The ASGI application."""

from functools import cache, partial
from http import HTTPStatus
from importlib.metadata import version
from typing import cast

from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from agent_memory.api import monitoring, openapi, routes, streams
from agent_memory.api.hub import Hub
from agent_memory.api.metrics import Measured
from agent_memory.api.parameters import query
from agent_memory.api.requests import MAX_BODY_BYTES, body_of, caller, resolved
from agent_memory.api.shares import Shares
from agent_memory.console.app import console_routes
from agent_memory.contract.operation import Operation
from agent_memory.errors import AgentMemoryError, NotAuthenticated, TooManyRequests, reportable
from agent_memory.mcp.server import build_server
from agent_memory.service import Service

_LOOPBACK_ORIGINS = [f"http://{host}{port}" for host in ("localhost", "127.0.0.1", "[::1]") for port in ("", ":*")]


def build_app(service: Service) -> FastAPI:
    """Build the application. It needs no lifespan events, since Starlette sends none to a mounted application."""
    app = FastAPI(
        title="agent-memory",
        version=version("agent-memory"),
        redirect_slashes=False,
        # These pages would load scripts from another host.
        docs_url=None,
        redoc_url=None,
        # A span would hold the query, which is a user's text.
        telemetry={"tracing": False, "logs": False},
        exception_handlers={HTTPException: _no_route},
    )
    app.state.service, app.state.hub = service, Hub(service.feed)
    app.state.shares = shares = Shares()
    url_path = service.settings.url_path
    app.include_router(routes.router(url_path))
    app.include_router(monitoring.router)
    app.include_router(streams.memory, prefix=f"/{url_path}")
    app.include_router(streams.events, prefix=f"/{url_path}Events")
    if service.settings.mcp:
        mcp = _Mcp(service, shares)
        for path in ("/mcp", "/mcp/"):
            # No session is kept, so there is no stream to GET and nothing to DELETE.
            app.router.add_route(path, mcp, methods=["POST"], name="mcp")  # type: ignore[arg-type]
    if service.settings.console:
        app.router.routes += console_routes(service, resolved, MAX_BODY_BYTES)
    app.add_middleware(_ErrorReplies)
    app.add_middleware(Measured)
    app.openapi = cache(partial(openapi.document, app))  # type: ignore[method-assign]
    return app


class _Mcp:
    """The MCP endpoint, over Streamable HTTP. It authenticates its callers as the REST routes do."""

    def __init__(self, service: Service, shares: Shares) -> None:
        self._service, self._shares = service, shares
        self._server = build_server(service, lambda context: cast(Request, context.request).state.viewer)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        request.state.viewer = viewer = await run_in_threadpool(caller, request, self._service)
        query(request)
        sessions = StreamableHTTPSessionManager(
            self._server,
            json_response=True,
            stateless=True,
            # The Host header is not checked: any name may lead here, and a DNS-rebinding page has no credential.
            security_settings=TransportSecuritySettings(validate_host=False, allowed_origins=_LOOPBACK_ORIGINS),
            max_request_body_size=MAX_BODY_BYTES,
        )
        # The body is read first, so that a slow sender holds no turn.
        body = bytes(await body_of(request, Operation.max_body_mib))
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def from_the_start() -> Message:
            return unread.pop() if unread else await receive()

        async with self._shares.turn(viewer.id, len(body)), sessions.run():
            await sessions.handle_request(scope, from_the_start, send)


class _ErrorReplies:
    """Middleware that turns each exception into a reply. Starlette would log its message, which may hold user text."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        started = False

        async def watched(message: Message) -> None:
            nonlocal started
            started = True
            await send(message)

        try:
            await self._app(scope, receive, watched)
        except ClientDisconnect:
            pass
        except Exception as error:
            response = _refusal(reportable(error))
            if not started:
                await response(scope, receive, send)


def _refusal(error: AgentMemoryError) -> Response:
    response = JSONResponse(error.body(), error.status)
    if isinstance(error, NotAuthenticated):
        # Offering Basic would make a browser keep the password, and send it for any page that asks.
        response.headers["WWW-Authenticate"] = "Bearer"
    if isinstance(error, TooManyRequests):
        response.headers["Retry-After"] = str(error.seconds)
    return response


async def _no_route(_request: Request, error: HTTPException) -> Response:
    status = HTTPStatus(error.status_code)
    return JSONResponse({"error": f"{status.phrase}.", "code": status.name.lower()}, status, error.headers)
