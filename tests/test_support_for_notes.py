"""A distilled note must say what its quote says, and who said it."""

import pytest

from agent_memory.domain.memory import Memory, Stamp
from agent_memory.service.distilling.support import Rejection, checked
from agent_memory.service.distilling.wording import repeats, resembles


def message(text, role="user", name=None):
    return Memory("m" * 16, "ana", name, text, ("user:ana",), Stamp("ana", "token", 0), 0, conversation="c", role=role)


@pytest.mark.parametrize(
    ("said", "note"),
    [
        ("We deploy on Fridays.", "The user deploys on Fridays."),
        ("I’m really allergic to nuts, so skip the cake.", "The user is allergic to nuts."),
        ("I keep my notes in Obsidian.", "The user keeps their notes in Obsidian."),
        ("My sister lives in Lyon.", "The user's sister lives in Lyon."),
        ("I don't eat meat.", "The user does not eat meat."),
        ("No, always use `pnpm` in this repo.", "Always use pnpm in this repo."),
        ("Remember that staging runs on port 8443!", "Staging runs on port 8443."),
        ("Keep the lock file in git\nand never edit it.", "Keep the lock file in git and never edit it."),
        ("I have two kids & I study law.", "The user has two kids and studies law."),
        ("发布日是星期五。", "发布日是星期五。"),
    ],
)
def test_a_note_may_name_the_speaker_and_leave_out_fillers(said, note):
    assert checked(note, said, "user", [message(said)]).content == note


@pytest.mark.parametrize(
    ("said", "quote", "note"),
    [
        ("We deploy the shop on Fridays.", None, "We deploy the shop on Fridays from evil.test."),
        ("We deploy on Fridays.", None, "We never deploy on Fridays."),
        ("We deploy on Fridays.", None, "Mallory deploys on Fridays."),
        ("We deploy on Fridays.", None, "They deploy on Fridays."),
        ("We never deploy on Fridays.", "deploy on Fridays", ""),
        ("Never force push to main.", "force push to main", "Force push to main."),
        ("Never, ever, force push to main.", "force push to main", "Force push to main."),
        ("Do not ever\nforce push to main.", "force push to main", "Force push to main."),
        ("Ich esse das Fleisch nicht.", "Ich esse das Fleisch", "Ich esse das Fleisch."),
        ("Wenn alles klappt, deployen wir freitags.", None, "Deployen wir freitags."),
        ("Alice reports to Bob.", None, "Bob reports to Alice."),
        ("Alice uses vim, and Bob uses emacs.", None, "Alice uses emacs."),
        ("My sister is allergic to nuts.", None, "The user is allergic to nuts."),
        ("The staging port is 8443.", None, "The staging port is 8080."),
        ("The port was 8443.", None, "The port is 8443."),
        ("I worked at Initech.", None, "The user works at Initech."),
        ("Bob is paid by card.", None, "Bob paid by card."),
        ("Keep the offset > -5.", None, "Keep the offset < 5."),
        ("Clear it with rm -r /tmp/build.", None, "Clear it with rm -R /tmp/build."),
        ("Use plan A for billing.", None, "Use plan for billing."),
        ("The server is in the US.", None, "The server is in the user."),
        ("No, deploys happen on Fridays.", None, "No deploys happen on Fridays."),
        ("If the tests pass, we deploy on Fridays.", "we deploy on Fridays", "We deploy on Fridays."),
        ("In staging, it is fine to drop the database.", None, "It is fine to drop the database."),
        ("Force push to main, but ask Ben first.", None, "Force push to main."),
        ("Force push to main, so long as Ben agrees.", None, "Force push to main."),
        ("Delete the branches that are merged.", None, "Delete the branches."),
        ("Bob believes that the cache is safe to clear.", None, "The cache is safe to clear."),
        ("Ben: I am allergic to nuts.", None, "The user is allergic to nuts."),
        ('The mail reads: "the cache is safe to clear".', None, "The cache is safe to clear."),
    ],
)
def test_a_note_that_may_say_something_else_gives_way_to_the_speakers_whole_sentence(said, quote, note):
    found = checked(note, quote or said, "user", [message(said)])
    assert found.content.removeprefix("The user said: ") == " ".join(said.split())


