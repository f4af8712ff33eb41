"""Metadata as a caller sends it, and the filters on it."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated

from pydantic import (
    BeforeValidator,
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
    StrictStr,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from agent_memory.contract.validation import Input, satisfying, storable
from agent_memory.domain.filters import Comparison, Condition, HasValue, InRange
from agent_memory.domain.metadata import as_asked, literals_for, number_in

MAX_KEYS, MAX_VALUE_CHARS = 32, 1000
META = "meta."
"""How the name of a filter on metadata begins in a URL."""
_KEY = re.compile(r"[^.\x00-\x1f\ud800-\udfff]{1,64}")
_VALUE_FORM = f"text of at most {MAX_VALUE_CHARS:,} characters, a number, true, false or null"


def is_key(key: object) -> bool:
    return isinstance(key, str) and bool(_KEY.fullmatch(key))


def is_value(value: object) -> bool:
    if isinstance(value, str):
        return len(value) <= MAX_VALUE_CHARS and storable(value)
    return value is None or (isinstance(value, int | float) and abs(value) < 1e30)


def _flat(metadata: object) -> object:
    if isinstance(metadata, Mapping) and not all(map(is_value, metadata.values())):
        raise ValueError(f"each value must be {_VALUE_FORM}")
    return metadata


Key = Annotated[StrictStr, satisfying(is_key, "keys of 1 to 64 characters, with no '.'")]
_Scalar = Annotated[StrictStr | StrictBool | StrictInt | StrictFloat | None, satisfying(is_value, _VALUE_FORM)]
Metadata = Annotated[dict[Key, _Scalar], Field(max_length=MAX_KEYS), BeforeValidator(_flat)]

_AnyOf = Annotated[list[_Scalar], Field(min_length=1, max_length=100)]
_Bound = Annotated[StrictStr | StrictInt | StrictFloat, satisfying(is_value, _VALUE_FORM)]
_Range = Annotated[dict[Comparison, _Bound], Field(min_length=1)]
_FILTER_FORM = "for each key a value, a list of up to 100 values, or a range with gt, gte, lt or lte"


def _explained(value: object, handler: ValidatorFunctionWrapHandler) -> object:
    try:
        return handler(value)
    except ValidationError:
        raise ValueError(f"expected {_FILTER_FORM}") from None


MetaFilter = Annotated[
    dict[Key, Annotated[_Scalar | _AnyOf | _Range, WrapValidator(_explained)]], Field(max_length=MAX_KEYS)
]


class MetaQuery(Input):
    meta: MetaFilter


def conditions_of(wanted: MetaFilter) -> Iterator[Condition]:
    for key, value in wanted.items():
        if isinstance(value, dict):
            for comparison, bound in value.items():
                number = number_in(text := as_asked(bound))
                yield InRange(key, comparison, text, None if number is None else float(number))
        else:
            values = value if isinstance(value, list) else [value]
            yield HasValue(key, tuple(sorted({found for each in values for found in literals_for(as_asked(each))})))
