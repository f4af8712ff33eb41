"""The REST routes: one for each operation of the contract."""

from functools import cache

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.convertors import PathConvertor, register_url_convertor

from agent_memory.access.subjects import check_subject_id
from agent_memory.api import streams
from agent_memory.api.parameters import query
from agent_memory.api.replies import reply
from agent_memory.api.requests import as_json, body_of, caller, if_match
from agent_memory.contract.conversations import ADD_MESSAGES
from agent_memory.contract.events import WATCHED_EVENTS
from agent_memory.contract.operation import Operation
from agent_memory.contract.operations import OPERATIONS
from agent_memory.contract.recall import SEARCH
from agent_memory.contract.validation import check_id
from agent_memory.contract.view import View
from agent_memory.contract.write import PUT, RECEIPTS, REMEMBER
from agent_memory.service import Service
from agent_memory.service.authz.viewer import Viewer

_STORE_TEXT = PUT, REMEMBER, ADD_MESSAGES
"""The operations whose cost is that of scanning their text. An administrator's import may use the whole server."""


class _AnyText(PathConvertor):
    """Matches a subject's id, which may have slashes and line breaks."""

    regex = "(?s:.+)"


register_url_convertor("any_text", _AnyText())


@cache
def router(url_path: str) -> APIRouter:
    routes = APIRouter()
    # Fixed paths come first, or `/Memory/{id}` would take `bootstrap` for an id.
    for operation in sorted(OPERATIONS, key=lambda each: each.takes_id):
        if operation.caller != "anonymous":
            route, path = _Route(operation), operation.path(url_path)
            if operation.check_id is check_subject_id:
                path = path.replace("{id}", "{id:any_text}")
            endpoint = route.with_body if operation.has_body else route.without_body
            routes.add_api_route(path, endpoint, methods=[operation.method], name=operation.name)
            if operation in (SEARCH, WATCHED_EVENTS):
                routes.add_api_route(f"{path}/", endpoint, name=operation.name)
    return routes


class _Route:
    def __init__(self, operation: Operation[View]) -> None:
        self._operation = operation

    def without_body(self, request: Request) -> Response:
        """Answer a request that has no body. FastAPI runs all of this on a thread, so a read switches thread once."""
        operation = self._operation
        if operation in streams.TOPICS and streams.is_asked_for(request):
            topic = check_id(request.path_params["id"]) if operation.takes_id else streams.TOPICS[operation]
            return streams.EventStream(request, topic)
        viewer, fields = caller(request, request.app.state.service), query(request, operation.request)
        if operation is WATCHED_EVENTS:
            fields["after"] = streams.resuming_after(request)
        return self._answer(request, viewer, fields)

    async def with_body(self, request: Request) -> Response:
        """Answer a request that has a body. The body is read only after the caller is authenticated and allowed."""
        query(request)
        viewer = await run_in_threadpool(caller, request, request.app.state.service)
        viewer.require(self._operation.caller)
        body = await body_of(request, self._operation.max_body_mib)
        async with request.app.state.shares.turn(viewer.id, len(body) if self._operation in _STORE_TEXT else 0):
            return await run_in_threadpool(self._answer, request, viewer, as_json(body))

    def _answer(self, request: Request, viewer: Viewer, fields: object) -> Response:
        service: Service = request.app.state.service
        arguments = viewer, request.path_params.get("id"), fields, if_match(request)
        if self._operation is PUT:
            written = service.run(PUT, *arguments, only_new=request.headers.get("If-None-Match", "").strip() == "*")
        elif self._operation is REMEMBER:
            written = service.run(REMEMBER, *arguments)
        else:
            return reply(service.run(self._operation, *arguments))
        form = RECEIPTS[self._operation]
        return reply(
            form(**{field: getattr(written, field) for field in form.model_fields}),
            201 if written.created else 200,
        )
