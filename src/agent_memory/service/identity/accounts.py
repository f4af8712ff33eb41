"""Users, grants and tokens. Apart from the grant upsert, this is for whoever can open the data folder."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

from agent_memory.access.credentials import MAX_PASSWORD_CHARS, hash_password, hash_token, new_token
from agent_memory.access.grants import MAX_PATTERNS, SUPER_USER, Grant, in_force, is_grant_id
from agent_memory.access.labels import is_name, is_pattern
from agent_memory.access.principals import Kind, Token, User
from agent_memory.access.subjects import check_application_key
from agent_memory.contract.identity import UPSERT_GRANTS, GrantUpsert, Upserted
from agent_memory.errors import Conflict, InvalidInput, NotFound
from agent_memory.service.audit import decision
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.core import Core
from agent_memory.service.handlers import handles
from agent_memory.store.database import Transaction

PatternList = Sequence[str] | None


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
            return Welcome(user.name, *(self._issue(tx, user.name, kind) for kind in (Kind.PERSON, Kind.AGENT)))

    def add_user(self, name: str, role: str, password: str | None) -> None:
        if not is_name(name) or not is_name(role):
            raise InvalidInput(
                "invalid_name", "A name or role is 1 to 122 characters, with no white space, ':' or '*'."
            )
        password_hash = None if password is None else _hashed(password)
        with self._database.write() as tx:
            if tx.accounts.name_was_used(name):
                raise Conflict("name_taken", "That name is taken. A removed user's name is never given out again.")
            tx.accounts.save_user(User(name, role, password_hash, self._clock()))

    def set_password(self, name: str, password: str) -> None:
        password_hash = _hashed(password)
        with self._database.write() as tx:
            tx.accounts.save_user(replace(_user(tx, name), password_hash=password_hash))

    def remove_user(self, name: str) -> None:
        with self._database.write() as tx:
            if [_user(tx, name)] == tx.accounts.users(SUPER_USER):
                raise Conflict("last_administrator", "This is the last super user. Add another first.")
            tx.accounts.remove_user(name, self._clock())

    def users(self) -> list[User]:
        with self._database.read() as tx:
            return tx.accounts.users()

    def set_grant(self, grant: Grant, by: Viewer | None = None) -> None:
        """Replace a grant's read and write lists. Unlike `upsert_grants`, refuse a pattern that grants nothing."""
        if not is_grant_id(grant.id):
            raise InvalidInput("invalid_grant", "A grant is for user:NAME or role:NAME.")
        if _ignored(grant):
            raise InvalidInput(
                "invalid_pattern",
                f"A grant lists up to {MAX_PATTERNS} of global, namespace:value or namespace:*, and no user: label.",
            )
        with self._database.write() as tx:
            self._save_grant(tx, grant, by)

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
        read: PatternList = None,
        write: PatternList = None,
        audience: PatternList = None,
        expires_at: int | None = None,
        for_subjects: bool = False,
    ) -> str:
        for patterns in filter(None, (read, write, audience)):
            if len(patterns) > MAX_PATTERNS or not all(map(is_pattern, patterns)):
                raise InvalidInput(
                    "invalid_pattern", f"List up to {MAX_PATTERNS} of global, namespace:value or namespace:*."
                )
        if for_subjects:
            check_application_key(kind, read, write, audience)
        if expires_at is not None and expires_at <= self._clock():
            raise InvalidInput("invalid_expires", "The expiry is in the past.")
        with self._database.write() as tx:
            return self._issue(tx, _user(tx, user).name, kind, (read, write, audience), expires_at, for_subjects)

    def tokens(self) -> list[Token]:
        with self._database.read() as tx:
            return tx.accounts.tokens()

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

    def _administrator(self, tx: Transaction) -> User:
        if administrators := tx.accounts.users(SUPER_USER):
            return administrators[0]
        names = ("admin" if number == 1 else f"admin{number}" for number in count(1))
        user = User(
            next(name for name in names if not tx.accounts.name_was_used(name)), SUPER_USER, None, self._clock()
        )
        tx.accounts.save_user(user)
        return user

    def _issue(
        self,
        tx: Transaction,
        user: str,
        kind: Kind,
        limits: tuple[PatternList, PatternList, PatternList] = (None, None, None),
        expires_at: int | None = None,
        for_subjects: bool = False,
    ) -> str:
        secret = new_token()
        tx.accounts.add_token(
            Token(secrets.token_hex(6), user, kind, *limits, self._clock(), expires_at, for_subjects=for_subjects),
            hash_token(secret),
        )
        return secret


def _user(tx: Transaction, name: str) -> User:
    if is_name(name) and (user := tx.accounts.user(name)):
        return user
    raise NotFound("user_not_found", "No such user.")


def _hashed(password: str) -> str:
    if not 0 < len(password) <= MAX_PASSWORD_CHARS:
        raise InvalidInput("invalid_password", f"A password is 1 to {MAX_PASSWORD_CHARS} characters.")
    return hash_password(password)


def _ignored(grant: Grant) -> int:
    """How many patterns grant nothing. A user's own label is theirs anyway, so naming it is no mistake."""
    own = grant.id if grant.id.startswith("user:") else None
    return sum(len(patterns) - len(in_force(patterns)) - patterns.count(own) for patterns in (grant.read, grant.write))
