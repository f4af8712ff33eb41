"""The login page, and the handlers that begin and end a session."""

from starlette.responses import Response

from agent_memory.console.visit import Visit
from agent_memory.errors import NotAuthenticated


def page(visit: Visit) -> Response:
    return visit.render("login", next=visit.field("next") or visit.query.get("next", "/"))


def required(visit: Visit) -> Response:
    """Send the browser to the login page. If it posted a form, show an error page with the text that was typed."""
    if visit.form:
        return visit.failure(NotAuthenticated("session_ended", "Your session has ended, so nothing was changed."))
    login = visit.url("/login", next=visit.here if visit.here != "/" else None).removeprefix(visit.base)
    # Keep the notice of the last action, since that action may be what ended the session.
    return visit.go(login, visit.query.get("done"))


def log_in(visit: Visit) -> Response:
    sessions, client, earlier = visit.service.logins, visit.request.client, visit.secret
    if "token" in visit.form:
        visit.secret = sessions.begin_by_token(visit.field("token"))
    else:
        name, password = visit.field("name").strip(), visit.field("password")
        visit.secret = sessions.begin_by_password(name, password, client.host if client else "")
    sessions.end(earlier)
    return visit.go(visit.field("next"))


def log_out(visit: Visit) -> Response:
    visit.service.logins.end(visit.secret)
    return visit.go("/login", "logout")
