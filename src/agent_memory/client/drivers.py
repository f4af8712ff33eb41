"""Lets one coroutine serve both clients. In the blocking client it never suspends, so it needs no event loop."""

from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from functools import wraps
from types import MethodType
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, overload

_P = ParamSpec("_P")
_T = TypeVar("_T")


class Blocking:
    """Marks the client whose calls return their results."""


class Awaiting:
    """Marks the client whose calls are awaited."""


def finished(coroutine: Coroutine[Any, Any, _T]) -> _T:
    """Run a coroutine that never suspends, and return its result."""
    try:
        coroutine.send(None)
    except StopIteration as end:
        result: _T = end.value
        return result
    raise RuntimeError("A blocking call waited for an event loop.")


def iterated(items: AsyncGenerator[_T, None]) -> Generator[_T, None, None]:
    try:
        while True:
            yield finished(anext(items))
    except StopAsyncIteration:
        pass
    finally:
        finished(items.aclose())


class _Method:
    def __init__(self, logic: Callable[..., Any], drive: Callable[[Any], object]) -> None:
        self._logic = logic
        self._blocking = wraps(logic)(lambda *arguments, **keywords: drive(logic(*arguments, **keywords)))

    def _bound(self, client: object, owner: type) -> Any:
        function = self._blocking if issubclass(owner, Blocking) else self._logic
        return function if client is None else MethodType(function, client)


class call(_Method, Generic[_P, _T]):
    """A method that returns its result on one client, and is awaited on the other."""

    def __init__(self, logic: Callable[Concatenate[Any, _P], Coroutine[Any, Any, _T]]) -> None:
        super().__init__(logic, finished)

    @overload
    def __get__(self, client: None, owner: type) -> Callable[..., Any]: ...
    @overload
    def __get__(self, client: Blocking, owner: type) -> Callable[_P, _T]: ...
    @overload
    def __get__(self, client: Awaiting, owner: type) -> Callable[_P, Coroutine[Any, Any, _T]]: ...
    def __get__(self, client: object, owner: type) -> Any:
        return self._bound(client, owner)


class paged(_Method, Generic[_P, _T]):
    """A method for `for` on one client, and for `async for` on the other."""

    def __init__(self, logic: Callable[Concatenate[Any, _P], AsyncGenerator[_T, None]]) -> None:
        super().__init__(logic, iterated)

    @overload
    def __get__(self, client: None, owner: type) -> Callable[..., Any]: ...
    @overload
    def __get__(self, client: Blocking, owner: type) -> Callable[_P, Generator[_T, None, None]]: ...
    @overload
    def __get__(self, client: Awaiting, owner: type) -> Callable[_P, AsyncGenerator[_T, None]]: ...
    def __get__(self, client: object, owner: type) -> Any:
        return self._bound(client, owner)
