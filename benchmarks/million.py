"""Measures how search time and memory grow from 100,000 memories to 1,000,000. It runs only when asked for."""

import random
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.harness import Figure, corpus, fill, fresh_store
from benchmarks.racing import CASES, race, save


def measure(data: Path | None) -> Iterator[Figure]:
    sentences, questions = corpus(data)
    questions = random.Random(1).choices(questions, k=CASES)
    with fresh_store() as small, fresh_store() as large, tempfile.TemporaryDirectory() as scratch:
        for service, count in ((small, 100_000), (large, 1_000_000)):
            fill(service, sentences, count)
            service.core.index.keep_up()
        for name, texts in (("questions", questions), ("writes", sentences[:CASES])):
            save(Path(scratch), name, texts, small.core.embedder.embed(texts))
        raced = race({"small": small.home, "large": large.home}, Path(scratch)).values()
    for name, (before, after), target in (
        ("search, 1% readable, ms", [median(each["1%"]["ms"]) for each in raced], 12),
        ("search, all readable, ms", [median(each["all"]["ms"]) for each in raced], 12),
        ("resident memory, MB", [each["megabytes"] for each in raced], 10),
    ):
        yield Figure(f"100,000: {name}", before)
        yield Figure(f"1,000,000: {name}", after)
        yield Figure("the larger / the smaller", after / before, at_most=target)
