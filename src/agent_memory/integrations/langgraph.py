"""A LangGraph store whose items are memories."""

import json
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

import anyio.to_thread
from langgraph.runtime import Runtime, get_runtime
from langgraph.store.base import BaseStore, GetOp, Op, PutOp, Result, SearchItem, SearchOp, validate_op_namespace
from langgraph.store.base.embed import get_text_at_path
from langgraph.store.memory import InMemoryStore

from agent_memory.client import Client, Forbidden, InvalidInput
from agent_memory.client.arguments import SubjectId
from agent_memory.integrations.paths import Entry, Path, PathStore
from agent_memory.integrations.subjects import SubjectOfRun, for_run, narrowed

__all__ = ["ItemWithheld", "MemoryStore"]

_NAME = "langgraph"
_EQUALITIES: dict[str, Callable[[Any, Any], Any]] = {"$eq": operator.eq, "$ne": operator.ne}
_ORDERINGS: dict[str, Callable[[Any, Any], Any]] = {
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}


class ItemWithheld(Forbidden):
    """Raised when a batch was stored in full, but the memories `ids` are withheld and so cannot be read back."""

    def __init__(self, ids: list[str]) -> None:
        named = ", ".join(ids)
        super().__init__("item_withheld", f"Stored as memory {named}, but withheld from agents and from this store.")
        self.ids = ids


class MemoryStore(BaseStore):
    """A LangGraph store that acts as an agent of the client's user. An item that is withheld looks absent.

    With an application's key, `subject` names the end user. It is an id, or a function of the run's `Runtime`.
    """

    def __init__(self, client: Client, *, subject: SubjectId | SubjectOfRun[Runtime[Any]] | None = None) -> None:
        self._client, self._subject = narrowed(client, subject), subject
        self._store = PathStore(self._client, _NAME)

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Run the operations. As in LangGraph's own stores, reads precede all writes, and a key's last put wins."""
        ops = list(ops)
        for op in ops:
            validate_op_namespace(op)
        puts = {(*op.namespace, op.key): (_text_of(op), _is_indexed(op)) for op in ops if isinstance(op, PutOp)}
        store = self._store
        if callable(self._subject):
            store = PathStore(for_run(self._client, self._subject, _runtime()), _NAME)
        results = [None if isinstance(op, PutOp) else _read(store, op) for op in ops]
        _write(store, puts)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        # The thread gets a copy of the context variables, where LangGraph keeps the run.
        return await anyio.to_thread.run_sync(self.batch, ops)


def _runtime() -> Runtime[Any]:
    with suppress(RuntimeError, KeyError):
        if runtime := get_runtime():
            return runtime
    raise InvalidInput("subject_required", "Outside a graph's run, use a MemoryStore whose subject= is an id.")


def _read(store: PathStore, op: Op) -> Result:
    if isinstance(op, GetOp):
        entry = store.get((*op.namespace, op.key))
        return _item(entry) if entry else None
    if isinstance(op, SearchOp):
        items = map(_item, _found(store, op))
        matching = (item for item in items if _has_fields(item.value, op.filter or {}))
        return list(islice(matching, op.offset, op.offset + op.limit))
    # To list namespaces, use LangGraph's own store, which has its rules for wildcards, depth and order.
    namespaces = InMemoryStore()
    namespaces.batch([PutOp(entry.path[:-1], "", {}) for entry in store.under(())])
    return namespaces.batch([op])[0]


def _write(store: PathStore, puts: Mapping[Path, tuple[str | None, bool]]) -> None:
    withheld = []
    for path, (text, is_indexed) in puts.items():
        if text is None:
            store.remove(path)
            continue
        receipt = store.write(path, lambda _: text, ranked=is_indexed)  # noqa: B023
        # A personal matter is withheld from others, and this store may still get it.
        if (receipt.withheld or receipt.withheld_parts) and not _reads_back(store, path, text):
            withheld.append(receipt.id)
    if withheld:
        raise ItemWithheld(withheld)


def _reads_back(store: PathStore, path: Path, text: str) -> bool:
    entry = store.get(path)
    return entry is not None and entry.text == text


def _found(store: PathStore, op: SearchOp) -> Iterator[Entry]:
    """Yield the ranked hits, then the namespace's other items, so that an offset or a filter misses nothing."""
    prefix = tuple(op.namespace_prefix)
    hits = store.nearest(prefix, op.query or "")
    yield from hits
    ranked = {hit.path for hit in hits}
    yield from (entry for entry in store.under(prefix) if entry.path not in ranked)


def _text_of(op: PutOp) -> str | None:
    """The value of a put as JSON, or None if the put is a delete."""
    if op.ttl is not None:
        raise NotImplementedError("MemoryStore has no TTL.")
    with suppress(TypeError, ValueError):
        return None if op.value is None else json.dumps(dict(op.value), ensure_ascii=False)
    raise InvalidInput("invalid_value", "A value must be JSON: mappings, lists, text, numbers, booleans and None.")


def _is_indexed(op: PutOp) -> bool:
    """Whether a query ranks the item. It does not with `index=False`, or if the value has none of the named fields."""
    return op.index is None or any(get_text_at_path(op.value, field) for field in op.index or ())


def _item(entry: Entry) -> SearchItem:
    value, memory = None, entry.memory
    with suppress(ValueError):
        value = json.loads(entry.text)
    # A person may have rewritten it as prose.
    value = value if isinstance(value, dict) else {"content": entry.text}
    return SearchItem(entry.path[:-1], entry.path[-1], value, memory.created_at, memory.updated_at, memory.score)


def _has_fields(value: Any, wanted: Mapping[str, Any]) -> bool:
    return isinstance(value, dict) and all(_matches(value.get(name), each) for name, each in wanted.items())


def _matches(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, list | tuple):
        return isinstance(value, list) and len(value) == len(wanted) and all(map(_matches, value, wanted))
    if not isinstance(wanted, Mapping):
        return bool(value == wanted)
    if any(name.startswith("$") for name in wanted):
        return all(_compares(value, name, other) for name, other in wanted.items())
    return _has_fields(value, wanted)


def _compares(value: Any, name: str, other: Any) -> bool:
    """Apply a filter's operator. Values are ordered as numbers if both can be, else as text, which suits dates."""
    if name in _EQUALITIES:
        return bool(_EQUALITIES[name](value, other))
    if name not in _ORDERINGS:
        raise InvalidInput("invalid_filter", f"A filter's operators are {', '.join(_EQUALITIES | _ORDERINGS)}.")
    with suppress(TypeError, ValueError, OverflowError):
        value, other = float(value), float(other)
    try:
        return bool(_ORDERINGS[name](value, other))
    except TypeError:
        return False
