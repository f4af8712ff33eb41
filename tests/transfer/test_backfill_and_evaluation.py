import json
from pathlib import Path

import pytest

from tests.support.plugin import Machine
from tests.support.runbook import ALLERGY, OPENING, RUNBOOK, has_a_value
from tests.support.stand_ins import StandIn
from tests.support.transfer import Tools, write_json, write_rows
from tests.support.world import SECRET, ids

REPORT = ("backfill-supersession", "--judge", "small", "--report", "pairs.json")
APPLY = ("backfill-supersession", "--apply", "pairs.json")


def approved():
    report = json.loads(Path("pairs.json").read_text())
    assert {pair["approve"] for pair in report["pairs"]} == {False}
    write_json(Path("pairs.json"), {"pairs": [pair | {"approve": True} for pair in report["pairs"]]})
    return report["pairs"]


def test_approved_pairs_are_linked_newest_replacement_first(ana, ben, model):
    first, second, third = (ana.share("Staging", f"Staging runs Postgres {each}.") for each in (14, "15 now", "16 now"))
    ben.share("Lunch", "The canteen closes at two.")

    summary = Tools(ana).run(*REPORT)

    assert (summary["memories"], summary["notOwned"], summary["byVerdict"]) == (4, 1, {"supersedes": 3})
    assert "Postgres" not in Path("pairs.json").read_text()
    assert Tools(ana).run(*APPLY)["linked"] == []
    approved()
    assert [each["newId"] for each in Tools(ana).run(*APPLY)["linked"]] == [third, third, second]
    assert (ids(ana.recall("staging", limit=1)), ana.get(first)["supersededBy"]) == ([third], third)
    assert {each["reason"] for each in Tools(ana).run(*APPLY)["skipped"]} == {"already_linked"}


def test_the_model_judges_a_pair_without_its_withheld_parts(ana, model):
    ana.share("Runbook", RUNBOOK)
    ana.share("Runbook", f"{RUNBOOK}\n\nWe now tag each release.\n\n{ALLERGY}")
    assert Tools(ana).run(*REPORT)["byVerdict"] == {"supersedes": 1}
    asked = str(model.asked)
    assert (OPENING in asked, has_a_value(asked), "peanut" in asked) == (True, False, False)


def test_what_changed_is_skipped_and_a_refusal_has_the_servers_code(ana, model):
    def pair(text, **old):
        return ana.remember(text, f"{text}.", **old), ana.remember(text, f"{text} now.")

    changed, withdrawn = pair("Deploys run on Monday"), pair("The cat eats tuna")
    wider = pair("Invoices are paid in euros", scopes=["team:web", "user:ana"])
    secret = pair(f"FTP login {SECRET} ")
    Tools(ana).run(*REPORT)
    approved()
    ana.revise(changed[0], content="Deploys run on Tuesday.")
    ana.withdraw(withdrawn[1])

    done = Tools(ana).attempt(*APPLY)

    skipped = {each["oldId"]: each["reason"] for each in done.summary["skipped"]}
    assert skipped == {changed[0]: "changed", withdrawn[0]: "withdrawn", secret[0]: "not_supersedes"}
    assert done.summary["refused"] == [{"newId": wider[1], "oldId": wider[0], "code": "supersede_scope_narrowing"}]
    assert (done.error.code, SECRET in str(model.asked)) == ("incomplete", False)


def test_one_mistake_in_the_report_links_nothing(ana, model):
    old, *_ = (ana.remember("Staging", f"Staging runs Postgres {each} now.") for each in (14, 15, 16))
    Tools(ana).run(*REPORT)
    pairs = [pair | {"approve": True} for pair in approved()]
    write_json(Path("pairs.json"), {"pairs": [*pairs[:2], pairs[2] | {"approve": "yes"}]})
    assert Tools(ana).error(*APPLY).startswith("pairs.json: pairs[2].approve: Input should be a valid boolean")
    assert ana.get(old)["status"] == "active"


