"""Builds a request, and sends it as often as is safe."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, Self

import httpx2
from pydantic.alias_generators import to_camel
from pydantic_core import to_json, to_jsonable_python

from agent_memory.client.replies import Failure, OutcomeUnknown, V, failure_of, parsed, unreached
from agent_memory.client.wires import Wire
from agent_memory.common.connection import Connection
from agent_memory.contract.validation import check_id
from agent_memory.errors import InvalidInput, NotFound
from agent_memory.warrant.record import listed

_LONGEST_PAUSE = 10


class Effect(Enum):
    """What a second arrival of a request would do."""

    READS = auto()
    REPEATABLE = auto()
    """It changes nothing more, or is refused."""
    ONCE = auto()


@dataclass(frozen=True, slots=True, repr=False)
class Call:
    method: str
    path: str
    """As /openapi.json has it, with `{id}` in it."""
    effect: Effect = Effect.READS
    id: str | None = None
    query: Mapping[str, object] = field(default_factory=dict)
    body: object = None
    revision: int | None = None
    turn: str | None = None


@dataclass(slots=True, repr=False)
class OpenTurn:
    handle: str
    is_over: bool = False


class Caller:
    def __init__(
        self,
        wire: Wire,
        connection: Connection,
        as_agent: bool,
        audience: Sequence[str] | None,
        scope: Sequence[str],
        timeout: float,
        retries: int,
    ) -> None:
        self._wire, self._connection = wire, connection
        self._is_agent = as_agent
        self._audience = None if audience is None else listed(audience)
        self._scope = listed(scope)
        self._timeout, self._retries = timeout, retries
        self._turn: OpenTurn | None = None
        self._owns_wire = True

    @property
    def handle(self) -> str | None:
        """Of the turn that this client is in, for another credential of the same user."""
        return self._turn.handle if self._turn else None

    def _narrowed(self, *, as_agent: bool = False, turn: OpenTurn | None = None) -> Self:
        narrow = copy(self)
        narrow._is_agent, narrow._turn, narrow._owns_wire = self._is_agent or as_agent, turn or self._turn, False
        return narrow

    async def _ask(self, model: type[V], call: Call) -> V:
        return (await self._exchange(model, call))[0]

    async def _exchange(self, model: type[V], call: Call) -> tuple[V, int]:
        """The answer and its status."""
        request, may_have_landed, failures = self._request(call), False, 0
        while isinstance(outcome := await self._attempt(model, request), Failure):
            may_have_landed |= outcome.is_in_doubt and call.effect is not Effect.READS
            is_safe = not (may_have_landed and call.effect is Effect.ONCE)
            if not (is_safe and outcome.may_pass and failures < self._retries) or outcome.retry_after > _LONGEST_PAUSE:
                # A repeat may have been refused just because the first attempt landed.
                raise OutcomeUnknown(outcome.error.message, call.id) if may_have_landed else outcome.error
            await self._wire.pause(outcome.pause(failures))
            failures += 1
        return outcome

    async def _attempt(self, model: type[V], request: httpx2.Request) -> tuple[V, int] | Failure:
        try:
            async with self._wire.opened(request) as response:
                await self._wire.read(response)
        except httpx2.RequestError as error:
            return unreached(error)
        answer = parsed(model, response.content) if response.is_success else None
        return failure_of(response) if answer is None else (answer, response.status_code)

    def _request(self, call: Call, accept: str = "application/json", silence: float = 0) -> httpx2.Request:
        """`silence` is how long the server may say nothing, beyond the timeout."""
        path = re.sub(r"^/Memory", lambda _: f"/{self._connection.url_path}", call.path)
        if "{id}" in path:
            # Quoting would not do, as the server decodes a path before it routes it. An id needs none.
            path = path.replace("{id}", check_id(call.id or ""))
        headers = [("Accept", accept), *self._headers(call)]
        with suppress(ValueError, TypeError, httpx2.InvalidURL):
            return httpx2.Request(
                call.method,
                self._connection.url + path,
                params={
                    name: value for name, value in to_jsonable_python(camel(call.query)).items() if value is not None
                },
                content=None if call.body is None else to_json(call.body),
                headers=headers,
                extensions={"timeout": httpx2.Timeout(self._timeout, read=self._timeout + silence).as_dict()},
            )
        raise InvalidInput("invalid_payload", "A value is too long for a URL, or cannot be sent as JSON in UTF-8.")

    def _headers(self, call: Call) -> list[tuple[str, str]]:
        handles = [each for each in (self.handle, call.turn) if each is not None]
        if (self._turn and self._turn.is_over) or not all(re.fullmatch(r"[!-~]+", each) for each in handles):
            raise NotFound("turn_not_found", "No such turn, or it has ended. Open a new one.")
        if not isinstance(call.revision, int | None):
            raise InvalidInput("invalid_revision", "revision: expected a whole number.")
        headers = {
            "Authorization": self._connection.authorization,
            "Content-Type": None if call.body is None else "application/json",
            "If-Match": None if call.revision is None else f'"{call.revision:d}"',
            "Memory-As": "agent" if self._is_agent else None,
            "Memory-Audience": None if self._audience is None else json.dumps(self._audience),
            "Memory-Scope": json.dumps(self._scope) if self._scope else None,
        }
        return [(name, value) for name, value in headers.items() if value] + [("Memory-Turn", each) for each in handles]


def camel(value: Any) -> Any:
    """With the keys of every mapping in it as REST spells them."""
    if isinstance(value, Mapping):
        return {to_camel(name): camel(each) for name, each in value.items()}
    return [camel(each) for each in value] if isinstance(value, list | tuple) else value
