from pathlib import Path

import pytest

from tests.support.runbook import STATED, has_a_value
from tests.support.transfer import Tools, held_by, killed_after, write_json, write_rows
from tests.support.world import SECRET


def remembered(number, text, user="alice", **fields):
    times = {"created_at": "2026-05-01T10:00:00.123456-07:00", "updated_at": None}
    return {"id": f"id-{number}", "memory": text, "hash": "0f", "metadata": None, "user_id": user, **times, **fields}


def entity(name, *observations, kind="person"):
    return {"type": "entity", "name": name, "entityType": kind, "observations": observations}


def relation(start, kind, to):
    return {"type": "relation", "from": start, "to": to, "relationType": kind}


MEM0 = [
    remembered(
        1, "Likes window seats.", metadata={"topic": "travel", "by": 1}, expiration_date="2031-02-28", role="user"
    ),
    remembered(2, "Sees a cardiologist.", metadata={"tags": ["private"]}, expiration_date="9999-12-31"),
    remembered(3, "Set up the server.", metadata={"log": f"{'word ' * 96}accessToken: 8f3kq0zl4mx7vb2nw9"}),
]
GRAPH = [
    relation("Dana", "works_at", "Initech"),
    entity("Dana", "Speaks Spanish."),
    entity("Initech", kind="company"),
    relation("Nobody", "knows", "Dana"),
    entity("Server", *(f"Disk {number} was replaced." for number in range(12)), SECRET, kind="host"),
]


def test_mem0_keeps_its_times_and_its_markings(root, ana, tools):
    path = write_json(Path("mem0.json"), {"results": MEM0})

    done = tools.attempt("import-mem0", path, "--user", "ana")

    [seats] = ana.agent().recall()
    assert (seats["content"], seats["scopes"]) == ("Likes window seats.", ["user:ana"])
    assert (seats["createdAt"], seats["validUntil"]) == ("2026-05-01T17:00:00.123Z", "2031-03-01T00:00:00.000Z")
    assert seats["evidence"] == [{"kind": "text", "ref": '{"by": 1, "role": "user", "topic": "travel"}'}]
    assert [each["causes"][0]["class"] for each in done.summary["withheld"]] == ["private", "credentials"]
    assert "cardiologist" not in done.output
    assert "super_user_required" in Tools(ana).error("import-mem0", path)


def test_several_peoples_memories_need_a_map(root, tools):
    path = write_rows(Path("mem0.jsonl"), [{"results": MEM0}, {"results": [remembered(4, "Is vegan.", "bob")]}])
    assert "--principal-map" in tools.error("import-mem0", path)

    summary = tools.run("import-mem0", path, "--principal-map", write_json(Path("map.json"), {"bob": "ben"}))

    assert (summary["byScope"], len(summary["skipped"])) == ({"user:ben": 1}, 3)
    spaced = write_json(Path("map.json"), {"bob": "b en"})
    assert tools.error("import-mem0", path, "--principal-map", spaced).startswith("map.json: bob: expected at most")
    write_json(path, {"results": [MEM0[0], {"id": "x", "text": SECRET}]})
    assert tools.error("import-mem0", path) == "mem0.jsonl:1, row 2: memory: Field required. (invalid_file)"
    path.write_text("\n")
    assert tools.error("import-mem0", path) == "mem0.jsonl: the file is empty. (invalid_file)"


def page(number, last, user="alice", **fields):
    """One page of the hosted service's listing, which has two rows on each."""
    links = {"next": f"?page={number + 1}" if number < last else None, "previous": "?page" if number > 1 else None}
    rows = [remembered(f"{user}-{number}-{each}", "Likes tea.", user) for each in range(2)]
    return {"count": 2 * last, **links, "results": rows, **fields}


def test_a_missing_page_fails_the_run_until_all_are_given(tools):
    first, second = (write_json(Path(f"{number}.json"), page(number, 2)) for number in (1, 2))

    done = tools.attempt("import-mem0", first)

    assert (done.error.code, done.summary["created"], done.summary["missing"]["rows"]) == ("incomplete", 2, 2)
    whole = tools.run("import-mem0", second, first, first)
    assert (whole["created"], whole["unchanged"], "missing" in whole) == (2, 2, False)


@pytest.mark.parametrize(
    ("pages", "missing"),
    [
        ([page(1, 3), page(3, 3)], 2),
        ([page(2, 2)], 2),
        ([page(1, 2), page(1, 2), page(1, 2)], 2),
        ([page(1, 2), page(2, 2), page(1, 2, "bob")], 2),
        ([page(1, 2, count=None)], None),
        ([page(1, 2), page(2, 2), page(1, 1, "bob")], "nothing"),
        ([page(1, 1, count=0, results=[]), {"results": MEM0[:1]}], "nothing"),
    ],
)
def test_missing_rows_are_counted_in_a_list_of_pages(pages, missing):
    owners = write_json(Path("map.json"), {"alice": "ana", "bob": "ben"})
    done = Tools().attempt("import-mem0", write_json(Path("pages.json"), pages), "--principal-map", owners, "--dry-run")
    assert done.summary.get("missing", {"rows": "nothing"})["rows"] == missing
    assert bool(done.error) == (missing != "nothing")


