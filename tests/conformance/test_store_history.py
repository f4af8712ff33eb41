"""What a running server does when its store is migrated or put back, or its clock jumps."""

import pytest
from sqlalchemy import text

from agent_memory.common.times import DAY
from agent_memory.store import schema
from tests.support.world import ids, refusal


def test_a_server_stops_answering_once_a_newer_release_has_migrated_its_store(world, ana):
    note = ana.remember()
    world.query(text("UPDATE alembic_version SET version_num = '9999'"))
    for response in (ana.fetch(note), ana.search("title"), ana.create(), ana.request("GET", "/ready")):
        assert response.status_code == 503
    assert "Upgrade" in ana.fetch(note).text

    world.query(text(f"UPDATE alembic_version SET version_num = '{schema.REVISION}'"))
    assert ids(ana.recall()) == [note]


@pytest.mark.parametrize("kind", ["eventId", "cursor"])
def test_a_cursor_of_changes_that_a_failover_undid_is_expired(world, ana, kind):
    note = ana.remember()
    ana.watch(note)
    before = ana.events()["cursor"]
    ana.revise(note, title="Lost in the failover")
    page = ana.events(before)
    undone = (page | page["events"][0])[kind]

    world.query(text("DELETE FROM changes WHERE seq = (SELECT max(seq) FROM changes)"))
    for title in ("Takes the same number", "Follows it"):
        ana.revise(note, title=title)

    assert refusal(ana.request("GET", "/MemoryEvents", params={"after": undone})) == (410, "cursor_expired")
    assert len(ana.events(before)["events"]) == 2


def prune(world):
    world.service.worker.plan()
    assert world.service.worker.run_due()


def test_a_clock_that_jumps_ahead_does_not_empty_the_decision_log(world, ana):
    agent, note = ana.agent(), ana.remember()
    for _ in range(3):
        agent.get(note)
        world.clock.now += 5 * DAY
    entries, today = ana.log(), world.clock.now

    world.clock.now += 3650 * DAY
    prune(world)
    agent.get(note)
    prune(world)

    world.clock.now = today
    assert ana.log()[1:] == entries != []


def test_a_log_in_use_is_still_pruned_after_a_long_silence(open_world):
    world = open_world(warrant={"logRetentionDays": 10})
    kim = world.user("kim")
    agent, note = kim.agent(), kim.remember()
    for days in (100, 4, 4, 4):
        agent.get(note)
        world.clock.now += days * DAY
    prune(world)
    assert len(kim.log()) == 2
