"""What follows when a person selects memories in a list: a question, the change, and the list again with a report.

A selection is too long for a URL or a cookie, so each step is a post to the list's own address.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from starlette.responses import Response

from agent_memory.access.labels import split_labels
from agent_memory.console.context import PageContext
from agent_memory.console.fields import split_tags
from agent_memory.console.questions import unknown_scopes, were_asked
from agent_memory.contract.validation import parse
from agent_memory.errors import InvalidInput
from agent_memory.service.review.bulk import Action, Change, Outcome


class Wording(NamedTuple):
    verb: str
    past: str
    consequence: str


_WORDING: dict[Action, Wording] = {
    "withdraw": Wording(
        "Withdraw",
        "Withdrew",
        "This is final. Searches leave them out, and only their owners and administrators can still read them.",
    ),
    "move": Wording("Move", "Moved", "Whoever reads one of the new scopes can read them, and so can their agents."),
    "tag": Wording("Tag", "Tagged", "Their other tags stay. A change of tags ends a release."),
    "release": Wording(
        "Release",
        "Released",
        "Every agent that may read one will be given all of it, until its text changes. "
        "What is withheld only through it is released too.",
    ),
    "renew": Wording("Renew", "Renewed", "They no longer expire, so agents are given them again."),
    "confirm": Wording("Keep", "Kept", "They are confirmed as still true, and leave this list for now."),
}


class Report(NamedTuple):
    wording: Wording
    outcome: Outcome


def act(ctx: PageContext, listing: Callable[[PageContext, Report], Response]) -> Response:
    """Ask about the action that the form names, or once that is answered take it and show `listing`."""
    action = parse(Change, {"action": ctx.field("action")}).action
    picks = revisions_shown(ctx, ids_shown(ctx) if ctx.field("all") else ctx.form.getlist("pick"))
    doubted = unknown_scopes(ctx)
    if ctx.field("answered") and were_asked(ctx, doubted):
        outcome = ctx.attempt(lambda: ctx.service.bulk.apply(ctx.viewer, _change(ctx), picks))
        if outcome:
            return listing(ctx, Report(_WORDING[action], outcome))
    picked = ctx.service.bulk.picked(ctx.viewer, action, picks)
    return ctx.render("selection", action=action, wording=_WORDING[action], picked=picked, picks=picks, doubted=doubted)


def ids_shown(ctx: PageContext) -> list[str]:
    return [name.removeprefix("shown.") for name in ctx.form if name.startswith("shown.")]


def revisions_shown(ctx: PageContext, ids: Iterable[str]) -> dict[str, int]:
    try:
        return {each: ctx.revision_seen(f"shown.{each}")[0] for each in ids}
    except IndexError:
        raise InvalidInput("invalid_selection", "The form does not say which revisions you saw.") from None


def _change(ctx: PageContext) -> Change:
    fields = {
        "action": ctx.field("action"),
        "reason": ctx.field("reason"),
        "scopes": split_labels(ctx.field("scopes")),
        "project": ctx.field("project").strip(),
        "noProject": bool(ctx.field("noProject")),
        "add": split_tags(ctx.field("add")),
        "remove": split_tags(ctx.field("remove")),
    }
    return parse(Change, {name: value for name, value in fields.items() if value})
