"""A start refuses a store that was lost, or an SQLite that is too old, and changes nothing."""

import sqlite3
from pathlib import Path

import pytest

from agent_memory.errors import BadSetting
from agent_memory.service import Service


def contents(home):
    return {each.name: each.read_bytes() for each in home.iterdir() if each.suffix != ".lock"}


@pytest.mark.parametrize(
    "files",
    [
        {"memory.db": b"", "lanes.snapshot": b"retrievers"},
        {"memory.db": b"", "memory.db-wal": b"the last writes"},
        {"memory.db": b""},
        {"memory.db": b"S"},
        {"lanes.snapshot": b"retrievers"},
        {"memory.db-wal": b"the last writes", "memory.db-shm": b""},
    ],
    ids=" ".join,
)
def test_a_lost_database_is_not_replaced_by_an_empty_one(tmp_path, files):
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    with pytest.raises(BadSetting, match="backup") as caught:
        Service(tmp_path)
    assert contents(tmp_path) == files
    assert f"move {', '.join(sorted(files))} out" in caught.value.message

    for name in files:
        (tmp_path / name).unlink()
    Service(tmp_path).close()


def test_a_link_to_a_disk_that_is_not_mounted_is_refused(tmp_path):
    (tmp_path / "disk").mkdir()
    (tmp_path / "memory.db").symlink_to(tmp_path / "disk/memory.db")
    with pytest.raises(BadSetting, match="link"):
        Service(tmp_path)
    assert contents(tmp_path / "disk") == {}


@pytest.mark.parametrize("step", ["sqlite3.connect", "pathlib.Path.replace", "agent_memory.store.database._migrate"])
def test_a_first_start_that_was_cut_short_is_taken_up_again(tmp_path, monkeypatch, step):
    connect = sqlite3.connect

    def interrupt(first, *_, **__):
        if first == ":memory:":
            return connect(first)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(step, interrupt)
        with pytest.raises(KeyboardInterrupt):
            Service(tmp_path)
    with Service(tmp_path) as service:
        assert service.accounts.welcome()
    assert set(contents(tmp_path)) == {"memory.db"}
    assert Path(tmp_path, "memory.db").stat().st_mode & 0o077 == 0


def test_an_old_sqlite_is_refused_with_the_version_that_is_needed(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    with pytest.raises(BadSetting, match=r"SQLite 3\.35 or later .* has 3\.34\.1\."):
        Service(tmp_path)
    assert contents(tmp_path) == {}
