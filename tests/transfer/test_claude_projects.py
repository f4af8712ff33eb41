"""Claude Code's memory folders go into the projects that the plugin asks for, and stay one memory for each file."""

import shutil

import pytest

from agent_memory.common.projects import project_of
from agent_memory.transfer.claude.index import facts_in
from agent_memory.warrant.adapters.folder import link_name
from tests.support.checkouts import checkout, git, memory_folder, worktree
from tests.support.transfer import Tools
from tests.support.world import citing, ids, ok
from tests.transfer.test_claude_memory import COMMAND, id_of, results

SHOP, BLOG = "github.com/acme/shop", "github.com/acme/blog"
POINTER = "- [Deploys](deploys.md) — the day"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    (home := tmp_path / "ana").mkdir()
    monkeypatch.setenv("HOME", str(home))
    return home


def fill(folder, **files):
    folder.mkdir(parents=True, exist_ok=True)
    for stem, text in files.items():
        (folder / f"{stem}.md").write_text(text, encoding="utf-8")
    return folder


def stored(caller):
    return sorted(((each["project"], each["content"]) for each in caller.recall()), key=str)


def outcomes(caller, *arguments):
    return [each["result"] for each in Tools(caller).run(COMMAND, *arguments)["files"]]


@pytest.mark.parametrize("with_transcript", [True, False])
def test_each_folder_goes_into_the_project_of_its_checkout(ana, home, with_transcript):
    places = [
        checkout(home / "my_code/web.shop", f"https://ana:hunter2@{SHOP}.git"),
        checkout(home / "my_code/web blog", "git@github.com:acme/blog.git"),
        checkout(home / "笔记"),
    ]
    folders = [
        fill(memory_folder(home, place, with_transcript=with_transcript), deploys=f"On day {day}.", MEMORY=POINTER)
        for day, place in enumerate(places)
    ]

    done = Tools(ana).attempt(COMMAND, *folders)

    assert stored(ana) == [(BLOG, "On day 1."), (SHOP, "On day 0."), (project_of(places[2]), "On day 2.")]
    assert (done.error, done.summary["guessedProjects"], "hunter2" in done.output) == (None, [], False)
    assert outcomes(ana, *reversed(folders)) == ["unchanged"] * 3


def test_a_folder_in_a_checkout_has_its_project_and_a_second_copy_adds_nothing(ana, home):
    shop = checkout(home / "shop", f"https://{SHOP}")
    first, second = (fill(top / ".claude/memory", deploys="Fridays.") for top in (shop, worktree(shop, home / "fix")))
    Tools(ana).run(COMMAND, first)
    assert results(Tools(ana).run(COMMAND, second)["skipped"]) == {"deploys.md": "duplicate"}
    assert stored(ana) == [(SHOP, "Fridays.")]


def test_folders_outside_any_checkout_stay_apart_and_a_link_stays_in_its_own(ana, home):
    for name in ("shop", "blog"):
        fill(home / "old" / name / "memory", MEMORY=f"- The {name} ships daily. [[rota]]", rota=name)
    guesses = Tools(ana).run(COMMAND, home / "old")["guessedProjects"]
    assert [each["reason"] for each in guesses] == ["no_checkout"] * 2
    for name in ("shop", "blog"):
        own = ana.sending({"Memory-Project": project_of(home / "old" / name)}).recall()
        index, rota = sorted(own, key=lambda each: each["title"])
        assert (index["evidenceMemoryIds"], rota["content"]) == ([rota["id"]], name)


def test_a_guess_does_not_undo_its_correction(ana, home):
    folder = fill(home / "backup", deploys="Fridays.")
    for option, project in [(["--project", SHOP], SHOP), (["--no-project"], None)]:
        for arguments in (option, []):
            Tools(ana).run(COMMAND, folder, *arguments)
            assert stored(ana) == [(project, "Fridays.")]


def test_a_profile_and_the_home_folders_notes_hold_in_every_project(ana, home):
    profile, rule = "---\ntype: user\n---\nTabs.", "---\ntype: feedback\n---\nAsk first."
    shop = fill(memory_folder(home, checkout(home / "shop", f"https://{SHOP}")), me=profile, rule=rule)
    Tools(ana).run(COMMAND, shop, fill(memory_folder(home, home), shell="Zsh."), "--include-user")
    assert {each["content"]: (each["project"], each["tags"]) for each in ana.recall()} == {
        "Tabs.": (None, ["type:user"]),
        "Ask first.": (SHOP, ["type:feedback"]),
        "Zsh.": (None, []),
    }


@pytest.mark.parametrize("remote", [f"https://{SHOP}", None])
def test_notes_follow_a_renamed_folder(ana, home, remote):
    old = checkout(home / "shop", remote)
    Tools(ana).run(COMMAND, fill(old / ".claude/memory", deploys="Fridays.", rota="Ben.", lunch="Noon."))
    before, new = set(ids(ana.recall())), old.rename(home / "store")

    Tools(ana).run(COMMAND, fill(new / ".claude/memory", rota="Eve."))

    assert set(ids(ana.recall())) == before
    assert stored(ana) == [(project_of(new), text) for text in ("Eve.", "Fridays.", "Noon.")]


