"""Input far past each limit. The conformance suite has the limits themselves, and their codes."""

import json
import resource
import time

from tests.support.faults import MIB, sized
from tests.support.world import ABSENT, row

ROOM = 256
"""MiB that the server may add to what it had."""
SECONDS = 10
"""For each answer. Work that grew with the square of these inputs would take hours."""
NOTE = {"title": "a", "content": "b"}
PUT = f"PUT /Memory/{ABSENT}"


def too_much():
    """Routes with bodies that are nearly as large as may be sent."""
    text, entries = "a " * (MIB - 1000), [[]] * 99_000
    valid = {
        PUT: (NOTE, "title content source guidance validUntil visibility", "tags scopes evidence supersedes classes"),
        "POST /Memory/watch": ({}, "ttlSeconds", "ids"),
        "POST /Memory/import": ({}, "", "rows"),
        "POST /": ({"operation": "upsert", "database": "memory", "table": "ScopeGrant"}, "table", "records"),
        "POST /Warrant/turns": ({}, "message session", "audience"),
        "POST /Warrant/consents": ({"turn": "a"}, "need", "ids classes variables"),
        "POST /Warrant/escalations": ({}, "need", ""),
        "POST /Warrant/check": ({"draft": "a"}, "draft", "withheld"),
        "POST /Warrant/gate": ({}, "", "records"),
        "POST /Warrant/scan": ({}, "", "files"),
    }
    for route, (fields, texts, lists) in valid.items():
        yield from ((route, fields | {name: text}) for name in texts.split()[: sized(1, None)])
        yield from ((route, fields | {name: entries}) for name in lists.split()[: sized(1, None)])
    unknown = dict.fromkeys(map(str, range(99_000)), 0)
    yield PUT, unknown
    yield PUT, NOTE | {"evidence": [unknown]}
    yield "POST /Memory/import", {"rows": [row(content="a" * 30 * MIB)]}
    yield "POST /Memory/import", {"rows": [[]] * 8 * MIB}
    yield "POST /", valid["POST /"][0] | {"records": [{"id": "role:a", "read": [0] * 10_000}] * 19}
    yield "POST /mcp", {"jsonrpc": "2.0", "id": 1, "method": entries}


def endless(token):
    """How a request opens, and what it then repeats."""
    head = f"HTTP/1.1\r\nHost: memory\r\nAuthorization: Bearer {token}\r\nContent-Type: application/json\r\n"
    chunked = f"{head}Transfer-Encoding: chunked\r\n\r\n"
    yield "GET /", "a"
    yield f"GET /health {head}X-Long: ", "a"
    yield f"GET /health {head}", "X-Many: a\r\n"
    yield f"{PUT} {chunked}0\r\n", "X-Trailer: a\r\n"
    yield "", "GET /health HTTP/1.1\r\n\r\n"
    for route in (PUT, "POST /Memory/import", "POST /mcp", "POST /console/login"):
        yield f"{route} {chunked}", f"8000\r\n{' ' * 0x8000}\r\n"


def flood(site, opening, unit):
    block = (unit * (MIB // len(unit))).encode()
    with site.command.connect(SECONDS) as client:
        try:
            client.sendall(opening.encode())
            for _ in range(sized(40, 2 * ROOM)):
                client.sendall(block)
        except ConnectionError:
            return "cut off"
        return client.recv(12).decode()


def test_input_past_each_limit_is_refused_in_bounded_memory_and_time(site):
    site.start()
    with site.traffic():
        site.await_writes(5)
    before, times = site.memory("VmHWM"), []
    # Thread stacks and the allocator reserve far more than they touch, so this only spares the machine.
    cap = (site.memory("VmData") + 4 * ROOM) * MIB
    resource.prlimit(site.process.pid, resource.RLIMIT_DATA, (cap, cap))

    for route, fields in too_much():
        body, began = json.dumps(fields, separators=",:"), time.monotonic()
        response = site.ana.request(
            *route.split(), content=body, timeout=SECONDS, headers={"Content-Type": "application/json"}
        )
        times.append(time.monotonic() - began)
        assert response.status_code in (400, 413), (route, body[:80])
        assert len(response.content) < 2000, (route, body[:80])
        assert site.memory("VmHWM") - before < ROOM, (route, body[:80])

    for opening, unit in endless(site.ana.token):
        began = time.monotonic()
        # What follows a refused body is thrown away, so that its sender gets to read the reply.
        assert flood(site, opening, unit) == ("HTTP/1.1 413" if unit.startswith("8000") else "cut off"), opening[:20]
        times.append(time.monotonic() - began)

    grown = site.memory("VmHWM") - before
    assert grown < ROOM
    assert not site.ana.sees(ABSENT)
    site.verify()
    print(f"{len(times)} inputs refused, the slowest in {max(times):.1f} s; peak memory grew by {grown} MiB")
