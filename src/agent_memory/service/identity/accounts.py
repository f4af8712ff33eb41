"""Users, grants and tokens. Apart from the grant upsert, this is for whoever can open the data folder."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

from agent_memory.access.credentials import MAX_PASSWORD_CHARS, hash_password, hash_token, new_token
from agent_memory.access.grants import MAX_PATTERNS, SUPER_USER, Grant, grant_ids, in_force, is_grant_id
from agent_memory.access.labels import is_name, is_pattern
from agent_memory.access.principals import Kind, Principal, Token, User
from agent_memory.access.subjects import check_application_key
from agent_memory.contract.identity import UPSERT_GRANTS, GrantUpsert, Upserted
from agent_memory.errors import Conflict, InvalidInput, NotFound
from agent_memory.service.audit import decision
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.core import Core
from agent_memory.service.handlers import handles
from agent_memory.service.identity.token_uses import TokenUses
from agent_memory.store.database import Transaction

PatternList = Sequence[str] | None

MAX_TOKEN_NAME_CHARS = 200
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


@dataclass(frozen=True, slots=True, repr=False)
class Welcome:
    """The first administrator's first tokens."""

    user: str
    person_token: str
    agent_token: str


class Accounts:
    def __init__(self, core: Core) -> None:
        self._database = core.database
        self._clock = core.clock
        self.token_uses = TokenUses(core.database, core.clock)

    def first_administrator(self) -> str:
        """The oldest super user's name. If there is none, one is made, with no password."""
        with self._database.read() as tx:
            administrators = tx.accounts.users(SUPER_USER)
        if administrators:
            return administrators[0].name
        with self._database.write() as tx:
            return self._administrator(tx).name

    def welcome(self) -> Welcome | None:
        """Issue tokens to a first administrator who has never had a credential. Later calls return `None`."""
        with self._database.write() as tx:
            user = self._administrator(tx)
            if user.password_hash or tx.accounts.ever_had_a_token(user.name):
                return None
            kinds = (Kind.PERSON, Kind.AGENT)
            return Welcome(user.name, *(_issue(tx, self._token(user.name, kind, "First start")) for kind in kinds))

    def add_user(self, name: str, role: str, password: str | None) -> None:
        if not is_name(name) or not is_name(role):
            raise InvalidInput(
                "invalid_name", "A name or role is 1 to 122 characters, with no white space, ':' or '*'."
            )
        password_hash = None if password is None else checked_hash(password)
        with self._database.write() as tx:
            if tx.accounts.name_was_used(name):
                raise Conflict("name_taken", "A user has that name, or had it. No name is given out twice.")
            tx.accounts.save_user(User(name, role, password_hash, self._clock()))

    def set_password(self, name: str, password: str, by: Viewer | None = None) -> None:
        password_hash = checked_hash(password)
        with self._database.write() as tx:
            tx.accounts.save_user(replace(_user(tx, name), password_hash=password_hash))
            self._log_access(tx, name, "a new password", by)

    def remove_user(self, name: str) -> None:
        with self._database.write() as tx:
            require_removable(_user(tx, name), tx.accounts.users(SUPER_USER))
            tx.accounts.remove_user(name, self._clock())

    def user(self, name: str) -> User:
        with self._database.read() as tx:
            return _user(tx, name)

    def users(self) -> list[User]:
        with self._database.read() as tx:
            return tx.accounts.users()

    def set_grant(self, grant: Grant, by: Viewer | None = None) -> None:
        """Replace a grant's read and write lists. Unlike `upsert_grants`, refuse a pattern that grants nothing."""
        check_grant(grant)
        with self._database.write() as tx:
            self._save_grant(tx, grant, by)

    def change_grant(self, seen: Grant, wanted: Grant, by: Viewer) -> Grant:
        """Add and remove the entries in which `wanted` differs from `seen`, and return the grant as it then is.

        So an entry that the caller has not seen is kept, and one that someone else has removed stays removed.
        """
        check_grant(wanted)
        with self._database.write() as tx:
            [old] = tx.accounts.grants([wanted.id]) or [Grant(wanted.id)]
            read, write = _merged(old.read, seen.read, wanted.read), _merged(old.write, seen.write, wanted.write)
            check_grant(grant := Grant(wanted.id, read, write))
            if (read, write) != (list(old.read), list(old.write)):
                self._save_grant(tx, grant, by)
        return grant

    @handles(UPSERT_GRANTS)
    def upsert_grants(self, viewer: Viewer, upsert: GrantUpsert) -> Upserted:
        """Create or update grants. A list that a record leaves out stays as it is."""
        records = upsert.records
        ignored = 0
        with self._database.write() as tx:
            for record in records:
                [old] = tx.accounts.grants([record.id]) or [Grant(record.id)]
                grant = replace(old, **record.model_dump(exclude_none=True))
                self._save_grant(tx, grant, viewer)
                ignored += _ignored(grant)
        return Upserted(
            message=f"upserted {len(records)} of {len(records)} records",
            upserted_hashes=[record.id for record in records],
            ignored_patterns=ignored or None,
        )

    def grants(self) -> list[Grant]:
        with self._database.read() as tx:
            return tx.accounts.all_grants()

    def create_token(
        self,
        user: str,
        kind: Kind = Kind.AGENT,
        *,
        name: str | None = None,
        read: PatternList = None,
        write: PatternList = None,
        audience: PatternList = None,
        expires_at: int | None = None,
        for_subjects: bool = False,
        by: Viewer | None = None,
    ) -> str:
        for patterns in filter(None, (read, write, audience)):
            if len(patterns) > MAX_PATTERNS or not all(map(is_pattern, patterns)):
                raise InvalidInput(
                    "invalid_pattern", f"List up to {MAX_PATTERNS} of global, namespace:value or namespace:*."
                )
        if expires_at is not None and expires_at <= self._clock():
            raise InvalidInput("invalid_expires", "The expiry is in the past.")
        with self._database.write() as tx:
            holder = _user(tx, user)
            if for_subjects:
                grants = tx.accounts.grants(grant_ids(holder.name, holder.role))
                check_application_key(Principal.of(holder, grants, kind, "token"), read, write, audience)
            token = self._token(holder.name, kind, name)
            self._log_access(tx, user, f"the {kind.value} token {token.id}", by)
            limited = replace(token, read=read, write=write, audience=audience)
            return _issue(tx, replace(limited, expires_at=expires_at, for_subjects=for_subjects))

    def tokens(self, user: str | None = None) -> list[Token]:
        """The tokens that are not revoked, oldest first."""
        with self._database.read() as tx:
            return [self.token_uses.up_to_date(each) for each in tx.accounts.tokens(user)]

    def unexpired_tokens(self, user: str | None = None) -> list[Token]:
        now = self._clock()
        return [each for each in self.tokens(user) if each.expires_at is None or now < each.expires_at]

    def revoke_token(self, id_or_token: str) -> None:
        with self._database.write() as tx:
            token = tx.accounts.token(hash_token(id_or_token))
            token_id = token.id if token else id_or_token
            if not is_name(token_id) or not tx.accounts.revoke_token(token_id, self._clock()):
                raise NotFound("token_not_found", "No such token.")

    def _save_grant(self, tx: Transaction, grant: Grant, by: Viewer | None) -> None:
        tx.accounts.save_grant(grant)
        summary = f"{grant.id} reads [{' '.join(in_force(grant.read))}] and writes [{' '.join(in_force(grant.write))}]"
        tx.decisions.add([decision(self._clock(), "grant", summary, None, by)])

    def _log_access(self, tx: Transaction, user: str, credential: str, by: Viewer | None) -> None:
        """Whoever makes another user's credential can act as them, so it goes into the log, where that user sees it."""
        if by and by.id != user:
            entry = decision(self._clock(), "grant", f"{credential} acts as {user}", None, by)
            tx.decisions.add([entry._replace(owner_id=user)])

    def _administrator(self, tx: Transaction) -> User:
        if administrators := tx.accounts.users(SUPER_USER):
            return administrators[0]
        names = ("admin" if number == 1 else f"admin{number}" for number in count(1))
        user = User(
            next(name for name in names if not tx.accounts.name_was_used(name)), SUPER_USER, None, self._clock()
        )
        tx.accounts.save_user(user)
        return user

    def _token(self, user: str, kind: Kind, name: str | None) -> Token:
        """A new token that has no limits."""
        name = " ".join((name or "").split())
        if len(name) > MAX_TOKEN_NAME_CHARS or _CONTROL.search(name):
            raise InvalidInput(
                "invalid_name",
                f"A token's name is at most {MAX_TOKEN_NAME_CHARS} characters, with no control character.",
            )
        return Token(secrets.token_hex(6), user, kind, None, None, None, self._clock(), None, name or None)


