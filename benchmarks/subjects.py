"""Measures a subject's first search among 100,000 subjects and among 100, on both engines and beside mem0."""

import json
import os
import random
import re
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path
from statistics import mean, median

import httpx2

from agent_memory.access.grants import Grant
from agent_memory.access.labels import own_label
from agent_memory.access.principals import Kind, Subject
from agent_memory.contract.conversations import ADD_MESSAGES
from agent_memory.contract.recall import CONTEXT, Query
from agent_memory.domain.memory import Memory, Stamp
from agent_memory.service import Service
from benchmarks.harness import Figure, corpus, fresh_store, locomo_time, made_up, memory_id, serving
from benchmarks.postgres import SERVER_SETTINGS, copied, node
from benchmarks.racing import install_peers, save, started
from benchmarks.recall import stores
from tests.support.postgres import Postgres

_FEW, _MANY = 100, 100_000
_MESSAGES, _OF_THE_CROWD, _HELP_PAGES = 20, 2, 200
_SEEN_FIRST, _SEEN_THEN = 1000, 10_000
_FITTED_ON = 2
"""The least relevance of `context` was chosen on this many of the stores of `locomo`."""


def measure(data: Path | None) -> Iterator[Figure]:
    sentences, questions = corpus(data)
    questions = random.Random(1).choices(questions, k=_FEW)
    if data:
        yield from _context(data)
    with ExitStack() as stack:
        stored = [_filled(stack.enter_context(fresh_store()), sentences, count) for count in (_FEW, _MANY)]
        # PostgreSQL comes first, since measuring a store adds subjects to it.
        yield from _on_postgres(stored, questions)
        yield from _on_engine("SQLite", stored, questions)
        yield from _of_mem0(stored[0], sentences, questions)


def _on_postgres(on_sqlite: Sequence[Service], questions: Sequence[str]) -> Iterator[Figure]:
    if not os.environ.get("POSTGRES_BIN"):
        print("  (PostgreSQL is left out, since it needs POSTGRES_BIN)")
        return
    with Postgres(SERVER_SETTINGS) as server, ExitStack() as stack:
        stored = [stack.enter_context(node(copied(each, server))) for each in on_sqlite]
        yield from _on_engine("PostgreSQL", stored, questions)


def _on_engine(engine: str, stored: Sequence[Service], questions: Sequence[str]) -> Iterator[Figure]:
    for service in stored:
        service.accounts.add_user("shop", "member", None)
        service.accounts.set_grant(Grant("user:shop", ["team:help"]))
        service.core.index.keep_up()
    yield from _searches(engine, stored, questions)
    yield from _memory(engine, stored[1])


def _speakers(count: int) -> list[str]:
    """Whose each message is. The first 100 subjects, who are timed, say more, and all are mixed together."""
    speakers = [str(each) for each in range(count) for _ in range(_MESSAGES if each < _FEW else _OF_THE_CROWD)]
    random.Random(1).shuffle(speakers)
    return speakers


def _filled(service: Service, sentences: Sequence[str], count: int) -> Service:
    """Store help pages and the messages of `count` subjects, directly in the database."""
    speakers = [""] * _HELP_PAGES + _speakers(count)
    texts, vectors = made_up(service, sentences, len(speakers))
    for start in range(0, len(speakers), 1000):
        with service.core.database.write() as tx:
            for at, speaker in enumerate(speakers[start : start + 1000], start):
                owner = Subject("shop", speaker).owner if speaker else "shop"
                scope, said = (
                    (own_label(owner), {"conversation": "main", "role": "user"}) if speaker else ("team:help", {})
                )
                memory = Memory(
                    memory_id(str(at)), owner, None, texts[at], (scope,), Stamp(owner, "token", at), at, **said
                )
                if speaker:
                    tx.subjects.add(Subject("shop", speaker))
                tx.memories.save(memory, None)
                tx.vectors.add(memory.id, service.core.embedder.name, vectors[at][None])
                tx.changes.append("created", memory, service.core.clock())
    return service


def _key(service: Service) -> str:
    return service.accounts.create_token("shop", Kind.HARNESS, audience=["team:help"], for_subjects=True)


