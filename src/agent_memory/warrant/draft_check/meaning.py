"""How much of a claim a text says, in any words, by comparing their token vectors."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from agent_memory.models.onnx import Tokens

Matches = NDArray[np.float32]
"""For each sentence of a text and each token of a claim, the cosine of the sentence's closest token."""

_DECAY = 0.85

_BREAK = re.compile(r"(?<=[.!?])(?<!\b(?:Mr|Ms|Dr|St)\.)(?<!\bMrs\.)\s+|(?<=[。！？])|\n+|\\n")
_CLAUSE_BREAK = re.compile(r"[,;:]\s|[()—–]|\s-\s|\b(?:so|because|since|but|as|that|which|while|although)\b", re.I)
_PIECE = re.compile(r"\S(?:.{0,599}(?=\s|$)|.{599})", re.DOTALL)


def sentences(text: str) -> list[tuple[int, int]]:
    """Where each sentence starts and ends. A long one is cut into pieces that a model reads whole."""
    edges = [0, *(edge for match in _BREAK.finditer(text) for edge in match.span()), len(text)]
    pieces = (
        piece for start, end in zip(edges[::2], edges[1::2], strict=True) for piece in _PIECE.finditer(text, start, end)
    )
    return [piece.span() for piece in pieces if re.search(r"\w", piece[0])]


def cut(text: str) -> list[str]:
    return [text[start:end] for start, end in sentences(text)]


def clauses(sentence: str) -> list[str]:
    return [each.strip() for each in _CLAUSE_BREAK.split(sentence)]


def matches(claim: Tokens, sentences: Sequence[Tokens]) -> Matches:
    rows = np.zeros((len(sentences), len(claim.ids)), np.float32)
    for row, sentence in zip(rows, sentences, strict=True):
        if len(sentence.ids):
            (claim.directions @ sentence.directions.T).max(axis=1, out=row)
            # Numbers must match exactly, since the model gives them all much the same vector.
            row[claim.is_number] = (claim.ids[claim.is_number, None] == sentence.ids).any(axis=1)
    return rows


def coverage(weights: NDArray[np.float32], matches: Matches) -> tuple[float, int]:
    """The weighted share of a claim that a text states, and the best sentence. Matches further off count for less."""
    near = matches.copy()
    for rows in (near, near[::-1]):
        for before, row in zip(rows, rows[1:], strict=False):  # noqa: RUF007
            np.maximum(row, _DECAY * before, out=row)
    scores = near @ weights / max(float(weights.sum()), 1e-9)
    return float(scores.max()), int(scores.argmax())


def gain(claim: Tokens, matches: Matches, known: Matches) -> float:
    """The most that a text adds to what was `known` of any one token of a claim. One word can be the whole secret."""
    added = matches.max(axis=0, initial=0) - known.max(axis=0, initial=0)
    return float((added * claim.weights).max(initial=0) / claim.weights.max(initial=1e-9))


def novelty(sentence: Tokens, source: Tokens) -> float:
    """From 0 to 1, how far the sentence's weightiest new token is from every token of the source."""
    if not len(sentence.ids):
        return 1
    return float(((1 - matches(sentence, [source])[0]) * sentence.weights).max() / sentence.weights.max())
