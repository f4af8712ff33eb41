"""Lets a form ask about something once. Each question has a key, which the form that shows it sends back."""

from collections.abc import Iterable

from starlette.responses import Response

from agent_memory.console.context import PageContext


def were_asked(ctx: PageContext, keys: Iterable[str]) -> bool:
    return set(keys) <= set(ctx.form.getlist("asked"))


def asking(page: Response) -> Response:
    """Mark a page that asks as no success, since its form has not acted yet."""
    page.status_code = 409
    return page
