"""The project of a folder, which the plugin, stdio MCP and the command all work out alike."""

import asyncio
import json
import re

import mcp
import pytest

from agent_memory.common.projects import current_project, project_named, project_of
from agent_memory.errors import BadSetting
from tests.plugin.test_relay import through
from tests.support.checkouts import checkout, git, worktree
from tests.support.processes import PROGRAM
from tests.support.world import ids

SHOP, BLOG = "github.com/acme/shop", "github.com/acme/blog"


@pytest.fixture(autouse=True)
def home(machine, monkeypatch):
    monkeypatch.setenv("HOME", str(machine.home))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return machine.home


@pytest.mark.parametrize(
    "remote",
    [
        "https://github.com/acme/shop",
        "https://www.GitHub.com/Acme/Shop.git/",
        "git@github.com:acme/shop.git",
        "github.com:/acme/shop",
        "ssh://git@ssh.github.com:443/acme/shop.git",
        "git://github.com/acme/shop.git",
        "https://ana:hunter2@github.com/acme/shop.git",
        "https://hunter2@github.com/acme/shop",
        "https://ana@example.test:hun/t#er?2;@github.com:8443/acme/shop",
        "https://github.com/acme/shop.git?token=hunter2",
        "ana:hunter2@github.com:acme/shop",
    ],
)
def test_every_spelling_of_a_remote_gives_one_project_without_its_login(home, remote):
    assert project_of(checkout(home / "mine", remote)) == SHOP


@pytest.mark.parametrize("remote", ["https://ana:hunter2@", "ana:hunter2@host", "ext::ssh -p hunter2 host %S shop"])
def test_a_remote_with_no_host_and_path_counts_for_nothing(home, remote):
    assert re.fullmatch(r"mine-[0-9a-f]{8}", project_of(checkout(home / "mine", remote)))


@pytest.mark.parametrize("remote", [f"git@{SHOP.replace('/', ':', 1)}", None])
def test_subfolders_worktrees_links_and_local_clones_share_the_project(home, remote):
    main = checkout(home / "shop", remote)
    (main / "src/web").mkdir(parents=True)
    (home / "link").symlink_to(main / "src")
    beside, inside = worktree(main, home / "fix"), worktree(main, main / ".claude/worktrees/try")
    git(home, "clone", main, "copy")
    git(home, "clone", "--bare", main, "bare.git")
    git(home / "bare.git", "worktree", "add", "--detach", home / "of-bare")
    folders = [main / "src/web", home / "link", beside, inside, home / "copy", home / "of-bare"]
    assert set(map(project_of, folders)) == {project_of(main)} != {None}


def test_folders_of_one_name_and_nested_repositories_stay_apart(home):
    first, second = checkout(home / "work/api"), checkout(home / "play/api")
    assert project_of(first) != project_of(second)
    assert re.fullmatch(r"api-[0-9a-f]{8}", project_of(first))
    assert project_of(checkout(first / "vendor/shop", f"https://{SHOP}")) == SHOP


def test_origin_counts_before_another_remote(home):
    git(folder := checkout(home / "mine"), "remote", "add", "upstream", f"https://{BLOG}")
    assert project_of(folder) == BLOG
    git(folder, "remote", "add", "origin", f"https://{SHOP}")
    assert project_of(folder) == SHOP


def test_a_shorthand_is_expanded_and_a_mirror_is_not(home):
    rewrites = {"git@github.com:": "gh:", "https://mirror.example.test/": "https://github.com/"}
    for base, start in rewrites.items():
        git(home, "config", "--file", ".gitconfig", f"url.{base}.insteadOf", start)
    assert project_of(checkout(home / "short", "gh:acme/shop")) == SHOP
    assert project_of(checkout(home / "mirrored", f"https://{SHOP}")) == SHOP


def test_a_git_config_as_people_type_it(home):
    text = f'\ufeff# Mine\n[Remote "origin"]\n\t; url = https://{BLOG}\n\tURL="https://{SHOP}" # ours\n'
    (checkout(home / "mine") / ".git/config").write_bytes(text.replace("\n", "\r\n").encode())
    assert project_of(home / "mine") == SHOP


