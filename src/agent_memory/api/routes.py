"""The REST routes."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response

from agent_memory.api import streams
from agent_memory.api.openapi import described
from agent_memory.api.parameters import query
from agent_memory.api.replies import reply
from agent_memory.api.requests import MAX_IMPORT_BYTES, Body, Caller, Served, caller, if_match, json_body
from agent_memory.contract.bulk_import import Import, Imported
from agent_memory.contract.events import Events, FeedQuery, Watch, Watched
from agent_memory.contract.identity import GrantUpsert, Identity, Upserted
from agent_memory.contract.memory import OneMemory
from agent_memory.contract.recall import Bootstrap, BootstrapQuery, History, HistoryQuery, Memories, Pin, Query
from agent_memory.contract.validation import Input, check_id
from agent_memory.contract.write import Candidates, Draft, Links, Receipt, Release, Released, Waiting, Withdrawal

memory = APIRouter()
"""Mounted at the setting `urlPath`."""
events = APIRouter()
"""Mounted at `urlPath` with `Events` added."""
root = APIRouter()


def _one(view: OneMemory) -> Response:
    return reply(view, revision=view.memory.revision)


@memory.get("", **described(Memories, query=Query))
@memory.get("/", include_in_schema=False)
def search(request: Request, service: Served) -> Response:
    """Search by meaning and by words, or list. As an event stream or a WebSocket: every readable change."""
    if streams.is_asked_for(request):
        return streams.EventStream(request, "all")
    # As a dependency, the caller would cost a trip to another thread.
    return reply(service.reader.search(caller(request, service), query(request, Query)))


@memory.get("/bootstrap", **described(Bootstrap, query=BootstrapQuery))
def bootstrap(request: Request, service: Served, viewer: Caller) -> Response:
    """What an agent should know as it starts, packed into a budget."""
    return reply(service.reader.bootstrap(viewer, query(request, BootstrapQuery)))


@memory.get("/inbox", **described(Waiting))
def inbox(service: Served, viewer: Caller) -> Response:
    """As a person, one's memories that another would replace, and those that a source has made sensitive."""
    return reply(service.inboxes.waiting(viewer))


@memory.post("/release", **described(Released, body=Release))
def release_all(service: Served, viewer: Caller, body: Body) -> Response:
    """As a person, let agents have several withheld memories: all or none."""
    return reply(service.lifecycle.release_all(viewer, body))


async def _administrator(viewer: Caller) -> None:
    # The service asks too. Asking first spares reading a large body for nothing.
    viewer.require_administrator()


_IMPORT = described(Imported, body=Import)
_IMPORT["dependencies"].append(Depends(_administrator))


@memory.post("/import", **_IMPORT)
def import_rows(
    service: Served, viewer: Caller, body: Annotated[object, Depends(json_body(MAX_IMPORT_BYTES))]
) -> Response:
    """As a super user, store up to 100 memories with their owners, times and links: all or none."""
    return reply(service.importer.import_rows(viewer, body))


@memory.post("/watch", **described(Watched, body=Watch))
def watch(service: Served, viewer: Caller, body: Body) -> Response:
    """Put these memories' changes on the user's event feed for a while."""
    return reply(service.watches.watch(viewer, body))


@events.get("", **described(Events, query=FeedQuery, headers="Last-Event-ID"))
@events.get("/", include_in_schema=False)
def watched_events(request: Request, service: Served) -> Response:
    """Changes to what the user watches, and flags on their own memories. Also as an event stream or a WebSocket."""
    if streams.is_asked_for(request):
        return streams.EventStream(request, "watched")
    return reply(service.feed.poll(partial(caller, request, service), streams.resuming_after(request)))


_PUT = described(Receipt, body=Draft, headers="If-Match If-None-Match Memory-Scope")
_PUT["responses"]["201"] = {"model": Receipt, "description": "Created."}


@memory.put("/{id}", **_PUT)
def put(id: str, request: Request, service: Served, viewer: Caller, body: Body) -> Response:
    """Create a memory, or with `If-Match` revise it."""
    only_new = request.headers.get("If-None-Match", "").strip() == "*"
    written = service.writer.put(viewer, id, body, if_match(request), only_new=only_new)
    receipt = Receipt(**{field: getattr(written, field) for field in Receipt.model_fields})
    return reply(receipt, 201 if written.created else 200, written.revision)


