"""The pages for a user's own tokens, and the administrator's pages for users and grants."""

from starlette.responses import Response

from agent_memory.access.grants import Grant, grant_ids
from agent_memory.console.context import PageContext, Pages
from agent_memory.console.fields import joined_labels
from agent_memory.contract.validation import parse
from agent_memory.service.identity.tokens import NewToken


def tokens(ctx: PageContext, made: str | None = None) -> Response:
    return ctx.render("tokens", tokens=ctx.service.tokens.usable(ctx.viewer), made=made)


def create_token(ctx: PageContext) -> Response:
    """Create a token and show it in this reply. A redirect would have to store the token somewhere."""
    limits = {name: ctx.patterns(name) for name in ("read", "write", "audience")}
    fields = {"kind": ctx.field("kind"), "days": ctx.field("days").strip() or None, **limits}
    return tokens(ctx, ctx.service.tokens.create(ctx.viewer, parse(NewToken, fields)))


def revoke_token(ctx: PageContext) -> Response:
    ctx.service.tokens.revoke(ctx.viewer, ctx.field("id"))
    return ctx.redirect("/tokens", "The token is revoked.")


def users(ctx: PageContext) -> Response:
    return ctx.render("users", users=ctx.service.administration.users(ctx.viewer))


def add_user(ctx: PageContext) -> Response:
    name, role = ctx.field("name").strip(), ctx.field("role").strip()
    ctx.service.administration.add_user(ctx.viewer, name, role, ctx.field("password") or None)
    return ctx.redirect("/users", "The user is added.")


def set_password(ctx: PageContext) -> Response:
    ctx.service.administration.set_password(ctx.viewer, ctx.field("user"), ctx.field("password"))
    return ctx.redirect("/users", "The password is set, and that user's sessions have ended.")


def remove_user(ctx: PageContext) -> Response:
    ctx.service.administration.remove_user(ctx.viewer, ctx.field("user"))
    return ctx.redirect("/users", "The user is removed.")


def grants(ctx: PageContext) -> Response:
    administration = ctx.service.administration
    listed, holder = administration.grants(ctx.viewer), ctx.query.get("holder", "")
    chosen = next((each for each in listed if each.id == holder), Grant(holder))
    values = {"holder": holder, "read": joined_labels(chosen.read), "write": joined_labels(chosen.write)}
    holders = {name for each in administration.users(ctx.viewer) for name in grant_ids(each.name, each.role)}
    return ctx.render("grants", grants=listed, holders=sorted(holders), values=ctx.form or values)


def set_grant(ctx: PageContext) -> Response:
    grant = Grant(ctx.field("holder").strip(), ctx.patterns("read") or [], ctx.patterns("write") or [])
    ctx.service.administration.set_grant(ctx.viewer, grant)
    return ctx.redirect("/grants", "The grant is saved.")


PAGES: Pages = {
    "/tokens": (tokens, create_token),
    "/tokens/revoke": (tokens, revoke_token),
    "/users": (users, add_user),
    "/users/password": (users, set_password),
    "/users/remove": (users, remove_user),
    "/grants": (grants, set_grant),
}
