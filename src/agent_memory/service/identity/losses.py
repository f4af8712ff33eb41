"""What a change to tokens, users or grants would take away, so that a person can be told before they make it."""

from collections.abc import Iterable, Sequence
from enum import StrEnum

from agent_memory.access.labels import EVERYTHING, Patterns
from agent_memory.access.principals import Kind, Token, User


class Loss(StrEnum):
    THIS_LOGIN = "this_login"
    """The caller's own login ends."""
    ONLY_WAY_IN = "only_way_in"
    """The user has no password, and no other token that would log them in as this one does."""
    ADMINISTRATION = "administration"
    """No administrator who can log in remains."""


def logs_in(token: Token) -> bool:
    return token.kind is Kind.PERSON and token.audience is None


def is_only_way_in(token: Token, user: User, tokens: Iterable[Token]) -> bool:
    """Another token is no substitute if it reaches less far, or expires sooner."""
    others = (each for each in tokens if each.user == user.name and each.id != token.id and logs_in(each))
    return logs_in(token) and not user.password_hash and not any(_can_replace(each, token) for each in others)


def has_full_login(user: User, tokens: Iterable[Token]) -> bool:
    """Whether a user can log in with all their rights."""
    own = (each for each in tokens if each.user == user.name and logs_in(each))
    return bool(user.password_hash) or any(each.read is None and each.write is None for each in own)


def uncovered(entries: Sequence[str], by: Sequence[str]) -> list[str]:
    """Those of the labels and wildcards that a second list does not cover."""
    covering = Patterns.of(by)
    return [each for each in entries if not covering.covers(each)]


def _can_replace(other: Token, token: Token) -> bool:
    lasts = other.expires_at is None or (token.expires_at is not None and token.expires_at <= other.expires_at)
    limits = (other.read, token.read), (other.write, token.write)
    return lasts and not any(uncovered(_or_all(needed), _or_all(has)) for has, needed in limits)


def _or_all(limit: Sequence[str] | None) -> Sequence[str]:
    return [EVERYTHING] if limit is None else limit
