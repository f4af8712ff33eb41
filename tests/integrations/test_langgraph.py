"""The store in a real graph, beside LangGraph's own, and where memories differ from rows."""

import asyncio
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_core.runnables import RunnableLambda
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.base import GetOp, InvalidNamespaceError, ListNamespacesOp, MatchCondition, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore

from agent_memory.client import InvalidInput, NotFound
from agent_memory.integrations.langgraph import ItemWithheld, MemoryStore
from tests.support.runbook import ALLERGY, REST, RUNBOOK, STATED
from tests.support.world import DIVORCE, ENV_FILE, ids, ok, row

NOTES = ("notes",)


@pytest.fixture
def store(connect, ana):
    return MemoryStore(connect(ana))


def keys(items):
    return [item.key for item in items]


def test_a_graph_remembers_and_its_model_gets_no_secret(store, ana):
    prompts = []
    model = RunnableLambda(lambda prompt: prompts.append(prompt) or "Noted.")

    def chat(state, *, store):
        said = state["messages"][-1]
        reply = model.invoke(str(store.search(NOTES, query=said.text)) + str(store.get(NOTES, "env")))
        store.put(NOTES, said.id, {"text": said.text})
        return {"messages": [("ai", reply)]}

    graph = StateGraph(MessagesState).add_node(chat).add_edge(START, "chat").compile(store=store)
    with pytest.raises(ItemWithheld) as raised:
        asyncio.run(store.aput(NOTES, "env", {"text": ENV_FILE}))
    graph.invoke({"messages": ["We deploy to staging on Fridays."]})
    asyncio.run(graph.ainvoke({"messages": ["Show me the staging FTP password."]}))

    assert "Fridays" in prompts[1]
    assert "tr0ub4dor" not in str(prompts) + str(raised.value)
    [kept] = ana.recall(withheld=True)
    assert "tr0ub4dor" in kept["content"]
    assert raised.value.ids == [kept["id"]]


def test_it_answers_as_langgraphs_own_store_does(store):
    deep = tuple("abcdefghijkl")
    places = [(("a",), "b"), (("a", "b"), "c"), (("a/b",), "c"), (("a",), "b/c"), (("a",), "../b"), (("a",), "b%2Fc")]
    places += [(("a",), ""), (("a",), "b "), (("ab", " é\n*"), "\x00"), (("A",), "k" * 300), (deep, "x")]
    places += [((*deep[:-1], "z"), "x")]
    own = InMemoryStore()
    for each in (store, own):
        for at, (namespace, key) in enumerate(places):
            each.put(namespace, key, {"n": at, "odd": {"is": bool(at % 2)}, "list": [at % 3], "text": " \x00 ¶"})
        each.put(("a",), "b", {"n": 99})

    def same(ask):
        assert ask(store) == ask(own)

    for place in places:
        same(lambda each, place=place: each.get(*place).value)
    filters = [None, {"n": 1}, {"n": {"$gt": 2, "$lte": 7}}, {"n": {"$ne": 3}}, {"odd": {"is": True}}, {"list": (1,)}]
    for prefix in [(), ("a",), ("a", "b"), deep, ("none",)]:
        for wanted in filters:
            same(lambda s, p=prefix, f=wanted: sorted((i.namespace, i.key) for i in s.search(p, filter=f, limit=99)))
    for options in [{}, {"prefix": ("a", "*")}, {"suffix": ("b",)}, {"max_depth": 1, "offset": 1, "limit": 2}]:
        same(lambda each, options=options: each.list_namespaces(**options))
    assert store.search((), filter={"missing": {"$gt": 1}}) == []


NAMESPACES = [("a",), ("a", "b"), ("a", "b", "c"), ("b", "b")]
NUMBERS = [-1, 2, 2.5, 10, "2", "9", "10", "1e1", True]
SHAPES = [None, 1, "1", "", {}, {"x": 1}, {"x": {}}, {"x": 1, "y": 2}, [], [1], [{"x": 1, "y": 2}], [{"x": 1}], [[1]]]