def test_another_project_does_not_take_over_the_notes_of_a_deleted_folder(ana, home):
    shop, blog = checkout(home / "shop"), checkout(home / "blog")
    Tools(ana).run(COMMAND, fill(shop / "memory", deploys="Fridays."))
    shutil.rmtree(shop)
    assert outcomes(ana, fill(blog / "memory", deploys="Mondays.")) == ["created"]
    assert [text for _, text in stored(ana)] == ["Mondays.", "Fridays."]


def test_the_project_of_a_checkout_that_is_gone_is_kept_or_else_called_a_guess(ana, home):
    known, unknown = (
        fill(memory_folder(home, checkout(home / name, f"https://{remote}")), deploys=name)
        for name, remote in (("shop", SHOP), ("blog", BLOG))
    )
    Tools(ana).run(COMMAND, known)
    for name in ("shop", "blog"):
        shutil.rmtree(home / name)

    guesses = Tools(ana).run(COMMAND, fill(known, rota="Ben."), unknown)["guessedProjects"]

    assert {"folder": str(unknown), "project": project_of(home / "blog"), "reason": "folder_gone"} in guesses
    assert outcomes(ana, unknown, "--project", f"https://{BLOG}.git") == ["updated"]
    Tools(ana).run(COMMAND, known, unknown)
    assert stored(ana) == [(BLOG, "blog"), (SHOP, "Ben."), (SHOP, "shop")]


def test_notes_that_were_imported_with_no_project_get_theirs_and_keep_their_ids(ana, home):
    shop, blog = (
        fill(memory_folder(home, checkout(home / name, f"https://{remote}")), deploys=name, MEMORY=POINTER)
        for name, remote in (("shop", SHOP), ("blog", BLOG))
    )
    first, second = id_of("deploys"), id_of("b:deploys")
    ok(ana.put(first, title="deploys", content="shop", source=str(shop / "deploys.md")))
    ok(ana.put(second, title="deploys", content="blog", source=str(blog / "deploys.md"), tags=["project:b"]))
    ok(ana.put(id_of("MEMORY"), title="MEMORY", content=POINTER, source=str(shop / "MEMORY.md")))

    assert outcomes(ana, blog, shop) == ["updated"] * 2

    assert {each["id"]: each["project"] for each in ana.recall()} == {first: SHOP, second: BLOG}
    assert outcomes(ana, fill(shop, MEMORY=f"{POINTER}\n- Lunch is at noon.")) == ["created", "unchanged"]


def test_an_import_undoes_no_move_and_no_withdrawal(ana, home):
    folder = fill(checkout(home / "shop", f"https://{SHOP}") / "memory", deploys="Fridays.", rota="Ben.")
    Tools(ana).run(COMMAND, folder)
    ana.revise(id_of("deploys"), project=None)
    ana.withdraw(id_of("rota"))
    summary = Tools(ana).attempt(COMMAND, folder).summary
    assert results(summary["files"] + summary["conflicts"]) == {
        "deploys.md": "unchanged",
        "rota.md": "memory_withdrawn",
    }
    assert (summary["files"][0]["keptProject"], stored(ana)) == (None, [(None, "Fridays.")])


@pytest.mark.parametrize(
    ("index", "facts"),
    [
        (f"# Memory\n\n## Rules\n{POINTER}\n  and the hour\n* **[[deploys]]**: why\n1. `deploys.md` - when", ""),
        (f"# Memory index\n\nEach file holds one fact.\n\n{POINTER}", ""),
        ("| File | Topic |\n| --- | --- |\n| [Deploys](deploys.md) | The day |", ""),
        ("# Memory\n\n<!-- Entries go\nbelow. -->", ""),
        (f"<!-- One line each. -->\n{POINTER}", ""),
        (f"# Shop\n\n## Files\n{POINTER}\n\n## Ports\n- Web is 8080.", "# Shop\n\n## Ports\n- Web is 8080."),
        ("- See deploys.md for more\n- CLAUDE.md: never edit it", "- CLAUDE.md: never edit it"),
        (f"{POINTER}\n- [deploys](deploys.md) must be signed off.", "- [deploys](deploys.md) must be signed off."),
        (
            f"{POINTER}\n- [Runbook](https://wiki.test/run.md): read it",
            "- [Runbook](https://wiki.test/run.md): read it",
        ),
        (f"{POINTER}\n```\n{POINTER}\n```", f"```\n{POINTER}\n```"),
    ],
)
def test_an_index_keeps_its_facts_and_loses_its_pointers(index, facts):
    assert facts_in(index, {link_name("deploys.md")}) == facts


def test_a_projects_memories_move_to_its_new_name(ana, ben, home):
    old = project_of(shop := checkout(home / "shop"))
    source, elsewhere = ana.remember(), ana.remember(project=BLOG)
    note, bens = ana.remember(project=old, evidence=citing(source)), ben.share(project=old)
    ana.withdraw(source)
    git(shop, "remote", "add", "origin", f"https://{SHOP}")

    done = Tools(ana).attempt("move-project", old, project_of(shop))

    assert done.summary == {"project": SHOP, "moved": [note], "refused": [{"id": bens, "code": "not_memory_owner"}]}
    assert (done.error.code, ana.get(note)["needsReview"]["sourceId"]) == ("incomplete", source)
    assert [ana.get(each)["project"] for each in (note, bens, elsewhere)] == [SHOP, old, BLOG]
    assert "invalid_project" in Tools(ana).error("move-project", "misspelt", SHOP)
    assert "person_required" in Tools(ana.agent()).error("move-project", SHOP, BLOG)
