"""Users and grants, for an administrator who has a credential and not the data folder."""

from dataclasses import dataclass

from agent_memory.access.grants import Grant
from agent_memory.errors import Forbidden
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.identity.accounts import Accounts


@dataclass(frozen=True, slots=True)
class Member:
    """A user as an administrator is shown them, without the password hash."""

    name: str
    role: str
    has_password: bool
    created_at: int


class Administration:
    def __init__(self, accounts: Accounts) -> None:
        self._accounts = accounts

    def users(self, viewer: Viewer) -> list[Member]:
        viewer.require_administrator()
        users = self._accounts.users()
        return [Member(each.name, each.role, bool(each.password_hash), each.created_at) for each in users]

    def add_user(self, viewer: Viewer, name: str, role: str, password: str | None) -> None:
        viewer.require_administrator()
        if password is not None:
            _require_lasting(viewer)
        self._accounts.add_user(name, role, password)

    def set_password(self, viewer: Viewer, name: str, password: str) -> None:
        viewer.require_administrator()
        _require_lasting(viewer)
        self._accounts.set_password(name, password)

    def remove_user(self, viewer: Viewer, name: str) -> None:
        viewer.require_administrator()
        self._accounts.remove_user(name)

    def grants(self, viewer: Viewer) -> list[Grant]:
        viewer.require_administrator()
        return [each for each in self._accounts.grants() if each.read or each.write]

    def set_grant(self, viewer: Viewer, grant: Grant) -> None:
        viewer.require_administrator()
        self._accounts.set_grant(grant, viewer)


def _require_lasting(viewer: Viewer) -> None:
    """Refuse a token that expires. By setting a password, which never does, it could keep access for good."""
    if viewer.principal.expires_at is not None:
        raise Forbidden("token_too_narrow", "A token that expires cannot set a password.")
