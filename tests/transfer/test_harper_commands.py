"""The command lines of the Harper plugin's scripts, with `agent-memory NAME` in place of `node scripts/NAME.mjs`."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from agent_memory.common.connection import write_env_file
from tests.support.transfer import FLAIR_PASS, Flair, Tools, flair_row, write_json, write_rows

PASSWORD = "a long enough password"
FROZEN = "import-flair --from-jsonl flair-memories.jsonl --principal-map principals.json"
ROWS = [
    flair_row("general", "Vacuum after a bulk delete."),
    flair_row("known", "Initech lost a disk. Lesson: Alert on disk use."),
    flair_row("new", "Globex Inc moved."),
    flair_row("doubt", "Perhaps a client."),
    flair_row("diary", "A quiet day.", visibility="private"),
]


def run(tools, line):
    return tools.run(*line.split())


@pytest.fixture
def admin(world):
    """A super user with a name and a password in the environment, and no URL there."""
    world.user("boss", role="super_user", password=PASSWORD)
    write_json(Path("principals.json"), {"flint": "ana"})
    return Tools(AGENT_MEMORY_USER="boss", AGENT_MEMORY_PASS=PASSWORD)


@pytest.fixture
def claude(model):
    """The stand-in model answers under the default back end's name."""
    write_json(Path("home/config.yaml"), {"models": {"generative": {"claude": model.models["generative"]["small"]}}})
    return model


def test_claudes_files_are_previewed_migrated_and_recalled(world, admin):
    write_env_file({"AGENT_MEMORY_URL": world.url, "AGENT_MEMORY_TOKEN": f"boss:{PASSWORD}"})
    (folder := Path("memory")).mkdir()
    (folder / "feedback_testing.md").write_text("---\nname: testing\ntype: feedback\n---\nTest on a real database.")
    (folder / "other.md").write_text("We ship on Fridays.")
    tools = Tools(AGENT_MEMORY_RECALL_TIMEOUT_MS="25000")

    assert len(run(tools, "import-claude-memory --dry-run memory/")["files"]) == 2
    [moved] = run(tools, "import-claude-memory --delete-migrated memory/feedback_testing.md")["files"]

    assert [each.name for each in folder.iterdir()] == ["other.md"]
    assert world.token("boss").get(moved["id"])["scopes"] == ["user:boss"]
    write_rows(Path("eval.jsonl"), [{"prompt": "which database do tests use", "expectedIds": [moved["id"]]}])
    assert run(tools, "eval-recall --dataset eval.jsonl --k 5")["recallAtK"] == 1


def test_flair_is_previewed_and_imported_from_the_snapshot(world, admin):
    with Flair(ROWS) as flair:
        preview = f"--flair {flair.url} --snapshot flair-memories.jsonl --principal-map principals.json --dry-run"
        summary = run(Tools(FLAIR_ADMIN_PASS=FLAIR_PASS), f"import-flair {preview}")
        assert "401" in Tools(FLAIR_ADMIN_USER="other", FLAIR_ADMIN_PASS=FLAIR_PASS).error(
            "import-flair", *preview.replace("flair-memories", "again").split()
        )
    assert (summary["byOwner"], summary["byScope"]) == ({"ana": 5}, {"global": 4, "user:ana": 1})

    assert run(admin, f"{FROZEN} --target {world.url}")["created"] == 5
    again = run(admin, f"{FROZEN} --target {world.url} --batch-size 1 --max-content-chars 100000")
    assert (again["unchanged"], again["conflicts"], again["dependsOnConflict"]) == (5, [], [])


def test_flair_is_classified_and_imported_by_the_edited_report(world, admin, claude):
    write_rows(Path("flair-memories.jsonl"), ROWS)
    write_json(Path("orgs.json"), {"Initech": "initech-llc"})
    classify = f"{FROZEN} --classify --lessons --org-map orgs.json --report classification.json"
    run(Tools(), f"{classify} --classifier claude --classifier-model other --concurrency 16")

    report = json.loads((path := Path("classification.json")).read_text())
    general, known, new, doubt = report["rows"]
    assert (general["scopes"], general["lesson"], doubt["scopes"]) == (["global"], None, ["customer:unclassified"])
    assert {key: known[key] for key in ("scopes", "organizations", "rationale", "lesson")} == {
        "scopes": ["customer:initech-llc"],
        "organizations": ["Initech"],
        "rationale": "One sentence.",
        "lesson": {"title": "A lesson", "content": "Alert on disk use."},
    }
    assert ([each["scope"] for each in report["newOrganizations"]], report["slugCollisions"]) == (new["scopes"], [])
    assert path.stat().st_mode & 0o777 == 0o600

    new["scopes"] = ["customer:globex"]
    decide = f"{FROZEN} --decisions {write_json(path, report)}"
    assert run(Tools(), f"{decide} --dry-run")["byScope"]["customer:globex"] == 1
    summary = run(admin, f"{decide} --target {world.url}")
    assert (summary["created"], summary["lessons"]["skipped"]) == (6, [])

    known["lesson"]["content"] = "Watch the disks."
    general["scopes"] = ["customer:globex"]
    write_json(path, report)
    conflicts = admin.attempt(*f"{decide} --target {world.url}".split()).summary["conflicts"]
    assert [each.get("sourceId", "lesson") for each in conflicts] == ["general", "lesson"]
    assert world.token("boss").get(general["id"])["scopes"] == ["global"]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")
def test_supersessions_are_reported_approved_with_jq_and_applied(world, admin, ana, claude):
    old, new = (ana.share("Staging", f"Staging runs Postgres {each}.") for each in (14, "15 now"))
    backfill = f"backfill-supersession --target {world.url}"
    run(admin, f"{backfill} --report backfill-report.json")
    run(admin, f"{backfill} --report other.json --judge claude --model other --concurrency 1")

    approve = ["jq", '.pairs |= map(.approve = (.verdict == "supersedes"))', "backfill-report.json"]
    Path("backfill-decisions.json").write_bytes(subprocess.check_output(approve))

    assert run(admin, f"{backfill} --apply backfill-decisions.json")["linked"] == [{"newId": new, "oldId": old}]
    assert run(admin, f"{backfill} --apply backfill-decisions.json")["linked"] == []
    assert ana.get(old)["supersededBy"] == new
