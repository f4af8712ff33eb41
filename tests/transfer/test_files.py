"""The limit on what a tool reads, and what it leaves in a folder while it writes."""

import os
import tracemalloc
from pathlib import Path

import pytest

from agent_memory.errors import InvalidInput
from agent_memory.transfer.flair import importer as flair
from agent_memory.transfer.output import new_file
from tests.support.transfer import FLAIR_PASS, Flair, Tools, flair_row, write_json


def sparse(name, size):
    with Path(name).open("wb") as file:
        file.write(b"[")
        file.truncate(size)
    return name


@pytest.mark.parametrize(
    "command",
    [
        "import-mem0 huge --dry-run",
        "import-mcp-memory huge --dry-run",
        "import-flair --from-jsonl huge --principal-map map.json --dry-run",
        "import-flair --from-jsonl map.json --principal-map huge --dry-run",
        "backfill-supersession --apply huge",
        "eval-recall --dataset huge",
    ],
)
def test_a_file_past_the_limit_is_refused_unread(command):
    sparse("huge", 3 << 30)
    write_json(Path("map.json"), {})
    tracemalloc.start()
    try:
        assert Tools().error(*command.split()) == "huge: over 1024 MiB. (invalid_file)"
        assert tracemalloc.get_traced_memory()[1] < 100 << 20
    finally:
        tracemalloc.stop()


def test_the_limit_holds_for_several_files_together():
    assert "over 1024 MiB together" in Tools().error("import-mem0", sparse("a", 600 << 20), sparse("b", 600 << 20))


def test_the_limit_holds_for_a_live_flair(monkeypatch):
    monkeypatch.setattr(flair, "MOST_BYTES", 1 << 20)
    live = ("import-flair", "--principal-map", write_json(Path("map.json"), {}), "--dry-run", "--flair")
    with Flair([flair_row("long", "x" * (2 << 20))]) as server:
        assert "over 1 MiB" in Tools(FLAIR_ADMIN_PASS=FLAIR_PASS).error(*live, server.url)


@pytest.fixture(params=["as here", "without O_TMPFILE"])
def folder(request, tmp_path, monkeypatch):
    if request.param == "without O_TMPFILE":
        # A kernel that lacks the flag sees only its O_DIRECTORY bit.
        monkeypatch.setattr(os, "O_TMPFILE", os.O_DIRECTORY, raising=False)
    (path := tmp_path / "out").mkdir()
    return path


def test_a_file_has_no_name_that_a_killed_run_could_leave(folder):
    with new_file(folder / "report") as file:
        file.write(b"secret")
        file.flush()
        assert list(folder.iterdir()) == []
    [report] = folder.iterdir()
    assert (report.name, report.read_bytes(), report.stat().st_mode & 0o777) == ("report", b"secret", 0o600)


def test_a_name_that_is_taken_meanwhile_is_not_overwritten(folder):
    with pytest.raises(InvalidInput, match="File exists"), new_file(folder / "report"):
        (folder / "report").write_text("theirs")
    assert (folder / "report").read_text() == "theirs"
