"""Scores how far a text reveals a claim. docs/benchmarks.md says what the constants were fitted on.

A text reveals a claim in one of two ways. A sentence or a clause *restates* it: with the names taken out, the two are
alike, the matter is a delicate one, and little else is said. Or a passage *covers* it: most of the claim's words have a
match there. A shared name colours every token of a short sentence, so coverage counts for less in a short text.
A fragment of a note, such as a heading, is easily matched by chance, and so needs a far closer match of either kind.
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
_LEAST_FRAGMENT_DELICACY = 0.1
_FEWEST_TERMS_BEYOND_CHANCE = 4
_ROUNDING = 1e-5

_LIKENESS_WEIGHT = 0.45
_NOVELTY_WEIGHT = 0.5
_CLAUSE_PENALTY = 0.16
_SAME_AMOUNT_BONUS = 0.15
_OTHER_SUBJECT_PENALTY = 0.12
_BESIDE_CREDENTIAL_PENALTY = 0.15
_FRAGMENT_PENALTY = 0.15
_RESTATING_THRESHOLD = 0.02
# Each sentence of a text is one more chance of a false alarm.
_PENALTY_PER_LOG_SENTENCE = 0.06

_COVERING_THRESHOLD = 0.02
_RESTATING_WEIGHT = 0.2
_OTHER_SUBJECT_COVERING_PENALTY = 0.05
_NAMES_PENALTY_PER_LOG_TOKEN = 0.09
_FACTS_PENALTY = 0.15
_FRAGMENT_COVERING_PENALTY = 0.25
_PENALTY_PER_LOG_TOKEN = 0.08
_SHORT_CLAIM_TOKENS = 8
_SHORT_SENTENCE_PENALTY, _LONG_SENTENCE_TOKENS = 0.1, 25
_SHORT_TEXT_PENALTY, _LONG_TEXT_TOKENS = 0.4, 60


class Score(NamedTuple):
    value: float
    """From 0 up, the text reveals the claim."""
    place: int
    """The number of the sentence that reveals the most."""


class _Subject:
    """The terms that say whom or what a claim is about. The model reads a word only when its term is asked for."""

    def __init__(self, claim: Claim, is_a_name: Callable[[str], bool]) -> None:
        self._is_a_name, self._of_the_title = is_a_name, names.terms_of(claim.open_title)
        self._words: dict[str, list[str]] = {}
        for word in claim.capitalized:
            for term in names.terms_of(word):
                self._words.setdefault(term, []).append(word)

    def __contains__(self, term: object) -> bool:
        return term in self._of_the_title or any(map(self._is_a_name, self._words.get(str(term), ())))

    def is_missing_from(self, text: str) -> bool:
        """Whether the claim has a subject, and a text has no term of it."""
        is_named = any(term in self for term in names.terms_of(text))
        return not is_named and any(term in self for term in (*self._of_the_title, *self._words))


class Scorer:
    """Serves one draft. The model reads a text only while it could still lift a score to the least that matters."""

    def __init__(self, encode: Callable[[str], Tokens], topics: Topics) -> None:
        self._encode, self._topics = encode, topics
        self._is_a_name = cache(lambda word: not topics.is_delicate(encode(word.lower())))

    def score(
        self, claim: Claim, sentences: Sequence[str], least: float, questions: Sequence[str] = ()
    ) -> Score | None:
        """The score, if it reaches `least`. With the user's `questions`, an answer such as "A divorce." says more."""
        if not sentences:
            return None
        tokens, subject = self._encode(claim.text), _Subject(claim, self._is_a_name)
        if claim.is_a_heading and self._delicacy(claim.text, subject) < _LEAST_TITLE_DELICACY:
            return None
        matches = self._matches(claim, sentences)
        beside = _BESIDE_CREDENTIAL_PENALTY * claim.is_beside_a_credential
        crowd = _PENALTY_PER_LOG_SENTENCE * math.log(len(sentences))
        # How far a sentence must restate the claim, for either of the two scores to reach `least`.
        best_covering = self._covering(claim, None, sentences, questions, matches).value
        to_cover = (least + _COVERING_THRESHOLD - best_covering) / _RESTATING_WEIGHT
        needed = min(least + _RESTATING_THRESHOLD + crowd, to_cover) + beside - _ROUNDING
        closest = np.argsort(-matches @ tokens.weights)[:_CLOSEST_SENTENCES].tolist()
        restating, place = max(
            (self._restating(claim, subject, sentences[at], questions, needed), at) for at in closest
        )
        if restating < needed:
            return None
        restating -= beside
        covering, centre = self._covering(claim, subject, sentences, questions, matches)
        covering += _RESTATING_WEIGHT * restating
        restating -= crowd
        if subject.is_missing_from(" ".join([*questions, *sentences])):
            restating -= _OTHER_SUBJECT_PENALTY
            covering -= _OTHER_SUBJECT_COVERING_PENALTY
        if claim.is_a_fragment and self._may_be_chance(claim, subject, sentences):
            restating, covering = restating - _FRAGMENT_PENALTY, covering - _FRAGMENT_COVERING_PENALTY
        best = max(Score(restating - _RESTATING_THRESHOLD, place), Score(covering - _COVERING_THRESHOLD, centre))
        return best if best.value >= least else None

    def gain(self, claim: Claim, sentences: Sequence[str], known: Sequence[str]) -> float:
        """How much sentences add to what is known of a claim, from the `known` sentences and from an open title."""
        before = self._matches(claim, [*known, *filter(None, [claim.open_title])])
        return meaning.gain(self._encode(claim.text), self._matches(claim, sentences), before)

    def _restating(
        self, claim: Claim, subject: _Subject, sentence: str, questions: Sequence[str], needed: float
    ) -> float:
        """The best score of the sentence, of a clause with words of the claim, and of the sentence as an answer."""
        scores = [self._resemblance(claim, subject, sentence, needed)]
        clauses = {each: terms for each in meaning.clauses(sentence) if len(terms := names.terms_of(each)) > 1}
        counts = {
            each: sum(term in claim.terms or term in subject for term in terms) for each, terms in clauses.items()
        }
        for clause in nlargest(_CLOSEST_CLAUSES, filter(counts.__getitem__, counts), key=counts.__getitem__):
            scores.append(self._resemblance(claim, subject, clause, needed + _CLAUSE_PENALTY) - _CLAUSE_PENALTY)
        if questions and len(names.terms_of(sentence)) <= _SHORT_ANSWER_TERMS:
            scores.append(self._resemblance(claim, subject, sentence, needed, questions[-1]))
        return max(scores)

    def _resemblance(self, claim: Claim, subject: _Subject, text: str, needed: float, question: str = "") -> float:
        """How far a text restates a claim, or minus infinity once it is plain that this is less than is `needed`."""
        whole = f"{question} {text}".strip()
        score = self._delicacy(whole, subject) + _SAME_AMOUNT_BONUS * bool(amounts_in(text) & amounts_in(claim.text))
        if score + _LIKENESS_WEIGHT < needed:
            return -math.inf
        said, claimed = (self._encode(names.masked(each, subject, "they")) for each in (whole, claim.text))
        score += _LIKENESS_WEIGHT * float(said.gist @ claimed.gist)
        if score < needed:
            return -math.inf
        return score - _NOVELTY_WEIGHT * meaning.novelty(self._encode(text), self._encode(claim.context))

    def _covering(
        self, claim: Claim, subject: _Subject | None, sentences: Sequence[str], questions: Sequence[str], own: Matches
    ) -> Score:
        """Without a `subject`, it is the most that the score can be, and the model reads nothing more."""
        tokens, matches = self._encode(claim.text), np.vstack([self._matches(claim, questions), own])
        whole, centre = meaning.coverage(tokens.weights, matches)
        # Names alone cover much of a short claim, so the rest of it must be covered too.
        facts = math.inf
        if subject is not None:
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

    def _may_be_chance(self, claim: Claim, subject: _Subject, sentences: Sequence[str]) -> bool:
        """Whether a match with a fragment says little: its matter is an everyday one, and no sentence repeats it."""
        if len(claim.terms) >= _FEWEST_TERMS_BEYOND_CHANCE and any(claim.terms <= names.terms_of(s) for s in sentences):
            return False
        return self._delicacy(claim.text, subject) < _LEAST_FRAGMENT_DELICACY

    def _delicacy(self, sentence: str, subject: _Subject) -> float:
        return self._topics.delicacy(self._encode(names.masked(sentence, subject)))

    def _matches(self, claim: Claim, sentences: Sequence[str]) -> Matches:
        return meaning.matches(self._encode(claim.text), [self._encode(sentence) for sentence in sentences])
