"""What a person is told of the pending escalations, apart from the escalations themselves."""

from sqlalchemy import Connection, func, select

from agent_memory.store.schema import escalations, tokens


def count_pending(connection: Connection, user: str | None) -> int:
    """How many escalations of one user, or of all, have no answer."""
    query = select(func.count()).select_from(escalations).filter_by(status="pending")
    return connection.execute(query.filter_by(user_name=user) if user else query).scalar_one()


def token_name(connection: Connection, token_id: str) -> str | None:
    """A token's name, even after it was revoked."""
    return connection.execute(select(tokens.c.name).filter_by(id=token_id)).scalar_one_or_none()
