"""What the addresses of a memory's pages carry: the way back to the list, and the revision that a form began with."""

import re

from starlette.responses import Response

from agent_memory.console.context import A_PAGE, PageContext


def way_back(ctx: PageContext) -> str | None:
    """The page that the person came from, if it is one of the console's."""
    back = ctx.query.get("back", "")
    return back if A_PAGE.fullmatch(back) else None


def onward(ctx: PageContext, path: str, **query: object) -> str:
    """A path below the console's root that keeps the way back."""
    return ctx.url(path, **query, back=way_back(ctx)).removeprefix(ctx.base)


def revision_begun_with(ctx: PageContext) -> int | None:
    """The revision of a posted form, or else the one in the address."""
    named = ctx.field("revision") if ctx.form else ctx.query.get("revision", "")
    return int(named) if re.fullmatch(r"[1-9][0-9]{0,8}", named) else None


def fixed_at(ctx: PageContext, **state: object) -> Response:
    """Redirect to this page with a form's hidden state in its address.

    After Back or a reload, a browser restores typed text into a page that it fetches anew. Hidden fields are not
    restored, so only the address can keep the text with the revision that it was typed over.
    """
    return ctx.redirect(ctx.url(ctx.here.partition("?")[0], **{**ctx.query, **state}).removeprefix(ctx.base))
