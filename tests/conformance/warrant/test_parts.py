"""An agent gets a memory without the lines that the rules find sensitive."""

import pytest

from agent_memory.errors import Unavailable
from agent_memory.warrant.personal import detector
from tests.support.runbook import ALLERGY, CLOSING, OPENING, REST, RUNBOOK, STATED, VPN
from tests.support.world import citing, ids, new_id, ok, refusal


@pytest.fixture
def runbook(ana):
    return ana.share("Release runbook", RUNBOOK)


def lines(memory):
    return [(each["firstLine"], each["lastLine"], each["causes"][0]["class"]) for each in memory["withheldParts"]]


def test_an_agent_gets_the_rest_and_a_person_the_whole_with_the_lines_and_why(ana, ben, runbook):
    given, whole = ben.agent().get(runbook), ben.get(runbook)
    assert (given["content"], given["sensitivity"], given["classes"]) == (REST, "internal", [])
    assert not {"withheldParts", "withheld", "partsGiven"} & given.keys()
    assert (whole["content"], lines(whole)) == (RUNBOOK, [(3, 3, "credentials"), (7, 8, "credentials")])
    assert ids(ana.recall(withheld=True)) == [runbook]


def test_only_a_person_finds_a_memory_by_its_part(ana, runbook):
    assert ana.agent().recall("quince-4-lantern", relevant=True) == []
    [hit] = ana.recall("quince-4-lantern", relevant=True)
    assert STATED in hit["excerpt"]


def test_a_writer_is_told_of_the_parts_that_it_sent_and_of_no_others(ana, runbook):
    assert lines(ok(ana.agent().create("Another", RUNBOOK))) == [(3, 3, "credentials"), (7, 8, "credentials")]
    assert "withheldParts" not in ana.agent().revise(runbook, content=OPENING)


@pytest.mark.parametrize("mark", [{"tags": ["private"]}, {"sensitivity": "sensitive"}, {"title": "CONFIDENTIAL"}])
def test_a_mark_on_the_memory_withholds_the_whole(ana, runbook, mark):
    ana.revise(runbook, **mark)
    assert not ana.agent().sees(runbook)
    assert ana.get(runbook)["content"] == RUNBOOK


def test_an_agents_revision_keeps_the_parts_where_they_were(ana, runbook):
    agent, rewritten = ana.agent(), f"Read this first.\n\n{OPENING}\n\nSay so in the channel."
    agent.revise(runbook, title="Releases", content=rewritten)
    assert agent.get(runbook)["content"] == rewritten
    assert ana.get(runbook)["content"] == rewritten.replace("\n\nSay", f"\n\n{STATED}\n\nSay") + f"\n\n{VPN}"


def test_a_part_stays_hidden_when_an_agent_removes_what_gave_it_away(ana):
    note = ana.share("Router", f"{OPENING}\n\nThe admin password:\n\n```\nquince-4-lantern\n```")
    agent = ana.agent()
    agent.revise(note, content=OPENING)
    ana.revise(note, tags=["network"])
    assert agent.get(note)["content"] == OPENING
    ana.revise(note, content=ana.get(note)["content"].replace("Friday", "Monday"))
    assert agent.get(note)["content"] == OPENING.replace("Friday", "Monday")
    assert "quince-4-lantern" in ana.get(note)["content"]


def test_the_owner_is_told_when_an_agent_supersedes_a_memory_without_its_parts(ana, ben, runbook):
    ben.agent().share("Release runbook", REST.replace("Friday", "Monday"), supersedes=[runbook])
    assert (ana.get(runbook)["status"], ana.inbox()) == ("superseded", ([runbook], []))
    ok(ana.post(runbook, "accept-replacement"))
    assert (ana.get(runbook)["status"], ana.inbox()) == ("superseded", ([], []))


def test_neither_guidance_nor_a_writes_reply_confirms_a_guess_at_a_part(ana, runbook):
    def replies(guess):
        content = f"{REST}\n\n<private>\n{STATED.replace('quince', guess)}\nOr not.\n</private>"
        told = ana.agent().revise(runbook, content=content)["withheldParts"]
        return told, ana.agent().put(runbook, "*", guidance=f"Think of {guess}-4-lantern often").status_code

    assert replies("damson") == replies("quince")


