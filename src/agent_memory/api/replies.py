"""Turns a view into a response."""

from fastapi import Response

from agent_memory.contract.memory import OneMemory
from agent_memory.contract.view import View
from agent_memory.contract.write import Receipt


def reply(view: View, status: int = 200) -> Response:
    headers = {"Cache-Control": "no-store"}
    if isinstance(view, OneMemory | Receipt):
        headers["ETag"] = f'"{view.revision if isinstance(view, Receipt) else view.memory.revision}"'
    return Response(view.model_dump_json(), status, headers, media_type="application/json")
