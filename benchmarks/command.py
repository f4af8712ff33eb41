"""Measures `agent-memory recall` on a small store, beside a Python that only imports what the model needs."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.harness import Figure, corpus, filled

_MEMORIES, _RUNS = 100, 9


def measure(data: Path | None) -> Iterator[Figure]:
    sentences, questions = corpus(data)
    with filled(sentences, _MEMORIES) as service:
        environment = os.environ | {"AGENT_MEMORY_HOME": str(service.home)}
        recall = [str(Path(sys.executable).with_name("agent-memory")), "recall", "--all-projects"]

        def seconds(*command: str) -> float:
            started = time.perf_counter()
            subprocess.run(command, env=environment, check=True, capture_output=True)
            return time.perf_counter() - started

        runs = [
            (seconds(*recall, "--", question), seconds(sys.executable, "-c", "import numpy, onnxruntime, tokenizers"))
            for question in questions[:_RUNS]
        ]
    recalling, importing = map(median, zip(*runs, strict=True))
    yield Figure("recall, s", recalling)
    yield Figure("importing numpy, onnxruntime and tokenizers, s", importing)
    yield Figure("recall / importing", recalling / importing, at_most=4)