def random_op(chance):
    pick = chance.choice
    namespace, key = pick(NAMESPACES), pick("kl")
    ordering = {pick(["$gt", "$gte", "$lt", "$lte", "$eq", "$ne"]): pick(NUMBERS) for _ in range(pick([1, 1, 2]))}
    shape = pick([*SHAPES, {"$eq": pick(SHAPES)}, {"$ne": pick(SHAPES)}])
    wanted = pick([None, {"n": ordering}, {"n": ordering}, {"o": shape}, {"o": shape}, {"o": {}}, {"$o": shape}])
    condition = MatchCondition(pick(["prefix", "suffix"]), pick([("a",), ("*", "b"), ("b",)]))
    return pick(
        [
            *[PutOp(namespace, key, {"n": pick(NUMBERS), pick(["o", "o", "$o"]): pick(SHAPES)})] * 3,
            PutOp(namespace, key, None),
            *[GetOp(namespace, key)] * 2,
            *[SearchOp(namespace[: pick([0, 0, 1, 2])], wanted, limit=99)] * 4,
            ListNamespacesOp(pick([(), (condition,)]), pick([None, 1, 2]), pick([1, 99]), pick([0, 1])),
        ]
    )


def comparable(op, result):
    """LangGraph leaves the times, and the order of a search with no query, to each store."""
    if isinstance(op, SearchOp):
        return {(item.namespace, item.key): item.value for item in result}
    return result and result.value if isinstance(op, GetOp) else result


@pytest.mark.parametrize("seed", range(3))
def test_random_batches_get_the_answers_of_langgraphs_own_store(store, seed):
    chance, own = random.Random(seed), InMemoryStore()
    for _ in range(30):
        ops = [random_op(chance) for _ in range(chance.randint(1, 6))]
        # InMemoryStore goes on listing a namespace that was emptied, or only looked into. So it is asked for its
        # namespaces before the gets, and is replaced by a copy of its items after each batch.
        ops.sort(key=lambda op: not isinstance(op, ListNamespacesOp))
        ours, theirs = (list(map(comparable, ops, each.batch(ops))) for each in (store, own))
        assert ours == theirs, ops
        items, own = own.search((), limit=99), InMemoryStore()
        own.batch([PutOp(item.namespace, item.key, item.value) for item in items])


def test_dates_are_ordered_as_text(store):
    for day in ("2024-01-09", "2024-02-01"):
        store.put(NOTES, day, {"day": day})
    assert keys(store.search(NOTES, filter={"day": {"$gt": "2024-01-31"}})) == ["2024-02-01"]


def test_an_item_that_is_not_indexed_follows_the_ranked_ones_with_no_score(store):
    def ranked():
        return [(item.key, item.score is not None) for item in store.search(NOTES, query="green tea")]

    store.put(NOTES, "coffee", {"text": "Ben drinks coffee."})
    for index in (False, ["missing"]):
        store.put(NOTES, "tea", {"text": "Ana drinks green tea."}, index=index)
        assert ranked() == [("coffee", True), ("tea", False)]
    store.put(NOTES, "tea", {"text": "Ana drinks green tea."}, index=["text"])
    assert ranked() == [("tea", True), ("coffee", True)]


def test_a_put_that_the_audience_may_not_read_raises_and_its_batch_is_stored(connect, store, ana):
    with pytest.raises(ItemWithheld) as raised:
        MemoryStore(connect(ana, audience=["global"])).batch([PutOp(NOTES, key, {"v": 1}) for key in "ab"])
    assert (len(raised.value.ids), sorted(keys(store.search(NOTES)))) == (2, ["a", "b"])


def test_offsets_and_filters_reach_past_what_one_search_ranks(store, ana, root):
    store.put(NOTES, "tea", {"text": "Ana drinks green tea."})
    [tea] = ana.recall()
    more = [row(tags=tea["tags"], source=f"langgraph:/notes/{at}", content=f'{{"n": {at}}}') for at in range(60)]
    root.import_rows(*more)

    assert keys(store.search(NOTES, query="favourite beverage " * 100, limit=1)) == ["tea"]
    for query in (None, "tea"):
        pages = [key for at in (0, 25, 50) for key in keys(store.search(NOTES, query=query, limit=25, offset=at))]
        assert sorted(pages) == sorted(["tea", *map(str, range(60))])
        assert len(store.search(NOTES, query=query, filter={"n": {"$gte": 0}}, limit=99)) == 60


