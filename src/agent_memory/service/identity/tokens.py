"""A person's own tokens. A narrowed credential can make, see and revoke only tokens that allow no more than it."""

from collections.abc import Sequence

from pydantic import Field, StrictStr

from agent_memory.access.labels import EVERYTHING, UNLIMITED, Patterns
from agent_memory.access.principals import Kind, Token
from agent_memory.common.times import DAY
from agent_memory.contract.validation import Input
from agent_memory.errors import Forbidden, NotFound
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.core import Core
from agent_memory.service.identity.accounts import Accounts


class NewToken(Input):
    """A request for a token. A limit that is left out is copied from the caller's credential."""

    kind: Kind = Kind.AGENT
    read: list[StrictStr] | None = None
    write: list[StrictStr] | None = None
    audience: list[StrictStr] | None = None
    days: int | None = Field(None, ge=1, le=36_500)


class OwnTokens:
    def __init__(self, core: Core, accounts: Accounts) -> None:
        self._database, self._clock = core.database, core.clock
        self._accounts = accounts

    def usable(self, viewer: Viewer) -> list[Token]:
        """The user's unexpired tokens that allow no more than the caller's credential, newest first."""
        viewer.require_person()
        with self._database.read() as tx:
            tokens, now = tx.accounts.tokens(viewer.id), self._clock()
        unexpired = (each for each in reversed(tokens) if each.expires_at is None or now < each.expires_at)
        return [each for each in unexpired if _reaches(viewer, each.read, each.write)]

    def one(self, viewer: Viewer, token_id: str) -> Token:
        for token in self.usable(viewer):
            if token.id == token_id:
                return token
        raise NotFound("token_not_found", "No such token.")

    def create(self, viewer: Viewer, wanted: NewToken) -> str:
        """Create a token and return its secret, which cannot be shown again."""
        viewer.require_person()
        me = viewer.principal
        if me.source == "host":
            # The stored role may differ from the host's, and a token would still work after the host revokes access.
            raise Forbidden("own_credential_required", "To make a token, log in with a password or a token.")
        read, write = _or_own(wanted.read, me.read_own), _or_own(wanted.write, me.write_own)
        expires_at = self._clock() + wanted.days * DAY if wanted.days else me.expires_at
        outlasts = me.expires_at and expires_at and expires_at > me.expires_at
        if outlasts or not _reaches(viewer, read, write):
            raise Forbidden("token_too_narrow", "A new token cannot reach further, or last longer, than your own.")
        return self._accounts.create_token(
            me.id, wanted.kind, read=read, write=write, audience=wanted.audience, expires_at=expires_at
        )

    def revoke(self, viewer: Viewer, token_id: str) -> None:
        self._accounts.revoke_token(self.one(viewer, token_id).id)


def _or_own(wanted: list[str] | None, own: Patterns) -> list[str] | None:
    return sorted(own.entries) if wanted is None and own != UNLIMITED else wanted


def _reaches(viewer: Viewer, read: Sequence[str] | None, write: Sequence[str] | None) -> bool:
    limits = (viewer.principal.read_own, read), (viewer.principal.write_own, write)
    return all(own.covers(each) for own, limit in limits for each in ([EVERYTHING] if limit is None else limit))
