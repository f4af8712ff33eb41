"""`connect` and `doctor`."""

import json
import re
import sqlite3
import tomllib
from contextlib import closing

import pytest
import yaml

from agent_memory.common.plugin import marketplace
from agent_memory.common.times import MINUTE
from agent_memory.contract.write import PUT
from agent_memory.service import Service
from tests.support.capture import Gateway, begin, captured, folder, status, turn
from tests.support.plugin import entries
from tests.support.processes import PROGRAM
from tests.support.world import Clock, eventually


def faults(laptop, **environment):
    done = laptop.attempt("doctor", "--json", **environment)
    found = {each["check"]: f"{each['found']} {each['fix']}" for each in json.loads(done.stdout) if each["fix"]}
    assert (done.returncode, "amt_" in done.stdout) == (bool(found), False)
    return found


def test_connecting_again_keeps_the_token_and_releases_are_never_assumed(laptop, machine):
    def kinds():
        return [each["kind"] for each in laptop.json("token", "list")]

    assert "amt_" not in laptop.connect()
    first = machine.env_file.read_text()
    assert (kinds(), machine.env_file.stat().st_mode & 0o777) == (["agent"], 0o600)
    laptop.connect("--release")
    assert (kinds(), "RELEASE_TOKEN" in machine.env_file.read_text()) == (["agent", "harness"], True)
    laptop.connect("--no-release")
    assert (kinds(), machine.env_file.read_text()) == (["agent"], first)


def test_a_teams_server_is_tried_before_anything_is_written(laptop, machine, world, ana, ben):
    ben.share("Deploy day", "We ship on Fridays.")
    connect, token = ("connect", "claude-code", "--url", world.url), ana.agent().token
    assert "principal_required" in laptop.error(*connect, AGENT_MEMORY_TOKEN="amt_wrong")
    others = {"AGENT_MEMORY_TOKEN": token, "AGENT_MEMORY_RELEASE_TOKEN": ben.harness().token}
    assert "same user" in laptop.error(*connect, "--release", **others)
    assert not machine.env_file.exists()

    laptop.run(*connect, AGENT_MEMORY_TOKEN=token)

    assert (len(entries(machine.prompt("deploys"))), faults(laptop)) == (1, {})
    assert "--replace" in laptop.error("connect", "claude-code", "--port", "1")
    assert "labels" in faults(laptop, AGENT_MEMORY_AUDIENCE="Acme Corp")
    assert "as person" in faults(laptop, AGENT_MEMORY_TOKEN=ana.token)["token"]
    world.service.accounts.revoke_token(token)
    assert "revoked" in faults(laptop)["token"]
    assert "Set AGENT_MEMORY_TOKEN" in laptop.error("connect", "claude-code")
    laptop.run("connect", "claude-code", AGENT_MEMORY_TOKEN=ana.agent().token)
    assert faults(laptop) == {}
    world.stop()
    assert "AGENT_MEMORY_URL" in faults(laptop)["server"]
    assert "https" in faults(laptop, AGENT_MEMORY_URL="http://memory.example.test")["settings"]
    machine.env_file.chmod(0o644)
    assert "chmod 600" in faults(laptop)["settings"]


@pytest.mark.parametrize("host", ["cursor", "vscode", "codex", "claude-desktop"])
def test_other_hosts_get_settings_with_no_token_in_them(laptop, host):
    def entry(*options):
        settings = (tomllib if host == "codex" else json).loads(
            laptop.run("connect", host, *options, AGENT_MEMORY_TOKEN="amt_1")
        )
        assert "amt_" not in str(settings)
        return next(iter(settings.values()))["agent-memory"]

    local = {"command": PROGRAM, "args": ["mcp"], "env": {"AGENT_MEMORY_HOME": str(laptop.home)}}
    if host == "cursor":
        local["env"]["CLAUDE_PROJECT_DIR"] = "${workspaceFolder}"
    assert entry().items() >= local.items()
    assert "'https://memory.example.test/mcp'" in str(entry("--url", "https://memory.example.test/"))


