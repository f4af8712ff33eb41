"""Newer built-in rules hide more at once, and give agents more only when an administrator agrees."""

from dataclasses import replace

import pytest

from agent_memory.domain.memory import Hold
from agent_memory.service.authz.viewer import HOST
from agent_memory.warrant.classification import Classification, Reason
from agent_memory.warrant.policy import EDITION
from tests.support.runbook import ALLERGY, REST, RUNBOOK
from tests.support.world import ids

HARMLESS = "Last run of the suite:\nPASS: 41 tests"
A_CREDENTIAL = Classification(detected=(Reason("credentials", "secret-variable"),))


@pytest.fixture
def upgraded(world, ana):
    """Stores a shared memory as earlier rules had classed it, and starts again."""

    def store(content, **fields):
        note = ana.share("Notes", content)
        with world.service.core.database.write() as tx:
            memory = tx.memories.get(note)
            earlier = {"content": content, "parts": (), "classification": Classification(), **fields}
            tx.memories.save(replace(memory, **earlier), memory)
            tx.policies.add(tx.policies.in_force()[0], EDITION - 1, 0)
        world.restart()
        return note

    return store


@pytest.mark.parametrize(
    ("content", "earlier", "outcome", "given"),
    [
        (HARMLESS, {"classification": A_CREDENTIAL}, "the whole memory", HARMLESS),
        (RUNBOOK, {"classification": A_CREDENTIAL}, "all but its withheld parts", REST),
        (HARMLESS, {"hold": Hold(0, ("hubness",))}, "it, with no review", HARMLESS),
    ],
    ids=["withheld", "withheld whole", "held"],
)
def test_what_was_kept_back_stays_so_until_it_is_listed_and_agreed(
    world, ana, ben, upgraded, content, earlier, outcome, given
):
    note = upgraded(content, **earlier)
    world.restart(warrant={"classes": {"hr": {"tags": ["hr"]}}})
    world.service.worker.run_due()
    assert not ben.agent().sees(note)

    plan = world.service.policy_changes.plan(HOST)
    assert [(each.memory.id, each.outcome) for each in plan.gains + plan.unheld] == [(note, outcome)]
    world.service.policy_changes.apply(HOST, plan)

    assert (ben.agent().get(note)["content"], ana.get(note)["content"]) == (given, content)


def test_a_hold_that_todays_screens_would_make_is_not_listed(world, ben):
    ben.share(content="One review\u202e will do.")
    assert world.service.policy_changes.plan(HOST).unheld == []


def test_what_the_earlier_rules_missed_is_hidden_at_once(world, ben, upgraded):
    note = upgraded(RUNBOOK)
    assert ben.agent().get(note)["content"] == REST
    assert ben.agent().recall("quince-4-lantern", relevant=True) == []
    world.service.worker.run_due()
    assert ids(ben.recall("quince-4-lantern", relevant=True)) == [note]


def test_an_earlier_class_called_personal_does_not_start_to_flow(ana, upgraded):
    inherited = Classification(inherited=(Reason("personal", "inherited"),))
    assert not ana.agent().sees(upgraded(ALLERGY, classification=inherited))
