import os
import shutil
import subprocess
import tempfile
import threading

import pytest

from agent_memory import AgentMemory
from agent_memory.client import Client
from agent_memory.transfer.sync import mirror
from agent_memory.transfer.sync.watching import keep_in_step
from tests.support.runbook import OPENING, REST, RUNBOOK, STATED
from tests.support.transfer import Tools, held_by, killed_after
from tests.support.world import eventually

PRIVATE = "---\nprivate: true\n---\n"
LONG = "\n\n".join(f"Paragraph {number} is about the cluster and its many small nodes." for number in range(9))
SHORT_PARTS = ("--max-content-chars", 250)


def put(folder, files):
    for name, text in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.unlink() if text is None else path.write_bytes(text.encode())
    return folder


def git(folder, *arguments):
    identity = ("-c", "user.name=Ana", "-c", "user.email=ana@example.com")
    subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True)


def changes(summary):
    kinds = (*mirror.CHANGES, "skipped", "refused", "conflicts")
    return {each["file"]: each.get("reason", kind) for kind in kinds for each in summary[kind]}


def notes(person):
    """The active notes as a person sees them, by their files' names."""
    found = [(each["evidence"][0]["ref"], each) for each in person.recall(tag="synced", limit=50)]
    assert len(found) == len(dict(found))
    return dict(found)


def texts(person):
    return {name: each["content"] for name, each in notes(person).items()}


@pytest.fixture
def docs(tmp_path):
    return put(tmp_path / "docs", {"keep.md": "We ship on Fridays."})


@pytest.fixture(params=["agent", "person"])
def tools(request, ana):
    return Tools(ana.agent() if request.param == "agent" else ana)


@pytest.fixture
def agent(ana):
    return Tools(ana.agent())


def test_notes_follow_new_changed_renamed_deleted_and_returning_files(ana, tools, docs):
    put(docs, {"a/README.md": "# Alpha\n\nOne.", "b/README.md": "Two.", "old.md": "# Moving\n\nThree."})
    assert set(changes(tools.run("sync", docs)).values()) == {"created"}
    before = notes(ana)
    assert [before[name]["title"] for name in ("a/README.md", "b/README.md")] == ["Alpha", "b/README.md"]
    assert tools.run("sync", docs)["unchanged"] == 4
    assert notes(ana) == before

    put(docs, {"a/README.md": "# Alpha\n\nUno.", "b/README.md": None})
    (docs / "old.md").rename(docs / "a/new.md")
    expected = {"a/README.md": "updated", "a/new.md": "renamed", "b/README.md": "withdrawn"}
    assert changes(tools.run("sync", docs, "--dry-run")) == expected
    assert notes(ana) == before
    assert changes(tools.run("sync", docs)) == expected
    after = notes(ana)
    assert (after["a/README.md"]["id"], after["a/new.md"]["id"]) == (
        before["a/README.md"]["id"],
        before["old.md"]["id"],
    )
    assert after["a/new.md"]["source"] == str(docs / "a/new.md")

    put(docs, {"b/README.md": "Two.", "old.md": "Another."})
    assert changes(tools.run("sync", docs)) == {"b/README.md": "created", "old.md": "created"}
    assert texts(ana) == {name: (docs / name).read_text() for name in [*after, "b/README.md", "old.md"]}


def test_front_matter_gives_the_title_the_tags_and_who_reads(ana, ben, agent, docs):
    files = {
        "a.md": "\ufeff---\r\ntitle: 'Deploys: when'\r\nname: a\r\ntags: [ops, web]\r\n---\r\n# Other\r\nFridays.\r\n",
        "flag.md": f"{PRIVATE}Mine.",
        "tag.md": "---\ntags:\n  - private\n---\nMine too.",
        "own.md": "---\nvisibility: private\n---\nFor my agents.",
    }
    summary = agent.run("sync", put(docs, files), "--scope", "team:web", "--project", "shop")

    first = notes(ana)["a.md"]
    assert (first["title"], first["tags"], first["project"]) == ("Deploys: when", ["ops", "synced", "web"], "shop")
    assert first["content"] == "# Other\nFridays."
    assert set(notes(ben)) == {"a.md", "keep.md"}
    assert set(notes(ana.agent())) == {"a.md", "keep.md", "own.md"}
    assert [each["file"] for each in summary["withheld"]] == ["flag.md", "tag.md"]

    agent.run("sync", put(docs, {"keep.md": f"{PRIVATE}We ship on Fridays.", "flag.md": "Ours."}))
    assert set(notes(ben.agent())) == {"a.md", "flag.md"}
    agent.run("sync", docs, "--no-project")
    assert [each["project"] for each in notes(ana).values()] == [None] * 5


