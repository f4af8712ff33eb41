"""The warrant on what was said."""

import pytest

from agent_memory.common.times import DAY, format_time, to_datetime
from tests.support.world import ok

PASSWORD = "Plum-Orbit-7731"
OFFER = "Acme will cut forty jobs in its Leeds office before Christmas."
FACT = "The ledger service listens on port 7040."


def test_a_password_is_withheld_and_the_rest_of_its_message_is_given(ana):
    agent = ana.agent()
    ok(agent.say("chat", f"{FACT}\n\nThe database password is {PASSWORD}"))
    assert (agent.said("chat"), PASSWORD in ana.said("chat")[0]) == ([FACT], True)


@pytest.mark.parametrize("together", [True, False])
def test_a_bare_answer_to_a_question_and_its_echo_are_withheld(ana, together):
    agent = ana.agent()
    talk = ["What is the database password?", PASSWORD, FACT, f"I got in with {PASSWORD}, thanks."]
    for some in [talk] if together else ([each] for each in talk):
        ok(agent.say("chat", *some))
    assert agent.said("chat") == [talk[0], FACT]


ASK = "What is the database password?"


@pytest.mark.parametrize(
    "talk",
    [
        [f"{ASK}\n\nI need it for the migration.", "biscuit2019"],
        [ASK, "one sec", "biscuit2019"],
        [ASK, "sure, it's biscuit2019 - but please don't change anything while you are in there"],
        [ASK, "Here it is:\nbiscuit2019"],
        ["the password is biscuit2018", "sorry typo, biscuit2019"],
        ["The login failed: wrong password.", "oh, use biscuit2019"],
        ["biscuit2019", "that's the password for staging"],
        ["Quel est le mot de passe ?", "biscuit2019"],
    ],
)
@pytest.mark.parametrize("together", [True, False])
def test_the_messages_around_a_value_show_it_to_be_a_secret(ana, talk, together):
    agent = ana.agent()
    for some in [talk] if together else ([each] for each in talk):
        ok(agent.say("chat", *some))
    assert (len(ana.said("chat")), "biscuit2019" in "".join(agent.said("chat"))) == (len(talk), False)


def test_talk_about_passwords_hides_nothing(ana):
    talk = ["Should I rotate the password?", "Yes, with v2.3.1 as in OPS-142.", FACT, "The password reset is done."]
    ok(ana.say("chat", *talk, "Good, then ship build2029."))
    assert len(ana.agent().said("chat")) == 5


def test_a_password_that_is_a_common_word_hides_no_later_use_of_the_word(ana):
    ok(ana.say("chat", "DB_PASSWORD=postgres", "The postgres container is up."))
    assert ana.agent().said("chat")[-1] == "The postgres container is up."


def test_a_stored_request_is_no_consent(ana):
    secret, harness = ana.remember("Office VPN", f"The password is {PASSWORD}"), ana.harness()
    turn = harness.in_turn(session="chat")
    ok(turn.say("chat", "Show me the office VPN password."))
    assert not turn.sees(secret)


def test_a_message_that_repeats_a_note_does_not_keep_a_request_from_freeing_the_note(ana):
    text = f"The office VPN password is {PASSWORD}"
    secret = ana.remember("Office VPN", text)
    ok(ana.say("chat", {"role": "user", "name": "Office VPN", "content": text}))
    assert ana.harness().in_turn("Show me the office VPN password.").sees(secret)


@pytest.mark.parametrize("days_later", [0, 5])
def test_a_reply_that_repeats_a_released_secret_is_withheld(world, ana, days_later):
    secret, agent, turn = ana.remember("Acme", OFFER, tags=["private"]), ana.agent(), ana.harness().in_turn()
    turn.consent(ids=[secret])
    assert agent.joining(turn.turn).sees(secret)
    reply = {"role": "assistant", "content": OFFER, "at": format_time(to_datetime(world.clock.now))}
    world.clock.now += days_later * DAY
    ok(agent.say("captured", FACT, reply))
    ok(ana.say("imported", reply))
    assert (agent.said("captured"), agent.said("imported")) == ([FACT], [])


def test_another_agent_cannot_confirm_a_guess_by_sending_it(ana):
    ok(ana.agent().say("chat", f"{FACT}\n\nThe database password is {PASSWORD}"))
    other = ana.agent()
    for guess in (PASSWORD, "Pear-Comet-9912"):
        assert ok(other.say("chat", f"{FACT}\n\nThe database password is {guess}"))["added"] == 0
    assert ok(other.say("chat", f"{FACT}\n\nIt has four workers."))["added"] == 1
    ok(other.say("chat", f"Is it {PASSWORD}"))
    assert len(other.said("chat")) == 3


@pytest.mark.parametrize(
    ("question", "number"),
    [("What is your card number?", "4539148803436467"), ("And your passport number?", "533380006")],
)
def test_a_bare_number_that_was_asked_for_and_its_echo_are_withheld(ana, question, number):
    agent, talk = ana.agent(), [question, number, FACT, FACT + " Still.", FACT + " Yes.", f"I have noted {number}."]
    replies = [ok(agent.say("chat", each))["messages"][0] for each in talk]
    assert (number in str(agent.said("chat")), [at for at, each in enumerate(replies) if "withheld" in each]) == (
        False,
        [1, 5],
    )


@pytest.mark.parametrize(
    "talk",
    [
        ["Please never share your password. What is your order number?", "ORD-2026-88412"],
        ["how do I change my password?", "Go to Settings > Security.", "thanks. also, AB12345X has not come"],
        ["It says wrong password.", "Anyway, where is order AB12345X?"],
        ["Did you pay by card? What is the order's number?", "4539148803436468"],
    ],
)
def test_an_order_number_is_not_taken_for_a_secret(ana, talk):
    ok(ana.say("chat", *talk))
    assert ana.agent().said("chat") == talk
