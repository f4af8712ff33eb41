"""`connect` and `doctor`."""

import json
import sqlite3
import tomllib
from contextlib import closing

import pytest
import yaml

from agent_memory.common.times import MINUTE
from agent_memory.contract.write import PUT
from agent_memory.service import Service
from tests.support.plugin import entries
from tests.support.processes import PROGRAM
from tests.support.world import Clock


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
