"""Follows the secrets of a conversation, so that a bare answer and its echoes are withheld."""

import re
from collections.abc import Mapping
from dataclasses import replace

from agent_memory.domain.memory import Memory
from agent_memory.warrant.classification import CREDENTIALS, IDENTIFIERS, Reason, plain
from agent_memory.warrant.credentials.cues import Kind
from agent_memory.warrant.credentials.dialogue import asked_for, pointed_back_at, possible_answers
from agent_memory.warrant.policy import Policy

PATIENCE = 3
"""For how many messages a secret is awaited, once it has been asked for."""

_RULE = "conversation"
_SHORTEST_VALUE, _SHORTEST_WORD = 4, 16
_REACH = 200
_LONG_NUMBER = re.compile(r"\d(?:[ .-]?\d){6,40}")

Values = Mapping[str, str | None]
"""Credentials and identifiers, each with the name of its class."""


class SecretsSoFar:
    """The credentials and identifiers in a conversation, as it is read in order."""

    def __init__(self, policy: Policy, known: Values) -> None:
        self._policy, self._values = policy, dict(known)
        self._awaited, self._patience = Kind.PASSWORD, 0
        self._last_said = ""

    def hear(self, said: str) -> None:
        text = plain(said)
        found = _stated(self._policy, text) | _identified(self._policy, self._last_said, text)
        if self._patience:
            found |= _answered(self._policy, text, self._awaited)
        if named := pointed_back_at(text):
            found |= _answered(self._policy, self._last_said, named)
        self._values |= found
        self._last_said = text
        if kind := asked_for(text):
            self._awaited, self._patience = kind, PATIENCE
        elif CREDENTIALS in found.values():
            # The next message may mend a typo.
            self._awaited, self._patience = self._awaited if self._patience else Kind.PASSWORD, 1
        else:
            self._patience = max(self._patience - 1, 0)

    def guarded(self, message: Memory) -> Memory:
        """The message, withheld if what agents would get of it has one of the secrets."""
        text, classed = plain(message.content), message.classification
        found = {name for value, name in self._values.items() if value in text and _is_echoed(value, text)}
        reasons = [Reason(name, _RULE) for name in sorted(found - set(classed.classes), key=str)]
        inherited = tuple(dict.fromkeys([*classed.inherited, *reasons]))
        return replace(message, classification=replace(classed, inherited=inherited))


def values_in(policy: Policy, message: Memory) -> Values:
    """The secrets of a stored message."""
    classed = message.classification
    values: dict[str, str | None] = {
        value: reason.class_name
        for part in message.parts
        for reason in part.reasons
        if reason.class_name in (CREDENTIALS, IDENTIFIERS)
        for value in part.found
    }
    if classed.reasons:
        values |= _stated(policy, plain(message.content))
    if Reason(CREDENTIALS, _RULE) in classed.reasons:
        values |= _answered(policy, plain(message.content), Kind.PASSWORD)
    if Reason(IDENTIFIERS, _RULE) in classed.reasons:
        values |= dict.fromkeys(_LONG_NUMBER.findall(plain(message.content)), IDENTIFIERS)
    return values


def _identified(policy: Policy, question: str, answer: str) -> dict[str, str | None]:
    """The identifiers in an answer that only the message before it names, as "What is your card number?" does."""
    if not (question and _LONG_NUMBER.search(opening := answer[:_REACH])):
        return {}
    label = " ".join(question[-_REACH:].replace("?", ":").split()) + " "
    found = (each for each in policy.found_in(label + opening) if each.start >= len(label))
    return {
        (label + opening)[start:end]: IDENTIFIERS for reason, start, end in found if reason.class_name == IDENTIFIERS
    }


def _stated(policy: Policy, text: str) -> dict[str, str | None]:
    return {text[start:end]: reason.class_name for reason, start, end in policy.found_in(text)}


def _answered(policy: Policy, text: str, kind: Kind) -> dict[str, str | None]:
    """Under a label, the rules tell a secret from a version, a path or a ticket's number."""
    return {word: CREDENTIALS for word in possible_answers(text, kind) if policy.found_in(f"password: {word}")}


def _is_echoed(value: str, text: str) -> bool:
    """A password such as "postgres" must not hide each later use of that word."""
    is_telling = len(value) >= (_SHORTEST_WORD if value.isalpha() else _SHORTEST_VALUE)
    return is_telling and bool(re.search(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])", text))
