"""An agent asks, and a person picks."""

import hmac
import json

from agent_memory import register_escalation_hook
from agent_memory.common.times import MINUTE
from tests.support.stand_ins import Receiver
from tests.support.world import ENV_FILE, SECRET, ids, ok, refusal

NEED = "The staging FTP password, to upload the build."


def ask(agent, need=NEED):
    return ok(agent.warrant("escalations", need=need))["id"]


def result(agent, escalation):
    return agent.request("GET", f"/Warrant/escalations/{escalation}")


def waiting(person):
    return {each["id"]: each for each in ok(person.request("GET", "/Warrant/escalations"))["escalations"]}


def test_a_person_sees_the_need_and_the_matches_and_the_asker_gets_the_pick_for_ten_minutes(world, ana):
    env, _ = ana.remember("Staging", ENV_FILE), ana.remember("Sam", "Sam keeps bees.", tags=["private"])
    agent = ana.agent()
    asked = ask(agent)
    listed = waiting(ana)[asked]
    assert (listed["need"], listed["user"], ids(listed["matches"])) == (NEED, "ana", [env])

    ok(ana.warrant(f"escalations/{asked}/approve", ids=[env], variables=["FTP_PASS"]))

    assert [each["content"] for each in ok(result(agent, asked))["memories"]] == [SECRET]
    assert refusal(result(ana.agent(), asked)) == (404, "escalation_not_found")
    assert (agent.sees(env), waiting(ana)) == (False, {})
    assert refusal(ana.warrant(f"escalations/{asked}/deny")) == (409, "escalation_answered")
    world.clock.now += 10 * MINUTE
    assert ok(result(agent, asked))["memories"] == []


def test_an_approval_is_for_that_revision(ana):
    env, agent = ana.remember("Staging", ENV_FILE), ana.agent()
    asked = ask(agent)
    ok(ana.warrant(f"escalations/{asked}/approve", ids=[env]))
    assert agent.tool("escalation", id=asked)["memories"][0]["content"] == ENV_FILE
    ana.revise(env, content="FTP_PASS=new-9-value")
    assert ok(result(agent, asked))["memories"] == []


def test_a_denial_looks_like_no_match(ana):
    ana.remember("Staging", ENV_FILE)
    agent = ana.agent()
    denied, unmatched = ask(agent), ask(agent, "A recipe for scones.")
    assert waiting(ana)[unmatched]["matches"] == []
    ok(ana.warrant(f"escalations/{denied}/deny"))
    assert result(agent, denied).text.replace(denied, unmatched) == result(agent, unmatched).text
    assert ok(result(ana, denied))["status"] == "denied"


def test_only_the_user_or_an_administrator_answers_and_only_in_person(ana, ben, root):
    env = ana.remember("Staging", ENV_FILE, scopes=["team:web"])
    asked = ask(ana.agent())
    for gated in (ana.agent(), ana.harness(), root.agent()):
        assert refusal(gated.warrant(f"escalations/{asked}/approve", ids=[env])) == (403, "person_required")
        assert refusal(gated.request("GET", "/Warrant/escalations")) == (403, "person_required")
    assert waiting(ben) == {}
    assert refusal(ben.warrant(f"escalations/{asked}/approve", ids=[env])) == (404, "escalation_not_found")
    assert ok(root.warrant(f"escalations/{asked}/approve", ids=[env]))["status"] == "approved"


def test_an_approval_never_widens_read_rights_or_an_audience(ana, ben, root):
    mine, theirs = ana.remember("Staging", ENV_FILE), ben.remember("Staging", ENV_FILE)
    plain, for_others = ask(ana.agent()), ask(ana.agent().in_turn(audience=["global"]))
    assert (ids(waiting(root)[plain]["matches"]), waiting(root)[for_others]["matches"]) == ([mine], [])
    for asked, memory in ((plain, theirs), (for_others, mine)):
        assert refusal(root.warrant(f"escalations/{asked}/approve", ids=[memory])) == (409, "beyond_consent")

    narrow = ana.agent(read=["global"])
    asked = ask(narrow)
    assert refusal(ana.warrant(f"escalations/{asked}/approve", ids=[mine])) == (409, "beyond_consent")
    assert ok(result(narrow, asked))["memories"] == []


def test_an_approval_of_a_variable_that_is_not_there_is_refused(ana):
    fields = {"ids": [ana.remember("Staging", ENV_FILE)], "variables": ["FTP_PASS", "TYPO"]}
    assert refusal(ana.warrant(f"escalations/{ask(ana.agent())}/approve", **fields)) == (400, "invalid_variables")


def test_an_agent_cannot_flood_its_person(ana):
    agent = ana.agent()
    assert [agent.warrant("escalations", need=NEED).status_code for _ in range(61)] == [200] * 60 + [429]


def test_a_hook_hears_of_it_and_a_failing_one_loses_nothing(ana, caplog):
    heard = []
    undo = [register_escalation_hook(lambda notice: int(notice.need)), register_escalation_hook(heard.append)]
    asked = ask(ana.agent())
    for each in undo:
        each()
    assert [(each.id, each.user, each.need) for each in heard] == [(asked, "ana", NEED)]
    assert "hook failed" in caplog.text
    assert NEED not in caplog.text


def test_the_webhook_is_signed_and_retried(open_world):
    secret = "0123456789abcdef"
    with Receiver() as receiver:
        world = open_world(escalationWebhook={"url": receiver.url, "secret": secret})
        asked = ask(world.user("kim").agent())
        receiver.status = 500
        assert not world.service.worker.run_due()
        receiver.status = 204
        for _ in range(2):
            world.clock.now += MINUTE
            assert world.service.worker.run_due()

    [_, (headers, body)] = receiver.received
    sent_at, signature = (part.partition("=")[2] for part in headers["Memory-Signature"].split(","))
    assert signature == hmac.new(secret.encode(), f"{sent_at}.".encode() + body, "sha256").hexdigest()
    assert json.loads(body).items() >= {"id": asked, "user": "kim", "need": NEED}.items()
