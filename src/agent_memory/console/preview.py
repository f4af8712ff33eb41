"""The preview page, which shows a person what their agent would be given for a message."""

from starlette.responses import Response

from agent_memory.access.principals import Kind
from agent_memory.console.visit import Visit
from agent_memory.contract.validation import parse
from agent_memory.service.review.preview import Preview, Rehearsal


def page(visit: Visit, preview: Preview | None = None) -> Response:
    tokens = [each for each in visit.service.tokens.usable(visit.viewer) if each.kind is not Kind.PERSON]
    spans = preview.checked.spans if preview and preview.checked else ()
    named = visit.service.browser.named(visit.viewer, [each.id for each in spans if each.id])
    return visit.render("preview", tokens=tokens, preview=preview, named=named)


def rehearse(visit: Visit) -> Response:
    caller = visit.field("caller")
    fields = {
        "message": visit.field("message"),
        "kind" if caller in ("agent", "harness") else "token": caller,
        "audience": visit.patterns("audience"),
        "draft": visit.field("draft"),
    }
    return page(visit, visit.service.previews.rehearse(visit.viewer, parse(Rehearsal, fields)))
