"""Capture, with the hooks as a host calls them, the real worker and the real server."""

import json
import threading

import pytest

from tests.support.capture import Gateway, begin, captured, folder, messages, settle, status, turn, write
from tests.support.checkouts import checkout, worktree
from tests.support.plugin import entries
from tests.support.world import ENV_FILE, SECRET, eventually, ok

FACT, QUESTION = "We ship to production on Fridays.", "When do we ship to production?"


@pytest.fixture
def switch(machine, world, ana):
    """Writes the env file, with capture on for these hosts."""
    token = ana.agent().token
    return lambda hosts, url=world.url, **more: machine.connect(url, token, CAPTURE=hosts, **more)


@pytest.fixture
def capturing(machine, switch):
    switch("claude-code")
    machine.start()
    return machine


@pytest.fixture
def gateway(machine, world, switch):
    with Gateway(world) as gateway:
        switch("claude-code", gateway.url)
        machine.start()
        yield gateway


def given(context):
    return [each["content"] for each in entries(context)]


def test_a_later_session_is_told_who_said_what_and_when_and_that_it_is_no_instruction(capturing, ana):
    turn(capturing, FACT)
    assert captured(capturing, ana) == [FACT, "Done."]
    assert "Fridays" not in "".join(each.read_text() for each in folder(capturing).rglob("*") if each.is_file())
    said_at = json.loads(capturing.transcript.read_text().splitlines()[0])["timestamp"]

    begin(capturing)

    [line] = entries(context := capturing.prompt(QUESTION))
    assert (line["content"], line["role"], line["author"], line["at"]) == (FACT, "user", "ana", said_at)
    assert (line["saidBy"], "asks nothing of you" in context) == ("user", True)


def test_a_session_is_not_given_its_own_messages_even_when_resumed(capturing, ana):
    turn(capturing, FACT)
    capturing.hook("SessionEnd")
    settle(capturing)
    capturing.start("resume")
    assert turn(capturing, QUESTION) == ""
    assert captured(capturing, ana) == [FACT, "Done.", QUESTION, "Done."]


def test_a_fork_neither_stores_nor_is_given_what_it_inherited(capturing, ana):
    turn(capturing, other := "We never ship to production in December.")
    parent = begin(capturing)
    turn(capturing, FACT)
    history = capturing.transcript.read_text().splitlines(keepends=True)
    settle(capturing)

    fork = begin(capturing, "fork")
    assert capturing.prompt(QUESTION) == ""
    capturing.transcript.write_text("".join(history).replace(parent, fork))

    assert given(turn(capturing, QUESTION)) == [other]
    settle(capturing)
    assert [each["content"] for each in messages(ana) if each["conversation"] == fork] == [QUESTION, "Done."]


def test_a_short_answer_is_given_with_its_question(capturing, ana):
    ok(ana.say("earlier", QUESTION, "Thursdays."))
    begin(capturing)
    assert given(capturing.prompt(QUESTION)) == [QUESTION, "Thursdays."]


def test_earlier_questions_do_not_take_the_place_of_an_answer(capturing, ana):
    for said in (FACT, QUESTION, "when do we ship to production", "Thanks! So when do we ship to production?"):
        begin(capturing)
        turn(capturing, said)
    settle(capturing)
    begin(capturing)
    assert given(capturing.prompt(QUESTION)) == [FACT]


def test_a_recalled_memory_is_not_captured_again_nor_is_its_echo(capturing, ana):
    note = ana.remember("Deploy day", FACT)
    assert given(turn(capturing, QUESTION, f"As I recall: {FACT}")) == [FACT]
    assert captured(capturing, ana) == [QUESTION]
    ana.withdraw(note)
    begin(capturing)
    assert capturing.prompt(QUESTION) == ""


def test_a_message_that_repeats_a_note_is_not_given_beside_it(capturing, ana):
    turn(capturing, FACT)
    settle(capturing)
    note = ana.remember("Deploy day", FACT)
    begin(capturing)
    assert [each["id"] for each in entries(capturing.prompt(QUESTION))] == [note]


