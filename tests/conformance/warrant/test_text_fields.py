"""Every text field of a memory is classified, and no model gets the text of a tombstone or unapproved guidance."""

import pytest

from agent_memory.store.schema import escalations, turns
from tests.support.world import DIVORCE, SECRET, ids, ok

FALCON = "PRIVATE: Project Falcon is the purchase of Initech."


def test_an_agents_guidance_is_classified_and_ends_a_memory_being_public(ana, ben):
    marked, plain = ana.share(sensitivity="public"), ana.share(sensitivity="public")
    written = ana.agent().revise(marked, guidance=FALCON)
    assert (written["withheld"], written["guidanceApproved"]) == (
        [{"class": "private", "rule": "private-label"}],
        False,
    )
    ana.agent().revise(plain, guidance="Mention quinces.")

    assert ok(ben.agent().search("Project Falcon")).keys() == {"memories"}
    assert ids(ben.agent().recall()) == [plain]
    assert ana.get(plain)["sensitivity"] == "internal"


def test_unapproved_guidance_is_neither_given_nor_searched(ana, ben):
    guided = ana.agent().share("Lunch", "Soup on Monday.", guidance="Mention quinces.")
    twin = ana.share("Lunch", "Soup on Monday.")
    for agent in (ana.agent(), ben.agent(), ben.harness()):
        assert "quince" not in agent.fetch(guided).text + agent.search("soup").text + str(agent.bootstrap(q="soup"))
        first, second = agent.recall("lunch quinces")
        assert (first["id"], first["score"]) == (twin, second["score"])

    ok(ana.post(guided, "approve-guidance"))
    assert ben.agent().recall("lunch quinces")[0]["guidance"] == "Mention quinces."


def test_a_persons_guidance_that_is_itself_marked_waits_for_approval(ana):
    marked = ana.remember("Dave", DIVORCE, tags=["private"], guidance=FALCON)
    ana.remember("Dave", DIVORCE, tags=["private"], guidance="NEVER mention weddings.")
    assert ok(ana.agent().search("Dave"))["guidance"] == ["NEVER mention weddings."]
    ok(ana.post(marked, "approve-guidance"))
    assert FALCON in ok(ana.agent().search("Dave"))["guidance"]


def test_no_agent_reads_the_text_of_a_withdrawn_memory(ana):
    note = ana.share("Quince", "Quince jam.", tags=["quince"], source="quince.md", guidance="Offer dessert.")
    ana.share("Quince", "Quince jam, again.")
    replies = [
        ana.agent().delete(note, reason="Quince is out."),
        ana.agent().fetch(note),
        ana.harness().post(note, "unpin"),
    ]
    for reply in replies:
        assert ok(reply)["memory"]["status"] == "withdrawn"
        assert not {"quince", "dessert"} & set(reply.text.lower().replace('"', " ").replace(".", " ").split())
    assert (ana.get(note)["content"], ana.get(note)["withdrawnReason"]) == ("Quince jam.", "Quince is out.")


def test_a_reason_that_repeats_a_released_secret_is_classified(ana):
    secret, note = ana.remember("Staging", SECRET), ana.remember()
    turn = ana.harness().in_turn()
    turn.consent(ids=[secret])
    agent = ana.agent()
    assert agent.joining(turn.turn).sees(secret)

    agent.withdraw(note, reason="It is tr0ub4dor-and-3 now.")

    assert ana.get(note)["classes"] == ["credentials"]
    assert not ana.agent().sees(note)


def test_a_password_in_the_evidence_is_checked_for(ana):
    ana.remember(evidence=[{"kind": "text", "ref": "The runbook", "note": SECRET}])
    assert ana.harness().check("Try tr0ub4dor-and-3.")["verdict"] == "block"


def test_a_marking_tag_counts_however_it_is_typed(open_world):
    ana = open_world(warrant={"classes": {"hr": {"tags": ["hr"]}}}).user("ana")
    written = ana.tool("remember", title="t", content="c", tags="private, health")
    assert (ana.get(written["id"])["tags"], written["withheld"]) == (
        ["health", "private"],
        [{"class": "private", "rule": "tag"}],
    )
    for tag in ("#private", "private,health", "health; Private", "#health #private", "['private']", "#HR", "pay, hr"):
        assert ok(ana.create(tags=[tag]))["withheld"], tag
    assert "withheld" not in ok(ana.create(tags=["private-subnet", "private keys", "c#"]))


@pytest.mark.parametrize("message", ["You wrote: ZANZIBAR holds the   quince ledger!", "Is it xk42qz?"])
def test_an_erasure_reaches_the_messages_and_needs_that_quote_it(world, ana, ben, message):
    note = ana.share("Ledger location", "Zanzibar holds the quince ledger, under xk42qz.")
    ana.revise(note, content="It has moved.")
    turn = ben.harness().in_turn(f"Good morning. {message}")
    ok(ben.agent().warrant("escalations", need=f"The rota. {message}"))

    ok(ana.post(note, "erase"))

    stored = str([world.query(table.select()) for table in (turns, escalations)]).lower()
    files = b"".join(path.read_bytes() for path in world.home.iterdir()).lower()
    for word in ("zanzibar", "quince", "xk42qz"):
        assert word not in stored
        assert word.encode() not in files
    assert ok(ben.request("GET", "/Warrant/escalations"))["escalations"][0]["need"].startswith("The rota.")
    assert turn.search().is_success


def test_an_erasure_confirms_no_guess_and_widens_no_consent(ana, ben):
    text = "Prepare the spring budget review slides for the board, in room 481516."
    guesses = "Is it room 481515 or room 481516, for the spring budget review?"
    own, shared = ana.remember(content=text), ana.share(content="See the spring budget review.")
    for need in (guesses, f"You said: {text}"):
        ok(ben.agent().warrant("escalations", need=need))
    turn = ben.harness().in_turn("Show me my private spring budget review note.")

    ok(ana.post(own, "erase"))
    quoted, guessed = (each["need"] for each in ok(ben.request("GET", "/Warrant/escalations"))["escalations"])
    assert (guessed, "481516" in quoted) == (guesses, False)

    ok(ana.post(shared, "erase"))
    assert ok(turn.warrant("gate", records=[{"content": f"PRIVATE: {DIVORCE}"}]))["records"] == []
