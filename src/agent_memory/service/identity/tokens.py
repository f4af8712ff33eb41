"""The tokens that a person manages: their own, and as an administrator everyone's.

A narrowed credential can make, see and revoke only tokens that allow no more than it.
"""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import Field, StrictStr

from agent_memory.access.labels import EVERYTHING, UNLIMITED, Patterns
from agent_memory.access.principals import Kind, Token
from agent_memory.common.times import DAY
from agent_memory.contract.validation import Input
from agent_memory.errors import Forbidden, NotFound
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.core import Core
from agent_memory.service.identity.accounts import Accounts
from agent_memory.service.identity.losses import Loss, is_only_way_in


class NewToken(Input):
    """A request for a token. A limit that is left out is copied from the caller's credential."""

    user: StrictStr | None = None
    """Whose token it is, if not the caller's."""
    name: StrictStr | None = None
    kind: Kind = Kind.AGENT
    for_subjects: bool = False
    read: list[StrictStr] | None = None
    write: list[StrictStr] | None = None
    audience: list[StrictStr] | None = None
    days: int | None = Field(None, ge=1, le=36_500)


class Reach(NamedTuple):
    read: list[str] | None
    write: list[str] | None
    expires_at: int | None


class Tokens:
    def __init__(self, core: Core, accounts: Accounts) -> None:
        self._clock, self._accounts = core.clock, accounts

    def usable(self, viewer: Viewer) -> list[Token]:
        """The user's unexpired tokens that allow no more than the caller's credential, newest first."""
        viewer.require_person()
        own = self._accounts.unexpired_tokens(viewer.id)
        return [each for each in reversed(own) if _reaches(viewer, each.read, each.write)]

    def managed(self, viewer: Viewer) -> list[Token]:
        """The tokens that the caller may see and revoke, newest first."""
        return self._accounts.unexpired_tokens()[::-1] if viewer.is_administrator else self.usable(viewer)

    def create(self, viewer: Viewer, wanted: NewToken) -> str:
        """Create a token and return its secret, which cannot be shown again."""
        read, write, expires_at = self.permitted(viewer, wanted)
        return self._accounts.create_token(
            wanted.user or viewer.id,
            wanted.kind,
            name=wanted.name,
            read=read,
            write=write,
            audience=wanted.audience,
            expires_at=expires_at,
            for_subjects=wanted.for_subjects,
            by=viewer,
        )

    def permitted(self, viewer: Viewer, wanted: NewToken) -> Reach:
        """The reach that the token would have. Refuses one that the caller may not make."""
        viewer.require_person()
        me = viewer.principal
        if wanted.user not in (None, me.id):
            viewer.require_administrator()
        if me.source == "host":
            # The stored role may differ from the host's, and a token would still work after the host revokes access.
            raise Forbidden("own_credential_required", "To make a token, log in with a password or a token.")
        read, write = wanted.read, wanted.write
        if not wanted.for_subjects:
            read, write = _or_own(read, me.read_own), _or_own(write, me.write_own)
        expires_at = self._clock() + wanted.days * DAY if wanted.days else me.expires_at
        outlasts = me.expires_at and expires_at and expires_at > me.expires_at
        if outlasts or not _reaches(viewer, read, write):
            raise Forbidden("token_too_narrow", "A new token cannot reach further, or last longer, than your own.")
        return Reach(read, write, expires_at)

    def before_revoking(self, viewer: Viewer, token_id: str) -> tuple[Token, list[Loss]]:
        """A token that the caller may revoke, and what would be lost with it."""
        token = _find(self.managed(viewer), token_id)
        tokens = self._accounts.unexpired_tokens(token.user)
        is_host_login = token.user == viewer.id and viewer.principal.source == "host"
        lost = {
            Loss.THIS_LOGIN: viewer.principal.credential == f"token:{token.id}",
            Loss.ONLY_WAY_IN: not is_host_login and is_only_way_in(token, self._accounts.user(token.user), tokens),
        }
        return token, [each for each in lost if lost[each]]

    def revoke(self, viewer: Viewer, token_id: str) -> None:
        self._accounts.revoke_token(_find(self.managed(viewer), token_id).id)


def _find(tokens: Sequence[Token], token_id: str) -> Token:
    for token in tokens:
        if token.id == token_id:
            return token
    raise NotFound("token_not_found", "No such token.")


def _or_own(wanted: list[str] | None, own: Patterns) -> list[str] | None:
    return sorted(own.entries) if wanted is None and own != UNLIMITED else wanted


def _reaches(viewer: Viewer, read: Sequence[str] | None, write: Sequence[str] | None) -> bool:
    limits = (viewer.principal.read_own, read), (viewer.principal.write_own, write)
    return all(own.covers(each) for own, limit in limits for each in ([EVERYTHING] if limit is None else limit))
