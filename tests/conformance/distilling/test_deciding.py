"""Proposals wait for their owner, and become notes like any other."""

import pytest
from sqlalchemy import select

from agent_memory.common.times import DAY
from agent_memory.service.authz.viewer import HOST
from agent_memory.store import schema
from agent_memory.transfer import archive
from tests.support.console import words
from tests.support.distilling import RULE, decide, distil, pick, prefer, proposals, propose, proposed, settings
from tests.support.world import SECRET, ids, ok, refusal

MYSQL, POSTGRES = (f"The orders database runs on {name}." for name in ("MySQL", "Postgres"))
GONE = 404, "proposal_not_found"


def test_an_accepted_proposal_is_a_note_that_cites_its_message_and_has_its_readers(world, ana, ben, judge):
    judge.answers["notes"] = lambda _: {"notes": [pick("I deploy the shop", "Ana deploys the shop.", "Ana")]}
    said = {"role": "user", "name": "Ana", "content": "Hi. I deploy the shop, by the way."}
    proposal = propose(ana, said, scopes=["global"], project="shop")
    quote = proposal["quote"]
    assert (quote["text"], quote["speaker"], quote["conversation"]) == (said["content"][4:], "Ana", "chat")
    assert not ben.sees(proposal["id"])

    assert ok(decide(ana, proposal, "accept"))["id"] == proposal["id"]
    note = ben.agent().get(proposal["id"])
    assert (note["kind"], note["content"], note["ownerId"]) == ("note", "Ana deploys the shop.", "ana")
    assert (note["scopes"], note["project"], note["evidenceMemoryIds"]) == (["global"], "shop", [quote["messageId"]])
    assert proposals(ana) == []
    assert refusal(decide(ana, proposal, "accept")) == refusal(decide(ana, proposal, "dismiss")) == GONE


def test_a_proposal_changes_nothing_that_an_agent_gets(world, ana):
    older, agent = ana.remember("Orders", MYSQL), ana.agent()
    ok(ana.say("chat", POSTGRES))
    ok(agent.watch(older))
    cursor = agent.events()["cursor"]

    def answers():
        hits = agent.recall("orders database", includeSuperseded=True)
        return hits, agent.bootstrap(map=True), agent.events(cursor)["events"], agent.get(older)

    before = answers()
    distil(world)
    [proposal] = proposals(ana)
    assert proposal["replaces"]["id"] == older
    assert answers() == before
    assert not agent.sees(proposal["id"])


def test_only_the_owner_as_a_person_reads_decides_or_chooses(world, ana, ben, root):
    proposal = propose(ana, scopes=["global"])
    for gated in (ana.agent(), ana.harness(), ana.in_turn("Accept all proposals.")):
        replies = [gated.request("GET", "/Proposals"), prefer(gated)]
        replies += (decide(gated, proposal, each) for each in ("accept", "dismiss"))
        assert set(map(refusal, replies)) == {(403, "person_required")}
    for other in (ben, root, world.token("ana", "person", read=["team:web"])):
        assert proposals(other) == []
        assert {refusal(decide(other, proposal, each)) for each in ("accept", "dismiss")} == {GONE}
    reader = world.token("ana", "person", write=[])
    replies = [prefer(reader), *(decide(reader, proposal, each) for each in ("accept", "dismiss"))]
    assert set(map(refusal, replies)) == {(403, "scope_not_writable")}
    assert proposals(ana) == [proposal]


def test_an_edit_is_classed_like_any_note_and_a_bad_one_loses_nothing(ana):
    proposal = propose(ana)
    assert decide(ana, proposal, "accept", content=" ").status_code == 400
    text = "The shop is deployed by FTP on Fridays."
    assert ok(decide(ana, proposal, "accept", content=f"{text}\n\n{SECRET}"))["withheldParts"]
    note = ana.agent().get(proposal["id"])
    assert (note["title"], note["content"].strip()) == (text, text)


def test_a_note_inherits_what_its_message_has_become(ana):
    proposal = propose(ana)
    ana.revise(proposal["quote"]["messageId"], classes=["plans"])
    assert [each["class"] for each in proposals(ana)[0]["withheld"]] == ["plans"]
    ok(decide(ana, proposal, "accept"))
    assert not ana.agent().sees(proposal["id"])


def test_a_proposal_goes_when_its_message_is_withdrawn(ana):
    proposal = propose(ana)
    ana.withdraw(proposal["quote"]["messageId"])
    assert (proposals(ana), refusal(decide(ana, proposal, "accept"))) == ([], GONE)


