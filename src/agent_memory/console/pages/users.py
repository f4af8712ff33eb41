"""The administrator's pages for users, and everyone's page for their own password."""

from collections import Counter

from starlette.responses import Response

from agent_memory.console.context import PageContext, Pages
from agent_memory.console.questions import asking, were_asked
from agent_memory.errors import InvalidInput
from agent_memory.service.review.sharing import users_without_a_grant


def users(ctx: PageContext) -> Response:
    listed = ctx.service.administration.users(ctx.viewer)
    tokens = Counter(each.user for each in ctx.service.tokens.managed(ctx.viewer))
    ungranted = users_without_a_grant(ctx.service.administration, ctx.viewer)
    return ctx.render("users", users=listed, tokens=tokens, ungranted=ungranted)


def add(ctx: PageContext) -> Response:
    name, role, password = ctx.field("name").strip(), ctx.field("role").strip(), ctx.field("password")
    ctx.service.administration.add_user(ctx.viewer, name, role, password or None)
    notice = f"{name} is added."
    if name in users_without_a_grant(ctx.service.administration, ctx.viewer):
        notice += " They have no grant to read any shared scope, so they will see only their own memories."
    return ctx.redirect("/users", notice + " Make them a token, or set a password." * (not password))


def set_password(ctx: PageContext) -> Response:
    name = ctx.field("user")
    ctx.service.administration.set_password(ctx.viewer, name, ctx.field("password"))
    return ctx.redirect("/users", f"The password is set, and the sessions of {name} have ended.")


def before_removing(ctx: PageContext) -> Response:
    name = ctx.field("user") or ctx.query.get("user", "")
    tokens, losses = ctx.service.administration.before_removing(ctx.viewer, name)
    return ctx.render("user_remove", user=name, tokens=tokens, losses=losses)


def remove(ctx: PageContext) -> Response:
    name = ctx.field("user")
    _, losses = ctx.service.administration.before_removing(ctx.viewer, name)
    if not were_asked(ctx, losses):
        return asking(before_removing(ctx))
    ctx.service.administration.remove_user(ctx.viewer, name)
    return ctx.redirect("/users", f"{name} is removed.")


def own_password(ctx: PageContext) -> Response:
    return ctx.render("password", has_one=ctx.service.logins.has_password(ctx.viewer))


def change_own_password(ctx: PageContext) -> Response:
    if ctx.field("password") != ctx.field("again"):
        raise InvalidInput("invalid_password", "The two new passwords differ. Nothing was changed.")
    address = ctx.request.client.host if ctx.request.client else ""
    ctx.service.logins.change_password(ctx.viewer, ctx.secret, ctx.field("current"), ctx.field("password"), address)
    return ctx.redirect("/password", "Your password is set, and your other sessions have ended.")


PAGES: Pages = {
    "/users": (users, add),
    "/users/password": (users, set_password),
    "/users/remove": (before_removing, remove),
    "/password": (own_password, change_own_password),
}
