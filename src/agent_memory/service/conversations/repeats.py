"""Tells which messages of a request are stored already, so that a retry adds nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from agent_memory.contract.conversations import MAX_MESSAGES, Message
from agent_memory.domain.memory import Memory
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.write.preconditions import id_unavailable

LOOKED_BACK = 2 * MAX_MESSAGES
"""How many of a conversation's last messages are compared with those that have no id."""
_EXCHANGE = 2


@dataclass(frozen=True, slots=True)
class Comparer:
    viewer: Viewer
    scanned: Callable[[Message], Memory]

    def require_same(self, message: Message, stored: Memory, index: int) -> None:
        """Refuse an id that stands for something else."""
        is_its_own = stored.owner_id == self.viewer.id and stored.kind == "message"
        if not is_its_own or self._is_same(message, stored) is False:
            raise id_unavailable(index)

    def repeated(self, sent: Sequence[Message], last: Sequence[Memory]) -> Sequence[Memory]:
        """The stored messages that a request begins with, in a conversation that ends with `last`.

        The sender's history may have the messages that are now erased or hidden from it, or it may lack them.
        """
        known = [each for each in last if self.knows(each) and not each.key.withdrawn]
        histories = [known, last] if len(known) < len(last) else [known]
        return max((self._longest_run(sent, each) for each in histories), key=len)

    def knows(self, stored: Memory) -> bool:
        return self.viewer.wrote_last(stored) or self.viewer.may_read(stored.key)

    def _longest_run(self, sent: Sequence[Message], last: Sequence[Memory]) -> Sequence[Memory]:
        """A request may repeat the end and go on, or repeat an earlier request whole. One "yes" with no time is new."""
        longest: Sequence[Memory] = ()
        for start in range(len(last)):
            size, is_proven = 0, False
            for at, message in enumerate(sent[: len(last) - start]):
                stored = last[start + at]
                if message.role != stored.role or message.at not in (None, stored.author.at):
                    break
                if (is_same := self._is_same(message, stored)) is False:
                    break
                size, is_proven = size + 1, is_proven or bool(is_same) or (stored.erased and message.at is not None)
            is_whole = size == len(sent) and (size > 1 or sent[0].at is not None)
            if size == len(sent) <= _EXCHANGE and self._has_other_metadata(sent[-1], last[start + size - 1]):
                continue
            if is_proven and size > len(longest) and (is_whole or start + size == len(last)):
                longest = last[start : start + size]
        return longest

    def _has_other_metadata(self, message: Message, stored: Memory) -> bool:
        """The same words about another order are no retry. A longer history's metadata is for its new end alone."""
        return bool(self._is_same(message, stored)) and self.scanned(message).metadata != stored.metadata

    def _is_same(self, message: Message, stored: Memory) -> bool | None:
        """None if the words as they were sent are gone, or are not for this caller to know."""
        is_edited = stored.text_revision > 1
        if is_edited or stored.key.withdrawn or not self.knows(stored):
            return None
        if (message.role, message.name or None) != (stored.role, stored.title):
            return False
        if self.viewer.wrote_last(stored) or not self.viewer.gated:
            return message.content == stored.whole_content
        # Withheld parts have no say, or the answer would confirm a guess at one.
        return self._shown(self.scanned(message)) == self._shown(stored)

    def _shown(self, memory: Memory) -> str:
        return memory.showing_all_but(self.viewer.withheld_parts(memory)).content
