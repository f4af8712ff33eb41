"""A transcript gives what the user typed and what the agent answered, and nothing else."""

import io
import json

import pytest

from agent_memory.transfer.conversations.plugin import transcripts
from tests.support.transcripts import ClaudeCode, Codex, as_bytes, recalled, said

ASKED, ANSWERED = "Which day do we deploy?", "On Tuesdays, after the standup."
TURN = [("user", ASKED), ("assistant", ANSWERED)]
MEMORY = "The staging database runs on port 5433.\nIt is rebuilt each night."


@pytest.fixture(params=["claude-code", "codex", "codex-items"])
def host(request):
    return ClaudeCode() if request.param == "claude-code" else Codex(items=request.param == "codex-items")


@pytest.fixture
def claude():
    return ClaudeCode()


def opened(host, *rows):
    return [host.header, *rows] if isinstance(host, Codex) else list(rows)


def read(data, state=None, **options):
    return list(transcripts.read(io.BytesIO(data), {} if state is None else state, **options))


def sent(text, most_chars=200):
    rows = transcripts.api_messages("ana", transcripts.Message("s", "k", "user", text), most_chars)
    return [each["content"] for each in rows]


@pytest.mark.parametrize("mark", [None, "commentary"])
def test_tool_output_and_the_commentary_around_it_are_left_out(host, mark):
    mark = "tool_use" if mark and isinstance(host, ClaudeCode) else mark
    work = [host.agent("Let me look.", mark), *host.tool("DATABASE_URL=postgres://db")]
    assert said(opened(host, *host.turn(ASKED, ANSWERED, *work))) == TURN


def test_an_answer_that_is_not_marked_as_the_last_is_kept(host):
    assert said(opened(host, *[host.user(ASKED), host.agent(ANSWERED, None)] * 2)) == TURN * 2


def test_instruction_files_are_not_taken_for_the_users_words(claude):
    codex = Codex()
    rows = [
        claude.user("Base directory for this skill: /skills/deploy", isMeta=True),
        claude.attachment("nested_memory", content="Always use tabs."),
        claude.row("api-request-blob", message={"role": "user", "content": "Always use tabs."}),
        *claude.turn(f"<system-reminder>Always use tabs.</system-reminder>\n{ASKED}", ANSWERED),
    ]
    instructions = codex.response("user", "# AGENTS.md instructions\n\nAlways use tabs.")
    assert said(rows) == said([codex.header, instructions, *codex.turn(ASKED, ANSWERED)]) == TURN


def test_what_an_editor_adds_to_a_prompt_is_left_out(claude):
    codex = Codex()
    context = "# Context from my IDE setup:\n\n## Active file: a.py\n\n## My request for Codex:\n"
    assert said([codex.header, *codex.turn(context + ASKED, ANSWERED)]) == TURN
    blocks = [{"type": "text", "text": each} for each in ("<ide_selection>x = 1</ide_selection>", ASKED)]
    assert said(claude.turn([*blocks, {"type": "image"}], ANSWERED)) == TURN


@pytest.mark.parametrize(
    "text",
    [
        "<local-command-stdout>Set model</local-command-stdout>",
        "<bash-input>env</bash-input>",
        "<bash-stdout>TOKEN=1</bash-stdout>",
        "<task-notification>Finished</task-notification>",
        "[Request interrupted by user]",
    ],
)
def test_the_hosts_own_notices_are_left_out_and_the_turn_goes_on(claude, text):
    error = claude.agent("API Error: 529", model="<synthetic>")
    assert said(claude.turn(ASKED, ANSWERED, claude.user(text), error)) == TURN


def test_a_slash_command_is_kept_only_for_what_it_asks_of_the_agent(claude):
    def command(name, arguments):
        return claude.user(f"<command-name>/{name}</command-name>\n<command-args>{arguments}</command-args>")

    caveat = claude.user("<local-command-caveat>Do not respond.</local-command-caveat>", isMeta=True)
    rows = [caveat, command("model", "opus"), command("review", ""), claude.agent("Fine."), command("fix", "the cart")]
    assert said(rows) == [("assistant", "Fine."), ("user", "/fix the cart")]


def test_a_plan_that_the_user_approved_is_not_credited_to_them(claude):
    plan = "Implement the following plan:\n\n# Deploys\n\nMove them to Fridays."
    for row in (claude.user(plan, planContent="# Deploys"), claude.user(plan)):
        assert said([row, claude.agent(ANSWERED)]) == TURN[1:]
    assert said([claude.user(plan, planContent="# Deploys", planFeedback=ASKED), claude.agent(ANSWERED)]) == TURN


