"""The data folder and its optional `config.yaml`."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal, Self

import platformdirs
from pydantic import AfterValidator, BeforeValidator, Field, HttpUrl, model_validator

from agent_memory.common.config import Expanded, Keyword, Section, checked, read_yaml
from agent_memory.errors import BadSetting
from agent_memory.models.entries import DEFAULT_EMBEDDER, ChatModel, EmbeddingModel
from agent_memory.screening.customers import CustomerPatterns
from agent_memory.warrant.policy import Policy

_HARPER_PLUGIN = "@harperfast/agent-memory"
_RESERVED = (
    "console",
    "health",
    "ready",
    "metrics",
    "mcp",
    "whoami",
    "Warrant",
    "Conversations",
    "Proposals",
    "Subjects",
)


def _mount(path: str) -> str:
    name = path.strip("/")
    if not re.fullmatch(r"[\w-]+(/[\w-]+)*", name, re.ASCII) or name.partition("/")[0] in _RESERVED:
        raise ValueError(f"use letters, digits, '-', '_' and '/', and none of {', '.join(_RESERVED)}")
    return name


_ModelName = Annotated[str | None, BeforeValidator(lambda name: "default" if name is True else name or None)]


class Limits(Section):
    title_chars: int = Field(200, ge=1, le=2000)
    content_chars: int = Field(20_000, ge=1, le=100_000)


class Supersession(Section):
    mode: Annotated[Literal["off", "suggest", "auto"], Keyword] = "suggest"
    similarity: float = Field(0.5, gt=0, le=1)
    judge: _ModelName = None

    @model_validator(mode="after")
    def _auto_has_a_judge(self) -> Self:
        if self.mode == "auto" and not self.judge:
            raise ValueError("mode auto needs a judge")
        return self


class CustomerContentCheck(Section):
    mode: Annotated[Literal["flag", "off"], Keyword] = "flag"
    model: _ModelName = None
    patterns: CustomerPatterns = CustomerPatterns()

    @model_validator(mode="after")
    def _checks_something(self) -> Self:
        if self.mode == "flag" and not self.model and self.patterns == CustomerPatterns():
            raise ValueError("give patterns or a model")
        return self


class Admission(Section):
    hubness: bool = True
    hygiene: bool = True


class Conversations(Section):
    keep_days: int | None = Field(None, ge=1, le=36_500)


class Distilling(Section):
    model: _ModelName = None
    idle_minutes: int = Field(30, ge=1, le=10_080)
    timeout_seconds: float = Field(120, gt=0, le=3600)


class Models(Section):
    embedding: dict[str, EmbeddingModel] = Field(default_factory=dict)
    generative: dict[str, ChatModel] = Field(default_factory=dict)


class Webhook(Section):
    url: Annotated[HttpUrl, Expanded] = Field(repr=False)
    secret: Annotated[str, Expanded] = Field(min_length=16, repr=False)


class Settings(Section):
    url_path: Annotated[str, AfterValidator(_mount)] = "Memory"
    mcp: bool = True
    console: bool = True
    limits: Limits = Limits()
    supersession: Supersession = Supersession()
    customer_content_check: CustomerContentCheck = CustomerContentCheck.model_validate({"mode": "off"})
    admission: Admission = Admission()
    conversations: Conversations = Conversations()
    distilling: Distilling = Distilling()
    embedding_model: str = "default"
    rerank: bool = False
    models: Models = Models()
    warrant: Policy | None = None
    escalation_webhook: Webhook | None = None

    @property
    def embedder(self) -> EmbeddingModel:
        return self.embedder_named(self.embedding_model)

    def embedder_named(self, name: str) -> EmbeddingModel:
        if name not in ("default", *self.models.embedding):
            raise BadSetting("models.embedding has no entry of that name.")
        return self.models.embedding.get(name, DEFAULT_EMBEDDER)

    @property
    def reference_model(self) -> EmbeddingModel:
        """The model for the draft check and hubness. Their thresholds suit only the default model or a copy of it."""
        return self.models.embedding.get("check", DEFAULT_EMBEDDER)

    @model_validator(mode="after")
    def _models_exist(self) -> Self:
        if self.embedding_model not in ("default", *self.models.embedding):
            raise ValueError("embeddingModel names no entry of models.embedding")
        if self.reference_model.backend != "onnx":
            raise ValueError("models.embedding.check is the draft check's model, and must be onnx")
        chats = {
            "warrant.judge.model": self.warrant.judge.model if self.warrant and self.warrant.judge else None,
            "supersession.judge": self.supersession.judge,
            "customerContentCheck.model": self.customer_content_check.model,
            "distilling.model": self.distilling.model,
        }
        for key, name in chats.items():
            if name is not None and name not in self.models.generative:
                raise ValueError(f"{key} names no entry of models.generative")
        return self


def data_folder(chosen: str | os.PathLike[str] | None = None) -> Path:
    folder = chosen or os.environ.get("AGENT_MEMORY_HOME") or platformdirs.user_data_dir("agent-memory", False)
    return Path(os.path.expanduser(folder))  # noqa: PTH111 (pathlib raises for an unknown user)


class _Authentication(Section):
    authorize_local: bool = False

    @model_validator(mode="after")
    def _trusts_no_address(self) -> Self:
        if self.authorize_local:
            raise ValueError("authorizeLocal must be false, since every caller needs a credential")
        return self


class _HarperHost(Section):
    """The keys that a Harper app has around the plugin's settings. Only the values that match our behaviour pass."""

    rest: Literal[True] = True
    authentication: _Authentication = _Authentication()


def _without_harper_nesting(raw: object, path: Path) -> object:
    """The settings of a file that may be laid out as a Harper app's, with the plugin's under its package name."""
    if not isinstance(raw, dict):
        return raw
    outer = dict(raw)
    checked(_HarperHost, {key: outer.pop(key) for key in _HarperHost.model_fields if key in outer}, path)
    nested = outer.pop(_HARPER_PLUGIN, None) or {}
    if not isinstance(nested, dict):
        raise BadSetting(f"{path}: {_HARPER_PLUGIN}: expected `key: value` lines")
    for field in Settings.model_fields.values():
        if field.alias in nested and field.alias in outer:
            raise BadSetting(f"{path}: {field.alias}: set both at the top level and under {_HARPER_PLUGIN}")
    return outer | {key: value for key, value in nested.items() if key != "package"}


def load_settings(home: Path) -> Settings:
    path = home / "config.yaml"
    if not os.path.lexists(path):
        return Settings()
    return checked(Settings, _without_harper_nesting(read_yaml(path), path), path)
