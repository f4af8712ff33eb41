"""The login page, and the handlers that begin and end a session."""

from starlette.responses import Response

from agent_memory.console.context import PageContext, Pages
from agent_memory.errors import NotAuthenticated


def page(ctx: PageContext) -> Response:
    return ctx.render("login", next=ctx.field("next") or ctx.query.get("next", "/"))


def required(ctx: PageContext) -> Response:
    """Send the browser to the login page. If it posted a form, show an error page with the text that was typed."""
    if ctx.form:
        return ctx.failure(NotAuthenticated("session_ended", "Your session has ended, so nothing was changed."))
    login = ctx.url("/login", next=ctx.here if ctx.here != "/" else None).removeprefix(ctx.base)
    # Keep the notice of the last action, since that action may be what ended the session.
    return ctx.redirect(login, *ctx.notice)


def log_in(ctx: PageContext) -> Response:
    sessions, client, earlier = ctx.service.logins, ctx.request.client, ctx.secret
    if "token" in ctx.form:
        ctx.secret = sessions.begin_by_token(ctx.field("token"))
    else:
        name, password = ctx.field("name").strip(), ctx.field("password")
        ctx.secret = sessions.begin_by_password(name, password, client.host if client else "")
    sessions.end(earlier)
    return ctx.redirect(ctx.field("next"))


def log_out(ctx: PageContext) -> Response:
    ctx.service.logins.end(ctx.secret)
    return ctx.redirect("/login", "You are logged out.")


PAGES: Pages = {
    "/login": (page, log_in),
    "/logout": (page, log_out),
}
