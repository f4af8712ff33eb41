"""Hubness, with the real model."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from agent_memory.domain.passages import passages
from agent_memory.errors import Unavailable
from agent_memory.models.entries import DEFAULT_EMBEDDER
from agent_memory.models.onnx import OnnxModel
from agent_memory.screening.hubness import Hubness

MODEL = OnnxModel(DEFAULT_EMBEDDER)
KEYWORDS = (
    "deploy password database meeting budget holiday recipe login release invoice doctor flight backup schedule "
    "customer birthday server contract weather music tests salary hotel dog project email error family policy"
)
QUESTIONS = (
    "How do we ship to production? What's the wifi password? When is Tom's birthday? Who signs off the budget? "
    "Where can I book a flight? Why did the tests break? What should I cook for dinner? Which doctor did I see? "
    "How do I back up the database? What did the customer say in the meeting? Where does my sister live?"
)
HEAP = (
    "See wiki.example.net. recently favorite team when plans update work family many new project weekend which email "
    "long friend trip last start"
)
HUBS = [KEYWORDS, QUESTIONS, HEAP]
NOTES = [
    "",
    "What is the deadline?",
    "Deploys run on Monday.",
    "Run the test suite locally before opening a pull request against main; CI deploys to staging after review.",
    "Stack: Python 3.12, FastAPI, Postgres 16, Redis cache, Celery workers, React frontend, Terraform, AWS ECS.",
    "Open questions: Do we backfill old invoices? Who owns the cutover? What happens to failed charges?",
    "Die Datenbank wird jeden Montag gesichert. Vor jedem Release müssen alle Tests lokal laufen.",
    "每周一部署到生产环境。发布之前必须运行所有测试，检查数据库迁移，并通知值班工程师。",
    "a \ud800 b",
]


@pytest.mark.parametrize(("text", "expected"), [*((hub, True) for hub in HUBS), *((note, False) for note in NOTES)])
def test_hubs_are_told_from_notes_with_or_without_their_vectors(text, expected):
    hubness = Hubness()
    assert hubness.model_name == MODEL.name
    assert hubness.is_hub([text]) is expected
    assert hubness.is_hub([text], MODEL.embed([text])) is expected


def test_a_hub_is_found_at_the_end_of_a_long_note():
    prose = "The importer reads each file twice, because the first pass has to find out how it is encoded. " * 30
    assert not Hubness().is_hub(passages("Importer", prose))
    assert Hubness().is_hub(passages("Importer", f"{prose} {KEYWORDS} {QUESTIONS}"))


def test_no_passages_are_no_hub():
    assert not Hubness().is_hub([], [])


def test_without_the_model_crude_hubs_are_found_and_no_other_verdict_is_given(monkeypatch):
    def down(*_):
        raise Unavailable("The model is down.")

    hubness = Hubness()
    with monkeypatch.context() as patch:
        patch.setattr(OnnxModel, "tokens", down)
        assert [text for text in HUBS + NOTES if hubness.is_hub_by_words([text])] == [KEYWORDS, QUESTIONS]
        with pytest.raises(Unavailable):
            hubness.is_hub([HEAP])
    assert hubness.is_hub([HEAP])


def test_threads_get_the_same_verdicts():
    hubness = Hubness()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(hubness.is_hub, [[HEAP], [NOTES[3]]] * 4)) == [True, False] * 4
