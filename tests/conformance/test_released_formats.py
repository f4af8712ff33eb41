"""What a release stored or exported opens whole, and gives no agent anything new.

`tests/released/` holds a store, its archive, and what that release answered. Never change them: add a new set.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from agent_memory.common.times import DAY, parse_time
from agent_memory.contract.recall import BOOTSTRAP, HISTORY, SEARCH
from agent_memory.service import Service
from agent_memory.store.sqlite import SQLite
from agent_memory.transfer import archive
from tests.support.world import Clock

RELEASED = Path(__file__).parents[1] / "released"
THEN = json.loads((RELEASED / "0006.json").read_text(encoding="utf-8"))
# Today's rules hide these from agents: two were brought back by a broken chain, and one is tagged `#private`.
NOW_HIDDEN = {
    "mondays": {"status", "supersededBy"},
    "floor-1": {"status", "supersededBy"},
    "hash-tag": {"sensitivity", "classes"},
}
# An owner had relied on these withdrawn links being broken, so they are cut.
CUT = {"coffee": {"supersedes"}, "loop-b": {"supersedes"}}


def name(memory_id):
    return memory_id.removeprefix("released-").rstrip("-")


def check(service, clock):
    people, agents = (
        {user: service.authenticator.by_token(each[kind]) for user, each in THEN["tokens"].items()}
        for kind in ("person", "agent")
    )

    def given(user):
        return {name(each.id) for each in service.run(SEARCH, agents[user], fields={"limit": 50}).memories}

    assert json.loads(service.inspector.policy().model_dump_json()) == THEN["policy"]
    for then in THEN["memories"]:
        now = service.reader.get(people["root"], then["id"]).memory.model_dump(mode="json")
        changed = (NOW_HIDDEN | CUT).get(name(then["id"]))
        assert {field for field in then if now[field] != then[field]} == (
            changed | {"revision", "updatedAt"} if changed else set()
        )
    for memory_id, revisions in THEN["history"].items():
        kept = service.run(HISTORY, people["root"], memory_id, {}).model_dump(mode="json")["revisions"]
        assert all(now.items() >= old.items() for now, old in zip(kept[-len(revisions) :], revisions, strict=True))

    for user in ("ana", "ben"):
        assert given(user) == set(map(name, THEN["given"][user])) - set(NOW_HIDDEN)
    assert given("root") == set(map(name, THEN["given"]["root"])) - {*NOW_HIDDEN, "own", "rota"}
    assert [
        name(each.id) for each in service.run(BOOTSTRAP, agents["ana"], fields={}).memories if each.section == "pinned"
    ] == ["fridays"]
    waiting = service.inboxes.waiting(people["ana"]).replaced
    assert {name(each.id) for each in waiting} == {"rule", "backups", "vpn", "lunch-old"}

    before = given("ana")
    clock.now = parse_time("2031-01-01") + DAY
    service.worker.run_due()
    assert given("ana") == before - {"expiring"}

    service.linker.restore(people["ana"], "released-rule---")
    service.lifecycle.release(people["ana"], "released-pay----")
    assert given("ana") == before - {"expiring"} | {"rule", "pay"}


@pytest.mark.parametrize("starts", [1, 2])
def test_the_released_store_opens_whole(tmp_path, starts):
    with closing(sqlite3.connect(tmp_path / "memory.db")) as database:
        database.executescript((RELEASED / "0006.sql").read_text(encoding="utf-8"))
    for _ in range(starts - 1):
        Service(tmp_path, clock=Clock()).close()
    with Service(tmp_path, clock=(clock := Clock()), engine=SQLite(tmp_path / "memory.db")) as service:
        check(service, clock)


def test_the_released_archive_restores_whole(engine, tmp_path):
    path = RELEASED / "0006.jsonl"
    with Service(tmp_path, clock=(clock := Clock()), engine=engine(tmp_path)) as service:
        archive.restore(service, path, archive.verify(path))
        check(service, clock)
