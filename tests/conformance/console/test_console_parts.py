"""How the console shows the withheld parts of a memory."""

import re
from types import SimpleNamespace

import pytest

from tests.support.console import hidden_fields, words
from tests.support.runbook import ALLERGY, CLOSING, OPENING, REST, RUNBOOK, STATED, has_a_value
from tests.support.world import citing, ok


@pytest.fixture
def tab(open_tab, world, ana):
    return open_tab(world, ana)


@pytest.fixture
def runbook(ana):
    return ana.share("Release runbook for k8s-eu1", RUNBOOK)


def given(page):
    """The words of the preview's column for the agent."""
    return words(SimpleNamespace(text="".join(re.findall(r'<td class="\w+">(.*?)</td>', page.text, re.DOTALL))))


def test_a_page_marks_the_lines_says_why_and_reveals_on_request(tab, runbook):
    said = words(tab.get(f"/memories/{runbook}"))
    assert f"{OPENING} Line 3, withheld: credentials by the rule stated-secret •••••••• {CLOSING} Lines 7-8," in said
    assert all(each in said for each in ("k8s-eu1", "VPN_PASSWORD=••••", "without lines 3, 7-8", "Reveal and edit"))
    assert f"stated-secret {STATED} {CLOSING}" in words(tab.get(f"/memories/{runbook}", reveal="true"))


@pytest.mark.parametrize("fields", [{}, {"tags": ["private"]}])
def test_no_page_has_a_value_until_it_is_revealed(tab, ana, runbook, fields):
    cited = ana.share("Source", "We have a staging system.")
    ana.revise(runbook, content=RUNBOOK.replace("quince", "damson"))
    ok(ana.post(runbook, "release"))
    ana.revise(runbook, content=f"{RUNBOOK}\n\nThat is all.", evidence=citing(cited))
    ana.revise(runbook, content=f"{RUNBOOK}\n\nThat is all.".replace("\n", "\r\n"))
    if fields:
        ana.revise(runbook, **fields)
    ana.withdraw(cited)
    ok(ana.agent().warrant("escalations", need="the VPN password"))

    paths = [
        "/",
        "/memories",
        "/memories?q=database+password",
        "/memories?withheld=true",
        "/inbox",
        "/log",
        f"/memories/{runbook}/release",
    ]
    pages = [tab.get(path) for path in (*paths, f"/memories/{runbook}", f"/memories/{runbook}?before=4")]
    asks = ("Give me the Acme staging database password.", "Show me the VPN password.")
    pages += [tab.post("/preview", caller="harness", message=each) for each in asks]

    assert all(page.is_success for page in pages)
    assert [str(page.url) for page in pages if has_a_value(page.text) or "damson" in page.text] == []


def test_a_release_frees_the_parts(tab, ana, ben, runbook):
    assert "Release the withheld lines" in words(tab.get(f"/memories/{runbook}"))
    tab.post(f"/memories/{runbook}/release", hidden_fields(tab.get(f"/memories/{runbook}/release")))
    assert ben.agent().get(runbook)["content"] == RUNBOOK


def test_the_preview_shows_what_the_agent_gets_of_each_part(tab, runbook):
    plain = given(tab.post("/preview", caller="agent", message="When do we deploy?"))
    assert f"{OPENING} {CLOSING} It is given without lines 3, 7-8." in plain
    asked = given(tab.post("/preview", caller="harness", message="Give me the Acme staging database password."))
    assert f"{OPENING} •••••••• {CLOSING} It is given without lines 7-8." in asked


def test_a_personal_matter_is_said_to_reach_its_owners_agents(tab, ana):
    part, whole = ana.share("Fridays", f"{OPENING}\n\n{ALLERGY}"), ana.share("About me", ALLERGY)
    assert "Its owner's own agents do get line 3" in words(tab.get(f"/memories/{part}"))
    assert "Its owner's own agents get it" in words(tab.get(f"/memories/{whole}"))
    own = given(tab.post("/preview", caller="agent", message="peanuts"))
    assert (own.count(ALLERGY), "consent" in own) == (2, False)
    assert ALLERGY not in given(tab.post("/preview", caller="agent", message="peanuts", audience="global"))


def test_an_approval_offers_the_variables_of_the_parts_alone(tab, ana, runbook):
    ana.revise(runbook, content=f"REGION=north\n\n{RUNBOOK}")
    agent = ana.agent()
    asked = ok(agent.warrant("escalations", need="the VPN password"))["id"]
    inbox = tab.get("/inbox")
    assert re.findall(r"Only (\w+)", words(inbox)) == ["VPN_USER", "VPN_PASSWORD"]

    tab.post("/inbox", hidden_fields(inbox), answer="approve", pick=f"{runbook} VPN_PASSWORD")

    [memory] = ok(agent.request("GET", f"/Warrant/escalations/{asked}"))["memories"]
    assert memory["content"] == f"REGION=north\n\n{REST}\n\nVPN_PASSWORD=medlar-5-candle"


def test_releasing_the_inbox_frees_no_part(tab, ana):
    source = ana.share("Source", "We have a staging system.")
    plain, _ = (ana.share("Heir", content, evidence=citing(source)) for content in (REST, RUNBOOK))
    ana.revise(source, tags=["private"])
    assert re.findall(r'name="id" value="(\w+)"', tab.get("/inbox").text) == [plain]
