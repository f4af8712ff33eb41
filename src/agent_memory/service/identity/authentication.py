"""Turns a credential into a viewer. Users and grants are read each time, so a change applies to the next request."""

import os
from contextlib import suppress
from dataclasses import replace

from agent_memory.access.credentials import MAX_PASSWORD_CHARS, PasswordChecker, hash_token
from agent_memory.access.grants import grant_ids
from agent_memory.access.labels import is_name, is_subject
from agent_memory.access.principals import HostUser, Kind, Principal, User
from agent_memory.contract.identity import WHOAMI, Identity
from agent_memory.errors import Conflict, NotAuthenticated
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.core import Core
from agent_memory.service.handlers import handles
from agent_memory.service.identity.accounts import Accounts
from agent_memory.service.identity.throttle import Throttle
from agent_memory.store.database import Transaction


def principal_required() -> NotAuthenticated:
    return NotAuthenticated("principal_required", "A valid token, or a user name and password, is required.")


class Authenticator:
    def __init__(self, core: Core, accounts: Accounts) -> None:
        self._database = core.database
        self._clock = core.clock
        self._accounts = accounts
        self._passwords = PasswordChecker(core.clock, Throttle(core.database, core.clock))

    @handles(WHOAMI)
    def whoami(self, viewer: Viewer) -> Identity:
        me = viewer.principal
        read, write = sorted(me.read.entries), sorted(me.write.entries)
        return Identity(id=me.id, kind=me.kind, read=read, write=write, subject=me.subject.id if me.subject else None)

    def by_token(self, secret: str) -> Viewer:
        with self._database.read() as tx:
            token = tx.accounts.token(hash_token(secret.strip()))
            if token is None or (token.expires_at is not None and token.expires_at <= self._clock()):
                raise principal_required()
            principal = _principal(tx, tx.accounts.user(token.user), token.kind, "token")
        self._accounts.token_uses.note(token)
        return Viewer(principal.limited_to(token))

    def by_password(self, name: str, password: str, address: str) -> Viewer:
        if not is_name(name) or len(password) > MAX_PASSWORD_CHARS:
            raise principal_required()
        with self._database.read() as tx:
            user = tx.accounts.user(name)
            principal = user and _principal(tx, user, Kind.PERSON, "password")
        if not self._passwords.check(name, password, user.password_hash if user else None, address) or not principal:
            raise principal_required()
        return Viewer(principal)

    def vouched_for(self, named: HostUser) -> Viewer:
        """The viewer for a user whom the host names. A new one is stored without its role; a removed one is refused."""
        if not (is_name(named.name) and is_name(named.role)):
            raise principal_required()
        with self._database.read() as tx:
            is_new = not tx.accounts.name_was_used(named.name)
        if is_new:
            with suppress(Conflict):
                self._accounts.add_user(named.name, "host", None)
        with self._database.read() as tx:
            user = tx.accounts.user(named.name)
            return Viewer(_principal(tx, user and replace(user, role=named.role), Kind(named.kind), "host"))

    def locally(self, kind: Kind = Kind.AGENT) -> Viewer:
        """The viewer for a local process: the credential in its environment, or else the first administrator."""
        # An empty variable is a missing credential, and must not fall back to the administrator.
        if (token := os.environ.get("AGENT_MEMORY_TOKEN")) is not None:
            return self.by_token(token)
        if (name := os.environ.get("AGENT_MEMORY_USER")) is not None:
            return self.by_password(name, os.environ.get("AGENT_MEMORY_PASS", ""), "local")
        name = self._accounts.first_administrator()
        with self._database.read() as tx:
            return Viewer(_principal(tx, tx.accounts.user(name), kind, "local"))


def holder_of(tx: Transaction, name: str, credential: str, kind: Kind, host_role: str | None = None) -> Viewer | None:
    """The viewer for a user's credential, even an expired one. `None` if it was revoked or the user removed."""
    if is_subject(name) and (subject := tx.subjects.named(name)):
        application = holder_of(tx, subject.user, credential, kind)
        return application and application.for_subject(subject.id).as_agent()
    if (user := tx.accounts.user(name)) is None:
        return None
    source = credential.partition(":")[0]
    principal = _principal(tx, replace(user, role=host_role or user.role), kind, source)
    if source != "token":
        return Viewer(principal)
    limited = map(principal.limited_to, tx.accounts.tokens(name))
    return next((Viewer(each) for each in limited if each.credential == credential), None)


def _principal(tx: Transaction, user: User | None, kind: Kind, source: str) -> Principal:
    if user is None:
        raise principal_required()
    return Principal.of(user, tx.accounts.grants(grant_ids(user.name, user.role)), kind, source)
