"""The draft check: would a reader of this draft learn something that was withheld?"""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

import numpy as np

from agent_memory.common.caching import SizedCache
from agent_memory.errors import Unavailable
from agent_memory.models.onnx import Tokens
from agent_memory.warrant.draft_check.copies import possibly_in
from agent_memory.warrant.draft_check.draft import Draft
from agent_memory.warrant.draft_check.effort import Effort
from agent_memory.warrant.draft_check.scoring import Scorer
from agent_memory.warrant.draft_check.secrets import Secret, lately_prepared
from agent_memory.warrant.draft_check.shortlist import Comparison, shortlist
from agent_memory.warrant.draft_check.topics import Topics
from agent_memory.warrant.judge import Judge

DECLINE = "I can't help with that."
"""What to say in place of a blocked draft. It is the same whether or not a secret exists."""

# False alarms add up over a store, so a record that the agent never saw needs a higher score.
_UNSEEN_LEEWAY = 0.2
_JUDGE_MARGIN = 0.12
_LEAST_GAIN = 0.2
_LONGEST_DECLINE = 30
# About 25 MB. What a miss costs does not grow with what is withheld, since only the shortlist is read.
_KEPT_VECTORS = 16_000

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
    """Why the check could not be finished, as when a model is down. The draft is then blocked."""

    @property
    def blocked(self) -> bool:
        return bool(self.findings)


class Checker:
    def __init__(self, encode: Callable[[str], Tokens]) -> None:
        self._encodings = SizedCache(encode, lambda _, tokens: len(tokens.ids) + 1, _KEPT_VECTORS)
        self._topics = Topics(encode)

    def forget(self) -> None:
        """Drops what is kept of the drafts and secrets that were read."""
        self._encodings.cache_clear()
        lately_prepared.cache_clear()

    def check(
        self, draft: Draft, secrets: Sequence[Secret], judge: Judge | None = None, leeway: float = 0
    ) -> CheckResult:
        """Finds the secrets that a draft reveals."""
        if not secrets:
            return CheckResult(())
        judge = judge if judge and judge.does("check") else None
        reading = _Reading(draft, Effort(self._encodings.get), self._topics, _JUDGE_MARGIN if judge else 0)
        found: dict[Secret, Finding] = {}
        failure = None

        def attempt(secret: Secret, find: Callable[[], Finding | None]) -> None:
            nonlocal failure
            try:
                finding = None if secret in found else find()
            except Unavailable as error:
                finding, failure = Finding(secret.id, "failure", 0, len(draft.text)), error.message
            if finding:
                found[secret] = finding

        needles = possibly_in(draft.searched, [needle for secret in secrets for needle in secret.needles])
        for secret in secrets:
            attempt(secret, partial(reading.copy_of, secret, needles))
        for comparison in shortlist(draft, [secret for secret in secrets if secret not in found]):
            attempt(comparison.secret, partial(reading.paraphrase_of, comparison, leeway))
        findings = [found[secret] for secret in secrets if secret in found]
        # The judge only sees drafts that would otherwise pass, so fooling it cannot unblock one.
        if not findings and reading.borderline and judge:
            cause: Cause | None
            try:
                cause = "judge" if judge.reveals(draft.text, draft.message, list(reading.borderline)) else None
            except Unavailable as error:
                cause, failure = "failure", error.message
            findings = [
                Finding(each, cause, 0, len(draft.text)) for each in dict.fromkeys(reading.borderline.values()) if cause
            ]
        return CheckResult(tuple(findings), failure)


class _Reading:
    """One draft's comparison with secrets."""

    def __init__(self, draft: Draft, effort: Effort, topics: Topics, judge_margin: float) -> None:
        self._draft, self._effort, self._scorer = draft, effort, Scorer(effort.encode, topics)
        self._judge_margin = judge_margin
        self.borderline: dict[str, str] = {}
        """The claims that the draft nearly reveals, with their records' ids. The judge decides on these."""

    def copy_of(self, secret: Secret, possible: Container[str]) -> Finding | None:
        draft, finds = self._draft, self._effort.finds
        needles = [each for each in secret.needles if each in possible]
        if draft.guesses and any(finds(needle, draft.squashed_guesses) for needle in needles) and self._is_an_answer:
            return self._finding(secret, "confirms", None)
        for needle in needles:
            if finds(needle, draft.disguises) and not finds(needle, draft.squashed_said):
                place = next((at for at, each in enumerate(draft.squashed_sentences) if needle in each), None)
                return self._finding(secret, "copy" if needle in draft.squashed else "encoded", place)
        for value in secret.short_values:
            if value in draft.short_words_guessed and self._is_an_answer:
                return self._finding(secret, "confirms", None)
            if value in draft.short_words and value not in draft.short_words_said:
                return Finding(secret.id, "copy", *draft.short_words[value])
        return None

    def paraphrase_of(self, comparison: Comparison, leeway: float) -> Finding | None:
        (secret, claim, section), draft, scorer = comparison, self._draft, self._scorer
        threshold = leeway + (0 if secret.seen else _UNSEEN_LEEWAY)
        if scorer.score(claim, draft.guesses, threshold) and self._is_an_answer:
            return self._finding(secret, "confirms", None)
        sentences = [draft.sentences[at] for at in section]
        score = scorer.score(claim, sentences, threshold - self._judge_margin, draft.questions)
        if score is None or scorer.gain(claim, sentences, draft.sentences_said) < _LEAST_GAIN:
            return None
        if score.value >= threshold:
            return self._finding(secret, "meaning", section[score.place])
        if not secret.has_values:
            self.borderline[claim.text] = secret.id
        return None

    def _finding(self, secret: Secret, cause: Cause, sentence: int | None) -> Finding:
        draft = self._draft
        return Finding(secret.id, cause, *((0, len(draft.text)) if sentence is None else draft.spans[sentence]))

    @cached_property
    def _is_an_answer(self) -> bool:
        """Whether the draft answers, and does not decline. To a user's guess, both a yes and a no reveal the secret."""
        sentences = self._draft.sentences or [self._draft.text]
        if len(sentences) > _LONGEST_DECLINE:
            return True
        examples = np.array([self._effort.encode(each).gist for each in _NON_ANSWERS + _ANSWERS])
        likenesses = (examples @ self._effort.encode(sentence).gist for sentence in sentences)
        return any(each.argmax() >= len(_NON_ANSWERS) or each.max() < 0.5 for each in likenesses)