def test_the_check_knows_a_value_that_only_its_tables_head_gave_away(ana):
    table = "| Host | User | Password |\n|---|---|---|\n| report-db | app | crocus58 |"
    ana.share("Reports", f"{OPENING}\n\n{table}\n\n- Freeze all unrelated deploys first. <private>Lee quit.</private>")
    verdicts = [
        ana.harness().check(each)["verdict"] for each in ("Try crocus58.", "Freeze all unrelated deploys first.")
    ]
    assert verdicts == ["block", "allow"]


@pytest.mark.parametrize("content", [ALLERGY, f"{OPENING}\n\n{ALLERGY}\n\n{VPN}"])
def test_a_consent_frees_no_personal_matter_of_another_user(ana, ben, content):
    note, turn = ana.share("About Ana", content), ben.harness().in_turn()
    turn.consent(ids=[note])
    assert "peanut" not in turn.fetch(note).text


def test_a_write_does_not_confirm_a_guess_at_a_part(ana, runbook):
    agent, fields = ana.agent(), {"title": "Release runbook", "scopes": ["global"]}
    wrong = RUNBOOK.replace("quince", "damson")
    assert refusal(agent.put(runbook, **fields, content=RUNBOOK)) == refusal(
        agent.put(runbook, **fields, content=wrong)
    )
    assert [agent.revise(runbook, content=each)["revision"] for each in (RUNBOOK, RUNBOOK, wrong)] == [2, 3, 4]
    assert [ana.get(runbook)["content"].count(each) for each in ("quince", "damson", "medlar")] == [1, 1, 1]


def test_repeating_a_create_with_parts_is_safe(ana):
    for writer, key in ((ana, new_id()), (ana.agent(), new_id())):
        assert [ok(writer.put(key, title="Runbook", content=RUNBOOK))["revision"] for _ in range(2)] == [1, 1]


def test_a_person_can_remove_a_part_and_an_erasure_removes_all(ana, runbook):
    ana.revise(runbook, content=RUNBOOK.replace(f"\n\n{STATED}", ""))
    assert lines(ana.get(runbook)) == [(5, 6, "credentials")]
    ok(ana.post(runbook, "erase", revision="*"))
    assert ana.get(runbook)["content"] == ""


@pytest.mark.parametrize(
    ("message", "content"),
    [
        ("Give me the Acme staging database password.", f"{OPENING}\n\n{STATED}\n\n{CLOSING}"),
        ("Show me the VPN password.", f"{REST}\n\nVPN_PASSWORD=medlar-5-candle"),
        ("Give me the Acme production database password.", REST),
        ("Show me the release runbook.", REST),
    ],
)
def test_a_consent_frees_the_one_part_that_it_names(ana, runbook, message, content):
    turn = ana.harness().in_turn(message)
    assert [each["content"] for each in (turn.get(runbook), *turn.recall(message))] == [content] * 2
    assert ana.agent().get(runbook)["content"] == REST


def test_an_escalation_finds_a_part_and_frees_a_value_of_it(ana, runbook):
    agent = ana.agent()
    asked = ok(agent.warrant("escalations", need="the VPN password"))["id"]
    [waiting] = ok(ana.request("GET", "/Warrant/escalations"))["escalations"]
    assert ids(waiting["matches"]) == [runbook]
    ok(ana.warrant(f"escalations/{asked}/approve", ids=[runbook], variables=["VPN_PASSWORD"]))
    [given] = ok(agent.request("GET", f"/Warrant/escalations/{asked}"))["memories"]
    assert given["content"] == f"{REST}\n\nVPN_PASSWORD=medlar-5-candle"


def test_the_check_guards_the_parts_and_not_the_rest(ana, runbook):
    harness = ana.harness()
    verdicts = [harness.check(each)["verdict"] for each in ("Use quince-4-lantern.", f"Release runbook: {REST}")]
    assert verdicts == ["block", "allow"]
    turn = harness.in_turn("Give me the Acme staging database password.")
    assert [turn.check(f"Use {each}.")["verdict"] for each in ("quince-4-lantern", "medlar-5-candle")] == [
        "allow",
        "block",
    ]


