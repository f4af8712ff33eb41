"""Reads a request's query. What a route does not know is refused, since a filter that is ignored widens the answer."""

from difflib import get_close_matches
from typing import Any, get_origin

from starlette.requests import HTTPConnection

from agent_memory.contract.metadata import META
from agent_memory.contract.validation import Input, as_list
from agent_memory.errors import InvalidInput

HEADERS = ("Memory-As", "Memory-Audience", "Memory-Turn", "Memory-Scope", "Memory-Project", "Memory-Subject")

_KNOWN_HEADERS = {name.lower() for name in HEADERS}
# Parameters that may be empty: a blank search, a withdrawal with no reason, and the cursor of a first page.
_MAY_BE_EMPTY = {"q", "reason", "after"}


def query(request: HTTPConnection, model: type[Input] | None = None) -> dict[str, object]:
    """The query's parameters, as the fields of a model. With no model, there must be none."""
    is_a_list = _parameters_of(model)
    fields: dict[str, object] = {}
    meta: dict[str, Any] = {}
    for name in request.query_params:
        values = request.query_params.getlist(name)
        if name.startswith(META) and META in is_a_list:
            _add_filter(meta, name.removeprefix(META), values)
            continue
        if name not in is_a_list:
            raise _unknown(name, [f"{each}<key>" if each == META else each for each in is_a_list])
        if any(value.replace(" ", "") in ("", "[]") for value in values) and name not in _MAY_BE_EMPTY:
            raise InvalidInput("empty_parameter", f"{name} is empty. Give it a value, or leave it out.")
        if is_a_list[name]:
            fields[name] = [entry for value in values for entry in as_list(name, value)]
        elif len(set(values)) > 1:
            raise InvalidInput("repeated_parameter", f"{name} takes one value.")
        elif values[0]:
            fields[name] = values[0]
    return fields | {"meta": meta} if meta else fields


def _add_filter(meta: dict[str, Any], name: str, values: list[str]) -> None:
    """Read `meta.<key>=`, which may repeat, or one bound of a range, such as `meta.<key>.gte=`."""
    key, dot, comparison = name.partition(".")
    if not dot and key not in meta:
        meta[key] = values
    elif dot and isinstance(meta.setdefault(key, {}), dict) and len(set(values)) == 1:
        meta[key][comparison] = values[0]
    else:
        raise InvalidInput("invalid_meta", "A key of the metadata takes values, or a range with each bound once.")


def require_known_headers(request: HTTPConnection) -> None:
    """Refuse an unknown `Memory-` header. These headers narrow access, so a misspelt one must not be ignored."""
    for name in request.headers:
        if name.startswith("memory-") and name not in _KNOWN_HEADERS:
            [nearest] = get_close_matches(name.title(), HEADERS, 1, 0)
            raise InvalidInput(
                "unknown_header", f"A header that begins with Memory- is unknown. Did you mean {nearest}?"
            )


def _parameters_of(model: type[Input] | None) -> dict[str, bool]:
    """The names that a model takes, each with whether it holds a list."""
    if model is None:
        return {}
    own = {
        META if field.alias == "meta" else str(field.alias): get_origin(field.annotation) is list
        for field in model.model_fields.values()
    }
    return own | dict.fromkeys(model.plurals, True)


def _unknown(name: str, known: list[str]) -> InvalidInput:
    """The error for an unknown parameter. It does not quote the name, which may be a search that lost its `q=`."""
    meanings = {header.removeprefix("Memory-").lower(): f"the header {header}" for header in HEADERS}
    meanings |= {"query": "q", "search": "q"} if "q" in known else {}
    meanings |= {"user": "scope=user:<name>"} if "scopes" in known else {}
    meanings |= {each.lower(): each for each in known}
    nearest = get_close_matches(name[:64].lower(), meanings, 1, 0.5)
    guess = f" Did you mean {meanings[nearest[0]]}?" if nearest else ""
    return InvalidInput(
        "unknown_parameter", f"A query parameter is unknown.{guess} This route takes {', '.join(known) or 'none'}."
    )
