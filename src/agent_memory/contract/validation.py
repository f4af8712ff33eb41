"""Turns untrusted input into typed values, or into an error with a stable code that quotes none of it."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from itertools import islice
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    StrictStr,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic.alias_generators import to_camel, to_snake
from pydantic_core import ErrorDetails, PydanticCustomError, PydanticKnownError, from_json

from agent_memory.access.labels import is_label
from agent_memory.common.times import parse_time
from agent_memory.errors import InvalidInput
from agent_memory.settings import Limits

ID_PATTERN = r"^[A-Za-z0-9_-]{16,64}$"
_ID_FORM = "16 to 64 letters, digits, '-' or '_'"
CONVERSATION_ID_PATTERN = r"^[A-Za-z0-9_@:-][A-Za-z0-9_.@:-]{0,127}$"
_CONVERSATION_ID_FORM = "1 to 128 letters, digits, '-', '_', '.', ':' or '@', and does not begin with '.'"
_MORE_THAN_ANY_FIELDS = 100
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")


def _adjust_schema(schema: dict[str, Any], model: type["Input"]) -> None:
    # Defaults are left out of the schema. A client that sent them would overwrite fields that it meant to keep.
    for field in schema["properties"].values():
        field.pop("default", None)
    schema["properties"] |= {plural: schema["properties"][name] for plural, name in model.plurals.items()}


class Input(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
        json_schema_extra=_adjust_schema,
    )
    plurals: ClassVar[dict[str, str]] = {}
    """Second names of list fields, such as `tags` for `tag`. What is sent under both names adds up."""
    entries: ClassVar[dict[str, type["Input"]]] = {}
    """The models of those lists whose entries an error names by their index."""

    @model_validator(mode="before")
    @classmethod
    def _with_plurals_merged(cls, raw: object) -> object:
        if not (cls.plurals and isinstance(raw, dict)):
            return raw
        merged = dict(raw)
        for plural, name in cls.plurals.items():
            if name in raw or plural in raw:
                merged[name] = [*as_list(name, raw.get(name, [])), *as_list(plural, merged.pop(plural, []))]
        return merged

    @model_validator(mode="before")
    @classmethod
    def _with_few_unknown_keys(cls, raw: object) -> object:
        """Drop the keys of an oversized object. Each unknown key costs an error, and one is enough to refuse it."""
        if isinstance(raw, dict) and len(raw) > _MORE_THAN_ANY_FIELDS:
            return dict(islice(raw.items(), _MORE_THAN_ANY_FIELDS))
        return raw


_Model = TypeVar("_Model", bound=Input)


def parse(model: type[_Model], raw: object, limits: Limits | None = None) -> _Model:
    try:
        return model.model_validate(raw, context=limits)
    except ValidationError as error:
        problems = error.errors(include_input=False, include_url=False)
    raise _refusal(model, next((each for each in problems if each["type"] == "extra_forbidden"), problems[0]))


def as_list(name: str, value: object) -> list[Any]:
    """A list field as people and models write it: a list, JSON text, one entry, or names with commas between.

    `tag` and `scope` are always one name, so that a name with a comma in it can be asked for.
    """
    if isinstance(value, str) and name not in ("tag", "scope"):
        if value.lstrip().startswith("["):
            with suppress(ValueError):
                return list(from_json(value))
        return [entry.strip() for entry in value.split(",") if entry.strip()] or [value]
    return list(value) if isinstance(value, list | tuple) else [value]


def is_id(text: object) -> bool:
    return isinstance(text, str) and bool(re.fullmatch(ID_PATTERN, text))


def check_id(memory_id: str) -> str:
    if not is_id(memory_id):
        raise InvalidInput("invalid_id", f"An id is {_ID_FORM}.")
    return memory_id


def is_conversation_id(text: object) -> bool:
    return isinstance(text, str) and bool(re.fullmatch(CONVERSATION_ID_PATTERN, text))


def check_conversation_id(conversation: str) -> str:
    if not is_conversation_id(conversation):
        raise InvalidInput("invalid_id", f"A conversation's id is {_CONVERSATION_ID_FORM}.")
    return conversation


def _refusal(model: type[Input], problem: ErrorDetails) -> InvalidInput:
    kind, path, context = problem["type"], problem["loc"], problem.get("ctx", {})
    if len(path) > 2 and (entry := model.entries.get(str(path[0]))):
        refusal = _refusal(entry, {**problem, "loc": path[2:]})
        return InvalidInput(refusal.code, refusal.message, int(path[1]))
    if not path:
        return InvalidInput("invalid_payload", "The body must be a JSON object.")
    if kind in ("extra_forbidden", "invalid_key") and len(path) == 1:
        known = ", ".join(to_camel(name) for name in [*model.model_fields, *model.plurals])
        return InvalidInput("unsupported_fields", f"Only these fields may be sent: {known}.")
    # Only the top-level field is named in the error. A deeper key may be the caller's own text.
    field = str(path[0])
    name = to_snake(field)
    match kind:
        case "missing" | "blank" if len(path) == 1:
            return InvalidInput(f"{name}_required", f"{field} is required.")
        case "string_too_long":
            return InvalidInput(f"{name}_too_long", f"{field}: at most {context['max_length']} characters.")
        case "too_long":
            code = "too_many_scopes" if field == "scopes" else f"{name}_too_many"
            return InvalidInput(code, f"{field}: at most {context['max_length']} entries.")
        case "label":
            return InvalidInput("invalid_scope_label", f"{field}: {problem['msg']}.")
    return InvalidInput(f"invalid_{name}", f"{field}: {problem['msg'].removeprefix('Value error, ')}.")


def text(limit: int | Callable[[Limits], int], *, blank: bool = False) -> AfterValidator:
    """A validator that trims text, limits its length, and refuses characters that a database cannot store."""

    def check(value: str, info: ValidationInfo) -> str:
        value = value.strip()
        most = limit if isinstance(limit, int) else limit(info.context or Limits())
        if len(value) > most:
            raise PydanticKnownError("string_too_long", {"max_length": most})
        if not value and not blank:
            raise PydanticCustomError("blank", "must not be blank")
        if not storable(value):
            raise ValueError("must be Unicode text without NUL characters")
        return value

    return AfterValidator(check)


def storable(value: str) -> bool:
    return not _UNSTORABLE.search(value)


def satisfying(test: Callable[[Any], object], form: str) -> AfterValidator:
    def check(value: object) -> object:
        if not test(value):
            raise ValueError(f"expected {form}")
        return value

    return AfterValidator(check)


def _label(value: str) -> str:
    if not is_label(value):
        raise PydanticCustomError(
            "label", "a label is global or namespace:value, of at most 128 characters, with no '*' or white space"
        )
    return value


def _time(value: Any) -> int:
    try:
        return parse_time(value.isoformat() if isinstance(value, date) else value)
    except (ValueError, AttributeError, TypeError):
        raise ValueError("expected an ISO 8601 date or time, such as 2027-01-31 or 2027-01-31T09:00:00Z") from None


SortedSet = AfterValidator(lambda values: sorted(set(values)))
Distinct = AfterValidator(lambda values: list(dict.fromkeys(values)))
Id = Annotated[StrictStr, satisfying(is_id, _ID_FORM), Field(json_schema_extra={"pattern": ID_PATTERN})]
ConversationId = Annotated[StrictStr, satisfying(is_conversation_id, _CONVERSATION_ID_FORM)]
Label = Annotated[StrictStr, AfterValidator(_label), Field(examples=["global"])]
Time = Annotated[int, PlainValidator(_time, json_schema_input_type=str), Field(examples=["2027-01-31T09:00:00Z"])]
