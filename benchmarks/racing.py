"""Runs each compared store in a process of its own. They take turns, so that machine load affects all alike."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import Row

CASES, _TURNS = 200, 5
SHARES = ("1%", "all")
_ROOT = Path(__file__).parents[1]
_ENVIRONMENT = _ROOT / ".venv/peers"
_QUIET = {"MEM0_TELEMETRY": "False", "ANONYMIZED_TELEMETRY": "False", "LANCE_LOG": "error"}


def install_peers() -> None:
    if not _ENVIRONMENT.exists():
        subprocess.run([sys.executable, "-m", "venv", _ENVIRONMENT], check=True)
    wanted = _ROOT / "benchmarks/contenders/requirements.txt"
    subprocess.run([_ENVIRONMENT / "bin/python", "-m", "pip", "install", "-qq", "-r", wanted], check=True)


def save(inputs: Path, name: str, texts: Sequence[str], vectors: np.ndarray) -> None:
    (inputs / f"{name}.json").write_text(json.dumps(texts))
    np.save(inputs / f"{name}.npy", vectors)


def in_pairs(peers: Iterable[str], step: str, inputs: Path) -> list[Any]:
    """Run a step that is not timed on each peer, two peers at a time."""

    def run(peer: str) -> Any:
        with started(peer, inputs) as ask:
            return ask(step)

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(run, peers))


def race(contenders: Mapping[str, str | Path], inputs: Path) -> dict[str, Row]:
    """Time each contender's searches and writes. A contender is a peer's module, or one of our data folders."""
    with ExitStack() as stack:
        stores = {name: stack.enter_context(started(each, inputs)) for name, each in contenders.items()}
        for ask in stores.values():
            ask("search", "all", 0)
        searches = {share: _in_turns(stores, share) for share in SHARES}
        found = {name: {"megabytes": ask("megabytes")} for name, ask in stores.items()}
        for name, ask in stores.items():
            for share in SHARES:
                timed = searches[share][name]
                found[name][share] = timed | {"nearest": ask("nearest", share, len(timed["answers"]))}
        writes = _in_turns(stores, "write")
        return {name: found[name] | {"write": writes[name]} for name in stores}


def _in_turns(stores: Mapping[str, Callable[..., Any]], task: str) -> dict[str, Row]:
    taken: dict[str, list[Any]] = {name: [] for name in stores}
    for _ in range(_TURNS):
        for name, ask in stores.items():
            # Let the previous store's threads come to rest.
            time.sleep(0.2)
            taken[name] += ask("turn", task, len(taken[name]))
    # The first case only warms a store up, so its time is dropped.
    return {
        name: {"ms": [ms for ms, _ in cases[1:]], "answers": [answer for _, answer in cases]}
        for name, cases in taken.items()
    }


@contextmanager
def started(contender: str | Path, inputs: Path) -> Iterator[Callable[..., Any]]:
    if isinstance(contender, Path):
        python, module, home = Path(sys.executable), "ours", contender
    else:
        python, module, home = _ENVIRONMENT / "bin/python", contender, inputs / contender.replace(":", "-")
    home.mkdir(exist_ok=True)
    command = [python, "-m", "benchmarks.contenders", module, inputs, home]
    environment, pipes = (
        os.environ | _QUIET | {"MEM0_DIR": str(home)},
        dict.fromkeys(("stdin", "stdout"), subprocess.PIPE),
    )
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, cwd=_ROOT, env=environment, text=True, stderr=log, **pipes) as process,
    ):

        def ask(*step: object) -> Any:
            print(json.dumps(step), file=process.stdin, flush=True)
            if reply := process.stdout.readline():
                return json.loads(reply)
            log.seek(0)
            raise RuntimeError(f"{module} failed:\n{log.read()}")

        yield ask
