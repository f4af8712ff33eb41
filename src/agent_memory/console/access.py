"""The pages for a user's own tokens, and the administrator's pages for users and grants."""

from starlette.responses import Response

from agent_memory.access.grants import Grant, grant_ids
from agent_memory.console.fields import joined_labels
from agent_memory.console.visit import Visit
from agent_memory.contract.validation import parse
from agent_memory.service.identity.tokens import NewToken


def tokens(visit: Visit, made: str | None = None) -> Response:
    return visit.render("tokens", tokens=visit.service.tokens.usable(visit.viewer), made=made)


def create_token(visit: Visit) -> Response:
    """Create a token and show it in this reply. A redirect would have to store the token somewhere."""
    limits = {name: visit.patterns(name) for name in ("read", "write", "audience")}
    fields = {"kind": visit.field("kind"), "days": visit.field("days").strip() or None, **limits}
    return tokens(visit, visit.service.tokens.create(visit.viewer, parse(NewToken, fields)))


def revoke_token(visit: Visit) -> Response:
    visit.service.tokens.revoke(visit.viewer, visit.field("id"))
    return visit.go("/tokens", "revoke")


def users(visit: Visit) -> Response:
    return visit.render("users", users=visit.service.administration.users(visit.viewer))


def add_user(visit: Visit) -> Response:
    name, role = visit.field("name").strip(), visit.field("role").strip()
    visit.service.administration.add_user(visit.viewer, name, role, visit.field("password") or None)
    return visit.go("/users", "add-user")


def set_password(visit: Visit) -> Response:
    visit.service.administration.set_password(visit.viewer, visit.field("user"), visit.field("password"))
    return visit.go("/users", "password")


def remove_user(visit: Visit) -> Response:
    visit.service.administration.remove_user(visit.viewer, visit.field("user"))
    return visit.go("/users", "remove-user")


def grants(visit: Visit) -> Response:
    administration = visit.service.administration
    listed, holder = administration.grants(visit.viewer), visit.query.get("holder", "")
    chosen = next((each for each in listed if each.id == holder), Grant(holder))
    values = {"holder": holder, "read": joined_labels(chosen.read), "write": joined_labels(chosen.write)}
    holders = {name for each in administration.users(visit.viewer) for name in grant_ids(each.name, each.role)}
    return visit.render("grants", grants=listed, holders=sorted(holders), values=visit.form or values)


def set_grant(visit: Visit) -> Response:
    grant = Grant(visit.field("holder").strip(), visit.patterns("read") or [], visit.patterns("write") or [])
    visit.service.administration.set_grant(visit.viewer, grant)
    return visit.go("/grants", "grant")
