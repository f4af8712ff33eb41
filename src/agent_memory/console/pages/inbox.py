"""The inbox page, which lists what waits for a person's decision, and the handlers of its forms."""

from starlette.responses import JSONResponse, Response

from agent_memory.console.context import PageContext, Pages
from agent_memory.contract.consent import APPROVE
from agent_memory.contract.write import RELEASE_ALL
from agent_memory.errors import InvalidInput


def page(ctx: PageContext) -> Response:
    inbox = ctx.service.inboxes.of(ctx.viewer)
    escalations = ctx.service.escalator.pending(ctx.viewer).escalations
    sources = [task.memory.needs_review.source_id for task in inbox.to_review.tasks if task.memory.needs_review]
    sources += (each for task in inbox.replaced.tasks for each in task.memory.proposed_replacements or ())
    sources += (each.source_id for task in inbox.withheld.tasks for each in task.memory.withheld if each.source_id)
    named = ctx.service.browser.named(ctx.viewer, sources)
    return ctx.render("inbox", inbox=inbox, escalations=escalations[::-1], named=named)


def state(ctx: PageContext) -> Response:
    """The inbox's count and version. Open pages poll this, because the event feed does not report escalations."""
    inbox = ctx.service.inboxes.of(ctx.viewer)
    count = f"{inbox.count or ''}{'+' * inbox.has_more}"
    return JSONResponse({"count": count, "version": inbox.version}, headers={"Cache-Control": "no-store"})


def answer(ctx: PageContext) -> Response:
    escalator, escalation_id = ctx.service.escalator, ctx.field("escalation")
    if ctx.field("answer") != "approve":
        escalator.deny(ctx.viewer, escalation_id)
        return ctx.redirect("/inbox", "Denied. To the agent it looks as if nothing matched.")
    picks = [pick.partition(" ") for pick in ctx.form.getlist("pick")]
    ids, names = list(dict.fromkeys(each for each, _, _ in picks)), [name for _, _, name in picks if name]
    # An approval has one list of variables for all its memories, so it cannot express any other mixture.
    if not ids or (names and (len(ids) > 1 or len(names) < len(picks))):
        raise InvalidInput("invalid_ids", "Tick what the agent may have: whole memories, or values of one memory.")
    seen = {each: ctx.revision_seen(f"revision.{each}") for each in ids}
    ctx.service.run(APPROVE, ctx.viewer, escalation_id, {"ids": ids, "variables": names}, seen=seen)
    return ctx.redirect("/inbox", "Approved. The agent can fetch it for ten minutes.")


def decide_withheld(ctx: PageContext) -> Response:
    """Release the ticked memories that a source has made sensitive, or take them out of the inbox as they are."""
    lifecycle, ids = ctx.service.lifecycle, ctx.form.getlist("id")
    if not ids:
        raise InvalidInput("invalid_ids", "Tick at least one memory.")
    seen = {each: max(ctx.revision_seen(f"revision.{each}"), default=0) for each in ids}
    if ctx.field("answer") == "release":
        ctx.service.run(RELEASE_ALL, ctx.viewer, fields={"ids": ids, "revisions": seen})
        return ctx.redirect("/inbox", "Released to agents.")
    for memory_id, revision in seen.items():
        lifecycle.confirm(ctx.viewer, memory_id, [revision])
    return ctx.redirect("/inbox", "They stay withheld.")


PAGES: Pages = {
    "/inbox": (page, answer),
    "/inbox/withheld": (page, decide_withheld),
    "/inbox/state": (state, None),
}