def test_doctor_names_each_fault_of_a_local_store(laptop, judge, embeddings):
    laptop.connect()
    assert faults(laptop) == {}

    judge.fault, embeddings.fault = "errors", (500, b"")
    settings = judge.settings("classify") | {"embeddingModel": "remote"}
    settings["models"] |= embeddings.settings()["models"]
    (laptop.home / "config.yaml").write_text(yaml.safe_dump(settings))
    laptop.home.chmod(0o755)
    with Service(laptop.home, clock=(clock := Clock())) as service:
        service.run(PUT, service.authenticator.locally(), None, {"title": "Lunch", "content": "Soup."})
        for _ in range(2):
            clock.now += MINUTE
            service.worker.run_due()
    found = faults(laptop)
    assert (sorted(found), "warrant.judge.model" in found["judge"]) == (["file modes", "judge", "model"], True)

    with closing(sqlite3.connect(laptop.home / "memory.db")) as database:
        [page] = database.execute("SELECT rootpage FROM sqlite_master WHERE name = 'pins'").fetchone()
    with (laptop.home / "memory.db").open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"junk" * 100)
    assert "backup" in faults(laptop)["store"]


def capture_of(laptop, **environment):
    return next(each["found"] for each in laptop.json("doctor", **environment) if each["check"] == "capture")


@pytest.fixture
def installed(machine):
    """Claude Code's record that it has the plugin."""
    (folder := machine.home / ".claude/plugins").mkdir(parents=True, exist_ok=True)
    (folder / "installed_plugins.json").write_text('{"version": 2, "plugins": {"agent-memory@agent-memory": [{}]}}')


@pytest.mark.slow
@pytest.mark.parametrize("moved_by", [None, "CLAUDE_CONFIG_DIR", "CLAUDE_CODE_PLUGIN_CACHE_DIR"])
def test_doctor_says_that_capture_needs_the_plugin_until_claude_code_has_it(laptop, machine, claude, moved_by):
    moved = {moved_by: str(machine.home / "elsewhere")} if moved_by else {}
    claude.environment |= moved
    laptop.connect("--capture")
    assert "claude plugin install" in faults(laptop, **moved)["capture"]
    claude.run("plugin", "marketplace", "add", str(marketplace()))
    claude.run("plugin", "install", "agent-memory@agent-memory")
    assert faults(laptop, **moved) == {}


def test_capture_is_on_only_after_a_yes_for_that_host(laptop, machine, installed):
    def hosts():
        return re.findall(r"AGENT_MEMORY_CAPTURE='(.*)'", machine.env_file.read_text())

    laptop.connect()
    assert (hosts(), capture_of(laptop)[:4]) == ([], "Off.")
    asked = laptop.at_a_terminal(b"\n", "connect", "claude-code", "--no-release")
    assert ("Turn capture on? [y/N]" in asked.stderr, hosts()) == (True, [])
    laptop.at_a_terminal(b"y\n", "connect", "claude-code", "--no-release")
    assert capture_of(laptop) == "On for claude-code. Nothing has been sent yet."
    assert "off here" in capture_of(laptop, AGENT_MEMORY_CAPTURE="off")
    laptop.connect()
    laptop.run("connect", "codex", "--hooks")
    assert hosts() == ["claude-code"]
    laptop.run("connect", "codex", "--capture")
    laptop.connect("--no-capture")
    assert hosts() == ["codex"]
    assert "Capture needs" in laptop.error("connect", "cursor", "--capture")


def test_a_yes_to_capture_outlasts_a_new_token_but_not_another_user_or_server(laptop, machine, world, ana, ben):
    def is_on(person, *options):
        laptop.run("connect", "claude-code", "--url", world.url, *options, AGENT_MEMORY_TOKEN=person.agent().token)
        return "CAPTURE" in machine.env_file.read_text()

    laptop.connect("--capture")
    assert [is_on(ana, "--replace"), is_on(ana, "--capture"), is_on(ana), is_on(ben)] == [False, True, True, False]


