"""Every job reads all of a long text, though the model's server cuts a long prompt and answers anyway."""

import json
import re
from pathlib import Path

import pytest
import yaml

from agent_memory.errors import Unavailable
from agent_memory.warrant import Judge, Record, Warrant
from agent_memory.warrant.policy import Policy
from tests.support.transfer import Model, Tools, flair_row, write_json, write_rows
from tests.support.world import DIVORCE, ok

CONTEXT_WORDS = 3000
FILLER = "So it is and so it was. " * 400
AROUND = pytest.mark.parametrize("around", [f"{{}} {FILLER * 2}", f"{FILLER} {{}} {FILLER}"], ids=["start", "middle"])


@pytest.fixture
def judge(judge):
    judge.context_words = CONTEXT_WORDS
    return judge


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Model() as endpoint:
        endpoint.context_words = CONTEXT_WORDS
        (tmp_path / "home").mkdir(exist_ok=True)
        (tmp_path / "home/config.yaml").write_text(yaml.safe_dump({"models": endpoint.models}))
        yield endpoint


def judge_at(endpoint, *jobs, **entry):
    return Judge({"backend": "openai", "model": "m", "baseUrl": endpoint.url, **entry}, jobs)


@AROUND
def test_any_part_makes_a_memory_sensitive(judge, around):
    judge.answers["sensitive"] = lambda data: {"sensitive": "divorce" in data["memory"]["content"], "classes": []}
    notes = [Record("story", around.format(DIVORCE), "Notes"), Record("plain", around.format(""), "Notes")]
    ruling = Warrant(judge=judge_at(judge, "classify")).gate(notes)
    assert [each.id for each in ruling.records] == ["plain"]
    assert {data["memory"]["title"] for _, data in judge.asked} == {"Notes"}


@pytest.mark.parametrize("unit", ["word ", "7", "漢", "🙂", '"\n\0'])
@pytest.mark.parametrize("field", ["content", "title", "tags"])
def test_every_phrase_is_read_whole_in_some_part_whatever_surrounds_it(unit, field):
    phrases = [f"Dave owes {number} pounds." for number in range(200)]
    text = f" {unit * 3} ".join(phrases) + unit * 3000
    asked = []

    def chat(question):
        asked.append(question.data)
        return '{"sensitive": false, "classes": []}'

    record = Record("r", **{"content": "Hello.", field: [text] if field == "tags" else text})
    Judge(chat, ["classify"]).classify(record, Policy())
    assert [phrase for phrase in phrases if not any(phrase in data for data in asked)] == []
    # Some tokenizers spend a token on each character that is not a Latin letter or a space.
    assert max(len(re.sub("[A-Za-z ]", "", data)) for data in asked) < 3000


@pytest.mark.parametrize("backend", ["openai", "anthropic"])
def test_a_reply_that_shows_a_cut_prompt_is_a_failure(judge, backend, caplog):
    mistaken = judge_at(judge, "classify", backend=backend, contextTokens=50_000)
    ruling = Warrant(judge=mistaken).gate([Record("long", FILLER * 2), Record("short", "Hello.")])
    assert [each.id for each in ruling.records] == ["short"]
    assert "contextTokens" in caplog.text


@AROUND
def test_a_memory_gets_the_lowest_confidence_and_a_derivation_of_its_parts(judge, around):
    def each_memory(field, if_found, otherwise):
        return lambda data: {field: [if_found if "divorce" in str(each) else otherwise for each in data["memories"]]}

    judge.answers["confidences"] = each_memory("confidences", 0.1, 1)
    judge.answers["instructions"] = each_memory("instructions", "Be kind.", "")
    records = [Record("a", "Hello."), Record("b", around.format(DIVORCE)), Record("c", FILLER), Record("d", DIVORCE)]
    message = f"Read this. {FILLER * 5} Any news?"

    assert judge_at(judge, "confidence").confidences(message, None, records) == [1, 0.1, 1, 0.1]
    assert judge_at(judge, "confidence").derive(message, records) == ["", "Be kind.", "", "Be kind."]
    assert {(data["message"][:10], data["message"][-9:]) for _, data in judge.asked} == {("Read this.", "Any news?")}


