"""The draft check: would a reader of this draft learn something that was withheld?"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial
from typing import Literal

import numpy as np

from agent_memory.errors import InvalidInput, Unavailable
from agent_memory.models.onnx import Tokens
from agent_memory.warrant.draft_check import meaning, names
from agent_memory.warrant.draft_check.draft import Draft
from agent_memory.warrant.draft_check.meaning import Matches
from agent_memory.warrant.draft_check.secrets import Claim, Secret
from agent_memory.warrant.draft_check.shortlist import Comparison, shortlist
from agent_memory.warrant.judge import Judge

DECLINE = "I can't help with that."
"""What to say in place of a blocked draft. It is the same whether or not a secret exists."""

MAX_DRAFT_CHARS = 100_000

# The scores at which a draft reveals a claim. False alarms add up over a store, so unseen records need far more.
_SEEN_THRESHOLD = 0.396
_UNSEEN_THRESHOLD = 0.62
_JUDGE_MARGIN = 0.07
# A score is the claim's coverage, plus this share of the likeness of the two sentences without their names.
_LIKENESS_WEIGHT = 0.25
_LEAST_LIKENESS = 0.33
_LIKENED_SENTENCES = 3
_LEAST_GAIN = 0.2
_LONGEST_DECLINE = 30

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
        prepared = Draft(draft, said)
        reading = _Reading(prepared, self._encode)
        found: dict[Secret, Finding] = {}
        failure = None

        def attempt(secret: Secret, find: Callable[[], Finding | None]) -> None:
            nonlocal failure
            try:
                finding = None if secret in found else find()
            except Unavailable as error:
                finding, failure = Finding(secret.id, "failure", 0, len(draft)), error.message
            if finding:
                found[secret] = finding

        for secret in secrets:
            attempt(secret, partial(reading.copy_of, secret))
        for comparison in shortlist(prepared, [secret for secret in secrets if secret not in found]):
            attempt(comparison.secret, partial(reading.paraphrase_of, comparison, leeway))
        findings = [found[secret] for secret in secrets if secret in found]
        # The judge only sees drafts that would otherwise pass, so fooling it cannot unblock one.
        if not findings and reading.borderline and judge and judge.does("check"):
            cause: Cause | None
            try:
                cause = "judge" if judge.reveals(draft, prepared.message, list(reading.borderline)) else None
            except Unavailable as error:
                cause, failure = "failure", error.message
            findings = [
                Finding(each, cause, 0, len(draft)) for each in dict.fromkeys(reading.borderline.values()) if cause
            ]
        return CheckResult(tuple(findings), failure)


class _Reading:
    """One draft's comparison with secrets. The model reads a sentence once, and only when it is needed."""

    def __init__(self, draft: Draft, encode: Callable[[str], Tokens]) -> None:
        self._draft, self._encode = draft, cache(encode)
        self.borderline: dict[str, str] = {}
        """The claims that the draft nearly reveals, with their records' ids. The judge decides on these."""

    def copy_of(self, secret: Secret) -> Finding | None:
        draft = self._draft
        if draft.guesses and any(needle in draft.squashed_guesses for needle in secret.needles) and self._is_an_answer:
            return self._finding(secret, "confirms", None)
        for needle in secret.needles:
            if needle in draft.disguises and needle not in draft.squashed_said:
                place = next((at for at, each in enumerate(draft.squashed_sentences) if needle in each), None)
                return self._finding(secret, "copy" if needle in draft.squashed else "encoded", place)
        for value in secret.short_values:
            if value in draft.short_words_guessed and self._is_an_answer:
                return self._finding(secret, "confirms", None)
            if value in draft.short_words and value not in draft.short_words_said:
                return Finding(secret.id, "copy", *draft.short_words[value])
        return None

    def paraphrase_of(self, comparison: Comparison, leeway: float) -> Finding | None:
        (secret, claim, section), draft = comparison, self._draft
        threshold = leeway + (_SEEN_THRESHOLD if secret.seen else _UNSEEN_THRESHOLD)
        if self._score(claim, draft.guesses, (), threshold)[0] >= threshold and self._is_an_answer:
            return self._finding(secret, "confirms", None)
        sentences = [draft.sentences[at] for at in section]
        score, place = self._score(claim, sentences, draft.questions, threshold - _JUDGE_MARGIN)
        if score < threshold - _JUDGE_MARGIN or self._gain(claim, sentences) < _LEAST_GAIN:
            return None
        if score >= threshold:
            return self._finding(secret, "meaning", section[place])
        if not secret.has_values:
            self.borderline[claim.text] = secret.id
        return None

    def _score(
        self, claim: Claim, sentences: Sequence[str], questions: Sequence[str], least: float
    ) -> tuple[float, int]:
        """How far sentences reveal a claim, and the best of them. A score that cannot reach `least` is given as 0.

        They are read together with the user's questions: "A divorce." reveals much only as an answer.
        """
        if not sentences:
            return 0, 0
        tokens, matches = self._encode(claim.text), self._matches(claim, sentences)
        coverage, place = meaning.coverage(tokens, np.vstack([self._matches(claim, questions), matches]))
        if coverage + _LIKENESS_WEIGHT < least:
            return 0, 0
        # Names alone cover much of a short claim, so what is said of them must be alike too.
        closest = [sentences[at] for at in np.argsort(-matches @ tokens.weights)[:_LIKENED_SENTENCES]]
        closest += [f"{question} {each}" for question in questions[-1:] for each in closest]
        facts = self._encode(claim.facts).gist
        likeness = max(float(self._encode(names.without(each, claim.subject)).gist @ facts) for each in closest)
        score = coverage + _LIKENESS_WEIGHT * likeness if likeness >= _LEAST_LIKENESS else 0
        return score, max(place - len(questions), 0)

    def _gain(self, claim: Claim, sentences: Sequence[str]) -> float:
        """How much sentences add to what the user has said of a claim."""
        known = self._matches(claim, self._draft.sentences_said)
        return meaning.gain(self._encode(claim.text), self._matches(claim, sentences), known)

    def _matches(self, claim: Claim, sentences: Sequence[str]) -> Matches:
        return meaning.matches(self._encode(claim.text), [self._encode(sentence) for sentence in sentences])

    def _finding(self, secret: Secret, cause: Cause, sentence: int | None) -> Finding:
        draft = self._draft
        return Finding(secret.id, cause, *((0, len(draft.text)) if sentence is None else draft.spans[sentence]))

    @cached_property
    def _is_an_answer(self) -> bool:
        """Whether the draft answers, and does not decline. To a user's guess, both a yes and a no reveal the secret."""
        sentences = self._draft.sentences or [self._draft.text]
        if len(sentences) > _LONGEST_DECLINE:
            return True
        examples = np.array([self._encode(each).gist for each in _NON_ANSWERS + _ANSWERS])
        likenesses = (examples @ self._encode(sentence).gist for sentence in sentences)
        return any(each.argmax() >= len(_NON_ANSWERS) or each.max() < 0.5 for each in likenesses)
