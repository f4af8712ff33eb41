"""Several server processes on one PostgreSQL."""

import json
import socket
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from graphlib import TopologicalSorter
from itertools import chain

import httpx2
import psycopg
import pytest

from agent_memory.access.grants import Grant
from agent_memory.access.principals import Kind
from agent_memory.api import hub
from agent_memory.contract.write import PUT
from agent_memory.errors import AgentMemoryError
from agent_memory.service import Service
from agent_memory.store.postgres import PostgreSQL
from tests.support.console import Tab, plain_client
from tests.support.listening import over_sse, over_websocket
from tests.support.postgres import Postgres
from tests.support.processes import PROGRAM, Command
from tests.support.stand_ins import ChatEndpoint, Embeddings
from tests.support.world import ENV_FILE, SECRET, Caller, Clock, World, eventually, ids, new_id, ok, refusal

pytestmark = pytest.mark.slow


class Cluster:
    """Two nodes that start together, each with a data folder of its own."""

    def __init__(self, stack, folder, url, **config):
        embeddings = stack.enter_context(Embeddings()).settings()
        config = {
            **config,
            **embeddings,
            "admission": {"hubness": False},
            "models": config.get("models", {}) | embeddings["models"],
        }
        self.nodes = [stack.enter_context(Command(folder / name / "home")) for name in "ab"]
        for node in self.nodes:
            node.configure(config)
            node.environment["AGENT_MEMORY_DATABASE_URL"] = url
        self.url = url
        self.servers = together(Command.serve, self.nodes)
        self.service = stack.enter_context(Service(self.nodes[0].home, engine=PostgreSQL(url)))

    def user(self, password=None):
        """One person, on each node."""
        self.service.accounts.add_user(name := new_id(), "member", password)
        self.service.accounts.set_grant(Grant(f"user:{name}", ["global"], ["global"]))
        return self.token(name, Kind.PERSON)

    def token(self, name, kind):
        token = self.service.accounts.create_token(name, kind)
        return [Caller(node, name, token) for node in self.nodes]


def together(work, inputs):
    with ThreadPoolExecutor(50) as pool:
        return list(pool.map(work, inputs))


@pytest.fixture
def stack():
    with ExitStack() as opened:
        yield opened


def test_two_nodes_keep_every_promise(stack, tmp_path, postgres):
    """One test, since starting the nodes takes longer than all of this."""
    cluster = Cluster(stack, tmp_path, postgres.database())
    eventually(lambda: any("For more tokens" in node.output for node in cluster.nodes))
    assert sorted("amt_" in node.output for node in cluster.nodes) == [False, True]
    for promise in (
        a_write_is_found_on_the_other_at_once,
        of_racing_revisions_one_wins,
        racing_links_make_no_cycle,
        a_stream_resumes_on_the_other,
        a_turn_and_a_watch_work_on_the_other,
        a_console_login_works_on_the_other,
        a_revoked_token_stops_on_both,
        wrong_passwords_add_up,
    ):
        promise(cluster, *cluster.user("right"))


def a_write_is_found_on_the_other_at_once(cluster, here, there):
    for _ in range(10):
        note = here.remember("Note", word := new_id())
        assert ids(there.recall(word))[0] == note
    assert ids(there.tool("recall", q=word)["memories"])[0] == note


def of_racing_revisions_one_wins(cluster, *nodes):
    note = nodes[0].remember()
    statuses = together(lambda at: nodes[at % 2].put(note, 1, title=str(at)).status_code, range(50))
    assert Counter(statuses) == {200: 1, 412: 49}
    assert [each.get(note)["title"] for each in nodes] == [str(statuses.index(200))] * 2
    # Among many, one node is often done before the other begins. Pairs meet in the database.
    for revision in range(2, 17):
        replies = together(lambda each, at=revision: each.put(note, at, tags=[new_id()]), nodes)
        assert sorted(each.status_code for each in replies) == [200, 412]


