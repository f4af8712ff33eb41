"""Puts the sentences of a note through the two stages."""

import re

from agent_memory.models.onnx import OnnxModel
from agent_memory.warrant.draft_check.meaning import sentences
from agent_memory.warrant.personal.candidates import has_strong_topic, may_be_personal
from agent_memory.warrant.personal.classifier import score

MAX_SCORED_SENTENCES = 256
_MAX_SCORED_CLAUSES = 2
_THRESHOLD = 0.15
# Strong topic words are far rarer in real notes than in the ordinary examples, so less doubt attaches to them.
_STRONG_TOPIC_THRESHOLD = -0.1

# The end of a long line whose sentence goes on in the next, as in a file wrapped at a fixed width.
_WRAP = re.compile(r"(?=[\r\n])(?<=[^\r\n]{59}[\w,])\r?\n(?=[ \t]*[a-z])")
_CLAUSE_BREAK = re.compile(r"[;()]|: | [-–—] |,? (?:so|because|since|but|while|as) ")
_MIN_CLAUSE_WORDS = 4
_BULLET = re.compile(r"^[-+>#\s]+(?:\[[ xX]\] )?")
_EMPHASIS = re.compile(r"[*`]")

Span = tuple[int, int]


class PersonalMatters:
    """Finds personal matters. `model` must be the default model or a copy of it."""

    def __init__(self, model: OnnxModel) -> None:
        self._model = model

    def spans(self, text: str) -> list[Span]:
        """Where the personal sentences of a note start and end. Raises `Unavailable` if the model is needed and down.

        Each sentence is judged alone. To bound the work, only the first `MAX_SCORED_SENTENCES` different suspects are
        scored, and the others count as personal, so that padding cannot carry a matter past the classifier.
        """
        found = _suspects(text)
        scored = list(dict.fromkeys(found.values()))[:MAX_SCORED_SENTENCES]
        cleared = {sentence for sentence in scored if not self._is_personal(sentence)}
        return [span for span, sentence in found.items() if sentence not in cleared]

    def _is_personal(self, sentence: str) -> bool:
        return any(score(self._model, reading) >= _threshold(reading) for reading in _readings(sentence))


def suspects(text: str) -> list[Span]:
    """The sentences of a note that only the model can clear. They include all that `PersonalMatters.spans` finds."""
    return list(_suspects(text))


def _suspects(text: str) -> dict[Span, str]:
    unwrapped = _WRAP.sub(lambda line_end: " " * len(line_end[0]), text)
    plain = {(start, end): _plain(text[start:end]) for start, end in sentences(unwrapped)}
    return {span: sentence for span, sentence in plain.items() if may_be_personal(sentence)}


def _threshold(sentence: str) -> float:
    return _STRONG_TOPIC_THRESHOLD if has_strong_topic(sentence) else _THRESHOLD


def _readings(sentence: str) -> list[str]:
    """A sentence, and the clauses of it that may tell a matter in passing."""
    clauses = (clause.strip() for clause in _CLAUSE_BREAK.split(sentence) if clause != sentence)
    candidates = [clause for clause in clauses if len(clause.split()) >= _MIN_CLAUSE_WORDS and may_be_personal(clause)]
    return [sentence, *candidates[:_MAX_SCORED_CLAUSES]]


def _plain(sentence: str) -> str:
    """A sentence without its markup, and with plain spaces and apostrophes, so that none of these sways a verdict."""
    words = _EMPHASIS.sub("", sentence).replace("’", "'").removeprefix("\ufeff").split()
    return _BULLET.sub("", " ".join(words))
