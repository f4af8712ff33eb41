"""`tidy`, `edit`, `pin`, `unpin`, `confirm` and `stop`."""

import re
import shlex
import socket
import sys
from pathlib import Path

import pytest

from agent_memory import AgentMemory
from agent_memory.access.principals import Kind
from agent_memory.common.times import DAY, system_clock
from agent_memory.embedded import LocalStore
from agent_memory.service import Service
from tests.support.runbook import OPENING, REST, RUNBOOK, has_a_value
from tests.support.world import SECRET, citing, ids, new_id, row

PORT = "Staging database", "The staging database listens on port 5432 behind the office proxy."
OTHER_PORT = PORT[0], PORT[1].replace("5432", "5433")


@pytest.fixture
def store(command):
    """The person's store, which was started 40 days ago. Its clock stands there, and the command's does not."""
    then = system_clock() - 40 * DAY
    with Service(command.home, clock=lambda: then) as service:
        person = service.authenticator.locally(Kind.PERSON)
        store = LocalStore(service, lambda: person)
        store.token = {"AGENT_MEMORY_TOKEN": service.accounts.create_token(person.id, Kind.PERSON)}
        yield store


def copies(store, count=2, note=PORT):
    return sorted(store.remember(*note, id=new_id()).id for _ in range(count))


def editor(code):
    """An editor that runs Python code, in which `path` is the file."""
    return {
        "VISUAL": shlex.join([sys.executable, "-c", f"import sys, pathlib; path = pathlib.Path(sys.argv[1]); {code}"])
    }


def replacing(old, new):
    return f"path.write_text(path.read_text().replace({old!r}, {new!r}))"


def test_the_command_and_the_library_store_a_repeat_once(command):
    first = command.json("remember", *PORT, "--no-project")
    again = command.attempt("remember", *PORT, "--no-project")
    assert (again.stdout.strip(), "stored already" in again.stderr) == (first["id"], True)
    with AgentMemory(command.home) as memory:
        saved = memory.remember(*PORT)
    assert (first["created"], saved.created, saved.id) == (True, False, first["id"])


def test_tidy_changes_nothing_without_a_choice_and_needs_a_person(command, store):
    notes = [*copies(store), store.remember("Freeze\x1b[2J", "No deploys.", valid_until="2020-01-01").id]
    before = list(map(store.get, notes))
    listed = command.run("tidy", **store.token)
    assert all(each in listed for each in [*notes, "Identical", "Expired", "Never given"])
    assert "\x1b" not in listed
    assert command.json("tidy", **store.token)["done"] == []
    assert command.at_a_terminal(b"y\ny\n" + b"\n" * 4, "tidy").returncode == 0
    assert "person_required" in command.error("tidy", "--merge-identical")
    assert list(map(store.get, notes)) == before


def test_flags_merge_only_identical_notes_unless_both_are_named(command, store):
    (first, copy), other = copies(store), store.remember(*OTHER_PORT).id
    expired = store.remember("Freeze", "No deploys.", valid_until="2020-01-01").id
    reply = command.json("tidy", "--merge-identical", "--withdraw-expired", **store.token)
    assert reply["done"] == [
        {"action": "kept", "id": first, "over": [copy]},
        {"action": "withdrawn", "id": expired, "restored": []},
    ]
    assert (reply["identical"], reply["expired"], set(ids(reply["similar"][0]["notes"]))) == ([], [], {first, other})

    unused = store.remember("Lunch", "The canteen opens at noon.").id
    command.run("tidy", "--keep", other, "--over", first, "--withdraw-never-given", **store.token)
    assert ([each.id for each in store.recall()], store.get(unused).status) == ([other], "withdrawn")


def test_more_copies_than_one_note_can_replace_are_merged(command, store):
    for _ in range(2):
        store.import_rows([row("admin", scopes=["user:admin"]) for _ in range(60)])
    command.run("tidy", "--merge-identical", **store.token)
    assert len(store.recall()) == 1


def test_a_merge_that_is_refused_fails_the_command_and_not_the_other_merges(command, store):
    for start in (0, 20):
        store.remember("Lunch", "At noon.", tags=[f"tag{each}" for each in range(start, start + 20)])
    _, copy = copies(store)
    assert "incomplete" in command.error("tidy", "--merge-identical", **store.token)
    assert (store.get(copy).status, len(store.recall())) == ("superseded", 3)


def test_a_young_log_withdraws_nothing_as_unused(command):
    command.run("remember", *PORT)
    done = command.at_a_terminal(b"y\n", "tidy", "--withdraw-never-given")
    assert (done.returncode, "log_too_short" in done.stderr) == (1, True)