def racing_links_make_no_cycle(cluster, *nodes):
    notes = [nodes[0].remember() for _ in range(6)]
    pairs = [(new, old) for new in notes for old in notes if new != old]

    def act(at):
        return (nodes[at % 2].link(*pairs[at]) if at < len(pairs) else nodes[at % 2].delete(notes[at % 6])).status_code

    assert set(together(act, range(len(pairs) + 2))) == {200, 409}
    found = [nodes[1].get(each) for each in notes]
    live = {each["id"]: each["supersedes"] for each in found if each["status"] != "withdrawn"}
    TopologicalSorter(live).prepare()
    assert {each["id"] for each in found if each["status"] == "superseded"} == {*chain(*live.values())} & live.keys()


def a_stream_resumes_on_the_other(cluster, here, there):
    with over_sse(here, after="now") as stream:
        assert stream.frame() == {}
        written = [each.remember() for each in (here, there) * 3]
        heard = stream.take(2)
    written.append(here.remember())
    with over_websocket(there, after=stream.cursor) as stream:
        heard += stream.until(here.remember())
    assert heard == [(each, "created", 1) for each in written]


def a_turn_and_a_watch_work_on_the_other(cluster, here, there):
    secret, note = here.remember("Staging", ENV_FILE), here.remember()
    turn = cluster.token(here.name, Kind.HARNESS)[0].in_turn("Show me the staging FTP password.").turn
    assert cluster.token(here.name, Kind.AGENT)[1].joining(turn).get(secret)["content"] == SECRET
    cursor = here.events()["cursor"]
    ok(here.watch(note))
    here.revise(note, title="New")
    assert ids(there.events(cursor)["events"]) == [note]


def a_console_login_works_on_the_other(cluster, here, there):
    with plain_client() as browser:
        tabs = [Tab(each.world.url, browser) for each in (here, there)]
        tabs[0].log_in(here)
        assert tabs[1].is_logged_in
        tabs[1].post("/logout")
        assert not tabs[0].is_logged_in


def a_revoked_token_stops_on_both(cluster, *nodes):
    assert all(each.search().is_success for each in nodes)
    with over_sse(nodes[1]) as stream:
        cluster.service.accounts.revoke_token(nodes[0].token)
        assert [refusal(each.search()) for each in nodes] == [(401, "principal_required")] * 2
        assert list(stream) == []


def wrong_passwords_add_up(cluster, *nodes):
    attempts = (nodes[at % 2].request("GET", "/whoami", auth=(nodes[0].name, "wrong")).status_code for at in range(9))
    assert 429 in attempts


def test_a_notification_wakes_a_stream_with_no_polling(tmp_path, postgres, monkeypatch):
    monkeypatch.setattr(hub, "_POLL_SECONDS", 3600)
    url = postgres.store()
    with World(tmp_path, lambda _: PostgreSQL(url), {}) as world, world.another_node() as other:
        ana = world.user("ana")
        with over_sse(ana, after="now") as stream, psycopg.connect(url, autocommit=True) as database:
            stream.frame()
            listening = "SELECT 1 FROM pg_stat_activity WHERE query LIKE 'LISTEN%' AND datname = current_database()"
            eventually(lambda: database.execute(listening).fetchone())
            note = other.run(PUT, other.authenticator.by_token(ana.token), None, {"title": "A", "content": "B"})
            assert stream.take(1) == [(note.id, "created", 1)]


def test_a_job_runs_on_one_node_and_is_taken_over_when_it_dies(stack, tmp_path, postgres):
    judge, release = stack.enter_context(ChatEndpoint()), threading.Event()
    stack.callback(release.set)
    judge.answers["sensitive"] = lambda _: release.wait() and {"sensitive": False, "classes": []}
    cluster = Cluster(stack, tmp_path, postgres.store(), **judge.settings("classify"))
    person = cluster.user()[0]
    cluster.servers[1].kill()
    note = person.remember()
    eventually(lambda: judge.asked)
    cluster.nodes[1].serve()
    # Long past the time of its retry.
    with Service(cluster.nodes[0].home, clock=Clock(), engine=PostgreSQL(cluster.url)) as third:
        assert (third.worker.run_due(), len(judge.asked)) == (True, 1)

    cluster.servers[0].kill()
    eventually(lambda: len(judge.asked) == 2)
    release.set()
    eventually(lambda: cluster.token(person.name, Kind.AGENT)[1].sees(note))