def test_a_shared_import_keeps_what_mem0s_metadata_restricts(open_world):
    policy = {"classes": {"deals": {"labels": ["deal:*"]}}}
    Path("home").mkdir(exist_ok=True)
    write_json(Path("home/config.yaml"), {"warrant": policy})
    world = open_world(warrant=policy)
    markings = [{"Visibility": "Private"}, {"private": True}, {"labels": ["deal:initech"]}, {"private": False}]
    rows = [remembered(number, f"Note {number}.", metadata=each) for number, each in enumerate(markings)]
    rows.append({"id": "5", "memory": "Note 5.", "Metadata": {"tags": "private"}})

    Tools(world.user("root", role="super_user")).run("import-mem0", write_rows(Path("m"), rows), "--scope", "global")

    assert [each["content"] for each in world.user("ben", "global").agent().recall()] == ["Note 3."]


def test_a_long_mem0_memory_is_stored_in_parts(root, tools):
    text = " ".join(f"Trip {number} was by train." for number in range(15))
    summary = tools.run("import-mem0", write_rows(Path("m"), [remembered(1, text)]), "--max-content-chars", 200)
    assert (summary["created"], summary["skipped"]) == (2, [])
    assert " ".join(sorted((each["content"] for each in root.recall()), key=text.index)) == text


def test_a_graph_is_read_whole_or_by_line_and_with_or_without_types(root, tools):
    untyped = [{key: value for key, value in each.items() if key != "type"} for each in GRAPH]
    whole = {"entities": [each for each in untyped if "name" in each], "relations": [untyped[0], untyped[3]]}
    assert tools.run("import-mcp-memory", write_rows(Path("typed.jsonl"), GRAPH))["created"] == 4

    for path in (write_rows(Path("untyped.jsonl"), untyped), write_json(Path("whole.json"), whole)):
        assert tools.run("import-mcp-memory", path)["unchanged"] == 4

    assert "expected an entity, a relation, or a graph" in tools.error("import-mcp-memory", write_json(path, {"a": []}))
    write_json(path, {"relations": [{"from": "Dana"}]})
    assert tools.error("import-mcp-memory", path).startswith("whole.json:1, relation 1: to: Field required")


def test_an_entity_becomes_a_memory_with_its_relations(root, tools):
    path = write_rows(Path("memory.jsonl"), GRAPH)

    done = tools.attempt("import-mcp-memory", path, "--max-content-chars", 200)

    given = {each["title"]: each for each in root.agent().recall()}
    assert {title: each["content"] for title, each in given.items()} == {
        "Dana": "Dana (person)\nSpeaks Spanish.\nDana works_at Initech",
        "Initech": "Initech (company)",
        "Nobody": "Nobody\nNobody knows Dana",
    }
    assert (given["Dana"]["tags"], given["Dana"]["evidenceMemoryIds"]) == (["type:person"], [given["Initech"]["id"]])
    assert [each["at"] for each in done.summary["withheld"]] == ["memory.jsonl:5"] * 2
    assert not any(text in done.output for text in ("Dana", "Server", SECRET))
    write_rows(path, [GRAPH[0], {"type": "entity", "name": "Dana"}])
    assert tools.error("import-mcp-memory", path).startswith("memory.jsonl:2: entityType: Field required")


def test_a_killed_import_ends_as_a_clean_one(open_world):
    def store(*kills):
        tools = Tools((world := open_world()).user("root", role="super_user"))
        for command, rows in (("import-mem0", MEM0), ("import-mcp-memory", GRAPH)):
            arguments = (command, write_rows(Path("rows.jsonl"), rows), "--batch-size", 1, "--max-content-chars", 200)
            for writes in kills:
                with killed_after(writes if command == "import-mem0" else 2 * writes):
                    tools.run(*arguments)
                assert not world.token("root").recall("disk", tag="type:host")
            tools.run(*arguments)
        return held_by(world.service)

    assert store(1, 2) == store()


def test_a_long_memory_loses_only_its_secret_paragraph(tools, ana, tmp_path):
    steps = [f"Step {number} of the release is to check the queue." for number in range(12)]
    memory = {"id": "m1", "user_id": "ana", "memory": "\n\n".join([*steps[:5], STATED, *steps[5:]])}
    file = write_json(tmp_path / "mem0.json", {"results": [memory]})

    summary = tools.run("import-mem0", file, "--user", "ana", "--max-content-chars", 250)

    given = str(ana.agent().recall())
    assert (len(summary["withheldParts"]), summary["withheld"], has_a_value(given)) == (1, [], False)
    assert all(step in given for step in steps)
