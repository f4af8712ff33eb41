import dataclasses
import io
import json
import re
from pathlib import Path

import pytest

from agent_memory import AgentMemory
from agent_memory.access.principals import Kind
from agent_memory.common.connection import write_env_file
from agent_memory.contract.recall import SEARCH
from agent_memory.domain.memory import Memory
from agent_memory.errors import Conflict
from agent_memory.service import Service
from agent_memory.service.authz.viewer import HOST
from agent_memory.store import schema
from agent_memory.store.postgres import PostgreSQL
from agent_memory.store.sqlite import SQLite
from agent_memory.store.tables.archive import ArchiveRows
from agent_memory.transfer import archive
from tests.support.postgres import ENGINES
from tests.support.runbook import REST, RUNBOOK
from tests.support.transfer import Killed, Tools, held_by
from tests.support.world import DIVORCE, SECRET, Caller, World, citing, ids, ok, row

ROOT = Path(__file__).parents[2]
SAMPLES = sorted(ROOT.glob("tests/archives/*.jsonl"))


def exported(service):
    archive.export(service, HOST, file := io.BytesIO())
    return file.getvalue()


def restored(service, data):
    (path := Path("given.jsonl")).write_bytes(data)
    return archive.restore(service, path, archive.verify(path))


def populate(world):
    """Something of every kind. Returns Ana, and the ids that her agent is given."""
    world.user("root", role="super_user")
    ana = world.user("ana", "global", password="correct horse")
    world.user("Zed")
    world.service.accounts.remove_user("Zed")
    old = ana.share("Deploys", "Deploys run on Monday.")
    new = ana.share("Deploys", "Deploys run on Friday.", supersedes=[old], tags=["ops"], project="shop")
    ana.revise(new, content="Deploys run on Friday, 明天.")
    dave = ana.share("Dave", DIVORCE, guidance="Keep to work topics.")
    ana.share("Rota", "Someone needs time off.", evidence=citing(dave))
    ok(ana.post(released := ana.share("Old FTP", SECRET), "release"))
    ok(ana.post(ana.share("Gone", "Erased."), "erase"))
    ana.remember("FTP", SECRET)
    ana.share("Runbook", RUNBOOK)
    for each in (released, new):
        ok(ana.post(each, "pin"))
    return ana, sorted(ids(ana.agent().recall()))


@pytest.fixture
def source(open_world):
    return open_world(warrant={"classes": {"people": {"markers": ["divorce"]}}})


@pytest.fixture(params=ENGINES)
def elsewhere(request, tmp_path):
    """Opens the database of another store."""
    if request.param == "sqlite":
        return lambda _: SQLite(tmp_path / "other.db")
    url = request.getfixturevalue("postgres").store()
    return lambda _: PostgreSQL(url)


def test_a_restored_store_exports_the_same_archive_and_withholds_the_same(source, elsewhere, tmp_path, monkeypatch):
    monkeypatch.setattr("agent_memory.store.tables.archive._PAGE", 2)
    monkeypatch.setattr("agent_memory.service.backup._BATCH", 3)
    ana, given = populate(source)
    first = exported(source.service)

    with World(tmp_path, elsewhere, {}) as world:
        world.service.accounts.welcome()
        assert not world.service.run(SEARCH, HOST, fields={"q": "deploys"}).memories
        restored(world.service, first)
        assert exported(world.service) == first

        moved = Caller(world, "ana", ana.token)
        assert [each.recall("runbook")[0]["content"] for each in (moved, moved.agent())] == [RUNBOOK, REST]
        assert sorted(ids(moved.agent().recall())) == given
        for query in ("when do releases go out", "明天"):
            assert ids(moved.recall(query, limit=1)) == ids(ana.recall(query, limit=1))
        assert ok(moved.agent().search("Dave divorce"))["guidance"] == ["Keep to work topics."]
        assert moved.bootstrap() == ana.bootstrap()
        assert [moved.history(each) for each in given] == [ana.history(each) for each in given]
        assert ok(moved.create(content="Another divorce."))["withheld"][0]["class"] == "people"
        assert world.http.get(f"{world.url}/whoami", auth=("ana", "correct horse")).is_success
        with pytest.raises(Conflict, match="has that name"):
            world.service.accounts.add_user("Zed", "member", None)


def test_an_export_is_one_moment_whatever_is_written_meanwhile(elsewhere, tmp_path, monkeypatch):
    monkeypatch.setattr("agent_memory.store.tables.archive._PAGE", 2)
    with World(tmp_path, elsewhere, {}) as world:
        ana, given = populate(world)
        before = exported(world.service)

        class Busy(io.BytesIO):
            def write(self, line):
                if b'"type":"user"' in line:
                    ana.revise(given[0], title=ana.remember())
                return super().write(line)

        archive.export(world.service, HOST, file := Busy())
        assert file.getvalue() == before != exported(world.service)


def test_a_restore_that_is_cut_short_leaves_nothing_and_can_be_repeated(elsewhere, tmp_path, monkeypatch):
    add, data = ArchiveRows.add, SAMPLES[-1].read_bytes()

    def dying(rows, entries, now):
        add(rows, entries, now)
        if entries[-1].type == "pin":
            raise Killed

    monkeypatch.setattr("agent_memory.service.backup._BATCH", 1)
    with Service(tmp_path, engine=elsewhere(None)) as service:
        with monkeypatch.context() as patch, pytest.raises(Killed):  # noqa: PT012
            patch.setattr(ArchiveRows, "add", dying)
            restored(service, data)
        assert (held_by(service), service.accounts.users()) == ({}, [])
        assert [restored(service, data)["result"] for _ in range(2)] == ["restored", "unchanged"]


