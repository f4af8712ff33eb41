import resource
import socket
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from tests.support.faults import sized
from tests.support.listening import over_sse, over_websocket
from tests.support.world import ABSENT, eventually, row

_ESTABLISHED, _CLOSE_WAIT = "01", "08"


def connect(site, opening):
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2048)
    client.settimeout(60)
    client.connect(("127.0.0.1", site.command.port))
    client.sendall(opening.encode())
    return client


def still_held(site, clients):
    """Those whose other end the server has not closed. One that reads nothing could not tell by itself."""
    rows = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:])
    here = f":{site.command.port:04X}"
    peers = {
        int(peer[-4:], 16)
        for _, own, peer, state, *_ in rows
        if own.endswith(here) and state in (_ESTABLISHED, _CLOSE_WAIT)
    }
    return [each for each in clients if each.getsockname()[1] in peers]


def test_clients_that_stall_are_dropped_and_hold_up_nobody(site):
    site.start(PATIENCE=sized("1.5", ""))
    site.ana.import_rows(*(row(content="." * 20_000, scopes=["user:ana"], tags=["big"]) for _ in range(sized(1, 5))))
    head = f"HTTP/1.1\r\nHost: memory\r\nAuthorization: Bearer {site.ana.token}\r\n"
    dripping = {
        "a head": f"GET /Memory {head}X-More: ",
        "a body": f"PUT /Memory/{ABSENT} {head}Content-Length: 9999\r\n\r\n",
        "a refused body": f"PUT /Memory/{ABSENT} HTTP/1.1\r\nContent-Length: 9999\r\n\r\n",
        "a form": "POST /console/login HTTP/1.1\r\nContent-Length: 9999\r\n\r\n",
    }
    silent = {
        "nothing": "",
        "half a body": f'PUT /Memory/{ABSENT} {head}Content-Length: 99\r\n\r\n{{"title": "a", "content": "b"}}',
        "no reading": f"GET /Memory?tag=big {head}\r\n",
    }
    with ExitStack() as stack, site.traffic(2):
        streams = [stack.enter_context(listen(site.ana, f"/Memory/{ABSENT}")) for listen in (over_sse, over_websocket)]
        began = time.monotonic()
        clients = {
            stack.enter_context(connect(site, opening)): kind
            for kind, opening in (dripping | silent).items()
            for _ in range(sized(2, 100))
        }
        assert still_held(site, clients)
        site.await_writes(5)
        while held := still_held(site, clients):
            assert time.monotonic() - began < sized(30, 90), {clients[each] for each in held}
            for client in (each for each in held if clients[each] in dripping):
                with suppress(OSError):
                    client.send(b"a")
            time.sleep(0.2)
        waited = time.monotonic() - began

        # Half a body stored nothing, and a stream that is merely idle stays open.
        assert site.ana.put(ABSENT, title="a", content="c").status_code == 201
        assert [each.take(1) for each in streams] == [[(ABSENT, "created", 1)]] * 2

    most = 100
    resource.prlimit(site.process.pid, resource.RLIMIT_NOFILE, (most, most))
    with ExitStack() as stack:
        crowd = [stack.enter_context(connect(site, "")) for _ in range(most)]
        eventually(lambda: site.descriptors() >= most)
        assert crowd[0].recv(1) == b""
        with connect(site, "GET /health HTTP/1.1\r\n\r\n") as late:
            assert late.recv(12) == b"HTTP/1.1 200"
    assert site.command.output.count("out of system resource") < 200
    site.verify()
    print(
        f"{len(clients)} stalled clients dropped in {waited:.0f} s; {site.acknowledged} acknowledged writes meanwhile"
    )
