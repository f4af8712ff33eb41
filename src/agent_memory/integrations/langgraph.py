"""A LangGraph store whose items are memories."""

import json
import logging
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

import anyio.to_thread
from langgraph.store.base import BaseStore, GetOp, Op, PutOp, Result, SearchItem, SearchOp, validate_op_namespace
from langgraph.store.memory import InMemoryStore

from agent_memory.client import Client, InvalidInput
from agent_memory.integrations.shelf import Entry, Shelf

__all__ = ["MemoryStore"]

log = logging.getLogger(__name__)

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "$eq": operator.eq,
    "$ne": operator.ne,
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}


class MemoryStore(BaseStore):
    """It reads and writes as an agent of the client's user, so an item that the warrant withholds looks absent."""

    def __init__(self, client: Client) -> None:
        self._shelf = Shelf(client, "langgraph")

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        ops = list(ops)
        for op in ops:
            validate_op_namespace(op)
        return [self._run(op) for op in ops]

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await anyio.to_thread.run_sync(self.batch, ops)

    def _run(self, op: Op) -> Result:
        if isinstance(op, GetOp):
            entry = self._shelf.get((*op.namespace, op.key))
            return _item(entry) if entry else None
        if isinstance(op, PutOp):
            self._put(op)
            return None
        if isinstance(op, SearchOp):
            items = map(_item, self._found(op))
            matching = (item for item in items if not op.filter or _matches(item.value, op.filter))
            return list(islice(matching, op.offset, op.offset + op.limit))
        # LangGraph's own store knows its rules for wildcards, depth and order.
        namespaces = InMemoryStore()
        namespaces.batch([PutOp(entry.path[:-1], "", {}) for entry in self._shelf.under(())])
        return namespaces.batch([op])[0]

    def _put(self, op: PutOp) -> None:
        path = (*op.namespace, op.key)
        if op.ttl is not None:
            raise NotImplementedError("MemoryStore has no TTL.")
        if op.value is None:
            self._shelf.remove(path)
            return
        text = _as_json(op.value)
        if (receipt := self._shelf.write(path, lambda _: text)).withheld:
            log.warning("The item is stored as memory %s, but is withheld from agents, this store too.", receipt.id)

    def _found(self, op: SearchOp) -> Iterator[Entry]:
        """A search ranks only so many. The rest follow, so that an offset or a filter misses nothing."""
        prefix = tuple(op.namespace_prefix)
        hits = self._shelf.nearest(prefix, op.query or "")
        yield from hits
        ranked = {hit.path for hit in hits}
        yield from (entry for entry in self._shelf.under(prefix) if entry.path not in ranked)


def _as_json(value: Mapping[str, Any]) -> str:
    with suppress(TypeError, ValueError):
        return json.dumps(dict(value), ensure_ascii=False)
    raise InvalidInput("invalid_value", "A value must be JSON: mappings, lists, text, numbers, booleans and None.")


def _item(entry: Entry) -> SearchItem:
    value, memory = None, entry.memory
    with suppress(ValueError):
        value = json.loads(entry.text)
    # A person may have rewritten it as prose.
    value = value if isinstance(value, dict) else {"content": entry.text}
    return SearchItem(entry.path[:-1], entry.path[-1], value, memory.created_at, memory.updated_at, memory.score)


def _matches(value: Any, wanted: Any) -> bool:
    if not isinstance(wanted, Mapping):
        return bool(value == (list(wanted) if isinstance(wanted, tuple) else wanted))
    return all(
        _compares(value, name, each)
        if name.startswith("$")
        else isinstance(value, dict) and _matches(value.get(name), each)
        for name, each in wanted.items()
    )


def _compares(value: Any, name: str, other: Any) -> bool:
    if name not in _OPERATORS:
        raise InvalidInput("invalid_filter", f"A filter's operators are {', '.join(_OPERATORS)}.")
    try:
        return bool(_OPERATORS[name](value, other))
    except TypeError:
        return False