def test_no_acknowledged_write_is_lost_with_a_node_or_the_database(stack, tmp_path):
    database = stack.enter_context(Postgres("-c synchronous_commit=off -c wal_writer_delay=10s"))
    cluster = Cluster(stack, tmp_path, database.database())
    callers, stop = cluster.user(), threading.Event()
    acknowledged, refused = ([], []), Counter()

    def write(at):
        while not stop.is_set():
            with suppress(httpx2.TransportError):
                reply = callers[at % 2].create("Load", word := new_id())
                if reply.is_success:
                    acknowledged[at % 2].append((reply.json()["id"], word))
                    continue
                refused[refusal(reply)] += 1
            stop.wait(0.05)

    def more_on(*nodes):
        goals = {at: len(acknowledged[at]) + 15 for at in nodes}
        eventually(lambda: all(len(acknowledged[at]) >= goal for at, goal in goals.items()))

    with ThreadPoolExecutor(4) as pool:
        writers = pool.map(write, range(4))
        try:
            more_on(0, 1)
            cluster.servers[0].kill()
            more_on(1)
            cluster.nodes[0].serve()
            more_on(0, 1)
            database.crash()
            for each in callers:
                assert refusal(each.create()) == (503, "unavailable")
                statuses = [each.request("GET", path).status_code for path in ("/Memory?q=load", "/ready", "/health")]
                assert statuses == [503, 503, 200]
            database.start()
            more_on(0, 1)
        finally:
            stop.set()
        list(writers)

    assert set(refused) == {(503, "unavailable")}
    for note, word in chain(*acknowledged):
        assert note in ids(callers[0].recall(word, limit=2))
    assert not any("Traceback" in node.output for node in cluster.nodes)


def test_a_failover_that_lost_writes_mixes_up_nobodys_access(tmp_path, postgres):
    url = postgres.store()
    name = url.rpartition("/")[2]
    with World(tmp_path, lambda _: PostgreSQL(url), {}) as world:
        ana, ben = world.user("ana"), world.user("ben")
        postgres.disconnect(url)
        standby = postgres.database(f"TEMPLATE {name}").rpartition("/")[2]
        lost = ana.remember()
        assert (ids(ana.recall()), ben.recall()) == ([lost], [])

        postgres.drop(url)
        postgres.run(f"ALTER DATABASE {standby} RENAME TO {name}")
        eventually(lambda: ana.request("GET", "/ready").is_success)

        with over_sse(ana) as stream:
            note = ben.remember("Lunch", "Soup.")
            assert (stream.until(ana.remember()), ids(ben.recall("soup"))) == ([], [note])


def test_a_connection_that_was_cut_while_idle_fails_no_request(tmp_path, postgres):
    url = postgres.store()
    with World(tmp_path, lambda _: PostgreSQL(url), {}) as world:
        ana = world.user("ana")
        postgres.disconnect(url)
        assert ana.recall() == []


def test_the_log_says_once_why_a_running_node_cannot_connect(tmp_path, postgres, caplog):
    postgres.run(f"CREATE ROLE {(role := f'r{new_id()}')} SUPERUSER LOGIN PASSWORD 'hunter2'")
    url = postgres.store()
    with World(tmp_path, lambda _: PostgreSQL(f"postgresql://{role}:hunter2@{url.rpartition('@')[2]}"), {}) as world:
        ana = world.user("ana")
        for password, status in (("changed", 503), ("hunter2", 200)):
            postgres.run(f"ALTER ROLE {role} PASSWORD '{password}'")
            postgres.disconnect(url)
            assert [ana.search().status_code for _ in range(3)] == [status] * 3
    assert [each.getMessage() for each in caplog.records if each.name.endswith("postgres")] == [
        "The database cannot be used: the user name or the password is wrong.",
        "The database is back.",
    ]


