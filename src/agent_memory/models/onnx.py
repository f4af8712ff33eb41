"""A sentence-transformers model in ONNX form, run in this process. It is fetched and loaded on first use."""

import os
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agent_memory.common.caching import forgettable
from agent_memory.errors import Unavailable
from agent_memory.models.entries import EmbeddingModel
from agent_memory.models.files import ModelFiles
from agent_memory.models.pooling import POOLINGS, declared_pooling

_TOKENIZER = "tokenizer.json"
_MAX_TOKENS = 512
_FIRST_LOAD_SECONDS = 120

_Floats = NDArray[np.float32]
_Encode = Callable[[str], tuple[NDArray[np.int64], _Floats, NDArray[np.bool_]]]
"""Gives a text's token ids, their vectors, and which of them hold a digit."""


class Tokens(NamedTuple):
    """The model's output for a text: each token's id, unit vector (`directions`) and weight."""

    ids: NDArray[np.int64]
    directions: _Floats
    weights: _Floats
    """Each token's share of the total vector length. The model gives longer vectors to more informative tokens."""
    is_number: NDArray[np.bool_]
    gist: _Floats
    """The unit vector of the whole text."""


class OnnxModel:
    def __init__(self, settings: EmbeddingModel) -> None:
        self._settings = settings
        self._files = ModelFiles(settings.model)
        self._loading = threading.Lock()
        self._encode: _Encode | None = None
        self._wait_seconds = _FIRST_LOAD_SECONDS

    @property
    def name(self) -> str:
        pooling = "" if self._pooling == "mean" else f" pooling={self._pooling}"
        return f"onnx:{self._settings.model}/{self._settings.file}{pooling}"

    @cached_property
    def _pooling(self) -> str:
        return self._settings.pooling or declared_pooling(self._files)

    def embed(self, texts: Sequence[str]) -> ArrayLike:
        # One at a time: a quantized model's output varies with the rest of its batch.
        return np.array([POOLINGS[self._pooling](self._run(text)[1]) for text in texts])

    def tokens(self, text: str) -> Tokens:
        ids, vectors, is_number = self._run(text)
        gist, inner = vectors.mean(axis=0), slice(1, -1)
        lengths = np.linalg.norm(vectors[inner], axis=1)
        directions = vectors[inner] / lengths[:, None]
        return Tokens(ids[inner], directions, lengths / lengths.sum(), is_number[inner], gist / np.linalg.norm(gist))

    def _run(self, text: str) -> tuple[NDArray[np.int64], _Floats, NDArray[np.bool_]]:
        try:
            return (self._encode or self._load())(text.encode(errors="replace").decode())
        except Unavailable:
            raise
        # The tokenizer and the runtime share no base error.
        except Exception as error:
            stage = "run" if self._encode else "loaded"
            raise Unavailable(
                f"The model {self._settings.model} could not be {stage} ({type(error).__name__})."
            ) from None

    def close(self) -> None:
        self._encode = None

    def _load(self) -> _Encode:
        """Loads the model. Other threads wait for the first attempt, but fail at once during a retry."""
        if not self._loading.acquire(timeout=self._wait_seconds):
            self._wait_seconds = 0
            raise Unavailable(f"The model {self._settings.model} is still being fetched.")
        try:
            self._encode = self._encode or _encoder(
                self._files.load(_TOKENIZER, _tokenizer), self._files.load(self._settings.file, _session)
            )
            return self._encode
        finally:
            self._wait_seconds = 0
            self._loading.release()


@contextmanager
def loading_meanwhile(settings: EmbeddingModel) -> Iterator[None]:
    """Read a model's files into this process's caches while the block runs. The native code releases the GIL.

    It fetches nothing and reports nothing: the model's first use does both.
    """
    loads = []
    with ThreadPoolExecutor(1) as beside:
        with suppress(Exception):
            for file, read in ((settings.file, _session), (_TOKENIZER, _tokenizer)):
                if settings.backend == "onnx" and (path := ModelFiles(settings.model).at_hand(file)):
                    loads.append(beside.submit(read, path))
        try:
            yield
        finally:
            # After a Ctrl-C in the pool's own join, Python would exit with the native code still running, and abort.
            wait(loads)


@cache
def _tokenizer(file: Path) -> Any:
    from tokenizers import Tokenizer

    return Tokenizer.from_file(file).compile()


@cache
def _session(file: Path) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # Spinning threads would take the cores from the search that follows each embedding.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_cpu_mem_arena = False
    return onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])


@cache
def _encoder(tokenizer: Any, session: Any) -> _Encode:
    """Builds the function that runs the model. It is cached, so all stores in a process share it."""
    from tokenizers import Truncation

    truncation = Truncation(_MAX_TOKENS)
    wanted = [node.name for node in session.get_inputs()]

    @cache
    def is_number(token_id: int) -> bool:
        return bool(re.search(r"\d", tokenizer.id_to_token(token_id)))

    # Cached, because a write embeds its text and then often needs its token vectors too.
    @forgettable
    @lru_cache(maxsize=16)
    def encode(text: str) -> tuple[NDArray[np.int64], _Floats, NDArray[np.bool_]]:
        # `[SEP]` in a note is text, not a control token.
        tokens = tokenizer.encode(text, padding=None, truncation=truncation, encode_special_tokens=True)
        ids = np.array([tokens.ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        vectors = session.run(None, {name: inputs[name] for name in wanted})[0][0]
        return ids[0], vectors, np.fromiter(map(is_number, tokens.ids), np.bool_)

    return encode
