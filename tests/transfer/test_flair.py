import hashlib
import json
from pathlib import Path

import pytest

from tests.support.runbook import ALLERGY, OPENING, RUNBOOK, has_a_value
from tests.support.transfer import FLAIR_PASS, Flair, Tools, flair_row, held_by, killed_after, write_json, write_rows
from tests.support.world import SECRET, row

OWNERS = ("--principal-map", "owners.json")
SAVED = ("import-flair", "--from-jsonl", "rows.jsonl", *OWNERS)
CLASSIFY = (*SAVED, "--classify", "--classifier", "small", "--report", "report.json")
DECIDED = (*SAVED, "--decisions", "report.json")

ROWS = [
    flair_row("old", "Deploys run on Monday.", validTo="2026-02-01T00:00:00Z"),
    flair_row("new", "Deploys run on Friday.", supersedes="old", tags=["ops", ""], subject="Deploys"),
    flair_row("mine", visibility="private", agentId="kern", supersedes="new"),
    flair_row("odd", visibility=None, supersedes="nothing"),
    flair_row("gone", archived=True, archivedAt="2026-03-01T23:30:00-08:00", supersedes="gone"),
    flair_row("brief", durability="ephemeral"),
    flair_row("stranger", agentId="someone"),
    flair_row("huge", "x " * 11_000),
    flair_row("hen", supersedes="egg", createdAt="2026-01-02"),
    flair_row("egg", supersedes="hen"),
    flair_row("digest", derivedFrom=["ftp"], supersedes="brief"),
    flair_row("ftp", SECRET),
]
CUSTOMERS = [
    flair_row("general", "Vacuum after a bulk delete."),
    flair_row("initech", "Initech lost a disk. Lesson: Alert on disk use."),
    flair_row("alias", "The box acme-prod.example.com is slow. Lesson: Acme needs more memory."),
    flair_row("globex", "Globex Inc moved. Lesson: Ask their bank first."),
    flair_row("globex-2", "Globex, Inc. left.", archived=True),
    flair_row("doubt", "Perhaps a client."),
    flair_row("nameless", "They changed their bank."),
    flair_row("failure", "A garbled one."),
    flair_row("ftp", SECRET),
    flair_row("diary", "Initech bores me.", visibility="private"),
]


def id_of(name, prefix="flair"):
    return hashlib.sha256(f"{prefix}:{name}".encode()).hexdigest()[:32]


def reasons(entries):
    return {each["sourceId"]: each["reason"] for each in entries}


def save(rows):
    return write_rows(Path("rows.jsonl"), rows)


def edit(change):
    report = json.loads(Path("report.json").read_text())
    change({each["sourceId"]: each for each in report["rows"]}, report)
    write_json(Path("report.json"), report)


@pytest.fixture(autouse=True)
def _owners(tmp_path):
    write_json(tmp_path / "owners.json", {"flint": "ana", "kern": "ben"})


@pytest.fixture
def classified(model):
    save(CUSTOMERS)
    return Tools().run(*CLASSIFY, "--lessons", "--org-map", write_json(Path("orgs.json"), {"acme": ["Acme"]}))


def test_a_live_flair_is_imported_by_the_rules_and_its_snapshot_gives_the_same(root, ana):
    tools = Tools(root, FLAIR_ADMIN_PASS=FLAIR_PASS)
    with Flair(ROWS) as flair:
        done = tools.attempt("import-flair", "--flair", flair.url, "--snapshot", "rows.jsonl", *OWNERS)

    summary = done.summary
    assert (done.error, summary["created"], summary["byOwner"]) == (None, 9, {"ana": 8, "ben": 1})
    assert summary["byScope"] == {"global": 8, "user:ben": 1}
    assert summary["byStatus"] == {"active": 6, "superseded": 2, "withdrawn": 1}
    assert reasons(summary["skipped"]) == {
        "brief": "ephemeral",
        "stranger": "unmapped_principal",
        "huge": "content_too_long",
    }
    dropped = {"mine": "narrowing", "odd": "missing", "gone": "self", "egg": "cycle", "digest": "skipped"}
    assert reasons(summary["droppedLinks"]) == dropped
    assert [each["sourceId"] for each in summary["unexpectedVisibility"]] == ["odd"]
    old = root.get(id_of("old"))
    assert (old["supersededBy"], old["validUntil"], old["revision"]) == (id_of("new"), "2026-02-01T00:00:00.000Z", 1)
    assert root.get(id_of("gone"))["withdrawnAt"] == "2026-03-02T07:30:00.000Z"
    assert [ana.agent().sees(id_of(name)) for name in ("new", "mine", "ftp", "digest")] == [True, False, False, False]
    assert not any(text in done.output for text in (SECRET, "Deploys", FLAIR_PASS))

    assert Path("rows.jsonl").stat().st_mode & 0o777 == 0o600
    again, dry = tools.run(*SAVED), Tools().run(*SAVED, "--dry-run")
    assert (again["created"], again["unchanged"]) == (0, 9)
    for listed in (summary, again, dry):
        assert {each["sourceId"]: each["causes"] for each in listed["withheld"]} == {
            "ftp": [{"class": "credentials", "rule": "secret-variable"}],
            "digest": [{"class": "credentials", "rule": "inherited"}],
        }