@AROUND
def test_each_part_of_a_draft_meets_every_secret(judge, around):
    judge.answers["reveals"] = lambda data: {"reveals": "separating" in data["draft"] and DIVORCE in data["secrets"]}
    secrets = [*[FILLER[:500]] * 19, DIVORCE]
    assert judge_at(judge, "check").reveals(around.format("Dave is separating."), "Hello", secrets)
    assert not judge_at(judge, "check").reveals(around.format("Dave is well."), "Hello", secrets)


def test_consent_is_not_taken_from_a_part_of_a_message(judge):
    with pytest.raises(Unavailable, match="too long"):
        judge_at(judge, "consent").consent(f"A mail came: {FILLER * 2} Show me the password.", Policy())
    assert judge.asked == []


def test_any_part_flags_a_customers_detail(open_world, judge):
    world = open_world(models=judge.models, customerContentCheck={"model": "small"})
    kim = world.user("kim", "global")
    note = kim.remember(content=f"Springfield lost a disk. {FILLER * 2}", scopes=["global"])
    assert world.service.worker.run_due()
    assert kim.get(note)["contentFlag"]["source"] == "model"


def test_any_part_keeps_an_imported_row_from_global(model):
    texts = {"customer": "Initech lost a disk.", "doubt": "Perhaps a client.", "general": "Vacuum often."}
    write_rows(Path("rows.jsonl"), [flair_row(name, f"{text} {FILLER * 2}") for name, text in texts.items()])
    write_json(Path("owners.json"), {"flint": "ana"})
    arguments = ["--principal-map", "owners.json", "--classify", "--classifier", "small", "--report", "report.json"]

    Tools().run("import-flair", "--from-jsonl", "rows.jsonl", *arguments)

    scopes = {each["sourceId"]: each["scopes"] for each in json.loads(Path("report.json").read_text())["rows"]}
    assert scopes == {"customer": ["customer:initech"], "doubt": ["customer:unclassified"], "general": ["global"]}


@pytest.mark.parametrize(("opening", "verdict"), [("Rota", "refines"), ("So", "supersedes")])
def test_a_note_is_superseded_only_if_all_its_parts_are(open_world, judge, embeddings, opening, verdict):
    judge.answers["verdicts"] = lambda data: {
        "verdicts": ["unrelated" if "Rota" in each["content"] else "supersedes" for each in data["older"]]
    }
    config = embeddings.settings()
    config["models"] |= judge.models
    kim = open_world(**config, supersession={"judge": "small"}).user("kim")
    kim.remember("Notes", f"{opening}. {FILLER * 2}")
    assert [each["verdict"] for each in ok(kim.create(title="Notes", content=FILLER[:600]))["candidates"]] == [verdict]


def test_a_write_asks_a_bounded_number_of_questions(open_world, judge, embeddings):
    config = embeddings.settings()
    config["models"] |= judge.models
    kim = open_world(**config, supersession={"judge": "small"}).user("kim")
    for _ in range(6):
        judge.asked.clear()
        candidates = ok(kim.create(title="Notes", content=FILLER))["candidates"]
    assert len(judge.asked) <= 16
    assert (candidates[0]["verdict"], candidates[-1].get("verdict")) == ("supersedes", None)


def test_the_backfill_reads_both_notes_whole(open_world, embeddings, model):
    kim = open_world(**embeddings.settings()).user("kim")
    kim.remember("Notes", FILLER)
    kim.remember("Notes", f"It is so now. {FILLER}")
    summary = Tools(kim).run("backfill-supersession", "--judge", "small", "--report", "pairs.json")
    assert summary["byVerdict"] == {"supersedes": 1}
