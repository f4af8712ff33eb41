"""Puts the warrant's gate and draft check around a LangChain retriever. No server is needed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import anyio.to_thread
from langchain_core.callbacks import BaseCallbackManager
from langchain_core.documents import Document
from langchain_core.messages import BaseMessage
from langchain_core.retrievers import BaseRetriever, RetrieverLike
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langsmith import tracing_context
from pydantic import Field

from agent_memory.integrations.framing import framed_entries
from agent_memory.warrant import DECLINE, Record, Warrant
from agent_memory.warrant.adapters.metadata import described, pairs
from agent_memory.warrant.library import GateResult, Turn

__all__ = ["GatedRetriever"]


class GatedRetriever(BaseRetriever):
    """A retriever that returns only those documents of `retriever` that a model may have. A query releases none."""

    retriever: RetrieverLike
    warrant: Warrant = Field(default_factory=Warrant)
    audience: list[str] | None = None

    def checked(
        self, answer: Runnable[dict[str, Any], str | BaseMessage], *, consent: bool = False
    ) -> Runnable[str, str]:
        """A chain from a question to a checked reply, or to `DECLINE`.

        `answer` is given `question`, `context` and `documents`. With `consent`, the question is taken as the user's
        own words, so that a plain request in it releases what it names.
        """

        def reply(question: str, config: RunnableConfig) -> str:
            turn, result = self._gate(question, self._fetch(question), consent)
            return self._check(answer.invoke(_inputs(question, result), _unstreamed(config)), turn, result)

        async def areply(question: str, config: RunnableConfig) -> str:
            turn, result = await anyio.to_thread.run_sync(self._gate, question, await self._afetch(question), consent)
            draft = await answer.ainvoke(_inputs(question, result), _unstreamed(config))
            return await anyio.to_thread.run_sync(self._check, draft, turn, result)

        return RunnableLambda(reply, areply, name="checked")

    def _get_relevant_documents(self, query: str, *, run_manager: object, **options: Any) -> list[Document]:
        return _documents(self._gate(query, self._fetch(query, **options))[1])

    async def _aget_relevant_documents(self, query: str, *, run_manager: object, **options: Any) -> list[Document]:
        documents = await self._afetch(query, **options)
        return _documents((await anyio.to_thread.run_sync(self._gate, query, documents))[1])

    def _fetch(self, query: str, **options: Any) -> list[Document]:
        # Callbacks and tracing are off, since they would be shown the documents before the gate has filtered them.
        with tracing_context(enabled=False):
            return self.retriever.invoke(query, {"callbacks": []}, **options)

    async def _afetch(self, query: str, **options: Any) -> list[Document]:
        with tracing_context(enabled=False):
            return await self.retriever.ainvoke(query, {"callbacks": []}, **options)

    def _gate(self, message: str, documents: Sequence[Document], consent: bool = False) -> tuple[Turn, GateResult]:
        turn = self.warrant.turn(message, audience=self.audience)
        if not consent:
            # A next turn ends this one's consents. The message stays, as the check reads a draft with its question.
            self.warrant.turn(after=turn)
        return turn, self.warrant.gate([_record(at, each) for at, each in enumerate(documents)], turn)

    def _check(self, draft: str | BaseMessage, turn: Turn, result: GateResult) -> str:
        text = str(draft.text) if isinstance(draft, BaseMessage) else draft
        return DECLINE if self.warrant.check(text, (), turn, unseen=result.withheld).blocked else text


def _unstreamed(config: RunnableConfig) -> RunnableConfig:
    """The config without the handlers that stream a run to its caller, which would show the draft before the check."""
    callbacks = config.get("callbacks")
    if not isinstance(callbacks, BaseCallbackManager):
        return config
    quiet = callbacks.copy()
    for handler in callbacks.handlers:
        # LangChain itself recognizes a streaming handler by this method.
        if hasattr(handler, "tap_output_aiter"):
            quiet.remove_handler(handler)
    return {**config, "callbacks": quiet}


def _record(at: int, document: Document) -> Record:
    record = described(document.id or at, document.page_content, pairs(document.metadata), document)
    # Metadata can reach a prompt with its document, so a secret in the metadata withholds the document.
    metadata = Record(record.id, "\n".join(f"{name}: {value}" for name, value in document.metadata.items()))
    return replace(record, derived_from=[*record.derived_from, metadata])


def _documents(result: GateResult) -> list[Document]:
    """The records that passed the gate, as documents. A single released value gets a new document of its own."""
    return [each.original if isinstance(each.original, Document) else Document(each.content) for each in result.records]


def _inputs(question: str, result: GateResult) -> dict[str, Any]:
    entries = ({"source": each.path, "title": each.title, "content": each.content} for each in result.records)
    return {"question": question, "context": framed_entries(entries, result.guidance), "documents": _documents(result)}
