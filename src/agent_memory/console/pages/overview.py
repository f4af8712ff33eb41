"""The first page, which says whether the store helps, and leads a newcomer through connecting an agent."""

import shlex
from typing import NamedTuple

from starlette.responses import Response

from agent_memory.console import reasons
from agent_memory.console.context import PageContext, Pages
from agent_memory.console.set_up import connect_line, is_safe_for_tokens, server_url, variables_for
from agent_memory.service.review.activity import LATELY_DAYS
from agent_memory.service.review.overview import MOST_COUNTED, MOST_ENTRIES


class Lines(NamedTuple):
    """Commands that connect an agent to this server. One that could not work here is None."""

    connect: str | None
    mcp: str | None
    curl: str


def page(ctx: PageContext) -> Response:
    return ctx.render(
        "overview",
        overview=ctx.service.overviews.of(ctx.viewer),
        inbox=ctx.service.inboxes.of(ctx.viewer),
        lines=_lines(ctx),
        reasons=reasons,
        days=LATELY_DAYS,
        most_entries=MOST_ENTRIES,
        most_counted=MOST_COUNTED,
    )


def first_call(ctx: PageContext) -> Response:
    """Tells the page's script whether an agent has called, by a reply with content or without."""
    has_called = ctx.service.overviews.has_an_agent_called(ctx.viewer)
    return Response("called" * has_called, 200 if has_called else 204, {"Cache-Control": "no-store"}, "text/plain")


def _lines(ctx: PageContext) -> Lines:
    address, settings = server_url(ctx), ctx.service.settings
    connect = connect_line(address, variables_for(settings))
    bearer = '"Authorization: Bearer $AGENT_MEMORY_TOKEN"'
    mcp = f"claude mcp add --transport http agent-memory {shlex.quote(f'{address}/mcp')} --header {bearer}"
    curl = f"curl {shlex.quote(f'{address}/{settings.url_path}?q=hello')} -H {bearer}"
    return (
        Lines(connect if is_safe_for_tokens(address) else None, mcp, curl) if settings.mcp else Lines(None, None, curl)
    )


PAGES: Pages = {"/": (page, None), "/first-call": (first_call, None)}
