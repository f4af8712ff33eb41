"""A local model's files, which are in a folder or come from the Hugging Face hub."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from agent_memory.errors import Unavailable
from agent_memory.models.transport import cause_of, client_for, is_on_this_machine, proxy_errors

log = logging.getLogger(__name__)

_LOOKUP_SECONDS = 5

_T = TypeVar("_T")


class ModelFiles:
    """Finds a model's files. `model` is a folder, or a hub repository as `name` or `name@revision`."""

    def __init__(self, model: str) -> None:
        self._model = model
        folder = Path(model).expanduser()
        self._folder = folder if folder.is_dir() or model.startswith(("/", ".", "~")) else None
        self._repository, _, revision = model.partition("@")
        self._revision = revision or None
        self._announced: set[str] = set()
        self._fetched: set[str] = set()

    def load(self, file: str, read: Callable[[Path], _T]) -> _T:
        """Calls `read` on one of the model's files. A cached copy that it cannot read is fetched again."""
        path = self._locate(file)
        try:
            return read(path)
        except (ImportError, MemoryError):
            raise
        # The tokenizer and the runtime share no base error.
        except Exception as error:
            damage = f"The model's file {path} is damaged, or is not what its name says ({type(error).__name__})."
        if self._folder or file in self._fetched:
            raise Unavailable(damage)
        try:
            self._fetch(file, replace=True)
        except Unavailable as error:
            raise Unavailable(f"{damage} {error}") from None
        return self.load(file, read)

    def has(self, file: str) -> bool:
        """Whether the model comes with an optional file. The hub is asked once, and its cache keeps the answer."""
        if self._folder:
            return (self._folder / file).is_file()

        from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache
        from huggingface_hub.errors import RemoteEntryNotFoundError

        cached = partial(try_to_load_from_cache, self._repository, file, revision=self._revision)
        try:
            if cached() is None:
                _connect_to_hub()
                # Look the file up first: where the hub is unreachable, that fails at once, while a download retries.
                with suppress(RemoteEntryNotFoundError):
                    url = hf_hub_url(self._repository, file, revision=self._revision)
                    get_hf_file_metadata(url, timeout=_LOOKUP_SECONDS)
                with suppress(RemoteEntryNotFoundError):
                    hf_hub_download(self._repository, file, revision=self._revision)
            return isinstance(cached(), str)
        except Exception as error:
            raise self._not_fetched(error) from None

    def at_hand(self, file: str) -> Path | None:
        """The path of a file that is on this machine already."""
        if self._folder:
            return self._folder / file if (self._folder / file).is_file() else None

        import huggingface_hub.constants

        # A commit's files are at a documented path. The hub's own look-up would first import its HTTP client.
        repository = Path(huggingface_hub.constants.HF_HUB_CACHE, f"models--{self._repository.replace('/', '--')}")
        if self._revision and (path := repository / "snapshots" / self._revision / file).is_file():
            return path
        cached = huggingface_hub.try_to_load_from_cache(self._repository, file, revision=self._revision)
        return Path(cached) if isinstance(cached, str) else None

    def _locate(self, file: str) -> Path:
        if path := self.at_hand(file):
            return path
        if self._folder:
            raise Unavailable(f"The model's file {self._folder / file} does not exist.")
        return self._fetch(file)

    def _fetch(self, file: str, *, replace: bool = False) -> Path:
        from huggingface_hub import hf_hub_download

        if file not in self._announced:
            self._announced.add(file)
            why = "The cached copy is damaged." if replace else "This happens once."
            log.warning("Fetching %s of the embedding model %s. %s", file, self._repository, why)
        try:
            _connect_to_hub()
            path = hf_hub_download(self._repository, file, revision=self._revision, force_download=replace)
        except Exception as error:
            raise self._not_fetched(error) from None
        self._fetched.add(file)
        return Path(path)

    def _not_fetched(self, error: Exception) -> Unavailable:
        return Unavailable(f"The model {self._model} could not be fetched ({cause_of(error)}).")


def _connect_to_hub() -> None:
    from huggingface_hub import constants, get_session, is_offline_mode

    if is_offline_mode():
        raise Unavailable("HF_HUB_OFFLINE is set")
    if is_on_this_machine(constants.ENDPOINT):
        _reach_directly(constants.ENDPOINT)
    with proxy_errors():
        get_session()


@cache
def _reach_directly(mirror: str) -> None:
    """Makes the hub library bypass any proxy for a local mirror. Its client is global, so this is done once."""
    from huggingface_hub import set_client_factory

    set_client_factory(lambda: client_for(mirror, follow_redirects=True, timeout=None))
