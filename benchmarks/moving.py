"""Measures an import's speed beside the embedder's own, and the memory that `export`, `restore` and `copy` need."""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from agent_memory.access.principals import Kind
from agent_memory.domain.passages import passages
from agent_memory.service import Service
from agent_memory.service.jobs.reembedding import EMBED_JOB
from benchmarks.harness import Figure, Row, corpus, filled, fresh_store, serving

_ROWS = 3000
_FEW, _MANY = 10_000, 100_000
# The peak that `wait4` reports starts from that of the parent, so the command tells its own.
_MEASURED = """
import atexit, sys
from agent_memory.cli import main
atexit.register(lambda: sys.stderr.write(open("/proc/self/status").read()))
main()
"""


def measure(data: Path | None) -> Iterator[Figure]:
    sentences, _ = corpus(data)
    yield from _imports(sentences)
    few, many = _peaks(sentences, _FEW), _peaks(sentences, _MANY)
    for name in few:
        yield Figure(f"{name} of {_FEW:,}: peak memory, MB", few[name])
        yield Figure(f"{name} of {_MANY:,}: peak memory, MB", many[name])
        yield Figure(f"{name}: the larger / the smaller", many[name] / few[name], at_most=1.5)


def _imports(sentences: Sequence[str]) -> Iterator[Figure]:
    """Time whole import commands against a warm server. Flair's rows are shared, so they are also screened."""
    chance = random.Random(1)
    with fresh_store() as service, tempfile.TemporaryDirectory() as folder:
        token, rows, owners = _administrator(service), Path(folder, "rows.jsonl"), Path(folder, "map.json")
        owners.write_text('{"flint": "mover"}')
        with serving(service.home) as (url, _):

            def timed(count: int) -> tuple[float, float]:
                texts = [" ".join(chance.sample(sentences, 2)) for _ in range(count)]
                fixed = {"agentId": "flint", "visibility": "shared", "createdAt": "2026-01-01"}
                rows.write_text(json.dumps([{"id": chance.random(), "content": text, **fixed} for text in texts]))
                cut = [each for text in texts for each in passages(None, text)]
                options = ("--from-jsonl", rows, "--principal-map", owners, "--target", url)
                # Time the embedder half before the import and half after, so that machine load affects both alike.
                started = time.perf_counter()
                service.core.embedder.embed(cut[::2])
                sent = time.perf_counter()
                assert _run("import-flair", *options, TOKEN=token)[0]["created"] == count
                importing = time.perf_counter() - sent
                service.core.embedder.embed(cut[1::2])
                return time.perf_counter() - started - importing, importing

            timed(100)
            embedding, importing = timed(_ROWS)
        with service.core.database.read() as tx:
            assert EMBED_JOB not in tx.jobs.backlog()
    yield Figure("the embedder alone, memories a second", _ROWS / embedding)
    yield Figure("import-flair, memories a second", _ROWS / importing)
    yield Figure("import / embedder", embedding / importing, at_least=0.7)


def _peaks(sentences: Sequence[str], count: int) -> dict[str, float]:
    with filled(sentences, count) as source, filled(sentences, count) as twin, ThreadPoolExecutor() as beside:
        token, archive = _administrator(source), source.home / "all.jsonl"
        copying = beside.submit(_copy, source, token, twin, count)
        exported, exporting = _run("export", archive, HOME=source.home, TOKEN=token)
        outcome, restoring = _run("restore", archive, HOME=source.home / "restored")
        assert (exported["counts"]["memory"], outcome["result"]) == (count, "restored")
        return {"export": exporting, "restore": restoring, "copy": copying.result()}


def _copy(source: Service, token: str, twin: Service, count: int) -> float:
    """The peak memory of `copy`. Its target has the rows already, so all are sent and compared but none embedded."""
    credentials = {"FROM_AUTHORIZATION": token, "TO_AUTHORIZATION": _administrator(twin)}
    with serving(source.home) as (old, _), serving(twin.home) as (new, _):
        summary, peak = _run("copy", "--from", old, "--to", new, **credentials)
    assert summary["counts"]["unchanged"] == count
    return peak


def _administrator(service: Service) -> str:
    service.accounts.add_user("mover", "super_user", None)
    return service.accounts.create_token("mover", Kind.PERSON)


def _run(*arguments: str | Path, **variables: str | Path) -> tuple[Row, float]:
    """Run an `agent-memory` command, and return its summary and its peak memory in megabytes."""
    environment = os.environ | {f"AGENT_MEMORY_{name}": str(value) for name, value in variables.items()}
    command = [sys.executable, "-c", _MEASURED, *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout), int(re.findall(r"VmHWM:\s*(\d+)", done.stderr)[0]) * 1024 / 1e6
