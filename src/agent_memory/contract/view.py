"""The base of every reply: Python objects with snake_case names, which serialize to the camelCase wire form."""

from datetime import datetime
from typing import Annotated, TypeVar

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer
from pydantic.alias_generators import to_camel

from agent_memory.common.times import format_time

_T = TypeVar("_T")
Moment = Annotated[datetime, PlainSerializer(format_time, str, when_used="json")]
Omittable = Annotated[_T, Field(exclude_if=lambda value: value is None or value == ())]
"""A field that is left out of the JSON when it is empty."""


class View(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        frozen=True,
        val_temporal_unit="milliseconds",
    )
