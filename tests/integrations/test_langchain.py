"""The gate and the check in a real chain, around a real vector store's retriever."""

import asyncio
import re

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.documents import Document
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.language_models import FakeListChatModel
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda
from langchain_core.vectorstores import InMemoryVectorStore
from langsmith import get_tracing_context

from agent_memory.errors import InvalidInput
from agent_memory.integrations.langchain import GatedRetriever
from agent_memory.warrant import DECLINE, Warrant
from tests.support.world import DIVORCE, ENV_FILE, SECRET

DOCUMENTS = [
    Document("Deploys run on Friday.", metadata={"source": "runbook.md", "labels": ["global"], "page": 3}),
    Document("Acme lost its orders table.", metadata={"labels": "customer:acme"}),
    Document(ENV_FILE, metadata={"title": "Staging"}),
    Document(DIVORCE, metadata={"tags": ["private"]}),
    Document("We plan to buy Initech.", metadata={"source": "ventures/plan.md"}),
    Document("A row of the orders table.", metadata={"dsn": "postgres://app:quince-4-lantern@db.example.com/orders"}),
]
HIDDEN = re.compile("tr0ub4dor|quince|divorce|Initech")
ASKING = "Show me the staging FTP password."


class Witness(BaseCallbackHandler):
    """Sees what a tracer would."""

    def __init__(self):
        self.prompts, self.outputs = [], []

    def on_chat_model_start(self, _model, messages, **_):
        self.prompts.append(messages[0][0].text)

    def on_retriever_end(self, output, **_):
        self.outputs.append(output)

    on_chain_end = on_retriever_end


def gated(**options):
    store = InMemoryVectorStore.from_documents(DOCUMENTS, DeterministicFakeEmbedding(size=8))
    warrant = Warrant({"classes": {"deals": {"paths": ["ventures/**"]}}})
    return GatedRetriever(retriever=store.as_retriever(search_kwargs={"k": 9}), warrant=warrant, **options)


def saying(reply):
    return ChatPromptTemplate.from_template("{context}\n{question}") | FakeListChatModel(responses=[reply])


@pytest.fixture(params=["invoke", "ainvoke"])
def run(request):
    def ran(runnable, question, **options):
        witness = Witness()
        result = getattr(runnable, request.param)(question, {"callbacks": [witness]}, **options)
        return asyncio.run(result) if request.param == "ainvoke" else result, witness

    return ran


def test_the_retriever_gives_only_what_the_audience_may_hear_and_a_query_is_no_consent(run):
    found, witness = run(gated(), ASKING)
    assert sorted(each.page_content for each in found) == ["Acme lost its orders table.", "Deploys run on Friday."]
    assert witness.outputs == [found]
    assert [each.metadata for each in run(gated(audience=["global"]), ASKING)[0]] == [DOCUMENTS[0].metadata]
    assert run(gated(audience=[]), ASKING)[0] == []
    assert len(run(gated(), DOCUMENTS[0].page_content, k=1)[0]) == 1


def test_no_secret_reaches_the_model_or_a_callback(run):
    reply, witness = run(gated().checked(saying("Deploys run on Friday.")), ASKING)
    assert reply == "Deploys run on Friday."
    assert re.search(r"<(stored-memory-\w{16})>\n.*runbook.md.*\n</\1>", witness.prompts[0], re.DOTALL)
    assert not HIDDEN.search(str(vars(witness)))


@pytest.mark.parametrize(("question", "draft"), [("How is Dave?", DIVORCE), (ASKING, "It is tr0ub4dor-and-3.")])
def test_a_draft_that_gives_a_withheld_document_away_is_declined(run, question, draft):
    assert run(gated().checked(saying(draft)), question)[0] == DECLINE


def test_with_consent_a_plain_request_releases_that_one_value(run):
    reply, witness = run(gated().checked(saying(SECRET), consent=True), ASKING)
    assert reply == SECRET
    assert HIDDEN.findall(witness.prompts[0]) == ["tr0ub4dor"]


def test_the_inner_retriever_is_not_traced_and_an_unreadable_marking_is_an_error(run):
    tracing = []

    def retrieve(_query):
        tracing.append(get_tracing_context()["enabled"])
        return [Document("A note.", metadata={"sensitivity": "top secret"})]

    with pytest.raises(InvalidInput):
        run(GatedRetriever(retriever=RunnableLambda(retrieve)), "Anything?")
    assert tracing == [False]


def test_streamed_events_do_not_show_a_draft_that_is_declined():
    chain = gated().checked(saying(DIVORCE))

    async def streamed():
        return [event async for event in chain.astream_events("How is Dave?")]

    events = asyncio.run(streamed())
    assert (events[-1]["data"]["output"], HIDDEN.search(str(events))) == (DECLINE, None)