def test_recall_is_measured_as_an_agent_gets_it(ana):
    deploys, secret = ana.remember("Deploy day", "We ship on Fridays."), ana.remember("FTP", SECRET)
    cat = ana.remember("Cat", "The cat eats tuna.")
    cases = [("when do we ship", [deploys]), ("what does the cat eat", [cat, deploys]), ("ftp", [secret])]
    rows = [{"prompt": prompt, "expectedIds": expected} for prompt, expected in [*cases, ("```code```", [cat])]]
    arguments = ("eval-recall", "--dataset", write_rows(Path("cases.jsonl"), rows), "--k", 1)
    patient = {"AGENT_MEMORY_RECALL_TIMEOUT_MS": "25000"}

    for tools in (Tools(ana, **patient), Tools(AGENT_MEMORY_HOME=str(ana.world.home), AGENT_MEMORY_TOKEN=ana.token)):
        tools.environment |= patient
        summary = tools.run(*arguments)
        assert [summary[name] for name in ("recallAtK", "hitRate", "skipped", "timeouts")] == [0.5, 0.6667, 1, 0]
        assert list(summary["latencyMs"]) == ["min", "p50", "p95", "max", "mean"]

    tools.environment["AGENT_MEMORY_RECALL_TIMEOUT_MS"] = "0"
    late = tools.run(*arguments)
    assert (late["timeouts"], late["recallAtK"]) == (3, 0)
    write_rows(Path("cases.jsonl"), [rows[0], {"prompt": SECRET}])
    assert tools.error(*arguments).startswith("cases.jsonl:2: expectedIds: Field required")


def test_precision_counts_what_was_given_and_silence_the_prompts_that_should_get_nothing(ana):
    deploys = ana.remember("Deploy day", "We ship on Fridays.")
    cat, _ = ana.remember("Cat", "The cat eats tuna."), ana.remember("Parking", "Bicycles go in the basement.")
    rows = [
        {"prompt": "when do we ship", "expectedIds": [deploys]},
        {"prompt": "what does the cat eat", "expectedIds": [], "fairIds": [cat]},
        *({"prompt": each, "expectedIds": []} for each in ("where do bicycles go", "yes", "name the capital of Peru")),
    ]

    def figures(some):
        tools = Tools(ana, AGENT_MEMORY_RECALL_TIMEOUT_MS="25000")
        summary = tools.run("eval-recall", "--dataset", write_rows(Path("cases.jsonl"), some))
        return [summary[name] for name in ("hitRate", "precision", "silence")]

    assert figures(rows) == [1, 0.6667, 0.6667]
    assert figures(rows[:1]) == [1, 1, None]
    assert figures(rows[3:]) == [None, None, 1]


class Relay(StandIn):
    """Notes the searches and watches on their way to a server."""

    def __init__(self, world):
        self.world, self.asked = world, []

    def answer(self, request, body):
        named = ("Authorization", "Memory-As", "Memory-Audience")
        headers = {name: request.headers[name] for name in named if name in request.headers}
        reply = self.world.http.request(request.command, self.world.url + request.path, content=body, headers=headers)
        if reply.url.path in ("/Memory", "/Memory/watch"):
            params = {name: name == "exceptConversation" or value for name, value in reply.url.params.items()}
            self.asked.append((reply.url.path, params, headers, body and json.loads(body)))
        return reply.status_code, {}, reply.content


def test_it_asks_just_what_the_hook_asks(ana, tmp_path):
    prompt, settings = "see https://x.test/a ```code``` when do we ship?", {"AGENT_MEMORY_AUDIENCE": "global, team:web"}
    expected = [ana.share("Deploy day", "We ship on Fridays.")]
    dataset = write_rows(Path("cases.jsonl"), [{"prompt": prompt, "expectedIds": expected}])
    with Relay(ana.world) as hook, Relay(ana.world) as tool:
        (machine := Machine(tmp_path)).connect(hook.url, ana.token)
        machine.prompt(prompt, **settings)
        tools = Tools(ana, AGENT_MEMORY_URL=tool.url, AGENT_MEMORY_RECALL_TIMEOUT_MS="25000", **settings)
        tools.run("eval-recall", "--dataset", dataset)
        tools.run("eval-recall", "--dataset", dataset, "--no-watch")
    assert tool.asked == [*hook.asked, hook.asked[0]]
    assert len(hook.asked) == 2


@pytest.mark.parametrize(
    "prompt",
    ["a ~~~open fence b", "x\0y \ud83d", "(ftp://a/b) c:// d", "word " * 300 + "end", "é" * 1001, "```a``` b ```c"],
)
def test_it_makes_the_hooks_query(ana, tmp_path, prompt):
    Path("cases.jsonl").write_text(json.dumps({"prompt": prompt, "expectedIds": []}))
    with Relay(ana.world) as hook, Relay(ana.world) as tool:
        (machine := Machine(tmp_path)).connect(hook.url, ana.token)
        machine.prompt(prompt)
        tools = Tools(ana, AGENT_MEMORY_URL=tool.url, AGENT_MEMORY_RECALL_TIMEOUT_MS="25000")
        tools.run("eval-recall", "--dataset", "cases.jsonl")
    assert tool.asked == hook.asked != []
