"""Measures what is sent to a chat model, and cuts it into parts that fit the model's context.

Some servers cut a prompt that is too long and answer anyway, so nothing longer may be sent. The model's own tokenizer
is not at hand, so sizes are estimates.
"""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

_T = TypeVar("_T")

_TOKEN = re.compile(r"[A-Z]?[a-z]{1,3}|\S| {2,8}")
_UNSPACED_SCRIPT = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]")
_WORD_WITH_SPACE = re.compile(r"\S{1,30}\s?|\s")
_OVERLAP_SHARE = 0.1
_LEAST_ROOM = 200


def most_tokens(value: object) -> int:
    """A high estimate of a value's tokens as JSON. Digits, marks and other scripts count for more than English does."""
    text = json.dumps(value, ensure_ascii=False)
    extra_bytes = len(text.encode(errors="replace")) - len(text)
    return len(_TOKEN.findall(text)) + extra_bytes // 3


def fewest_tokens(text: str) -> int:
    """A low estimate of a text's tokens: nearly one for each word, and for every three Chinese or Japanese letters."""
    return int(0.9 * (len(text.split()) + len(_UNSPACED_SCRIPT.findall(text)) / 3))


def parts(value: Any, room: int) -> list[Any]:
    """Splits a JSON value into values of the same shape, each of at most about `room` tokens.

    The parts of a text overlap. A mapping's short fields, such as a title, go with each part of its longest.
    """
    room = max(room, _LEAST_ROOM)
    if most_tokens(value) <= room:
        return [value]
    if isinstance(value, str):
        return _overlapping(value, room)
    if not isinstance(value, dict):
        return _packed([part for item in value for part in parts(item, room)], room, most_tokens)
    longest = max(value, key=lambda name: most_tokens(value[name]))
    rest = {name: field for name, field in value.items() if name != longest}
    if most_tokens(rest) > room // 2:
        return [*parts({longest: value[longest]}, room), *parts(rest, room)]
    return [value | {longest: part} for part in parts(value[longest], room - most_tokens(value | {longest: ""}))]


def batches(items: Sequence[Any], room: int) -> list[list[tuple[int, Any]]]:
    """Splits the items into parts, and packs (item's position, part) pairs in order into batches of `room` tokens."""
    numbered = [(position, part) for position, item in enumerate(items) for part in parts(item, room)]
    return _packed(numbered, room, lambda each: most_tokens(each[1]))


def abridged(text: str, room: int) -> str:
    """The start and the end of a long text. It is for a question's background, never for the text to be judged."""
    if most_tokens(text) <= room:
        return text
    first, last = (_packed(words, room // 2, _word_tokens)[0] for words in (_words(text), _words(text)[::-1]))
    return f"{''.join(first)} […] {''.join(reversed(last))}"


def _overlapping(text: str, room: int) -> list[str]:
    overlap = int(room * _OVERLAP_SHARE)
    runs = _packed(_words(text), room - overlap, _word_tokens)
    lead_ins = [[], *(_packed(run[::-1], overlap, _word_tokens)[0][::-1] for run in runs[:-1])]
    return ["".join(lead_in + run) for lead_in, run in zip(lead_ins, runs, strict=True)]


def _words(text: str) -> list[str]:
    return _WORD_WITH_SPACE.findall(text)


def _word_tokens(word: str) -> int:
    return max(1, most_tokens(word) - len('""'))


def _packed(items: Sequence[_T], room: int, size_of: Callable[[_T], int]) -> list[list[_T]]:
    runs: list[list[_T]] = []
    used = 0
    for item in items:
        size = size_of(item)
        if not runs or used + size > room:
            runs.append([])
            used = 0
        runs[-1].append(item)
        used += size
    return runs
