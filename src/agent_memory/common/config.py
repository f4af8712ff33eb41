"""Reads YAML settings into typed sections. An error names the key or the line and never a value."""

import os
import re
from pathlib import Path
from typing import TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from agent_memory.errors import BadSetting


def _expand(value: object) -> object:
    def lookup(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise ValueError(f"the environment variable {match[1]} is not set")
        return os.environ[match[1]]

    return re.sub(r"\$\{(\w+)\}", lookup, value) if isinstance(value, str) else value


def _keyword(value: object) -> object:
    # YAML reads a bare `off` as false.
    return "off" if value is False else value.lower() if isinstance(value, str) else value


Expanded = BeforeValidator(_expand)
Keyword = BeforeValidator(_keyword)
OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)


class Section(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, serialize_by_alias=True, extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _blank_means_default(cls, section: object) -> object:
        if isinstance(section, dict):
            # Drop only known keys: YAML reads `key:value`, with no space, as a blank key, which must be reported.
            known = {field.alias for field in cls.model_fields.values()}
            return {key: value for key, value in section.items() if value is not None or key not in known}
        return section


_Section = TypeVar("_Section", bound=Section)


class _Loader(yaml.SafeLoader):
    """A YAML loader that refuses a repeated key. Keeping only the last would silently drop a rule."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[object, object]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise _RepeatedKey(problem_mark=key.start_mark)
            seen.add(str(key.value))
        return dict(super().construct_mapping(node, deep).items())


class _RepeatedKey(yaml.MarkedYAMLError):
    pass


def read_yaml(path: Path) -> object:
    try:
        return yaml.load(path.read_bytes(), _Loader) or {}
    except OSError as error:
        cause = str(error.strerror)
    except yaml.MarkedYAMLError as error:
        fault = "is not valid YAML; check the indentation (spaces, not tabs), colons and quotes"
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = f"line {line} {'repeats a key' if isinstance(error, _RepeatedKey) else fault}"
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, RecursionError):
        cause = "not YAML in UTF-8"
    raise BadSetting(f"{path}: {cause}")


def checked(section: type[_Section], raw: object, origin: object) -> _Section:
    try:
        return section.model_validate(raw)
    except ValidationError as error:
        first = error.errors()[0]
    plainer = {"extra_forbidden": "no such setting", "model_type": "expected `key: value` lines"}
    reason = plainer.get(first["type"], first["msg"].removeprefix("Value error, "))
    # Cut each key at its first separator, since a mistyped key may include its secret value.
    key = ".".join(re.sub(r"[\s:=].*", "…", str(step), flags=re.DOTALL) for step in first["loc"])
    raise BadSetting(": ".join(filter(None, [str(origin), key, reason])))