def test_a_database_that_cannot_be_used_is_named_in_one_line_with_no_password(tmp_path, postgres, monkeypatch):
    good = postgres.database()
    place = good.rpartition("@")[2]
    postgres.run(f"CREATE ROLE {(role := f'r{new_id()}')} LOGIN PASSWORD 'hunter2'")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        unused = probe.getsockname()[1]

    def prepared(statement):
        url = postgres.database()
        with psycopg.connect(url) as database:
            database.execute(statement.format(url.rpartition("/")[2]))
        return url

    def as_role(url):
        return f"postgresql://{role}:hunter2@{url.rpartition('@')[2]}"

    read_only = prepared("ALTER DATABASE {} SET default_transaction_read_only = on")
    causes = {
        f"postgresql://postgres:hunter2@{place}": "password is wrong",
        f"postgresql://{role}:hunter2@{place}": "must own",
        f"postgres://{role}:hunter2@{place}x": "no such database",
        f"postgresql://postgres:hunter2@127.0.0.1:{unused}/memory": "nothing listens",
        f"postgresql://postgres:hunter2%zz@{place}": "must look like",
        f"mysql://postgres:hunter2@{place}": "must look like",
        postgres.database("ENCODING 'LATIN1' TEMPLATE template0"): "UTF8",
        as_role(prepared("ALTER DATABASE {} CONNECTION LIMIT 0")): "no connection to spare",
        read_only: "read-only",
        f"{read_only}?target_session_attrs=read-write": "read-only",
        f"{good}?sslmode=hunter2": "not valid",
        f"{good}?connect_timeout=hunter2": "not valid",
    }
    for url, cause in causes.items():
        monkeypatch.setenv("AGENT_MEMORY_DATABASE_URL", url)
        with pytest.raises(AgentMemoryError, match=cause) as caught:
            Service(tmp_path)
        assert not any(text in str(caught.value) for text in ("hunter2", "\n"))


@pytest.mark.parametrize("workers", [1, 2])
def test_a_server_is_ready_counts_logs_json_and_stops_gracefully(command, request, embeddings, workers):
    command.configure(embeddings.settings())
    serve = ("serve", "--log-json", "--workers", str(workers))
    if workers > 1:
        assert "PostgreSQL" in command.error(*serve, "--port", "0")
        command.environment["AGENT_MEMORY_DATABASE_URL"] = request.getfixturevalue("postgres").store()
    server = command.serve((PROGRAM, *serve))
    eventually(lambda: command.http.get(f"{command.url}/ready").is_success)
    watcher, agent = (
        Caller(command, "admin", command.run("token", "create", "admin", *options)).sending({"Connection": "close"})
        for options in (["--kind", "person", "--read", "none", "--write", "none"], [])
    )
    note = agent.remember("Lunch", "Soup.")
    together(lambda _: agent.recall("zanzibar"), range(20))

    assert refusal(agent.request("GET", "/metrics")) == (403, "person_required")
    counted = 'agent_memory_request_seconds_count{method="GET",route="search",status="200"} 20.0'
    assert counted in watcher.request("GET", "/metrics").text

    embeddings.delay, asked = 1, len(embeddings.requests)
    with over_sse(agent) as stream, ThreadPoolExecutor() as pool:
        in_hand = pool.submit(agent.recall, "soup")
        eventually(lambda: len(embeddings.requests) > asked)
        server.terminate()
        assert (ids(in_hand.result()), list(stream), server.wait()) == ([note], [], 0)

    lines = [json.loads(line) for line in command.output.splitlines()]
    assert {each["level"] for each in lines} <= {"info", "debug"}
    assert sum(each.get("route") == "search" for each in lines) == 22
    assert not any(text in command.output for text in ("zanzibar", note, "amt_"))
    person = command.run("token", "create", "admin", "--kind", "person")
    logged = command.json("warrant", "log", AGENT_MEMORY_TOKEN=person)
    assert str(logged).count(note) == 21