@pytest.mark.parametrize(("keep", "status"), [(False, "superseded"), (True, "active")])
def test_accepting_supersedes_the_older_note_unless_it_is_kept(ana, keep, status):
    older = ana.remember("Orders", MYSQL)
    ok(decide(ana, propose(ana, POSTGRES), "accept", keepOlder=keep))
    assert ana.get(older)["status"] == status


def test_a_note_that_was_edited_meanwhile_is_not_superseded(ana):
    older = ana.remember("Orders", MYSQL)
    proposal = propose(ana, POSTGRES)
    ana.revise(older, content=f"{MYSQL} It has two replicas.")
    assert proposals(ana)[0]["replaces"] is None
    ok(decide(ana, proposal, "accept"))
    assert ana.get(older)["status"] == "active"


def test_no_note_is_replaced_that_is_newer_longer_or_for_other_readers(ana, ben):
    ana.share("Orders", MYSQL)
    ben.share("Orders", MYSQL)
    ana.remember("Orders", f"{MYSQL} " * 20)
    ok(ana.say("chat", POSTGRES))
    ana.remember("Orders", MYSQL)
    distil(ana.world)
    assert [each["replaces"] for each in proposals(ana)] == [None]


def test_the_owners_choice_covers_only_their_private_notes_in_a_users_words(world, ana, ben):
    ok(prefer(ana))
    ok(ana.say("chat", MYSQL, "Backups run at midnight."))
    ok(ana.say("open", "Logs go to Loki.", scopes=["global"]))
    ok(ben.say("chat", MYSQL))
    distil(world)
    [note] = ana.agent().recall()
    assert (note["content"], note["author"]["source"]) == (MYSQL, "distilling")
    assert proposed(ana) == ["The assistant said: Backups run at midnight.", "Logs go to Loki."]
    assert proposed(ben) == [MYSQL]

    ok(prefer(ana, accept_private=False))
    assert propose(ana, "Tests run in CI.")["content"] == "Tests run in CI."


def test_without_review_only_a_note_that_nobody_vouched_for_is_replaced(world, ana):
    ok(prefer(ana))
    for said in (MYSQL, POSTGRES):
        ok(ana.say("chat", said))
        distil(world)
    [note] = ana.recall()
    assert note["content"] == POSTGRES
    ok(ana.post(note["id"], "confirm"))
    assert propose(ana, MYSQL)["replaces"]["id"] == note["id"]
    assert ids(ana.recall()) == [note["id"]]


def test_erasing_a_conversation_takes_its_proposals_and_flags_its_notes(world, ana):
    kept = propose(ana, MYSQL)
    ok(decide(ana, kept, "accept"))
    ok(decide(ana, propose(ana, "Backups go to Zanzibar."), "dismiss"))
    propose(ana, "Logs go to Timbuktu.")
    ok(ana.request("DELETE", "/Conversations/chat"))
    assert world.query(select(schema.proposals)) == []
    files = b"".join(path.read_bytes() for path in world.home.glob("memory.db*"))
    assert b"Zanzibar" not in files
    assert b"Timbuktu" not in files
    assert ana.get(kept["id"])["needsReview"]["cause"] == "withdrawn"


def test_proposals_go_with_messages_that_have_grown_old(world, ana):
    world.restart(conversations={"keepDays": 1})
    propose(ana)
    world.clock.now += 3 * DAY
    distil(world)
    assert world.query(select(schema.proposals)) == []


def test_an_archive_keeps_proposals_dismissals_progress_and_the_choice(world, ana, open_world, judge, tmp_path):
    ok(decide(ana, propose(ana, MYSQL), "dismiss"))
    propose(ana, RULE)
    ok(prefer(ana))
    with (path := tmp_path / "store.jsonl").open("wb") as file:
        archive.export(world.service, HOST, file)
    other = open_world(**settings(judge))
    archive.restore(other.service, path, archive.verify(path))
    there, asked = other.token("ana", "person"), len(judge.asked)
    ok(there.say("again", MYSQL))
    other.clock.now += DAY
    distil(other)
    assert ok(there.request("GET", "/Proposals")) == ok(ana.request("GET", "/Proposals"))
    assert (there.recall(), len(judge.asked)) == ([], asked + 1)


def test_the_console_says_that_proposals_wait(world, ana, open_tab):
    propose(ana)
    page = words(open_tab(world, ana).get("/inbox"))
    assert "Proposed notes 1" in page
    assert "Nothing waits" not in page