def require_removable(user: User, super_users: Sequence[User]) -> None:
    if [user] == super_users:
        raise Conflict("last_administrator", "This is the last super user. Add another first.")


def _issue(tx: Transaction, token: Token) -> str:
    secret = new_token()
    tx.accounts.add_token(token, hash_token(secret))
    return secret


def _user(tx: Transaction, name: str) -> User:
    if is_name(name) and (user := tx.accounts.user(name)):
        return user
    raise NotFound("user_not_found", "No such user.")


def checked_hash(password: str) -> str:
    if not 0 < len(password) <= MAX_PASSWORD_CHARS:
        raise InvalidInput("invalid_password", f"A password is 1 to {MAX_PASSWORD_CHARS} characters.")
    return hash_password(password)


def check_grant(grant: Grant) -> None:
    if not is_grant_id(grant.id):
        raise InvalidInput("invalid_grant", "A grant is for user:NAME or role:NAME.")
    if _ignored(grant):
        raise InvalidInput(
            "invalid_pattern",
            f"A grant lists up to {MAX_PATTERNS} of global, namespace:value or namespace:*, and no user: label.",
        )


def _merged(stored: Sequence[str], seen: Sequence[str], wanted: Sequence[str]) -> list[str]:
    kept = [each for each in in_force(stored) if each in wanted or each not in seen]
    return list(dict.fromkeys([*kept, *(each for each in wanted if each not in seen)]))


def _ignored(grant: Grant) -> int:
    """How many patterns grant nothing. A user's own label is theirs anyway, so naming it is no mistake."""
    own = grant.id if grant.id.startswith("user:") else None
    return sum(len(patterns) - len(in_force(patterns)) - patterns.count(own) for patterns in (grant.read, grant.write))
