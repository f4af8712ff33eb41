"""How an operation is declared. REST, MCP, the Python methods and the service all work from these declarations."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Generic, Literal, TypeVar

from agent_memory.contract.validation import Input, check_id
from agent_memory.contract.view import View

Reply = TypeVar("Reply", bound=View, covariant=True)

Caller = Literal["anonymous", "any", "trusted", "application", "owner", "person", "administrator"]
"""The kind of caller that an operation needs. `anonymous` has no credential; `trusted` is a person or a harness.

`application` is an application's key or a person, and `owner` a person or an application that acts for a subject.
"""


class Retry(Enum):
    """Whether a client may send a request again when the answer was lost."""

    READS = auto()
    """Yes, since it changes nothing."""
    SAFE = auto()
    """Yes, since a repeat changes nothing more, or is refused."""
    AT_A_REVISION = auto()
    """Only if it names a revision. Without one, a repeat could vouch for text that has changed meanwhile."""
    NEVER = auto()


@dataclass(frozen=True, eq=False)
class Operation(Generic[Reply]):
    name: str
    route: str
    """The method and the path, such as `GET /Memory/{id}`. `Memory` stands for the setting `urlPath`."""
    summary: str
    reply: type[Reply]
    request: type[Input] | None = None
    """The query of a `GET` or a `DELETE`, and otherwise the body."""
    retry: Retry = Retry.READS
    caller: Caller = "any"
    takes_revision: bool = False
    """Whether the operation reads `If-Match`."""
    headers: tuple[str, ...] = ()
    """The headers that the operation reads, beside those that every operation does."""
    max_body_mib: int = 2
    check_id: Callable[[str], str] = check_id
    """Refuses a path's id that has the wrong form."""

    @property
    def method(self) -> str:
        return self.route.split()[0]

    @property
    def takes_id(self) -> bool:
        return "{id}" in self.route

    @property
    def has_body(self) -> bool:
        return self.request is not None and self.method in ("PUT", "POST")

    def path(self, url_path: str) -> str:
        return self.route.replace(" /Memory", f" /{url_path}").split()[1]
