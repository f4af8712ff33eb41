"""Lets an adapter act for one end user of an application, or for the end user of each run."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar, cast
from weakref import WeakKeyDictionary

from agent_memory.access.principals import Kind
from agent_memory.client import AgentMemoryError, AsyncClient, AsyncSubject, Client, Forbidden, InvalidInput, Subject
from agent_memory.client.arguments import SubjectId
from agent_memory.contract.identity import Identity

_Client = TypeVar("_Client", bound=Client | AsyncClient)
_Run = TypeVar("_Run")

SubjectOfRun = Callable[[_Run], SubjectId | Subject | AsyncSubject]
"""Names the end user of a run: by id, or by a client that acts for them, such as a turn."""

SETUP_FAULTS = {"subject_required", "application_key_required", "invalid_subject"}
"""The codes of errors that only the program's author can put right, so that telling a model is of no use."""

_PROBE_SECONDS = 3


class Credential(NamedTuple):
    kind: Kind
    is_for_subjects: bool

    @classmethod
    def of(cls, identity: Identity) -> "Credential":
        return cls(identity.kind, identity.subject is not None)


# By transport, which a client shares with its turns and its subjects. So nothing of one subject may be kept here.
CREDENTIALS: WeakKeyDictionary[object, Credential] = WeakKeyDictionary()


def narrowed(client: _Client, subject: SubjectId | SubjectOfRun[_Run] | None) -> _Client:
    """The client for a subject that is named by id. For a function, it is the application's client."""
    if subject is None:
        return client
    if not callable(subject):
        return cast(_Client, client.subject(subject))
    if isinstance(client, Subject | AsyncSubject):
        raise InvalidInput("invalid_subject", "This client acts for a subject already. Give the application's client.")
    return client


def for_run(client: _Client, subject: SubjectId | SubjectOfRun[_Run] | None, run: _Run) -> _Client:
    """The client for one run, from what `narrowed` gave. A run that names nobody is an error, and has no default."""
    if not callable(subject):
        return client
    try:
        named = subject(run)
    except Exception as error:
        raise InvalidInput("invalid_subject", f"The function subject= raised {type(error).__name__}.") from error
    return cast(_Client, named if isinstance(named, Subject | AsyncSubject) else client.subject(named))


def require_fitting_key(client: Client | AsyncClient, *, names_one_later: bool = False) -> None:
    """Refuse an application's key without a subject, and a subject without such a key, if the server can say now."""
    if not (credential := CREDENTIALS.get(client._transport) or _asked_at_once(client)):
        return
    CREDENTIALS[client._transport] = credential
    has_subject = names_one_later or isinstance(client, Subject | AsyncSubject)
    if credential.is_for_subjects and not has_subject:
        raise InvalidInput("subject_required", "This key acts for an end user. Name one with subject=.")
    if has_subject and not credential.is_for_subjects:
        raise Forbidden("application_key_required", "A subject needs an application's key: token create --subjects.")


def _asked_at_once(client: Client | AsyncClient) -> Credential | None:
    try:
        identity = client._whoami_at_once(_PROBE_SECONDS)
    except AgentMemoryError as error:
        if error.code == "application_key_required":
            raise
        return Credential(Kind.HARNESS, is_for_subjects=True) if error.code == "subject_required" else None
    return Credential.of(identity) if identity else None
