"""Embeddings from any OpenAI-compatible endpoint."""

import threading
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from agent_memory.errors import Unavailable
from agent_memory.models.entries import OPENAI_URL, EmbeddingModel
from agent_memory.models.rate_limits import RateLimit
from agent_memory.models.transport import Refused, cause_of, client_for, is_timeout, require_success, url_under

if TYPE_CHECKING:
    import httpx2

_TIMEOUT_SECONDS = 15
_FIRST_BATCH, _LARGEST_BATCH = 8, 32

_Vectors = list[list[float]]


class OpenAIModel:
    """An embedding endpoint. Its batch limit is unknown, so batches grow while they are quick and halve on failure."""

    def __init__(self, settings: EmbeddingModel) -> None:
        self.name = f"openai:{settings.model}"
        self._settings = settings
        self._url = url_under(settings.base_url or OPENAI_URL, "embeddings")
        self._batch_size = _FIRST_BATCH
        self._rate_limit = RateLimit()
        self._connecting = threading.Lock()
        self._client: httpx2.Client | None = None

    def embed(self, texts: Sequence[str]) -> ArrayLike:
        vectors: _Vectors = []
        try:
            while rest := texts[len(vectors) :]:
                vectors += self._first_of(rest[: self._batch_size])
        # Any error, a malformed reply included, means that the embedder is unavailable.
        except Exception as error:
            raise Unavailable(f"The embedding endpoint failed ({cause_of(error)}).") from None
        return vectors

    def close(self) -> None:
        if self._client:
            self._client.close()

    def _first_of(self, batch: Sequence[str]) -> _Vectors:
        """The vectors of a whole batch, or of its first text if the batch is too much for the endpoint."""
        try:
            return self._rate_limit.call(lambda: self._request(batch))
        except Exception as error:
            if len(batch) == 1 or not (isinstance(error, Refused) or is_timeout(error)):
                raise
        # If a single text fails too, the batch's size was not the cause.
        vectors = self._first_of(batch[:1])
        self._batch_size = len(batch) // 2
        return vectors

    def _request(self, texts: Sequence[str]) -> _Vectors:
        with self._connecting:
            self._client = self._client or client_for(self._url, headers=self._settings.bearer)
        started = time.monotonic()
        body = {"model": self._settings.model, "input": list(texts)}
        response = self._client.post(self._url, json=body, timeout=_TIMEOUT_SECONDS)
        require_success(response)
        # Gemini leaves out an index of 0. The sort is stable, so items with no index keep their positions.
        items = sorted(response.json()["data"], key=lambda item: item.get("index") or 0)
        if len(items) != len(texts):
            raise Unavailable("not one vector for each text")
        if len(texts) == self._batch_size and time.monotonic() - started < _TIMEOUT_SECONDS / 3:
            self._batch_size = min(len(texts) + 1, _LARGEST_BATCH)
        return [item["embedding"] for item in items]
