"""Puts any model's cosines on the scale of the default model's, for which relevance was fitted.

Models differ widely: unrelated texts have a cosine near 0 in some, and near 0.8 in others.
"""

from typing import NamedTuple

import numpy as np

from agent_memory.store.tables.vectors import Vectors

PAIRS = {
    "how do I run the database migrations": "Schema changes: apply them with the migrate task before a start.",
    "what should a commit message look like": "Commits: a short subject in the imperative, and a body that says why.",
    "where do we keep the invoices": "Billing: each month's receipts are filed in the finance folder.",
    "why is the page so slow to load": "Images: the home page fetches every photo at full size, which takes seconds.",
    "which hotel did we like in Lisbon": "Travel: the guest house by the river in Portugal was quiet and cheap.",
    "who answers alerts at the weekend": "On call: the platform team takes the pager on Saturdays and Sundays.",
    "when does the certificate expire": "TLS: the certificate is renewed every ninety days by a scheduled job.",
    "what does the dog eat": "Pets: he gets dry food twice a day, and no table scraps.",
}
"""Questions with their answers. No answer bears on another question."""

# The default model's mean cosines of those questions with the other answers, and with their own.
_UNRELATED, _RELATED = 0.026, 0.519
_LEAST_GAP = 0.02


class Scale(NamedTuple):
    slope: float = 1
    offset: float = 0


def scale_of(questions: Vectors, answers: Vectors) -> Scale:
    """The scale of the model that made these vectors of `PAIRS`. One that cannot tell them apart is left as it is."""
    cosines = questions @ answers.T
    is_pair = np.eye(len(PAIRS), dtype=np.bool_)
    unrelated, related = float(cosines[~is_pair].mean()), float(cosines[is_pair].mean())
    if related - unrelated < _LEAST_GAP:
        return Scale()
    slope = (_RELATED - _UNRELATED) / (related - unrelated)
    return Scale(slope, _UNRELATED - slope * unrelated)