@pytest.mark.parametrize("front", ["", PRIVATE])
def test_a_withheld_text_follows_its_file(ana, tools, docs, front):
    for text in (RUNBOOK, RUNBOOK.replace("quince-4", "damson-7"), REST, f"{REST}\n\n{STATED}"):
        assert "run.md" in changes(tools.run("sync", put(docs, {"run.md": front + text})))
        assert texts(ana)["run.md"] == text
        assert texts(ana.agent()).get("run.md") == (None if front else REST)
        assert not changes(tools.run("sync", docs))
    (docs / "run.md").rename(docs / "book.md")
    assert changes(tools.run("sync", docs)) == {"book.md": "renamed"}
    assert set(notes(ana)) == {"keep.md", "book.md"}
    assert changes(tools.run("sync", put(docs, {"book.md": None}))) == {"book.md": "withdrawn"}
    assert set(notes(ana)) == {"keep.md"}


def test_an_index_is_withheld_once_a_file_that_it_sums_up_is(ana, agent, docs):
    agent.run("sync", put(docs, {"MEMORY.md": "- [Plan](plan.md): we move in May", "plan.md": "We move in May."}))
    agent.run("sync", put(docs, {"plan.md": f"{PRIVATE}We move in May."}))

    assert set(notes(ana.agent())) == {"keep.md"}


def test_the_local_store_needs_no_token_and_no_terminal(docs):
    Tools().run("sync", put(docs, {"run.md": RUNBOOK, "me.md": f"{PRIVATE}Mine."}))
    summary = Tools().run("sync", put(docs, {"run.md": REST, "me.md": None}))

    assert changes(summary) == {"run.md": "updated", "me.md": "withdrawn"}
    with AgentMemory() as memory:
        active = [each["content"] for each in held_by(memory._service).values() if each["status"] == "active"]
    assert sorted(active) == [REST, "We ship on Fridays."]


def test_a_long_file_is_split_and_a_huge_or_broken_one_keeps_its_notes(ana, agent, docs):
    ids = agent.run("sync", put(docs, {"long.md": LONG, "b.md": "Two."}), *SHORT_PARTS)["created"][2]["ids"]
    assert "\n\n".join(ana.get(each)["content"] for each in ids) == LONG
    assert len(ids) == 3

    (docs / "b.md").write_bytes(b"\xff\xfe")
    done = agent.attempt("sync", put(docs, {"long.md": "Short.", "keep.md": "x" * (5 << 20)}), *SHORT_PARTS)
    assert changes(done.summary) == {"long.md": "updated", "keep.md": "invalid_file", "b.md": "invalid_file"}
    assert "over 4 MiB" in done.output
    assert done.error.code == "incomplete"
    assert texts(ana) == {"long.md": "Short.", "b.md": "Two.", "keep.md": "We ship on Fridays."}


@pytest.mark.parametrize("is_a_checkout", [True, False])
def test_what_is_hidden_ignored_or_linked_stays_out(ana, agent, docs, tmp_path, is_a_checkout):
    out = [".trash/a.md", ".b.md", "build/c.md", "sub/d.draft.md", "sub/deep/e.md", "inner/f.md"]
    rules = {".gitignore": "build/\n*.draft.md\n!ok.draft.md\n", "sub/.gitignore": "deep\n", "inner/.gitignore": "f.md"}
    put(docs, dict.fromkeys([*out, "sub/ok.draft.md", "later.md"], "Text.") | rules)
    git(docs / "inner", "init")
    if is_a_checkout:
        git(docs, "init")
    outside = put(tmp_path / "outside", {"x.md": "Elsewhere."})
    for name, target in {"x.md": outside / "x.md", "out": outside, "y.md": docs / ".b.md"}.items():
        (docs / name).symlink_to(target)

    assert [each["file"] for each in agent.run("sync", docs)["skipped"]] == ["out", "x.md", "y.md"]
    assert set(notes(ana)) == {"keep.md", "sub/ok.draft.md", "later.md"}
    agent.run("sync", put(docs, {".gitignore": rules[".gitignore"] + "later.md"}))
    assert set(notes(ana)) == {"keep.md", "sub/ok.draft.md"}


def test_the_rules_of_the_repository_above_count(ana, agent, tmp_path):
    files = dict.fromkeys(["docs/a.md", "docs/b.md", "docs/c.md", "build/deep/d.md"], "Text.")
    git(top := put(tmp_path / "shop", files | {".gitignore": "/docs/b.md\nbuild"}), "init")
    put(top, {".git/info/exclude": "c.md"})

    agent.run("sync", top / "docs")
    assert all(agent.error("sync", top / each) for each in ("build", "build/deep"))
    assert set(notes(ana)) == {"a.md"}


