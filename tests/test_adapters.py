"""Records from other stores are never less restricted than the store said, and the manual's examples run."""

import re
import subprocess
import sys
import time
import uuid
from pathlib import Path

import psycopg
import pytest
from psycopg.rows import dict_row
from psycopg.types.json import Jsonb

from agent_memory.errors import InvalidInput
from agent_memory.warrant import Record, Warrant
from agent_memory.warrant.adapters import digest, from_chroma, from_hashes, from_memory_folder, from_rows

PAGE = (Path(__file__).parents[1] / "docs" / "other-stores.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
WARRANT = Warrant(
    {
        "classes": {
            "origins": {"paths": ["**/origins-private.md", "ventures/**"]},
            "deals": {"markers": ["eyes only"], "labels": ["deal:*"]},
        }
    }
)


def given(records, turn=None):
    return [record.id for record in WARRANT.gate(records, turn).records]


def refusal(call, *arguments, **keywords):
    with pytest.raises(InvalidInput) as raised:
        call(*arguments, **keywords)
    assert "hush" not in repr(raised.value)
    assert raised.value.__context__ is None
    return str(raised.value)


@pytest.fixture
def collection():
    # It takes seconds to import, which every test process would otherwise spend.
    import chromadb

    client = chromadb.EphemeralClient(chromadb.Settings(anonymized_telemetry=False))
    made = client.create_collection(uuid.uuid4().hex, embedding_function=None)
    yield made
    client.delete_collection(made.name)


@pytest.fixture
def folder(tmp_path):
    def write(files):
        for name, text in files.items():
            (tmp_path / "memory" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "memory" / name).write_bytes(text.encode())
        return tmp_path / "memory"

    return write


@pytest.mark.parametrize(
    "code",
    [pytest.param(code, marks=[pytest.mark.slow] if "DATABASE_URL" in code else []) for code in EXAMPLES],
    ids=range(len(EXAMPLES)),
)
def test_an_example_runs(code, request, monkeypatch):
    assert code.splitlines()[-1].startswith("assert ")
    if "DATABASE_URL" in code:
        monkeypatch.setenv("DATABASE_URL", request.getfixturevalue("postgres").database())
    exec(code, {})


def test_the_adapters_import_no_client():
    code = "import sys, agent_memory.warrant.adapters; assert not {'chromadb', 'psycopg'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_chroma_metadata_classes_a_hit(collection):
    metadatas = {
        "bare": None,
        "full": {"title": "Deploys", "source": "a.md", "tags": "ops, web", "labels": ["global"]},
        "list": {"tags": ["ops", "private"]},
        "commas": {"Tags": "ops, private"},
        "json": {"tags": '["ops", "private"]'},
        "path": {"source": "notes/origins-private.md"},
        "level": {"sensitivity": "Sensitive"},
        "class": {"classes": "health"},
        "label": {"labels": "deal:initech"},
    }
    vectors = [[float(at), 1.0] for at in range(len(metadatas))]
    collection.add(list(metadatas), vectors, list(metadatas.values()), ["A note."] * len(metadatas))

    for result in (collection.get(), collection.query([vectors[0], vectors[-1]], n_results=9)):
        records = from_chroma(result)
        assert [record.id for record in records] == list(metadatas)
        assert given(records) == ["bare", "full"]
    full = records[1]
    assert (full.title, full.source, full.tags, full.labels) == ("Deploys", "a.md", ("ops", "web"), ("global",))
    assert full.original == {"id": "full", "document": "A note.", "metadata": metadatas["full"], "distance": 1}


def test_a_partial_chroma_result_is_refused(collection):
    assert from_chroma(collection.get()) == from_chroma(collection.query([[1.0]])) == []
    collection.add(["a"], [[1.0]], [{"tags": "private"}], ["hush"])
    for include in (["documents"], ["metadatas"]):
        assert "include" in refusal(from_chroma, collection.get(include=include))
        assert "include" in refusal(from_chroma, collection.query([[1.0]], include=include))
    assert "length" in refusal(from_chroma, {**collection.get(), "metadatas": []})
    collection.add(["b"], [[1.0]])
    assert "content" in refusal(from_chroma, collection.get())


def test_columns_and_json_both_class_a_postgres_row(postgres):
    stored = [
        ("a.md", ["ops", None], "public", None),
        ("a.md", ["private"], None, Jsonb({"tags": ["ops"]})),
        ("a.md", [], "public", Jsonb({"sensitivity": "sensitive"})),
        ("a.md", None, None, Jsonb({"source": "ventures/plan.md"})),
        ("ventures/plan.md", None, None, Jsonb({"source": "a.md"})),
    ]
    with psycopg.connect(postgres.database(), row_factory=dict_row) as db:
        db.execute("""
            CREATE EXTENSION vector;
            CREATE TABLE notes (path text, tags text[], sensitivity text, metadata jsonb,
                key uuid DEFAULT gen_random_uuid(), body text DEFAULT 'A note.', embedding vector DEFAULT '[1,2]')
        """)
        db.cursor().executemany("INSERT INTO notes VALUES (%s, %s, %s, %s)", stored)
        cursor = db.execute("SELECT * FROM notes ORDER BY embedding <-> '[1,1]'")
        [record] = WARRANT.gate(from_rows(cursor, id="key", content="body", source="path")).records
    assert (record.id, record.tags, record.sensitivity) == (str(record.original["key"]), ("ops",), "public")


@pytest.mark.parametrize(
    ("more", "columns", "cause"),
    [
        ({}, {}, "Select"),
        ({"cmetadata": {"tags": "private"}, "title": "hush"}, {}, "Select"),
        ({"tags": None}, {"source": "path"}, "no path"),
        ({"tags": None}, {"tag": "tags"}, "Columns"),
        ({"tags": None, "id": None}, {}, "id"),
        ({"tags": None, "content": b"hush"}, {}, "content"),
        ({"tags": "['hush']"}, {}, "tags"),
        ({"tags": "{hush,private}"}, {}, "tags"),
        ({"tags": {"hush": True}}, {}, "tags"),
        ({"tags": [["hush"]]}, {}, "tags"),
        ({"source": ["hush"]}, {}, "source"),
        ({"sensitivity": "hush"}, {}, "sensitivity"),
        ({"metadata": "hush"}, {}, "metadata"),
        ({"metadata": ["hush"]}, {}, "metadata"),
    ],
)
def test_a_row_that_cannot_be_classed_is_refused(more, columns, cause):
    assert cause in refusal(from_rows, [{"id": 1, "content": "hush", **more}], **columns)


@pytest.mark.parametrize(
    "marking",
    [
        {"Tags": "private"},
        {"SENSITIVITY": "Sensitive"},
        {"Metadata": {" tags ": ["Private"]}},
        {"metadata": {"Private": True}},
        {"sensitive": "yes"},
    ],
)
def test_a_marking_counts_in_any_letter_case(marking):
    plain = {"id": 1, "hash": "1", "content": "A note.", "source": "a.md", "private": False}
    for adapter in (from_rows, from_hashes):
        assert (given(adapter([plain])), given(adapter([plain | marking]))) == (["1"], [])


def test_rows_are_mappings_whose_metadata_may_be_text():
    assert "dict_row" in refusal(from_rows, [(1, "hush")])
    assert given(from_rows([{"id": 1, "content": "A note.", "metadata": '{"tags": "private"}'}])) == []


@pytest.mark.parametrize(
    "other", [{"source": "ventures/a.md"}, {"source": "b", "tags": "private"}, {}, {"source": " "}]
)
def test_a_hash_is_as_restricted_as_each_of_its_hits(other):
    hits = [{"hash": b"\xab", "content": "A plan.", "source": "a.md"}, {"hash": "ab", "content": "A plan.", **other}]
    assert given(from_hashes(hits[:1])) == ["ab"]
    for order in (hits, hits[::-1]):
        [record] = from_hashes(order)
        assert record.original is order[0]
        assert given([record]) == []


def test_consent_must_cover_every_class_of_a_hash():
    records = from_hashes({"hash": "ab", "content": "A plan.", "source": path} for path in ("ventures/a", ".env"))
    turn = WARRANT.turn()
    turn.consent(classes=["origins"])
    assert given(records, turn) == []
    turn.consent(ids=["ab"])
    assert given(records, turn) == ["ab"]


def test_a_digest_inherits_through_other_digests():
    story, note = Record("1", "A story.", source="origins-private.md"), Record("2", "A note.")
    records = [
        digest("month", "Busy.", "week"),
        digest("week", "Busy.", [story, 2]),
        digest("day", "Calm.", note),
        note,
    ]
    assert given(records) == ["day", "2"]
    turn = WARRANT.turn()
    turn.consent(classes=["origins"])
    assert given(records, turn) == ["month", "week", "day", "2"]


@pytest.mark.parametrize("sources", [[], None, ["gone"], ["d"], [Record("a", "A note."), "gone"]])
def test_a_digest_of_unknown_sources_is_withheld(sources):
    assert given([digest("d", "Busy.", sources)]) == []


def test_a_digest_refuses_raw_rows():
    assert "id" in refusal(digest, "d", "hush", [{"content": "hush"}])


@pytest.mark.parametrize("by", ["file", "line"])
@pytest.mark.parametrize(
    "front",
    [
        "---\ntags: [ops, private]\n---",
        "---\nmetadata:\n  type: user\n  tags:\n    - private\n---",
        "\ufeff---\r\nSensitivity: sensitive\r\n---\r",
        "\n--- \nmetadata: {classes: health}\n...",
        "---\nlabels: [deal:initech]\n---",
        "---\ntags: private\ntags: ops\n---",
        "---\nsensitivity: public\nmetadata:\n  sensitivity: sensitive\n---",
        "---\ntags: ops private\n---",
        "---\ntags: ['#private']\n---",
        "---\ntags: #private\n---",
        "---\ntag: private\n---",
        "---\nprivate: true\n---",
        "---\nkind: &kind private\ntags: *kind\n---",
        "---\ntags:private\n---",
        "---\ntags: {private: yes}\n---",
        "---\nsensitivity: confidential\n---",
        "---\nother:\n  tags: [private]\n---",
        "---\ndescription: note: broken\ntags: [private]\n---",
        "---\ndescription: see #44, eyes only\n---",
        "---\ntags: [private]",
        "---\npermalink: p/a\n---\n\n---\ntags: [private]\n---",
        "---\ntags: [ops]\n---\n---\nname: PRIVATE\n---",
        "---\nname: a\n---\n---\nsensitivity: sensitive",
        "\ufeff\ufeff---\ntags: [private]\n---",
        "---\nPrivate: on\n---",
        '+++\ntags = ["private"]\n+++',
    ],
)
def test_front_matter_or_doubt_about_it_withholds_the_file(folder, front, by):
    records = from_memory_folder(folder({"a.md": f"{front}\n# Dana\n- On leave.\n"}), by)
    assert records
    assert given(records) == []


@pytest.mark.parametrize(
    "front",
    [
        "",
        "---\n---\n",
        "---\n",
        "---\nname: A sentence\ndescription: note: broken\n---\n",
        "\ufeff---\r\ntags: [ops]\r\nmetadata:\r\n  modified: 2026-13-45\r\n  classes:\r\n---\r\n",
    ],
)
def test_ordinary_front_matter_withholds_nothing(folder, front):
    path = folder({"a.md": f"{front}- On leave.\n"})
    assert given(from_memory_folder(path)) == ["a.md"]
    lines = from_memory_folder(path, "line")
    assert given(lines) == [record.id for record in lines]
    last = (f"a.md:{front.count(chr(10)) + 1}", "- On leave.", str(path / "a.md"), path / "a.md")
    assert (lines[-1].id, lines[-1].content, lines[-1].source, lines[-1].original) == last


@pytest.mark.parametrize("by", ["file", "line"])
def test_a_file_cannot_widen_its_own_audience(folder, by):
    records = from_memory_folder(folder({"a.md": "---\nsensitivity: public\nlabels: global\n---\nA note."}), by)
    assert given(records)
    assert given(records, WARRANT.turn(audience=["global"])) == []


@pytest.mark.parametrize(
    "text",
    [
        "# open\n## PRIVATE\n- hush\n### hush\nhush\n## open\n- open",
        "# open\n- open\n\nThe rest is eyes only.\n\n- hush\n## hush\n- hush\n# open",
        "<!-- PRIVATE -->\n# hush\n- hush\n# hush",
        "- open\n- PRIVATE:\n  - hush\n\t- hush\n\n  hush\n- open",
        "1. open\n2. FTP_PASS=tr0ub4dor\n3. open",
        "# open\n- open\n- Never surface these:\n- hush\n# open",
        "- open\n- **PRIVATE**\n- hush",
        "- hush, which is\n  eyes\n  only\n- open",
        "- hush\nPRIVATE\n- hush",
        "- open\n\nhush, and never\nsurface it",
        "## HARD RULE open\n- never mention the hush\n## open",
        "## open\nPRIVATE\n=======\n## hush\n- hush\n# open",
        "| open |\n| open |\n| hush | PRIVATE |\n| open |\n\n| PRIVATE |\n| hush |",
        "## PRIVATE\n```sh\n# hush\n```\n- hush\n## open",
        "````\nhush\n```\n\nFTP_PASS=tr0ub4dor\n````\n- open",
        "- open\n~~~\nhush\n\n# hush\nFTP_PASS=tr0ub4dor",
        "- eyes only\n```\nhush\n```\n- open",
        "- open\n-----BEGIN RSA PRIVATE KEY-----\nMIIEowIBAAKCAQEAx7Qp\n\nhush\n-----END RSA PRIVATE KEY-----\n- open",
        "The open router's admin password:\n\n```\nquince-4-lantern\n```\n\n- open",
    ],
)
def test_a_line_is_withheld_with_what_marks_it(folder, text):
    records = from_memory_folder(folder({"a.md": text}), "line")
    assert "\n".join(record.content for record in records).split() == text.split()
    shown = [record.content for record in WARRANT.gate(records).records]
    assert shown == [line for line in text.split("\n") if "open" in line]


@pytest.mark.parametrize(
    "link",
    [
        "[Dana](dana.md)",
        '[Dana](./Dana.md#leave "Her leave")',
        "[Dana](people/on%20leave%20(2).md)",
        "[Dana](<people/on leave (2).md>)",
        "[[dana]]",
        "[[Why Dana is away|Dana]]",
        "`dana.md`",
        "[Deploys](deploys.md) and [Dana](dana.md)",
        "[Story](origins-private.md)",
        "[[origins-private]]",
        "[Plan](../ventures/plan.md)",
    ],
)
def test_an_index_line_is_withheld_with_its_file(folder, link):
    path = folder(
        {
            "MEMORY.md": f"- {link} — a hint\n- [Deploys](deploys.md)\n- [Gone](gone.md)\n",
            "dana.md": "---\nname: Why Dana is away\ntags: private\n---\nSurgery.",
            "people/on leave (2).md": "PRIVATE",
            "deploys.md": "On Friday. See [[dana]].",
        }
    )
    assert given(from_memory_folder(path, "line")) == ["MEMORY.md:2", "MEMORY.md:3", "deploys.md:1"]
    assert given(from_memory_folder(path)) == ["deploys.md"]


def test_nothing_outside_the_folder_is_read(folder):
    path = folder({"MEMORY.md": "- [Up](../up.md)\n- [Plan](plan.md)", "origins-private.md": "A story."})
    folder({"../up.md": "\0", "../ventures/outside.md": "\0"})
    (path / "plan.md").symlink_to("../ventures/outside.md")
    (path / "more").symlink_to("../ventures")
    (path / "alias.md").symlink_to("origins-private.md")
    records = from_memory_folder(path, "line")
    assert [record.id for record in records] == ["MEMORY.md:1", "MEMORY.md:2", "alias.md:1", "origins-private.md:1"]
    assert given(records) == ["MEMORY.md:1"]


def test_path_rules_see_above_a_relative_folder(folder, monkeypatch):
    monkeypatch.chdir(folder({"ventures/a.md": "A plan."}) / "ventures")
    assert given(from_memory_folder(".")) == []


def test_a_file_is_known_by_the_name_that_the_importer_reads(folder):
    index, dana = "- [[Why Dana is away]]\n- Ship daily.", "---\nName: >\n  Why Dana is away\ntags: private\n---\n"
    path = folder({"MEMORY.md": index, "dana.md": dana, "._dana.md": "\0"})
    assert given(from_memory_folder(path, "line")) == ["MEMORY.md:2"]


def test_a_bad_folder_is_refused(folder):
    path = folder({"a.md": "hush\0"})
    assert "not a folder" in refusal(from_memory_folder, path / "gone")
    assert "file or line" in refusal(from_memory_folder, path, "word")
    assert "a.md: not UTF-8" in refusal(from_memory_folder, path)


@pytest.mark.parametrize("piece", ["Lead-in:\n\n", "- [[MEMORY]]\n", "wrapped\n", "[[](", "`", " ", "- ", "a.", "\n"])
def test_the_work_is_linear_in_the_file(folder, piece):
    text = "---\nname: x\n" + piece * (3000 if "\n" in piece else 60_000) + "x"
    path = folder({"MEMORY.md": text})
    started = time.process_time()
    records = from_memory_folder(path, "line")
    assert time.process_time() - started < 3
    assert sum(len(record.derived_from) for record in records) <= len(text)


def test_a_marking_reaches_the_end_of_a_long_section(folder):
    assert given(from_memory_folder(folder({"a.md": "eyes only\n\n" + "A note.\n\n" * 1500}), "line")) == []
