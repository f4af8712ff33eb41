"""Makes the OpenAPI document from the contract, since FastAPI itself parses nothing here and knows no reply."""

from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode, models_json_schema

from agent_memory.access.subjects import MAX_ID_CHARS, check_subject_id
from agent_memory.api.streams import TOPICS
from agent_memory.contract.conversations import Message
from agent_memory.contract.events import Event
from agent_memory.contract.memory import OneMemory
from agent_memory.contract.metadata import META
from agent_memory.contract.operation import Operation, Retry
from agent_memory.contract.operations import OPERATIONS
from agent_memory.contract.recall import GET, SEARCH
from agent_memory.contract.subjects import ENCODED, EXPORT_SUBJECT
from agent_memory.contract.validation import CONVERSATION_ID_PATTERN, ID_PATTERN, check_conversation_id, check_id
from agent_memory.contract.view import Omittable, View, never_null
from agent_memory.contract.write import PUT, RECEIPTS, RELEASE, SUPERSEDE, WITHDRAW, NewMemory, Receipt

_Json = dict[str, Any]

_REFERENCE = "#/components/schemas/{model}"
_TEXT = {"type": "string"}
_NEED_A_REVISION = WITHDRAW, SUPERSEDE
_HEADERS = {
    "If-Match": 'The revision that you read, as `"3"`, or `*`.',
    "If-None-Match": "`*` means create only.",
    "Last-Event-ID": "Where an event stream or the feed resumes. It overrides `after`.",
    "Memory-As": "`agent` lowers any credential to an agent's.",
    "Memory-Audience": "What those who will see the output may read: labels, with commas between. `[]` is the public.",
    "Memory-Turn": "The handle of the current turn.",
    "Memory-Scope": "The scopes of a new memory that names none.",
    "Memory-Project": "The project that the request comes from. It narrows searches, and new memories belong to it.",
    "Memory-Subject": (
        f"The end user, whom an application's key must name except at `/Subjects`. Send `{ENCODED}` and the "
        "percent-encoded id, which suits every id. An id of visible ASCII characters can also be sent as it is."
    ),
}
_OF_EVERY_CALLER = "Memory-As", "Memory-Audience", "Memory-Turn", "Memory-Project", "Memory-Subject"
_HEADER_FORMS = {"If-None-Match": {"const": "*"}, "Memory-As": {"const": "agent"}}
_ID_FORMS: dict[object, _Json] = {
    check_id: {"pattern": ID_PATTERN},
    check_conversation_id: {"pattern": CONVERSATION_ID_PATTERN},
    check_subject_id: {"minLength": 1, "maxLength": MAX_ID_CHARS},
}
_FAILURES = {
    400: "The request has a mistake.",
    401: "The credential is missing or not valid.",
    403: "The caller may not do this.",
    404: "What the request names, such as its turn, is not there for this caller.",
    409: "The request conflicts with what is stored.",
    410: "The cursor has expired.",
    412: "The revision is not the one that the request expects.",
    413: "The body is too large.",
    428: "The request needs `If-Match`.",
    429: "The caller is over a limit.",
    500: "The server failed. A write may have been stored.",
    503: "The server cannot answer now. A write may have been stored.",
}

_SCALARS = [_TEXT, {"type": "number"}, {"type": "boolean"}]
# OpenAPI has no parameter with a variable name. An exploded object comes to the same, as only its keys are sent.
_META_FILTERS = {
    "in": "query",
    "name": "metaFilters",
    "description": (
        f"Filters on metadata. Each entry is sent as a parameter of its own: `{META}<key>` with a value, or repeated "
        f"for any of several, and `{META}<key>.gte`, `.gt`, `.lte` or `.lt` with a bound."
    ),
    "style": "form",
    "explode": True,
    "schema": {
        "type": "object",
        "propertyNames": {"pattern": r"^meta\.[^.]{1,64}(\.(gte?|lte?))?$"},
        "additionalProperties": {"anyOf": [*_SCALARS, {"type": "array", "items": {"anyOf": _SCALARS}, "minItems": 1}]},
    },
    "example": {f"{META}plan": "pro", f"{META}total.gte": 50},
}
_RESUMING = "With `Accept: text/event-stream`, the id of the event to resume after. A stream takes no other query."


class Error(View):
    """`code` is stable, and `index` says which row or message is at fault."""

    error: str
    code: str
    index: Omittable[int | None] = None


