"""`import-conversations` stores each message once, in the right project, and names what it could not read."""

import io
import json
import shutil
import tracemalloc
from pathlib import Path
from zipfile import ZipFile

import pytest

from agent_memory.client import Client
from agent_memory.common.projects import project_of
from agent_memory.transfer.conversations.importer import import_conversations
from agent_memory.transfer.conversations.streaming import items_in
from tests.support.checkouts import checkout, worktree
from tests.support.transcripts import AT, ClaudeCode, Codex, as_bytes, chatgpt, chatgpt_message, claude_ai
from tests.support.transfer import Tools, killed_after, write_json, write_rows
from tests.support.world import ok

COMMAND, SHOP = "import-conversations", "github.com/acme/shop"
ASKED, ANSWERED = "Which day do we deploy?", "On Tuesdays, after the standup."


def listed(caller):
    return ok(caller.request("GET", "/Conversations", params={"allProjects": True}))["conversations"]


def messages(caller, conversation):
    return ok(caller.request("GET", f"/Conversations/{conversation}"))["messages"]


def texts(caller):
    return sorted([each["content"] for each in messages(caller, found["id"])] for found in listed(caller))


def session(cwd="/work/shop", name="session.jsonl"):
    claude = ClaudeCode(cwd)
    write_rows(Path(name), claude.turn(ASKED, ANSWERED))
    return claude


def project_after_import(caller, *options):
    Tools(caller).run(COMMAND, "session.jsonl", *options)
    [conversation] = listed(caller)
    return conversation["project"]


@pytest.fixture
def history():
    """A folder with one conversation of each product, among files of other kinds."""
    (folder := Path("history/codex")).mkdir(parents=True)
    codex = Codex()
    write_rows(folder / "rollout.JSONL", [codex.header, *codex.turn("Codex?", "Yes.")])
    session(name="history/claude.jsonl")
    asked = chatgpt(chatgpt_message("user", "ChatGPT?"), chatgpt_message("assistant", "Yes."))
    write_json(Path("history/conversations-000.json"), [asked])
    with ZipFile("history/data.zip", "w") as archive:
        archive.writestr("conversations.json", json.dumps([claude_ai("claude.ai?", "Yes."), claude_ai("", "")]))
        archive.writestr("users.json", '[{"uuid": "u"}]')
    Path("history/settings.json").write_text("{ // a comment")
    write_rows(Path("history/history.jsonl"), [{"display": "a prompt", "sessionId": "s"}])
    return folder.parent


EVERYTHING = [["ChatGPT?", "Yes."], ["Codex?", "Yes."], [ASKED, ANSWERED], ["claude.ai?", "Yes."]]


def test_a_folder_gives_the_conversations_of_every_product_to_their_owner_alone(ana, ben, history):
    summary = Tools(ana).run(COMMAND, history)
    assert [summary[each] for each in ("files", "otherFiles", "conversations", "added")] == [4, 3, 4, 8]
    assert texts(ana) == EVERYTHING
    first = [messages(ana, each["id"])[0] for each in listed(ana)]
    assert {(each["role"], each["at"]) for each in first} == {("user", AT)}
    assert listed(ben) == []
    assert Tools(ben).run(COMMAND, history)["added"] == 8


def test_a_dry_run_needs_no_store_and_counts_the_same(ana, history, tmp_path):
    dry = Tools().run(COMMAND, history, "--dry-run")
    assert not (tmp_path / "home").exists()
    assert Tools(ana).run(COMMAND, history) == dry | {"added": 8, "unchanged": 0}


def test_an_agent_may_not_import(ana, history):
    assert "person_required" in Tools(ana.agent()).error(COMMAND, history)


def test_a_second_run_adds_only_what_is_new(ana):
    claude = session()
    Tools(ana).run(COMMAND, ".")
    with Path("session.jsonl").open("ab") as file:
        file.write(as_bytes(claude.turn("And releases?", "Fridays.")))
    summary = Tools(ana).run(COMMAND, ".")
    assert (summary["added"], summary["unchanged"]) == (2, 2)
    assert texts(ana) == [[ASKED, ANSWERED, "And releases?", "Fridays."]]


