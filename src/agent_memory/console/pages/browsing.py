"""The list of memories, with its search, filters and counts."""

from functools import partial

from starlette.responses import Response

from agent_memory.access.labels import split_labels
from agent_memory.console import selection
from agent_memory.console.context import PageContext, Pages
from agent_memory.console.fields import joined_tags, split_tags
from agent_memory.contract.validation import parse
from agent_memory.service.review.listing import PAGE_SIZES, Browse

_SWITCHES = {
    "mine": "Only mine",
    "pinned": "Only pinned",
    "withheld": "Only withheld, in whole or in part",
    "flagged": "Only quarantined or held",
    "withdrawn": "Only withdrawn",
    "noProject": "Only without a project",
    "includeSuperseded": "Also superseded",
    "includeExpired": "Also expired",
    "includeWithdrawn": "Also withdrawn",
}


def listing(ctx: PageContext, report: selection.Report | None = None) -> Response:
    filters, listings = ctx.params("q", "project", "scope", "tag", *_SWITCHES, "limit"), ctx.service.listings

    def read() -> dict[str, object]:
        lists = {"scope": split_labels(ctx.query.get("scope", "")), "tag": split_tags(ctx.query.get("tag", ""))}
        wanted = listings.with_tags_as_stored(ctx.viewer, parse(Browse, filters | ctx.params("before") | lists))
        if wanted.tag:
            filters["tag"] = joined_tags(wanted.tag)
        page, counts = listings.page(ctx.viewer, wanted), listings.counts(ctx.viewer, wanted)
        return {"wanted": wanted, "page": page, "counts": counts, "larger": wanted.larger_limit}

    found = ctx.attempt(read) or {"page": None}
    return ctx.render("memories", filters=filters, switches=_SWITCHES, sizes=PAGE_SIZES, report=report, **found)


PAGES: Pages = {
    "/memories": (listing, partial(selection.act, listing=listing)),
}