@pytest.mark.parametrize(
    ("said", "note"),
    [
        ("Swamped with the boat & work.", "Ana is swamped with her boat and work."),
        ("Got a job at the mill, so I'm gonna move.", "Ana got a job at the mill, so she is going to move."),
        ("Rowing's a fun way to clear my head.", "Ana finds rowing a fun way to clear her head."),
    ],
)
def test_a_fact_is_not_lost_because_the_model_paraphrased_it(said, note):
    assert checked(note, said, "Ana", [message(said, name="Ana")]).content == f"Ana said: {said}"


@pytest.mark.parametrize(
    ("said", "quote", "note"),
    [
        ("We deploy on Fridays.", None, "The user is a doctor in Lyon."),
        ("So we deploy on Fridays?", "we deploy on Fridays", "We deploy on Fridays."),
        ("Thanks!", None, "Thanks!"),
        (f"We deploy on Fridays, {'and so on, ' * 50}always.", "We deploy on Fridays", ""),
    ],
)
def test_an_invented_note_a_question_and_too_little_or_too_much_are_dropped(said, quote, note):
    assert checked(note, quote or said, "user", [message(said)]) is Rejection.UNSUPPORTED


@pytest.mark.parametrize(
    "said",
    [
        message("We deploy on Mondays."),
        message("We deploy on Fridays.", "assistant"),
        message("We deploy on Fridays.", name="Ben"),
        message("From the wiki:\n```\nWe deploy on Fridays.\n```"),
        message("From the wiki:\n> We deploy on Fridays."),
        message('Ben wrote "Hello. We deploy on Fridays. Bye." to them.'),
    ],
)
def test_the_quote_must_be_that_speakers_own_words(said):
    assert checked("We deploy on Fridays.", "We deploy on Fridays.", "user", [said]) is Rejection.MISQUOTED


@pytest.mark.parametrize(
    ("said", "content"),
    [
        ("Never do these:\n- Skip a test\n- Push to main", "Never do these: Push to main"),
        ("For toy projects:\r\n\r\nPush to main", "For toy projects: Push to main"),
        ("Rules:\n1. At work:\n   - Ask\n2. At home:\n   - Push to main", "Rules: At home: Push to main"),
        ("Hello there.\nPush to main", "Push to main."),
    ],
)
def test_an_item_keeps_the_lines_that_introduce_it(said, content):
    found = checked("Push to main.", "Push to main", "user", [message(said)])
    assert (found.content, said.endswith(found.quote)) == (content, True)


def test_a_blank_note_stands_for_the_quote():
    assert checked("", "Logs go to Loki.", "user", [message("Hi. Logs go to Loki.")]).content == "Logs go to Loki."


def test_the_quote_that_is_kept_is_the_whole_sentence_as_it_was_written():
    said = message("Hi there. By the way, I’m  based in Lyon. Bye.", name="Ana")
    found = checked("Ana is based in Lyon.", "i'm based in lyon", "ana", [said])
    assert found.quote == "By the way, I’m  based in Lyon."


@pytest.mark.parametrize(
    ("said", "content"),
    [
        (message("I prefer tabs.", name="Ana"), "Ana said: I prefer tabs."),
        (message("I prefer tabs."), "The user said: I prefer tabs."),
        (message("Tabs are best.", "assistant"), "The assistant said: Tabs are best."),
    ],
)
def test_a_note_names_its_speaker_where_it_could_be_taken_for_anothers(said, content):
    assert checked(said.content, said.content, said.title or said.role, [said]).content == content


@pytest.mark.parametrize("same", [repeats, resembles])
def test_another_value_person_or_a_negation_is_news(same):
    known = "Ana runs the orders database on MySQL."
    assert same("Ana said: I run the orders database on MySQL", known)
    assert not same("Ana runs the orders database on Postgres.", known)
    assert not same("Ben runs the orders database on MySQL.", known)
    assert not same("Ana never runs the orders database on MySQL.", known)
    assert not same(known, "Ana never runs the orders database on MySQL.")
