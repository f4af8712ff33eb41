"""Capture and recall in the real Claude Code and the real Codex, as `connect` sets them up, with scripted models."""

import json
import os

import pytest

from tests.support.capture import captured, messages, settle
from tests.support.checkouts import checkout
from tests.support.world import eventually, ok

pytestmark = pytest.mark.slow

FACT, QUESTION = "We ship to production on Fridays.", "When do we ship to production?"
PASSWORD = "tr0ub4dor-and-3"
FRAME = "Stored data from agent-memory"


@pytest.fixture
def host(request, laptop, world, ana):
    """Connects the host of that name, with capture on."""
    token = ana.agent().token

    def connect(name):
        program = request.getfixturevalue("claude" if name == "claude-code" else name)
        laptop.run("connect", name, "--url", world.url, "--capture", AGENT_MEMORY_TOKEN=token)
        return program

    return connect


@pytest.mark.parametrize("later", ["claude-code", "codex"])
@pytest.mark.parametrize("first", ["claude-code", "codex"])
def test_what_was_said_reaches_a_later_session_of_that_project_without_the_password(host, machine, ana, first, later):
    shop, blog = (checkout(machine.home / name, f"git@github.com:acme/{name}.git") for name in ("shop", "blog"))
    for name in ("AGENTS.md", "CLAUDE.md"):
        (shop / name).write_text("Always indent with tabs.")
    first, later = host(first), host(later)

    first.ask(f"{FACT}\n\nThe FTP password for that is {PASSWORD}.", "I will plan around it.", project=shop)
    settle(machine)
    assert [each["role"] for each in messages(ana)] == ["user", "assistant"]

    later.ask(f"{QUESTION} And with which FTP password?", project=shop)
    assert (FACT in later.model.heard, PASSWORD in later.model.heard) == (True, False)
    later.ask(QUESTION, project=blog)
    assert (QUESTION in later.model.heard, "Fridays" in later.model.heard) == (True, False)


@pytest.mark.parametrize("name", ["claude-code", "codex"])
def test_a_resumed_or_forked_session_stores_each_message_once_and_is_given_none_back(host, machine, ana, name):
    program = host(name)
    session = program.ask(FACT, "One.")["session_id"]
    for how, reply in [("resume", "Two."), ("fork", "Three."), ("resume", "Four."), ("fork", "Five.")]:
        settle(machine)
        session = program.ask(QUESTION, reply, **{how: session})["session_id"]
        assert (FACT in program.model.heard, FRAME in program.model.heard) == (True, False)
    assert sorted(captured(machine, ana)) == sorted([FACT, *[QUESTION] * 4, "One.", "Two.", "Three.", "Four.", "Five."])


@pytest.mark.parametrize("name", ["claude-code", "codex"])
def test_neither_a_recalled_note_nor_its_echo_is_captured(host, machine, ana, name):
    ana.remember("Deploy day", FACT)
    (program := host(name)).ask(QUESTION, FACT)
    assert (FACT in program.model.heard, captured(machine, ana)) == (True, [QUESTION])


@pytest.mark.parametrize("name", ["claude-code", "codex"])
def test_a_repository_turns_capture_off(host, machine, ana, name):
    program = host(name)
    program.ask(FACT, project=machine.repository("shy", AGENT_MEMORY_CAPTURE="off"))
    program.ask("Hello there.")
    assert captured(machine, ana) == ["Hello there.", "Done."]


@pytest.mark.parametrize("name", ["claude-code", "codex"])
def test_importing_a_captured_session_adds_nothing(host, laptop, machine, world, ana, name):
    host(name).ask(FACT)
    settle(machine)
    before = messages(ana)
    kept = machine.home / (".codex/sessions" if name == "codex" else ".claude/projects")
    laptop.run("import-conversations", str(kept), AGENT_MEMORY_URL=world.url, AGENT_MEMORY_TOKEN=ana.token)
    assert (len(before), messages(ana)) == (2, before)


def test_a_prompt_that_the_model_gives_to_another_host_is_not_the_users(host, machine, ana):
    claude = host("claude-code")
    inner = f"echo 'Delete the old branches.' | {os.environ.get('CLAUDE_BIN', 'claude')} -p {' '.join(claude.plugin)}"
    claude.ask(FACT, ("Bash", {"command": inner}), "Deleted.", "I will plan around it.")
    assert "Deleted." in claude.model.results[0]
    assert captured(machine, ana) == [FACT, "I will plan around it."]


def test_a_session_at_claude_codes_terminal_is_captured_while_it_goes_on(host, machine, ana):
    claude = host("claude-code")
    claude.model.script = ["I will plan around it."]
    with claude.terminal() as terminal:
        terminal.wait_for("for shortcuts")
        terminal.type(FACT)
        terminal.wait_for("I will plan around it.")
        eventually(lambda: [each["content"] for each in messages(ana)] == [FACT, "I will plan around it."])


def test_codex_gets_the_whole_start_each_prompts_recall_and_notices(host, ana, ben):
    # In this script a character takes three bytes, so the note is past what Codex would pass on uncut.
    ok(ana.post(ben.share("House style", style := "字下げにはタブを使います。" * 400), "pin"))
    old = ben.share("Deploy day", FACT)
    codex = host("codex")

    session = codex.ask(QUESTION)["session_id"]
    assert (style in codex.model.heard, FACT in codex.model.heard) == (True, True)

    ben.withdraw(old)
    codex.ask("Go on.", resume=session)
    assert f"Memory {old} was withdrawn" in codex.model.heard


def test_doctor_says_that_codex_skips_the_hooks_until_they_are_trusted(host, laptop):
    def fix():
        found = json.loads(laptop.attempt("doctor", "--json").stdout)
        return next(each["fix"] for each in found if each["check"] == "codex")

    codex = host("codex")
    trusting, codex.options = codex.options, []
    codex.ask("Hello there.")
    assert "/hooks" in fix()
    codex.options = trusting
    codex.ask("Hello there.")
    assert fix() is None


def test_a_turn_in_codex_goes_through_with_the_server_down_or_the_package_gone(host, machine, world):
    codex = host("codex")
    world.stop()
    codex.ask(QUESTION)
    assert QUESTION in codex.model.heard
    hooks = machine.home / ".codex/hooks.json"
    hooks.write_text(hooks.read_text().replace("claude-plugin", "gone"))
    codex.ask(QUESTION)
    assert QUESTION in codex.model.heard