class _Untitled(GenerateJsonSchema):
    """Gives fields no titles, of which generators would make comments and the names of types."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def document(app: FastAPI) -> _Json:
    paths: dict[str, _Json] = {}
    for each in OPERATIONS:
        paths.setdefault(each.path(app.state.service.settings.url_path), {})[each.method.lower()] = _operation(each)
    return {
        "openapi": "3.1.0",
        "info": {"title": app.title, "version": app.version},
        "paths": paths,
        "components": {
            "schemas": _schemas(),
            "responses": {f"Error{status}": _failure(status) for status in _FAILURES},
            "securitySchemes": {
                "token": {"type": "http", "scheme": "bearer"},
                "password": {"type": "http", "scheme": "basic"},
            },
        },
    }


def _schemas() -> _Json:
    models: list[tuple[type[BaseModel], JsonSchemaMode]] = [(Error, "serialization"), (Event, "serialization")]
    models += [(_reply_of(each), "serialization") for each in OPERATIONS]
    models += [(each.request, "validation") for each in OPERATIONS if each.request and each.has_body]
    _, found = models_json_schema(models, ref_template=_REFERENCE, schema_generator=_Untitled)
    schemas: _Json = found["$defs"]
    # The fields of these two models do not tell all that they take. The service requires a title and content, and a
    # message is first reduced from the form that chat APIs give it.
    schemas[NewMemory.__name__]["required"] = ["title", "content"]
    message = schemas[Message.__name__]
    block = {"type": "object", "properties": {"type": _TEXT, "text": _TEXT}}
    message["properties"]["content"]["anyOf"].append({"type": "array", "items": block})
    del message["additionalProperties"]
    return schemas


def _operation(operation: Operation[View]) -> _Json:
    entry = {"operationId": operation.name, "summary": operation.summary, "responses": _responses(operation)}
    if operation.caller == "anonymous":
        return entry
    if operation.request and operation.has_body:
        entry["requestBody"] = {"required": True, "content": _json(operation.request)}
    its_id = {"in": "path", "name": "id", "required": True, "schema": _TEXT | _ID_FORMS[operation.check_id]}
    parameters = [*[its_id] * operation.takes_id, *_query(operation), *_headers(operation)]
    return entry | {"parameters": parameters, "security": [{"token": []}, {"password": []}]}


def _query(operation: Operation[View]) -> list[_Json]:
    found: dict[str, _Json] = {}
    if (model := operation.request) and not operation.has_body:
        for name, schema in model.model_json_schema(schema_generator=_Untitled)["properties"].items():
            found[name] = {"in": "query", "name": name, "schema": never_null(schema)}
            if description := found[name]["schema"].pop("description", None):
                found[name]["description"] = description
        for plural, name in model.plurals.items():
            found[plural] |= {"explode": False, "description": f"Like `{name}`, but a comma separates two entries."}
        if "meta" in found:
            found["meta"] = _META_FILTERS
    if operation in (SEARCH, GET):
        after = found.setdefault("after", {"in": "query", "name": "after", "schema": _TEXT})
        after["description"] = f"{after.get('description', '')} {_RESUMING}".strip()
    return list(found.values())


def _headers(operation: Operation[View]) -> list[_Json]:
    own = [*["If-Match"] * operation.takes_revision, *["Last-Event-ID"] * (operation in TOPICS), *operation.headers]
    return [
        {
            "in": "header",
            "name": name,
            "description": _HEADERS[name],
            "required": name == "If-Match" and operation in _NEED_A_REVISION,
            "schema": _TEXT | _HEADER_FORMS.get(name, {}),
        }
        for name in dict.fromkeys([*own, *_OF_EVERY_CALLER])
    ]


def _responses(operation: Operation[View]) -> _Json:
    reply = _reply_of(operation)
    done: _Json = {"description": "Done.", "content": _json(reply)}
    if issubclass(reply, OneMemory | Receipt):
        done["headers"] = {"ETag": {"description": "The revision, as `If-Match` takes it.", "schema": _TEXT}}
    if operation in TOPICS:
        done["content"]["text/event-stream"] = {"schema": _TEXT}
        done["description"] = "JSON, or with `Accept: text/event-stream` a stream in which each `data` is an `Event`."
    created = {"201": done | {"description": "Created."}} if operation in RECEIPTS else {}
    failures = {str(each): {"$ref": f"#/components/responses/Error{each}"} for each in _failures_of(operation)}
    return {"200": done, **created, **failures}


def _failures_of(operation: Operation[View]) -> list[int]:
    """A credential, a header or a turn can be refused on any route. The other statuses depend on the operation."""
    if operation.caller == "anonymous":
        return [500, 503]
    is_possible = {
        409: operation.retry is not Retry.READS or operation is EXPORT_SUBJECT,
        410: operation in TOPICS,
        412: operation.takes_revision or (operation.has_body and operation.retry is not Retry.READS),
        413: operation.has_body,
        428: operation in (PUT, RELEASE, *_NEED_A_REVISION),
    }
    return [status for status in _FAILURES if is_possible.get(status, True)]


def _failure(status: int) -> _Json:
    wait = {"Retry-After": {"description": "The seconds to wait.", "schema": {"type": "integer"}}}
    return {"description": _FAILURES[status], "content": _json(Error), **({"headers": wait} if status == 429 else {})}


def _reply_of(operation: Operation[View]) -> type[View]:
    return RECEIPTS.get(operation, operation.reply)


def _json(model: type) -> _Json:
    return {"application/json": {"schema": {"$ref": _REFERENCE.format(model=model.__name__)}}}
