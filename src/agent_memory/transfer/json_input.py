"""Reads and validates JSON input files. An error names the file and the line or key, and quotes no content."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, RootModel, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from agent_memory.common.files import read_text
from agent_memory.contract.memory import Name
from agent_memory.errors import InvalidInput

MOST_BYTES = 1 << 30
"""The most input that one run accepts, since all of it is held in memory."""
_VALUE = re.compile(r"[^\s\ufeff]")

_M = TypeVar("_M", bound=BaseModel)
_T = TypeVar("_T")

Optional = Annotated[_T | None, BeforeValidator(lambda value: None if value == "" else value)]
Row = dict[str, Any]
Summary = dict[str, Any]


class ForeignRow(BaseModel):
    """The base of models for another product's rows. Fields that the model does not declare are ignored."""

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, coerce_numbers_to_str=True, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _with_keys_in_any_case(cls, raw: object) -> object:
        """Match keys whatever their case or underscores. Else `Visibility` would be ignored, and its row shared."""
        if not isinstance(raw, dict):
            return raw
        aliases = _aliases(cls)
        row: Row = {}
        for key, value in raw.items():
            if (alias := aliases.get(_bare(key))) and row.setdefault(alias, value) != value:
                raise ValueError(f"{alias} is given twice, in two spellings")
        return row


@cache
def _aliases(model: type[BaseModel]) -> dict[str, str]:
    return {_bare(field.alias or name): field.alias or name for name, field in model.model_fields.items()}


def _bare(key: str) -> str:
    return key.strip().lower().replace("_", "")


class ReportModel(BaseModel):
    """The base of models for reports that a person edits. Unknown keys are refused, so that a typo is noticed."""

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, extra="forbid")


class _RepeatedKey(ValueError):
    pass


def invalid(place: object, cause: str) -> InvalidInput:
    return InvalidInput("invalid_file", f"{place}: {cause}.")


@contextmanager
def errors_at(place: object) -> Iterator[None]:
    """Put `place`, such as a file and line, before the message of any `InvalidInput` that the block raises."""
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(error.code, f"{place}: {error}") from None


def is_shareable(visibility: object) -> bool:
    """Whether another product's `visibility` value lets others read the row. An unknown value counts as private."""
    return visibility is None or str(visibility).strip().lower() in ("", "shared", "public", "global")


def rows_in(*paths: Path, wrapper: str | None = None) -> Iterator[tuple[str, object]]:
    if len(paths) > 1 and sum(path.stat().st_size for path in paths if path.is_file()) > MOST_BYTES:
        raise invalid(f"{paths[0]} and the other files", f"over {MOST_BYTES >> 20} MiB together")
    for path in paths:
        if not _VALUE.search(text := read_text(path, MOST_BYTES)):
            raise invalid(path, "the file is empty")
        yield from rows_of(text, str(path), wrapper)


def rows_of(text: str, origin: str, wrapper: str | None = None) -> Iterator[tuple[str, object]]:
    """Yield the place and value of each row in JSON Lines, a JSON list, or a list under the key `wrapper`."""
    for line, value in _values(text, origin):
        rows = value if isinstance(value, list) else under(value, wrapper) if wrapper else None
        yield from [(f"{origin}:{line}", value)] if rows is None else numbered(f"{origin}:{line}", rows)


def under(value: object, key: str) -> list[object] | None:
    """The list under `key`, in any letter case, in a JSON object. None if `value` has no such list."""
    entries = value.items() if isinstance(value, dict) else ()
    lists = [rows for name, rows in entries if _bare(name) == key and isinstance(rows, list)]
    return [row for rows in lists for row in rows] if lists else None


def numbered(place: str, rows: list[object], noun: str = "row") -> Iterator[tuple[str, object]]:
    return ((f"{place}, {noun} {number}", row) for number, row in enumerate(rows, start=1))


def read_document(path: Path, model: type[_M]) -> _M:
    values = list(_values(read_text(path, MOST_BYTES), str(path)))
    if len(values) != 1:
        raise invalid(f"{path}:{values[1][0] if values else 1}", "expected one JSON object")
    return validated(model, values[0][1], path)


def owners_in(path: Path) -> dict[str, str]:
    """Read a `--principal-map` file, which maps another product's user names to this store's users."""
    return read_document(path, RootModel[dict[str, Name]]).root


def validated(model: type[_M], raw: object, place: object) -> _M:
    try:
        return model.model_validate(raw)
    except ValidationError as error:
        raise validation_error(error, place) from None


def validation_error(error: ValidationError, place: object) -> InvalidInput:
    first = error.errors(include_input=False)[0]
    plainer = {
        "extra_forbidden": "no such key",
        "model_type": "expected a JSON object",
        "json_invalid": "not valid JSON",
        "union_tag_invalid": "no such type",
    }
    # A mistyped key may have memory text run into it, so only its first word is shown.
    steps = (
        f"[{step}]" if isinstance(step, int) else "." + re.sub(r"(?s)[^\w@.-].*", "…", step) for step in first["loc"]
    )
    cause = plainer.get(first["type"], first["msg"].removeprefix("Value error, "))
    return invalid(place, ": ".join(filter(None, ["".join(steps).lstrip("."), cause])))


def _values(text: str, origin: str) -> Iterator[tuple[int, object]]:
    decoder = json.JSONDecoder(object_pairs_hook=_unique_keys)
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


def _unique_keys(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Build a JSON object, refusing a repeated key. The parser would keep the last, and silently undo an edit."""
    if len(found := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise _RepeatedKey(f"the key {key}" if key.isidentifier() else "a key")
    return found
