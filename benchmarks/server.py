"""Measures a real server: its start-up time, its overhead beside a bare server, and how it takes many clients."""

import json
import random
import time
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from statistics import mean, median
from urllib.parse import urlencode, urlsplit

from benchmarks.harness import Figure, agent, corpus, filled, median_ms, peak_megabytes, serving

_CLIENTS, _ROUND_SECONDS, _ROUNDS = 32, 5, 3
_BARE = """
import fastapi, socket, uvicorn
app, listener = fastapi.FastAPI(), socket.create_server(("127.0.0.1", 0))
listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
@app.get("/")
async def nothing():
    return fastapi.Response()
print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
uvicorn.Server(uvicorn.Config(app, loop="asyncio", log_level="error", timeout_keep_alive=75)).run([listener])
"""


class _Client(HTTPConnection):
    """The standard library's HTTP client, which adds the least to the time that is measured."""

    def __init__(self, url: str, token: str = "") -> None:
        super().__init__(urlsplit(url).netloc, timeout=300)
        self._headers = {"Authorization": f"Bearer {token}"}

    def succeeds(self, method: str, path: str, body: bytes | None = None) -> bool:
        self.request(method, path, body, self._headers)
        (response := self.getresponse()).read()
        return response.status < 300

    def search(self, question: str) -> bool:
        return self.succeeds("GET", "/Memory?" + urlencode({"q": question}))

    def write(self, text: str) -> bool:
        body = json.dumps({"title": "Note", "content": text, "scopes": ["team:0"]})
        return self.succeeds("PUT", f"/Memory/{uuid.uuid4().hex}", body.encode())


def measure(data: Path | None) -> Iterator[Figure]:
    sentences, questions = corpus(data)
    questions = random.Random(1).sample(questions, 200)
    with filled(sentences, 10_000) as service:
        _, token = agent(service, "client", "team:*")
        with (
            serving(service.home) as (url, _),
            serving(service.home, "-c", _BARE) as (bare_url, _),
            closing(_Client(url, token)) as client,
            closing(_Client(bare_url)) as bare,
        ):
            assert all(map(client.search, questions))
            search, embedding, empty = median_ms(
                lambda at: client.search(questions[at % 200]),
                lambda at: service.core.embed_query(questions[at % 200]),
                lambda _: bare.succeeds("GET", "/"),
                count=400,
            )
            yield from _beside_a_flood(client, url, agent(service, "flooder", "team:*")[1], sentences, questions)
        yield Figure("10,000: a search over HTTP, ms", search)
        yield Figure("10,000: embedding its query, ms", embedding)
        yield Figure("10,000: an empty request to a bare FastAPI, ms", empty)
        yield Figure("10,000: search / floor", search / (embedding + empty), at_most=1.8)

    with filled(sentences, 100_000) as service:
        _, token = agent(service, "client", "team:*")
        service.core.snapshot.remove()
        starts = []
        for kind in ("with a full rebuild", "from the snapshot"):
            started = time.perf_counter()
            with serving(service.home) as (url, pid), closing(_Client(url, token)) as client:
                assert client.search(questions[0])
                starts.append(time.perf_counter() - started)
                yield Figure(f"100,000: start to first answer, {kind}, s", starts[-1])
                yield Figure("100,000: a search over HTTP, ms", *median_ms(lambda at: client.search(questions[at])))
                yield Figure("100,000: peak resident memory, with the model, MB", peak_megabytes(pid), at_most=500)
        yield Figure("100,000: restart / rebuild", starts[1] / starts[0], at_most=1 / 3)
        with serving(service.home) as (url, _):
            yield from _throughput(url, token, sentences, questions)


def _beside_a_flood(
    client: _Client, url: str, token: str, sentences: Sequence[str], questions: Sequence[str]
) -> Iterator[Figure]:
    """Search, and ask `/ready`, while another user sends 50 writes of 20,000 characters at once."""

    def write(seed: int) -> bool:
        with closing(_Client(url, token)) as flooder:
            return flooder.write(" ".join(random.Random(seed).choices(sentences, k=400))[:20_000])

    [idle], taken, failures = median_ms(lambda at: client.search(questions[at])), [], 0
    with ThreadPoolExecutor(50) as pool:
        writes = [pool.submit(write, seed) for seed in range(50)]
        while not all(each.done() for each in writes):
            started = time.perf_counter()
            failures += not client.search(questions[len(taken) % 200])
            taken.append(1000 * (time.perf_counter() - started))
            failures += not client.succeeds("GET", "/ready")
    yield Figure("10,000, beside a flood: its writes that were stored", sum(each.result() for each in writes))
    yield Figure("10,000, beside a flood: the median search / an idle one", median(taken) / idle)
    yield Figure("10,000, beside a flood: the slowest search / an idle one", max(taken) / idle, at_most=20)
    yield Figure("10,000, beside a flood: failed searches and /ready", failures, at_most=0)


def _throughput(url: str, token: str, sentences: Sequence[str], questions: Sequence[str]) -> Iterator[Figure]:
    def load(seed: int) -> list[bool]:
        chance, until, results = random.Random(seed), time.perf_counter() + _ROUND_SECONDS, []
        with closing(_Client(url, token)) as client:
            while time.perf_counter() < until:
                is_write = (seed + len(results)) % 10 == 9
                text = " ".join(chance.sample(sentences, 2)) if is_write else chance.choice(questions)
                results.append(client.write(text) if is_write else client.search(text))
        return results

    rates: dict[int, list[float]] = {1: [], _CLIENTS: []}
    errors = load(0).count(False)
    for turn, clients in enumerate([*rates] * _ROUNDS, start=1):
        started = time.perf_counter()
        with ThreadPoolExecutor(clients) as pool:
            results = [each for some in pool.map(load, range(100 * turn, 100 * turn + clients)) for each in some]
        rates[clients].append(len(results) / (time.perf_counter() - started))
        errors += results.count(False)
    for clients, measured in rates.items():
        yield Figure(f"100,000: requests a second from {clients}, one in ten a write", mean(measured))
    yield Figure(f"100,000: {_CLIENTS} clients / one", mean(rates[_CLIENTS]) / mean(rates[1]), at_least=1)
    yield Figure("100,000: errors", errors, at_most=0)