def test_an_empty_missing_or_unreadable_folder_withdraws_nothing(ana, agent, docs, monkeypatch):
    agent.run("sync", put(docs, {"sub/a.md": "One."}))
    before, scandir = notes(ana), os.scandir

    def refusing(path):
        # Permissions do not stop the root user, as whom tests may run.
        if path == docs / "sub":
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refusing)
        assert changes(agent.attempt("sync", docs).summary) == {"sub": "invalid_file"}
    shutil.rmtree(docs)
    assert "no such folder" in agent.error("sync", docs)
    docs.mkdir()
    assert "no Markdown" in agent.error("sync", docs)
    assert notes(ana) == before


def test_a_run_withdraws_only_what_its_own_folder_wrote(ana, ben, agent, docs, tmp_path):
    put(docs, {"sub/a.md": "One.", "sub/b.md": "Two."})
    others = [ana.remember(tags=["synced"], source=str(docs / "sub/a.md"))]
    for tools, folder in [(agent, docs / "sub"), (agent, put(tmp_path / "more", {"a.md": "One."})), (Tools(ben), docs)]:
        others += [each["ids"][0] for each in tools.run("sync", folder, "--scope", "global")["created"]]
    agent.run("sync", docs)

    assert changes(agent.run("sync", put(docs, {"sub/a.md": None}))) == {"sub/a.md": "withdrawn"}
    assert {ana.get(each)["status"] for each in others} == {"active"}


@pytest.mark.parametrize("edit", [{"content": "By hand."}, {"scopes": ["user:ana"]}, {"sensitivity": "sensitive"}])
def test_an_edit_is_not_overwritten_or_withdrawn_unless_asked(ana, tools, docs, edit):
    tools.run("sync", put(docs, {"a.md": "One."}), "--scope", "team:web")
    ana.revise(notes(ana)["a.md"]["id"], **edit)
    edited = notes(ana)

    assert not changes(tools.run("sync", docs))
    for text in ("Two.", None):
        done = tools.attempt("sync", put(docs, {"a.md": text}))
        assert [each["file"] for each in done.summary["conflicts"]] == ["a.md"]
        assert notes(ana) == edited
    Tools(ana).run("sync", put(docs, {"a.md": "Two."}), "--overwrite")
    assert texts(ana)["a.md"] == "Two."


def test_a_file_that_takes_over_an_edit_is_followed_again(ana, tools, docs):
    tools.run("sync", docs)
    ana.revise(notes(ana)["keep.md"]["id"], content="By hand.")
    for text in ("By hand.", "Later."):
        tools.run("sync", put(docs, {"keep.md": text}))
        assert texts(ana) == {"keep.md": text}


@pytest.mark.parametrize("front", ["", PRIVATE])
@pytest.mark.parametrize("action", ["withdraw", "erase"])
def test_a_note_that_a_person_took_out_stays_out(ana, agent, docs, front, action):
    agent.run("sync", put(docs, {"a.md": f"{front}One."}))
    note = notes(ana)["a.md"]["id"]
    ana.withdraw(note) if action == "withdraw" else ana.post(note, "erase")

    agent.run("sync", docs)
    assert agent.attempt("sync", put(docs, {"a.md": f"{front}Two."})).summary["conflicts"]
    assert set(notes(ana)) == {"keep.md"}
    Tools(ana).run("sync", docs, "--overwrite")
    assert texts(ana)["a.md"] == "Two."


def test_a_persons_token_needs_no_ledger(ana, docs, tmp_path):
    def on_a_fresh_machine(files):
        home = tempfile.mkdtemp(dir=tmp_path)
        return changes(Tools(ana, AGENT_MEMORY_HOME=home).attempt("sync", put(docs, files)).summary)

    on_a_fresh_machine({"run.md": RUNBOOK, "me.md": f"{PRIVATE}Mine.", "out.md": "Unwanted."})
    assert not on_a_fresh_machine({})
    ana.withdraw(notes(ana)["out.md"]["id"])

    expected = {"run.md": "updated", "me.md": "withdrawn", "out.md": "memory_withdrawn"}
    assert on_a_fresh_machine({"run.md": REST, "me.md": None}) == expected
    assert texts(ana) == {"run.md": REST, "keep.md": "We ship on Fridays."}


