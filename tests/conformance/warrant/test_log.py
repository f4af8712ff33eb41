"""The audit log."""

import json

from sqlalchemy import select

from agent_memory.common.times import DAY, format_time, to_datetime
from agent_memory.store.schema import decisions
from tests.support.world import ABSENT, ENV_FILE, SECRET, ok, refusal


def test_it_tells_who_got_what_and_why_and_holds_no_text(world, ana, root):
    note, env = ana.share("Lunch", "Lunch is at noon."), ana.remember("Staging", ENV_FILE)
    harness = ana.harness(audience=["global", "user:ana"])
    harness.recall("lunch")
    harness.fetch(env)
    harness.fetch(ABSENT)
    harness.check(SECRET)
    harness.in_turn("Show me the staging FTP password.").get(env)
    ok(ana.post(env, "release"))

    entries = ana.log()[::-1]

    assert [(each["event"], each["verdict"], each["memoryId"], each["reason"]) for each in entries] == [
        ("given", "pass", note, "internal"),
        ("withheld", "block", env, "credentials (secret-variable)"),
        ("check", None, None, "a draft was checked"),
        ("check", "block", env, "copy"),
        ("consent", None, env, "the user's message"),
        ("given", "minimal", env, "consent"),
        ("release", None, env, "credentials (secret-variable)"),
    ]
    [token] = [each for each in world.service.accounts.tokens() if each.kind == "harness"]
    expected = {
        "credential": f"token:{token.id}",
        "revision": 1,
        "audience": ["global", "user:ana"],
        "variables": ["FTP_PASS"],
    }
    assert entries[5].items() >= expected.items()
    assert entries[5]["turn"] == entries[4]["turn"]
    assert not any(text in json.dumps(root.log()) for text in ("tr0ub4dor", "noon", "Staging", "staging"))
    assert "user:ana reads [global team:web]" in root.log()[-2]["reason"] + root.log()[-1]["reason"]


def test_a_consented_release_is_on_disk_before_the_reply_and_a_plain_read_writes_nothing(world, ana):
    note, env = ana.remember(), ana.remember("Staging", ENV_FILE)
    given = select(decisions.c.verdict).filter_by(event="given")
    turn = ana.harness().in_turn("Show me the staging FTP password.")
    turn.get(note)
    assert world.query(given) == []
    turn.get(env)
    assert world.query(given) == [("pass",), ("minimal",)]

    turn.get(note)
    world.restart()
    assert len(world.query(given)) == 3


def test_a_person_sees_their_own_agents_and_memories_and_an_administrator_all(world, ana, ben, eve, root):
    mine, theirs = ana.share(), ben.share()
    ben.agent().get(mine)
    ben.agent().get(theirs)
    eve.agent().fetch(ben.remember())

    assert [[each["memoryId"] for each in person.log() if each["event"] != "grant"] for person in (ana, eve)] == [
        [mine],
        [],
    ]
    assert len(root.log(user="ben")) == len(ben.log(user="ben")) == 2
    assert refusal(root.harness().request("GET", "/Warrant/log")) == (403, "person_required")
    assert refusal(world.token("ana", "person", read=["global"]).request("GET", "/Warrant/log")) == (
        403,
        "token_too_narrow",
    )


def test_it_is_filtered_by_scope_and_time_and_paged(world):
    kim = world.user("kim", "team:*")
    notes = [kim.remember(scopes=[label]) for label in ("team:a_b", "team:a-b", "team:A_B", "team:a_bc")]
    agent = kim.agent()
    agent.recall()
    world.clock.now += DAY
    noon = format_time(to_datetime(world.clock.now))
    agent.get(notes[1])

    assert [each["memoryId"] for each in kim.log(scope="team:a_b")] == notes[:1]
    assert [each["memoryId"] for each in kim.log(since=noon)] == [notes[1]]
    assert kim.log(until=noon) == kim.log()[1:]
    paged, before = [], {}
    while page := kim.log(limit=2, **before):
        paged += page
        before = {"before": f"{page[-1]['at']},{page[-1]['id']}"}
    assert paged == kim.log()


def test_entries_are_kept_as_long_as_the_policy_says(open_world):
    world = open_world(warrant={"logRetentionDays": 2})
    kim = world.user("kim")
    kim.agent().get(kim.remember())
    kept = []
    for _ in range(3):
        world.service.worker.plan()
        world.service.worker.run_due()
        kept.append(len(kim.log()))
        world.clock.now += DAY
    assert kept == [1, 1, 0]


def test_a_flood_of_reads_cannot_push_out_a_consent(world, ana):
    env, agent = ana.remember("Staging", ENV_FILE), ana.agent()
    ana.harness().in_turn("Show me the staging FTP password.").get(env)
    note = ana.remember("Lunch", "At noon.")
    for _ in range(5):
        agent.get(note)
    world.service.audit.flush()
    with world.service.core.database.write() as tx:
        tx.decisions.prune(0, routine_per_user=2)
    assert [each["verdict"] for each in ana.log()] == ["pass", "pass", "minimal", None]
