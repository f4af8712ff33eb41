"""Embeddings from any OpenAI-compatible endpoint."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from agent_memory.errors import Unavailable
from agent_memory.models.entries import OPENAI_URL, EmbeddingModel

_TIMEOUT_SECONDS = 15
_TEXTS_PER_REQUEST = 32


class OpenAIModel:
    def __init__(self, settings: EmbeddingModel) -> None:
        import httpx2

        self.name = f"openai:{settings.model}"
        self._model = settings.model
        base_url = str(settings.base_url or OPENAI_URL)
        self._client = httpx2.Client(base_url=base_url, headers=settings.bearer, timeout=_TIMEOUT_SECONDS)

    def embed(self, texts: Sequence[str]) -> ArrayLike:
        starts = range(0, len(texts), _TEXTS_PER_REQUEST)
        return [vector for start in starts for vector in self._request(texts[start : start + _TEXTS_PER_REQUEST])]

    def close(self) -> None:
        self._client.close()

    def _request(self, texts: Sequence[str]) -> list[list[float]]:
        try:
            response = self._client.post("embeddings", json={"model": self._model, "input": list(texts)})
            if response.is_success:
                return [item["embedding"] for item in sorted(response.json()["data"], key=lambda item: item["index"])]
            cause = f"HTTP {response.status_code}"
        # Whatever the other side sends is a failure of the embedder. Only the type is told: it may echo the text.
        except Exception as error:
            cause = type(error).__name__
        raise Unavailable(f"The embedding endpoint failed ({cause}).")
