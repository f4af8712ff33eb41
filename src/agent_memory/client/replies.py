"""Parses the server's responses into replies or failures.

A failure is returned and not raised, so that a parser's or a socket's error, which may quote text, is not its context.
"""

import random
import re
from typing import NamedTuple, TypeVar

import httpx2
from pydantic import Field, ValidationError

from agent_memory import errors
from agent_memory.contract.view import View
from agent_memory.errors import AgentMemoryError, TooManyRequests, Unavailable

V = TypeVar("V", bound=View)

_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout)
_REFUSALS = {
    kind.status: kind
    for kind in AgentMemoryError.__subclasses__()
    if kind.__module__ == errors.__name__ and kind.status < 500
}


class OutcomeUnknown(Unavailable):
    """A write was sent, and may or may not have been applied. `id` names what it was about, if anything."""

    def __init__(self, cause: str, id: str | None = None) -> None:
        super().__init__(f"The change may or may not have been made. {cause}")
        self.code = "outcome_unknown"
        self.id = id


class Failure(NamedTuple):
    error: AgentMemoryError
    is_in_doubt: bool
    """Whether the server may have acted on the request."""
    retry_after: int = 0

    @property
    def may_pass(self) -> bool:
        return isinstance(self.error, Unavailable | TooManyRequests)

    def pause(self, earlier_failures: int) -> float:
        return max(self.retry_after, min(0.25 * 2.0 ** min(earlier_failures, 5), 5) * random.uniform(0.75, 1))


class _Refusal(View):
    error: str
    code: str = Field(pattern=r"^[a-z_]+$")
    index: int | None = None


def parsed(model: type[V], body: bytes | str) -> V | None:
    try:
        return model.model_validate_json(body, extra="allow")
    except ValidationError:
        return None


def unreached(error: httpx2.RequestError) -> Failure:
    return Failure(
        Unavailable(f"The server did not answer ({type(error).__name__})."), not isinstance(error, _NEVER_SENT)
    )


def failure_of(response: httpx2.Response) -> Failure:
    """The failure that an unexpected response stands for. Its body must have been read."""
    status, said = response.status_code, parsed(_Refusal, response.content)
    header = response.headers.get("Retry-After", "")
    seconds = int(header) if re.fullmatch(r"[0-9]{1,9}", header) else 0
    if said is None or status < 400:
        return Failure(Unavailable(f"The answer (HTTP {status}) is not a memory server's."), True, seconds)
    error: AgentMemoryError
    if status == TooManyRequests.status:
        error = TooManyRequests(said.code, said.error.removesuffix(f" Try again in {seconds} s."), seconds)
    elif status == Unavailable.status:
        error = Unavailable(said.error)
    else:
        error = _REFUSALS.get(status, AgentMemoryError)(said.code, said.error, said.index)
    # A refusal changes nothing, but the server can fail after it has committed.
    return Failure(error, status >= 500, seconds)