@pytest.mark.parametrize("writes", [1, 3])
def test_a_killed_run_ends_the_same_when_repeated(ana, history, writes):
    with killed_after(writes):
        Tools(ana).run(COMMAND, history)
    assert Tools(ana).run(COMMAND, history)["added"] == 8 - 2 * writes
    assert texts(ana) == EVERYTHING


def test_a_forks_copy_of_the_history_is_stored_once(ana):
    claude, fork, codex = ClaudeCode(), ClaudeCode(), Codex()
    rows, turn = claude.turn("One?", "One."), codex.turn("Two?", "Two.")
    branch = Codex(forked_from_id=codex.id)
    write_rows(Path("a.jsonl"), rows + rows)
    write_rows(Path("b.jsonl"), [*(row | {"sessionId": fork.id} for row in rows), *fork.turn("Three?", "Three.")])
    write_rows(Path("c.jsonl"), [codex.header, *turn, *codex.turn("Four?", "Four.")])
    write_rows(Path("d.jsonl"), [branch.header, codex.header, *turn, *branch.turn("Five?", "Five.")])
    assert Tools(ana).run(COMMAND, ".")["added"] == 10
    counts = {each["id"]: each["messageCount"] for each in listed(ana)}
    assert counts == {claude.id: 2, fork.id: 2, codex.id: 4, branch.id: 2}


def test_a_typed_password_is_withheld_from_agents(ana):
    claude = ClaudeCode()
    rows = [*claude.turn("Log in to staging.", "What is the password?"), *claude.turn("Tr0ub4dor&3xk", "I am in.")]
    write_rows(Path("session.jsonl"), rows)
    assert "Tr0ub4dor" not in Tools(ana).attempt(COMMAND, ".").output
    assert "Tr0ub4dor" in str(texts(ana))
    assert texts(ana.agent()) == [["Log in to staging.", "What is the password?", "I am in."]]


def test_a_worktree_is_its_repository(ana, tmp_path):
    session(worktree(checkout(tmp_path / "shop", f"https://{SHOP}.git"), tmp_path / "fix"))
    assert project_after_import(ana) == SHOP


@pytest.mark.parametrize("options", [[], ["--project", "blog"]])
def test_a_repository_that_turns_capture_off_is_not_swept_in(ana, tmp_path, options):
    (tmp_path / "shop/.claude").mkdir(parents=True)
    settings = write_json(tmp_path / "shop/.claude/settings.json", {"env": {"AGENT_MEMORY_CAPTURE": "off"}})
    session(folder := tmp_path / "shop/web")
    assert Tools(ana).run(COMMAND, "session.jsonl", *options)["turnedOff"] == [str(folder)]
    settings.write_text(settings.read_text()[:-1])
    assert "incomplete" in Tools(ana).error(COMMAND, "session.jsonl", *options)
    assert listed(ana) == []


def test_a_removed_worktree_is_still_its_repository(ana, tmp_path):
    session(checkout(tmp_path / "shop", f"https://{SHOP}.git") / ".claude/worktrees/fix")
    assert project_after_import(ana) == SHOP


def test_a_folder_that_is_gone_keeps_the_project_that_it_had(ana, tmp_path):
    (folder := tmp_path / "notes").mkdir()
    session(folder)
    before = project_of(folder)
    shutil.rmtree(folder)
    assert Tools(ana).run(COMMAND, "session.jsonl")["guessedProjects"] == [{"folder": str(folder), "project": before}]
    assert project_after_import(ana) == before


def test_a_codex_session_whose_folder_is_gone_goes_by_its_remote(ana):
    codex = Codex("/gone/shop", git={"repository_url": f"https://ana:hunter2@{SHOP}.git"})
    write_rows(Path("session.jsonl"), [codex.header, *codex.turn(ASKED, ANSWERED)])
    assert project_after_import(ana) == SHOP


