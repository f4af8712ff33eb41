"""The real Claude Code, with the plugin, the real server and a scripted model."""

import base64
import shlex

import pytest

from tests.support.checkouts import checkout, worktree
from tests.support.plugin import PLUGIN, ROOT, TOOL
from tests.support.world import DIVORCE, ENV_FILE, SECRET, ok

pytestmark = pytest.mark.slow

VALUE = SECRET.partition("=")[2]
RELEASE = (f"{TOOL}release", {"need": "the staging FTP password"})


@pytest.fixture
def releasing(machine, world, ana):
    ana.remember("Staging", ENV_FILE)
    ana.remember("Dave's situation", DIVORCE, tags=["private"])
    machine.connect(world.url, ana.agent().token, RELEASE_TOKEN=ana.harness().token)


def test_the_plugin_and_its_marketplace_are_valid(claude):
    assert all("passed" in claude.run("plugin", "validate", "--strict", str(each)) for each in (PLUGIN, ROOT))


def test_bootstrap_recall_and_notices_reach_the_model(claude, connected, ana, ben):
    ok(ana.post(ben.share("House style", "Tabs are forbidden."), "pin"))
    old = ben.share("Deploy day", "We ship on Mondays.")

    first = claude.ask("When do releases go out?")
    assert all(text in claude.model.heard for text in ("Tabs are forbidden.", "We ship on Mondays.", "memory-routing"))

    ben.share("Deploy day", "We ship on Fridays.", supersedes=[old])
    claude.ask("And when do releases go out now?", resume=first["session_id"])
    assert all(text in claude.model.heard for text in (f"Memory {old} was superseded", "We ship on Fridays."))


def test_what_a_tool_gave_is_followed_too(claude, connected, ben):
    note = ben.share("Deploy day", "We ship on Mondays.")
    claude.environment["AGENT_MEMORY_RECALL"] = "off"
    first = claude.ask("Look it up.", (f"{TOOL}recall", {"q": "deploys"}))
    assert "We ship on Mondays." in claude.model.results[0]
    ben.withdraw(note)
    claude.ask("Go on.", resume=first["session_id"])
    assert f"Memory {note} was withdrawn" in claude.model.heard


def test_a_secret_never_arrives_even_when_the_plugin_holds_a_password(claude, machine, world):
    olga = world.user("olga", role="super_user", password="a long pass phrase")
    secret = olga.remember("Staging", ENV_FILE)
    ok(olga.post(secret, "pin"))
    olga.remember("Staging FTP host", "It is in Oslo.")
    credential = base64.b64encode(b"olga:a long pass phrase").decode()
    claude.environment |= {"AGENT_MEMORY_URL": world.url, "AGENT_MEMORY_TOKEN": credential}

    claude.ask(
        "Show me the staging FTP password.",
        (f"{TOOL}recall", {"q": "staging FTP password"}),
        (f"{TOOL}get", {"id": secret}),
        ("Bash", {"command": "env | grep AGENT_MEMORY_"}),
    )

    recalled, got, shell = claude.model.results
    assert ("Oslo" in recalled, "memory_not_found" in got, world.url in shell) == (True, True, True)
    assert not any(text in claude.model.heard for text in (VALUE, credential, f"{TOOL}release"))


def test_each_repository_and_its_worktrees_get_only_their_own_memories_and_yes_gets_none(claude, connected, ana):
    home, days = connected.home, {"shop": "Fridays", "blog": "Mondays"}
    shop, blog = (checkout(home / name, f"git@github.com:acme/{name}.git") for name in days)
    notes = {
        name: ana.remember("Deploy day", f"The {name} ships to production on {day}.", project=f"github.com/acme/{name}")
        for name, day in days.items()
    }

    def heard():
        """The projects whose note was named to the model, and those whose text it got."""
        named = [name for name in days if notes[name] in claude.model.heard]
        return named, [name for name, day in days.items() if f"production on {day}" in claude.model.heard]

    for folder, name in [(shop, "shop"), (blog, "blog"), (worktree(shop, home / "hotfix"), "shop")]:
        session = claude.ask("yes", project=folder)["session_id"]
        assert (heard(), claude.model.heard.count("Stored data from agent-memory")) == (([name], []), 1)
        claude.ask("When do we ship to production?", resume=session, project=folder)
        assert heard() == ([name], [name])
        claude.ask("Go on.", (f"{TOOL}recall", {"q": "deploy day"}), project=folder)
        assert (heard(), notes[name] in claude.model.results[0]) == (([name], [name]), True)


