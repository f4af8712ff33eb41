"""Measures an erasure at two sizes of store, and what it and a change of policy cost another user's writes."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count, cycle
from pathlib import Path
from statistics import median

from agent_memory.access.principals import Kind
from agent_memory.domain.turns import Turn
from agent_memory.service import Service
from agent_memory.service.authz.viewer import HOST
from benchmarks.harness import Figure, agent, corpus, filled, memory_id, serving
from benchmarks.server import _Client

_SMALL, _LARGE = 10_000, 100_000
_ERASURES = 9
_ONE_IN_A_HUNDRED = {"classes": {"seventh": {"labels": ["team:7"]}}}
_ONE_RULE_OFF = {"classes": {"identifiers": {"disable": ["card-number"]}}}
_SAVING_SECONDS = 2
"""How long writes are still timed after an erasure, since the server may then save its search snapshot again."""


def measure(data: Path | None) -> Iterator[Figure]:
    sentences, _ = corpus(data)
    with filled(sentences, _SMALL) as small, filled(sentences, _LARGE) as large:
        times = [[_erasure_ms(service, number) for service in (small, large)] for number in range(_ERASURES)]
        at_small, at_large = map(median, zip(*times, strict=True))
        yield Figure("10,000: erasing one memory, ms", at_small)
        yield Figure("100,000: erasing one memory, ms", at_large)
        yield Figure("erasing one memory, 100,000 / 10,000", at_large / at_small, at_most=2)
        _add_turns(large, sentences)
        token = _administrator(large)
        erasures = {
            "single erasures": lambda url: _erase_some(url, token),
            "an erasure of 1,000": lambda _: _command(large, token, "erase", "--scope", "team:7"),
        }
        yield from _beside_writes("100,000", large, sentences, erasures)
        # To turn a built-in rule on again scans every memory, which would take the larger store many minutes.
        token = _administrator(small)
        changes = {
            "a stricter policy": lambda _: _apply(small, token, _ONE_IN_A_HUNDRED),
            "a looser policy": lambda _: _apply(small, token, _ONE_RULE_OFF),
            "a scan of every memory": lambda _: _apply(small, token, {}),
        }
        yield from _beside_writes("10,000", small, sentences, changes)


def _erasure_ms(service: Service, number: int) -> float:
    service.core.index.keep_up()
    started = time.perf_counter()
    service.eraser.erase(HOST, memory_id(str(number * 1000)))
    return 1000 * (time.perf_counter() - started)


def _add_turns(service: Service, sentences: Sequence[str]) -> None:
    """Store as many turns as one user may have. An erasure searches them all for quotations."""
    now = service.core.clock()
    with service.core.database.write() as tx:
        for number, message in zip(range(2000), cycle(sentences)):
            tx.turns.begin(Turn(str(number), "talker", str(number), now, now, message, True, None), 2000)


def _erase_some(url: str, token: str) -> None:
    with closing(_Client(url, token)) as client:
        for number in range(1, 4):
            assert client.succeeds("POST", f"/Memory/{memory_id(str(number))}/erase")
            time.sleep(_SAVING_SECONDS)


def _apply(service: Service, token: str, warrant: object) -> None:
    (service.home / "config.yaml").write_text(json.dumps({"warrant": warrant}))
    _command(service, token, "warrant", "apply")


def _command(service: Service, token: str, *arguments: str) -> None:
    command = [Path(sys.executable).with_name("agent-memory"), *arguments, "--yes"]
    environment = os.environ | {"AGENT_MEMORY_HOME": str(service.home), "AGENT_MEMORY_TOKEN": token}
    subprocess.run(command, env=environment, check=True, capture_output=True)


def _administrator(service: Service) -> str:
    service.accounts.add_user("boss", "super_user", None)
    return service.accounts.create_token("boss", Kind.PERSON)


def _beside_writes(
    size: str, service: Service, sentences: Sequence[str], tasks: dict[str, Callable[[str], None]]
) -> Iterator[Figure]:
    """Time one user's writes to a server: while it is idle, and during each task, which is given its URL."""
    _, token = agent(service, "writer", "team:0")
    numbers = count()
    with serving(service.home) as (url, _), closing(_Client(url, token)) as client, ThreadPoolExecutor() as pool:

        def write_ms() -> float:
            started = time.perf_counter()
            # The same few texts come round, since longer ones cost more. The number defeats the models' caches.
            assert client.write(f"{sentences[(number := next(numbers)) % 200]} ({number})")
            taken = 1000 * (time.perf_counter() - started)
            time.sleep(0.02)
            return taken

        idle = [write_ms() for _ in range(250)][50:]
        yield Figure(f"{size}: an idle write, ms", median(idle))
        yield Figure(f"{size}: the slowest idle write, ms", max(idle))
        for name, task in tasks.items():
            started, running, slowest = time.perf_counter(), pool.submit(task, url), 0.0
            while not running.done():
                slowest = max(slowest, write_ms())
            running.result()
            yield Figure(f"{size}: {name}, s", time.perf_counter() - started)
            yield Figure(f"{size}: slowest write during {name} / idle", slowest / median(idle), at_most=20)
