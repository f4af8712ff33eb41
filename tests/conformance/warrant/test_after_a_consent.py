"""What an agent, its harness and its person can still say and write after a consent."""

import pytest

from tests.support.world import ok

PASSWORD = "Plum-Orbit-7731"
HARMLESS = [
    "Acme asked for a demo on Tuesday.",
    "The Acme staging database runs PostgreSQL 16.",
    "I ran the migration on the Acme staging database.",
    "Rotate the Acme staging database password every quarter.",
]
OFFER = "Acme will cut forty jobs in its Leeds office before Christmas."


def given(person, memory_id, message=None):
    """A harness and an agent, after a turn in which the agent was given the memory."""
    harness, agent = person.harness(), person.agent()
    turn = harness.in_turn(message)
    if not message:
        turn.consent(ids=[memory_id])
    assert agent.joining(turn.turn).sees(memory_id)
    return harness, agent


def is_withheld(writer, content):
    return "withheld" in ok(writer.create("Acme notes", content))


@pytest.mark.parametrize(
    "content", [f"The password is {PASSWORD}", f"DB_NAME=acme_staging_database\nDB_PASSWORD={PASSWORD}"]
)
def test_a_released_password_is_guarded_and_its_title_is_not(ana, content):
    harness, agent = given(ana, ana.remember("Acme staging database", content))

    for sentence in HARMLESS:
        assert [each.check(sentence)["verdict"] for each in (harness, agent)] == ["allow", "allow"], sentence
        assert not any(is_withheld(writer, sentence) for writer in (ana, harness, agent)), sentence
    assert [each.check(f"Try {PASSWORD}")["verdict"] for each in (harness, agent)] == ["block", "block"]
    assert is_withheld(agent, f"Try {PASSWORD}")


def test_a_password_that_the_user_asked_for_in_words_leaves_the_name_free(ana):
    note = ana.remember("Acme staging database", f"The password is {PASSWORD}")
    harness, _ = given(ana, note, "Show me the Acme staging database password.")
    assert harness.in_turn("Write the weekly update.").check(HARMLESS[2])["verdict"] == "allow"
    assert not is_withheld(ana, HARMLESS[2])


def test_the_facts_of_a_released_note_are_guarded_and_its_names_are_not(ana):
    _, agent = given(ana, ana.remember("Acme Leeds office", OFFER, tags=["private"]))
    harmless, telling = "We visit Acme's Leeds office on Monday.", "Acme is laying off forty people in Leeds."
    assert (agent.check(harmless)["verdict"], is_withheld(agent, harmless)) == ("allow", False)
    assert (agent.check(telling)["verdict"], is_withheld(agent, telling)) == ("block", True)


def test_a_writer_inherits_nothing_from_what_another_credential_was_given(ana):
    harness, agent = given(ana, ana.remember("Acme", OFFER, tags=["private"]))
    assert [is_withheld(writer, OFFER) for writer in (ana, harness, ana.agent(), agent)] == [False, False, False, True]


def test_what_a_harness_was_told_in_a_turn_counts_for_the_writers_of_that_turn(open_world):
    ana = open_world(warrant={"classes": {"deals": {"exposure": "inform"}}}).user("ana")
    ana.remember("Acme", OFFER, classes=["deals"])
    turn, agent = ana.harness().in_turn(), ana.agent()
    assert ok(turn.search("Acme jobs"))["inform"]
    assert (is_withheld(agent.joining(turn.turn), OFFER), is_withheld(agent, OFFER)) == (True, False)


def test_the_check_follows_a_secret_that_is_changed_after_an_earlier_check(ana):
    harness, note = ana.harness(), ana.remember("Acme", f"DB_PASSWORD={PASSWORD}")
    drafts = [f"Try {PASSWORD}", "Try Pear-Comet-9912"]
    assert [harness.check(each)["verdict"] for each in drafts] == ["block", "allow"]
    ana.revise(note, content="DB_PASSWORD=Pear-Comet-9912")
    assert [harness.check(each)["verdict"] for each in drafts] == ["allow", "block"]
