"""The commands for subjects, and the options for metadata and time."""

import json

import pytest

from agent_memory import AgentMemory
from tests.support.world import SECRET, ids


@pytest.fixture
def admin(command):
    """An administrator's credential, as the environment has it."""
    command.run("recall")
    return {"AGENT_MEMORY_TOKEN": command.run("token", "create", "admin", "--kind", "person")}


@pytest.fixture
def bot(command, admin):
    """The key of an application that runs as another user."""
    command.run("user", "add", "bot")
    return {"AGENT_MEMORY_TOKEN": command.run("token", "create", "bot", "--kind", "harness", "--subjects")}


def found(command, *options, **environment):
    return set(ids(command.json("recall", *options, **environment)["memories"]))


def test_metadata_keeps_its_types_and_filters_a_search(command):
    given = ["size=5", "paid=true", "order=007", "version=1.10", "url=a=b,c", "none=", "id=12345678901234567890"]
    small = command.run("remember", "Small order.", *(f"--meta={each}" for each in given))
    large = command.run("remember", "Large order.", "--meta", "size=40")

    texts = dict(each.split("=", 1) for each in given)
    assert command.json("get", small)["memory"]["metadata"] == texts | {"size": 5, "paid": True}
    assert '{"size": 40}' in command.run("get", large)
    assert found(command, "order", "--meta", "order=007", "--meta", "paid=true") == {small}
    assert found(command, "--meta", "size=5", "--meta", "size=40") == {small, large}
    assert found(command, "--meta", "size.gt=5", "--meta", "size.lte=40") == {large}
    assert found(command, "--since", "2020-01-01", "--until", "2999-01-01") == {small, large}
    assert found(command, "--until", "2020-01-01") == found(command, "--since", "2999-01-01") == set()


@pytest.mark.parametrize(
    "line",
    [
        "remember Tea. --meta size",
        "remember Tea. --meta =5",
        "remember Tea. --meta a=1 --meta a=2",
        "remember Tea. --meta a.b=1",
        "remember Tea. --subject=",
        "remember Tea. --subject alice --person",
        "remember Tea. --subject alice --scope global",
        "recall --meta a=1 --meta a.gt=2",
        "recall --meta a.gt=1 --meta a.gt=2",
        "recall --meta a.near=1",
        "recall --since yesterday",
        "recall --subject=",
    ],
)
def test_an_option_that_cannot_be_followed_is_refused(command, line):
    done = command.attempt(*line.split())
    assert (done.returncode in (1, 2), "internal" in done.stderr, found(command)) == (True, False, set())


def test_a_subjects_notes_are_its_own_and_its_secrets_are_withheld(command, bot, admin):
    ours = command.run("remember", "Likes tea.", "--subject", "alice")
    theirs = command.run("remember", "Likes tea.", "--subject", "alice", **bot)
    command.run("remember", SECRET, "--subject", "alice", **bot)

    assert found(command, "--subject", "alice") == {ours}
    assert found(command, "--subject", "alice", **bot) == {theirs}
    assert found(command, "--subject", "Alice") == found(command) == found(command, "--person", **admin) == set()
    assert "subject_required" in command.error("recall", **bot)
    assert "application_key_required" in command.error("recall", "--subject", "alice", **admin)
    with AgentMemory(command.home) as memory:
        assert [(each.id, each.project) for each in memory.subject("alice").recall()] == [(ours, None)]


def test_only_a_person_or_the_application_lists_exports_and_erases(command, bot, admin):
    command.run("remember", SECRET, "--subject", "alice", **bot)
    command.run("remember", "Likes tea.", "--subject", "bob")

    for line in ("list", "export alice", "erase alice --yes"):
        assert "person_required" in command.error("subject", *line.split())
    assert [each["id"] for each in command.json("subject", "list", **bot)] == ["alice"]
    assert [each["user"] for each in command.json("subject", "list", **admin)] == ["bot", "admin"]
    assert "alice" not in (table := command.run("subject", "list", "--prefix", "b", **admin))
    assert "bob" in table
    for caller in (bot, admin):
        assert json.loads(command.run("subject", "export", "alice", **caller))["memories"][0]["content"] == SECRET
    assert "No subject" in command.attempt("subject", "export", "bob", **bot).stderr
    assert command.json("subject", "erase", "bob", "--yes", **bot)["erased"] == 0
    assert command.json("subject", "erase", "alice", "--yes", **bot)["erased"] == 1
    assert [each["id"] for each in command.json("subject", "list", **admin)] == ["bob"]


def test_erasing_a_subject_asks_and_takes_only_the_one_named(command, bot, admin):
    for subject, caller in (("alice", bot), ("alice", {}), ("alice2", bot)):
        command.run("remember", "Likes tea.", "--subject", subject, **caller)
    erase = ("subject", "erase", "alice")

    assert "Give --user: admin, bot" in command.error(*erase, "--yes", **admin)
    assert "yes_required" in command.error(*erase, "--user", "bot", **admin)
    assert command.at_a_terminal(b"y\nn\n", *erase, "--user", "bot").returncode == 1
    done = command.at_a_terminal(b"y\ny\n", *erase, "--user", "bot")

    assert (done.returncode, "subject of bot: 1." in done.stderr, "erased: 1." in done.stderr) == (0, True, True)
    left = [(each["id"], each["user"]) for each in command.json("subject", "list", **admin)]
    assert left == [("alice", "admin"), ("alice2", "bot")]


def test_erasing_a_user_says_that_their_subjects_stay_and_they_can_still_be_erased(command, bot, admin):
    command.run("remember", "Likes tea.", "--subject", "alice", **bot)
    command.run("user", "remove", "bot")

    assert "subject list --user bot" in command.attempt("erase", "--owner", "bot", "--yes", **admin).stderr
    assert command.json("erase", "--owner", "bot", **admin)["subjectsLeft"] == 1
    assert command.json("subject", "erase", "alice", "--yes", **admin)["erased"] == 1
    assert "subjectsLeft" not in command.json("erase", "--owner", "bot", **admin)