def test_at_a_terminal_a_person_sees_both_notes_and_chooses(command, store):
    pair = [store.remember(*each).id for each in (PORT, OTHER_PORT)]
    expired = store.remember("Freeze", "No deploys.", valid_until="2020-01-01").id
    unused = store.remember("Lunch", "The canteen opens at noon.").id
    store.pin(pair[0])
    store.pin(pair[1])
    done = command.at_a_terminal(b"y\ny\nx\n2\nk\nw\n", "tidy")
    asked = done.stdout.partition("== Similar")[2]
    assert (done.returncode, PORT[1] in asked, OTHER_PORT[1] in asked) == (0, True, True)
    assert {each.id for each in store.recall()} == {min(pair), expired}
    assert store.get(unused).status == "withdrawn"


def test_edit_changes_only_the_fields_given(command, store):
    note = store.remember(*PORT, tags=["db"], valid_until="2040-01-01", project="shop").id
    command.run("edit", note, "--title", "Staging", "--valid-until", "never")
    assert command.json("edit", note, "--content", "-", stdin="\ufeffOn 5433.\r\n")["revision"] == 3
    now = store.get(note)
    assert (now.title, now.content, now.tags, now.valid_until, now.project) == (
        "Staging",
        "On 5433.",
        ["db"],
        None,
        "shop",
    )
    assert "precondition_failed" in command.error("edit", note, "--title", "Late", "--revision", "2")


def test_no_edit_loses_withheld_lines_unasked(command, store):
    note = store.remember("Runbook", RUNBOOK).id
    command.run("edit", note, **editor(f"assert 'quince' not in path.read_text(); {replacing('Friday', 'Monday')}"))
    assert store.get(note).content == RUNBOOK.replace("Friday", "Monday")
    command.run("edit", note, **editor(replacing("Monday", "Friday")), **store.token)
    command.run("edit", note, "--content", REST.replace("staging", "testing"))
    assert store.get(note).content == RUNBOOK.replace(OPENING, OPENING.replace("staging", "testing"))

    refused = command.error("edit", note, "--content", REST, **store.token)
    assert ("withheld_lines_dropped" in refused, has_a_value(refused)) == (True, False)
    command.run("edit", note, "--content", REST, "--drop-withheld", **store.token)
    assert store.get(note).content == REST


def test_a_change_during_an_edit_stays_and_so_does_the_edited_text(command, store, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    note = store.remember(*PORT).id

    def edit(filename):
        store.revise(note, 1, content="Theirs.")
        Path(filename).write_text("Mine.")

    monkeypatch.setattr("click.edit", edit)
    done = command.attempt("edit", note, EDITOR="any")
    kept = Path(re.search(r"kept in (.+)", done.stderr)[1])
    assert ("precondition_failed" in done.stderr, store.get(note).content, kept.read_text()) == (
        True,
        "Theirs.",
        "Mine.",
    )
    assert kept.parent.stat().st_mode & 0o077 == 0


def test_an_editor_that_fails_or_changes_nothing_stores_nothing_and_leaves_no_file(
    command, store, tmp_path, monkeypatch
):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    note = store.remember("Steps", "One.\r\nTwo.").id
    assert "Nothing changed" in command.attempt("edit", note, **editor("path.touch()")).stderr
    assert "editor_failed" in command.error("edit", note, **editor("sys.exit(1)"))
    assert "editor_failed" in command.error("edit", note, VISUAL="no-such-editor")
    assert (store.get(note).revision, list(tmp_path.glob("agent-memory-*"))) == (1, [])


def test_pin_unpin_and_confirm(command, store):
    source, secret = store.remember(*PORT).id, store.remember("FTP", SECRET).id
    note = store.remember("Tunnel", "Forward that port.", evidence=citing(source)).id
    store.withdraw(source, 1)
    assert "precondition_failed" in command.error("confirm", note, "--revision", "1")
    assert command.json("confirm", note)["memory"]["needsReview"] is None

    def pinned():
        return [each.id for each in store.bootstrap().memories if each.section == "pinned"]

    command.run("pin", note)
    command.run("pin", secret, **store.token)
    assert pinned() == [note, secret]
    command.run("unpin", note)
    assert command.error("unpin", secret) == command.error("unpin", new_id())
    assert pinned() == [secret]


def test_stop_says_when_nothing_runs_and_leaves_another_program_alone(command):
    assert "not set up" in command.attempt("stop").stderr
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = str(other.getsockname()[1])
        assert "not_stopped" in command.error("stop", "--port", port)
    done = command.attempt("stop", "--port", port)
    assert (done.returncode, "No server is running" in done.stderr) == (0, True)


@pytest.mark.slow
def test_stop_is_not_misled_by_what_a_killed_server_left(command):
    killed = command.serve()
    killed.kill()
    killed.wait()
    port = str(command.port)
    assert "No server is running" in command.attempt("stop", "--port", port).stderr
    (command.home / f"server-{port}.stop").touch()
    server = command.serve(port=port)
    assert command.run("remember", *PORT)
    assert server.poll() is None
    assert "Stopped" in command.attempt("stop", "--port", port).stderr
    assert server.wait(60) == 0
