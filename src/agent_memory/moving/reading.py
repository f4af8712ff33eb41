"""Reads rows of JSON. An error names the file and the line or key, and quotes nothing."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, RootModel, ValidationError
from pydantic.alias_generators import to_camel

from agent_memory.errors import InvalidInput
from agent_memory.files import read_text
from agent_memory.memories.inputs import Name
from agent_memory.memories.validation import Time

_MOST_CHARS = 1 << 30
_VALUE = re.compile(r"[^\s\ufeff]")

_M = TypeVar("_M", bound=BaseModel)
_T = TypeVar("_T")

Optional = Annotated[_T | None, BeforeValidator(lambda value: None if value == "" else value)]
OptionalTime = Optional[Time]
Row = dict[str, Any]
Summary = dict[str, Any]


class Foreign(BaseModel):
    """A row of another product, which may have more fields than are read."""

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, coerce_numbers_to_str=True, frozen=True)


class Edited(BaseModel):
    """Part of a report that a person edits. A misspelt key must not pass for one left out."""

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, extra="forbid")


class _RepeatedKey(ValueError):
    pass


def invalid(place: object, cause: str) -> InvalidInput:
    return InvalidInput("invalid_file", f"{place}: {cause}.")


@contextmanager
def placed(place: object) -> Iterator[None]:
    """Says where the input was that the block refuses."""
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(error.code, f"{place}: {error}") from None


def rows_in(path: Path, *wrappers: str) -> Iterator[tuple[str, object]]:
    if not _VALUE.search(text := read_text(path, _MOST_CHARS)):
        raise invalid(path, "the file is empty")
    return rows_of(text, str(path), *wrappers)


def rows_of(text: str, origin: str, *wrappers: str) -> Iterator[tuple[str, object]]:
    """Each row with its place: from JSON Lines, a list, or a list under one of the keys `wrappers`."""
    for line, value in _values(text, origin):
        if isinstance(value, dict):
            value = next((value[key] for key in wrappers if isinstance(value.get(key), list)), value)
        if isinstance(value, list):
            yield from ((f"{origin}:{line}, row {number}", row) for number, row in enumerate(value, start=1))
        else:
            yield f"{origin}:{line}", value


def document(path: Path, model: type[_M]) -> _M:
    return shaped(model, _only_value(path), path)


def owners_in(path: Path) -> dict[str, str]:
    """A map from another product's names to this store's users."""
    return document(path, RootModel[dict[str, Name]]).root


def shaped(model: type[_M], raw: object, place: object) -> _M:
    try:
        return model.model_validate(raw)
    except ValidationError as error:
        raise misshapen(error, place) from None


def misshapen(error: ValidationError, place: object) -> InvalidInput:
    first = error.errors(include_input=False)[0]
    plainer = {
        "extra_forbidden": "no such key",
        "model_type": "expected a JSON object",
        "json_invalid": "not valid JSON",
        "union_tag_invalid": "no such type",
    }
    # A key that someone typed may have text run into it.
    steps = (
        f"[{step}]" if isinstance(step, int) else "." + re.sub(r"(?s)[^\w@.-].*", "…", step) for step in first["loc"]
    )
    cause = plainer.get(first["type"], first["msg"].removeprefix("Value error, "))
    return invalid(place, ": ".join(filter(None, ["".join(steps).lstrip("."), cause])))


def _only_value(path: Path) -> object:
    values = list(_values(read_text(path, _MOST_CHARS), str(path)))
    if len(values) != 1:
        raise invalid(f"{path}:{values[1][0] if values else 1}", "expected one JSON object")
    return values[0][1]


def _values(text: str, origin: str) -> Iterator[tuple[int, object]]:
    decoder = json.JSONDecoder(object_pairs_hook=_once_each)
    line, start, end = 1, 0, 0
    while found := _VALUE.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except _RepeatedKey as key:
            raise invalid(f"{origin}:{line}", f"an object in the value that starts here has {key} twice") from None
        except (ValueError, RecursionError) as error:
            # In JSON Lines, a row that lacks its end is only noticed on the next line.
            at = getattr(error, "pos", start)
            raise invalid(f"{origin}:{text.count(chr(10), 0, len(text[:at].rstrip())) + 1}", "not valid JSON") from None
        yield line, value


def _once_each(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """JSON would keep the last of two equal keys, and so undo an edit in silence."""
    if len(found := dict(pairs)) < len(pairs):
        keys = [key for key, _ in pairs]
        key = next(key for at, key in enumerate(keys) if key in keys[:at])
        raise _RepeatedKey(f"the key {key}" if key.isidentifier() else "a key")
    return found