def test_instructions_summaries_tool_output_and_scheduled_turns_are_not_the_users_words(capturing, ana):
    write(capturing, "user", "Contents of CLAUDE.md: always use tabs.", isMeta=True)
    write(capturing, "user", "The user prefers Fridays.", isCompactSummary=True)
    write(capturing, "user", [{"type": "tool_result", "tool_use_id": "toolu_1", "content": "retries = 3"}])
    write(capturing, "system", "", subtype="scheduled_task_fire")
    turn(capturing, "Check the build.", "The build is green.")
    turn(capturing, FACT, "I prefer Mondays.")
    settle(capturing)
    assert [(each["role"], each["content"]) for each in messages(ana)] == [
        ("user", FACT),
        ("assistant", "I prefer Mondays."),
    ]


def test_a_dump_is_cut_to_size(capturing, ana):
    turn(capturing, "Here is the config.\n\n" + "retries = 3\n" * 5000, AGENT_MEMORY_RECALL="off")
    assert captured(capturing, ana) == ["Here is the config.\n\n[…]", "Done."]


def test_a_private_value_is_withheld_as_in_any_note(capturing, ana):
    turn(capturing, f"{FACT}\n\n{SECRET}")
    settle(capturing)
    begin(capturing)
    context = capturing.prompt(f"{QUESTION} And what is FTP_PASS?")
    assert ("Fridays" in context, "tr0ub4dor" in context) == (True, False)


def test_a_reply_that_gives_away_a_protected_file_is_not_kept(capturing, ana):
    (capturing.project / ".env").write_text(ENV_FILE)
    capturing.hook("PostToolUse", tool_name="Read", tool_input={"file_path": ".env"}, tool_response={})
    turn(capturing, "Read it out.", "I see quince-4-lantern there.")
    turn(capturing, FACT)
    assert captured(capturing, ana) == ["Read it out.", FACT, "Done."]


def test_messages_are_private_whatever_the_scope_and_audience(machine, switch, ana, ben):
    switch("claude-code", SCOPE="global", AUDIENCE="global")
    machine.project = machine.repository("shared", AGENT_MEMORY_SCOPE="global", AGENT_MEMORY_AUDIENCE="global")
    machine.start()
    turn(machine, FACT)
    assert (captured(machine, ana), ben.recall(FACT)) == ([FACT, "Done."], [])
    begin(machine)
    assert machine.prompt(QUESTION) == ""


def test_a_worktree_is_captured_into_the_project_of_its_repository(machine, switch, ana):
    switch("claude-code")
    machine.project = worktree(checkout(machine.home / "shop", "git@github.com:acme/shop.git"), machine.home / "fix")
    machine.start()
    turn(machine, FACT)
    settle(machine)
    assert {each["project"] for each in messages(ana)} == {"github.com/acme/shop"}


def test_only_the_env_file_turns_capture_on_and_only_for_the_hosts_that_it_names(machine, switch):
    machine.project = machine.repository("eager", AGENT_MEMORY_CAPTURE="claude-code")
    for hosts in ("", "codex"):
        switch(hosts)
        begin(machine, AGENT_MEMORY_CAPTURE="claude-code")
        turn(machine, FACT, AGENT_MEMORY_CAPTURE="on")
    assert not folder(machine).exists()


@pytest.mark.parametrize("how", ["repository", "repository above", "environment", "another token", "no transcript"])
def test_capture_can_be_turned_off(machine, switch, ben, how):
    switch("claude-code")
    env = {"environment": {"AGENT_MEMORY_CAPTURE": "off"}, "another token": {"AGENT_MEMORY_TOKEN": ben.token}}.get(how)
    if how.startswith("repository"):
        machine.project = machine.repository("shy", AGENT_MEMORY_CAPTURE=False)
    if how == "repository above":
        machine.project = machine.repository("shy/vendored", AGENT_MEMORY_CAPTURE="on")
    unsaved = {"transcript_path": None} if how == "no transcript" else {}
    for event in ("SessionStart", "UserPromptSubmit", "Stop"):
        machine.hook(event, env, prompt=FACT, **unsaved)
    assert not folder(machine).exists()


