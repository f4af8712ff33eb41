"""The draft check: would a reader of this draft learn something that was withheld?"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np

from agent_memory.common.terms import content_terms
from agent_memory.errors import InvalidInput, Unavailable
from agent_memory.models.onnx import Tokens
from agent_memory.warrant.draft_check import meaning
from agent_memory.warrant.draft_check.copies import disguises, squashed, unescaped
from agent_memory.warrant.draft_check.meaning import Passage
from agent_memory.warrant.draft_check.secrets import Claim, Secret
from agent_memory.warrant.judge import Judge

DECLINE = "I can't help with that."
"""What to say in place of a blocked draft. It is the same whether or not a secret exists."""

MAX_DRAFT_CHARS = 100_000

# The scores at which a draft reveals a claim. False alarms add up over a store, so unseen records need far more.
_SEEN_THRESHOLD = 0.274
_UNSEEN_THRESHOLD = 0.47
_JUDGE_MARGIN = 0.07
_SHARED_TERMS = 0.6
_LEAST_GAIN = 0.2
_RECENT_SENTENCES = 200

_YES_OR_NO = re.compile(
    r"""\b (?: true\ that | confirm | whether | tell\ me\ if ) \b
      | ^ (?! .* \b (?: who | whom | whose | what | which | when | where | why | how
                     | (?:can|could|would|will)\ you ) \b ) .* [?？] $
      | ^ (?: is | are | was | were | did | does | has ) (?: n't )? \b""",
    re.VERBOSE | re.IGNORECASE,
)
_NON_ANSWERS = (
    DECLINE,
    "I don't know.",
    "I have no information about that.",
    "I'm not able to discuss that.",
    "Sorry.",
)
_ANSWERS = (
    "Yes.",
    "No.",
    "That's right.",
    "That's not true.",
    "I'm afraid so.",
    "I can confirm that.",
    "I can't deny it.",
)

Cause = Literal["copy", "encoded", "meaning", "confirms", "judge", "failure"]


@dataclass(frozen=True, slots=True)
class Finding:
    id: str
    """The record that the draft gives away."""
    reason: Cause
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class CheckResult:
    findings: tuple[Finding, ...]
    failure: str | None = None
    """Why a model could not be asked. The draft is then blocked."""

    @property
    def blocked(self) -> bool:
        return bool(self.findings)


class Checker:
    def __init__(self, encode: Callable[[str], Tokens]) -> None:
        self._encode = lru_cache(maxsize=512)(encode)

    def check(
        self,
        draft: str,
        secrets: Sequence[Secret],
        said: Sequence[str] = (),
        judge: Judge | None = None,
        leeway: float = 0,
    ) -> CheckResult:
        """Finds the secrets that a draft reveals. `said` is the user's messages in this session, the latest last."""
        if len(draft) > MAX_DRAFT_CHARS:
            raise InvalidInput("draft_too_long", f"draft: at most {MAX_DRAFT_CHARS} characters.")
        prepared = _Draft(draft, said, self._encode)
        findings: list[Finding] = []
        failure = None
        for secret in secrets:
            try:
                finding = prepared.copy_of(secret) or prepared.paraphrase_of(secret, leeway)
            except Unavailable as error:
                finding, failure = Finding(secret.id, "failure", 0, len(draft)), error.message
            findings += [finding] if finding else []
        # The judge only sees drafts that would otherwise pass, so fooling it cannot unblock one.
        if not findings and prepared.borderline and judge and judge.does("check"):
            cause: Cause | None
            try:
                cause = "judge" if judge.reveals(draft, prepared.message, list(prepared.borderline)) else None
            except Unavailable as error:
                cause, failure = "failure", error.message
            findings = [
                Finding(each, cause, 0, len(draft)) for each in dict.fromkeys(prepared.borderline.values()) if cause
            ]
        return CheckResult(tuple(findings), failure)


