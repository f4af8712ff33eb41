"""The first page."""

from starlette.responses import Response

from agent_memory.console.context import PageContext, Pages


def page(ctx: PageContext) -> Response:
    return ctx.redirect("/memories", *ctx.notice)


PAGES: Pages = {"/": (page, None)}
