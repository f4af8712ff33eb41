"""The routes of memories, grants and the server itself."""

import uuid
from collections.abc import AsyncGenerator, Mapping, Sequence
from typing import Any, Unpack

from agent_memory.client.arguments import Changes, Filters, Narrowing, NewFields, Search, known
from agent_memory.client.caller import Call, Caller, Effect, camel
from agent_memory.client.drivers import call, finished, paged
from agent_memory.contract.bulk_import import Imported, ImportResult
from agent_memory.contract.events import Events, Watched
from agent_memory.contract.identity import Health, Identity, Upserted
from agent_memory.contract.memory import MemoryView, OneMemory, cursor_at
from agent_memory.contract.recall import Bootstrap, History, Memories, Pin, Recalled
from agent_memory.contract.write import Candidate, Candidates, Receipt, Released, Waiting


class Saved(Receipt):
    """The reply to `remember` and `revise`."""

    created: bool = False


class MemoryCalls(Caller):
    @call
    async def remember(
        self, title: str, content: str, *, id: str | None = None, turn: str | None = None, **fields: Unpack[NewFields]
    ) -> Saved:
        """Store a new memory. Give an `id` to make your own repeats of the call safe."""
        body = camel({"title": title, "content": content, **fields})
        put = Call(
            "PUT", "/Memory/{id}", Effect.REPEATABLE, uuid.uuid4().hex if id is None else id, body=body, turn=turn
        )
        saved, status = await self._exchange(Saved, put)
        return saved.model_copy(update={"created": id is None or status == 201})

    @call
    async def revise(self, id: str, revision: int, *, turn: str | None = None, **fields: Unpack[Changes]) -> Saved:
        """Change some fields of a memory that is still at `revision`."""
        put = Call("PUT", "/Memory/{id}", Effect.REPEATABLE, id, body=camel(fields), revision=revision, turn=turn)
        return await self._ask(Saved, put)

    @call
    async def recall(self, q: str = "", *, turn: str | None = None, **filters: Unpack[Search]) -> Recalled:
        """Search by meaning and by words. With no `q`, list the last updated."""
        return await self._search({"q": q, **known(Search, filters)}, turn)

    @paged
    async def iter_memories(self, **filters: Unpack[Filters]) -> AsyncGenerator[MemoryView, None]:
        """Every memory that matches, oldest first."""
        query = {**known(Filters, filters), "order": "created", "limit": 50}
        while page := await self._search(query):
            for memory in page:
                yield memory
            query["after"] = cursor_at(page[-1].created_at, page[-1].id)

    @call
    async def bootstrap(
        self,
        q: str = "",
        *,
        budget: int = 8000,
        watch: bool = False,
        turn: str | None = None,
        **filters: Unpack[Narrowing],
    ) -> Bootstrap:
        """What an agent should know as it starts, within a budget of characters."""
        query = {"q": q, "budget": budget, "watch": watch, **known(Narrowing, filters)}
        return await self._ask(Bootstrap, Call("GET", "/Memory/bootstrap", query=query, turn=turn))

    @call
    async def get(self, id: str, *, turn: str | None = None) -> MemoryView:
        return await self._one(Call("GET", "/Memory/{id}", id=id, turn=turn))

    @call
    async def candidates(self, id: str) -> list[Candidate]:
        """The older memories that this one may replace."""
        return (await self._ask(Candidates, Call("GET", "/Memory/{id}/candidates", id=id))).candidates

    @call
    async def withdraw(self, id: str, revision: int, *, reason: str = "") -> MemoryView:
        return await self._one(
            Call("DELETE", "/Memory/{id}", Effect.REPEATABLE, id, {"reason": reason}, revision=revision)
        )

    @call
    async def confirm(self, id: str, revision: int | None = None) -> MemoryView:
        """Say that a memory still holds, which clears its review flag."""
        return await self._act("confirm", id, revision)

    @call
    async def supersede(
        self, id: str, revision: int, older: Sequence[str], *, revisions: Mapping[str, int] | None = None
    ) -> MemoryView:
        """Make a stored memory the replacement of older ones, perhaps only at the `revisions` that you judged."""
        return await self._act("supersedes", id, revision, {"ids": older, "revisions": dict(revisions or {})})

    @call
    async def restore(self, id: str, revision: int | None = None) -> MemoryView:
        """As a person, cut the links that supersede one's memory."""
        return await self._act("restore", id, revision)

    @call
    async def accept_replacement(self, id: str, revision: int | None = None) -> MemoryView:
        """As a person, let a newer memory that waits in the inbox hide one's own."""
        return await self._act("accept-replacement", id, revision)

    @call
    async def inbox(self) -> Waiting:
        """As a person, one's memories that another would replace, and those that a source has made sensitive."""
        return await self._ask(Waiting, Call("GET", "/Memory/inbox"))

    @call
    async def release_all(self, ids: Sequence[str], *, revisions: Mapping[str, int] | None = None) -> None:
        """As a person, let agents have several withheld memories: all or none."""
        body = {"ids": ids, "revisions": dict(revisions or {})}
        await self._ask(Released, Call("POST", "/Memory/release", Effect.ONCE, body=body))

    @call
    async def release(self, id: str, revision: int | None = None) -> MemoryView:
        """As a person, let agents have a withheld memory until its text changes. As a reviewer, lift a hold."""
        return await self._act("release", id, revision)

    @call
    async def confirm_scope(self, id: str, revision: int | None = None) -> MemoryView:
        """As a reviewer, say that a flagged memory may stay where it is."""
        return await self._act("confirm-scope", id, revision)

    @call
    async def approve_guidance(self, id: str, revision: int | None = None) -> MemoryView:
        return await self._act("approve-guidance", id, revision)

    @call
    async def erase(self, id: str, revision: int | None = None) -> MemoryView:
        """As a person, remove a memory's text, history and vectors for good."""
        return await self._act("erase", id, revision)

    @call
    async def history(self, id: str, *, limit: int = 50, before: int | None = None) -> list[MemoryView]:
        """As a person, the earlier revisions, newest first."""
        return await self._history(id, limit, before)

    @paged
    async def iter_history(self, id: str) -> AsyncGenerator[MemoryView, None]:
        before = None
        while page := await self._history(id, 200, before):
            for revision in page:
                yield revision
            before = page[-1].revision

    @call
    async def pin(self, id: str) -> None:
        await self._ask(Pin, Call("POST", "/Memory/{id}/pin", Effect.REPEATABLE, id))

    @call
    async def unpin(self, id: str) -> None:
        await self._ask(Pin, Call("POST", "/Memory/{id}/unpin", Effect.REPEATABLE, id))

    @call
    async def watch(self, ids: Sequence[str], *, ttl_seconds: int = 3600) -> None:
        body = {"ids": ids, "ttlSeconds": ttl_seconds}
        await self._ask(Watched, Call("POST", "/Memory/watch", Effect.REPEATABLE, body=body))

    @call
    async def events(self, after: str | None = None) -> Events:
        """Changes to what the user watches, since a cursor that an earlier call gave."""
        return await self._ask(Events, Call("GET", "/MemoryEvents", query={"after": after}))

    @call
    async def import_rows(self, rows: Sequence[Mapping[str, Any]]) -> list[ImportResult]:
        """As an administrator, store up to 100 memories with their owners, times and links: all or none."""
        post = Call("POST", "/Memory/import", Effect.ONCE, body=camel({"rows": rows}))
        return (await self._ask(Imported, post)).results

    @call
    async def set_grants(self, grants: Sequence[Mapping[str, Any]]) -> Upserted:
        """As an administrator. Each grant has an `id`, and `read` or `write`."""
        body = {"operation": "upsert", "database": "memory", "table": "ScopeGrant", "records": camel(grants)}
        return await self._ask(Upserted, Call("POST", "/", Effect.ONCE, body=body))

    @call
    async def whoami(self) -> Identity:
        return await self._ask(Identity, Call("GET", "/whoami"))

    @call
    async def health(self) -> Health:
        return await self._ask(Health, Call("GET", "/health"))

    @call
    async def ready(self) -> Health:
        return await self._ask(Health, Call("GET", "/ready"))

    def _whoami_at_once(self, seconds: float) -> Identity | None:
        """`whoami` in one attempt, for code that cannot await. None if the client's transport can only be awaited."""
        with self._wire.blocking() as wire:
            if wire is None:
                return None
            asker = Caller(wire, self._connection, self._is_agent, None, (), min(seconds, self._timeout), retries=0)
            return finished(asker._ask(Identity, Call("GET", "/whoami")))

    async def _search(self, query: Mapping[str, object], turn: str | None = None) -> Recalled:
        return Recalled(await self._ask(Memories, Call("GET", "/Memory", query=query, turn=turn)))

    async def _history(self, id: str, limit: int, before: int | None) -> list[MemoryView]:
        get = Call("GET", "/Memory/{id}/history", id=id, query={"limit": limit, "before": before})
        return (await self._ask(History, get)).revisions

    async def _act(self, action: str, id: str, revision: int | None, body: object = None) -> MemoryView:
        # With no revision, a repeat could vouch for text that changed meanwhile, or go on from a hold to a secret.
        effect = Effect.ONCE if revision is None else Effect.REPEATABLE
        return await self._one(Call("POST", f"/Memory/{{id}}/{action}", effect, id, body=body, revision=revision))

    async def _one(self, call: Call) -> MemoryView:
        return (await self._ask(OneMemory, call)).memory
