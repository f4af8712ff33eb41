"""Times the plugin's prompt hook from start to exit, beside a Python that only imports what any hook needs."""

import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.harness import Figure, agent, corpus, filled, hook_arguments, serving

_MEMORIES, _SESSIONS, _PROMPTS = 10_000, 10, 10


def measure(data: Path | None) -> Iterator[Figure]:
    sentences, questions = corpus(data)
    chance = random.Random(1)
    arguments = hook_arguments()
    # Use the Python outside the virtual environment, whose start-up files would slow only the baseline.
    python = Path(sys.executable).resolve()
    with filled(sentences, _MEMORIES) as service, tempfile.TemporaryDirectory() as home:
        Path(home, "CLAUDE.md").write_text("Run make.")
        token = agent(service, "ana", "team:*")[1]
        with serving(service.home) as (url, _):
            environment = {"HOME": home, "AGENT_MEMORY_URL": url, "AGENT_MEMORY_TOKEN": token}

            def run(*command: str, **event: str) -> tuple[float, bytes]:
                sent, started = json.dumps({"cwd": home, **event}).encode(), time.perf_counter()
                done = subprocess.run([python, *command], input=sent, env=environment, capture_output=True, check=True)
                return 1000 * (time.perf_counter() - started), done.stdout

            ours, bare, barest = [], [], []
            for session in map(str, range(_SESSIONS)):
                run(*arguments, hook_event_name="SessionStart", session_id=session)
                for prompt in chance.sample(questions, _PROMPTS):
                    ours.append(run(*arguments, hook_event_name="UserPromptSubmit", session_id=session, prompt=prompt))
                    bare.append(run("-c", "import http.client, json"))
                    barest.append(run("-ESc", "import http.client, json"))
    mine, floor, lowest = (median(taken for taken, _ in each) for each in (ours, bare, barest))
    yield Figure("prompts that got memories", sum(b"<memories-" in said for _, said in ours) / len(ours), at_least=0.9)
    yield Figure("prompt hook, start to exit, ms", mine)
    yield Figure("importing http.client and json, ms", floor)
    yield Figure("hook / bare Python", mine / floor, at_most=2)
    yield Figure("the same import without site packages, as the hook runs, ms", lowest)
    yield Figure("hook / that", mine / lowest)