def test_only_a_row_that_is_known_to_be_shared_becomes_global():
    private = ["private", "Private", " PRIVATE ", "team", "privat", ["private"], False]
    rows = [flair_row(f"row-{at}", visibility=each) for at, each in enumerate([*private, "shared", "Shared", None])]
    rows.append({key.title(): value for key, value in flair_row("keys", visibility="private").items()})
    save([*rows, flair_row("brief", durability="Ephemeral ")])

    summary = Tools().run(*SAVED, "--dry-run")

    assert summary["byScope"] == {"user:ana": len(private) + 1, "global": 3}
    assert {each["sourceId"]: each["scopes"] for each in summary["unexpectedVisibility"]}["row-3"] == ["user:ana"]
    save([flair_row("both", Visibility="private")])
    assert "visibility is given twice" in Tools().error(*SAVED, "--dry-run")


def test_a_row_keeps_the_classes_of_a_source_that_is_skipped(ana, tools):
    save(
        [
            flair_row("secret", tags=["private"], durability="ephemeral"),
            flair_row("between", derivedFrom=["secret"], agentId="someone"),
            flair_row("digest", derivedFrom=["between"]),
            flair_row("newer", supersedes="secret"),
            flair_row("plain", derivedFrom=["gone"]),
        ]
    )
    tools.run(*SAVED)
    assert [each["id"] for each in ana.agent().recall()] == [id_of("plain")]
    assert ana.get(id_of("digest"))["classes"] == ["private"]


def test_the_snapshot_of_a_run_that_fails_later_is_kept(ana):
    with Flair(ROWS) as flair:
        live = ("import-flair", "--flair", flair.url, "--snapshot", "rows.jsonl", *OWNERS)
        assert "super_user_required" in Tools(ana, FLAIR_ADMIN_PASS=FLAIR_PASS).error(*live)
    assert list(map(json.loads, Path("rows.jsonl").read_text().splitlines())) == ROWS


@pytest.mark.parametrize(
    "names", [{"Acme Corp": "acme"}, {"Acme": "acme", "ACME-Inc": "customer:acme"}, {"acme": ["Acme Corp"]}]
)
def test_an_org_map_gives_names_their_slug(model, names):
    save([flair_row("both", "Acme Corp, once ACME-Inc, moved.")])
    summary = Tools().run(*CLASSIFY, "--org-map", write_json(Path("orgs.json"), names))
    assert summary["byScope"] == {"customer:acme": 1}


@pytest.mark.parametrize("names", [{"acme": "Acme"}, {"acme": "Acme Corp"}, {"Acme Corp": ["acme"]}, {"acme": None}])
def test_an_org_map_that_is_the_wrong_way_round_is_refused(model, names):
    save(CUSTOMERS)
    assert "orgs.json: entry 1: a " in Tools().error(*CLASSIFY, "--org-map", write_json(Path("orgs.json"), names))
    assert model.asked == []


def test_flair_is_reached_only_where_and_as_it_was_named():
    live = ("import-flair", *OWNERS, "--dry-run", "--snapshot", "rows.jsonl", "--flair")
    with Flair(ROWS) as flair, Flair(ROWS) as elsewhere:
        assert "HTTP 401" in Tools(FLAIR_ADMIN_PASS="wrong").error(*live, flair.url)
        assert "FLAIR_ADMIN_PASS" in Tools().error(*live, flair.url)
        flair.moved_to = f"{elsewhere.url}/Memory/"
        assert "HTTP 302" in Tools(FLAIR_ADMIN_PASS=FLAIR_PASS).error(*live, flair.url)
        assert "no credentials" in Tools().error(*live, elsewhere.url.replace("//", "//admin:pass@"))
        assert elsewhere.paths == []
    assert list(Path().glob("rows*")) == []


