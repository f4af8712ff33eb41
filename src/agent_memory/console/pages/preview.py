"""The preview page, which shows a person what their agent would be given for a message."""

from starlette.responses import Response

from agent_memory.console import reasons
from agent_memory.console.context import PageContext, Pages
from agent_memory.contract.validation import parse
from agent_memory.service.review.preview import Preview, Rehearsal


def page(ctx: PageContext, preview: Preview | None = None) -> Response:
    tokens, projects = ctx.service.previews.tokens(ctx.viewer), ctx.service.previews.projects(ctx.viewer)
    spans = preview.checked.spans if preview and preview.checked else ()
    named = ctx.service.browser.named(ctx.viewer, [each.id for each in spans if each.id])
    return ctx.render(
        "preview",
        tokens=tokens,
        projects=[(each, each) for each in projects],
        preview=preview,
        named=named,
        reasons=reasons,
    )


def rehearse(ctx: PageContext) -> Response:
    caller = ctx.field("caller")
    fields = {
        "message": ctx.field("message"),
        "kind" if caller in ("agent", "harness") else "token": caller,
        "project": ctx.field("project") or None,
        "audience": ctx.patterns("audience"),
        "draft": ctx.field("draft"),
    }
    return page(ctx, ctx.service.previews.rehearse(ctx.viewer, parse(Rehearsal, fields)))


PAGES: Pages = {
    "/preview": (page, rehearse),
}
