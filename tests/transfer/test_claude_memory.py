import hashlib
import shutil

import pytest

from agent_memory import AgentMemory
from agent_memory.access.principals import Kind
from agent_memory.common.connection import write_env_file
from agent_memory.common.projects import project_of
from agent_memory.service import Service
from agent_memory.transfer.claude import importer as claude_memory
from agent_memory.transfer.claude.files import MemoryFile
from tests.support.runbook import ALLERGY, REST, RUNBOOK, STATED, has_a_value
from tests.support.transfer import Tools, held_by, killed_after
from tests.support.world import SECRET

COMMAND = "import-claude-memory"
DEPLOYS = """---
name: deploys
description: Deploy day: Friday, see PR #44
metadata:
  type: project
  originSessionId: 0b9c7a52-91f4-4c0e-8d57-3f1f0a6f2e11
---
We ship on Fridays. See [[Roll back first]] and [[nowhere]].
"""
ROLLBACK = "---\nname: Roll back first\ntype: feedback\n---\n\nUndo, then debug. See [[deploys|the day]].\n"
INDEX = "# Memory\n\n- [Deploys](deploys.md) — the day\n- [Gone](../gone.md)\n"
LONG = "\n\n".join(f"Paragraph {number} is about the cluster.\n    It has an indented line." for number in range(9))
SHORT_PARTS = ("--max-content-chars", 250)


def id_of(name, owner="ana"):
    return "cm_" + hashlib.sha256(f"{owner}:{name}".encode()).hexdigest()[:32]


def results(summary):
    return {each["file"].rpartition("/")[2]: each.get("result") or each["reason"] for each in summary}


def parts_of(caller, first):
    parts = [caller.get(first)]
    while (following := next(each["ref"] for each in parts[-1]["evidence"] if each["kind"] == "memory")) != first:
        parts.append(caller.get(following))
    return parts


@pytest.fixture
def folder(tmp_path):
    def make(name="memory", **files):
        (path := tmp_path / name).mkdir(exist_ok=True)
        for stem, text in files.items():
            (path / f"{stem}.md").write_bytes(text.encode())
        return path

    return make


def test_a_member_imports_a_folder_with_its_circular_links(ana, folder):
    path = folder(deploys=DEPLOYS, rollback=ROLLBACK, plain="明天升级", MEMORY=INDEX, me="---\ntype: user\n---\nTabs.")

    summary = Tools(ana).run(COMMAND, path)

    assert results(summary["files"]) == dict.fromkeys(["deploys.md", "plain.md", "rollback.md"], "created")
    assert results(summary["skipped"]) == {"MEMORY.md": "index", "me.md": "type_user"}
    assert summary["files"][0]["linksLeftOut"] == 1
    deploys = ana.agent().get(id_of("deploys"))
    assert (deploys["title"], deploys["tags"]) == ("Deploy day: Friday, see PR #44", ["type:project"])
    assert (deploys["scopes"], deploys["source"]) == (["user:ana"], str(path / "deploys.md"))
    assert f"{deploys['evidence'][0]['ref']}\n{deploys['content']}\n" == DEPLOYS
    assert deploys["evidence"][1] == {"kind": "memory", "ref": id_of("Roll back first"), "derived": False}
    assert ana.get(id_of("Roll back first"))["evidenceMemoryIds"] == [id_of("deploys")]

    again = Tools(ana).run(COMMAND, path, "--include-user", "--scope", "team:web")
    assert [name for name, result in results(again["files"]).items() if result != "unchanged"] == ["me.md"]
    assert ana.get(id_of("me"))["scopes"] == ["team:web"]
    assert [each.get("keptScopes") for each in again["files"]] == [["user:ana"], None, ["user:ana"], ["user:ana"]]


@pytest.mark.parametrize(
    "front",
    [
        "name: a b\ndescription: One: two #3\ntype: user",
        "Name: 'a b'\nDescription: \"One: two #3\"\nType: User  # mine",
        "name: a b\ndescription: >-\n  One: two\n  #3\nmetadata:\n  name: other\n  type: user",
        "\nname: a b\ndescription: One: two #3\nmetadata: {node_type: memory, type: user}",
    ],
)
def test_front_matter_is_read_as_people_write_and_save_it(folder, front):
    text = f"\ufeff---\n{front}\n--- \n\nBody.\n".replace("\n", "\r\n")
    file = MemoryFile.read(folder(note=text) / "note.md")
    assert (file.name, file.description, file.type, file.body) == ("a b", "One: two #3", "user", "Body.")


