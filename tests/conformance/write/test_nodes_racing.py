"""Writers on several nodes, which all go for the lock at once."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from agent_memory.contract.consent import CHECK
from agent_memory.contract.recall import SEARCH
from agent_memory.contract.write import PUT, SUPERSEDE
from agent_memory.errors import AgentMemoryError
from agent_memory.service.consent import draft_check
from agent_memory.service.write.pipeline import WritePipeline
from tests.support.world import ids, new_id

NODES = 4


@pytest.fixture
def on_each_node(world, ana):
    """Runs `work(run, number)` on all nodes at once. A refusal gives its code."""
    with ExitStack() as stack, ThreadPoolExecutor(NODES) as pool:
        nodes = [stack.enter_context(world.another_node()) for _ in range(NODES)]

        def attempt(work, number):
            viewer = nodes[number].authenticator.by_token(ana.token)
            try:
                return work(lambda operation, *more: nodes[number].run(operation, viewer, *more), number)
            except AgentMemoryError as error:
                return error.code

        yield lambda work: list(pool.map(attempt, [work] * NODES, range(NODES)))


@pytest.fixture
def in_step(monkeypatch):
    """From its call on, no write goes on to the lock until one on each node has been planned."""
    all_have_planned, analyse = threading.Barrier(NODES), WritePipeline._analyse

    def together(*arguments):
        all_have_planned.wait(60)
        return analyse(*arguments)

    return lambda: monkeypatch.setattr(WritePipeline, "_analyse", together)


def test_the_same_words_are_stored_once(on_each_node, in_step):
    in_step()
    for _ in range(5):
        fields = {"title": "Lunch", "content": new_id()}
        written = on_each_node(lambda run, _, fields=fields: run(PUT, None, fields))
        assert (sum(each.created for each in written), len({each.id for each in written})) == (1, 1)


def test_one_revision_meets_its_precondition(ana, on_each_node, in_step):
    note = ana.remember()
    in_step()
    for at in range(1, 6):
        outcomes = on_each_node(lambda run, _, at=at: run(PUT, note, {"title": new_id()}, [at]).revision)
        assert Counter(outcomes) == {at + 1: 1, "precondition_failed": NODES - 1}


def test_one_takes_a_new_id_and_all_share_a_new_access_key(on_each_node, in_step):
    in_step()
    note, fields = new_id(), {"title": "Lunch", "scopes": ["team:web"]}
    assert all(on_each_node(lambda run, _: run(PUT, new_id(), fields | {"content": "Soup."}).created is True))
    outcomes = on_each_node(lambda run, _: run(PUT, note, fields | {"content": new_id()}).revision)
    assert Counter(outcomes) == {1: 1, "if_match_required": NODES - 1}


def test_links_make_no_loop(ana, on_each_node):
    for _ in range(5):
        ring = [ana.remember() for _ in range(NODES)]

        def link(run, at, ring=ring):
            return run(SUPERSEDE, ring[at], {"ids": [ring[at - 1]]}, range(100)) and "linked"

        outcomes = Counter(on_each_node(link))
        assert (outcomes["linked"], len(set(ring) & set(ids(ana.recall(limit=50))))) == (NODES - 1, 1)


def test_a_rate_limit_counts_over_all_nodes(on_each_node, monkeypatch):
    monkeypatch.setattr(draft_check, "_CHECKS_PER_MINUTE", 2 * NODES + 1)
    outcomes = Counter()
    for _ in range(3):
        outcomes.update(on_each_node(lambda run, _: run(CHECK, None, {"draft": "Hello."}).verdict))
    assert outcomes == {"allow": 2 * NODES + 1, "too_many_checks": NODES - 1}


def test_the_log_only_grows_at_its_end_and_every_node_finds_every_write(world, on_each_node):
    def write_and_look(run, _):
        for _ in range(10):
            note = run(PUT, None, {"title": "Walrus", "content": new_id()})
            with world.service.core.database.read() as tx:
                log = tx.changes.between(0, tx.changes.head())
            assert note.id in [each.memory_id for each in log]
            seen.append(log)

    seen = []
    assert on_each_node(write_and_look) == [None] * NODES
    whole = max(seen, key=len)
    assert [each.seq for each in whole] == list(range(1, 10 * NODES + 1))
    assert [each.at for each in whole] == sorted(each.at for each in whole)
    assert all(log == whole[: len(log)] for log in seen)
    found = on_each_node(lambda run, _: [each.id for each in run(SEARCH, None, {"q": "walrus", "limit": 50}).memories])
    assert found == [found[0]] * NODES
    assert set(found[0]) == {each.memory_id for each in whole}
