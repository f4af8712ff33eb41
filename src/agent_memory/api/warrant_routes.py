"""The warrant's REST routes."""

from fastapi import APIRouter, Request, Response

from agent_memory.api.openapi import described
from agent_memory.api.parameters import query
from agent_memory.api.replies import reply
from agent_memory.api.requests import Body, Caller, Served
from agent_memory.contract.audit import Log, LogQuery
from agent_memory.contract.consent import (
    Approval,
    Checked,
    CheckRequest,
    EscalationResult,
    Escalations,
    EscalationView,
    Gated,
    GateRequest,
    NewConsent,
    NewEscalation,
    NewTurn,
    Scanned,
    ScanRequest,
    TurnView,
)

router = APIRouter(prefix="/Warrant")


@router.post("/turns", **described(TurnView, body=NewTurn))
def open_turn(service: Served, viewer: Caller, body: Body) -> Response:
    """Begin a turn, and end the session's last one."""
    return reply(service.turns.open(viewer, body))


@router.post("/consents", **described(TurnView, body=NewConsent))
def consent(service: Served, viewer: Caller, body: Body) -> Response:
    """The user's explicit yes, from a person or relayed by a harness."""
    return reply(service.turns.consent(viewer, body))


@router.post("/escalations", **described(EscalationView, body=NewEscalation))
def escalate(service: Served, viewer: Caller, body: Body) -> Response:
    """Ask a person for something that may be withheld."""
    return reply(service.escalator.ask(viewer, body))


@router.get("/escalations", **described(Escalations))
def escalations(service: Served, viewer: Caller) -> Response:
    """As a person, the escalations that wait, with the memories that match."""
    return reply(service.escalator.pending(viewer))


@router.get("/escalations/{id}", **described(EscalationResult))
def escalation(id: str, service: Served, viewer: Caller) -> Response:
    """What was approved, for the credential that asked."""
    return reply(service.escalator.result(viewer, id))


@router.post("/escalations/{id}/approve", **described(EscalationView, body=Approval))
def approve(id: str, service: Served, viewer: Caller, body: Body) -> Response:
    return reply(service.escalator.approve(viewer, id, body))


@router.post("/escalations/{id}/deny", **described(EscalationView))
def deny(id: str, service: Served, viewer: Caller) -> Response:
    return reply(service.escalator.deny(viewer, id))


@router.post("/check", **described(Checked, body=CheckRequest))
def check(service: Served, viewer: Caller, body: Body) -> Response:
    """Whether a draft gives away something that is withheld."""
    return reply(service.checks.check(viewer, body))


@router.post("/gate", **described(Gated, body=GateRequest))
def gate(service: Served, viewer: Caller, body: Body) -> Response:
    """The decision for records of another store."""
    return reply(service.checks.gate(viewer, body))


@router.post("/scan", **described(Scanned, body=ScanRequest))
def scan(service: Served, body: Body) -> Response:
    """Which parts of the caller's files may never surface."""
    return reply(service.inspector.scan(body))


@router.get("/log", **described(Log, query=LogQuery))
def log(request: Request, service: Served, viewer: Caller) -> Response:
    """As a person, the audit log, newest first."""
    return reply(service.audit.read(viewer, query(request, LogQuery)))