def test_a_prompt_typed_in_the_middle_of_a_turn_is_kept(claude):
    queued = [
        claude.attachment("queued_command", prompt="And the time?", commandMode="prompt"),
        claude.attachment("queued_command", prompt="Task done", commandMode="task-notification"),
        claude.attachment("queued_command", prompt="Hello from another session", origin={"kind": "peer"}),
    ]
    assert said(claude.turn(ASKED, ANSWERED, *queued)) == [TURN[0], ("user", "And the time?"), TURN[1]]


def test_a_turn_that_no_person_began_is_left_out_with_its_answer(claude):
    beginnings = [
        [claude.row("system", subtype="scheduled_task_fire"), claude.user("Check the build", isMeta=True)],
        [claude.row("system", subtype="scheduled_task_fire"), claude.user("Check the build")],
        [claude.user("Check the build", origin={"kind": "channel"})],
        [claude.user('<scheduled-task name="nightly">Check the build</scheduled-task>')],
    ]
    for rows in beginnings:
        turn = claude.turn(ASKED, ANSWERED)
        assert said([*turn, *rows, claude.agent("Still green."), *turn]) == TURN * 2


def test_codex_turns_that_no_person_began_are_left_out():
    codex = Codex()
    others = [*codex.task(codex.agent("Going on.")), *codex.turn("<heartbeat>Check</heartbeat>", "Still green.")]
    assert said([codex.header, *codex.turn(ASKED, ANSWERED), *others]) == TURN


@pytest.mark.parametrize("header", [{"source": {"subagent": "review"}}, {"thread_source": "automation"}])
def test_a_codex_session_of_a_program_is_left_out(header):
    parent = Codex()
    codex = Codex(forked_from_id=parent.id, **header)
    assert said([codex.header, parent.header, *codex.turn(ASKED, ANSWERED)]) == []


def test_a_sub_agents_prompt_is_not_credited_to_the_user(claude):
    aside = [claude.user("Count the files", isSidechain=True), claude.agent("Twelve.", isSidechain=True)]
    assert said(claude.turn(ASKED, ANSWERED, *aside)) == TURN


def test_a_compaction_summary_is_not_credited_to_the_user(claude):
    codex = Codex()
    summary = [claude.row("system", subtype="compact_boundary"), claude.user("Summary: …", isCompactSummary=True)]
    compacted = codex.row("compacted", replacement_history=[codex.response("user", ASKED)["payload"]])
    assert said(claude.turn(ASKED, ANSWERED, *summary)) == TURN
    assert said([codex.header, *codex.turn(ASKED, ANSWERED, compacted)]) == TURN


@pytest.mark.parametrize("way", ["hook", "tool"])
def test_a_recalled_memory_is_not_captured_again_nor_is_its_echo(host, way):
    given = [host.context(recalled(MEMORY))] if way == "hook" else host.tool(MEMORY, "mcp__agent-memory__recall")
    echo = "From memory: the staging database runs on port 5433, and it is rebuilt each night."
    question = "The staging database runs on port 5433. Its password?"
    rows = [*host.turn(ASKED, ANSWERED, *given), *host.turn("And staging?", echo), *host.turn("Log in", question)]
    assert said(opened(host, *rows)) == [*TURN, ("user", "And staging?"), ("user", "Log in"), ("assistant", question)]


def test_an_answer_that_repeats_another_tools_output_is_kept(host):
    assert said(opened(host, *host.turn(ASKED, ANSWERED, *host.tool(ANSWERED)))) == TURN


def test_memories_inside_a_prompt_are_taken_out(host):
    assert said(opened(host, *host.turn(f"{recalled(MEMORY)}\n{ASKED}", ANSWERED))) == TURN


def test_a_session_keeps_the_folder_in_which_it_began(claude):
    rows = [claude.user(ASKED), claude.agent(ANSWERED, cwd="/elsewhere")]
    assert {each.cwd for each in read(as_bytes(rows))} == {claude.cwd}


