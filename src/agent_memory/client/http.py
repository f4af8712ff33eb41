"""Carries the Python methods' calls over HTTP: builds each request, and sends it as often as is safe."""

import json
import re
import uuid
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar
from urllib.parse import quote

import httpx2
from pydantic_core import to_json, to_jsonable_python

from agent_memory.client.drivers import call, finished
from agent_memory.client.methods import Call, Methods
from agent_memory.client.replies import Failure, OutcomeUnknown, V, failure_of, parsed, unreached
from agent_memory.client.transports import Transport
from agent_memory.common.connection import Connection
from agent_memory.contract.identity import WHOAMI, Identity
from agent_memory.contract.metadata import META, MetaQuery
from agent_memory.contract.operation import Reply, Retry
from agent_memory.contract.subjects import ENCODED
from agent_memory.contract.validation import parse
from agent_memory.contract.view import View
from agent_memory.contract.write import Saved, Written
from agent_memory.domain.metadata import as_asked
from agent_memory.domain.projects import check_project
from agent_memory.errors import AgentMemoryError, InvalidInput, NotFound
from agent_memory.warrant.record import listed

HttpxTransport = TypeVar("HttpxTransport", httpx2.BaseTransport, httpx2.AsyncBaseTransport)
_LONGEST_PAUSE = 10


@dataclass(slots=True, repr=False)
class OpenTurn:
    handle: str
    is_over: bool = False


