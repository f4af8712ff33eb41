"""Fits the hits of a search into a reply that a model's host will take."""

import json
from collections.abc import Sequence
from typing import Any

DEFAULT_BUDGET = 20_000
"""Characters of JSON. Claude Code warns of a tool's reply from 10,000 tokens, and refuses it from 25,000."""

_OPENING_CHARS = 600

Entry = dict[str, Any]


def within(budget: int, hits: Sequence[Entry]) -> list[Entry]:
    """As many hits as fit, best first, and at least one. Each has its `content` if there is room, else an `excerpt`.

    A cut text never goes by the name `content`, so that a model does not write it back as the whole.
    """
    wholes = [{name: value for name, value in hit.items() if name != "excerpt"} for hit in hits]
    fitting: list[Entry] = []
    for hit, whole in zip(hits, wholes, strict=True):
        shortest = min(whole, _cut(hit), key=_size)
        if fitting and _size(shortest) > budget:
            break
        fitting.append(shortest)
        budget -= _size(shortest)
    for at, shortest in enumerate(fitting):
        if (more := _size(wholes[at]) - _size(shortest)) <= budget:
            fitting[at] = wholes[at]
            budget -= more
    return fitting


def _cut(hit: Entry) -> Entry:
    excerpt = hit.get("excerpt") or hit["content"][:_OPENING_CHARS]
    rest = {name: value for name, value in hit.items() if name != "content"}
    return rest | {"excerpt": excerpt, "contentChars": len(hit["content"])}


def _size(entry: Entry) -> int:
    return len(json.dumps(entry, ensure_ascii=False)) + len(", ")
