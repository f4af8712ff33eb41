"""The inbox page, which lists what waits for a person's decision, and the handlers of its forms."""

from starlette.responses import JSONResponse, Response

from agent_memory.console.visit import Visit
from agent_memory.contract.consent import APPROVE
from agent_memory.contract.write import RELEASE_ALL
from agent_memory.errors import InvalidInput


def page(visit: Visit) -> Response:
    inbox = visit.service.inboxes.of(visit.viewer)
    escalations = visit.service.escalator.pending(visit.viewer).escalations
    sources = [task.memory.needs_review.source_id for task in inbox.to_review.tasks if task.memory.needs_review]
    sources += (each for task in inbox.replaced.tasks for each in task.memory.proposed_replacements or ())
    sources += (each.source_id for task in inbox.withheld.tasks for each in task.memory.withheld if each.source_id)
    named = visit.service.browser.named(visit.viewer, sources)
    return visit.render("inbox", inbox=inbox, escalations=escalations[::-1], named=named)


def state(visit: Visit) -> Response:
    """The inbox's count and version. Open pages poll this, because the event feed does not report escalations."""
    inbox = visit.service.inboxes.of(visit.viewer)
    count = f"{inbox.count or ''}{'+' * inbox.has_more}"
    return JSONResponse({"count": count, "version": inbox.version}, headers={"Cache-Control": "no-store"})


def answer(visit: Visit) -> Response:
    escalator, escalation_id = visit.service.escalator, visit.field("escalation")
    if visit.field("answer") != "approve":
        escalator.deny(visit.viewer, escalation_id)
        return visit.go("/inbox", "deny")
    picks = [pick.partition(" ") for pick in visit.form.getlist("pick")]
    ids, names = list(dict.fromkeys(each for each, _, _ in picks)), [name for _, _, name in picks if name]
    # An approval has one list of variables for all its memories, so it cannot express any other mixture.
    if not ids or (names and (len(ids) > 1 or len(names) < len(picks))):
        raise InvalidInput("invalid_ids", "Tick what the agent may have: whole memories, or values of one memory.")
    seen = {each: visit.revision_seen(f"revision.{each}") for each in ids}
    visit.service.run(APPROVE, visit.viewer, escalation_id, {"ids": ids, "variables": names}, seen=seen)
    return visit.go("/inbox", "approve")


def decide_withheld(visit: Visit) -> Response:
    """Release the ticked memories that a source has made sensitive, or take them out of the inbox as they are."""
    lifecycle, ids = visit.service.lifecycle, visit.form.getlist("id")
    if not ids:
        raise InvalidInput("invalid_ids", "Tick at least one memory.")
    seen = {each: max(visit.revision_seen(f"revision.{each}"), default=0) for each in ids}
    if visit.field("answer") == "release":
        visit.service.run(RELEASE_ALL, visit.viewer, fields={"ids": ids, "revisions": seen})
        return visit.go("/inbox", "release-all")
    for memory_id, revision in seen.items():
        lifecycle.confirm(visit.viewer, memory_id, [revision])
    return visit.go("/inbox", "keep-withheld")