def _searches(engine: str, stored: Sequence[Service], questions: Sequence[str]) -> Iterator[Figure]:
    """The two stores take turns. A search's time has the credential's check, and not the embedding of the question."""
    keys, vectors = [*map(_key, stored)], [stored[0].core.embed_query(each) for each in questions]
    for between_writes in (False, True):
        times: list[list[float]] = [[], []]
        for at in range(_FEW):
            for service, key, taken in zip(stored, keys, times, strict=True):
                if between_writes:
                    writer = service.authenticator.by_token(key).for_subject(f"writer {at}")
                    service.run(
                        ADD_MESSAGES, writer, "main", {"messages": [{"role": "user", "content": questions[at]}]}
                    )
                service.core.index.forget(Subject("shop", str(at)).owner)
                began = time.perf_counter()
                viewer = service.authenticator.by_token(key).for_subject(str(at))
                found = service.reader.answer(viewer, Query(q=questions[at]), vectors[at])
                taken.append(1000 * (time.perf_counter() - began))
                assert found.memories
        few, many = map(median, times)
        when = ", between writes" * between_writes
        yield Figure(f"{engine}: a first search among {_FEW} subjects{when}, ms", few)
        yield Figure(f"among {_MANY:,}, ms", many)
        yield Figure("the many / the few", many / few, at_most=1.5)


def _memory(engine: str, service: Service) -> Iterator[Figure]:
    key, resident = _key(service), []
    with serving(service.home) as (url, pid), httpx2.Client(headers={"Authorization": f"Bearer {key}"}) as client:
        for seen in (range(_SEEN_FIRST), range(_SEEN_FIRST, _SEEN_THEN)):
            for at in seen:
                reply = client.get(f"{url}/Memory", params={"q": "a gift"}, headers={"Memory-Subject": str(at)})
                reply.raise_for_status()
            resident.append(int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e6)
    yield Figure(f"{engine}: the server's memory after {_SEEN_FIRST:,} subjects searched, MB", resident[0])
    yield Figure(f"after {_SEEN_THEN:,} / after {_SEEN_FIRST:,}", resident[1] / resident[0], at_most=1.05)


def _of_mem0(service: Service, sentences: Sequence[str], questions: Sequence[str]) -> Iterator[Figure]:
    install_peers()
    for count in (_FEW, _MANY):
        with tempfile.TemporaryDirectory() as scratch:
            inputs, speakers = Path(scratch), _speakers(count)
            save(inputs, "memories", *made_up(service, sentences, len(speakers)))
            save(inputs, "questions", questions, service.core.embedder.embed(questions))
            (inputs / "users.json").write_text(json.dumps(speakers))
            with started("mem0", inputs) as ask:
                times = ask("first_searches")
        yield Figure(f"mem0, infer=False: a first search among {count:,} users, ms", median(times))


def _context(data: Path) -> Iterator[Figure]:
    """Each store of `locomo` is one subject. The unrelated messages are the prompts of software work."""
    found, sizes, silent = [], [], []
    unrelated = corpus(data)[1][-100:]
    for turns, questions in list(stores(data / "locomo"))[_FITTED_ON:]:
        with fresh_store() as service:
            subject = service.authenticator.locally().for_subject("alice")
            for number, (date, some) in enumerate(groupby(turns, key=lambda each: each["date"])):
                fixed = {"role": "user", "at": locomo_time(date)}
                messages = [{"name": each["title"], "content": each["content"], **fixed} for each in some]
                service.run(ADD_MESSAGES, subject, str(number), {"messages": messages})
            said = {each["id"]: json.dumps(each["content"].strip()[:80], ensure_ascii=False)[:-1] for each in turns}
            for question in questions:
                text = service.run(CONTEXT, subject, fields={"q": question["prompt"]}).text
                found.append(mean(each in said and said[each] in text for each in question["expectedIds"]))
                sizes.append(len(text))
            silent += (not service.run(CONTEXT, subject, fields={"q": each}).text for each in unrelated)
    yield Figure("locomo as subjects: the share of the needed turns that context has", mean(found))
    yield Figure("its mean size, characters", mean(sizes))
    yield Figure("the share of unrelated questions that get nothing", mean(silent))
