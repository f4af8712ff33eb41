"""Questions that a form asks once before it saves. It then lists them as `asked`, and a second save goes ahead."""

from collections.abc import Container, Iterable

from agent_memory.access.labels import split_labels
from agent_memory.console.context import PageContext
from agent_memory.errors import Conflict


def unknown_scopes(ctx: PageContext, known: Container[str] = ()) -> dict[str, list[str]]:
    """The typed scopes that may be mistyped, each with the nearest that exist."""
    typed = (each for each in split_labels(ctx.field("scopes")) if each not in known)
    return ctx.service.revising.unknown_scopes(ctx.viewer, typed)


def require_asked(ctx: PageContext, doubts: Iterable[str]) -> None:
    if set(doubts).difference(ctx.form.getlist("asked")):
        raise Conflict("question_open", "Nothing was saved yet. Answer the question, and save again.")
