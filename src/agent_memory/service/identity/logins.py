"""Console logins. A session never lasts longer or allows more than the credential that began it."""

from dataclasses import replace

from agent_memory.access.credentials import hash_token, new_handle
from agent_memory.access.labels import UNLIMITED, is_name
from agent_memory.access.principals import Kind
from agent_memory.common.times import HOUR
from agent_memory.errors import Forbidden, NotAuthenticated
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.core import Core
from agent_memory.service.identity.accounts import checked_hash
from agent_memory.service.identity.administration import require_lasting
from agent_memory.service.identity.authentication import Authenticator, holder_of, principal_required
from agent_memory.store.database import Transaction
from agent_memory.store.tables.sessions import Session

_LASTS = 12 * HOUR
_PER_USER = 50


class Logins:
    def __init__(self, core: Core, authenticator: Authenticator) -> None:
        self._database, self._clock = core.database, core.clock
        self._authenticator = authenticator

    def begin_by_password(self, name: str, password: str, address: str) -> str:
        """Log in with a password, and return the new session's secret."""
        # Read before the check, so that a password which is changed meanwhile leaves no valid session.
        with self._database.read() as tx:
            mark = _password_mark(tx, name)
        return self._begin(self._authenticator.by_password(name, password, address), mark)

    def begin_by_token(self, token: str) -> str:
        return self._begin(self._authenticator.by_token(token), None)

    def viewer(self, secret: str) -> Viewer:
        with self._database.read() as tx:
            session = tx.sessions.get(hash_token(secret))
            is_open = session and self._clock() < session.expires_at
            if session and is_open and session.password_mark == _password_mark(tx, session.user_name):
                viewer = holder_of(tx, session.user_name, session.credential, Kind.PERSON)
                if viewer:
                    return viewer
        raise principal_required()

    def end(self, secret: str) -> None:
        with self._database.write() as tx:
            tx.sessions.remove(hash_token(secret))

    def has_password(self, viewer: Viewer) -> bool:
        """Whether the caller has a password. It refuses a credential that allows less than a password would."""
        return self._password_of(viewer) is not None

    def change_password(self, viewer: Viewer, secret: str, current: str, new: str, address: str) -> None:
        """Set the caller's own password. Their other sessions end, and the one with this secret goes on."""
        known, password_hash = self._password_of(viewer), checked_hash(new)
        if known:
            try:
                self._authenticator.by_password(viewer.id, current, address)
            except NotAuthenticated:
                raise Forbidden("wrong_password", "That is not your current password. Nothing was changed.") from None
        with self._database.write() as tx:
            user, session = tx.accounts.user(viewer.id), tx.sessions.get(hash_token(secret))
            # A password that was set since the check has ended this session.
            if not (user and session and session.password_mark == _password_mark(tx, user.name)):
                raise principal_required()
            tx.accounts.save_user(replace(user, password_hash=password_hash))
            tx.sessions.remove(session.hash)
            tx.sessions.add(session._replace(password_mark=_password_mark(tx, user.name)), self._clock(), _PER_USER)

    def _password_of(self, viewer: Viewer) -> str | None:
        viewer.require_person()
        me = viewer.principal
        if not me.read_own == me.write_own == UNLIMITED:
            raise Forbidden("token_too_narrow", "A narrowed token cannot set a password.")
        require_lasting(viewer)
        with self._database.read() as tx:
            user = tx.accounts.user(me.id)
        return user.password_hash if user else None

    def _begin(self, viewer: Viewer, mark: str | None) -> str:
        viewer.require_person()
        me, secret, now = viewer.principal, new_handle(), self._clock()
        expires_at = min(now + _LASTS, me.expires_at or now + _LASTS)
        with self._database.write() as tx:
            session = Session(hash_token(secret), me.id, me.credential, mark or _password_mark(tx, me.id), expires_at)
            tx.sessions.add(session, now, _PER_USER)
        return secret


def _password_mark(tx: Transaction, name: str) -> str:
    user = tx.accounts.user(name) if is_name(name) else None
    return hash_token((user and user.password_hash) or "")
