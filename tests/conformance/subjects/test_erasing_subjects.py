"""An export has all of a subject, and an erasure leaves none of it."""

import json
from types import SimpleNamespace

from sqlalchemy import select

import agent_memory
from agent_memory.common.times import DAY
from agent_memory.contract.recall import SEARCH
from agent_memory.store import schema
from tests.support.listening import over_sse
from tests.support.world import citing, ids, ok, refusal

WHO = "quokka@example.com"
PLACES = "title content tag key value source older withdrawn reason part secret said speaker chat turn need id project"
WORDS = [f"wombat{each}" for each in PLACES.split()]


def live(subject, page, animal):
    """Leave words in every place that can hold them."""
    note = f"{animal}id-0123456789"
    fields = {"tags": [f"{animal}tag"], "metadata": {f"{animal}key": f"{animal}value"}, "source": f"{animal}source"}
    fields |= {"project": f"{animal}project", "evidence": citing(page)}
    ok(subject.put(note, title=f"{animal}title", content=f"{animal}older", **fields))
    subject.revise(note, content=f"Leave it with the {animal}content next door.\n\n<private>{animal}part</private>")
    for each in (note, page):
        ok(subject.post(each, "pin"))
        ok(subject.watch(each))
    subject.withdraw(subject.remember("Gone", f"{animal}withdrawn"), reason=f"{animal}reason")
    subject.remember("Password", f"FTP_PASS={animal}secret-4")
    ok(subject.say(f"{animal}chat", {"role": "user", "name": f"{animal}speaker", "content": f"{animal}said"}))
    subject.in_turn(f"Show me the FTP password. {animal}turn").recall("FTP password")
    ok(subject.warrant("escalations", need=f"{animal}need"))


def everything(world):
    world.service.audit.flush()
    return {table.name: world.query(select(table)) for table in schema.metadata.sorted_tables}


def test_an_export_has_every_word_and_an_erasure_leaves_none(world, shop, root, app, bob):
    page = shop.remember(scopes=["team:help"])
    live(bob, page, "numbat")
    before, of_bob = everything(world), ok(app.of_subject("GET", "bob", "/export"))
    live(app.subject(WHO), page, "wombat")
    exported = json.dumps(ok(app.of_subject("GET", WHO, "/export")))
    assert ([word for word in [*WORDS, page] if word not in exported], "numbat" in exported) == ([], False)

    assert ok(app.of_subject("DELETE", WHO)) == {"id": WHO, "erased": 4}
    after = everything(world)
    assert {name for name in before if before[name] != after[name]} == {"changes", "decisions"}
    files = [each.read_bytes() for each in world.home.rglob("*") if each.is_file()]
    assert not [each for each in [*files, str(after).encode()] if b"wombat" in each or b"quokka" in each]
    assert ok(app.of_subject("GET", "bob", "/export")) == of_bob
    assert [each["reason"] for each in root.log() if each["event"] == "erase"] == ["a subject, with 4 memories"]
    assert ok(app.of_subject("DELETE", WHO))["erased"] == 0


def test_an_erased_subject_starts_afresh_on_every_node(world, app, alice):
    said = {"role": "user", "id": "the-same-id-as-before", "content": "I live in Elm Street."}
    with world.another_node() as other:

        def found():
            viewer = other.authenticator.by_token(app.token).for_subject("alice")
            return [each.content for each in other.run(SEARCH, viewer, fields={"q": "street"}).memories]

        ok(alice.say("main", said, "Noted, a street in Leeds."))
        assert len(found()) == 2
        ok(app.of_subject("DELETE", "alice"))
        assert ok(alice.say("main", said | {"content": "I live in Oak Street."}))["added"] == 1
        assert found() == ["I live in Oak Street."]


def test_an_erasure_breaks_no_other_stream_or_cursor(app, alice, bob):
    watched = bob.remember()
    ok(bob.watch(watched))
    alice.remember()
    cursor = bob.events()["cursor"]
    with over_sse(bob) as stream:
        alice.remember()
        ok(app.of_subject("DELETE", "alice"))
        bob.revise(watched, content="Changed.")
        assert stream.until(watched) == []
    assert ids(bob.events(cursor)["events"]) == [watched]


def test_one_memory_or_conversation_of_a_subject_can_be_erased(world, shop, app, alice, bob):
    page, secret = shop.remember(scopes=["team:help"]), alice.remember("Password", "FTP_PASS=wombat-4-lantern")
    ok(alice.say("main", "I live in a wombat burrow."))
    bob.in_turn("I live in a numbat burrow.")
    for caller in (alice.sending({"Memory-As": "agent"}), alice.in_turn()):
        assert refusal(caller.post(secret, "erase")) == (403, "person_required")
    assert alice.post(page, "erase").status_code == 404
    assert ok(alice.post(secret, "erase"))["memory"]["erased"]
    assert ok(alice.request("DELETE", "/Conversations/main"))["erased"] == 1
    assert "wombat" not in str(everything(world))
    assert ok(app.of_subject("GET", "bob", "/export"))["turns"][0]["text"] == "I live in a numbat burrow."


def test_the_time_for_which_messages_are_kept_holds_for_subjects(open_world):
    world = open_world(conversations={"keepDays": 2})
    alice = world.user("shop").application().subject("alice")
    ok(alice.say("main", "I live in Elm Street."))
    world.clock.now += 4 * DAY
    world.service.worker.plan()
    world.service.worker.run_due()
    assert alice.said("main") == []


def test_the_host_finds_a_subjects_memories_and_its_sinks_hear_of_the_erasure(world, app, alice, request):
    heard = []
    sink = SimpleNamespace(write=lambda *_: None, withdraw=lambda memory, _: heard.append((memory.id, memory.erased)))
    request.addfinalizer(agent_memory.register_memory_sink(sink))
    stored = [alice.remember(), ok(alice.say("main", "Hello."))["messages"][0]["id"]]
    assert [each.id for each in agent_memory.scan_memories(home=world.home)] == stored
    ok(app.of_subject("DELETE", "alice"))
    assert heard == [(each, True) for each in stored]


def test_an_administrator_finds_a_subject_that_has_only_spoken_in_a_turn(world, root, alice):
    alice.in_turn("I live in a wombat burrow.")
    assert "wombat" in root.of_subject("GET", "alice", "/export").text
    ok(root.of_subject("DELETE", "alice"))
    assert "wombat" not in str(everything(world))


def test_what_another_node_had_yet_to_log_does_not_come_back(world, app, alice):
    ok(alice.put("wombat-0123456789", title="Address", content="Elm Street."))
    with world.another_node() as other:
        assert other.run(SEARCH, other.authenticator.by_token(app.token).for_subject("alice"), fields={}).memories
        ok(app.of_subject("DELETE", "alice"))
    assert "wombat" not in str(everything(world))
