"""Functions of the host program that are called when something happens in this process.

Each way to register one returns a function that undoes it.
"""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from inspect import iscoroutinefunction
from typing import TYPE_CHECKING, Protocol, TypeVar

from agent_memory.errors import without_text

if TYPE_CHECKING:
    from pydantic import JsonValue
    from sqlalchemy import Connection
    from starlette.requests import HTTPConnection

    from agent_memory.access.principals import HostUser
    from agent_memory.contract.consent import EscalationNotice
    from agent_memory.contract.memory import MemoryView
    from agent_memory.service.authz.resolved import ResolvedPrincipal

log = logging.getLogger(__name__)

Undo = Callable[[], None]
EscalationHook = Callable[["EscalationNotice"], object]
Resolver = Callable[["HTTPConnection", Callable[[], "ResolvedPrincipal"]], "HostUser | ResolvedPrincipal | None"]
Section = Callable[["ResolvedPrincipal", str], Iterable[str]]
Annotator = Callable[["ResolvedPrincipal", list["MemoryView"]], Mapping[str, "JsonValue"]]
_Hook = TypeVar("_Hook")


class Sink(Protocol):
    def write(self, memory: "MemoryView", connection: "Connection", /) -> object: ...

    def withdraw(self, memory: "MemoryView", connection: "Connection", /) -> object: ...


escalation_hooks: list[EscalationHook] = []
sinks: list[Sink] = []
resolvers: list[Resolver] = []
sections: list[tuple[str, Section]] = []
annotators: list[tuple[str, Annotator]] = []


def register_escalation_hook(hook: EscalationHook) -> Undo:
    """Call `hook` after each escalation is stored, before its reply."""
    return _register(escalation_hooks, hook)


def register_memory_sink(sink: Sink) -> Undo:
    """Call `sink` inside the transaction, once for each memory that changes. If it raises, nothing is stored."""
    if not all(callable(getattr(sink, method, None)) for method in ("write", "withdraw")):
        raise TypeError("A sink has the methods write and withdraw.")
    _require_plain(sink.write, sink.withdraw)
    return _register(sinks, sink)


def set_principal_resolver(resolver: Resolver) -> Undo:
    """Let `resolver(request, next)` say who is calling, in place of any earlier one. `next()` is the default."""
    return _register(resolvers, resolver)


def register_bootstrap_section(name: str, section: Section) -> Undo:
    """Add to each bootstrap the memories whose ids `section(principal, q)` gives, if the caller may have them."""
    if name in ("pinned", "needsReview", "recent", "relevant", "listed", *dict(sections)):
        raise ValueError("There is a section of that name already.")
    return _register(sections, (name, section))


def register_search_annotator(name: str, annotator: Annotator) -> Undo:
    """Give each hit, as `annotations[name]`, what `annotator(principal, hits)` maps its id to."""
    if name in dict(annotators):
        raise ValueError("There is an annotator of that name already.")
    return _register(annotators, (name, annotator))


@contextmanager
def forgiving(what: str) -> Iterator[None]:
    """Logs and swallows the error of a hook that the reply does not depend on."""
    try:
        yield
    except Exception as error:
        log.error("%s failed: %s", what, without_text(error))


def call_escalation_hooks(notice: "EscalationNotice") -> None:
    for hook in escalation_hooks[:]:
        with forgiving("An escalation hook"):
            hook(notice)


def _require_plain(*functions: object) -> None:
    if any(map(iscoroutinefunction, functions)):
        raise TypeError("A hook is called on a thread, and cannot be async.")


def _register(hooks: list[_Hook], hook: _Hook) -> Undo:
    _require_plain(hook[1] if isinstance(hook, tuple) else hook)
    hooks.append(hook)
    return lambda: hooks.remove(hook)
