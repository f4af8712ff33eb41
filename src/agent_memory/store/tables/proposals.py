"""Proposed notes, the messages that are still to be distilled, and each owner's preference."""

from collections.abc import Iterable, Sequence

from pydantic import TypeAdapter
from sqlalchemy import Select, exists, func, select

from agent_memory.domain.filters import Selection
from agent_memory.domain.memory import Memory
from agent_memory.domain.proposals import Proposal
from agent_memory.store.schema import UNDISTILLED, memories, proposals, users
from agent_memory.store.tables.memories import decode, in_batches, selected
from agent_memory.store.tables.rows import Rows
from agent_memory.store.tables.slots import Slots

_PROPOSAL = TypeAdapter(Proposal)
_ROW = memories.c


def decode_proposal(record: str) -> Proposal:
    return _PROPOSAL.validate_json(record)


class ProposalRows(Rows):
    def get(self, proposal_id: str) -> Proposal | None:
        record = self._db.scalar(select(proposals.c.record).filter_by(id=proposal_id))
        return decode_proposal(record) if record else None

    def of(self, owner: str, *, dismissed: bool) -> list[Proposal]:
        """An owner's pending or dismissed proposals, oldest first."""
        query = select(proposals.c.record).filter_by(owner_id=owner, dismissed=dismissed).order_by(proposals.c.number)
        return [*map(decode_proposal, self._db.scalars(query))]

    def save(self, proposal: Proposal) -> None:
        values = {name: getattr(proposal, name) for name in ("owner_id", "message_id", "dismissed")}
        record = Slots(self._db).for_record(_PROPOSAL.dump_json(proposal).decode())
        self._upsert(proposals, {"id": proposal.id}, values | {"record": record})

    def remove(self, proposal_id: str) -> None:
        self._db.execute(proposals.delete().filter_by(id=proposal_id))

    def forget(self, message_ids: Iterable[str]) -> None:
        """Delete the proposals that quote these messages, dismissed ones too."""
        for batch in in_batches(list(message_ids)):
            self._db.execute(proposals.delete().where(proposals.c.message_id.in_(batch)))

    def are_accepted_unseen(self, owner: str) -> bool:
        return bool(self._db.scalar(select(users.c.accepts_proposals).filter_by(name=owner)))

    def set_accepted_unseen(self, owner: str, wanted: bool) -> None:
        self._db.execute(users.update().filter_by(name=owner).values(accepts_proposals=wanted))


class UndistilledRows(Rows):
    def owners(self) -> list[str]:
        """The users with messages to read. Subjects are left out, as nobody could accept what is proposed."""
        return sorted(
            self._db.scalars(select(users.c.name).where(exists().where(UNDISTILLED, _ROW.owner_id == users.c.name)))
        )

    def conversations(self, owner: str, selection: Selection, idle_since: int | None) -> list[str]:
        """The conversations with selected messages to read, of which none came after `idle_since`. Oldest first."""
        query = _unread(owner, selection).with_only_columns(_ROW.conversation).group_by(_ROW.conversation)
        if idle_since is not None:
            query = query.having(func.max(_ROW.updated_at) <= idle_since)
        return list(self._db.scalars(query.order_by(func.min(_ROW.created_at), func.min(_ROW.number))))

    def messages(self, owner: str, conversation: str, selection: Selection, limit: int) -> list[Memory]:
        query = _unread(owner, selection).where(_ROW.conversation == conversation)
        return [*map(decode, self._db.scalars(query.order_by(_ROW.created_at, _ROW.number).limit(limit)))]

    def mark_read(self, message_ids: Sequence[str]) -> set[str]:
        """Returns those that had not been read before."""
        unread = memories.update().where(_ROW.id.in_(message_ids), UNDISTILLED)
        return set(self._db.scalars(unread.values(distilled=True).returning(_ROW.id)))


def _unread(owner: str, selection: Selection) -> Select[str]:
    return selected(selection).where(UNDISTILLED, _ROW.owner_id == owner)
