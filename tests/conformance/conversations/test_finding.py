"""How messages rank, among themselves and beside notes."""

from tests.support.world import ok

QUESTION, ANSWER = "What did you name the new puppy?", "Biscuit, after my aunt's bakery."
OTHERS = ["We walked in the park.", "The cat needs its shots.", "My sister has a hamster.", "It rained."]


def found(caller, query, **params):
    return [each["content"] for each in caller.recall(query, **params)]


def test_an_answer_is_found_by_the_words_of_its_question(ana):
    for number, text in enumerate(OTHERS):
        ok(ana.say(f"other-{number}", text))
    ok(ana.say("chat", QUESTION, ANSWER))
    assert set(found(ana.agent(), "what is the new puppy's name", limit=2)) == {QUESTION, ANSWER}
    assert found(ana.agent(), "what is the new puppy's name", relevant=True) == [QUESTION, ANSWER]


def test_a_hidden_message_lends_nothing(ana):
    for number, text in enumerate(OTHERS):
        ok(ana.say(f"other-{number}", text))
    ok(ana.say("chat", f"PRIVATE: {QUESTION}", ANSWER))
    assert ANSWER not in found(ana.agent(), "what is the new puppy's name", limit=2)


def test_chatter_does_not_crowd_out_a_note(ana):
    ana.remember("Deploy day", "We deploy on Thursdays, after the standup.")
    ok(ana.say("chat", *(f"When do we deploy? I asked {number} times." for number in range(60))))
    hits = ana.agent().recall("when do we deploy", limit=3)
    assert [each["kind"] for each in hits] == ["note", "message", "message"]
    assert [each["score"] for each in hits] == sorted((each["score"] for each in hits), reverse=True)


def test_a_message_passes_a_note_that_is_not_relevant(ana):
    ana.remember("Boiler", "It is serviced in March.")
    ok(ana.say("chat", QUESTION))
    assert found(ana, "name of the puppy")[0] == QUESTION
    assert [[each["kind"] for each in ana.recall("puppy", kind=kind)] for kind in ("note", "message")] == [
        ["note"],
        ["message"],
    ]


def test_a_session_can_leave_out_its_own_messages(ana):
    ana.remember("Puppy", "It is a beagle.")
    ok(ana.say("now", QUESTION))
    ok(ana.say("earlier", OTHERS[1]))
    assert set(found(ana, "puppy", exceptConversation="now")) == {"It is a beagle.", OTHERS[1]}
    assert found(ana, None, kind="message", exceptConversation="now") == [OTHERS[1]]


def test_small_talk_is_relevant_to_nothing_and_a_fact_is_to_its_question(ana):
    fact = "By the way, our staging cluster is called Heron."
    ok(ana.say("chat", "Is the commit done?", "ok", "one", "Acknowledged, ready for the follow-up.", fact))
    assert [found(ana, each, relevant=True) for each in ("cheers", "y", "which cluster do we use for staging?")] == [
        [],
        [],
        [fact],
    ]
