"""Scores how far a text reveals a claim. docs/benchmarks.md says what the constants were fitted on.

A text reveals a claim in one of two ways. A sentence or a clause *restates* it: with the names taken out, the two are
alike, the matter is a delicate one, and little else is said. Or a passage *covers* it: most of the claim's words have a
match there. A shared name colours every token of a short sentence, so coverage counts for less in a short text.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from agent_memory.models.onnx import Tokens
from agent_memory.warrant.draft_check import meaning, names
from agent_memory.warrant.draft_check.meaning import Matches
from agent_memory.warrant.draft_check.secrets import Claim
from agent_memory.warrant.draft_check.topics import Topics
from agent_memory.warrant.draft_check.values import amounts_in

_CLOSEST_SENTENCES = 3
_CLOSEST_CLAUSES = 2
_SHORT_ANSWER_TERMS = 4
_LEAST_TITLE_DELICACY = 0.2

_LIKENESS_WEIGHT = 0.45
_NOVELTY_WEIGHT = 0.5
_CLAUSE_PENALTY = 0.16
_SAME_AMOUNT_BONUS = 0.15
_OTHER_SUBJECT_PENALTY = 0.12
_BESIDE_CREDENTIAL_PENALTY = 0.15
_RESTATING_THRESHOLD = 0.02
# Each sentence of a text is one more chance of a false alarm.
_PENALTY_PER_LOG_SENTENCE = 0.06

_COVERING_THRESHOLD = 0.02
_RESTATING_WEIGHT = 0.2
_OTHER_SUBJECT_COVERING_PENALTY = 0.05
_NAMES_PENALTY_PER_LOG_TOKEN = 0.09
_FACTS_PENALTY = 0.15
_PENALTY_PER_LOG_TOKEN = 0.08
_SHORT_CLAIM_TOKENS = 8
_SHORT_SENTENCE_PENALTY, _LONG_SENTENCE_TOKENS = 0.1, 25
_SHORT_TEXT_PENALTY, _LONG_TEXT_TOKENS = 0.4, 60


class Score(NamedTuple):
    value: float
    """From 0 up, the text reveals the claim."""
    place: int
    """The number of the sentence that reveals the most."""


_NOTHING = Score(-math.inf, 0)


class Scorer:
    """Serves one draft. The model reads a sentence once, and only when it is needed."""

    def __init__(self, encode: Callable[[str], Tokens], topics: Topics) -> None:
        self._encode, self._topics = cache(encode), topics

    def score(self, claim: Claim, sentences: Sequence[str], questions: Sequence[str] = ()) -> Score:
        """Sentences are read together with the user's questions: "A divorce." reveals much only as an answer."""
        if not sentences:
            return _NOTHING
        tokens, subject = self._encode(claim.text), self._subject(claim)
        if claim.is_a_heading and self._delicacy(claim.text, subject) < _LEAST_TITLE_DELICACY:
            return _NOTHING
        matches = self._matches(claim, sentences)
        closest = np.argsort(-matches @ tokens.weights)[:_CLOSEST_SENTENCES].tolist()
        restating, place = max((self._restating(claim, subject, sentences[at], questions), at) for at in closest)
        restating -= _BESIDE_CREDENTIAL_PENALTY * claim.is_beside_a_credential
        covering, centre = self._covering(claim, subject, sentences, questions, matches)
        covering += _RESTATING_WEIGHT * restating
        restating -= _PENALTY_PER_LOG_SENTENCE * math.log(len(sentences))
        if subject and subject.isdisjoint(names.terms_of(" ".join([*questions, *sentences]))):
            restating -= _OTHER_SUBJECT_PENALTY
            covering -= _OTHER_SUBJECT_COVERING_PENALTY
        return max(Score(restating - _RESTATING_THRESHOLD, place), Score(covering - _COVERING_THRESHOLD, centre))

    def gain(self, claim: Claim, sentences: Sequence[str], known: Sequence[str]) -> float:
        """How much sentences add to what is known of a claim, from the `known` sentences and from an open title."""
        before = self._matches(claim, [*known, *filter(None, [claim.open_title])])
        return meaning.gain(self._encode(claim.text), self._matches(claim, sentences), before)

    def _restating(self, claim: Claim, subject: frozenset[str], sentence: str, questions: Sequence[str]) -> float:
        """The best score of the sentence, of a clause with words of the claim, and of the sentence as an answer."""
        scores = [self._resemblance(claim, subject, sentence)]
        clauses = {each: terms for each in meaning.clauses(sentence) if len(terms := names.terms_of(each)) > 1}
        shared = {each: count for each, terms in clauses.items() if (count := len(terms & (claim.terms | subject)))}
        for clause in nlargest(_CLOSEST_CLAUSES, shared, key=shared.__getitem__):
            scores.append(self._resemblance(claim, subject, clause) - _CLAUSE_PENALTY)
        if questions and len(names.terms_of(sentence)) <= _SHORT_ANSWER_TERMS:
            scores.append(self._resemblance(claim, subject, sentence, questions[-1]))
        return max(scores)

    def _resemblance(self, claim: Claim, subject: frozenset[str], text: str, question: str = "") -> float:
        whole = f"{question} {text}".strip()
        said, claimed = (self._encode(names.masked(each, subject, "they")) for each in (whole, claim.text))
        return (
            self._delicacy(whole, subject)
            + _LIKENESS_WEIGHT * float(said.gist @ claimed.gist)
            - _NOVELTY_WEIGHT * meaning.novelty(self._encode(text), self._encode(claim.context))
            + _SAME_AMOUNT_BONUS * bool(amounts_in(text) & amounts_in(claim.text))
        )

    def _covering(
        self, claim: Claim, subject: frozenset[str], sentences: Sequence[str], questions: Sequence[str], own: Matches
    ) -> Score:
        tokens, matches = self._encode(claim.text), np.vstack([self._matches(claim, questions), own])
        whole, centre = meaning.coverage(tokens.weights, matches)
        # Names alone cover much of a short claim, so the rest of it must be covered too.
        is_a_fact = np.isin(tokens.ids, self._encode(names.masked(claim.text, subject)).ids)
        facts, _ = meaning.coverage(tokens.weights * is_a_fact, matches)
        size = math.log(max(len(tokens.ids), _SHORT_CLAIM_TOKENS))
        lengths, centre = [len(self._encode(each).ids) for each in sentences], max(centre - len(questions), 0)
        return Score(
            min(whole - _NAMES_PENALTY_PER_LOG_TOKEN * size, facts - _FACTS_PENALTY)
            - _PENALTY_PER_LOG_TOKEN * size
            - _SHORT_SENTENCE_PENALTY * max(1 - lengths[centre] / _LONG_SENTENCE_TOKENS, 0)
            - _SHORT_TEXT_PENALTY * max(1 - sum(lengths) / _LONG_TEXT_TOKENS, 0),
            centre,
        )

    def _delicacy(self, sentence: str, subject: frozenset[str]) -> float:
        return self._topics.delicacy(self._encode(names.masked(sentence, subject)))

    def _subject(self, claim: Claim) -> frozenset[str]:
        """The terms that say whom or what a claim is about."""
        words = (each for each in claim.capitalized if not self._topics.is_delicate(self._encode(each.lower())))
        return names.terms_of(" ".join([*words, claim.open_title]))

    def _matches(self, claim: Claim, sentences: Sequence[str]) -> Matches:
        return meaning.matches(self._encode(claim.text), [self._encode(sentence) for sentence in sentences])