def test_clones_and_worktrees_share_their_notes(ana, tmp_path):
    token = ana.agent()
    here, elsewhere = Tools(token), Tools(token, AGENT_MEMORY_HOME=str(tmp_path / "another machine"))
    files = {"docs/a.md": "One.", "docs/run.md": RUNBOOK, "docs/me.md": f"{PRIVATE}Mine."}
    top, tree, clone = put(tmp_path / "shop", files), tmp_path / "tree", tmp_path / "clone"
    for step in (["init"], ["add", "."], ["commit", "-m", "Start"], ["worktree", "add", tree], ["clone", ".", clone]):
        git(top, *step)
    here.run("sync", put(top, {"docs/branch.md": "Only here."}) / "docs")
    before = notes(ana)

    assert not changes(here.run("sync", tree / "docs"))
    assert notes(ana) == before
    elsewhere.run("sync", put(clone, {"docs/a.md": "Two."}) / "docs")
    here.run("sync", top / "docs")
    assert texts(ana) == {"a.md": "Two.", "run.md": RUNBOOK, "me.md": "Mine.", "branch.md": "Only here."}
    here.run("sync", put(top, {"docs/run.md": REST, "docs/me.md": f"{PRIVATE}New."}) / "docs")
    assert texts(ana) == {"a.md": "Two.", "run.md": REST, "me.md": "New.", "branch.md": "Only here."}


@pytest.mark.slow
def test_a_killed_sync_that_is_repeated_gives_the_same_store(open_world, docs, tmp_path):
    first = {"a.md": "One.", "old.md": "Moves.", "gone.md": "Goes.", "run.md": RUNBOOK, "me.md": f"{PRIVATE}Mine."}
    second = {"a.md": LONG, "old.md": None, "new.md": "Moves.", "gone.md": None, "run.md": OPENING}
    second |= {"me.md": f"{PRIVATE}Changed."}

    def outcome(writes):
        world = open_world()
        tools = Tools(world.user("ana").agent(), AGENT_MEMORY_HOME=str(tmp_path / f"home-{writes}"))
        shutil.rmtree(docs)
        for files, most in ((first, 5), (second, 13)):
            put(docs, files)
            if 0 < writes <= most:
                with killed_after(writes):
                    tools.run("sync", docs, *SHORT_PARTS)
            tools.run("sync", docs, *SHORT_PARTS)
        return {key: each | {"withdrawnAt": None} for key, each in held_by(world.service).items()}

    whole = outcome(0)
    for writes in range(1, 14):
        assert outcome(writes) == whole, writes


@pytest.mark.slow
def test_watching_outlasts_an_atomic_save_a_replaced_folder_and_a_server_that_is_down(world, ana, docs):
    token, stop, failures = ana.agent().token, threading.Event(), []
    options = mirror.Options([], {}, 20_000, overwrite=False, dry_run=False, shows_progress=False)

    def run():
        with Client(world.url, token, retries=0) as client:
            mirror.sync(docs, client, "server", options)

    watcher = threading.Thread(target=keep_in_step, args=(docs, run, failures.append, stop))
    watcher.start()
    try:
        note = eventually(lambda: notes(ana))["keep.md"]["id"]
        put(docs, {"keep.md.tmp": "Saved."})
        (docs / "keep.md.tmp").replace(docs / "keep.md")
        eventually(lambda: ana.get(note)["content"] == "Saved.")

        world.stop()
        put(docs, {"new.md": "While it was down."})
        eventually(lambda: failures)
        world.__enter__()
        eventually(lambda: "new.md" in notes(ana))

        shutil.rmtree(docs)
        for text in ("Back.", "Still watched."):
            put(docs, {"keep.md": text})
            eventually(lambda text=text: texts(ana) == {"keep.md": text})
    finally:
        stop.set()
        watcher.join()


def test_a_pin_goes_to_the_note_that_is_written_anew_and_a_folder_outside_git_has_no_project(ana, tmp_path):
    folder, tools = put(tmp_path / "vault", {"runbook.md": RUNBOOK}), Tools(ana.agent())
    tools.run("sync", folder)
    old = notes(ana)["runbook.md"]
    ana.post(old["id"], "pin")
    tools.run("sync", put(folder, {"runbook.md": f"{RUNBOOK}\n\nIt was checked in May."}))
    [pinned] = ana.bootstrap()["memories"]
    assert (pinned["section"], pinned["id"] != old["id"], pinned["project"]) == ("pinned", True, None)


def test_a_folder_inside_one_that_git_ignores_is_refused_with_that_cause(agent, tmp_path):
    repository = put(tmp_path / "shop", {".gitignore": "build/", "build/docs/a.md": "One."})
    git(repository, "init")
    done = agent.attempt("sync", repository / "build/docs")
    assert "git ignores a folder above it" in f"{done.error} {done.output}"
