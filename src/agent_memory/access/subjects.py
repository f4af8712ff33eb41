"""A subject is an end user of an application, which names them with each request."""

import re
from collections.abc import Sequence

from agent_memory.access.labels import Patterns, is_own_label
from agent_memory.access.principals import Kind, Principal
from agent_memory.errors import InvalidInput

MAX_ID_CHARS = 512
ID_FORM = f"text of 1 to {MAX_ID_CHARS} characters, without NUL"
_ID = re.compile(rf"[^\x00\ud800-\udfff]{{1,{MAX_ID_CHARS}}}")

_Limit = Sequence[str] | None


def is_subject_id(text: object) -> bool:
    return isinstance(text, str) and bool(_ID.fullmatch(text))


def check_subject_id(subject_id: str) -> str:
    if not is_subject_id(subject_id):
        raise InvalidInput("invalid_subject", f"A subject's id is {ID_FORM}.")
    return subject_id


def check_application_key(user: Principal, read: _Limit, write: _Limit, audience: _Limit) -> None:
    """Refuse the limits that mean nothing for a token that acts for subjects."""
    if user.kind is not Kind.HARNESS:
        raise InvalidInput("invalid_kind", "A token for subjects must be of the kind harness.")
    if read is not None or write is not None or any(map(is_own_label, audience or ())):
        raise InvalidInput(
            "invalid_pattern",
            "A subject reads its own memories and the shared scopes of the audience, and writes only its own. "
            "So a token for subjects takes no limit on reading or writing, and no user: label.",
        )
    if not all((user.read & Patterns.of([each])).entries for each in audience or ()):
        raise InvalidInput(
            "invalid_audience", "The user cannot read all of this audience. Check its spelling, or add a grant first."
        )
