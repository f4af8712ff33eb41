"""The second stage: a linear classifier on a sentence's embedding, fitted to the example sentences in `data`.

The weights ship with the package, since fitting takes seconds. After a change to the examples, fit them again with
`python -m agent_memory.warrant.personal`.
"""

import re
from functools import cache

import numpy as np
from numpy.typing import NDArray

from agent_memory.errors import Unavailable
from agent_memory.models.onnx import OnnxModel
from agent_memory.warrant.personal.files import DATA, lines_of

_WEIGHTS = DATA / "weights.txt"
_RIDGE_PENALTY = 1.0

# With one name for the writer and the user, a fact scores alike in the first person and in the third.
_ONE_NAME = [
    (re.compile(rf"\b(?:{words})\b", re.IGNORECASE), replacement)
    for words, replacement in [
        ("my|(?:the )?user's", "Alex's"),
        ("I'm|I am", "Alex is"),
        ("I've|I have", "Alex has"),
        ("I|me|the user|^user", "Alex"),
    ]
]

_Vector = NDArray[np.float64]


def score(model: OnnxModel, sentence: str) -> float:
    """About 1 for a sentence like the personal examples, and about -1 for one like the ordinary examples."""
    features, weights = _features(model, sentence), shipped_weights()
    if features.shape != weights.shape:
        raise Unavailable(f"The class personal needs the default model or a copy of it, which {model.name} is not.")
    return float(features @ weights)


@cache
def shipped_weights() -> _Vector:
    return np.loadtxt(_WEIGHTS)


def fit(model: OnnxModel) -> _Vector:
    """The weights that ridge regression finds for the examples."""
    personal, ordinary = lines_of("personal.txt"), lines_of("ordinary.txt")
    features = np.array([_features(model, sentence) for sentence in personal + ordinary])
    labels = np.repeat([1.0, -1.0], [len(personal), len(ordinary)])
    penalty = _RIDGE_PENALTY * np.eye(features.shape[1])
    return np.asarray(np.linalg.solve(features.T @ features + penalty, features.T @ labels), np.float64)


def save(weights: _Vector) -> None:
    np.savetxt(_WEIGHTS, weights, fmt="%.4f", header="Written by `python -m agent_memory.warrant.personal`.")


def _features(model: OnnxModel, sentence: str) -> _Vector:
    """The sentence's embedding, followed by a constant for the intercept."""
    for words, replacement in _ONE_NAME:
        sentence = words.sub(replacement, sentence)
    return np.append(model.tokens(sentence).gist, 1.0).astype(np.float64)