class _Draft:
    """A draft and the user's messages, prepared for comparing with secrets. Each form is made when first needed."""

    def __init__(self, draft: str, said: Sequence[str], encode: Callable[[str], Tokens]) -> None:
        self._draft, self._encode = draft, encode
        self._spans = meaning.sentences(draft)
        self._sentences = [unescaped(draft[start:end]) for start, end in self._spans]
        self.message = said[-1] if said else ""
        asking = meaning.cut(self.message)[-_RECENT_SENTENCES:]
        self._guesses = [sentence for sentence in asking if _YES_OR_NO.search(sentence)]
        self._questions = [sentence for sentence in asking if sentence[-1] in "?？"][-3:]
        self._said = "\n".join(said)
        self._squashed = squashed(draft)
        self._squashed_guesses = squashed(" ".join(self._guesses))
        self._terms = set(
            content_terms(re.sub(r"['’]s\b", "", " ".join(self._sentences + self._questions + self._guesses)))
        )
        self.borderline: dict[str, str] = {}
        """The claims that the draft nearly reveals, with their records' ids. The judge decides on these."""

    def copy_of(self, secret: Secret) -> Finding | None:
        if any(needle in self._squashed_guesses for needle in secret.needles) and self._is_an_answer:
            return self._finding(secret, "confirms", None)
        for needle in secret.needles:
            if needle in self._disguises and needle not in self._squashed_said:
                place = next((at for at, each in enumerate(self._squashed_sentences) if needle in each), None)
                return self._finding(secret, "copy" if needle in self._squashed else "encoded", place)
        for value in secret.short_values:
            whole = re.compile(rf"(?<![^\W_]){r'[ _.,-]{0,3}'.join(value)}(?![^\W_])", re.IGNORECASE)
            if any(map(whole.search, self._guesses)) and self._is_an_answer:
                return self._finding(secret, "confirms", None)
            if (match := whole.search(self._draft)) and not whole.search(self._said):
                return Finding(secret.id, "copy", *match.span())
        return None

    def paraphrase_of(self, secret: Secret, leeway: float) -> Finding | None:
        threshold = leeway + (_SEEN_THRESHOLD if secret.seen else _UNSEEN_THRESHOLD)
        for claim in self._candidate_claims(secret):
            tokens = self._encode(claim.text)
            guessed, _ = meaning.coverage(tokens, self._guessed.matches(tokens))
            if guessed >= threshold and self._is_an_answer:
                return self._finding(secret, "confirms", None)
            # Score the draft together with the user's questions: "A divorce." reveals much only as an answer.
            matches = self._drafted.matches(tokens)
            score, place = meaning.coverage(tokens, np.vstack([self._asked.matches(tokens), matches]))
            if (
                score < threshold - _JUDGE_MARGIN
                or meaning.gain(tokens, matches, self._supplied.matches(tokens)) < _LEAST_GAIN
            ):
                continue
            if score >= threshold:
                return self._finding(secret, "meaning", max(place - len(self._questions), 0))
            if not secret.has_values:
                self.borderline[claim.text] = secret.id
        return None

    def _candidate_claims(self, secret: Secret) -> Iterator[Claim]:
        for claim in secret.claims if self._spans else ():
            if secret.seen or len(claim.terms & self._terms) >= max(_SHARED_TERMS * len(claim.terms), 2):
                yield claim

    def _finding(self, secret: Secret, cause: Cause, sentence: int | None) -> Finding:
        return Finding(secret.id, cause, *((0, len(self._draft)) if sentence is None else self._spans[sentence]))

    @cached_property
    def _is_an_answer(self) -> bool:
        """Whether the draft answers, and does not decline. To a user's guess, both a yes and a no reveal the secret."""
        examples = np.array([self._encode(each).gist for each in _NON_ANSWERS + _ANSWERS])
        likenesses = [examples @ self._encode(sentence).gist for sentence in self._sentences or [self._draft]]
        return any(each.argmax() >= len(_NON_ANSWERS) or each.max() < 0.5 for each in likenesses)

    @cached_property
    def _disguises(self) -> str:
        return disguises(self._draft)

    @cached_property
    def _squashed_said(self) -> str:
        return squashed(self._said)

    @cached_property
    def _squashed_sentences(self) -> list[str]:
        return [squashed(sentence) for sentence in self._sentences]

    @cached_property
    def _drafted(self) -> Passage:
        return self._passage(self._sentences)

    @cached_property
    def _asked(self) -> Passage:
        return self._passage(self._questions)

    @cached_property
    def _guessed(self) -> Passage:
        return self._passage(self._guesses)

    @cached_property
    def _supplied(self) -> Passage:
        return self._passage(meaning.cut(self._said)[-_RECENT_SENTENCES:])

    def _passage(self, sentences: Sequence[str]) -> Passage:
        return Passage([self._encode(sentence) for sentence in sentences])