class HttpMethods(Methods[Saved], Generic[HttpxTransport]):
    _transport_type: Callable[[HttpxTransport | None], Transport]

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        as_agent: bool = False,
        audience: Sequence[str] | None = None,
        scope: Sequence[str] = (),
        project: str | None = None,
        timeout: float = 30,
        retries: int = 2,
        transport: HttpxTransport | None = None,
        allow_http: bool = False,
    ) -> None:
        self._connection = Connection.find(url, token, allow_http=allow_http)
        self._transport = self._transport_type(transport)
        self._is_agent = as_agent
        self._audience = None if audience is None else listed(audience)
        self._scope = listed(scope)
        self._project = None if project is None else check_project(project)
        self._timeout, self._retries = timeout, retries
        self._turn: OpenTurn | None = None
        self._subject: str | None = None
        self._is_owner = True

    @property
    def handle(self) -> str | None:
        """The handle of this client's turn. Another credential of the same user can join the turn with it."""
        return self._turn.handle if self._turn else None

    _current_turn = handle

    @call
    async def close(self) -> None:
        """Close the connections. A turn or a subject shares its client's, and leaves them open."""
        if self._is_owner:
            await self._transport.close()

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
                # Open an empty turn, since that is the only way to end the session's last turn and its consents.
                with suppress(AgentMemoryError):
                    await self._open_turn("", None, name)

    def _whoami_at_once(self, seconds: float) -> Identity | None:
        """`whoami` in one attempt, for code that cannot await. None if the client's transport can only be awaited."""
        with self._transport.blocking() as transport:
            if transport is None:
                return None
            asker = copy(self)
            asker._audience, asker._scope, asker._turn = None, listed(()), None
            asker._transport, asker._timeout, asker._retries = transport, min(seconds, self._timeout), 0
            return finished(asker._send(Call(WHOAMI)))

    def _narrowed(self, *, as_agent: bool = False, turn: OpenTurn | None = None) -> Self:
        narrow = copy(self)
        narrow._is_agent, narrow._turn, narrow._is_owner = self._is_agent or as_agent, turn or self._turn, False
        return narrow

    async def _send(self, call: Call[Reply]) -> Reply:
        return (await self._exchange(call.operation.reply, call))[0]

    async def _put(self, call: Call[Written]) -> Saved:
        saved, status = await self._exchange(Saved, call)
        return saved.model_copy(update={"created": status == 201})

    async def _exchange(self, model: type[V], call: Call[View]) -> tuple[V, int]:
        """Send a call, again if that is safe, and return the answer with its status."""
        retry = call.operation.retry
        is_single = retry is Retry.NEVER or (retry is Retry.AT_A_REVISION and call.revision is None)
        request, may_have_landed, failures = self._request(call), False, 0
        while isinstance(outcome := await self._attempt(model, request), Failure):
            may_have_landed |= outcome.is_in_doubt and retry is not Retry.READS
            is_safe = not (may_have_landed and is_single)
            if not (is_safe and outcome.may_pass and failures < self._retries) or outcome.retry_after > _LONGEST_PAUSE:
                # The outcome is unknown even after a refusal, which the first attempt's success could have caused.
                raise OutcomeUnknown(outcome.error.message, call.id) if may_have_landed else outcome.error
            await self._transport.pause(outcome.pause(failures))
            failures += 1
        return outcome

    async def _attempt(self, model: type[V], request: httpx2.Request) -> tuple[V, int] | Failure:
        try:
            async with self._transport.opened(request) as response:
                await self._transport.read(response)
        except httpx2.RequestError as error:
            return unreached(error)
        answer = parsed(model, response.content) if response.is_success else None
        return failure_of(response) if answer is None else (answer, response.status_code)

    def _request(self, call: Call[View], accept: str = "application/json", silence: float = 0) -> httpx2.Request:
        """Build a call's HTTP request. `silence` is how long the server may say nothing, beyond the timeout."""
        operation = call.operation
        path = operation.path(self._connection.url_path)
        if operation.takes_id:
            # Quoting is not enough for most ids, since the server decodes a path before it routes it.
            path = path.replace("{id}", quote(operation.check_id(call.id or ""), safe="").replace(".", "%2E"))
        headers = [("Accept", accept), *self._headers(call)]
        with suppress(ValueError, TypeError, httpx2.InvalidURL):
            query = {} if operation.has_body else to_jsonable_python(call.fields)
            return httpx2.Request(
                operation.method,
                self._connection.url + path,
                params=_parameters(query),
                content=to_json(call.fields) if operation.has_body else None,
                headers=[(name.encode(), value.encode()) for name, value in headers],
                extensions={"timeout": httpx2.Timeout(self._timeout, read=self._timeout + silence).as_dict()},
            )
        raise InvalidInput("invalid_payload", "A value is too long for a URL, or cannot be sent as JSON in UTF-8.")

    def _headers(self, call: Call[View]) -> list[tuple[str, str]]:
        handles = [each for each in (self.handle, call.turn) if each is not None]
        if (self._turn and self._turn.is_over) or not all(re.fullmatch(r"[!-~]+", each) for each in handles):
            raise NotFound("turn_not_found", "No such turn, or it has ended. Open a new one.")
        if not isinstance(call.revision, int | None):
            raise InvalidInput("invalid_revision", "revision: expected a whole number.")
        headers = {
            "Authorization": self._connection.authorization,
            "Content-Type": "application/json" if call.operation.has_body else None,
            "If-Match": None if call.revision is None else f'"{call.revision:d}"',
            "Memory-As": "agent" if self._is_agent else None,
            "Memory-Audience": None if self._audience is None else json.dumps(self._audience),
            "Memory-Scope": json.dumps(self._scope) if self._scope else None,
            "Memory-Project": self._project,
            "Memory-Subject": self._subject and ENCODED + quote(self._subject, safe=""),
        }
        return [(name, value) for name, value in headers.items() if value] + [("Memory-Turn", each) for each in handles]


def _parameters(query: dict[str, Any]) -> dict[str, Any]:
    """A query as a URL has it. The filter on metadata is checked here, since an empty list would vanish from it."""
    parameters = {name: value for name, value in query.items() if value is not None and name != "meta"}
    for key, wanted in parse(MetaQuery, {"meta": query["meta"]}).meta.items() if "meta" in query else ():
        if isinstance(wanted, dict):
            parameters |= {f"{META}{key}.{comparison}": as_asked(bound) for comparison, bound in wanted.items()}
        else:
            parameters[META + key] = [*map(as_asked, wanted if isinstance(wanted, list) else [wanted])]
    return parameters
