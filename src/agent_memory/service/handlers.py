"""The base of the use cases, and the binding of their methods to the operations of the contract."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from agent_memory.contract.operation import Operation, Reply
from agent_memory.service.authz.viewer import Viewer

if TYPE_CHECKING:
    from agent_memory.service.core import Core

_Arguments = ParamSpec("_Arguments")
_UseCase = TypeVar("_UseCase")
_Method = Callable[Concatenate[_UseCase, Viewer, _Arguments], Reply]


class UseCase:
    """A part of the service that needs nothing but the `Core`."""

    def __init__(self, core: "Core") -> None:
        self._core = core


def handles(
    operation: Operation[Reply],
) -> Callable[[_Method[_UseCase, _Arguments, Reply]], _Method[_UseCase, _Arguments, Reply]]:
    """Mark a method as an operation's handler, and refuse callers that the operation does not allow.

    The method takes the viewer, then whichever of these the operation has: an id, a request, the expected revisions.
    """

    def mark(method: _Method[_UseCase, _Arguments, Reply]) -> _Method[_UseCase, _Arguments, Reply]:
        @wraps(method)
        def guarded(self: _UseCase, viewer: Viewer, /, *more: _Arguments.args, **named: _Arguments.kwargs) -> Reply:
            viewer.require(operation.caller)
            return method(self, viewer, *more, **named)

        vars(guarded)["operation"] = operation
        return guarded

    return mark


def handlers_of(use_cases: Iterable[object]) -> dict[Operation[Any], Callable[..., Any]]:
    """The marked methods of these objects, by operation."""
    return {
        member.operation: getattr(each, name)
        for each in use_cases
        for name, member in vars(type(each)).items()
        if hasattr(member, "operation")
    }