@pytest.mark.parametrize(("cwd", "name"), [("C:\\code\\blog", "blog-"), ("", "unknown-"), ("/a/b\0log", "blog-")])
def test_a_folder_of_another_machine_applies_neither_here_nor_everywhere(ana, tmp_path, cwd, name):
    checkout(tmp_path, f"https://{SHOP}.git")
    session(cwd)
    assert project_after_import(ana).startswith(name)


@pytest.mark.parametrize(("options", "project"), [(["--project", "blog"], "blog"), (["--no-project"], None)])
def test_an_option_chooses_the_project(ana, options, project):
    session()
    assert project_after_import(ana, *options) == project


def test_a_program_imports_a_folder_into_a_project(ana, history):
    with Client(ana.world.url, token=ana.token) as client:
        assert import_conversations([history], client, SHOP)["added"] == 8
    assert {each["project"] for each in listed(ana)} == {SHOP}


def test_chatgpt_gives_the_branch_that_it_shows_without_instructions_tools_or_citations(ana):
    answer = '\ue203Try \ue200entity\ue202["city","Seoul","Korea"]\ue201.\ue204 \ue200cite\ue202turn0\ue201【7†source】'
    conversation = chatgpt(
        chatgpt_message("system", "You are ChatGPT."),
        chatgpt_message("user", kind="user_editable_context"),
        chatgpt_message("user", "Be brief.", metadata={"is_visually_hidden_from_conversation": True}),
        chatgpt_message("user", {"asset_pointer": "file-1"}, "Where is this?", kind="multimodal_text"),
        chatgpt_message("assistant", "search('city')", recipient="web"),
        chatgpt_message("tool", "Ten results."),
        chatgpt_message("assistant", answer, create_time=1772443799.5),
        chatgpt_message("assistant", "Half an ans", status="in_progress"),
    )
    root = next(iter(conversation["mapping"]))
    conversation["mapping"]["edited"] = {"parent": root, "message": chatgpt_message("user", "Wher is")}
    Tools(ana).run(COMMAND, write_json(Path("one.json"), conversation))
    assert texts(ana) == [["Where is this?", "Try Seoul."]]


def test_claude_ai_gives_neither_thinking_nor_attachments(ana):
    conversation = claude_ai(ASKED, ANSWERED)
    asked, answered = conversation["chat_messages"]
    asked |= {"content": [], "attachments": [{"extracted_content": "A long file."}]}
    answered["content"].insert(0, {"type": "thinking", "thinking": "Hmm."})
    answered["text"] = f"Hmm. {ANSWERED}"
    Tools(ana).run(COMMAND, write_json(Path("conversations.json"), [conversation]))
    assert texts(ana) == [[ASKED, ANSWERED]]


def test_a_byte_order_mark_half_an_emoji_and_a_bad_time_cost_no_message(ana):
    conversation = claude_ai("Cut \ude00 here\0", ANSWERED)
    conversation["chat_messages"][0]["created_at"] = "yesterday"
    Path("conversations.json").write_text(json.dumps([conversation]), encoding="utf-8-sig")
    Tools(ana).run(COMMAND, ".")
    assert texts(ana) == [["Cut ? here", ANSWERED]]


def test_escapes_are_read_whole_wherever_a_read_ends():
    for shift in range(20):
        text = "x" * shift + "😀\\ude00" * 5000
        assert list(items_in(io.BytesIO(json.dumps([text, "\ud83d\n"]).encode()))) == [text, "?\n"]


