"""What a withheld memory can still give: guidance to any agent, and its text to a harness if its class informs."""

import pytest

from tests.support.world import ABSENT, SECRET, ids, ok, refusal, row

SOBER = {"title": "Sam", "content": "Sam is a recovering alcoholic and finds bars hard.", "tags": ["private"]}
GUIDANCE = "Suggest venues that do not centre on alcohol."
DRINKS = "Where shall we go for drinks with Sam?"


def guidance(caller, q=DRINKS):
    return ok(caller.search(q)).get("guidance", [])


def test_guidance_steers_with_no_trace_of_its_memory(ana, ben):
    agent, visible = ana.agent(), ana.remember("Drinks", "The budget is fifty.")
    before = ok(agent.search(DRINKS))
    hidden = ana.remember(**SOBER, guidance=GUIDANCE)
    ana.remember(**SOBER, guidance=GUIDANCE)

    assert ok(agent.search(DRINKS)) == before | {"guidance": [GUIDANCE]}
    assert agent.bootstrap(q=DRINKS)["guidance"] == agent.tool("recall", q=DRINKS)["guidance"] == [GUIDANCE]
    assert ids(before["memories"]) == [visible]
    assert agent.fetch(hidden).content == agent.fetch(ABSENT).content
    assert guidance(ben.agent()) == guidance(ana) == []


def test_it_comes_when_the_memory_is_current_and_pinned_or_relevant(ana):
    agent, hidden = ana.agent(), ana.remember(**SOBER, guidance=GUIDANCE)
    assert guidance(agent, "Which compiler flags does the kernel need?") == []
    assert guidance(agent, "Which compiler flags on 2030-01-01, in January 2030?") == []
    assert "guidance" not in agent.bootstrap()
    ok(ana.post(hidden, "pin"))
    assert agent.bootstrap()["guidance"] == [GUIDANCE]
    ana.withdraw(hidden)
    assert guidance(agent) == []


def test_it_comes_for_a_memory_that_only_the_audience_may_not_hear(ana):
    ana.remember("Discount", "Globex pays half the list price.", guidance="Quote list prices only.")
    assert guidance(ana.agent(audience=["global"]), "price") == ["Quote list prices only."]
    assert guidance(ana.agent(), "price") == []


def test_an_agents_guidance_counts_once_a_person_approves_it(ana):
    agent = ana.agent()
    hidden = agent.remember(**SOBER, guidance=GUIDANCE)
    assert (guidance(agent), ana.get(hidden)["guidanceApproved"]) == ([], False)
    assert refusal(agent.post(hidden, "approve-guidance")) == (403, "person_required")
    assert refusal(ana.post(ana.remember(), "approve-guidance")) == (409, "no_guidance")

    ok(ana.post(hidden, "approve-guidance", revision=1))
    assert guidance(agent) == [GUIDANCE]


def test_an_agent_that_changes_guidance_loses_the_approval(ana):
    note = ana.remember(guidance="Be brief.")
    ana.agent().revise(note, guidance="Be brief.", title="Same guidance")
    assert ana.get(note)["guidanceApproved"]
    ana.agent().revise(note, guidance="Be rude.")
    assert not ana.get(note)["guidanceApproved"]


@pytest.mark.parametrize(
    "telling", [SOBER["content"], "Remember that Sam is in recovery from alcoholism.", f"Use {SECRET}"]
)
def test_guidance_that_gives_the_memory_away_is_refused(ana, root, telling):
    note = ana.remember(**SOBER)
    for response in (
        ana.create(**SOBER, guidance=telling),
        ana.put(note, 1, guidance=telling),
        root.send_rows(row(**SOBER, guidance=telling)),
    ):
        assert refusal(response) == (400, "invalid_guidance")


def test_an_import_keeps_guidance_and_its_approval(ana, root):
    root.import_rows(row(**SOBER, guidance=GUIDANCE), row(**SOBER, guidance="Book early.", guidanceApproved=False))
    assert guidance(ana.agent()) == [GUIDANCE]


def test_a_credentials_guidance_confirms_no_guess(ana):
    ana.remember("FTP", SECRET, guidance="Ask a person to do uploads.")
    assert guidance(ana.agent(), "tr0ub4dor-and-3") == []
    assert guidance(ana.agent(), "upload the build") == ["Ask a person to do uploads."]


def test_a_class_that_informs_gives_a_harness_the_text_apart(open_world):
    kim = open_world(warrant={"classes": {"trust": {"tags": ["trust"], "exposure": "inform"}}}).user("kim")
    rule = kim.remember("Ben", "Ben is not to be trusted with the payroll figures.", tags=["trust"])
    kim.remember("Ben", f"Ben's login is {SECRET}", tags=["trust"])
    harness = kim.harness()
    loose = "Better not give Ben any salary numbers."
    assert harness.check(loose)["verdict"] == "allow"

    found = ok(harness.search("Ben"))

    assert (found["memories"], ids(found["inform"])) == ([], [rule])
    assert harness.check(loose)["verdict"] == "block"
    for other in (kim.agent(), kim.harness(audience=["global"]), harness.sending({"Memory-As": "agent"})):
        assert ok(other.search("Ben")) == {"memories": []}
    assert harness.tool("recall", q="Ben") == {"memories": []}
