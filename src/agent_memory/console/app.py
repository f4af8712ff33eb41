"""The console's routes, and the steps around each page: CSRF check, authentication, errors and security headers."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import HTTPConnection, Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from agent_memory.console import pages
from agent_memory.console.context import Page, PageContext, Pages
from agent_memory.console.pages import login
from agent_memory.console.repeats import Repeats
from agent_memory.errors import NotAuthenticated, NotFound, reportable
from agent_memory.service import Service
from agent_memory.service.authz.viewer import Viewer

Resolver = Callable[[HTTPConnection, Service, Callable[[], Viewer]], Viewer]


def all_pages() -> Pages:
    """The paths of all page modules. Those with fewer parameters come first, so `{action}` does not take `edit`."""
    modules = (import_module(f"{pages.__name__}.{each.name}") for each in iter_modules(pages.__path__))
    found = {path: handlers for module in modules for path, handlers in module.PAGES.items()}
    return {path: found[path] for path in sorted(found, key=lambda path: path.count("{"))}


_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def console_routes(service: Service, resolve: Resolver, max_body_bytes: int) -> list[BaseRoute]:
    repeats = Repeats(service.core.clock)

    def route(path: str, page: Page, action: Page | None) -> Route:
        async def endpoint(request: Request) -> Response:
            ctx = PageContext(request, service, await request.body())
            posted = action if request.method == "POST" else None
            return await run_in_threadpool(_serve, ctx, resolve, repeats, page, posted)

        return Route(path, endpoint, methods=["GET", "POST"] if action else ["GET"], name=f"console{path}")

    def no_route(request: Request, error: Exception) -> Response:
        return PageContext(request, service).failure(NotFound("not_found", "There is no such page."))

    console = Starlette(
        routes=[
            Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
            *(route(path, *handlers) for path, handlers in all_pages().items()),
        ],
        middleware=[Middleware(_SecurityHeaders)],
        exception_handlers={404: no_route},
        max_body_size=max_body_bytes,
    )
    # Starlette's redirect would name a scheme and a host, which behind a proxy are not the ones the browser uses.
    console.router.redirect_slashes = False
    return [Route("/console", _to_the_console), Mount("/console", console)]


async def _to_the_console(_request: Request) -> Response:
    return RedirectResponse("console/")


def _serve(ctx: PageContext, resolve: Resolver, repeats: Repeats, page: Page, action: Page | None) -> Response:
    is_open_to_all = page is login.page

    def admit() -> None:
        if not is_open_to_all:
            viewer = resolve(ctx.request, ctx.service, partial(ctx.service.logins.viewer, ctx.secret))
            viewer.require_person()
            ctx.admit(viewer)

    try:
        if not action:
            admit()
            return page(ctx)
        ctx.require_own_form()
        try:
            return repeats.once(ctx, admit, partial(action, ctx))
        except Exception as error:
            if not (ctx.is_admitted or is_open_to_all):
                raise
            ctx.error = reportable(error)
        return page(ctx)
    except NotAuthenticated:
        return login.required(ctx)
    except Exception as error:
        return ctx.failure(ctx.error or reportable(error))


class _SecurityHeaders:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await self._app(scope, receive, with_headers)
