"""A token's last use."""

from sqlalchemy import select

from agent_memory.common.times import HOUR, MINUTE
from agent_memory.errors import Unavailable
from agent_memory.store import schema
from tests.support.world import eventually, ok


def stored(world):
    with world.service.core.database.read() as tx:
        return tx.accounts.tokens()[0].last_used_at


def test_a_use_is_written_later_coarsely_and_without_disturbing_streams(world, ana):
    epoch, start = world.query(select(schema.feed.c.access_epoch)), world.clock.now
    with world.service.core.database.write():
        assert ana.recall() == []
    assert stored(world) is None
    world.service.worker.start()
    first = eventually(lambda: stored(world))
    assert start < first < start + MINUTE

    world.clock.now += MINUTE
    ana.recall()
    assert world.service.accounts.tokens()[0].last_used_at == first
    world.clock.now += HOUR
    ana.recall()
    eventually(lambda: stored(world) > start + HOUR)
    assert world.query(select(schema.feed.c.access_epoch)) == epoch


def test_a_short_lived_process_records_its_use_and_never_moves_one_back(world, ana):
    with world.another_node() as slow:
        slow.authenticator.by_token(ana.token)
        world.clock.now += HOUR
        with world.another_node() as quick:
            quick.authenticator.by_token(ana.token)
        later = stored(world)
    assert world.clock.now - MINUTE < later == stored(world)


def test_a_store_that_cannot_be_written_is_still_read_and_the_use_is_kept(world, ana, monkeypatch):
    def refuse():
        raise Unavailable("The database cannot be used (SQLITE_READONLY).")

    with monkeypatch.context() as patch:
        patch.setattr(world.service.core.database, "write", refuse)
        ok(ana.request("GET", "/whoami"))
        world.service.accounts.token_uses.flush()
    assert stored(world) is None
    world.restart()
    assert stored(world)


def test_the_first_tokens_are_named(world):
    world.service.accounts.welcome()
    assert [each.name for each in world.service.accounts.tokens()] == ["First start"] * 2
