"""Measures whether the customer check slows down as the list of names grows."""

import json
import random
import re
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from agent_memory.screening.customers import CustomerPatterns, Customers
from benchmarks.harness import Figure


def measure(_data: Path | None) -> Iterator[Figure]:
    manual = " ".join(page.read_text(encoding="utf-8") for page in sorted(Path(__file__).parents[1].glob("docs/*.md")))
    notes = [manual[start : start + 2000] for start in range(0, len(manual) - 2000, 2000)]
    # Each name starts with a word of the notes, so that a long list has many near misses to rule out.
    chance, words = random.Random(1), sorted(set(re.findall(r"[a-z]{3,}", manual)))
    names = [f"{chance.choice(words)} {chance.choice(words)} Ltd" for _ in range(10_000)]
    lists = [_listing(names[:count]) for count in (10, len(names))]
    times: list[list[float]] = [[], []]
    for note in notes * 20:
        for customers, taken in zip(lists, times, strict=True):
            started = time.perf_counter()
            assert "customer:0" in customers.named_in([f"{note} {names[0]}"])
            taken.append(1000 * (time.perf_counter() - started))
    few, many = map(median, times)
    yield Figure("a note of 2,000 characters against 10 names, ms", few)
    yield Figure("against 10,000 names, ms", many)
    yield Figure("10,000 names / 10", many / few, at_most=2)


def _listing(names: list[str]) -> Customers:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "names.json")
        file.write_text(json.dumps({number: [name] for number, name in enumerate(names)}), encoding="utf-8")
        return Customers(CustomerPatterns.model_validate({"namesFile": file}))