def test_a_key_can_be_used_again_after_a_delete_and_after_a_secret(store, ana):
    store.delete(NOTES, "k")
    store.put(NOTES, "k", {"v": 1})
    store.delete(NOTES, "k")
    assert store.get(NOTES, "k") is None
    store.put(NOTES, "k", {"v": 2})
    assert store.get(NOTES, "k").value == {"v": 2}

    with pytest.raises(ItemWithheld):
        store.put(NOTES, "k", {"v": f"PRIVATE: {DIVORCE}"})
    assert (store.get(NOTES, "k"), store.search(NOTES), store.list_namespaces()) == (None, [], [])
    store.put(NOTES, "k", {"v": 3})
    ok(ana.post(*ids(ana.recall(withheld=True)), "release"))
    assert [each.value for each in (store.get(NOTES, "k"), *store.search(NOTES))] == [{"v": 3}] * 2

    store.delete(NOTES, "k")
    assert ana.recall() == []


def test_users_and_scopes_keep_their_own_items(connect, ana, ben):
    stores = [MemoryStore(connect(who, scope=scope)) for who in (ana, ben) for scope in (["global"], ["team:web"])]
    for at, store in enumerate(stores):
        store.put(NOTES, "k", {"v": at})
    for each in (each for each in ana.recall() if each["ownerId"] == "ana"):
        ben.share("Planted", '{"v": "planted"}', tags=each["tags"], source=each["source"])
    stores[1].delete(NOTES, "k")

    assert [[item.value["v"] for item in store.search(())] for store in stores] == [[0], [], [2], [3]]
    assert stores[0].get(NOTES, "k").value == {"v": 0}


def test_concurrent_puts_leave_one_memory(store, ana):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda at: store.put(NOTES, "k", {"v": at}), range(12)))
    [memory] = ana.recall()
    assert memory["content"] == f'{{"v": {store.get(NOTES, "k").value["v"]}}}'


def test_what_cannot_be_stored_is_refused_and_the_old_value_stays(store):
    store.put(NOTES, "k", {"v": 1})
    for value, code in [({"v": "word " * 5000}, "content_too_long"), ({"v": object()}, "invalid_value")]:
        with pytest.raises(InvalidInput) as raised:
            store.put(NOTES, "k", value)
        assert raised.value.code == code
    with pytest.raises(InvalidNamespaceError):
        store.batch([PutOp(NOTES, "k", None), PutOp(("..",), "k", {})])
    with pytest.raises(NotImplementedError):
        store.batch([PutOp(NOTES, "k", None), PutOp(NOTES, "other", {}, ttl=5)])
    with pytest.raises(InvalidInput):
        store.search(NOTES, filter={"v": {"$in": [1]}})
    assert store.get(NOTES, "k").value == {"v": 1}


def test_a_persons_rewrite_is_read_and_an_ended_turn_is_no_empty_store(connect, store, ana):
    store.put(NOTES, "k", {"v": 1})
    ana.revise(*ids(ana.recall()), content="In my own words.")
    with connect(ana).turn() as turn:
        in_turn = MemoryStore(turn)
        assert in_turn.get(NOTES, "k").value == {"content": "In my own words."}
    with pytest.raises(NotFound):
        in_turn.get(NOTES, "k")


@pytest.mark.parametrize("text", [RUNBOOK, f"{REST}\n\n<private>Plans</private>", f"Plans\nCONFIDENTIAL\n{REST}"])
def test_a_value_is_never_given_back_with_a_piece_missing(store, text):
    with pytest.raises(ItemWithheld):
        store.put(NOTES, "k", {"title": REST, "notes": [{"text": text}]})
    assert store.get(NOTES, "k") is None


@pytest.mark.parametrize("options", [{}, {"scope": "global"}])
def test_a_personal_matter_is_put_and_got_whole(connect, ana, options):
    store = MemoryStore(connect(ana, **options))
    store.put(NOTES, "k", {"text": ALLERGY})
    assert store.get(NOTES, "k").value == {"text": ALLERGY}


def test_a_put_keeps_a_part_that_a_person_added(store, ana):
    store.put(NOTES, "k", {"text": REST})
    [memory] = ana.recall()
    ana.revise(memory["id"], content=f"{memory['content']}\n\n{STATED}")
    store.put(NOTES, "k", {"v": 2})
    assert (store.get(NOTES, "k").value, ana.get(memory["id"])["content"]) == ({"v": 2}, f'{{"v": 2}}\n\n{STATED}')
