"""The entries of `models.embedding` and `models.generative` in the settings."""

from typing import Annotated, Literal, Self

from pydantic import Field, HttpUrl, model_validator

from agent_memory.common.config import Expanded, Keyword, Section

OPENAI_URL = HttpUrl("https://api.openai.com/v1")


class _Entry(Section):
    backend: str
    model: Annotated[str, Expanded, Field(min_length=1)]
    api_key: Annotated[str, Expanded, Field(pattern=r"^[!-~]*$")] = Field("", repr=False)
    base_url: Annotated[HttpUrl, Expanded] | None = None

    @model_validator(mode="after")
    def _has_an_endpoint(self) -> Self:
        # Otherwise a URL left out by mistake would send every memory to OpenAI.
        if self.backend == "openai" and not (self.base_url or self.api_key):
            raise ValueError("the openai back end needs a baseUrl, or an apiKey for OpenAI's own")
        return self

    @property
    def bearer(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.api_key}"} if self.api_key else {}


class EmbeddingModel(_Entry):
    backend: Annotated[Literal["onnx", "openai"], Keyword]
    file: str = "onnx/model_quantized.onnx"
    query_prefix: str = ""
    passage_prefix: str = ""
    pooling: Annotated[Literal["mean", "cls", "max", "lasttoken"], Keyword] | None = None

    @model_validator(mode="after")
    def _pools_in_process(self) -> Self:
        if self.pooling and self.backend != "onnx":
            raise ValueError("pooling is for the onnx back end, since an endpoint does its own")
        return self


class ChatModel(_Entry):
    backend: Annotated[Literal["openai", "anthropic", "claude"], Keyword]
    context_tokens: int | None = Field(None, ge=2048)


DEFAULT_EMBEDDER = EmbeddingModel(
    backend="onnx", model="Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9", pooling="mean"
)
