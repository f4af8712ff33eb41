"""Lets a form ask about something once. Each question has a key, which the form that shows it sends back."""

from collections.abc import Container, Iterable

from starlette.responses import Response

from agent_memory.access.labels import split_labels
from agent_memory.console.context import PageContext
from agent_memory.errors import Conflict


def were_asked(ctx: PageContext, keys: Iterable[str]) -> bool:
    return set(keys) <= set(ctx.form.getlist("asked"))


def require_asked(ctx: PageContext, keys: Iterable[str]) -> None:
    if not were_asked(ctx, keys):
        raise Conflict("question_open", "Nothing was saved yet. Answer the question, and save again.")


def unknown_scopes(ctx: PageContext, known: Container[str] = ()) -> dict[str, list[str]]:
    """The typed scopes that may be mistyped, each with the nearest that exist."""
    typed = (each for each in split_labels(ctx.field("scopes")) if each not in known)
    return ctx.service.labels.unknown_scopes(ctx.viewer, typed)


def asking(page: Response) -> Response:
    """Mark a page that asks as no success, since its form has not acted yet."""
    page.status_code = 409
    return page
