"""The Python API."""

import pickle
from datetime import UTC, date, datetime

import pytest

from agent_memory import AgentMemory, AgentMemoryError
from agent_memory.client import BadSetting, NotFound, OutcomeUnknown, TooManyRequests, Unavailable
from tests.support.world import DIVORCE, ENV_FILE, SECRET


def code_of(call, *arguments, **fields):
    with pytest.raises(AgentMemoryError) as caught:
        call(*arguments, **fields)
    return caught.value.code


def test_with_no_credential_it_is_the_administrators_agent():
    with AgentMemory() as memory:
        old = memory.remember("Deploy day", "We ship on Mondays.", tags=("ops",))
        new = memory.remember("Deploy day", "We ship on Fridays.", valid_until=date(2999, 1, 1))
        secret = memory.remember("FTP", SECRET)

        assert [each.id for each in new.candidates] == [old.id]
        assert memory.supersede(new.id, new.revision, [old.id]).supersedes == [old.id]
        [hit] = memory.recall("release schedule")
        assert (hit.owner_id, hit.valid_until) == ("admin", datetime(2999, 1, 1, tzinfo=UTC))
        assert [each.id for each in memory.recall(tag=["ops"], include_superseded=True)] == [old.id]
        assert code_of(memory.get, secret.id) == "memory_not_found"
        assert code_of(memory.release, secret.id) == "person_required"

        memory.pin(new.id)
        assert memory.bootstrap().memories[0].section == "pinned"
        memory.unpin(new.id)
        assert memory.bootstrap().memories[0].section == "recent"
        assert code_of(memory.revise, new.id, 1, title="Stale") == "precondition_failed"
        assert memory.confirm(new.id).revision == 3
        assert memory.withdraw(new.id, 3, reason="Wrong.").status == "withdrawn"


def test_a_token_is_its_holder_beside_a_running_server(world, ana):
    secret = ana.remember("FTP", SECRET)
    ana.remember(supersedes=[secret])
    with AgentMemory(world.home, token=ana.token) as memory:
        assert memory.restore(secret).status == "active"
        memory.release(secret)
        assert ana.agent().sees(secret)

        world.service.accounts.revoke_token(ana.token)
        assert code_of(memory.recall) == "principal_required"
    assert code_of(AgentMemory, world.home, token="") == "principal_required"


def test_text_that_is_not_unicode_is_refused():
    with AgentMemory() as memory:
        assert code_of(memory.remember, "a", "\ud83d") == "invalid_content"
        assert code_of(memory.recall, "\ud83d") == "invalid_q"


def test_the_whole_warrant_is_there(world, ana):
    secret = ana.remember("Staging", ENV_FILE)
    story = ana.agent().remember("Dave", DIVORCE, tags=["private"], guidance="Be patient about deadlines.")
    with (
        AgentMemory(world.home, token=ana.token) as person,
        AgentMemory(world.home, token=ana.harness().token) as harness,
    ):
        person.approve_guidance(story)
        turn = harness.turn("How is Dave?", session="chat")
        assert (found := harness.recall("Dave", turn=turn), found.guidance) == ([], ("Be patient about deadlines.",))
        assert harness.check(DIVORCE, turn=turn).verdict == "block"
        assert harness.gate([{"content": SECRET}, {"content": "Plain."}], turn=turn).records[0].content == "Plain."

        harness.consent(turn, ids=[secret], variables=["FTP_PASS"])
        assert harness.get(secret, turn=turn).content == SECRET

        first, second = harness.escalate("Dave's situation"), harness.escalate("Anything else")
        assert {each.id: [match.id for match in each.matches] for each in person.escalations()}[first] == [story]
        person.approve(first, [story])
        person.deny(second)
        assert harness.escalation(first).memories[0].content == DIVORCE
        assert person.log(memory=story)[0].verdict == "minimal"


@pytest.mark.parametrize(
    "error",
    [
        NotFound("memory_not_found", "No such memory.", 3),
        TooManyRequests("too_many_checks", "Too many.", 30),
        Unavailable("The database is busy."),
        BadSetting("No such setting."),
        OutcomeUnknown("No answer.", "an-id"),
    ],
)
def test_an_error_crosses_to_another_process_whole(error):
    arrived = pickle.loads(pickle.dumps(error))
    assert (type(arrived), arrived.args, vars(arrived)) == (type(error), error.args, vars(error))