def test_a_long_file_becomes_parts_that_share_its_classes(ana, folder):
    path = folder(
        open=LONG,
        closed=f"---\nclasses: [credentials]\n---\n{LONG}\n\n{SECRET}",
        marked="---\ntags: [private]\n---\n" + LONG,
    )

    done = Tools(ana).attempt(COMMAND, path, *SHORT_PARTS, "--delete-migrated")

    assert "\n\n".join(part["content"] for part in parts_of(ana.agent(), id_of("open"))) == LONG
    for name, kind in (("closed", "credentials"), ("marked", "private")):
        parts = parts_of(ana, id_of(name))
        assert [(part["classes"], ana.agent().sees(part["id"])) for part in parts] == [([kind], False)] * 3
    assert {"class": "credentials", "rule": "secret-variable"} in done.summary["withheld"][0]["causes"]
    assert sorted(each.name for each in path.iterdir()) == ["closed.md", "marked.md"]
    assert SECRET not in done.output
    assert "cluster" not in done.output


def test_a_note_arrives_with_only_its_secret_lines_withheld(ana, ben, folder):
    path = folder(runbook=f"---\nname: runbook\ntype: project\n---\n{RUNBOOK}", me=ALLERGY)

    flags = ("--dry-run", "--delete-migrated", "--delete-migrated")
    dry, done, again = (Tools(ana).attempt(COMMAND, path, "--scope", "global", flag) for flag in flags)

    assert [each["content"] for each in ben.agent().recall()] == [REST]
    assert ana.agent().get(id_of("me"))["content"] == ALLERGY
    assert [(each["firstLine"], each["lastLine"]) for each in done.summary["withheldParts"]] == [(3, 3), (7, 8)]
    assert all(dry.summary[name] == done.summary[name] for name in ("withheld", "withheldParts"))
    assert [(each["result"], each["kept"]) for each in again.summary["files"]] == [("unchanged", "withheld")] * 2
    assert not has_a_value(dry.output + done.output)


@pytest.mark.parametrize("secret", [STATED, "<private>\nquince one\n\nquince two\n</private>"])
@pytest.mark.parametrize("place", [2, 3, 4, 9])
def test_a_long_file_loses_only_its_secret_wherever_that_stands(ana, folder, secret, place):
    paragraphs = LONG.split("\n\n")
    path = folder(long="\n\n".join([*paragraphs[:place], secret, *paragraphs[place:]]))

    done, again = (Tools(ana).run(COMMAND, path, *SHORT_PARTS) for _ in range(2))

    assert "\n\n".join(part["content"] for part in parts_of(ana.agent(), id_of("long"))) == LONG
    assert (len(done["withheldParts"]), done["withheld"], again["files"][0]["result"]) == (1, [], "unchanged")


def test_a_secret_that_must_be_cut_in_two_withholds_the_whole_file(ana, folder):
    secret = "\n\n".join(f"The quince plan has a step number {number}." for number in range(12))
    path = folder(long=f"{LONG}\n\n<private>\n{secret}\n</private>\n\n{LONG}")
    with killed_after(6):
        Tools(ana).run(COMMAND, path, *SHORT_PARTS)
    assert (has_a_value(str(ana.recall())), ana.agent().recall()) == (True, [])


def test_no_part_is_ever_given_out_that_only_the_servers_rules_withhold(open_world, folder):
    ana = open_world(warrant={"classes": {"plans": {"markers": ["PROJECT HERON"]}}}).user("ana")
    path = folder(plans=f"{LONG}\n\nPROJECT HERON")
    with killed_after(5):
        Tools(ana).run(COMMAND, path, *SHORT_PARTS)
    assert (len(ana.recall()), ana.agent().recall()) == (2, [])

    Tools(ana).run(COMMAND, path, *SHORT_PARTS)
    assert [part["classes"] for part in parts_of(ana, id_of("plans"))] == [["plans"]] * 3


def test_an_index_that_holds_memories_is_imported_and_kept(ana, folder):
    path = folder(MEMORY=f"{INDEX}- The queue is drained by hand.\n", deploys=DEPLOYS)
    Tools(ana).run(COMMAND, path, "--delete-migrated")
    assert "drained by hand" in ana.agent().get(id_of("MEMORY"))["content"]
    assert [each.name for each in path.iterdir()] == ["MEMORY.md"]


