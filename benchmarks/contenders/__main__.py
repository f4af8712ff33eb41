"""`python -m benchmarks.contenders NAME INPUTS HOME` opens one store, and answers each step that it reads with JSON."""

import json
import re
import sys
import time
from functools import cache
from importlib import import_module
from pathlib import Path

import numpy as np

_CASES, _SECONDS, _AHEAD = 40, 2, 8
_TEAMS = {"1%": 0, "all": None}


@cache
def given(name):
    return json.loads((inputs / f"{name}.json").read_text()), np.load(inputs / f"{name}.npy")


def fill():
    store.fill(*given("memories"))


def search(share, at):
    texts, vectors = given("questions")
    return store.search(texts[at], vectors[at], _TEAMS[share])


def turn(task, first):
    """Run cases from number `first` on, and return each one's milliseconds and answer. A slow store runs fewer."""
    (texts, vectors), taken, until = given("writes"), [], time.perf_counter() + _SECONDS
    for at in range(first, first + _CASES):
        if task == "write" and hasattr(store, "embed") and (at - first) % _AHEAD == 0:
            store.embed(texts[at : at + _AHEAD])
        started = time.perf_counter()
        answer = store.write(texts[at], vectors[at]) if task == "write" else search(task, at)
        taken.append((1000 * (time.perf_counter() - started), answer))
        if time.perf_counter() > until and len(taken) > 2:
            break
    return taken


def megabytes():
    return int(re.findall(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def nearest(share, count):
    """The vector-only hits for the first `count` questions. Empty for a store whose normal search is vector-only."""
    return [store.nearest(each, _TEAMS[share]) for each in given("questions")[1][:count] if hasattr(store, "nearest")]


def first_searches():
    """Give each memory to its user, and return the milliseconds of one search for each of the first users."""
    store.fill(*given("memories"), json.loads((inputs / "users.json").read_text()))
    taken, until = [], time.perf_counter() + 10 * _SECONDS
    for user, (text, vector) in enumerate(zip(*given("questions"), strict=True)):
        started = time.perf_counter()
        store.search_of(str(user), text, vector)
        taken.append(1000 * (time.perf_counter() - started))
        if time.perf_counter() > until and len(taken) > 4:
            break
    return taken


def answer():
    fill()
    return [search("all", at) for at in range(len(given("questions")[0]))]


name, inputs, home = sys.argv[1], *map(Path, sys.argv[2:])
module, _, variant = name.partition(":")
replies, sys.stdout = sys.stdout, sys.stderr
store = import_module(f"benchmarks.contenders.{module}").Store(home, *filter(None, [variant]))
steps = {step.__name__: step for step in (fill, search, turn, megabytes, nearest, first_searches, answer)}
for step, *arguments in map(json.loads, sys.stdin):
    print(json.dumps(steps[step](*arguments)), file=replies, flush=True)
