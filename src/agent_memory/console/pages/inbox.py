"""The inbox page, which lists what waits for a person's decision, and the handlers of its forms."""

from functools import cache

from starlette.responses import JSONResponse, Response

from agent_memory.console.context import PageContext, Pages
from agent_memory.console.inbox_cards import Cards, is_long
from agent_memory.console.variable_names import Contents, contents_of, is_a_credential
from agent_memory.contract.consent import APPROVE
from agent_memory.contract.memory import MemoryView
from agent_memory.contract.proposals import ACCEPT_PROPOSAL, DISMISS_PROPOSAL
from agent_memory.contract.write import RELEASE_ALL
from agent_memory.errors import Conflict, InvalidInput
from agent_memory.service.review.bulk import Change


def page(ctx: PageContext) -> Response:
    """Show the inbox. The card that `open` names is shown whole, with nothing masked."""
    cards, policy = Cards.of(ctx.service, ctx.viewer), cache(ctx.service.inspector.policy)

    def contents(memory: MemoryView, is_revealed: bool) -> Contents:
        return contents_of(memory, policy(), is_revealed=is_revealed)

    return ctx.render(
        "inbox",
        cards=cards,
        versions=cards.versions(),
        opened=ctx.query.get("open"),
        is_long=is_long,
        is_a_credential=is_a_credential,
        contents=contents,
    )


def state(ctx: PageContext) -> Response:
    """The count for the menu, and with `cards` their versions. Pages poll this, as the event feed lacks escalations."""
    cards = Cards.of(ctx.service, ctx.viewer) if ctx.params("cards") else None
    inbox = cards.inbox if cards else ctx.service.inboxes.of(ctx.viewer)
    count = f"{inbox.count or ''}{'+' * inbox.has_more}"
    more = {"versions": cards.versions(), "cutShort": cards.cut_short()} if cards else {}
    return JSONResponse({"count": count, **more}, headers={"Cache-Control": "no-store"})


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
    minutes = round(escalator.seconds_to_fetch(ctx.viewer, escalation_id) / 60)
    lasting = f"{minutes} minutes" if minutes > 1 else "about a minute" if minutes else "less than a minute"
    return ctx.redirect("/inbox", f"Approved. The agent can fetch it for {lasting}.", about=ids)


def decide_withheld(ctx: PageContext) -> Response:
    """Release the ticked memories that a source has made sensitive, or take them out of the inbox as they are."""
    if not (ids := ctx.form.getlist("id")):
        raise InvalidInput("invalid_ids", "Tick at least one memory.")
    seen = {each: max(ctx.revision_seen(f"revision.{each}"), default=0) for each in ids}
    if ctx.field("answer") == "release":
        ctx.service.run(RELEASE_ALL, ctx.viewer, fields={"ids": ids, "revisions": seen})
        outcome = "released to agents"
    else:
        if refused := ctx.service.bulk.apply(ctx.viewer, Change(action="confirm"), seen).refused:
            raise Conflict(
                "partly_done",
                f"{len(refused)} of the {len(seen)} ticked had changed meanwhile, or could not be decided. "
                + ("Nothing was done." if len(refused) == len(seen) else "The rest are kept withheld."),
            )
        outcome = "kept withheld"
    how_many = "1 memory is" if len(seen) == 1 else f"{len(seen)} memories are"
    return ctx.redirect("/inbox", f"{how_many} {outcome}.", about=ids)


def edit_proposal(ctx: PageContext) -> Response:
    return ctx.render("proposal", proposal=ctx.service.proposals.one(ctx.viewer, ctx.path["id"]))


def decide_proposal(ctx: PageContext) -> Response:
    service, viewer = ctx.service, ctx.viewer
    proposal = service.proposals.one(viewer, ctx.field("proposal"))
    if ctx.field("answer") != "accept":
        service.run(DISMISS_PROPOSAL, viewer, proposal.id)
        return ctx.redirect(
            "/inbox", "The proposal is dismissed. Its message stays.", about=[proposal.quote.message_id]
        )
    # Only a note that the form showed is replaced.
    replaces = proposal.replaces is not None and ctx.field("replace") == proposal.replaces.id
    fields: dict[str, object] = {"keepOlder": not replaces}
    if "content" in ctx.form:
        fields |= {"content": ctx.field("content"), "title": ctx.field("title").strip() or None}
    note_id = service.run(ACCEPT_PROPOSAL, viewer, proposal.id, fields).id
    note = service.browser.named(viewer, [note_id]).get(note_id)
    return ctx.redirect("/inbox", _accepted(note, ctx.field("replace")), about=[note_id])


def _accepted(note: MemoryView | None, to_replace: str) -> str:
    """Say what became of an accepted proposal, which is classed and screened like any other note."""
    if note is None:
        return "Accepted."
    sentences = {
        "Accepted as a note.": True,
        "It waits for a review before others get it.": note.hold or note.content_flag,
        "It is sensitive, so it is withheld.": note.withheld,
        "Some of its lines are withheld.": note.withheld_parts and not note.withheld,
        "It replaces the older note.": to_replace in note.supersedes and to_replace not in note.pending_supersedes,
        "The older note stays active for now.": to_replace in note.pending_supersedes,
        "The older note has changed meanwhile, and stays.": to_replace and to_replace not in note.supersedes,
    }
    return " ".join(sentence for sentence, holds in sentences.items() if holds)


PAGES: Pages = {
    "/inbox": (page, answer),
    "/inbox/withheld": (page, decide_withheld),
    "/inbox/proposals": (page, decide_proposal),
    "/inbox/proposals/{id}": (edit_proposal, decide_proposal),
    "/inbox/state": (state, None),
}