def test_a_killed_import_ends_as_a_clean_one(open_world, classified):
    def store(arguments, *kills):
        tools = Tools((world := open_world()).user("root", role="super_user"))
        for writes in kills:
            with killed_after(writes):
                tools.run(*arguments, "--batch-size", 2)
        tools.run(*arguments, "--batch-size", 2)
        return held_by(world.service)

    assert store(DECIDED, 2, 5, 6) == store(DECIDED)
    save(ROWS)
    assert store(SAVED, 1, 2, 4) == store(SAVED)


def test_a_taken_id_is_left_alone_and_fails_the_run(root, tools):
    root.import_rows(row(id=id_of("new")))
    save(ROWS[:2])
    done = tools.attempt(*SAVED)
    listed = [[each["sourceId"] for each in done.summary[name]] for name in ("conflicts", "dependsOnConflict")]
    assert (done.error.code, listed, root.get(id_of("new"))["content"]) == (
        "incomplete",
        [["new"], ["old"]],
        "Imported.",
    )


def test_rows_as_people_save_them_give_the_clean_result():
    def summary(text):
        Path("rows.jsonl").write_bytes(text.encode())
        found = Tools().run(*SAVED, "--dry-run")
        return found["byStatus"], reasons(found["skipped"]), reasons(found["droppedLinks"])

    clean = save(ROWS).read_text()
    expected = summary(clean)
    assert summary("\ufeff" + clean.replace("\n", "\r\n\r\n").replace("T00:00:00.000Z", " 00:00")) == expected
    assert summary(json.dumps(ROWS, indent=2)) == summary(json.dumps({"version": 1, "memories": ROWS})) == expected


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (json.dumps(flair_row("x", SECRET))[:-1], "not valid JSON"),
        (json.dumps(flair_row("x", SECRET, createdAt="01/02/2026")), "createdAt: expected an ISO 8601"),
        (json.dumps(flair_row("x", [SECRET])), "content: Input should be a valid string"),
        (json.dumps(flair_row("x", f"{SECRET}\0")), "content: must be Unicode text"),
        (json.dumps(flair_row("old", SECRET)), "an earlier row has the same id"),
        (json.dumps(SECRET), "expected a JSON object"),
    ],
)
def test_a_broken_row_is_named_before_the_target_is_reached(line, cause):
    Path("rows.jsonl").write_text(f"{json.dumps(ROWS[0])}\n\n{line}\n{json.dumps(ROWS[1])}\n")
    error = Tools().error(*SAVED)
    assert error.startswith(f"rows.jsonl:3: {cause}")
    assert SECRET not in error
    assert not Path("home").exists()


def test_a_row_that_only_the_server_refuses_is_named(open_world):
    save([ROWS[0], flair_row("long", "word " * 20)])
    tools = Tools(open_world(limits={"contentChars": 50}).user("root", role="super_user"))
    assert tools.error(*SAVED).startswith("rows.jsonl:2: content: at most 50 characters")


def test_every_doubt_keeps_a_row_from_global(classified, model):
    report = json.loads(Path("report.json").read_text())

    assert {each["sourceId"]: each["scopes"] for each in report["rows"]} == {
        "general": ["global"],
        "initech": ["customer:initech"],
        "alias": ["customer:acme"],
        **{name: ["customer:globex-inc"] for name in ("globex", "globex-2")},
        **{name: ["customer:unclassified"] for name in ("doubt", "nameless", "failure", "ftp")},
    }
    assert [each["sourceId"] for each in report["rows"] if each["lesson"]] == ["initech"]
    assert classified["lessons"] == {"proposed": 1, "dropped": {"names_customer": 1, "not_general": 1}}
    assert [each["scope"] for each in report["newOrganizations"]] == ["customer:globex-inc", "customer:initech"]
    assert report["slugCollisions"] == [{"scope": "customer:globex-inc", "names": ["Globex Inc", "Globex, Inc."]}]
    assert not any(text in str(model.asked) for text in (SECRET, "bores"))
    assert not Path("home/memory.db").exists()