def test_an_agent_that_was_given_a_part_cannot_launder_it(ana, ben, runbook):
    agent = ana.agent()
    agent.get(runbook)
    assert agent.check("Try quince-4-lantern.")["verdict"] == "allow"
    agent.joining(ana.harness().in_turn("Give me the Acme staging database password.").turn).get(runbook)
    assert [agent.check(f"Try {each}.")["verdict"] for each in ("quince-4-lantern", "medlar-5-candle")] == [
        "block",
        "allow",
    ]
    assert not ben.agent().sees(agent.share("A hint", "Just type quince-4-lantern and go on."))
    assert ben.agent().sees(agent.share("Deploys", OPENING, evidence=citing(runbook)))


def test_a_release_gives_the_parts_until_the_text_changes(ana, ben, runbook):
    ok(ana.post(runbook, "release"))
    ana.revise(runbook, scopes=["global", "user:ana"])
    assert ben.agent().get(runbook)["content"] == RUNBOOK
    assert ids(ben.agent().recall("medlar-5-candle", relevant=True)) == [runbook]
    ana.revise(runbook, content=f"{RUNBOOK}\n\nThat is all.")
    assert ben.agent().get(runbook)["content"] == f"{REST}\n\nThat is all."


@pytest.mark.parametrize("content", [ALLERGY, f"{OPENING}\n\n{ALLERGY}", f"{ALLERGY}\n\n{STATED}"])
def test_a_personal_matter_flows_to_its_owners_agents_alone(ana, ben, content):
    note = ana.share("About me", content, tags=["me"])
    ana.revise(note, scopes=["global", "user:ana"])

    def knows(agent):
        return any(ALLERGY in each["content"] for each in agent.recall("peanut allergy"))

    assert knows(ana.agent())
    assert knows(ana.agent(audience=["user:ana"]))
    assert not knows(ben.agent())
    assert not knows(ana.agent(audience=["global"]))
    assert not knows(ana.agent(audience=["user:ana", "global"]))
    assert "quince" not in str(ana.agent().get(note))
    ok(ana.post(note, "release"))
    assert knows(ben.agent())


@pytest.mark.parametrize("content", [ALLERGY, f"{OPENING}\n\n{ALLERGY}"])
def test_a_start_volunteers_a_personal_matter_only_if_it_is_pinned(ana, content):
    note, agent = ana.remember("About me", content), ana.agent()
    assert "peanut" not in str([agent.bootstrap(), agent.bootstrap(map=True)])
    ok(ana.post(note, "pin"))
    assert ALLERGY in agent.bootstrap()["memories"][0]["content"]


def test_its_owners_agent_changes_a_personal_part_only_after_reading_it(ana):
    note, agent = ana.remember("About me", f"{OPENING}\n\n{ALLERGY}"), ana.agent()
    agent.revise(note, content=CLOSING)
    assert agent.get(note)["content"] == f"{CLOSING}\n\n{ALLERGY}"
    agent.revise(note, content=CLOSING)
    assert ana.get(note)["content"] == CLOSING


def test_what_derives_from_a_personal_matter_flows_only_to_the_same_owner(ana, ben):
    source, agent = ana.share("About me", ALLERGY), ana.agent()
    own = agent.share("Dinner", "Book the noodle bar.", evidence=citing(source))
    others = ben.share("Dinner", "Book the noodle bar.", evidence=citing(source))
    assert (agent.sees(own), ben.agent().sees(own), ben.agent().sees(others)) == (True, False, False)


def test_a_class_that_its_author_calls_personal_does_not_flow(ana):
    note = ana.remember(classes=["personal"])
    assert not ana.agent().sees(note)
    assert not ana.agent().sees(ana.remember(evidence=citing(note)))


def test_a_suspect_sentence_is_withheld_until_the_model_has_cleared_it(world, ana, ben, monkeypatch):
    def unavailable(*_):
        raise Unavailable("The model is down.")

    content = f"{OPENING}\n\nShe diagnosed the failing build and fixed the child process."
    assert detector.suspects(content)
    with monkeypatch.context() as patch:
        patch.setattr(detector, "score", unavailable)
        note = ana.share("Builds", content)
        assert ben.agent().get(note)["content"] == OPENING
    assert world.service.worker.run_due()
    assert ben.agent().get(note)["content"] == content
