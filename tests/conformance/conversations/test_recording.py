"""What is kept of a conversation, who gets it, and how it goes away."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from agent_memory.common.times import DAY
from tests.support.world import citing, new_id, ok, refusal

TALK = ["Which port does the ledger service use?", "It listens on 7040.", "Thanks, that was it."]


def test_a_message_is_a_memory_that_names_its_conversation_speaker_and_time(ana):
    message = {"role": "user", "content": TALK[0], "name": "Ana", "at": "2029-05-01T10:00:00Z", "id": new_id()}
    assert ok(ana.agent().say("chat-1", message, {"role": "assistant", "content": TALK[1]}))["added"] == 2

    first, second = (ana.agent().recall(each, limit=1)[0] for each in ("which port", "listens on 7040"))
    assert [first[name] for name in ("id", "kind", "conversation", "role", "speaker", "at")] == [
        *(message["id"], "message", "chat-1", "user", "Ana", "2029-05-01T10:00:00.000Z")
    ]
    assert (second["speaker"], second["scopes"]) == ("assistant", ["user:ana"])
    assert ana.get(ana.remember())["kind"] == "note"


def test_instructions_tool_output_and_blanks_are_not_kept(ana):
    others = [{"role": role, "content": "Be brief."} for role in ("system", "developer", "tool")]
    reply = ok(ana.say("chat", *others, {"role": "assistant", "content": None}, " ", "Hello."))
    assert [each["result"] for each in reply["messages"]] == ["ignored"] * 5 + ["created"]


@pytest.mark.parametrize(
    ("requests", "kept"),
    [
        (["ab", "ab"], "ab"),
        (["a", "a"], "a"),
        (["ab", "abcd"], "abcd"),
        (["abcd", "cdef"], "abcdef"),
        (["ab", "cd", "ab"], "abcd"),
        (["ab", "ac"], "abac"),
        (["ab", "a"], "aba"),
        (["abab", "abab"], "abab"),
    ],
)
def test_without_ids_a_retry_or_a_resent_history_adds_nothing_and_a_repeated_word_does(ana, requests, kept):
    for each in requests:
        ok(ana.say("chat", *each))
    assert "".join(ana.said("chat")) == kept


def test_a_resent_history_passes_over_what_is_erased_or_hidden(ana):
    history = [*TALK, "PRIVATE: we sell the firm.", "Noted."]
    sent = ok(ana.agent().say("chat", *history))["messages"]
    ok(ana.post(sent[1]["id"], "erase"))
    assert ok(ana.agent().say("chat", *history, "Bye."))["added"] == 1
    assert ana.said("chat") == [history[0], *history[2:], "Bye."]


def test_a_history_is_taken_as_chat_apis_have_it_and_a_bad_message_is_named(ana):
    picture, text = {"type": "image_url", "image_url": {"url": "x"}}, {"type": "text", "text": TALK[0]}
    history = [
        {"role": "user", "content": [picture, text]},
        {"role": "assistant", "tool_calls": [{"id": "1"}]},
        {"role": "tool", "content": "7040" * 9000, "tool_call_id": "1"},
    ]
    assert (ok(ana.say("chat", *history))["added"], ana.said("chat")) == (1, TALK[:1])
    response = ana.say("chat", "Hello.", {"role": "user", "content": "Hi.", "at": "soon"})
    assert (*refusal(response), response.json()["index"]) == (400, "invalid_at", 1)


def test_a_message_cannot_be_pinned_or_take_the_place_of_a_note(ana):
    message = ok(ana.say("chat", TALK[0]))["messages"][0]["id"]
    assert refusal(ana.post(message, "pin")) == refusal(ana.link(message, ana.remember())) == (409, "not_a_note")


def test_retries_that_race_add_each_message_once(ana):
    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(lambda _: ok(ana.say("chat", *TALK)), range(4)))
    assert (sum(each["added"] for each in replies), ana.said("chat")) == (3, TALK)


def test_an_id_is_stored_once_and_never_stands_for_other_words(ana, ben):
    message = {"role": "user", "content": TALK[0], "id": new_id()}
    assert [ok(ana.say(each, message))["added"] for each in ("chat", "chat", "fork")] == [1, 0, 0]
    for caller, changed in [(ana, {"content": "Other words."}), (ben, {}), (ana, {"id": ana.remember()})]:
        response = caller.say("other", "Lost with it.", message | changed)
        assert (*refusal(response), response.json()["index"]) == (409, "id_unavailable", 1)
        assert caller.said("other") == []
    assert refusal(ana.say("chat", message, message)) == (400, "duplicate_id")


def test_two_owners_use_one_id_and_neither_reads_the_other(ana, ben):
    ok(ana.sending({"Memory-Scope": "global"}).say("chat", TALK[0]))
    ok(ben.say("chat", TALK[1]))
    assert (ana.said("chat"), ben.said("chat"), ben.said("chat", owner="ana")) == ([TALK[0]], [TALK[1]], [])
    ok(ana.say("shared", TALK[2], scopes=["global"]))
    assert ben.said("shared", owner="ana") == [TALK[2]]
    assert refusal(ana.say("chat", "Hello.", scopes=["team:other"])) == (403, "scope_not_writable")


def test_conversations_are_listed_by_project_and_read_in_pages(ana):
    ok(ana.sending({"Memory-Project": "shop"}).say("old", *TALK))
    ok(ana.say("new", "Hello.", project="blog"))
    listed = [(each["id"], each["project"], each["messageCount"]) for each in ana.conversations()]
    assert listed == [("new", "blog", 1), ("old", "shop", 3)]
    assert [each["id"] for each in ana.sending({"Memory-Project": "shop"}).conversations()] == ["old"]
    page = ok(ana.request("GET", "/Conversations/old", params={"limit": 2}))
    assert ana.said("old", after=page["next"]) == TALK[2:]


def test_listings_bootstraps_and_candidates_have_notes_alone(ana):
    ok(ana.say("chat", *TALK))
    written = ok(ana.create("Ledger port", TALK[0]))
    started = [ana.bootstrap(q=TALK[0])["memories"], ana.bootstrap(map=True)["listed"]]
    assert [[each["id"] for each in some] for some in (ana.recall(), *started)] == [[written["id"]]] * 3
    assert (written["candidates"], len(ana.recall(kind="message"))) == ([], 3)


def test_an_erased_conversation_is_in_no_file_and_does_not_come_back(world, ana, ben):
    message = {"role": "user", "content": "The ledger runs on zanzibarite.", "id": new_id()}
    ok(ana.say("chat", message))
    ok(ben.say("chat", TALK[0]))
    assert refusal(ana.agent().request("DELETE", "/Conversations/chat")) == (403, "person_required")
    assert refusal(ben.request("DELETE", "/Conversations/chat?owner=ana")) == (404, "conversation_not_found")

    assert ok(ana.request("DELETE", "/Conversations/chat"))["erased"] == 1
    assert not any(b"zanzibarite" in each.read_bytes() for each in world.home.rglob("*") if each.is_file())
    assert ok(ana.say("chat", message))["added"] == 0
    assert (ana.conversations(), ben.said("chat")) == ([], [TALK[0]])


def test_messages_are_erased_some_days_after_they_were_stored_and_notes_stay(open_world):
    world = open_world(conversations={"keepDays": 30})
    ana = world.user("ana")
    cited = ok(ana.say("old", *TALK))["messages"][0]["id"]
    note = ana.remember(evidence=citing(cited))
    world.clock.now += 20 * DAY
    ok(ana.say("imported", {"role": "user", "content": "Hello.", "at": "2020-01-01"}))
    world.clock.now += 11 * DAY
    world.service.worker.plan()
    assert world.service.worker.run_due()
    assert ([each["id"] for each in ana.conversations()], ana.get(cited)["erased"]) == (["imported"], True)
    assert ana.get(note)["needsReview"] is None
