"""The routes for a load balancer and for Prometheus."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST

from agent_memory.api.metrics import exposition
from agent_memory.api.replies import reply
from agent_memory.api.requests import caller
from agent_memory.contract.identity import HEALTH, READY
from agent_memory.service import Service
from agent_memory.service.authz.viewer import HOST

router = APIRouter()


@router.get("/health")
async def health(request: Request) -> Response:
    # This route is async and uses no worker thread, so it answers even while all of them are busy.
    return reply(request.app.state.service.run(HEALTH, HOST))


@router.get("/ready")
def ready(request: Request) -> Response:
    return reply(request.app.state.service.run(READY, HOST))


@router.get("/metrics")
def metrics(request: Request) -> Response:
    """Only a super user may read the metrics, since their counts tell of hidden writes."""
    service: Service = request.app.state.service
    caller(request, service).require_super_user()
    waiting = {kind: count for kind, (count, _) in service.health.backlog().items()}
    return Response(exposition(waiting, not service.health.embedder_is_down), media_type=CONTENT_TYPE_LATEST)