def test_the_home_folder_is_no_project_even_with_its_dotfiles_in_git(home, monkeypatch):
    checkout(home, "https://github.com/ana/dotfiles")
    (notes := home / "notes").mkdir()
    assert (project_of(home), project_of(notes)[:6]) == (None, "notes-")
    monkeypatch.chdir(notes)
    assert current_project() is None
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(notes))
    assert current_project() == project_of(notes)


def test_the_setting_overrides_and_a_repositorys_own_comes_first(machine, home, monkeypatch):
    folder = checkout(home / "mine", f"https://{SHOP}")
    for value, project in [(" Web shop ", "Web shop"), ("None", None), (f"https://ana:hunter2@{BLOG}.git", BLOG)]:
        monkeypatch.setenv("AGENT_MEMORY_PROJECT", value)
        assert project_of(folder) == project
    (below := machine.repository("named", AGENT_MEMORY_PROJECT="ours") / "src").mkdir()
    assert project_of(below) == "ours"


@pytest.mark.parametrize("name", ["x" * 201, "two\nlines", "https://ana:hunter2@"])
def test_a_bad_name_is_refused_and_not_repeated(name):
    with pytest.raises(BadSetting) as refused:
        project_named(name)
    assert name not in str(refused.value)


def test_the_hooks_and_the_tools_keep_to_the_checkouts_project(connected, ana):
    checkout(connected.project, f"https://ana:hunter2@{SHOP}.git")
    notes = {project: ana.remember("Deploy day", "We ship on Fridays.", project=project) for project in (SHOP, BLOG)}

    async def use(client):
        found = await client.call_tool("recall", {"q": "deploy day"})
        written = await client.call_tool("remember", {"title": "Lunch", "content": "At noon."})
        return ids(found.structured_content["memories"]), written.structured_content["project"]

    context = connected.start()["additionalContext"]
    assert (notes[SHOP] in context, notes[BLOG] in context) == (True, False)
    assert notes[BLOG] in connected.start("clear", AGENT_MEMORY_PROJECT="none")["additionalContext"]
    assert through(connected, use, CLAUDE_PROJECT_DIR=str(connected.project)) == ([notes[SHOP]], SHOP)


def test_commands_work_in_the_checkouts_project(command, home, monkeypatch):
    def projects(*options):
        return {each["project"] for each in command.json("recall", *options)["memories"]}

    monkeypatch.chdir(checkout(home / "shop", f"https://{SHOP}"))
    placings = [(), ("--project", "git@github.com:acme/blog.git"), ("--no-project",)]
    assert [command.json("remember", "We ship daily.", *each)["project"] for each in placings] == [SHOP, BLOG, None]
    assert (command.run("project"), projects(), projects("--project", BLOG)) == (SHOP, {SHOP, None}, {BLOG, None})
    assert projects("--all-projects") == {SHOP, BLOG, None}
    assert "either" in command.attempt("remember", "Both.", "--project", BLOG, "--no-project").stderr
    monkeypatch.chdir(home)
    assert (command.json("project"), command.run("project", "shop")) == ({"project": None}, SHOP)
    assert projects() == {SHOP, BLOG, None}


def test_settings_for_a_teams_server_name_the_checkouts_project(command, home, monkeypatch):
    monkeypatch.chdir(checkout(home / "shop", f"https://ana:hunter2@{SHOP}"))
    settings = json.loads(command.run("connect", "cursor", "--url", "https://memory.example.test"))
    assert settings["mcpServers"]["agent-memory"]["headers"]["Memory-Project"] == SHOP


@pytest.mark.slow
def test_stdio_mcp_works_in_the_project_of_the_checkout_that_it_starts_in(command, home):
    folder = worktree(checkout(home / "shop", f"https://{SHOP}"), home / "fix")
    program = mcp.StdioServerParameters(command=PROGRAM, args=["mcp"], env=command.environment, cwd=folder)

    async def remember():
        async with mcp.Client(program) as client:
            return await client.call_tool("remember", {"title": "Lunch", "content": "At noon."})

    assert asyncio.run(remember()).structured_content["project"] == SHOP