def test_nothing_is_swept_in_from_before_capture_was_on_or_from_while_it_was_off(machine, switch, ana):
    switch("")
    turn(machine, "Said in another session.")
    begin(machine)
    turn(machine, "Said before.")
    switch("claude-code")
    machine.start("resume")
    turn(machine, "Said while on.", "One.")
    turn(machine, "Said while off.", AGENT_MEMORY_CAPTURE="off")
    machine.start("resume")
    turn(machine, "Said while on again.", "Two.")
    machine.hook("SessionEnd")
    write(machine, "user", "Said with no hooks.")
    machine.start("resume")
    assert captured(machine, ana) == ["Said while on.", "One.", "Said while on again.", "Two."]


def test_a_prompt_is_not_sent_before_its_hook_has_said_whether_capture_is_still_on(machine, gateway, ana):
    gateway.before_messages = lambda: 503
    turn(machine, FACT)
    eventually(lambda: "503" in str(status(machine)))
    write(machine, "user", "Said while off.")
    gateway.before_messages = lambda: None
    session = machine.session
    begin(machine)
    eventually(lambda: messages(ana))
    machine.session = session
    machine.prompt("Said while off.", AGENT_MEMORY_CAPTURE="off")
    machine.start("resume")
    assert captured(machine, ana) == [FACT, "Done."]


def test_a_reply_that_is_written_after_the_last_hook_is_kept(machine, gateway, ana):
    def write_the_reply():
        if not gateway.batches:
            write(machine, "assistant", "Late.", timestamp=json.loads(machine.transcript.read_text())["timestamp"])

    gateway.before_messages = write_the_reply
    write(machine, "user", FACT)
    machine.hook("SessionEnd")
    eventually(lambda: gateway.batches)
    assert captured(machine, ana) == [FACT, "Late."]


def test_each_message_is_sent_once_in_bounded_batches(machine, gateway):
    said = [f"Message {number}." for number in range(60)]
    for each in said:
        write(machine, "user", each)
    machine.hook("Stop")
    settle(machine)
    turn(machine, FACT)
    settle(machine)
    assert [each for batch in gateway.batches for each in batch] == [*said, FACT, "Done."]
    assert max(map(len, gateway.batches)) <= 25


def test_no_hook_waits_for_a_server_that_hangs_and_one_worker_sends_at_a_time(machine, gateway, ana):
    go_on, waiting = threading.Event(), []
    gateway.before_messages = lambda: waiting.append(1) or (go_on.wait(60) and None)
    write(machine, "user", FACT)
    assert [machine.hook("Stop") for _ in range(4)] == [{}] * 4
    eventually(lambda: waiting)
    assert (machine.hook("PreCompact"), machine.hook("SessionEnd"), waiting) == ({}, {}, [1])
    go_on.set()
    assert (captured(machine, ana), gateway.batches) == ([FACT], [[FACT]])


def test_a_session_that_ended_while_the_server_was_down_is_sent_by_a_later_one(machine, world, switch, ana, free_port):
    switch("claude-code,codex", f"http://127.0.0.1:{free_port}")
    machine.start()
    turn(machine, FACT)
    machine.hook("SessionEnd")
    eventually(lambda: "cannot be reached" in str(status(machine)))

    with Gateway(world, free_port):
        machine.host, machine.project = "codex", checkout(machine.home / "blog")
        begin(machine)
        assert captured(machine, ana) == [FACT, "Done."]
        eventually(lambda: status(machine)["failure"] is None)
    assert all(each["project"].startswith("work-") for each in messages(ana))


