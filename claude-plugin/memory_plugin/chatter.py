"""Tells which stored messages would tell a prompt nothing. A search finds them easily, since they resemble prompts."""

from __future__ import annotations

import re

from memory_plugin import Json
from memory_plugin.digests import words_of

_SENTENCE_END = r"(?<=[.!?])\s+|(?<=[。！？؟])|\n"
_HELPERS = "is|are|was|were|do|does|did|can|could|should|would|will|has|have"
# People often leave out the question mark.
_QUESTION = (
    rf"(?i).*[?？؟]\W*$|(?:(?:what|which|who|where|when|why|how)(?:'s| (?:\w+ )?(?:{_HELPERS})\b)"
    rf"|(?:is|are|does|did|can|could|should|would|will) (?:i|we|you|it|there|this|that|the)\b|do (?:i|we|you)\b)[^.!]*$"
)
_FEWEST_WORDS, _SHORT_ANSWER = 3, 200


def only_asks(text: str) -> bool:
    """Whether a text has a question, and beside its questions at most a word or two, such as "Thanks."."""
    sentences = [each.strip() for each in re.split(_SENTENCE_END, text)]
    told = [each for each in sentences if not re.match(_QUESTION, each)]
    return len(told) < len(sentences) and len(words_of(" ".join(told))) < _FEWEST_WORDS


def repeats(message: Json, other: Json) -> bool:
    """Whether a message's passage is that of another hit, or is a reply that adds no word to it."""
    said, known = words_of(message["excerpt"]), words_of(other["excerpt"])
    return said == known or (message["role"] == "assistant" and set(said) <= set(known))


def answers(hit: Json, question: Json) -> bool:
    """Whether a hit is an answer that was found by this question, and is too short to be understood without it."""
    is_found_by_it = all(hit.get(name) == question[name] for name in ("conversation", "relevance"))
    return is_found_by_it and hit["role"] != question["role"] and len(hit["content"]) < _SHORT_ANSWER
