"""Measures how much longer the console's pages take with 100,000 memories than with 1,000."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from statistics import median

import httpx2

from agent_memory.access.grants import Grant
from agent_memory.access.principals import Kind
from agent_memory.common.times import SECOND
from agent_memory.contract.consent import ESCALATE
from agent_memory.contract.conversations import ADD_MESSAGES
from agent_memory.contract.write import PUT, WITHDRAW
from agent_memory.domain.memory import Hold, Memory, Review, Stamp
from agent_memory.service import Service
from agent_memory.service.audit import decision
from benchmarks.harness import Figure, corpus, filled, memory_id, serving

_SIZES, _ROUNDS = (1000, 100_000), 11
_LOG_ENTRIES, _LONG_LOG = 5000, 500_000
_ADMINISTRATOR, _NEWCOMER = "owner-0", "newcomer"
_READS = {_ADMINISTRATOR: None, "owner-1": ["team:*"], "owner-2": ["team:0"], _NEWCOMER: []}
_SCANS = ("search", "preview", "withdrawn")
"""These go through an index of the whole store, so their ratio has no target."""

Clients = dict[str, httpx2.Client]


def measure(data: Path | None) -> Iterator[Figure]:
    sentences, questions = corpus(data)
    with ExitStack() as stack:
        stores = [stack.enter_context(filled(sentences, size)) for size in _SIZES]
        sites: list[Clients] = []
        for service, size in zip(stores, _SIZES, strict=True):
            _furnish(service, size)
            url, _ = stack.enter_context(serving(service.home))
            sites.append({name: _logged_in(stack, service, url, name) for name in _READS})
        for page, path in _pages(questions[0]).items():
            users = [_ADMINISTRATOR] if page in ("users", "grants") else _READS
            times = [_times(sites, user, path.replace("OWN", _own_note(user))) for user in users]
            small, large = max(times, key=lambda pair: pair[1] / pair[0])
            name = f"{page}: {large:.1f} ms / {small:.1f} ms"
            yield Figure(name, large / small, at_most=None if page in _SCANS else 3)
        _log(stores[1], _LONG_LOG - _LOG_ENTRIES)
        slowest = max(_times(sites[1:], user, "/log")[0] for user in _READS)
        yield Figure(f"log, with {_LONG_LOG:,} entries in its period, ms", slowest)


def _pages(question: str) -> dict[str, str]:
    return {
        "overview": "/",
        "memories": "/memories",
        "memories, a later page": f"/memories?before=1970-01-01T00:00:00.500Z,{memory_id('500')}",
        "memories of one scope": "/memories?scope=team:0",
        "memories with a rare tag": "/memories?tag=deploy",
        "memories with a tag in another case": "/memories?tag=Deploy",
        "memories of one project": "/memories?project=shop",
        "withdrawn": "/memories?withdrawn=true",
        "pinned": "/memories?pinned=true",
        "sensitive": "/memories?withheld=true",
        "quarantined": "/memories?flagged=true",
        "one memory": "/memories/OWN",
        "new": "/new",
        "edit": "/memories/OWN/edit",
        "erase, the question": "/memories/OWN/erase",
        "conversations": "/conversations",
        "one conversation": "/conversations/own",
        "inbox": "/inbox",
        "inbox, the poll": "/inbox/state",
        "preview, the form": "/preview",
        "log": "/log",
        "log of one memory": "/log?memory=OWN",
        "tokens": "/tokens",
        "users": "/users",
        "grants": "/grants",
        "search": f"/memories?{httpx2.QueryParams(q=question)}",
        "preview": f"/preview {question}",
    }


def _own_note(user: str) -> str:
    return memory_id(f"note of {user}")


def _furnish(service: Service, size: int) -> None:
    """Add users, messages and inbox items in proportion to `size`, and an audit log of a fixed length."""
    tasks = [
        {"hold": Hold(0, ("hubness",))},
        {"reviews": (Review(0, "superseded", memory_id("0")),)},
        {"guidance": "Keep it brief."},
    ]
    vector = service.core.embedder.embed([_message(0).content])
    with service.core.database.write() as tx:
        for at, number in enumerate(range(1, size, 101)):
            memory = tx.memories.get(memory_id(str(number)))
            tx.memories.save(replace(memory, **tasks[at % 3]), memory)
        for message in map(_message, range(size // 2)):
            tx.memories.save(message, None)
            tx.vectors.add(message.id, service.core.embedder.name, vector)
    for name, read in _READS.items():
        service.accounts.add_user(name, "super_user" if read is None else "member", None)
        service.accounts.set_grant(Grant(f"user:{name}", read or (), read or ()))
        person = service.authenticator.by_token(service.accounts.create_token(name, Kind.PERSON))
        old = service.run(PUT, person, None, {"title": "Deploy day", "content": "Mondays."}).id
        note = {"title": "Deploy day", "content": "Fridays.", "tags": ["deploy"], "supersedes": [old]}
        service.run(PUT, person, _own_note(name), note)
        service.run(PUT, person, _own_note(name), {"content": "Thursdays.", "project": "shop"}, [1])
        service.run(WITHDRAW, person, service.run(PUT, person, None, {"title": "VPN", "content": "Old."}).id, {}, [1])
        service.run(ADD_MESSAGES, person, "own", {"messages": [{"role": "user", "content": "When do we deploy?"}]})
        service.run(PUT, person, None, {"title": "Staging", "content": "FTP_PASS=plum-7-harbour"})
        service.pins.pin(person, _own_note(name))
        service.run(ESCALATE, person.as_agent(), fields={"need": "The staging FTP password, to upload the build."})
    _log(service, _LOG_ENTRIES)


def _message(number: int) -> Memory:
    """One of twenty in its conversation."""
    chat = number // 20
    said = Stamp(f"owner-{chat % 20}", "import", 2 * number)
    message = Memory(memory_id(f"message {number}"), said.by, None, "Go on.", (f"team:{chat % 100}",), said, said.at)
    return replace(message, conversation=f"chat-{chat}", role="user")


def _log(service: Service, count: int) -> None:
    agents = [service.authenticator.by_token(service.accounts.create_token(name)) for name in [*_READS][:-1]]
    now = service.core.clock()
    with service.core.database.write() as tx:
        given = list(tx.memories.many(memory_id(str(number)) for number in range(0, 1000, 100)).values())
        tx.decisions.add(
            [
                decision(now - (count - at) * SECOND, "given", "internal", "pass", agents[at % 3], given[at % 10])
                for at in range(count)
            ]
        )


def _logged_in(stack: ExitStack, service: Service, url: str, name: str) -> httpx2.Client:
    client = stack.enter_context(httpx2.Client(base_url=f"{url}/console", timeout=300, trust_env=False))
    token = service.accounts.create_token(name, Kind.PERSON)
    assert client.post("/login", data={"csrf": _csrf(client), "token": token}).status_code == 303
    # A first search waits until the server has built its index, which would otherwise slow every page.
    client.get("/memories", params={"q": "ready"}).raise_for_status()
    return client


def _csrf(client: httpx2.Client) -> str:
    return re.findall(r'name="csrf" value="(\w+)"', client.get("/login").text)[0]


def _times(sites: Sequence[Clients], user: str, request: str) -> list[float]:
    """A request's median milliseconds on each store. The stores take turns, so machine load affects all alike."""
    path, _, message = request.partition(" ")
    forms = [message and {"csrf": _csrf(site[user]), "caller": "agent", "message": message} for site in sites]
    times: list[list[float]] = [[] for _ in sites]
    for _ in range(_ROUNDS):
        for site, form, taken in zip(sites, forms, times, strict=True):
            started = time.perf_counter()
            (
                site[user].post(path, data=form) if form else site[user].get(path, follow_redirects=True)
            ).raise_for_status()
            taken.append(1000 * (time.perf_counter() - started))
    return [median(taken) for taken in times]