def test_a_killed_import_ends_as_a_clean_one(open_world, folder):
    def store(*kills):
        path = folder(deploys=DEPLOYS, rollback=ROLLBACK, long=f"[[deploys]] {LONG}", MEMORY=INDEX)
        tools = Tools((world := open_world()).user("ana"))
        for writes in kills:
            with killed_after(writes):
                tools.run(COMMAND, path, *SHORT_PARTS, "--delete-migrated")
            assert len(list(path.iterdir())) == 4
        for _ in range(2):
            tools.run(COMMAND, path, path / "long.md", *SHORT_PARTS, "--delete-migrated")
        return held_by(world.service)

    assert store(1, 5, 1, 3, 2) == store()


def test_a_file_that_changes_before_its_deletion_stays(ana, folder, monkeypatch):
    path = folder(deploys=DEPLOYS)
    monkeypatch.setattr(claude_memory.Migration, "_link", lambda *_: folder(deploys=f"{DEPLOYS}And Mondays."))
    [file] = Tools(ana).run(COMMAND, path, "--delete-migrated")["files"]
    assert (file["kept"], (path / "deploys.md").exists()) == ("text_differs", True)


def test_a_file_stays_if_its_memory_is_superseded_meanwhile(ana, folder, monkeypatch):
    path = folder(deploys=DEPLOYS)
    monkeypatch.setattr(claude_memory.Migration, "_link", lambda _, note: ana.remember(supersedes=[note.id]))
    [file] = Tools(ana).run(COMMAND, path, "--delete-migrated")["files"]
    assert (file["kept"], (path / "deploys.md").exists()) == ("not_active", True)


def test_a_name_from_another_folder_gets_a_memory_of_its_own(ana, folder):
    Tools(ana).run(COMMAND, folder(deploys=DEPLOYS), "--no-project")
    Tools(ana).run(COMMAND, folder("other", deploys="Mondays."), "--project", "shop")
    [third] = Tools(ana).run(COMMAND, folder("third", deploys="Sundays."), "--no-project")["files"]

    first, second = ana.get(id_of("deploys")), ana.get(id_of("shop:deploys"))
    assert ("Fridays" in first["content"], first["project"]) == (True, None)
    assert (second["content"], second["project"], second["tags"]) == ("Mondays.", "shop", ["project:shop"])
    assert ana.get(third["id"])["content"] == "Sundays."


def test_a_changed_file_revises_its_memory_and_an_unchanged_one_undoes_no_edit(ana, folder):
    tools = Tools(ana)
    tools.run(COMMAND, folder(deploys=DEPLOYS, long=LONG), *SHORT_PARTS)
    ana.revise(id_of("deploys"), content="We ship daily.")

    summary = tools.attempt(COMMAND, folder(long="Short now."), *SHORT_PARTS).summary

    assert results(summary["files"] + summary["conflicts"]) == {"long.md": "updated", "deploys.md": "edited_in_store"}
    assert sorted((each["content"], each["needsReview"]) for each in ana.recall()) == [
        ("Short now.", None),
        ("We ship daily.", None),
    ]


def test_a_dry_run_lists_what_would_be_withheld_and_changes_nothing(ana, folder):
    path = folder(ftp=SECRET, deploys=DEPLOYS)
    summary = Tools(ana.agent()).run(COMMAND, path, "--dry-run", "--delete-migrated")
    causes = [{"class": "credentials", "rule": "secret-variable"}]
    origin = {"id": id_of("ftp"), "file": str(path / "ftp.md"), "project": project_of(path.parent)}
    assert summary["withheld"] == [origin | {"causes": causes}]
    assert (ana.recall(), len(list(path.iterdir()))) == ([], 2)


def test_bad_input_and_the_wrong_caller_write_nothing(ana, folder):
    path = folder(deploys=DEPLOYS)
    assert "person_required" in Tools(ana.agent()).error(COMMAND, path)
    assert "wrong_user" in Tools(ana).error(COMMAND, path, "--user", "ben")
    assert "typo.md: No such file" in Tools(ana).error(COMMAND, path, "typo.md", "--delete-migrated")
    assert "typo.md: No such file" in Tools(ana).error(COMMAND, path, "typo.md")
    assert ana.recall() == []


def test_a_bad_file_is_listed_and_the_good_ones_are_stored(ana, folder):
    index = f"{INDEX}- The queue is drained by hand.\n"
    path = folder(deploys=DEPLOYS, open="---\ntype: user\nTabs.", MEMORY=index)
    (path / "wide.md").write_text("Tabs.", encoding="utf-16")

    dry, done = (Tools(ana).attempt(COMMAND, path, flag) for flag in ("--dry-run", "--delete-migrated"))

    assert results(done.summary["files"]) == {"MEMORY.md": "created", "deploys.md": "created"}
    assert [each["error"].rpartition("/")[2] for each in done.summary["refused"]] == [
        "open.md:1: the front matter has no closing ---.",
        "wide.md: not UTF-8 text.",
    ]
    assert (dry.summary["refused"], dry.error.code) == (done.summary["refused"], done.error.code)
    assert sorted(each.name for each in path.iterdir()) == ["MEMORY.md", "open.md", "wide.md"]
    assert len(ana.agent().recall()) == 2


