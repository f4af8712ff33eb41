"""Tells the matters that people keep secret from everyday ones, by their likeness to examples of each."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from agent_memory.models.onnx import Tokens

_NEAREST = 3
_SAME_TOPIC = 0.55

_DELICATE_WORDS = """illness cancer depression therapy medication addiction pregnant disability divorce affair sexuality
    died salary bonus debt bankrupt price discount revenue million inheritance fired resign layoffs misconduct lawsuit
    arrested fraud harassment deported acquisition merger closing cancelled delayed breach vulnerability defect
    secret""".split()  # noqa: SIM905
_DELICATE_PHRASES = (
    "has a serious illness",
    "has a mental illness",
    "has an addiction",
    "is pregnant",
    "is getting divorced",
    "is having an affair",
    "is gay",
    "lost a family member",
    "is paid a salary of",
    "is in debt and going bankrupt",
    "gets a discount on the price",
    "revenue is falling",
    "will cost millions",
    "is being fired",
    "is quitting the job",
    "staff will be laid off",
    "is performing poorly",
    "was disciplined for misconduct",
    "is being sued",
    "was arrested for a crime",
    "may be deported",
    "is buying the company",
    "is raising money",
    "is being shut down",
    "is leaving us for a competitor",
    "is delayed",
    "was hacked and data was stolen",
    "has a security hole",
    "has a dangerous defect",
)
_EVERYDAY_PHRASES = (
    "is in a meeting on Tuesday",
    "reviewed the pull request",
    "fixed a bug in the code",
    "is working on the project",
    "wrote the documentation",
    "asked for a new feature",
    "sent the report",
    "leads the team",
    "has an office in the city",
    "is on holiday",
    "gave a presentation",
    "was upgraded to a new version",
    "runs on the server",
    "needs access to the account",
    "is our contact person",
    "likes coffee and sport",
    "uses the product",
    "supports this format",
    "opened a support ticket",
    "joined the team last year",
    "is due on Friday",
    "gets the invoice",
)


class Topics:
    def __init__(self, encode: Callable[[str], Tokens]) -> None:
        self._encode = encode

    def delicacy(self, text: Tokens) -> float:
        """How much nearer a text is to delicate matters than to everyday ones. It is about -0.3 to 0.5."""
        delicate, everyday = (np.sort(each @ text.gist)[-_NEAREST:].mean() for each in (self._delicate, self._everyday))
        return float(delicate - everyday)

    def is_delicate(self, word: Tokens) -> bool:
        """Whether one word stands for a delicate matter, as "Layoffs" does. With a capital or not, it is no name."""
        return bool((self._delicate[: len(_DELICATE_WORDS)] @ word.gist).max() >= _SAME_TOPIC)

    @cached_property
    def _delicate(self) -> NDArray[np.float32]:
        return np.array([self._encode(each).gist for each in (*_DELICATE_WORDS, *_DELICATE_PHRASES)])

    @cached_property
    def _everyday(self) -> NDArray[np.float32]:
        return np.array([self._encode(each).gist for each in _EVERYDAY_PHRASES])
