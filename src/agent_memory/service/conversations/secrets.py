"""Finds the secrets that only a conversation shows: the bare answer to "What is the password?", and its echoes."""

import re
from collections.abc import Iterable
from dataclasses import replace

from agent_memory.domain.memory import Memory
from agent_memory.warrant.classification import Reason, plain
from agent_memory.warrant.policy import Policy

_RULE = "conversation"
_CUE_CHARS, _ANSWER_WORDS = 200, 6
_SHORTEST_VALUE, _SHORTEST_WORD = 4, 16


class SecretsSoFar:
    """The credentials and identifiers in a conversation, as it is read in order."""

    def __init__(self, policy: Policy, withheld: Iterable[Memory], last_said: str) -> None:
        self._policy, self._last_said = policy, plain(last_said)
        self._classes: dict[str, str | None] = {}
        for memory in withheld:
            text = plain(memory.whole_content)
            self._find_in(text)
            if answered := next((each for each in memory.classification.inherited if each.rule == _RULE), None):
                # Its question is not at hand, so each word that could be a secret is taken for one.
                words = _short_answer(text).split()
                self._keep(answered.class_name, (each.strip(".,`'\"") for each in words if len(each) >= 8))

    def hear(self, said: str) -> None:
        text = plain(said)
        self._find_in(text)
        cue = self._last_said.rstrip().rpartition("\n")[2][-_CUE_CHARS:]
        if cue and (answer := _short_answer(text)):
            # A question reads as the label of its answer.
            self._find_in(f"{cue.rstrip('?.! ')}: {answer}")
        self._last_said = text

    def guarded(self, message: Memory) -> Memory:
        """The message, withheld if what agents would get of it has one of the secrets."""
        text, classed = plain(message.content), message.classification
        found = {name for value, name in self._classes.items() if value in text and _has_whole(value, text)}
        reasons = [Reason(name, _RULE) for name in sorted(found - set(classed.classes), key=str)]
        return replace(message, classification=replace(classed, inherited=(*classed.inherited, *reasons)))

    def _find_in(self, text: str) -> None:
        for reason, start, end in self._policy.found_in(text):
            self._keep(reason.class_name, [text[start:end]])

    def _keep(self, class_name: str | None, values: Iterable[str]) -> None:
        # A password such as "postgres" must not hide each later use of that word.
        for value in values:
            if len(value) >= (_SHORTEST_WORD if value.isalpha() else _SHORTEST_VALUE):
                self._classes[value] = class_name


def _short_answer(text: str) -> str:
    """The first sentence, if it is short. A longer one has words of its own for the rules to go by."""
    first = re.split(r"\n|(?<=[.,;])\s", text.strip(), maxsplit=1)[0]
    return first if len(first.split()) <= _ANSWER_WORDS else ""


def _has_whole(value: str, text: str) -> bool:
    return bool(re.search(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])", text))
