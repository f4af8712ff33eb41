"""The pages that list, make and revoke tokens."""

from collections.abc import Mapping

from starlette.responses import Response

from agent_memory.access.principals import Kind
from agent_memory.console import set_up
from agent_memory.console.context import PageContext, Pages
from agent_memory.console.questions import asking, were_asked
from agent_memory.contract.validation import parse
from agent_memory.service.identity.tokens import NewToken


def tokens(ctx: PageContext, unknown: Mapping[str, list[str]] | None = None) -> Response:
    viewer, whose = ctx.viewer, ctx.query.get("user", "")
    listed = [each for each in ctx.service.tokens.managed(viewer) if whose in ("", each.user)]
    users = [each.name for each in ctx.service.administration.users(viewer)] if viewer.is_administrator else []
    return ctx.render("tokens", tokens=listed, users=users, whose=whose, unknown=unknown or {})


def create(ctx: PageContext) -> Response:
    """Create a token and show it in this reply. A redirect would have to store the token somewhere."""
    limits = {name: ctx.patterns(name) for name in ("read", "write", "audience")}
    is_key = ctx.field("kind") == "application"
    fields = {name: ctx.field(name).strip() or None for name in ("user", "name", "days")}
    kind = Kind.HARNESS if is_key else ctx.field("kind")
    wanted = parse(NewToken, {"kind": kind, "forSubjects": is_key, **fields, **limits})
    unknown = ctx.service.labels.unknown(ctx.viewer, [label for each in limits.values() for label in each or ()])
    if not were_asked(ctx, unknown):
        ctx.service.tokens.permitted(ctx.viewer, wanted)
        return asking(tokens(ctx, unknown))
    secret, server = ctx.service.tokens.create(ctx.viewer, wanted), set_up.server_url(ctx)
    return ctx.render(
        "token_made",
        secret=secret,
        token=wanted,
        server=server,
        is_safe=set_up.is_safe_for_tokens(server),
        recipes=set_up.recipes(server, secret, wanted.kind, is_key, ctx.service.settings),
    )


def before_revoking(ctx: PageContext) -> Response:
    token, losses = ctx.service.tokens.before_revoking(ctx.viewer, ctx.field("id") or ctx.query.get("id", ""))
    return ctx.render("token_revoke", token=token, losses=losses, back=_list(ctx))


def revoke(ctx: PageContext) -> Response:
    token, losses = ctx.service.tokens.before_revoking(ctx.viewer, ctx.field("id"))
    if not were_asked(ctx, losses):
        return asking(before_revoking(ctx))
    ctx.service.tokens.revoke(ctx.viewer, token.id)
    which = f"token “{token.name}”" if token.name else f"unnamed {token.kind} token"
    return ctx.redirect(_list(ctx), f"The {which} of {token.user} is revoked.")


def _list(ctx: PageContext) -> str:
    """The list that the person came from."""
    return ctx.url("/tokens", user=ctx.query.get("user")).removeprefix(ctx.base)


PAGES: Pages = {
    "/tokens": (tokens, create),
    "/tokens/revoke": (before_revoking, revoke),
}
