"""Describes the routes from the models that the service checks against, since FastAPI itself parses nothing here."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from agent_memory.access.subjects import MAX_ID_CHARS, check_subject_id
from agent_memory.contract.operation import Operation
from agent_memory.contract.operations import OPERATIONS
from agent_memory.contract.validation import CONVERSATION_ID_PATTERN, ID_PATTERN, check_conversation_id, check_id
from agent_memory.contract.view import View
from agent_memory.contract.write import RECEIPTS

_REFERENCE = "#/components/schemas/{model}"
_HEADERS = {
    "If-Match": 'The revision that you read, as `"3"`, or `*`.',
    "If-None-Match": "`*` means create only.",
    "Last-Event-ID": "The same as `after`.",
    "Memory-As": "`agent` lowers any credential to an agent's.",
    "Memory-Audience": "What those who will see the output may read: labels, with commas between. `[]` is the public.",
    "Memory-Turn": "The handle of the current turn.",
    "Memory-Scope": "The scopes of a new memory that names none.",
    "Memory-Project": "The project that the request comes from. It narrows searches, and new memories belong to it.",
    "Memory-Subject": "With an application's key, the end user: the id, or `UTF-8''` and the percent-encoded id.",
}
_ID_FORMS: dict[object, dict[str, object]] = {
    check_id: {"pattern": ID_PATTERN},
    check_conversation_id: {"pattern": CONVERSATION_ID_PATTERN},
    check_subject_id: {"minLength": 1, "maxLength": MAX_ID_CHARS},
}


class Error(BaseModel):
    error: str
    code: str
    index: int | None = None


_FAILURES = {"4XX": {"model": Error, "description": "Refused."}, "503": {"model": Error, "description": "Retry."}}


def described(operation: Operation[View]) -> dict[str, Any]:
    """The arguments with which FastAPI documents an operation's route."""
    headers = [
        *["If-Match"] * operation.takes_revision,
        *operation.headers,
        "Memory-As",
        "Memory-Audience",
        "Memory-Turn",
        "Memory-Project",
        "Memory-Subject",
    ]
    its_id = {
        "in": "path",
        "name": "id",
        "required": True,
        "schema": {"type": "string", "title": "Id", **_ID_FORMS[operation.check_id]},
    }
    parameters: list[object] = [its_id] if operation.takes_id else []
    parameters += [
        {"in": "header", "name": name, "description": _HEADERS[name], "schema": {"type": "string"}} for name in headers
    ]
    extra: dict[str, Any] = {"parameters": parameters, "security": [{"token": []}, {"password": []}]}
    if operation.request and operation.has_body:
        schema = {"$ref": _REFERENCE.format(model=operation.request.__name__)}
        extra["requestBody"] = {"required": True, "content": {"application/json": {"schema": schema}}}
    elif operation.request:
        properties = operation.request.model_json_schema()["properties"]
        parameters += [{"in": "query", "name": name, "schema": schema} for name, schema in properties.items()]
    created = {"201": {"model": RECEIPTS[operation], "description": "Created."}} if operation in RECEIPTS else {}
    return {
        "name": operation.name,
        "description": operation.summary,
        "response_model": RECEIPTS.get(operation, operation.reply),
        "responses": _FAILURES | created,
        "openapi_extra": extra,
    }


def document(app: FastAPI) -> dict[str, Any]:
    whole = get_openapi(title=app.title, version=app.version, routes=app.routes)
    models = [each.request for each in OPERATIONS if each.request and each.has_body]
    _, bodies = models_json_schema([(model, "validation") for model in models], ref_template=_REFERENCE)
    whole["components"]["schemas"] |= bodies["$defs"]
    whole["components"]["securitySchemes"] = {
        "token": {"type": "http", "scheme": "bearer"},
        "password": {"type": "http", "scheme": "basic"},
    }
    return whole
