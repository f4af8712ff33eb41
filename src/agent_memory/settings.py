"""The data folder and its optional `config.yaml`."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal, Self

import platformdirs
import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    HttpUrl,
    ValidationError,
    model_validator,
)
from pydantic.alias_generators import to_camel

from agent_memory.errors import BadSetting


def _expand(value: object) -> object:
    def lookup(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise ValueError(f"the environment variable {match[1]} is not set")
        return os.environ[match[1]]

    return re.sub(r"\$\{(\w+)\}", lookup, value) if isinstance(value, str) else value


def _keyword(value: object) -> object:
    # YAML reads a bare `off` as false.
    return "off" if value is False else value.lower() if isinstance(value, str) else value


def _mount(path: str) -> str:
    name = path.strip("/")
    if not re.fullmatch(r"[\w-]+(/[\w-]+)*", name, re.ASCII) or name in ("health", "mcp", "whoami"):
        raise ValueError("use letters, digits, '-', '_' and '/', and none of health, mcp and whoami")
    return name


_Expanded = BeforeValidator(_expand)


class _Section(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _blank_means_default(cls, section: object) -> object:
        if isinstance(section, dict):
            return {key: value for key, value in section.items() if value is not None}
        return section


class Limits(_Section):
    title_chars: int = Field(200, ge=1, le=2000)
    content_chars: int = Field(20_000, ge=1, le=100_000)


class Supersession(_Section):
    mode: Annotated[Literal["off", "suggest"], BeforeValidator(_keyword)] = "suggest"
    similarity: float = Field(0.5, gt=0, le=1)


class EmbeddingModel(_Section):
    backend: Annotated[Literal["onnx", "openai"], BeforeValidator(_keyword)]
    model: Annotated[str, _Expanded, Field(min_length=1)]
    file: str = "onnx/model_quantized.onnx"
    api_key: Annotated[str, _Expanded, Field(pattern=r"^[!-~]*$")] = Field("", repr=False)
    base_url: Annotated[HttpUrl, _Expanded] = HttpUrl("https://api.openai.com/v1")


_BUILT_IN = {
    "default": EmbeddingModel(backend="onnx", model="Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9")
}


class Models(_Section):
    embedding: dict[str, EmbeddingModel] = {}


class Settings(_Section):
    url_path: Annotated[str, AfterValidator(_mount)] = "Memory"
    mcp: bool = True
    limits: Limits = Limits()
    supersession: Supersession = Supersession()
    embedding_model: str = "default"
    models: Models = Models()

    @property
    def embedder(self) -> EmbeddingModel:
        return (_BUILT_IN | self.models.embedding)[self.embedding_model]

    @model_validator(mode="after")
    def _embedder_exists(self) -> Self:
        if self.embedding_model not in _BUILT_IN | self.models.embedding:
            raise ValueError("embeddingModel names no entry of models.embedding")
        return self


def data_folder(chosen: str | os.PathLike[str] | None = None) -> Path:
    folder = chosen or os.environ.get("AGENT_MEMORY_HOME") or platformdirs.user_data_dir("agent-memory", False)
    return Path(folder).expanduser()


def load_settings(home: Path) -> Settings:
    """Read `config.yaml`. An error names the key or the line and never a value, which may be an API key."""
    path = home / "config.yaml"
    try:
        return Settings.model_validate(yaml.safe_load(path.read_bytes()) or {})
    except FileNotFoundError:
        return Settings()
    except OSError as error:
        cause = str(error.strerror)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = f"line {line} is not valid YAML; check the indentation (spaces, not tabs), colons and quotes"
    except ValidationError as error:
        first = error.errors()[0]
        reason = {"extra_forbidden": "no such setting", "model_type": "expected `key: value` lines"}.get(
            first["type"], first["msg"].removeprefix("Value error, ")
        )
        cause = ": ".join(filter(None, [".".join(map(str, first["loc"])), reason]))
    except (yaml.YAMLError, ValueError, RecursionError):
        cause = "not YAML in UTF-8"
    raise BadSetting(f"{path}: {cause}")
