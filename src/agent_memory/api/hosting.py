"""The functions for a program that serves the memory routes inside its own application."""

import atexit
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, nullcontext

from fastapi import FastAPI
from starlette.requests import HTTPConnection

from agent_memory.api.app import build_app
from agent_memory.api.requests import caller
from agent_memory.contract.memory import MemoryView
from agent_memory.domain.memory import Status
from agent_memory.errors import BadSetting
from agent_memory.service import Service, open_services
from agent_memory.service.authz.resolved import ResolvedPrincipal
from agent_memory.settings import data_folder

Home = str | os.PathLike[str] | None


def create_app(home: Home = None) -> FastAPI:
    """An ASGI application with every route, to run or to mount. Its store stays open until the process exits."""
    with ExitStack() as stack:
        service = stack.enter_context(Service(data_folder(home)))
        app = build_app(service)
        service.worker.start()
        atexit.register(stack.pop_all().close)
    return app


def resolve_principal(request: HTTPConnection, *, home: Home = None) -> ResolvedPrincipal:
    """Who is calling, as the memory routes would decide it. It reads the database, so call it from a thread."""
    with _service(home) as service:
        return ResolvedPrincipal.of(caller(request, service))


def can_read_labels(principal: ResolvedPrincipal, labels: Iterable[str]) -> bool:
    """Whether the caller's grants cover any of these labels. The warrant is not applied."""
    if not isinstance(principal, ResolvedPrincipal) or isinstance(labels, str):
        raise TypeError("Pass what resolve_principal returned, and a list of labels.")
    return principal._viewer.reads_any(labels)


def scan_memories(
    after: str | None = None, include_inactive: bool = False, *, home: Home = None
) -> Iterator[MemoryView]:
    """Every memory, whoever may read it, oldest first. `after` is `<createdAt>,<id>` of the last one seen."""
    with _service(home) as service:
        yield from service.reader.scan(after, frozenset(Status if include_inactive else [Status.ACTIVE]))


def _service(home: Home) -> Service | nullcontext[Service]:
    """The store that is named, or the one that this process has open, or else the one in the data folder."""
    opened = {each.home.resolve(): each for each in open_services}
    if home is None and len(opened) > 1:
        raise BadSetting("This process has several stores open. Say which with `home`.")
    folder = next(iter(opened)) if home is None and opened else data_folder(home).resolve()
    return nullcontext(opened[folder]) if folder in opened else Service(folder)
