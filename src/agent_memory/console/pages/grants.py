"""The administrator's page for grants. A holder is chosen first, so the form always starts from their grant."""

from collections import defaultdict
from collections.abc import Mapping

from starlette.responses import Response

from agent_memory.access.grants import Grant, grant_ids, is_grant_id
from agent_memory.console.context import PageContext, Pages
from agent_memory.console.questions import asking, were_asked
from agent_memory.errors import InvalidInput
from agent_memory.service.identity.accounts import check_grant
from agent_memory.service.identity.losses import uncovered

_Lists = Mapping[str, list[str]]


def grants(ctx: PageContext, unknown: _Lists | None = None, lost: _Lists | None = None) -> Response:
    administration = ctx.service.administration
    listed, holder = administration.grants(ctx.viewer), (ctx.field("holder") or ctx.query.get("holder", "")).strip()
    holders = defaultdict(list)
    for user in administration.users(ctx.viewer):
        for each in grant_ids(user.name, user.role):
            holders[each].append(user.name)
    chosen = next((each for each in listed if each.id == holder), Grant(holder)) if is_grant_id(holder) else None
    if holder and not chosen:
        ctx.error = ctx.error or InvalidInput("invalid_grant", "A grant is for user:NAME or role:NAME.")
    return ctx.render(
        "grants",
        grants=listed,
        holders=dict(holders),
        holder=holder,
        chosen=chosen,
        unknown=unknown or {},
        lost=lost or {},
    )


def save(ctx: PageContext) -> Response:
    ctx.viewer.require_administrator()
    holder = ctx.field("holder").strip()
    seen = Grant(holder, ctx.form.getlist("seen_read"), ctx.form.getlist("seen_write"))
    check_grant(wanted := Grant(holder, ctx.patterns("read") or [], ctx.patterns("write") or []))
    unknown = ctx.service.labels.unknown(ctx.viewer, [*wanted.read, *wanted.write])
    lost = {"read": uncovered(seen.read, wanted.read), "write": uncovered(seen.write, wanted.write)}
    if not were_asked(ctx, [*unknown, *(f"{right} {label}" for right in lost for label in lost[right])]):
        return asking(grants(ctx, unknown, lost))
    saved = ctx.service.administration.change_grant(ctx.viewer, seen, wanted)
    if (set(saved.read), set(saved.write)) != (set(wanted.read), set(wanted.write)):
        return ctx.redirect("/grants", f"The grant of {holder} had changed meanwhile. It now has both changes.")
    return ctx.redirect("/grants", f"The grant of {holder} is {'saved' if saved.read or saved.write else 'removed'}.")


PAGES: Pages = {"/grants": (grants, save)}
