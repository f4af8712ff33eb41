"""The preview page, which shows a person what their agent would be given for a message."""

from starlette.responses import Response

from agent_memory.access.principals import Kind
from agent_memory.console.context import PageContext, Pages
from agent_memory.contract.validation import parse
from agent_memory.service.review.preview import Preview, Rehearsal


def page(ctx: PageContext, preview: Preview | None = None) -> Response:
    tokens = [each for each in ctx.service.tokens.usable(ctx.viewer) if each.kind is not Kind.PERSON]
    spans = preview.checked.spans if preview and preview.checked else ()
    named = ctx.service.browser.named(ctx.viewer, [each.id for each in spans if each.id])
    return ctx.render("preview", tokens=tokens, preview=preview, named=named)


def rehearse(ctx: PageContext) -> Response:
    caller = ctx.field("caller")
    fields = {
        "message": ctx.field("message"),
        "kind" if caller in ("agent", "harness") else "token": caller,
        "audience": ctx.patterns("audience"),
        "draft": ctx.field("draft"),
    }
    return page(ctx, ctx.service.previews.rehearse(ctx.viewer, parse(Rehearsal, fields)))


PAGES: Pages = {
    "/preview": (page, rehearse),
}
