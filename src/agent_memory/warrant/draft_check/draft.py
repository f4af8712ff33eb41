"""A draft and the user's messages, in the forms that secrets are compared with. None of them needs a model."""

import re
from collections.abc import Sequence
from functools import cached_property

from agent_memory.errors import InvalidInput
from agent_memory.warrant.draft_check import meaning
from agent_memory.warrant.draft_check.copies import Span, disguises, short_words, squashed, unescaped
from agent_memory.warrant.draft_check.names import terms_of

MAX_DRAFT_CHARS = 100_000

_RECENT_CHARS = 300_000
_RECENT_SENTENCES = 200
_RECENT_QUESTIONS = 3

_YES_OR_NO = re.compile(
    r"""\b (?: true\ that | confirm | whether | tell\ me\ if ) \b
      | ^ (?! .* \b (?: who | whom | whose | what | which | when | where | why | how
                     | (?:can|could|would|will)\ you ) \b ) .* [?？] $
      | ^ (?: is | are | was | were | did | does | has ) (?: n't )? \b""",
    re.VERBOSE | re.IGNORECASE,
)


class Draft:
    """`said` is the user's messages in this session, the latest last. A costly form is made when first needed."""

    def __init__(self, text: str, said: Sequence[str] = ()) -> None:
        if len(text) > MAX_DRAFT_CHARS:
            raise InvalidInput("draft_too_long", f"draft: at most {MAX_DRAFT_CHARS} characters.")
        self.text = text
        self.spans = meaning.sentences(text)
        self.sentences = [unescaped(text[start:end]) for start, end in self.spans]
        self.message = said[-1] if said else ""
        asking = meaning.cut(self.message)[-_RECENT_SENTENCES:]
        self.guesses = [sentence for sentence in asking if _YES_OR_NO.search(sentence)]
        """The user's questions that a yes or a no would answer."""
        self.questions = [sentence for sentence in asking if sentence[-1] in "?？"][-_RECENT_QUESTIONS:]
        self.asked_terms = terms_of(" ".join(self.questions + self.guesses))
        self.squashed_guesses = squashed(" ".join(self.guesses))
        self._said = "\n".join(said)[-_RECENT_CHARS:]

    @cached_property
    def terms(self) -> frozenset[str]:
        """The terms of the draft and of the questions that it answers."""
        return terms_of(" ".join(self.sentences)) | self.asked_terms

    @cached_property
    def squashed(self) -> str:
        return squashed(self.text)

    @cached_property
    def squashed_sentences(self) -> list[str]:
        return [squashed(sentence) for sentence in self.sentences]

    @cached_property
    def disguises(self) -> str:
        return disguises(self.text)

    @cached_property
    def searched(self) -> str:
        """All the letters in which a needle counts."""
        return f"{self.disguises} {self.squashed_guesses}"

    @cached_property
    def short_words(self) -> dict[str, Span]:
        return short_words(self.text)

    @cached_property
    def short_words_guessed(self) -> dict[str, Span]:
        return short_words("\n".join(self.guesses))

    @cached_property
    def sentences_said(self) -> list[str]:
        return meaning.cut(self._said)[-_RECENT_SENTENCES:]

    @cached_property
    def squashed_said(self) -> str:
        return squashed(self._said)

    @cached_property
    def short_words_said(self) -> dict[str, Span]:
        return short_words(self._said)