def test_a_restore_ends_the_console_login_of_the_first_administrator(world, open_tab):
    world.service.accounts.add_user("admin", "super_user", None)
    open_tab(world, world.token("admin", Kind.PERSON))
    assert restored(world.service, SAMPLES[-1].read_bytes())["result"] == "restored"
    assert world.query(schema.sessions.select()) == []


def test_on_a_laptop_the_archive_is_of_the_store_that_the_imports_fill(tmp_path, monkeypatch):
    write_env_file({"AGENT_MEMORY_HOME": str(home := tmp_path / "laptop")})
    monkeypatch.delenv("AGENT_MEMORY_HOME")
    monkeypatch.setattr("platformdirs.user_data_dir", lambda *_: tmp_path / "platform")
    assert f"Working on the store in {home}." in Tools().attempt("restore", SAMPLES[-1]).output
    with Service(home) as service:
        token = service.accounts.create_token("root", Kind.PERSON)
    assert Tools(AGENT_MEMORY_TOKEN=token).run("export", "all.jsonl")["counts"]["memory"] == 7


def test_what_awaited_the_judge_still_does_and_is_then_judged(open_world, judge):
    judge.fault = "errors"
    first, second = (open_world(**judge.settings("classify")) for _ in range(2))
    note = (ana := first.user("ana")).remember()
    restored(second.service, exported(first.service))
    agent = Caller(second, "ana", ana.token).agent()
    assert not agent.sees(note)

    judge.fault = None
    assert second.service.worker.run_due()
    assert agent.sees(note)


def test_the_commands_move_a_store_for_an_administrator_alone(source):
    ana, given = populate(source)
    root, home = source.token("root", Kind.PERSON), {"AGENT_MEMORY_HOME": str(source.home)}
    assert "person_required" in Tools(**home).error("export", "all.jsonl")
    assert "person_required" in Tools(**home, AGENT_MEMORY_TOKEN=root.agent().token).error("export", "all.jsonl")
    assert "super_user_required" in Tools(**home, AGENT_MEMORY_TOKEN=ana.token).error("export", "all.jsonl")
    assert list(Path().glob("all*")) == []

    done = Tools(**home, AGENT_MEMORY_TOKEN=root.token).attempt("export", "all.jsonl")
    assert (done.summary["counts"]["memory"], Path("all.jsonl").stat().st_mode & 0o777) == (8, 0o600)
    assert SECRET not in done.output
    assert "file_exists" in Tools(**home, AGENT_MEMORY_TOKEN=root.token).error("export", "all.jsonl")

    assert Tools().run("restore", "all.jsonl") == {"result": "restored", **done.summary}
    assert Tools(AGENT_MEMORY_TOKEN=root.token).run("export", "again.jsonl") == done.summary
    with AgentMemory(token=ana.token) as memory:
        assert sorted(each.id for each in memory.recall(turn=memory.turn())) == given
    root.import_rows(row())
    assert "store_in_use" in Tools(**home).error("restore", "all.jsonl")


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
def test_an_archive_of_an_earlier_release_restores_even_as_windows_saves_it(sample):
    Path("saved.jsonl").write_bytes(b"\xef\xbb\xbf" + sample.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert Tools().run("restore", "saved.jsonl")["counts"]["memory"] == 7
    with AgentMemory() as memory:
        assert sorted(each.title for each in memory.recall()) == ["Deploys", "Old FTP"]
        assert memory.recall("Dave divorce").guidance == ("Keep to work topics.",)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: len(text) // 2], ": the archive is cut off"),
        (lambda text: text[: text.rindex('{"type":"end"')], ": the archive is cut off"),
        (lambda text: text + text, r":\d+: the archive has been changed"),
        (lambda text: text.replace('"people"', '"others"', 1), r":\d+: the archive has been changed"),
        (lambda text: text.replace('"erased"', '"sealed":true,"erased"', 1), r":\d+: memory.memory.sealed: "),
        (lambda text: text.replace('{"type":"user"', '"type":"user"', 1), ":3: not valid JSON"),
        (lambda text: text.replace('"version":1', '"version":99', 1), ":1: this release cannot read that version"),
        (lambda text: "", ":1: not an archive"),
    ],
)
def test_a_damaged_archive_is_refused_before_anything_is_written(damage, cause):
    Path("bad.jsonl").write_text(damage(SAMPLES[0].read_text(encoding="utf-8")), encoding="utf-8")
    error = Tools().error("restore", "bad.jsonl")
    assert re.match(f"bad.jsonl{cause}", error)
    assert (SECRET in error, Path("home").exists()) == (False, False)


def test_each_table_is_archived_or_left_out_on_purpose():
    archived = {
        "users",
        "tokens",
        "grants",
        "policies",
        "memories",
        "revisions",
        "vectors",
        "jobs",
        "pins",
        "proposals",
        "subjects",
        "decisions",
    }
    derived = {"access_keys", "links", "tags", "data"}
    short_lived = {"changes", "feed", "watches", "turns", "escalations", "failures", "sessions", "posts"}
    assert set(schema.metadata.tables) == archived | derived | short_lived


def test_the_manual_has_every_field_of_an_archive():
    manual = (ROOT / "docs/moving.md").read_text(encoding="utf-8")
    lines = SAMPLES[-1].read_text(encoding="utf-8").splitlines()
    names = {name for line in lines for name in json.loads(line)} | {each.name for each in dataclasses.fields(Memory)}
    assert [name for name in names if f"`{name}`" not in manual] == []
