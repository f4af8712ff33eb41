"""What a memory's pages carry: the way back to the list, and the revisions that a form began with and has saved."""

import re

from starlette.responses import Response

from agent_memory.console.context import A_PAGE, PageContext

_SAVED = "agent_memory_saved"


def way_back(ctx: PageContext) -> str | None:
    """The page that the person came from, if it is one of the console's."""
    back = ctx.query.get("back", "")
    return back if A_PAGE.fullmatch(back) else None


def onward(ctx: PageContext, path: str, **query: object) -> str:
    """A path below the console's root that keeps the way back."""
    return ctx.url(path, **query, back=way_back(ctx)).removeprefix(ctx.base)


def revision_begun_with(ctx: PageContext) -> int | None:
    """The revision of a posted form, or else the one in the address."""
    return _revision(ctx.field("revision") if ctx.form else ctx.query.get("revision", ""))


def note_saved(ctx: PageContext, response: Response, revision: int) -> Response:
    """Record which revision the posted form made, in a cookie that goes to that form's address alone."""
    if visit := visit_of(ctx):
        value, path = f"{visit}.{revision_begun_with(ctx)}.{revision}", ctx.url(ctx.here.partition("?")[0])
        response.set_cookie(_SAVED, value, max_age=12 * 60 * 60, path=path, httponly=True, samesite="lax")
    return response


def revision_saved(ctx: PageContext) -> int | None:
    """The revision that this very form made, if the person has come back to it. Another tab's save is not its own."""
    form, _, revision = ctx.request.cookies.get(_SAVED, "").rpartition(".")
    return _revision(revision) if form == f"{visit_of(ctx)}.{revision_begun_with(ctx)}" else None


def visit_of(ctx: PageContext) -> str | None:
    """Tells one opening of an edit form from another."""
    visit = ctx.query.get("visit", "")
    return visit if re.fullmatch(r"[0-9a-f]{1,32}", visit) else None


def _revision(text: str) -> int | None:
    return int(text) if re.fullmatch(r"[1-9][0-9]{0,8}", text) else None


def fixed_at(ctx: PageContext, **state: object) -> Response:
    """Redirect to this page with a form's hidden state in its address.

    After Back or a reload, a browser restores typed text into a page that it fetches anew. Hidden fields are not
    restored, so only the address can keep the text with the revision that it was typed over.
    """
    return ctx.redirect(ctx.url(ctx.here.partition("?")[0], **{**ctx.query, **state}).removeprefix(ctx.base))