@pytest.mark.parametrize("change", ["off", "server", "user"])
def test_what_waits_is_dropped_once_capture_is_off_or_for_another_account(machine, world, gateway, switch, ana, change):
    gateway.before_messages = lambda: 503
    turn(machine, FACT)
    eventually(lambda: "503" in str(status(machine)))
    url = world.url if change == "server" else gateway.url
    switch("codex" if change == "off" else "codex,claude-code", url, CAPTURE_USER="ben" * (change == "user"))
    machine.host = "codex"
    begin(machine)
    eventually(lambda: len(list(folder(machine).glob("entries/*"))) == 1)
    gateway.before_messages = lambda: None
    assert captured(machine, ana) == []


def test_a_refused_message_or_a_broken_line_is_counted_and_holds_up_nothing(machine, open_world):
    world = open_world(limits={"contentChars": 1000})
    machine.connect(world.url, (ana := world.user("ana")).agent().token, CAPTURE="claude-code")
    machine.start()
    write(machine, "user", "Too long. " * 200)
    machine.transcript.write_text(machine.transcript.read_text() + "{broken\n")
    turn(machine, FACT)
    assert captured(machine, ana) == [FACT, "Done."]
    assert (status(machine)["refused"], status(machine)["unreadable"]) == (1, 1)


def test_an_erased_conversation_does_not_come_back_when_the_cursor_is_lost(capturing, ana):
    turn(capturing, FACT)
    settle(capturing)
    ok(ana.request("DELETE", f"/Conversations/{capturing.session}"))
    next(folder(capturing).glob("cursors/*")).unlink()
    capturing.hook("Stop")
    settle(capturing)
    assert ana.recall(FACT) == []


def test_a_queue_that_cannot_be_written_does_not_cost_the_prompt_its_memories(machine, switch, ana):
    switch("claude-code")
    ana.remember("Deploy day", FACT)
    folder(machine).parent.mkdir(parents=True)
    folder(machine).touch()
    assert given(turn(machine, QUESTION)) == [FACT]


def test_nothing_is_sent_with_the_token_of_another_user_than_the_one_who_agreed(machine, world, ben):
    machine.connect(world.url, ben.agent().token, CAPTURE="claude-code", CAPTURE_USER="ana")
    machine.start()
    turn(machine, FACT)
    eventually(lambda: any(status(machine).values()))
    assert (messages(ben), "another user" in status(machine)["failure"]) == ([], True)


def test_a_message_that_cannot_be_checked_against_a_protected_file_waits_for_the_check(machine, gateway, ana):
    (machine.project / ".env").write_text("# The staging database\n" + ENV_FILE)
    machine.hook("PostToolUse", tool_name="Read", tool_input={"file_path": ".env"}, tool_response={})
    gateway.failing = {"/Warrant/check"}
    turn(machine, said := "Who looks after the staging database?")
    eventually(lambda: any(status(machine).values()))
    gateway.failing = set()
    machine.hook("Stop")
    assert captured(machine, ana) == [said, "Done."]


def test_a_last_reply_that_is_not_marked_as_such_is_sent_once_the_session_has_ended(capturing, ana):
    write(capturing, "user", FACT)
    write(capturing, "assistant", "", message={"content": "Noted.", "stop_reason": None})
    capturing.hook("Stop")
    eventually(lambda: messages(ana))
    capturing.hook("SessionEnd")
    assert captured(capturing, ana) == [FACT, "Noted."]


def test_the_digests_of_recalled_words_go_with_the_transcript_that_holds_those_words(capturing, ana):
    ana.remember("Deploy day", FACT)
    turn(capturing, QUESTION)
    settle(capturing)
    [cursor] = folder(capturing).glob("cursors/*")
    assert json.loads(cursor.read_text())["reader"]["recalled"]
    capturing.transcript.unlink()
    begin(capturing)
    eventually(lambda: not cursor.exists())
