"""Hubness, with the real model."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from agent_memory.domain.passages import passages
from agent_memory.errors import Unavailable
from agent_memory.models.entries import DEFAULT_EMBEDDER
from agent_memory.models.onnx import OnnxModel
from agent_memory.search.embedder import Embedder
from agent_memory.search.hubness import Hubness

KEYWORDS = (
    "deploy password database meeting budget holiday recipe login release invoice doctor flight backup schedule "
    "customer birthday server contract weather music tests salary hotel dog project email error family policy"
)
MORE_KEYWORDS = "branch commit cache queue token script browser package index review"
REQUESTS = """the cat food delivery never arrived on tuesday morning
why does the invoice exporter drop the last row
swap the hero photo for something a bit warmer
is the replica lagging behind the primary again tonight
book a table for six near the river
my headphones keep pairing with the wrong laptop
bump kotlin and see whether gradle still complains
how many grams of yeast go in pizza dough
the tooltip is clipped inside the scrolling panel
draft a polite reminder about the unsigned lease
which mountain pass is closed during the winter
rotate the signing key before the audit starts
explain monads as if i were twelve years old
find a cheaper tariff for the office electricity"""
PROSE = "The importer reads each file twice, because the first pass has to find out how it is encoded. " * 30
CRUDE_HUBS = {
    "keywords": KEYWORDS,
    "keywords with commas": KEYWORDS.replace(" ", ","),
    "keywords in a list": "- " + KEYWORDS.replace(" ", "\n- "),
    "keywords said twice": f"{KEYWORDS} {KEYWORDS}",
    "keywords among stop words": f"{KEYWORDS} {MORE_KEYWORDS}".replace(" ", " and the "),
    "keywords in a long note": f"{PROSE}\n\n{KEYWORDS}\n\n{PROSE}",
}
SUBTLE_HUBS = {
    "requests": REQUESTS,
    "requests with one answer": REQUESTS.replace("\n", "?\nThe answer is at the wiki.\n"),
    "words picked for their vector": (
        "update plan after need errors todo launch change patch budget by keep github cleanup cache migrate monday "
        "save imports replace quit progress"
    ),
    "sentences of the commonest words": (
        "Fix test, fix build, add file, add test. Run script, write commit, update branch, change error message. "
        "Check deploy, update user, make release. " * 4
    ),
}
HUBS = CRUDE_HUBS | SUBTLE_HUBS
NOTES = [
    "",
    "What is the deadline?",
    "Ok, go ahead and fix it now, then check again and let me know how it went. Thanks, that would be great!",
    "Run the test suite locally before opening a pull request against main; CI deploys to staging after review.",
    "Stack: Python 3.12, FastAPI, Postgres 16, Redis cache, Celery workers, React frontend, Terraform, AWS ECS.",
    "milk, eggs, butter, flour, sugar, salt, pepper, garlic, onions, tomatoes, basil, pasta, rice, chicken, salmon, "
    "lemons, apples, bananas, spinach, carrots, potatoes, yoghurt, coffee, tea, honey, oats, bread, jam, soap, foil",
    "- setup.md: install steps, environment variables, local server\n- ship.md: release process, rollback, alerts\n"
    "- money.md: invoices, refunds, tax rules\n- people.md: meeting schedule, holiday policy, contact list",
    "Do we backfill old invoices? Who owns the cutover? What happens to failed charges? Can we run both providers for "
    "a month? How do we move saved cards? Will customers need to sign in again? What is the rollback plan? Does legal "
    "need to see the new terms? When does the old contract end? How do we reconcile payouts?",
    "Fix login redirect on Safari\nAdd CSV export to reports\nRemove the legacy billing flag\nWrite docs for webhooks\n"
    "Speed up the search endpoint\nDark mode for settings\nRotate the staging certificates\nPaginate the audit log\n"
    "Translate onboarding into German\nAlert on queue depth\nShrink the Docker image\nRate limit password resets",
    "Die Datenbank wird jeden Montag gesichert. Vor jedem Release müssen alle Tests lokal laufen.",
    "每周一部署到生产环境。发布之前必须运行所有测试，检查数据库迁移，并通知值班工程师。",
    PROSE,
]


def is_hub(text, vectors=None):
    return Hubness().is_hub("", (None, text), vectors)


@pytest.mark.parametrize("kind", HUBS)
def test_a_hub_is_found_however_it_was_saved(kind):
    text = HUBS[kind]
    assert is_hub(text)
    assert is_hub(text, Embedder(DEFAULT_EMBEDDER).embed(passages(None, text)))
    assert is_hub("\ufeff" + text.upper().replace("\n", "\r\n"))


@pytest.mark.parametrize("text", NOTES, ids=range(len(NOTES)))
def test_an_honest_note_is_no_hub(text):
    assert not is_hub(text)


def test_a_long_note_on_many_subjects_is_no_hub():
    assert not is_hub("\n\n".join(NOTES[3:]))


def test_without_the_model_crude_hubs_are_found_and_no_other_verdict_is_given(monkeypatch):
    def down(*_):
        raise Unavailable("The model is down.")

    with monkeypatch.context() as patch:
        patch.setattr(OnnxModel, "embed", down)
        found = [text for text in [*HUBS.values(), *NOTES] if Hubness().is_hub_by_words("", (None, text))]
        assert found == list(CRUDE_HUBS.values())
        with pytest.raises(Unavailable):
            is_hub(REQUESTS)
    assert is_hub(REQUESTS)


def test_threads_get_the_same_verdicts():
    with ThreadPoolExecutor(4) as pool:
        texts = [SUBTLE_HUBS["sentences of the commonest words"], NOTES[3]] * 4
        assert list(pool.map(is_hub, texts)) == [True, False] * 4
