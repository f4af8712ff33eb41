"""Reads a request's caller, body and preconditions."""

import base64
import codecs
import re
from collections.abc import Callable
from itertools import islice
from urllib.parse import unquote

from fastapi import Request
from pydantic_core import from_json
from starlette.requests import HTTPConnection

from agent_memory import hooks
from agent_memory.access.labels import split_labels
from agent_memory.access.principals import HostUser
from agent_memory.api.parameters import require_known_headers
from agent_memory.contract.operation import Operation
from agent_memory.contract.subjects import ENCODED
from agent_memory.errors import InvalidInput, TooLarge
from agent_memory.service import Service
from agent_memory.service.authz.resolved import ResolvedPrincipal
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.identity.authentication import principal_required
from agent_memory.service.write.preconditions import ANY_REVISION, Revisions

MIB = 1 << 20
MAX_BODY_BYTES = Operation.max_body_mib * MIB

# The most strings, commas and brackets in a body, since parsed JSON can take twenty times its size. The largest import
# has about half as many.
_MAX_PARTS = 200_000
_PART = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[,\[{]', re.DOTALL)


def caller(request: HTTPConnection, service: Service) -> Viewer:
    """Authenticate a request, and apply every copy of its `Memory-` headers. They can only narrow access."""
    viewer = resolved(request, service, lambda: _authenticated(request, service))
    require_known_headers(request)
    for subject in request.headers.getlist("Memory-Subject"):
        viewer = viewer.for_subject(_subject_id(subject))
    for role in request.headers.getlist("Memory-As"):
        if role.strip().lower() != "agent":
            raise InvalidInput("invalid_memory_as", "The only value of Memory-As is agent.")
        viewer = viewer.as_agent()
    for audience in request.headers.getlist("Memory-Audience"):
        viewer = viewer.speaking_to(split_labels(_utf8(audience)))
    for scopes in request.headers.getlist("Memory-Scope"):
        viewer = viewer.writing_to(split_labels(_utf8(scopes)))
    for project in request.headers.getlist("Memory-Project"):
        if viewer.project not in (None, _utf8(project)):
            raise InvalidInput("invalid_project", "Memory-Project takes one value.")
        viewer = viewer.in_project(_utf8(project))
    for handle in request.headers.getlist("Memory-Turn"):
        viewer = service.turns.enter(viewer, handle)
    return viewer


def resolved(request: HTTPConnection, service: Service, own: Callable[[], Viewer]) -> Viewer:
    """The caller that the host's resolver names, or with no resolver the one that `own` authenticates."""
    for resolver in hooks.resolvers[-1:]:
        match resolver(request, lambda: ResolvedPrincipal.of(own())):
            case ResolvedPrincipal() as principal:
                return principal._viewer
            case HostUser() as user:
                return service.authenticator.vouched_for(user)
            case None:
                raise principal_required()
        raise TypeError("A resolver returns a HostUser, what next() gave, or None.")
    return own()


def _authenticated(request: HTTPConnection, service: Service) -> Viewer:
    scheme, _, credential = request.headers.get("Authorization", "").strip().partition(" ")
    if scheme.lower() == "bearer":
        return service.authenticator.by_token(credential)
    try:
        name, colon, password = base64.b64decode(credential.strip(), validate=True).decode().partition(":")
    except ValueError:
        raise principal_required() from None
    if scheme.lower() != "basic" or not colon:
        raise principal_required()
    return service.authenticator.by_password(name, password, request.client.host if request.client else "")


def _subject_id(header: str) -> str:
    """The id as it is, or percent-encoded as in RFC 8187, which keeps its white space and needs only ASCII."""
    if header.startswith(ENCODED):
        return unquote(_utf8(header).removeprefix(ENCODED), errors="surrogateescape")
    return _utf8(header)


def _utf8(header: str) -> str:
    return header.encode("latin-1").decode(errors="surrogateescape")


async def body_of(request: Request, most_mib: int) -> bytearray:
    too_large = TooLarge("payload_too_large", f"The body is over {most_mib} MiB.")
    if int(request.headers.get("Content-Length", 0)) > most_mib * MIB:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most_mib * MIB:
            raise too_large
    return body


def as_json(body: bytearray) -> object:
    """A body as JSON, whatever the content type says, so that `curl -d` works."""
    if len(body) > _MAX_PARTS and any(islice(_PART.finditer(body), _MAX_PARTS, None)):
        raise TooLarge("payload_too_large", f"The body has over {_MAX_PARTS:,} strings, commas and brackets.")
    try:
        return from_json(body.removeprefix(codecs.BOM_UTF8), allow_inf_nan=False, cache_strings=False)
    except ValueError as error:
        # The parser's message is a fixed phrase and a position.
        raise InvalidInput("invalid_payload", f"The body is not JSON in UTF-8: {error}.") from None


def if_match(request: Request) -> Revisions:
    header = ",".join(request.headers.getlist("If-Match")).strip()
    if header == "*":
        return ANY_REVISION
    tags = (re.fullmatch(r'(?:W/)?"?([0-9]{1,18})"?', tag.strip()) for tag in header.split(","))
    return [int(tag[1]) for tag in tags if tag] if header else None
