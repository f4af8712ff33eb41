"""The warrant's routes."""

import uuid
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self, Unpack

from agent_memory.client.arguments import LogFilters, LogPage, known
from agent_memory.client.caller import Call, Caller, Effect, OpenTurn, camel
from agent_memory.client.drivers import call, paged
from agent_memory.contract.audit import Log, LogEntry
from agent_memory.contract.consent import (
    Checked,
    EscalationResult,
    Escalations,
    EscalationView,
    Gated,
    OpenEscalation,
    Scanned,
    ScannedFile,
    TurnView,
)
from agent_memory.contract.memory import cursor_at
from agent_memory.errors import AgentMemoryError

Records = Sequence[Mapping[str, Any]]


class WarrantCalls(Caller):
    @call
    async def open_turn(
        self, message: str = "", *, audience: Sequence[str] | None = None, session: str | None = None
    ) -> str:
        """Begin a turn that outlives any block, and return its handle."""
        return await self._open_turn(message, audience, session)

    @call
    async def consent(
        self,
        turn: str | None = None,
        *,
        classes: Sequence[str] = (),
        ids: Sequence[str] = (),
        variables: Sequence[str] = (),
        need: str | None = None,
    ) -> None:
        """As a person or a harness, record the user's explicit yes. Within a turn, no handle is needed."""
        handle = self.handle if turn is None else turn
        body = {"turn": handle, "classes": classes, "ids": ids, "variables": variables, "need": need}
        await self._ask(TurnView, Call("POST", "/Warrant/consents", Effect.ONCE, body=body))

    @call
    async def check(self, draft: str, *, turn: str | None = None, withheld: Records = ()) -> Checked:
        """Whether a draft gives away a stored memory that is withheld, or one of `withheld`."""
        body = camel({"draft": draft, "withheld": withheld})
        return await self._ask(Checked, Call("POST", "/Warrant/check", body=body, turn=turn))

    @call
    async def gate(self, records: Records, *, turn: str | None = None) -> Gated:
        """Decide on records of another store, by the server's policy."""
        return await self._ask(Gated, Call("POST", "/Warrant/gate", body=camel({"records": records}), turn=turn))

    @call
    async def scan(self, files: Records) -> list[ScannedFile]:
        """Which parts of some files may never surface. Each has a `source`, and perhaps its `content`."""
        return (await self._ask(Scanned, Call("POST", "/Warrant/scan", body=camel({"files": files})))).files

    @call
    async def escalate(self, need: str, *, turn: str | None = None) -> str:
        """Ask a person for something that may be withheld. Returns the escalation's id."""
        post = Call("POST", "/Warrant/escalations", Effect.ONCE, body={"need": need}, turn=turn)
        return (await self._ask(EscalationView, post)).id

    @call
    async def escalation(self, id: str) -> EscalationResult:
        return await self._ask(EscalationResult, Call("GET", "/Warrant/escalations/{id}", id=id))

    @call
    async def escalations(self) -> list[OpenEscalation]:
        """As a person, the escalations that wait, with the memories that match."""
        return (await self._ask(Escalations, Call("GET", "/Warrant/escalations"))).escalations

    @call
    async def approve(self, id: str, ids: Sequence[str], *, variables: Sequence[str] = ()) -> None:
        await self._answer("approve", id, {"ids": ids, "variables": variables})

    @call
    async def deny(self, id: str) -> None:
        await self._answer("deny", id)

    @call
    async def log(self, **filters: Unpack[LogPage]) -> list[LogEntry]:
        """As a person, the audit log, newest first."""
        return await self._log(known(LogPage, filters))

    @paged
    async def iter_log(self, **filters: Unpack[LogFilters]) -> AsyncGenerator[LogEntry, None]:
        query = {**known(LogFilters, filters), "limit": 200}
        while page := await self._log(query):
            for entry in page:
                yield entry
            query["before"] = cursor_at(page[-1].at, page[-1].id)

    async def _in_turn(
        self, message: str, audience: Sequence[str] | None, session: str | None
    ) -> AsyncGenerator[Self, None]:
        # In the credential's default session, two blocks that overlap would end each other's turns.
        name = session or uuid.uuid4().hex
        turn = OpenTurn(await self._open_turn(message, audience, name))
        try:
            yield self._narrowed(turn=turn)
        finally:
            turn.is_over = True
            if not session:
                # Only its session's next turn ends a turn, and with it the consents.
                with suppress(AgentMemoryError):
                    await self._open_turn("", None, name)

    async def _open_turn(self, message: str, audience: Sequence[str] | None, session: str | None) -> str:
        body = {"message": message, "audience": audience, "session": session}
        return (await self._ask(TurnView, Call("POST", "/Warrant/turns", Effect.ONCE, body=body))).turn

    async def _answer(self, action: str, id: str, body: object = None) -> None:
        post = Call("POST", f"/Warrant/escalations/{{id}}/{action}", Effect.REPEATABLE, id, body=body)
        await self._ask(EscalationView, post)

    async def _log(self, query: Mapping[str, object]) -> list[LogEntry]:
        return (await self._ask(Log, Call("GET", "/Warrant/log", query=query))).entries