@memory.get("/{id}", **described(OneMemory, query=Input))
def get(id: str, request: Request, service: Served, viewer: Caller) -> Response:
    """Read a memory. As an event stream or a WebSocket: its changes."""
    if streams.is_asked_for(request):
        return streams.EventStream(request, check_id(id))
    query(request)
    return _one(service.reader.get(viewer, id))


@memory.delete("/{id}", **described(OneMemory, query=Withdrawal, headers="If-Match"))
def withdraw(id: str, request: Request, service: Served, viewer: Caller) -> Response:
    """Withdraw a memory. Its owner can still read it."""
    return _one(service.lifecycle.withdraw(viewer, id, if_match(request), query(request, Withdrawal)))


@memory.post("/{id}/pin", **described(Pin))
def pin(id: str, service: Served, viewer: Caller) -> Response:
    return reply(service.pins.pin(viewer, id))


@memory.post("/{id}/unpin", **described(Pin))
def unpin(id: str, service: Served, viewer: Caller) -> Response:
    return reply(service.pins.unpin(viewer, id))


@memory.post("/{id}/confirm", **described(OneMemory, headers="If-Match"))
def confirm(id: str, request: Request, service: Served, viewer: Caller) -> Response:
    """Say that a memory still holds, which clears `needsReview`."""
    return _one(service.lifecycle.confirm(viewer, id, if_match(request)))


@memory.post("/{id}/confirm-scope", **described(OneMemory, headers="If-Match"))
def confirm_scope(id: str, request: Request, service: Served, viewer: Caller) -> Response:
    """As a reviewer, say that a flagged memory may stay where it is."""
    return _one(service.lifecycle.confirm_scope(viewer, id, if_match(request)))


@memory.get("/{id}/history", **described(History, query=HistoryQuery))
def history(id: str, request: Request, service: Served, viewer: Caller) -> Response:
    """As a person, the earlier revisions, newest first."""
    return reply(service.reader.history(viewer, id, query(request, HistoryQuery)))


@memory.post("/{id}/erase", **described(OneMemory, headers="If-Match"))
def erase(id: str, request: Request, service: Served, viewer: Caller) -> Response:
    """As a person, withdraw one's memory and remove its text, history and vectors for good."""
    return _one(service.eraser.erase(viewer, id, if_match(request)))


@memory.get("/{id}/candidates", **described(Candidates))
def candidates(id: str, service: Served, viewer: Caller) -> Response:
    """The older memories that this one may replace."""
    return reply(service.candidates.older_than(viewer, id))


@memory.post("/{id}/supersedes", **described(OneMemory, body=Links, headers="If-Match"))
def supersede(id: str, request: Request, service: Served, viewer: Caller, body: Body) -> Response:
    """Make this memory the replacement of others."""
    return _one(service.linker.supersede(viewer, id, if_match(request), body))


@memory.post("/{id}/restore", **described(OneMemory, headers="If-Match"))
def restore(id: str, request: Request, service: Served, viewer: Caller) -> Response:
    """As a person, cut the links that supersede one's memory, or that propose to."""
    return _one(service.linker.restore(viewer, id, if_match(request)))


@memory.post("/{id}/accept-replacement", **described(OneMemory, headers="If-Match"))
def accept_replacement(id: str, request: Request, service: Served, viewer: Caller) -> Response:
    """As a person, let a newer memory hide one's own, though some of its readers cannot be given the newer."""
    return _one(service.linker.accept(viewer, id, if_match(request)))


@memory.post("/{id}/release", **described(OneMemory, headers="If-Match"))
def release(id: str, request: Request, service: Served, viewer: Caller) -> Response:
    """As a person, let agents have a withheld memory until its text changes. As a reviewer, lift a hold."""
    return _one(service.lifecycle.release(viewer, id, if_match(request)))


@memory.post("/{id}/approve-guidance", **described(OneMemory, headers="If-Match"))
def approve_guidance(id: str, request: Request, service: Served, viewer: Caller) -> Response:
    """As a person, let guidance that an agent wrote count."""
    return _one(service.lifecycle.approve_guidance(viewer, id, if_match(request)))


@root.post("/", **described(Upserted, body=GrantUpsert))
def upsert_grants(service: Served, viewer: Caller, body: Body) -> Response:
    """As a super user, set grants."""
    return reply(service.accounts.upsert_grants(viewer, body))


@root.get("/whoami", **described(Identity))
def whoami(viewer: Caller) -> Response:
    return reply(viewer.identity())
