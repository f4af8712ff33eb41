"""Racing writers, on one node and on several."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from agent_memory.contract.write import PUT
from agent_memory.errors import AgentMemoryError
from tests.support.world import ids, new_id


def together(work, inputs):
    with ThreadPoolExecutor(16) as pool:
        return list(pool.map(work, inputs))


def everything(caller):
    memories, after = [], {}
    while page := caller.recall(order="created", limit=50, **after):
        memories += page
        after = {"after": f"{page[-1]['createdAt']},{page[-1]['id']}"}
    return memories


def test_of_racing_revisions_on_two_nodes_exactly_one_wins(world, ana):
    note = ana.remember()
    with world.another_node() as other:

        def revise(number):
            node = other if number % 2 else world.service
            try:
                return node.run(PUT, node.authenticator.by_token(ana.token), note, {"title": f"{number}"}, [1]).revision
            except AgentMemoryError as error:
                return error.code

        outcomes = together(revise, range(50))
    assert Counter(outcomes) == {2: 1, "precondition_failed": 49}
    assert ana.get(note)["title"] == str(outcomes.index(2))


def test_of_racing_creations_one_creates(ana):
    note = new_id()
    statuses = together(lambda _: ana.put(note, title="a", content="b").status_code, range(16))
    assert Counter(statuses) == {201: 1, 200: 15}


def test_racing_links_make_no_loop(ana):
    ring = [ana.remember() for _ in range(8)]
    statuses = together(lambda at: ana.link(ring[at], ring[at - 1]).status_code, range(8))
    assert Counter(statuses) == {200: 7, 409: 1}
    assert len(ana.recall()) == 1


def test_interleaved_writers_each_own_their_writes(open_world, embeddings):
    embeddings.delay = 0.01
    world = open_world(**embeddings.settings())
    writers = [world.user("ana"), world.user("ben")]

    written = together(lambda number: writers[number % 2].remember(), range(200))

    for parity, writer in enumerate(writers):
        owned = everything(writer)
        assert set(ids(owned)) == set(written[parity::2])
        assert {memory["ownerId"] for memory in owned} == {writer.name}
