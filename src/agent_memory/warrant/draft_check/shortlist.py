"""Picks the claims that the model compares with a draft, so that its work is bounded however much is withheld."""

from collections import Counter
from collections.abc import Sequence
from heapq import nlargest
from math import sqrt
from typing import NamedTuple

from agent_memory.warrant.draft_check.draft import Draft
from agent_memory.warrant.draft_check.names import terms_of
from agent_memory.warrant.draft_check.secrets import Claim, Secret

_SECTION_SENTENCES = 30
_COMPARISONS_PER_SECTION = 16
MOST_COMPARISONS = 48
_MOST_RANKED = 1000
UNSEEN_SHARE, FEWEST_UNSEEN_TERMS = 0.6, 2


class Comparison(NamedTuple):
    secret: Secret
    claim: Claim
    section: range
    """The numbers of the draft's sentences that the claim is compared with."""


def shortlist(draft: Draft, secrets: Sequence[Secret]) -> list[Comparison]:
    """Each claim with each section of a draft. If those are too many, the pairs that share the most rare terms."""
    everything = range(len(draft.sentences))
    sections = [everything[at : at + _SECTION_SENTENCES] for at in everything[::_SECTION_SENTENCES]]
    claims = [
        (secret, claim) for secret in secrets for claim in secret.claims if secret.seen or _is_close(claim, draft)
    ]
    most = min(_COMPARISONS_PER_SECTION * len(sections), MOST_COMPARISONS)
    if len(claims) * len(sections) <= most:
        return [Comparison(*each, section) for each in claims for section in sections]

    sharing = [(secret, claim, shared) for secret, claim in claims if (shared := claim.terms & draft.terms)]
    claims_with = Counter(term for _, _, shared in sharing for term in shared)

    def overlap(claim: Claim, shared: frozenset[str]) -> float:
        return sum(1 / sqrt(claims_with[term]) for term in shared) / sqrt(len(claim.terms))

    terms = {each: terms_of(" ".join(draft.sentences[at] for at in each)) | draft.asked_terms for each in sections}
    pairs = (
        (overlap(claim, shared_here), Comparison(secret, claim, section))
        for secret, claim, shared in nlargest(_MOST_RANKED, sharing, key=lambda each: overlap(*each[1:]))
        for section in sections
        if (shared_here := shared & terms[section])
    )
    return [comparison for _, comparison in nlargest(most, pairs, key=lambda pair: pair[0])]


def _is_close(claim: Claim, draft: Draft) -> bool:
    """Whether a draft has enough words of an unseen claim for the model to be asked."""
    return len(claim.terms & draft.terms) >= max(UNSEEN_SHARE * len(claim.terms), FEWEST_UNSEEN_TERMS)