PROFILES = [
    "---\npermalink: p/who\n---\n\n---\nname: who\ntype: user\n---",
    "---\ntype: note\n---\n---\nmetadata:\n  type: USER\n---",
    "---\ntype: note\nmetadata:\n  type: user\n---",
    "---\ntype: user\ntype: note\n---",
    "---\n---\n---\ntype: user\n---",
    "---\nname: who\n---\n---\ntype: user",
    "---\ntype: [feedback, user]\n---",
    "---\ntype:\n  - feedback\n  - user\n---",
    "---\ntype: user_profile\n---",
    "---\n{name: who, type: user}\n---",
    '+++\ntype = "user"\n+++',
    "\ufeff\ufeff---\ntype: user\n---",
]


def test_a_profile_is_skipped_wherever_its_front_matter_says_so(folder):
    profiles = {f"who-{number}": f"{front}\n\nRobin has two children." for number, front in enumerate(PROFILES)}
    others = {
        "said": "---\ndescription: The API has a field, type: user\ntype: feedback # from the user\n---\nAsk first.",
        "shown": "---\nname: shown\n---\nA profile starts so:\n\n---\ntype: user\n---\n",
    }

    summary = Tools().run(COMMAND, folder(**profiles, **others), "--dry-run", "--user", "ana", "--scope", "global")

    assert results(summary["skipped"]) == {f"{name}.md": "type_user" for name in profiles}
    assert [each["id"] for each in summary["files"]] == [id_of("said"), id_of("shown")]


def test_a_shared_import_gives_nobody_what_is_personal(ana, ben, folder):
    path = folder(
        who="---\nname: About Robin\ntype: user\n---\nRobin has two children.",
        pay="---\nVisibility: Private\n---\nRobin asked for a raise.",
        leave="---\npermalink: p/leave\n---\n---\ntags: [private]\n---\nRobin is on leave.",
        MEMORY="- [Who](Who.md): two children,\n  says Robin\n- [[About Robin]]\n- pay.md: a raise\n- Ship daily.",
    )

    Tools(ana).run(COMMAND, path, "--scope", "global")

    assert [each["content"] for each in ben.agent().recall()] == ["- Ship daily."]
    assert ana.agent().get(id_of("pay"))["scopes"] == ["user:ana"]


def test_a_file_that_becomes_private_takes_its_memory_with_it(ana, folder):
    Tools(ana).run(COMMAND, folder(pay="A raise."), "--scope", "global")
    Tools(ana).run(COMMAND, folder(pay="---\nvisibility: private\n---\nA raise."))
    assert ana.get(id_of("pay"))["scopes"] == ["user:ana"]


def test_a_link_out_of_the_folder_is_not_followed(ana, folder):
    (folder() / "out.md").symlink_to(folder("elsewhere", out="Not a memory.") / "out.md")
    assert results(Tools(ana).run(COMMAND, folder())["skipped"]) == {"out.md": "outside_folder"}


def test_on_a_laptop_it_fills_the_plugins_store_for_the_plugins_user(folder, tmp_path, monkeypatch):
    home = tmp_path / "laptop"
    with Service(home) as service:
        plugin = service.accounts.create_token(service.authenticator.locally().id, Kind.AGENT)
    write_env_file({"AGENT_MEMORY_URL": "unused", "AGENT_MEMORY_HOME": str(home)})
    monkeypatch.delenv("AGENT_MEMORY_HOME")
    path = folder(deploys=DEPLOYS, rollback=ROLLBACK, long=LONG)
    assert "person_required" in Tools().error(COMMAND, path)

    monkeypatch.setattr("agent_memory.cli.targets.the_person", lambda open: open.authenticator.locally(Kind.PERSON))
    Tools().run(COMMAND, path, *SHORT_PARTS)
    shutil.rmtree(path)
    assert results(Tools().run(COMMAND, folder(long="Short."), *SHORT_PARTS)["files"]) == {"long.md": "updated"}

    for token in (plugin, None):
        with AgentMemory(home, token=token) as memory:
            assert memory.recall("when do we ship")[0].id == id_of("deploys", "admin")
