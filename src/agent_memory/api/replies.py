"""Turns a view into a response."""

from fastapi import Response

from agent_memory.contract.view import View


def reply(view: View, status: int = 200, revision: int | None = None) -> Response:
    headers = {"Cache-Control": "no-store"} | ({} if revision is None else {"ETag": f'"{revision}"'})
    return Response(view.model_dump_json(), status, headers, media_type="application/json")
