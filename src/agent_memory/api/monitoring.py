"""The routes for a load balancer and for Prometheus."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST

from agent_memory.api.metrics import exposition
from agent_memory.api.replies import reply
from agent_memory.api.requests import Caller, Served
from agent_memory.contract.identity import Health
from agent_memory.service import Service

router = APIRouter()


@router.get("/health", response_model=Health)
async def health(service: Served) -> Response:
    """Whether the process is alive. Needs no credential."""
    return _alive(service)


@router.get("/ready", response_model=Health, responses={503: {"description": "It cannot search yet."}})
def ready(service: Served) -> Response:
    """Whether this node can answer a search. Needs no credential."""
    service.health.require_ready()
    return _alive(service)


@router.get("/metrics", include_in_schema=False)
def metrics(service: Served, viewer: Caller) -> Response:
    """The counts tell of hidden writes, so they are not for everyone."""
    viewer.require_super_user()
    waiting = {kind: count for kind, (count, _) in service.health.backlog().items()}
    return Response(exposition(waiting, not service.health.embedder_is_down), media_type=CONTENT_TYPE_LATEST)


def _alive(service: Service) -> Response:
    return reply(Health(embedder="down" if service.health.embedder_is_down else "ok"))
