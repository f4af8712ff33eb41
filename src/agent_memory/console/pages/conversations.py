"""The list of conversations with its search, one conversation, and its erasure."""

from starlette.responses import Response

from agent_memory.console.context import PageContext, Pages
from agent_memory.contract.conversations import ERASE_CONVERSATION
from agent_memory.contract.validation import parse
from agent_memory.errors import Conflict
from agent_memory.service.review.listing import Browse
from agent_memory.service.review.transcripts import Passage, Place


def listing(ctx: PageContext) -> Response:
    filters = ctx.params("q", "project")

    def read() -> dict[str, object]:
        wanted = parse(Browse, filters | ctx.params("before", "limit") | {"kind": "message"})
        if wanted.q:
            return {"hits": ctx.service.listings.page(ctx.viewer, wanted), "larger": wanted.larger_limit}
        summaries, has_more = ctx.service.transcripts.listed(ctx.viewer, wanted)
        return {"summaries": summaries, "has_more": has_more}

    return ctx.render("conversations", filters=filters, **(ctx.attempt(read) or {}))


def one(ctx: PageContext) -> Response:
    return ctx.render("conversation", passage=_passage(ctx), is_revealed=bool(ctx.params("reveal")))


def ask(ctx: PageContext) -> Response:
    return ctx.render("erase_conversation", passage=_passage(ctx))


def erase(ctx: PageContext) -> Response:
    if ctx.field("count") != str(_passage(ctx).summary.message_count):
        raise Conflict("conversation_changed", "It has changed meanwhile, so nothing was erased. Look at it again.")
    erased = ctx.service.run(ERASE_CONVERSATION, ctx.viewer, ctx.path["id"], ctx.params("owner")).erased
    return ctx.redirect("/conversations", f"Erased the conversation for good: {erased:,} message{'s' * (erased != 1)}.")


def _passage(ctx: PageContext) -> Passage:
    place = parse(Place, ctx.params("owner", "after", "around"))
    return ctx.service.transcripts.passage(ctx.viewer, ctx.path["id"], place)


PAGES: Pages = {
    "/conversations": (listing, None),
    "/conversations/{id}": (one, None),
    "/conversations/{id}/erase": (ask, erase),
}
