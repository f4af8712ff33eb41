"""Describes the routes from the models that the service checks against, since FastAPI itself parses nothing here."""

from typing import Any

from fastapi import Depends, FastAPI, Request
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from agent_memory.api.parameters import query as read_query
from agent_memory.contract.validation import ID_PATTERN, Input
from agent_memory.contract.view import View

_REFERENCE = "#/components/schemas/{model}"
_bodies: dict[str, type[Input]] = {}
_HEADERS = {
    "If-Match": 'The revision that you read, as `"3"`, or `*`.',
    "If-None-Match": "`*` means create only.",
    "Last-Event-ID": "The same as `after`.",
    "Memory-As": "`agent` lowers any credential to an agent's.",
    "Memory-Audience": "What those who will see the output may read: labels, with commas between. `[]` is the public.",
    "Memory-Turn": "The handle of the current turn.",
    "Memory-Scope": "The scopes of a new memory that names none.",
}


class Error(BaseModel):
    error: str
    code: str
    index: int | None = None


def described(
    returns: type[View], *, body: type[Input] | None = None, query: type[Input] | None = None, headers: str = ""
) -> dict[str, Any]:
    """The arguments of a route's decorator."""
    parameters = [
        {"in": "header", "name": name, "description": _HEADERS[name], "schema": {"type": "string"}}
        for name in [*headers.split(), "Memory-As", "Memory-Audience", "Memory-Turn"]
    ]
    if query:
        properties = query.model_json_schema()["properties"]
        parameters += [{"in": "query", "name": name, "schema": schema} for name, schema in properties.items()]
    extra: dict[str, Any] = {"parameters": parameters, "security": [{"token": []}, {"password": []}]}
    if body:
        _bodies[body.__name__] = body
        schema = {"$ref": _REFERENCE.format(model=body.__name__)}
        extra["requestBody"] = {"required": True, "content": {"application/json": {"schema": schema}}}
    responses = {"4XX": {"model": Error, "description": "Refused."}, "503": {"model": Error, "description": "Retry."}}
    # A route that takes parameters checks them as it reads them.
    checks = [] if query else [Depends(_without_parameters)]
    return {"response_model": returns, "responses": responses, "openapi_extra": extra, "dependencies": checks}


async def _without_parameters(request: Request) -> None:
    read_query(request)


def document(app: FastAPI) -> dict[str, Any]:
    whole = get_openapi(title=app.title, version=app.version, routes=app.routes)
    _, bodies = models_json_schema([(model, "validation") for model in _bodies.values()], ref_template=_REFERENCE)
    whole["components"]["schemas"] |= bodies["$defs"]
    whole["components"]["securitySchemes"] = {
        "token": {"type": "http", "scheme": "bearer"},
        "password": {"type": "http", "scheme": "basic"},
    }
    for operation in (operation for path in whole["paths"].values() for operation in path.values()):
        for parameter in operation.get("parameters", ()):
            if parameter["name"] == "id":
                parameter["schema"]["pattern"] = ID_PATTERN
    return whole