def test_doctor_says_why_captured_sessions_wait(laptop, machine, world, ana, installed):
    with Gateway(world) as gateway:
        laptop.run("connect", "claude-code", "--url", gateway.url, "--capture", AGENT_MEMORY_TOKEN=ana.agent().token)
        gateway.before_messages = lambda: 403
        machine.start()
        turn(machine, "We ship on Fridays.")
        eventually(lambda: status(machine).get("failure"))
        assert re.search(r"wait: 1\. .* answered 403", faults(laptop)["capture queue"])
        gateway.before_messages = lambda: None
        begin(machine)
        eventually(lambda: not status(machine)["failure"])
        assert "Last sent at" in capture_of(laptop)


def test_turning_capture_off_abandons_what_waits_even_if_it_is_turned_on_again(laptop, machine, world, ana):
    def connect(option):
        laptop.run("connect", "claude-code", "--url", gateway.url, option, AGENT_MEMORY_TOKEN=token)

    with Gateway(world) as gateway:
        token, gateway.before_messages = ana.agent().token, lambda: 503
        connect("--capture")
        machine.start()
        turn(machine, "Said by mistake.")
        eventually(lambda: status(machine).get("failure"))
        connect("--capture")
        assert list(folder(machine).glob("entries/*"))
        connect("--no-capture")
        assert list(folder(machine).glob("*/*")) == []
        connect("--capture")
        gateway.before_messages = lambda: None
        begin(machine)
        turn(machine, "Said since.")
        assert captured(machine, ana) == ["Said since.", "Done."]


def test_codex_gets_hooks_at_a_terminal_and_from_a_script_only_if_it_asks(laptop, machine):
    written = (machine.env_file, machine.home / ".codex/hooks.json")
    assert "--hooks" in laptop.attempt("connect", "codex").stderr
    assert not any(each.exists() for each in written)
    laptop.at_a_terminal(b"\n", "connect", "codex")
    assert all(each.exists() for each in written)


def test_connecting_codex_keeps_the_users_hooks_in_their_places_and_prints_its_settings(laptop, machine):
    theirs = {"matcher": "", "hooks": [{"type": "command", "command": "say fertig ✓"}]}
    (path := machine.home / ".codex/hooks.json").parent.mkdir()
    path.symlink_to(kept := machine.home / "dotfiles.json")
    kept.write_text("\ufeff" + json.dumps({"description": "Mine", "hooks": {"Stop": [theirs], "PreToolUse": [theirs]}}))

    done = laptop.attempt("connect", "codex", "--hooks")

    assert ("/hooks" in done.stderr, list(tomllib.loads(done.stdout)["mcp_servers"])) == (True, ["agent-memory"])
    written = json.loads(kept.read_text())
    assert (written["description"], written["hooks"]["PreToolUse"]) == ("Mine", [theirs])
    assert [each == theirs for each in written["hooks"]["Stop"]] == [True, False]
    written["hooks"]["Stop"].append(theirs)
    kept.write_text(json.dumps(written).replace("-ES ", "-ES /an/older/installation"))
    assert "connect codex" in faults(laptop)["codex"]
    laptop.run("connect", "codex", "--hooks")
    assert json.loads(kept.read_text()) == written


@pytest.mark.parametrize("text", ["{", "[]", '{"hooks": []}', '{"hooks": {"Stop": {}}}', '{"hooks": {"Stop": [1]}}'])
def test_a_hooks_file_that_is_not_understood_is_named_and_nothing_is_written(laptop, machine, text):
    (path := machine.home / "elsewhere/hooks.json").parent.mkdir()
    path.write_text(text)
    assert str(path) in laptop.error("connect", "codex", "--hooks", CODEX_HOME=str(path.parent))
    assert (path.read_text(), machine.env_file.exists()) == (text, False)
