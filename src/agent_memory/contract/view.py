"""The base of every reply: Python objects with snake_case names, which serialize to the camelCase wire form."""

from datetime import datetime
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, WithJsonSchema
from pydantic.alias_generators import to_camel

from agent_memory.common.times import format_time

_T = TypeVar("_T")
Moment = Annotated[
    datetime,
    PlainSerializer(format_time, str, when_used="json"),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]
Omittable = Annotated[_T, Field(exclude_if=(None, ()).__contains__)]
"""A field that is left out of the JSON when it is empty."""


def never_null(schema: dict[str, Any]) -> dict[str, Any]:
    """The JSON Schema of an optional value that is left out in place of being null."""
    others = [each for each in schema.get("anyOf", ()) if each != {"type": "null"}]
    rest = {keyword: value for keyword, value in schema.items() if keyword != "anyOf"}
    return {**rest, "anyOf": others} if len(others) > 1 else dict(*others, **rest)


def _describe_as_sent(schema: dict[str, Any], model: type["View"]) -> None:
    """Make a reply's JSON Schema say which fields are always sent, and which values the others can have."""
    properties, schema["required"] = schema["properties"], []
    for field in model.model_fields.values():
        if (name := field.serialization_alias) not in properties:
            continue
        # Generators of clients take a field with a default for one that is always there.
        properties[name].pop("default", None)
        if field.exclude_if is None:
            schema["required"].append(name)
        elif field.annotation is bool:
            properties[name]["const"] = not field.default
        elif field.exclude_if(None):
            properties[name] = never_null(properties[name])


class View(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        frozen=True,
        val_temporal_unit="milliseconds",
        json_schema_extra=_describe_as_sent,
    )
