"""Distilling and deciding from the command line, with no server."""

import json

import pytest

from agent_memory import AgentMemory
from agent_memory.access.principals import Kind
from agent_memory.embedded import LocalStore
from agent_memory.service import Service
from tests.support.distilling import settings

SAID = ["Backups run at midnight.", "Logs go to Loki."]


@pytest.fixture
def person(command, judge):
    """The environment of a person who has just had a conversation."""
    command.configure(settings(judge))
    with Service(command.home) as service:
        token = service.accounts.create_token(service.accounts.first_administrator(), Kind.PERSON)
    with AgentMemory(command.home) as memory:
        memory.add_messages("chat", [{"role": "user", "content": each} for each in SAID])
    return {"AGENT_MEMORY_TOKEN": token}


def test_a_person_distils_lists_accepts_and_dismisses(command, person):
    assert "person_required" in command.error("distil")
    assert "person_required" in command.error("proposals", "list")
    assert command.json("distil", **person)["proposed"] == 2
    assert command.json("distil", **person)["messages"] == 0
    assert f"quote    {SAID[0]}" in command.run("proposals", "list", **person)

    first, second = (each["id"] for each in command.json("proposals", "list", **person)["proposals"])
    command.run("proposals", "accept", first, "--title", "Backups", **person)
    command.run("proposals", "dismiss", second, **person)
    command.run("proposals", "accept-private", "on", **person)
    assert command.json("proposals", "list", **person) == {"proposals": [], "acceptPrivate": True}
    with AgentMemory(command.home) as memory:
        assert [(each.title, each.content) for each in memory.iter_memories()] == [("Backups", SAID[0])]


def test_a_failure_is_an_error_that_names_its_cause(command, person, judge):
    judge.fault = "rambles"
    assert "invalid answer" in command.error("distil", **person)
    command.configure({})
    assert "Set distilling.model" in command.error("distil", **person)


def test_no_other_command_waits_for_the_model(command, person, judge):
    with Service(command.home, clock=lambda: 1000) as service:
        viewer = service.authenticator.by_token(person["AGENT_MEMORY_TOKEN"])
        LocalStore(service, lambda: viewer).add_messages("old", [{"role": "user", "content": "Tests run in CI."}])
        service.worker.plan()
        assert service.worker.run_due(but_for=["distil"])
    command.run("proposals", "list", **person)
    assert judge.requests == []
    with Service(command.home) as service:
        assert service.worker.run_due()
    assert judge.requests


def test_the_inbox_says_that_proposals_wait(command, person):
    command.run("distil", **person)
    told = command.attempt("review", "inbox", **person).stderr
    assert ("Proposed notes that wait: 2" in told, "None of" in told) == (True, False)


def test_doctor_tries_the_model_and_sends_it_no_message(command, person, judge, tmp_path):
    def finding():
        found = json.loads(command.attempt("doctor", "--json", HOME=str(tmp_path)).stdout)
        return next((each for each in found if each["check"] == "distilling"), None)

    assert finding()["fix"] is None
    assert "midnight" not in str(judge.requests)
    judge.fault = "rambles"
    assert ("invalid answer" in finding()["found"], "distilling.model" in finding()["fix"]) == (True, True)
    command.configure({})
    assert finding() is None
