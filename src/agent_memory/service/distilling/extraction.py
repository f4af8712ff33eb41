"""Asks the model what is worth keeping of some messages."""

from collections.abc import Sequence
from itertools import accumulate

from agent_memory.domain.memory import Memory
from agent_memory.models.asking import Answer, Asker
from agent_memory.models.parts import batches, most_tokens
from agent_memory.service.distilling.support import speaker_of

PURPOSE = "You keep notes for an AI agent."
_TASK = """\
`messages` is part of a conversation. Pick the sentences that will still be worth knowing in a month: a lasting fact \
about a person or a project, a preference, a decision or a standing rule. Skip greetings, praise, questions, requests \
for one task and reports of progress. Often there is nothing to pick: then `notes` is empty.

For each, give:
- `quote`: the sentence, copied exactly from one message.
- `speaker`: the speaker of that message.
- `note`: the quote again, with the speaker's name in place of "I". You may leave out clauses at its start or its end. \
Add no word, and keep the order of the words."""

_MOST_NOTES = 5
_MOST_TOKENS = 3000
"""Keeps a question short in a large context too, since it gives only a few notes."""


class Pick(Answer):
    quote: str
    speaker: str
    note: str


class _Picks(Answer):
    notes: list[Pick]


def stretch_of(asker: Asker, messages: Sequence[Memory]) -> Sequence[Memory]:
    """The first of these messages that fit one question, and at least one."""
    sizes = accumulate(most_tokens(_data(each)) for each in messages)
    return messages[: max(1, sum(size <= _room(asker) for size in sizes))]


def picks(asker: Asker, messages: Sequence[Memory]) -> list[Pick]:
    """The model's notes, unchecked. A message too long for one question is sent in parts."""
    grouped = batches([*map(_data, messages)], _room(asker))
    return [pick for batch in grouped for pick in ask(asker, [part for _, part in batch])]


def ask(asker: Asker, messages: Sequence[object]) -> list[Pick]:
    return asker.ask(_TASK, {"messages": messages}, _Picks, notes={"maxItems": _MOST_NOTES}).notes[:_MOST_NOTES]


def _room(asker: Asker) -> int:
    return min(asker.room, _MOST_TOKENS)


def _data(message: Memory) -> dict[str, str]:
    return {"speaker": speaker_of(message), "text": message.content}