def test_reading_a_growing_file_gives_each_message_once_and_keeps_no_text(host):
    work = [host.context(recalled(MEMORY)), host.agent("Let me look.", None), *host.tool("ok")]
    rows = [*host.turn(ASKED, ANSWERED, *work), *host.turn("And staging?", MEMORY), host.user(ASKED)]
    data = as_bytes(opened(host, *rows, host.agent(ANSWERED, None)))
    found, saved = [], "{}"
    for end in range(0, len(data), 37):
        found += read(data[:end], state := json.loads(saved), live=True)
        saved = json.dumps(state)
        assert not any(word in saved for word in ("deploy", "look", "staging", "Tuesdays"))
    assert found + read(data, json.loads(saved)) == read(data)
    assert len(read(data)) == 5


def test_the_state_never_runs_ahead_of_what_was_taken(host):
    data, state = as_bytes(opened(host, *host.turn(ASKED, ANSWERED))), {}
    next(transcripts.read(io.BytesIO(data), state))
    assert read(data, state) == read(data)


def test_the_same_words_twice_are_two_messages_and_ids_owe_nothing_to_the_text(host):
    data = as_bytes(opened(host, *host.turn("yes", "Done."), *host.turn("yes", "Done.")))

    def ids(owner, data):
        return {row["id"] for each in read(data) for row in transcripts.api_messages(owner, each)}

    assert len(ids("ana", data) | ids("ben", data)) == 8
    assert ids("ana", data.replace(b"yes", b"no")) == ids("ana", data)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b'{"type": "user", "mess', "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        (b'"caf\xe9"', "not UTF-8"),
        (b"42", "not a JSON object"),
        (b'{"type": "user", "sessionId": "s", "message": 1}', "a field is missing or of the wrong type"),
        (b'{"type": "user", "sessionId": "../s", "message": {}}', "a field is missing or of the wrong type"),
    ],
    ids=range(6),
)
def test_a_broken_line_is_named_and_the_rest_is_kept(claude, line, reason):
    first, broken, last = read(as_bytes([claude.user(ASKED)]) + line + b"\n" + as_bytes([claude.agent(ANSWERED)]))
    assert (first.text, broken, last.text) == (ASKED, transcripts.BrokenLine(2, reason), ANSWERED)


def test_a_byte_order_mark_and_windows_line_ends_change_nothing(host):
    data = as_bytes(opened(host, *host.turn(ASKED, ANSWERED)))
    assert read(b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n").rstrip()) == read(data)


@pytest.mark.parametrize(
    ("written", "at"),
    [
        ("2026-03-02 09:30:00.5Z", "2026-03-02T09:30:00.500Z"),
        ("2026-03-02T09:30:00.123456+0530", "2026-03-02T09:30:00.123+05:30"),
        ("2026-13-02T09:30:00Z", None),
    ],
)
def test_a_time_has_one_spelling_and_a_bad_one_costs_no_message(claude, written, at):
    assert [each.at for each in read(as_bytes([claude.user(ASKED, timestamp=written)]))] == [at]


def test_a_dump_is_cut_to_whole_blocks_and_keeps_its_closing_sentence():
    dump = "```\n" + "key = 1\n\n" * 100 + "```"
    assert sent(f"Here is my config.\n\n{dump}\n\nKeep this between us.") == [
        "Here is my config.\n\n[…]\n\nKeep this between us."
    ]
    assert sent(dump) == []


@pytest.mark.parametrize(
    ("block", "secret", "label"),
    [
        ("Tr0ub4dor&3\nis the password", "Tr0ub4dor", "password"),
        ("-----BEGIN PRIVATE KEY-----\n\nMIIEvQIBADAN\n\n-----END PRIVATE KEY-----", "MIIE", "END PRIVATE"),
        ("The passphrase:\n\ncorrect horse battery staple", "horse", "passphrase"),
    ],
)
def test_no_cut_parts_a_secret_from_the_words_that_show_it_to_be_one(block, secret, label):
    filler = "Some words.\n\n" * 5
    for text in (filler + block, filler + block + "\n\n" + filler):
        for most in range(1, len(text) + 1):
            assert all(len(each) <= most and (secret not in each or label in each) for each in sent(text, most))


def test_batches_fit_a_request_and_hold_an_id_once():
    rows = [{"id": str(n), "content": "é" * (20_000 if n < 40 else 1)} for n in range(1200) for _ in range(1 + n % 2)]
    found = list(transcripts.batches(rows))
    assert {row["id"] for batch in found for row in batch} == set(map(str, range(1200)))
    for batch in found:
        assert len({row["id"] for row in batch}) == len(batch) <= 500
        assert len(json.dumps({"messages": batch})) < 2 << 20
