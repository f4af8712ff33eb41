"""`python -m benchmarks.contenders NAME STEP INPUTS HOME` takes one store through one step, and prints JSON."""

import json
import re
import sys
import time
from importlib import import_module
from pathlib import Path

import numpy as np

_SECONDS, _FEWEST, _WARM_UP, _AHEAD = 10, 15, 3, 8


def given(name):
    return json.loads((inputs / f"{name}.json").read_text()), np.load(inputs / f"{name}.npy")


def timed(task, cases, prepare=None):
    """The times and answers. A slow store gets fewer cases."""
    times, answers = [], []
    for at, case in enumerate(zip(*cases, strict=True)):
        if prepare and at % _AHEAD == 0:
            prepare(cases[0][at : at + _AHEAD])
        started = time.perf_counter()
        answers.append(task(*case))
        times.append(1000 * (time.perf_counter() - started))
        if len(times) >= _FEWEST and sum(times[_WARM_UP:]) > 1000 * _SECONDS:
            break
    return {"ms": times[_WARM_UP:], "answers": answers}


def fill():
    store.fill(*given("memories"))


def race():
    found = {}
    for share, team in (("1%", 0), ("all", None)):
        found[share] = timed(lambda text, vector, team=team: store.search(text, vector, team), given("questions"))
    found["megabytes"] = int(re.findall(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6
    for share, team in (("1%", 0), ("all", None)):
        if hasattr(store, "nearest"):
            found[share]["nearest"] = [store.nearest(vector, team) for vector in given("questions")[1]]
    found["write"] = timed(store.write, given("writes"), getattr(store, "embed", None))
    return found


def answer():
    fill()
    return [store.search(text, vector, None) for text, vector in zip(*given("questions"), strict=True)]


name, step, inputs, home = *sys.argv[1:3], *map(Path, sys.argv[3:])
module, _, variant = name.partition(":")
store = import_module(f"benchmarks.contenders.{module}").Store(home, *filter(None, [variant]))
print(json.dumps({"fill": fill, "race": race, "answer": answer}[step]()))
