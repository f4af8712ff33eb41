"""One graph, agent or client serves two end users at once, who use the same names for their things."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypedDict

import pytest
from agents import Agent, OutputGuardrailTripwireTriggered, RunConfig, Runner, UserError, function_tool
from agents.testing import ScriptedModel, assistant_message, function_call
from anthropic import Anthropic
from langchain_core.runnables import RunnableLambda
from langgraph.config import get_config
from langgraph.graph import START, StateGraph

from agent_memory.client import AgentMemoryError, AsyncClient
from agent_memory.integrations.anthropic import AsyncMemoryTool, MemoryTool
from agent_memory.integrations.langgraph import MemoryStore
from agent_memory.integrations.openai_agents import memory_guardrail, memory_tool_guardrail, memory_tools
from tests.support.clients import Network
from tests.support.world import SECRET

DRINKS = {"alice": "green tea", "Alice": "black coffee"}
PASSWORD = SECRET.partition("=")[2]


@dataclass
class Context:
    user: object


class State(TypedDict, total=False):
    drink: str
    seen: list


def of_the_run(run):
    return run.context.user


@pytest.fixture
def key(ana):
    return ana.harness(for_subjects=True)


@pytest.fixture
def app(connect, key):
    return connect(key)


def code_of(call):
    with pytest.raises(AgentMemoryError) as raised:
        call()
    return raised.value.code


def graph_of(node, store):
    inner = StateGraph(State, context_schema=Context).add_node("node", node).add_edge(START, "node").compile()
    outer = StateGraph(State, context_schema=Context).add_node("inner", inner).add_edge(START, "inner")
    return outer.compile(store=store)


@pytest.mark.parametrize("subject", [of_the_run, lambda _: get_config()["configurable"]["user_id"]])
def test_one_graph_keeps_the_items_of_runs_on_two_threads_apart(app, subject):
    both = threading.Barrier(2, timeout=60)

    def node(state, *, store):
        both.wait()
        store.put(("likes",), "drink", {"text": state["drink"]})
        store.put((state["drink"],), "only", {})
        both.wait()
        items = [store.get(("likes",), "drink"), *store.search(("likes",), query="tea or coffee")]
        return {"seen": [*(each.value["text"] for each in items), *sorted(store.list_namespaces())]}

    def run(user):
        return graph.invoke({"drink": DRINKS[user]}, {"configurable": {"user_id": user}}, context=Context(user))["seen"]

    graph = graph_of(node, MemoryStore(app, subject=subject))
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(run, DRINKS)) == [[each, each, (each,), ("likes",)] for each in DRINKS.values()]

    MemoryStore(app, subject="alice").delete(("likes",), "drink")
    left = [MemoryStore(app.subject(user)).get(("likes",), "drink") for user in DRINKS]
    assert [each and each.value for each in left] == [None, {"text": "black coffee"}]


def test_one_graph_keeps_the_items_of_runs_on_one_event_loop_apart(app):
    both = asyncio.Barrier(2)

    async def node(state, *, store):
        await store.aput(("likes",), "drink", {"text": state["drink"]})
        await both.wait()
        return {"seen": [each.value["text"] for each in await store.asearch(())]}

    async def runs():
        return await asyncio.gather(*(graph.ainvoke({"drink": DRINKS[each]}, context=Context(each)) for each in DRINKS))

    graph = graph_of(node, MemoryStore(app, subject=of_the_run))
    assert [each["seen"] for each in asyncio.run(runs())] == [[each] for each in DRINKS.values()]


def test_a_run_that_names_nobody_does_not_get_the_last_runs_subject(app):
    store = MemoryStore(app, subject=of_the_run)
    graph = graph_of(lambda state, *, store: store.put(("likes",), "drink", dict(state)), store)
    graph.invoke({"drink": "tea"}, context=Context(7))

    for context in (None, Context(None), Context(""), Context(app)):
        assert code_of(lambda: graph.invoke({"drink": "gin"}, context=context)) == "invalid_subject"  # noqa: B023
    assert code_of(lambda: store.get(("likes",), "drink")) == "subject_required"
    assert code_of(lambda: RunnableLambda(store.search).invoke(())) == "subject_required"
    assert [(each.id, each.memory_count) for each in app.subjects()] == [("7", 1)]
    assert MemoryStore(app, subject="7").get(("likes",), "drink").value == {"drink": "tea"}


def test_two_subjects_have_their_own_file_at_one_path(app, claude):
    def told(tool, **command):
        claude.commands = [{"path": "/memories/drink.md", **command}]
        with Anthropic() as anthropic:
            said = [{"role": "user", "content": "Hello."}]
            anthropic.beta.messages.tool_runner(model="any", max_tokens=9, messages=said, tools=[tool]).until_done()
        return claude.requests[-1]["messages"][-1]["content"][0]["content"]

    first, second = MemoryTool(app, subject="alice"), MemoryTool(app.subject("Alice"))
    told(first, command="create", file_text="green tea")
    assert "No file" in told(second, command="view")
    told(second, command="create", file_text="black coffee")
    assert "green tea" in told(first, command="view")
    told(first, command="delete")

    view = {"command": "view", "path": "/memories/drink.md"}
    assert "black coffee" in asyncio.run(AsyncMemoryTool(app, subject="Alice").call(view))
    assert "No file" in told(first, command="view")


async def ran(agent, user, *calls, says="Done."):
    """All that the tools told the model."""
    steps = [[function_call(name, arguments, call_id=f"c{at}")] for at, (name, arguments) in enumerate(calls)]
    model = ScriptedModel([*steps, [assistant_message(says)]])
    await Runner.run(agent, "Hello.", context=Context(user), run_config=RunConfig(model=model, tracing_disabled=True))
    return [each["output"] for each in model.last_call.input if "output" in each]


def test_one_agent_keeps_the_memories_of_runs_at_once_apart(key):
    both = asyncio.Barrier(2)

    @function_tool
    async def meet() -> None:
        await both.wait()

    def steps(drink):
        return ("remember", {"title": "Drink", "content": drink}), ("meet", {}), ("recall", {"query": "drink"})

    async def runs():
        async with AsyncClient(key.world.url, key.token) as app:
            agent = Agent("Helper", tools=[*memory_tools(app, subject=of_the_run), meet])
            told = await asyncio.gather(*(ran(agent, user, *steps(drink)) for user, drink in DRINKS.items()))
            [hers] = await app.subject("alice").recall()
            ways = memory_tools(app.subject("Alice")), memory_tools(app, subject="Alice"), agent.tools
            calls = ("get", {"id": hers.id}), ("withdraw", {"id": hers.id, "revision": 1})
            return told, [each for tools in ways for each in await ran(Agent("Helper", tools=tools), "Alice", *calls)]

    told, refusals = asyncio.run(runs())
    assert [[drink in each[-1] for drink in DRINKS.values()] for each in told] == [[True, False], [False, True]]
    assert refusals == ["memory_not_found: No such memory."] * 6


def test_one_agents_guardrails_know_only_the_secrets_of_the_runs_subject(app):
    app.subject("alice").remember("Staging", SECRET)

    @function_tool(tool_input_guardrails=[memory_tool_guardrail(app, subject=of_the_run)])
    def send(text: str) -> str:
        return "Sent."

    agent = Agent("Helper", tools=[send], output_guardrails=[memory_guardrail(app, subject=of_the_run)])
    call = ("send", {"text": PASSWORD})
    for _ in range(2):
        assert asyncio.run(ran(agent, "Alice", call, says=PASSWORD)) == ["Sent."]
        assert "refused" in asyncio.run(ran(agent, "alice", call))[0]
        with pytest.raises(OutputGuardrailTripwireTriggered):
            asyncio.run(ran(agent, "alice", says=PASSWORD))


def test_a_run_can_bring_its_subjects_turn_with_its_consent(app):
    secret = app.subject("alice").remember("Staging", SECRET).id
    guardrails = [memory_guardrail(app, subject=of_the_run)]
    agent = Agent("Helper", tools=memory_tools(app, subject=of_the_run), output_guardrails=guardrails)
    get = ("get", {"id": secret})

    with app.subject("alice").turn(session="web") as hers, app.subject("Alice").turn(session="web") as other:
        hers.consent(ids=[secret])
        assert PASSWORD in asyncio.run(ran(agent, hers, get, says=PASSWORD))[0]
        assert [PASSWORD in asyncio.run(ran(agent, each, get))[0] for each in (other, "Alice")] == [False, False]


def test_a_key_and_a_subject_that_do_not_go_together_are_an_error_for_the_program(app, connect, ana):
    plain = connect(ana.harness())
    faults = [
        (app, None, "subject_required"),
        (plain, "alice", "application_key_required"),
        (app.subject("alice"), "bob", "invalid_subject"),
    ]
    for client, subject, code in faults * 2:
        for adapter in (MemoryTool, AsyncMemoryTool, memory_guardrail, memory_tool_guardrail):
            assert code_of(lambda: adapter(client, subject=subject)) == code  # noqa: B023
        assert code_of(lambda: MemoryStore(client, subject=subject).search(())) == code  # noqa: B023
        # What is known of the credential from a use that fits does not excuse the next.
        assert memory_guardrail(app, subject="alice")
        assert memory_guardrail(plain)
    for adapter in (MemoryStore, MemoryTool, memory_tools, memory_guardrail):
        assert code_of(lambda: adapter(app.subject("alice"), subject=of_the_run)) == "invalid_subject"  # noqa: B023


@pytest.mark.parametrize(
    ("subject", "message"), [(None, "acts for one end user"), (of_the_run, "id is text"), (len, "raised TypeError")]
)
def test_a_tool_with_no_subject_ends_the_run(app, subject, message):
    with pytest.raises(UserError, match=message):
        asyncio.run(ran(Agent("Helper", tools=memory_tools(app, subject=subject)), None, ("recall", {"query": "tea"})))


def test_a_guardrail_that_could_not_ask_at_first_raises_at_its_check(key):
    async def run():
        async with AsyncClient(key.world.url, key.token, transport=Network()) as app:
            await ran(Agent("Helper", output_guardrails=[memory_guardrail(app)]), "alice")

    assert code_of(lambda: asyncio.run(run())) == "subject_required"