def test_what_is_broken_is_named_and_the_rest_is_kept(ana):
    claude, looped = ClaudeCode(), chatgpt(chatgpt_message("user", "Lost"))
    looped["mapping"][looped["current_node"]]["parent"] = looped["current_node"]
    Path("a.jsonl").write_bytes(b'{"secret words\n' + as_bytes(claude.turn(ASKED, ANSWERED)))
    export = [{"uuid": "u", "chat_messages": 7}, looped, claude_ai("Kept?", "Yes."), claude_ai("secret words")]
    Path("b.json").write_text(json.dumps(export)[:-20])
    Path("c.zip").write_bytes(b"PK\x03\x04 cut off")
    Path("conversations.json").write_text("[" * 1_000_000)
    done = Tools(ana).attempt(COMMAND, ".")
    assert [each["place"] for each in done.summary["refused"]] == [
        *("a.jsonl:1", "b.json, conversation 1", "b.json, conversation 2", "b.json, from conversation 4 on"),
        *("c.zip", "conversations.json, from conversation 1 on"),
    ]
    assert done.error.code == "incomplete"
    assert "secret words" not in done.output
    assert texts(ana) == [["Kept?", "Yes."], [ASKED, ANSWERED]]


def test_a_message_that_changed_in_its_source_is_named_and_the_rest_is_kept(ana):
    conversation = claude_ai(ASKED, ANSWERED)
    Tools(ana).run(COMMAND, write_json(Path("a.json"), conversation))
    conversation["chat_messages"][0]["content"][0]["text"] = "Other words"
    conversation["chat_messages"] += claude_ai("New")["chat_messages"]
    summary = Tools(ana).attempt(COMMAND, write_json(Path("a.json"), conversation)).summary
    assert [each["reason"] for each in summary["refused"]] == ["id_unavailable"]
    assert texts(ana) == [[ASKED, ANSWERED, "New"]]


def test_a_message_that_is_too_long_is_cut_and_listed(ana):
    write_json(Path("a.json"), claude_ai("Why does this fail?\n\n" + "line 1\n" * 5000, ANSWERED))
    assert [each["at"] for each in Tools(ana).run(COMMAND, "a.json")["tooLong"]] == [AT]
    assert texts(ana) == [["Why does this fail?\n\n[…]", ANSWERED]]


def test_a_path_without_conversations_is_an_error(ana):
    assert "no such file or folder" in Tools(ana).error(COMMAND, "missing")
    done = Tools(ana).attempt(COMMAND, write_json(Path("notes.json"), [{"text": "A note"}]))
    assert done.error
    assert "no export of ChatGPT" in done.summary["refused"][0]["reason"]


def test_an_export_is_never_held_whole():
    Tools().run(COMMAND, write_json(Path("small.json"), claude_ai(ASKED)), "--dry-run")
    export = write_json(Path("conversations.json"), [claude_ai("word " * 3000) for _ in range(500)])
    tracemalloc.start()
    try:
        assert Tools().run(COMMAND, export, "--dry-run")["messages"] == 500
        assert tracemalloc.get_traced_memory()[1] < export.stat().st_size / 4
    finally:
        tracemalloc.stop()


def test_the_local_store_lists_shows_and_erases_a_conversation(command):
    claude = ClaudeCode()
    write_rows(Path("session.jsonl"), claude.turn(ASKED, "Tuesdays\x1b[2J"))
    assert command.at_a_terminal(b"y\n", COMMAND, ".").returncode == 0
    assert claude.id in command.run("conversations", "list", "--all-projects")
    shown = command.run("conversations", "show", claude.id)
    assert shown.index(ASKED) < shown.index("Tuesdays")
    assert "\x1b" not in shown

    assert "person_required" in command.error("conversations", "erase", claude.id, "--yes")
    assert "yes_required" in command.at_a_terminal(b"y\nn\n", "conversations", "erase", claude.id).stderr
    assert len(command.json("conversations", "show", claude.id)) == 2
    assert command.at_a_terminal(b"y\ny\n", "conversations", "erase", claude.id).returncode == 0
    assert json.loads(command.at_a_terminal(b"y\n", COMMAND, ".").stdout)["added"] == 0
    assert command.json("conversations", "list", "--all-projects") == []
