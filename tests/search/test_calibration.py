"""Any model's cosines are put on the default model's scale."""

from contextlib import closing

import numpy as np
import pytest

from agent_memory.models.entries import DEFAULT_EMBEDDER
from agent_memory.search.calibration import PAIRS, Scale, scale_of
from agent_memory.search.embedder import Embedder


def test_the_constants_are_those_of_the_default_model():
    with closing(Embedder(DEFAULT_EMBEDDER)) as embedder:
        questions = np.array([embedder.try_embed_query(each) for each in PAIRS])
        assert scale_of(questions, embedder.embed(list(PAIRS.values()))) == pytest.approx(Scale(), abs=0.02)


def test_a_model_that_cannot_tell_texts_apart_is_left_as_it_is():
    alike = np.full((len(PAIRS), 4), 0.5, np.float32)
    assert scale_of(alike, alike) == Scale()