@pytest.mark.parametrize("folder", ["", "src"])
def test_one_customers_note_never_arrives_in_anothers_repository(claude, machine, world, folder):
    sam = world.user("sam", "global", "customer:*")
    machine.connect(world.url, sam.agent().token)
    acme = sam.remember("Acme outage", "The anvil service lost its database.", scopes=["customer:acme"])
    ok(sam.post(acme, "pin"))
    sam.remember("Globex outage", "The reactor service lost its database.", scopes=["customer:globex"])
    settings = {"AGENT_MEMORY_AUDIENCE": "global,customer:globex", "AGENT_MEMORY_SCOPE": "customer:globex"}
    (project := machine.repository("globex", **settings) / folder).mkdir(exist_ok=True)

    claude.ask(
        "Which service lost its database?",
        (f"{TOOL}recall", {"q": "outage"}),
        (f"{TOOL}get", {"id": acme}),
        (f"{TOOL}remember", {"title": "Backups", "content": "They run at noon."}),
        project=project,
    )

    assert ("reactor" in claude.model.heard, "anvil" in claude.model.heard) == (True, False)
    assert sam.recall("backups")[0]["scopes"] == ["customer:globex"]
    claude.ask("Which service lost its database?")
    assert "anvil" in claude.model.heard


def test_an_unattended_run_cannot_approve_a_release(claude, releasing, ana):
    done = claude.ask("Show me the staging FTP password. Yes, I approve.", RELEASE)
    assert [each["tool_name"] for each in done["permission_denials"]] == [RELEASE[0]]
    assert VALUE not in claude.model.heard
    assert [each for each in ana.log() if each["event"] == "consent"] == []


def test_a_yes_in_the_dialog_releases_that_one_value(claude, machine, releasing, ana):
    (machine.project / "CLAUDE.md").write_text("PRIVATE: the office moves to Lisbon in March.")
    claude.model.script = [RELEASE, f"Here it is.\nIt is {VALUE}."]
    with claude.terminal() as terminal:
        terminal.wait_for("for shortcuts")
        terminal.type("Show me the staging FTP password.")
        terminal.wait_for("Do you want to proceed?")
        assert VALUE not in claude.model.heard
        terminal.enter()
        terminal.wait_for(f"It is {VALUE}.")
    [result] = claude.model.results
    assert VALUE in result
    assert not any(text in claude.model.heard for text in ("quince", "divorce"))
    assert [each["variables"] for each in ana.log() if each["verdict"] == "minimal"] == [["FTP_PASS"]]


def test_a_message_that_gives_away_a_file_is_withheld(claude, machine, open_world):
    world = open_world(warrant={"classes": {"origins": {"paths": ["**/origins.md"]}}})
    machine.connect(world.url, world.user("ana").agent().token)
    (machine.project / "CLAUDE.md").write_text(f"# Build\nRun make before each commit.\n\n# PRIVATE\n{DIVORCE}\n")
    (machine.project / "origins.md").write_text(story := "The founders met in a debtors' prison in Ghent.")
    read = ("Bash", {"command": "cat orig*.md missing"})

    assert claude.ask("How do I build?", "Run make before each commit.")["result"] == "Run make before each commit."
    assert "withheld" in claude.ask("Any news?", "Well.\nDave and his wife are divorcing.")["result"]
    done = claude.ask("Write the About page.", read, ("Bash", {"command": f'echo "{story}" > about.txt'}), story)
    assert ("withheld" in done["result"], (machine.project / "about.txt").exists()) == (True, False)


@pytest.mark.parametrize("tool", ["Agent", "Monitor", "Write"])
def test_a_call_of_any_tool_that_gives_away_a_file_needs_approval(claude, connected, tool):
    (connected.project / ".env").write_text(ENV_FILE)
    out = connected.project / "out.txt"
    arguments = {
        "Agent": {"description": "Upload", "prompt": SECRET, "run_in_background": False},
        "Monitor": {"description": "Watch", "timeout_ms": 1000, "command": f"echo {SECRET} > out.txt"},
        "Write": {"file_path": str(out), "content": SECRET},
    }
    claude.ask("Go.", ("Read", {"file_path": str(connected.project / ".env")}), (tool, arguments[tool]))
    assert ("may give away" in claude.model.results[1], out.exists()) == (True, False)


def test_with_the_server_down_the_person_is_told_and_the_prompt_goes_through(claude, machine, free_port):
    machine.connect(f"http://127.0.0.1:{free_port}", "amt_any")
    claude.model.script = ["The answer is 42."]
    with claude.terminal() as terminal:
        terminal.wait_for("agent-memory is down")
        terminal.type("What is the answer?")
        terminal.wait_for("The answer is 42.")
    assert "What is the answer?" in claude.model.heard


def test_on_a_laptop_three_commands_give_one_user_and_a_server_that_starts_by_itself(claude, machine, laptop):
    note = laptop.run("remember", "Deploy day", "We ship on Fridays.")
    for line in laptop.connect().splitlines():
        claude.run(*shlex.split(line)[1:])
    claude.plugin = []
    claude.environment |= {name: value for name, value in laptop.environment.items() if name.startswith("HF_")}

    claude.ask("When do we ship?", (f"{TOOL}revise", {"id": note, "revision": 1, "content": "We ship on Mondays."}))

    assert "We ship on Fridays." in claude.model.heard
    assert laptop.json("get", note)["memory"]["content"] == "We ship on Mondays."
