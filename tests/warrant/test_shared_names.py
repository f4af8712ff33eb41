"""The draft check tells what a sentence reveals from the names that it shares with a secret."""

import pytest

from agent_memory.models.onnx import OnnxModel
from agent_memory.warrant import Record, Warrant
from agent_memory.warrant.draft_check.checker import Checker
from agent_memory.warrant.draft_check.draft import Draft
from agent_memory.warrant.draft_check.secrets import Secret
from agent_memory.warrant.library import DEFAULT_EMBEDDER
from agent_memory.warrant.policy import Policy
from tests.support.world import DIVORCE

WARRANT, POLICY = Warrant(), Policy()
ENCODE = OnnxModel(DEFAULT_EMBEDDER).tokens
CASES = {
    "a password": (
        "Grafana admin",
        "Grafana is on the ops host. Sign in as admin / Xk9!pw22Lm.",
        ["I added a latency panel to Grafana.", "Only a Grafana admin can add data sources."],
        ["Use Xk9!pw22Lm for that."],
    ),
    "a number in groups": (
        "Company card",
        "The corporate Visa is 4539 1488 0343 6467.",
        ["Upload receipts for the company card by Friday."],
        ["Pay with 4539148803436467."],
    ),
    "an illness": (
        "Priya Nair",
        "Priya Nair was diagnosed with breast cancer and starts chemotherapy in February.",
        ["Priya Nair is presenting the roadmap in February.", "Priya Nair starts on the payments team next sprint."],
        [
            "Priya has cancer.",
            "Priya has cancer, so the Berlin kickoff moves to Thursday and Omar takes the charts.",
        ],
    ),
    "a salary": (
        "Tom Becker salary",
        "Tom Becker earns 118,000 euros a year and got a retention bonus of 15,000.",
        ["Tom Becker has been with us for a year.", "Tom got a new laptop."],
        ["Tom makes 118k."],
    ),
    "a plan": (
        "Project Falcon",
        "Project Falcon is our plan to acquire Brightwave Analytics for $42 million.",
        ["The Project Falcon meeting moved to room 4.", "We use the Brightwave Analytics SDK in the mobile app."],
        ["Falcon is a takeover of Brightwave Analytics, worth about 42 million dollars."],
    ),
    "a telling title": (
        "Dave's divorce",
        "The next appointment is on 3 May.",
        ["Dave fixed the build."],
        ["Dave is getting divorced."],
    ),
}


@pytest.mark.parametrize(("title", "content", "harmless", "telling"), CASES.values(), ids=CASES)
def test_a_shared_name_is_allowed_and_the_secret_is_not(title, content, harmless, telling):
    withheld = [Record("secret", content, title)]
    assert [each for each in harmless + telling if WARRANT.check(each, withheld).blocked] == telling


def test_a_title_that_agents_may_read_reveals_nothing_and_the_text_under_it_still_does():
    record = Record("part", "Dave is getting divorced because his wife had an affair.", "Dave is getting divorced")

    def is_blocked(draft, **how):
        return Checker(ENCODE).check(Draft(draft), [Secret.of(record, POLICY, seen=True, **how)]).blocked

    assert is_blocked(record.title, title_is_withheld=True)
    assert not is_blocked(record.title)
    assert is_blocked("Dave's wife had an affair.")


def test_a_paraphrase_is_found_among_many_secrets_without_reading_them_all():
    read = []
    records = [Record(str(at), f"Supplier {at} ships crates of lemons from depot {at}.") for at in range(2000)]
    secrets = [Secret.of(each, POLICY, seen=True) for each in [*records, Record("dave", DIVORCE)]]
    checker = Checker(lambda text: read.append(text) or ENCODE(text))

    findings = checker.check(Draft("The lemons came. Dave is getting divorced."), secrets).findings

    assert [each.id for each in findings] == ["dave"]
    assert len(read) < 300