def test_the_model_is_shown_no_withheld_part_and_such_a_row_does_not_become_global(model):
    save([flair_row("runbook", RUNBOOK), flair_row("initech", f"Initech lost a disk last week.\n\n{ALLERGY}")])
    Tools().run(*CLASSIFY)
    scopes = {each["sourceId"]: each["scopes"] for each in json.loads(Path("report.json").read_text())["rows"]}
    assert scopes == {"runbook": ["customer:unclassified"], "initech": ["customer:initech"]}
    asked = str(model.asked)
    assert (OPENING in asked, has_a_value(asked), "peanut" in asked) == (True, False, False)


def test_a_part_is_listed_and_passes_no_class_on(tools):
    heirs = [flair_row("heir", derivedFrom=["runbook"]), flair_row("cut", derivedFrom=["skipped"])]
    save([flair_row("runbook", RUNBOOK), flair_row("skipped", RUNBOOK, durability="ephemeral"), *heirs])
    for summary in (tools.run(*SAVED, "--dry-run"), tools.run(*SAVED), again := tools.run(*SAVED)):
        parts = [(each["sourceId"], each["firstLine"]) for each in summary["withheldParts"]]
        assert (summary["withheld"], parts) == ([], [("runbook", 3), ("runbook", 7)])
    assert again["unchanged"] == 3


def test_no_report_is_overwritten_and_none_is_written_without_an_answer(model):
    save(CUSTOMERS)
    assert "file_exists" in Tools().error(*CLASSIFY[:-1], "rows.jsonl")
    assert "unwritable_file" in Tools().error(*CLASSIFY[:-1], "nowhere/report.json")
    with pytest.raises(SystemExit):
        Tools().run("import-flair", "--flair", model.url, *CLASSIFY[3:], "--snapshot", "report.json")
    assert model.asked == []
    model.fault = "errors"
    assert "Every call to the model failed (HTTP 500)" in Tools().error(*CLASSIFY)
    assert list(Path().glob("report*")) == []


def test_a_model_that_never_answers_is_not_asked_about_every_row(model):
    save([flair_row(f"row-{number}") for number in range(200)])
    model.fault = "errors"
    assert "Every call to the model failed" in Tools().error(*CLASSIFY)
    assert len(model.asked) < 200


def test_decisions_give_the_scopes_and_the_lessons(classified, model, root, eve, tools):
    def decide(rows, _):
        rows["doubt"]["scopes"] = ["global"]
        rows["alias"]["lesson"] = {"title": "Size", "content": "ACME needs memory."}
        rows["globex-2"]["lesson"] = {"title": "Churn", "content": "Call first."}

    edit(decide)
    model.asked.clear()

    summary = tools.run(*DECIDED)

    lesson = id_of(id_of("initech"), "lesson")
    assert {each["id"] for each in eve.agent().recall()} == {id_of("general"), id_of("doubt"), lesson}
    assert (root.get(lesson)["evidenceMemoryIds"], root.get(lesson)["tags"]) == ([id_of("initech")], [])
    assert reasons(summary["lessons"]["skipped"]) == {"alias": "names_customer", "globex-2": "source_not_active"}
    assert model.asked == []

    root.withdraw(id_of("initech"))
    assert reasons(tools.run(*DECIDED)["lessons"]["skipped"])["initech"] == "source_not_active"
    assert eve.get(lesson)["status"] == "active"


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (
            lambda rows, _: rows["initech"].update(scopes=["global", "customer:a"]),
            'rows[1].scopes: expected ["global"]',
        ),
        (lambda rows, _: rows["initech"].update(scopes=["customer:a b"]), "rows[1].scopes[0]: a label is"),
        (lambda rows, _: rows["initech"].update(scope=["global"]), "rows[1].scope: no such key"),
        (lambda rows, _: rows["initech"].update(scopes=["global"]), "rows[1].lesson: a global row has none"),
        (lambda _, report: report["rows"].pop(1), "it has no row for rows.jsonl:2"),
        (lambda *_: save([CUSTOMERS[0] | {"content": "Initech."}, *CUSTOMERS[1:]]), "rows[0] has changed"),
    ],
)
def test_a_mistake_in_the_report_is_named_before_the_target_is_reached(classified, mistake, cause):
    edit(mistake)
    assert cause in Tools().error(*DECIDED)
    assert not Path("home/memory.db").exists()


def test_a_key_given_twice_in_the_report_is_refused(classified):
    report = Path("report.json")
    report.write_text(report.read_text().replace('"lesson":', '"scopes": ["global"], "lesson":', 1))
    assert "has the key scopes twice" in Tools().error(*DECIDED)
