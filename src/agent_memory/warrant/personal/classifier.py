"""The second stage: a linear classifier on embeddings, fitted to the example sentences in `data`.

The weights ship with the package, since fitting takes seconds. After a change to the examples or the topic words, fit
them again with `python -m agent_memory.warrant.personal`.
"""

import hashlib
import re
from functools import cache

import numpy as np
from numpy.typing import NDArray

from agent_memory.errors import Unavailable
from agent_memory.models.entries import DEFAULT_EMBEDDER
from agent_memory.models.onnx import OnnxModel
from agent_memory.warrant.personal.candidates import has_strong_topic, topics_of
from agent_memory.warrant.personal.files import DATA, lines_of

_WEIGHTS = DATA / "weights.txt"
_RIDGE_PENALTY = 1.5
_TOPICS_WEIGHT = 0.6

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
    examples = _examples()
    features = np.array([_features(model, sentence) for sentence, _ in examples])
    labels = np.array([label for _, label in examples])
    penalty = _RIDGE_PENALTY * np.eye(features.shape[1])
    return np.asarray(np.linalg.solve(features.T @ features + penalty, features.T @ labels), np.float64)


def save(weights: _Vector) -> None:
    header = f"Written by `python -m agent_memory.warrant.personal`.\n{fingerprint()}"
    np.savetxt(_WEIGHTS, weights, fmt="%.4f", header=header)


def fingerprint() -> str:
    """A digest of all that the weights are fitted to. Their file records it, so that stale weights are noticed."""
    inputs = [(_texts(sentence), has_strong_topic(sentence), label) for sentence, label in _examples()]
    return hashlib.sha256(repr((DEFAULT_EMBEDDER.model, _RIDGE_PENALTY, _TOPICS_WEIGHT, inputs)).encode()).hexdigest()


def _examples() -> list[tuple[str, float]]:
    labels = {"personal.txt": 1.0, "ordinary.txt": -1.0}
    return [(sentence, label) for name, label in labels.items() for sentence in lines_of(name)]


def _features(model: OnnxModel, sentence: str) -> _Vector:
    """The embeddings of a sentence and of its topic words, whether one of those is strong, and a constant."""
    whole, topics = (model.tokens(text).gist for text in _texts(sentence))
    return np.concatenate([whole, _TOPICS_WEIGHT * topics, [has_strong_topic(sentence), 1.0]], dtype=np.float64)


def _texts(sentence: str) -> tuple[str, str]:
    """What the model reads. The topic words are read apart too, since a long sentence drowns a passing remark."""
    topics = " ".join(topics_of(sentence)) or "nothing"
    for words, replacement in _ONE_NAME:
        sentence = words.sub(replacement, sentence)
    return sentence, topics
