"""Users and grants, for an administrator who has a credential and not the data folder."""

from dataclasses import dataclass

from agent_memory.access.grants import SUPER_USER, Grant, in_force
from agent_memory.access.principals import Token
from agent_memory.errors import Forbidden
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.identity.accounts import Accounts, require_removable
from agent_memory.service.identity.losses import Loss, has_full_login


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
            require_lasting(viewer)
        self._accounts.add_user(name, role, password)

    def set_password(self, viewer: Viewer, name: str, password: str) -> None:
        viewer.require_administrator()
        require_lasting(viewer)
        self._accounts.set_password(name, password, viewer)

    def before_removing(self, viewer: Viewer, name: str) -> tuple[list[Token], list[Loss]]:
        """The tokens that would be revoked with a user, and what else would be lost."""
        viewer.require_administrator()
        super_users = [each for each in self._accounts.users() if each.role == SUPER_USER]
        require_removable(self._accounts.user(name), super_users)
        tokens, is_oneself = self._accounts.unexpired_tokens(), name == viewer.id
        has_successor = any(has_full_login(each, tokens) for each in super_users if each.name != name)
        lost = {Loss.THIS_LOGIN: is_oneself, Loss.ADMINISTRATION: is_oneself and not has_successor}
        return [each for each in tokens if each.user == name], [each for each in lost if lost[each]]

    def remove_user(self, viewer: Viewer, name: str) -> None:
        viewer.require_administrator()
        self._accounts.remove_user(name)

    def grants(self, viewer: Viewer) -> list[Grant]:
        """The grants that give anything, each with only its entries that are in force."""
        viewer.require_administrator()
        grants = (Grant(each.id, in_force(each.read), in_force(each.write)) for each in self._accounts.grants())
        return [each for each in grants if each.read or each.write]

    def change_grant(self, viewer: Viewer, seen: Grant, wanted: Grant) -> Grant:
        viewer.require_administrator()
        return self._accounts.change_grant(seen, wanted, viewer)


def require_lasting(viewer: Viewer) -> None:
    """Refuse a login that a host or an expiry can end. By setting a password, it could keep access for good."""
    if viewer.principal.source == "host":
        raise Forbidden(
            "own_credential_required", "You are logged in by another application, so you cannot set a password."
        )
    if viewer.principal.expires_at is not None:
        raise Forbidden("token_too_narrow", "A token that expires cannot set a password.")
