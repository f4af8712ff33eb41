"""What there is to tidy among a person's own notes: duplicates, and those that are expired or never given."""

from collections.abc import Sized

from pydantic import NonNegativeInt
from starlette.responses import Response

from agent_memory.console import selection
from agent_memory.console.context import PageContext, Pages
from agent_memory.console.differences import between_texts
from agent_memory.contract.validation import Input, parse
from agent_memory.errors import NotFound
from agent_memory.service.review.listing import PAGE_SIZES

_LISTS = {"duplicates": "Duplicates", "expired": "Expired", "never-given": "Never given"}


class _Start(Input):
    skip: NonNegativeInt = 0


def findings(ctx: PageContext, report: selection.Report | None = None) -> Response:
    if (shown := ctx.query.get("list", "duplicates")) not in _LISTS:
        raise NotFound("not_found", "There is no such page.")
    found = ctx.service.upkeep.findings(ctx.viewer)
    entries: dict[str, Sized | None] = {
        "duplicates": found.identical + found.similar,
        "expired": found.expired,
        "never-given": found.never_given,
    }
    most, total = PAGE_SIZES[0 if shown == "duplicates" else 1], len(entries[shown] or ())
    skipped = parse(_Start, ctx.params("skip")).skip
    start = skipped if skipped < total else 0
    return ctx.render(
        "tidy",
        tabs=_LISTS,
        shown=shown,
        entries=entries,
        span=range(start, min(start + most, total)),
        found=found,
        differences=between_texts,
        report=report,
    )


def act(ctx: PageContext) -> Response:
    if not (kept := ctx.field("keep")):
        return selection.act(ctx, findings)
    others = selection.revisions_shown(ctx, selection.ids_shown(ctx))
    revision = selection.revisions_shown(ctx, [kept])[kept]
    del others[kept]
    ctx.service.upkeep.keep(ctx.viewer, (kept, revision), list(others.items()))
    replaced = "its duplicate" if len(others) == 1 else f"its {len(others)} duplicates"
    return ctx.redirect(ctx.here, f"Kept, in place of {replaced}.", about=[kept])


PAGES: Pages = {
    "/tidy": (findings, act),
}
