"""The list of memories, with its search and filters."""

from starlette.responses import Response

from agent_memory.access.labels import split_labels
from agent_memory.console.context import PageContext, Pages
from agent_memory.console.fields import split_tags
from agent_memory.contract.validation import parse
from agent_memory.service.review.browser import Browse, Page

_SWITCHES = ("pinned", "withheld", "flagged", "includeSuperseded", "includeExpired", "includeWithdrawn")


def listing(ctx: PageContext) -> Response:
    filters = ctx.params("q", "scope", "tag", *_SWITCHES)

    def read() -> Page:
        lists = {"scope": split_labels(ctx.query.get("scope", "")), "tag": split_tags(ctx.query.get("tag", ""))}
        return ctx.service.browser.page(ctx.viewer, parse(Browse, filters | ctx.params("before") | lists))

    return ctx.render("memories", page=ctx.attempt(read), filters=filters)


PAGES: Pages = {
    "/memories": (listing, None),
}
